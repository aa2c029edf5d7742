"""Where things are in a DSH home."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dsh_patcher.files.locks import lock_for
from dsh_patcher.refusal import Refusal

PLUGIN = "dsh-patcher-vision"


def home_named_by(env: Mapping[str, str], cwd: Path) -> Path:
    """The home that a DSH with this environment and folder uses."""
    named = env.get("DSH_HOME", "")
    path = re.sub(r"^~(?=$|[/\\])", lambda _: user_folder(env), named if named.strip() else "~/.dsh")
    return (cwd / path).resolve()


def user_folder(env: Mapping[str, str]) -> str:
    """The user's home folder, as Node finds it. On Windows, that ignores the HOME that Git Bash sets."""
    return env.get("USERPROFILE" if os.name == "nt" else "HOME") or str(Path.home())


def hide_user_folder(text: str) -> str:
    """Writes the user's home folder as ~, since its name is often their own."""
    return text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}")


def user_environment() -> dict[str, str]:
    """Our environment, with HOME put back to the person's own under sudo."""
    env = dict(os.environ)
    if "SUDO_USER" in env and env.get("HOME") == os.path.expanduser("~root"):  # noqa: PTH111
        env["HOME"] = os.path.expanduser("~" + env["SUDO_USER"])  # noqa: PTH111
    return env


@dataclass(frozen=True)
class Home:
    """A DSH home, and one profile in it."""

    root: Path
    profile: str = "web"

    @classmethod
    def current(cls, profile: str = "web") -> "Home":
        home = cls(home_named_by(user_environment(), Path.cwd()), profile)
        if profile in ("", ".", "..", "node_modules") or re.search(r"[/\\]", profile) or Path(profile).drive:
            raise Refusal(f"{profile!r} is not a profile name. Give a folder name from {home.root / 'profiles'}.")
        return home

    def installed_profiles(self) -> list["Home"]:
        suffix = ".choices.json"
        return [Home(self.root, path.name.removesuffix(suffix)) for path in sorted(self.ours.glob("*" + suffix))]

    def other_profiles(self) -> list["Home"]:
        return [other for other in self.installed_profiles() if other != self]

    @property
    def profile_dir(self) -> Path:
        return self.root / "profiles" / self.profile

    @property
    def manifest(self) -> Path:
        return self.profile_dir / "package.json"

    @property
    def profile_patch(self) -> Path:
        return self.profile_dir / "cordis.patch.yml"

    @property
    def home_patch(self) -> Path:
        return self.root / "cordis.patch.yml"

    @property
    def settings(self) -> Path:
        return self.root / "settings.yaml"

    @property
    def writer_locks(self) -> list[Path]:
        """DSH holds the first while it saves settings.yaml, and the second while it saves a profile."""
        return [lock_for(self.settings), lock_for(self.manifest)]

    @property
    def plugin_dir(self) -> Path:
        """Every profile resolves a package's name from here, and no package manager writes here."""
        return self.root / "profiles" / "node_modules" / PLUGIN

    @property
    def ours(self) -> Path:
        """The folder of dsh-patcher's own files."""
        return self.root / "dsh-patcher"

    @property
    def failures(self) -> Path:
        return self.ours / f"{self.profile}.failures.json"

    @property
    def choices(self) -> Path:
        return self.ours / f"{self.profile}.choices.json"

    @property
    def record(self) -> Path:
        return self.ours / "record.json"

    @property
    def reports(self) -> Path:
        """Where the plugin in each running DSH says what is in force."""
        return self.ours / "running"

    @property
    def trace(self) -> Path:
        return self.root / "vision-trace.jsonl"
