"""What every command starts from: a profile, its home's DSH processes, and the installation that serves it."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.discovery import NoHost, find_host
from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import SCOPE, Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.processes import Server, servers
from dsh_patcher.dsh.sandbox import called_by_agent
from dsh_patcher.profile import stored
from dsh_patcher.profile.stored import Choices, Record
from dsh_patcher.refusal import Refusal

# Every release makes these profiles itself at their first use.
_SHIPPED_PROFILES = ("web", "headless")


@dataclass
class Site:
    """A profile, the DSH processes of its home, and the installation that serves it."""

    home: Home
    named_host: Path | None = None

    @cached_property
    def running(self) -> list[Server]:
        return servers(self.home.root)

    @property
    def running_this_profile(self) -> list[Server]:
        return [server for server in self.running if server.profile == self.home.profile]

    @cached_property
    def host(self) -> Host:
        try:
            return find_host(self.home, self.running, self.named_host, self.choices().host)
        except NoHost:
            if len(recorded := self._recorded_hosts()) == 1:
                return recorded[0]
            raise

    def ask_running(self) -> list[LiveStatus]:
        """A fresh report from each DSH of this profile that has the plugin. The desktop app shows only here."""
        written = [report for report in live_status.last_reports(self.home) if report.profile == self.home.profile]
        if called_by_agent() and not self.running:  # the sandbox hides the DSH that we are called from
            return written[-1:]
        return list(filter(None, (live_status.ask(self.home, report.pid) for report in written)))

    def require_profile(self) -> None:
        if self.home.manifest.exists() or self.home.profile in _SHIPPED_PROFILES:
            return
        with suppress(Refusal):
            if self.host.has(f"{SCOPE}dsh-{self.home.profile}-app"):  # DSH makes this profile at its first use
                return
        raise Refusal(f"There is no profile at {self.home.profile_dir}. Check the name, or start DSH with it once.")

    def command(self, name: str, *options: str) -> str:
        """A command to advise, in backticks, with the profile and --host that it needs."""
        words = ["dsh-patcher", name]
        if self.home.profile != "web":
            words.append(self.home.profile)
        if self.named_host:
            words += ["--host", str(self.named_host.absolute())]
        return f"`{' '.join([*map(_quoted, words), *options])}`"

    def choices(self) -> Choices:
        return stored.load(self.home.choices, Choices)

    def patched_hosts(self) -> list[Host]:
        """Every installation that we patched for this home, and the one that serves it now."""
        recorded = self._recorded_hosts()
        try:
            recorded.append(self.host)
        except Refusal as refusal:
            if self.named_host or not (isinstance(refusal, NoHost) or self.home.record.exists()):
                raise
        return list(dict.fromkeys(recorded))

    def _recorded_hosts(self) -> list[Host]:
        paths = stored.load(self.home.record, Record).hosts
        return [host for path in paths if (host := Host.at(Path(path)))]


def _quoted(word: str) -> str:
    if os.name == "nt":
        return word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"'
    return shlex.quote(word)
