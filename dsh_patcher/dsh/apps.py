"""What is known of the desktop apps that carry a DSH. We never patch an app's files or restart its DSH."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class App:
    """An app is recognised by any one of the facts that it has."""

    name: str  # as it reads in a sentence
    profile: str
    home: str = ""  # how the path of its DSH home ends, if that is not the usual one
    resource: str = ""  # an entry of its Electron resources folder
    folders: tuple[str, ...] = ()  # folders that it unpacks DSH under
    script: str = ""  # how the path of the script that it starts DSH with ends
    variable: str = ""  # set in the environment of its DSH
    own_plugins_only: bool = False  # it loads a plugin only from the profile's own node_modules


# Two apps share the profile `desktop`, which DSH's own command refuses to start. This stands for either of them.
DESKTOP = App("the desktop app", "desktop", folders=("app.asar",))
# The first match wins: dataelement's resources also hold `app`.
APPS = (
    App(
        "dataelement's DSH Desktop",
        "web",
        home="dsh-desktop/harness",
        resource="harness-node-entry.mjs",
        script="harness-node-entry.mjs",
    ),
    App("DeepSeek's desktop app", "desktop", resource="app.asar", script="dsh-desktop-host/lib/index.js"),
    App("anywhere-labs' DSH Desktop", "desktop", resource="app", own_plugins_only=True),
    App(
        "the Tauri desktop app",
        "tauri",
        folders=("dsh-tauri", "dsh-tauri-nightly", "io.github.hairyf.deepseek-harness-desktop"),
        variable="DSH_TAURI_EMBEDDED",
    ),
)
OFFICIAL_COMMAND = "dsh-desktop-host/lib/cli.js"  # what the `dsh` script of DeepSeek's app runs
PROFILES_WITH_OWN_PLUGINS = {app.profile for app in APPS if app.own_plugins_only}


def by_launch(script: str, env: Mapping[str, str]) -> App | None:
    """The app that starts DSH with this script or environment."""
    for app in APPS:
        if (app.script and Path(script).match(app.script)) or env.get(app.variable) == "1":
            return app
    return None


def by_profile(root: Path, profile: str) -> App | None:
    """The app that this home or this profile belongs to."""
    for app in (DESKTOP, *APPS):
        if root.match(app.home) if app.home else app.profile == profile:
            return app
    return None


def by_files(path: Path) -> App | None:
    """The app that this file or folder is a part of."""
    for folder in path.parents:
        if folder.name.lower() == "resources" and (app := _by_resources(folder)):
            return app
    for app in (*APPS, DESKTOP):
        if set(app.folders) & set(path.parts):
            return app
    return DESKTOP if ".app/Contents/" in path.as_posix() else None


@cache
def electron_resources(program: str) -> Path | None:
    """The resources folder of the Electron app that this program belongs to, whichever app that is."""
    bundle, is_macos, _ = program.partition(".app/Contents/")  # the outermost bundle: helpers have their own inside it
    folder = Path(f"{bundle}.app/Contents/Resources") if is_macos else Path(program).parent / "resources"
    return folder if _by_resources(folder) else None


def _by_resources(folder: Path) -> App | None:
    return next((app for app in APPS if app.resource and os.access(folder / app.resource, os.F_OK)), None)
