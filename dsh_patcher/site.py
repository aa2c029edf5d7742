"""What every command starts from: a profile, its home's DSH processes, and the installation that serves it."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dsh_patcher.dsh import apps, live_status
from dsh_patcher.dsh.discovery import NoHost, find_host, named_host
from dsh_patcher.dsh.home import Home, hide_user_folder, user_environment, user_folder
from dsh_patcher.dsh.host import SCOPE, Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.processes import Server, all_servers, listening, of_home
from dsh_patcher.dsh.sandbox import called_by_agent
from dsh_patcher.profile import installs, stored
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
        """The named profile, or the calling agent's. Else `web`, unless it is stopped and another DSH serves a page."""
        if profile is None and called_by_agent():
            profile = os.environ.get("DSH_PROFILE") or None
        site = cls(Home.current("web" if profile is None else profile), host)
        if profile is None and not site.running_this_profile:
            site = site._of_one(site._serving_a_page)
        if host and site.host != named_host(host):
            raise Refusal(f"The profile {site.home.profile} always runs on its own DSH, {site.host}. Leave --host out.")
        return site

    @classmethod
    def pick_to_restart(cls, pid: int | None) -> "Site":
        """The site of that process, or else of the only one. Within one home, the restart itself lists several."""
        site = cls(Home.current())
        if pid is not None:
            return site._of_one([each for each in site._serving_a_page if each.pid == pid])
        if called_by_agent() or len(site.running) > 1:
            return site
        return site._of_one(site.running or site._serving_a_page)

    @cached_property
    def _serving_a_page(self) -> list[Server]:
        """This user's, in any home unless DSH_HOME names one, and of any copy unless --host names one."""
        env, host = user_environment(), named_host(self.named_host)
        return [
            server
            for server in (self.running if env.get("DSH_HOME", "").strip() else self._everywhere)
            if server.home == self.home.root or user_folder(server.env) == user_folder(env)
            if host in (None, server.host) and listening(server.process)
        ]

    def _of_one(self, servers: list[Server]) -> "Site":
        """The site that these processes serve, or this one if there are none."""
        others = {Home(server.home, server.profile): server for server in servers if server.home}
        if len(others) > 1:
            listed = "".join(f"\n  {server} in {home.root}" for home, server in others.items())
            raise Refusal(f"Several DSH are running. Name the profile of one, or set DSH_HOME to its home:{listed}")
        taken = (Site(home, self.named_host, server) for home, server in others.items() if home != self.home)
        return next(taken, self)

    @cached_property
    def rivals(self) -> list[Home]:
        """The installs in the usual home that the user may have meant, in place of the running DSH that was taken."""
        if not self.taken_from:
            return []
        usual = self._usual
        installed = installs.with_plugin(usual)
        if usual in installed:
            return [usual]
        return [] if self.home in installed else installed

    def refuse_if_in_doubt(self, name: str) -> None:
        """Call this before a command changes anything. It lists each site that may be meant, and how to name it."""
        if not self.rivals:
            return
        is_restart = name == "restart"
        lines = [
            f"{self.taken_from} in {self.home.root}: {self.restart_command() if is_restart else self.command(name)}"
        ]
        for rival in self.rivals:
            step = "start it as you usually do" if is_restart else Site(rival, self.named_host).command(name)
            lines.append(f"the install for the profile {rival.profile} in {rival.root}: {step}")
        raise Refusal(
            "One DSH is running and another is installed, so nothing was done. Name the one that you mean, with any "
            "options that you gave:" + "".join(f"\n  {line}" for line in lines)
        )

    def announced(self, report: Report) -> Report:
        """Adds a line that says which DSH the command acted on, unless that was named or is the default."""
        if self.taken_from:
            owner = self.taken_from.app.name if self.taken_from.app else "the DSH that is running"
            line = f"Using {owner}: the profile {self.home.profile} in {self.home.root}."
            report.notes.insert(0, hide_user_folder(line))
        return report

    @cached_property
    def _usual(self) -> Home:
        return Home.current()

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
        """A command to advise, in backticks, with the home, profile and --host that it needs."""
        words, setting = ["dsh-patcher", name], ""
        if self.taken_from and self.home.root != self._usual.root:
            # A named profile would be looked for in the usual home. With no name, this DSH is taken again.
            if self.rivals or self.taken_from.profile != self.home.profile:
                words, setting = [*words, self.home.profile], _home_setting(self.home.root)
        elif self.home.profile != "web" or (not self.running_this_profile and self._serving_a_page):
            words.append(self.home.profile)
        if self.named_host and not apps.by_profile(self.home.root, self.home.profile):
            words += ["--host", str(self.named_host.absolute())]
        return f"`{setting}{' '.join([*map(_quoted, words), *options])}`"

    def restart_command(self, pid: object = None) -> str:
        """The command that restarts this process, or this profile's only one, in backticks."""
        if pid is None and len(self.running_this_profile) == 1:
            pid = self.running_this_profile[0].pid
        is_the_usual_one = len(self.running) <= 1 and self.home == self._usual
        return "`dsh-patcher --restart`" if is_the_usual_one or pid is None else f"`dsh-patcher --restart --pid {pid}`"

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


def _home_setting(root: Path) -> str:
    """What goes before a command to give it this home, in PowerShell or in a POSIX shell."""
    if os.name == "nt":
        return "$env:DSH_HOME='{}'; ".format(str(root).replace("'", "''"))
    return f"DSH_HOME={shlex.quote(str(root))} "


def _quoted(word: str) -> str:
    if os.name == "nt":
        return word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"'
    return shlex.quote(word)
