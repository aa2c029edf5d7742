"""What every command starts from: a profile, its home's DSH processes, and the installation that serves it."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.discovery import NoHost, find_host, named_host
from dsh_patcher.dsh.home import Home, hide_user_folder, user_environment, user_folder
from dsh_patcher.dsh.host import SCOPE, Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.processes import Server, all_servers, listening, of_home
from dsh_patcher.dsh.sandbox import called_by_agent
from dsh_patcher.profile import stored
from dsh_patcher.profile.stored import Choices, Record
from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Report

_SHIPPED_PROFILES = ("web", "headless")


@dataclass
class Site:
    """A profile, the DSH processes of its home, and the installation that serves it."""

    home: Home
    named_host: Path | None = None
    taken_from: Server | None = None  # the running DSH that gave the profile and home, if the user named neither

    @classmethod
    def pick(cls, profile: str | None, host: Path | None = None) -> "Site":
        """The named profile. With none named, `web`, unless that is not running and one other DSH serves a page."""
        site = cls(Home.current("web" if profile is None else profile), host)
        if profile is not None or site.running_this_profile:
            return site
        if called_by_agent() and os.environ.get("DSH_PROFILE"):  # its sandbox may hide the DSH that called us
            return cls(Home.current(os.environ["DSH_PROFILE"]), host)
        others = site._others_serving_a_page()
        if len(others) > 1:
            listed = "".join(f"\n  {server} in {home.root}" for home, server in others.items())
            raise Refusal(f"Several DSH are running. Name the profile of one, or set DSH_HOME to its home:{listed}")
        return next((cls(home, host, server) for home, server in others.items()), site)

    def _others_serving_a_page(self) -> dict[Home, Server]:
        """This user's, in any home unless DSH_HOME names one, and of any copy unless --host names one."""
        env, host = user_environment(), named_host(self.named_host)
        found = {}
        for server in self.running if env.get("DSH_HOME", "").strip() else self._everywhere:
            is_users = server.home == self.home.root or user_folder(server.env) == user_folder(env)
            if server.home and is_users and host in (None, server.host) and listening(server.process):
                found[Home(server.home, server.profile)] = server
        return found

    def announced(self, report: Report) -> Report:
        """Adds a line that says which DSH the command acted on, unless that was named or is the default."""
        if self.taken_from:
            owner = self.taken_from.app.name if self.taken_from.app else "the DSH that is running"
            line = f"Using {owner}: the profile {self.home.profile} in {self.home.root}."
            report.notes.insert(0, hide_user_folder(line))
        return report

    @cached_property
    def _everywhere(self) -> list[Server]:
        return all_servers()

    @cached_property
    def running(self) -> list[Server]:
        return of_home(self._everywhere, self.home.root)

    @property
    def running_this_profile(self) -> list[Server]:
        return [server for server in self.running if server.profile == self.home.profile]

    @cached_property
    def host(self) -> Host:
        try:
            return find_host(self.home, self._everywhere, self.named_host, self.choices().host)
        except NoHost:
            if len(recorded := self._recorded_hosts()) == 1:
                return recorded[0]
            raise

    def ask_running(self) -> list[LiveStatus]:
        """A fresh report from each DSH of this profile that has the plugin."""
        written = [report for report in live_status.last_reports(self.home) if report.profile == self.home.profile]
        if called_by_agent() and not self.running:  # the sandbox hides the DSH that we are called from
            return written[-1:]
        return list(filter(None, (live_status.ask(self.home, report.pid) for report in written)))

    def require_profile(self) -> None:
        """Refuses a profile that does not exist, unless DSH makes it at its first use."""
        if self.home.manifest.exists() or self.home.profile in _SHIPPED_PROFILES:
            return
        with suppress(Refusal):
            if self.host.has(f"{SCOPE}dsh-{self.home.profile}-app"):
                return
        raise Refusal(f"There is no profile at {self.home.profile_dir}. Check the name, or start DSH with it once.")

    def command(self, name: str, *options: str) -> str:
        """A command to advise, in backticks, with the profile and --host that it needs."""
        words = ["dsh-patcher", name]
        # A named profile would be looked for in the usual home. With no name, this DSH is taken again.
        is_found_unnamed = self.taken_from and self.home.root != Home.current().root
        if self.home.profile != "web" and not is_found_unnamed:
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
