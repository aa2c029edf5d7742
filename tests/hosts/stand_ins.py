"""Stand-ins for the desktop apps. Each is a real DSH, laid out and started as the app's source says."""

import json
import os
from dataclasses import replace

from dsh_patcher.dsh.home import Home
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


def dataelement(machine, passes_on=IMPORTS_DSH):
    resources = machine.folder / "DSH Desktop/resources"
    entry = _linked(machine, resources / "app") / ENTRY
    script = write(resources / "harness-node-entry.mjs", passes_on)
    (machine.bin / "dsh").unlink(missing_ok=True)
    machine.home = Home(machine.folder / ".config/dsh-desktop/harness")
    write(machine.home.home_patch, json.dumps(LEFT_OUT))
    command = [machine.host.node, "--expose-internals", script, entry, "web", *SERVE]
    return _open(machine, command, DSH_HOME=str(machine.home.root))


def tauri(machine):
    make_profile(machine, "tauri")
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
