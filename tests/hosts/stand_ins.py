"""Stand-ins for the desktop apps. Each is a real DSH, laid out and started as the app's source says."""

import json
import os
from dataclasses import replace

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import resolve_package
from dsh_patcher.profile.config import Config
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.stage import LEFT_OUT
from tests import releases
from tests.machine import write

BUNDLES = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]
ENTRY = f"{releases.CLI}/lib/bin.js"
SERVE = ["--no-open", "--port", "0"]
RUN_PROFILE = """
const { loadLayeredEnv } = await import('@deepseek-ai/dsh-app-boot')
const { runProfile } = await import('@deepseek-ai/dsh/profile-boot')
await runProfile({ environment: loadLayeredEnv('dsh'), profile: 'desktop', patchFiles: [], args: %s })
""" % json.dumps(SERVE)  # noqa: UP031
IMPORTS_DSH = "process.argv.splice(1, 1)\nconst { runCli } = await import(process.argv[1])\nawait runCli()\n"
SPAWNS_DSH = "(await import('node:child_process')).spawn(process.execPath, process.argv.slice(2), { stdio: 'inherit' })"
FORKS_UTILITY_PROCESS = """
import { spawn } from 'node:child_process'
import { createServer } from 'node:net'
const { helper, home, script, entry } = %%s
createServer().listen(0, '127.0.0.1')
const ARGV = JSON.stringify([helper, script, entry, 'web', ...%s])
const run = 'process.argv = JSON.parse(process.env.ARGV); import(process.argv[1])'
const env = { ...process.env, DSH_HOME: home, ARGV }
spawn(helper, ['--expose-internals', '--eval', run, '--', '--type=utility'], { env, stdio: 'inherit' })
""" % json.dumps(SERVE)  # noqa: UP031
# anywhere-labs' loader takes a package from the app or from the profile's own node_modules, and from nowhere else.
OWN_PLUGINS_ONLY = """
import { registerHooks } from 'node:module'
process.type = 'utility'
registerHooks({
  resolve(specifier, context, next) {
    const found = next(specifier, context)
    if (found.url.includes('/profiles/node_modules/')) throw new Error(`cannot resolve package ${specifier}`)
    return found
  },
})
"""


def official(machine):
    """Electron, as Node, runs a script in app.asar, which we cannot read. The app puts a `dsh` script on PATH."""
    contents = machine.folder / "DeepSeek Harness.app/Contents"
    program = _electron(machine, contents / "MacOS/DeepSeek Harness")
    # Node cannot read an archive, so a loader stands in for Electron's support of it.
    archive = write(contents / "Resources/app.asar", b"not a folder")
    host_package = archive / "dsh/node_modules/@deepseek-ai/dsh-desktop-host"
    in_place_of_script = f"process.argv[1] = import.meta.filename\n{RUN_PROFILE}await new Promise(() => {{}})\n"
    loader = write(_linked(machine, machine.folder / "asar contents") / "loader.mjs", in_place_of_script)
    write(machine.bin / "dsh", f'#!/bin/sh\nexec "{program}" "{host_package}/lib/cli.js" "$@"\n').chmod(0o755)
    make_profile(machine, "desktop")
    command = [program, "--expose-internals", "--import", loader.as_uri(), host_package / "lib/index.js", archive]
    return _open(machine, command, ELECTRON_RUN_AS_NODE="1")


def anywhere_labs(machine):
    """DSH runs inside Electron, whose command line names no script."""
    folder = machine.folder / "opt/DSH Desktop"
    program = _electron(machine, folder / "dsh-desktop")
    main = write(_linked(machine, folder / "resources/app") / "main.mjs", OWN_PLUGINS_ONLY + RUN_PROFILE)
    (machine.bin / "dsh").unlink(missing_ok=True)
    make_profile(machine, "desktop")
    return _open(machine, [program, "--expose-internals", "--eval", "import(process.env.MAIN)"], MAIN=main.as_uri())


def dataelement(machine):
    """Electron, as Node, runs the app's script, which passes on to a DSH in app.asar."""
    program = _electron(machine, machine.folder / "DSH Desktop/dsh-desktop")
    script, entry = _dataelements_archive(machine, program.with_name("resources"))
    command = [program, "--expose-internals", script, entry, "web", *SERVE]
    return _open(machine, command, DSH_HOME=_dataelements_home(machine), ELECTRON_RUN_AS_NODE="1")


def dataelement_on_macos(machine):
    """DSH runs in a utility process, whose command line names no script. The main process listens too, for phones."""
    contents = machine.folder / "DSH Desktop.app/Contents"
    program = _electron(machine, contents / "MacOS/DSH Desktop")
    helper = _electron(machine, contents / "Frameworks/DSH Desktop Helper.app/Contents/MacOS/DSH Desktop Helper")
    script, entry = _dataelements_archive(machine, contents / "Resources")
    (machine.folder / ".dsh/profiles/web").mkdir(parents=True, exist_ok=True)  # which is not the app's
    given = {"helper": helper, "home": _dataelements_home(machine), "script": script.as_uri(), "entry": entry}
    main = write(machine.folder / "main.mjs", FORKS_UTILITY_PROCESS % json.dumps(given, default=str))
    return _open(machine, [program, "--eval", "import(process.env.MAIN)"], MAIN=main.as_uri())


def older_dataelement(machine, passes_on=IMPORTS_DSH):
    """Its DSH is plain files, which run on a Node of its own."""
    resources = machine.folder / "DSH Desktop/resources"
    entry = _linked(machine, resources / "app") / ENTRY
    script = write(resources / "harness-node-entry.mjs", passes_on)
    (machine.bin / "dsh").unlink(missing_ok=True)
    command = [machine.host.node, "--expose-internals", script, entry, "web", *SERVE]
    return _open(machine, command, DSH_HOME=_dataelements_home(machine))


def _dataelements_archive(machine, resources):
    """The app's script and the entry that it is given. Node cannot read an archive, so the script goes round it."""
    archive = write(resources / "app.asar", b"not a folder")
    unpacked = json.dumps(str(machine.installation / ENTRY))
    return write(resources / "harness-node-entry.mjs", f"process.argv[2] = {unpacked}\n{IMPORTS_DSH}"), archive / ENTRY


def _dataelements_home(machine):
    machine.home = Home(machine.folder / ".config/dsh-desktop/harness")
    write(machine.home.home_patch, json.dumps(LEFT_OUT))
    return str(machine.home.root)


def tauri(machine):
    """It will not start while a row names a package that is missing, whether or not the row is disabled."""
    make_profile(machine, "tauri")
    for name in (row["name"] for layer in Config(machine.home).layers for _, row in layer.inserted()):
        if not resolve_package(name, machine.home.profile_dir):
            raise Refusal(f"PATCH_LAYER_ENTRY_UNRESOLVED: {name}")
    dsh = _open(machine, [*machine.host.command(), "--profile", "tauri", *SERVE], DSH_TAURI_EMBEDDED="1")
    write(machine.home.root / ".harness.pid", f"{dsh.process.pid}\n{machine.client.port}\n")
    return dsh


def _electron(machine, path):
    """Node under the app's name. It finds its libraries by LD_LIBRARY_PATH."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        os.link(releases.tools() / "node", path)
    machine.env["LD_LIBRARY_PATH"] = str(releases.tools().resolve().parent / "lib")
    return path


def _linked(machine, folder):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "node_modules").exists():
        (folder / "node_modules").symlink_to(machine.installation / "node_modules")
    return folder


def make_profile(machine, name):
    machine.home = replace(machine.home, profile=name)
    if not machine.home.manifest.exists():
        write(machine.home.manifest, json.dumps({"name": name, "dsh": {"profile": {"bundles": BUNDLES}}}))
        write(machine.home.profile_patch, "[]\n")
        write(machine.home.home_patch, json.dumps(LEFT_OUT))


def _open(machine, command, **variables):
    """The app's variables are its own: the user's terminal has none of them, and no DSH_HOME."""
    machine.env.pop("DSH_HOME", None)
    terminal = machine.env
    machine.env = terminal | variables
    machine.boot([str(word) for word in command])
    machine.env = terminal
    return machine.dsh
