"""Fetches real DSH releases, and the programs that they need, into .cache/."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from fasteners import InterProcessLock

from dsh_patcher.dsh import sealed

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache"
VERSIONS = OLDEST, _, _, NEWEST = "0.1.0-rc.8", "0.1.2-rc.1", "0.1.5-rc.1", "0.2.1-rc.2"
CLI = "node_modules/@deepseek-ai/dsh"
# The oldest release asks for ranges of these, and crashes with the later versions in them.
PINS = {
    "cordis": "4.0.1",
    "cosmokit": "1.8.2",
    "schemastery": "3.18.1",
    "cordis-plugin-group": "1.0.1",
    "cordis-plugin-hmr": "1.0.16",
    "cordis-plugin-include": "1.0.6",
    "cordis-plugin-loader": "1.0.2",
    "cordis-plugin-timer": "1.1.3",
}


def cached(name, fill, cache=CACHE):
    folder = cache / name
    done = cache / f"{name}.done"
    cache.mkdir(exist_ok=True)
    with InterProcessLock(cache / f"{name}.lock"):  # the tests run in several processes
        if not done.exists():
            print(f"Fetching {name} ...", file=sys.stderr)
            shutil.rmtree(long_form(folder), ignore_errors=True)
            folder.mkdir()
            fill(folder)
            done.touch()
    return folder


def from_conda(prefix, specs, platform=""):
    """Installs conda-forge's packages, built for this machine unless another platform is named."""
    run(None, sys.executable, "-m", "tests.conda", prefix, platform, *specs, cwd=ROOT)


def tools():
    """A folder of programs: Node 24 and bubblewrap from conda-forge; pnpm, pm2 and two reformatters from npm."""

    def fill(prefix):
        from_conda(prefix, ["nodejs 24.*", "bubblewrap"] if sys.platform == "linux" else ["nodejs 24.*"])
        run(prefix / "bin", "npm", "install", "--global", "--prefix", prefix, "pnpm@11", "pm2", "prettier", "terser")

    return cached("tools", fill) / "bin"


def node():
    """Node alone, on any system. conda-forge does not have every release for each."""
    prefix = cached("node", lambda prefix: from_conda(prefix, ["nodejs 22.*|24.*"]))
    return prefix / ("node.exe" if sys.platform == "win32" else "bin/node")


def sharp():
    """The image library that the plugin borrows from DSH, for the tests that have no DSH."""
    return cached("sharp", lambda folder: run(tools(), "npm", "install", "--prefix", folder, "sharp@0.34"))


def actionlint():
    return cached("actionlint", lambda prefix: from_conda(prefix, ["actionlint"])) / "bin/actionlint"


def run(programs, *command, env=None, **options):
    """Runs a command, with a folder of programs first on PATH if one is given, and returns what it printed."""
    if programs and not env:
        env = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    printed = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    done = subprocess.run(command, env=env, **printed, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}")
    return done.stdout


def long_form(folder):
    """DSH has paths that pass Windows' limit of 260 characters, which this prefix lifts."""
    return Path(rf"\\?\{folder}") if sys.platform == "win32" else folder


def release(version):
    """A folder whose node_modules holds that release. Nothing may edit it: take a copy."""
    return cached(version, lambda folder: _from_npm(folder) if version == OLDEST else from_wheel(version, folder))


def npm_package(name, version):
    """The files of one published package, without its dependencies: a page template, or a peer of `measure`."""

    def fill(folder):
        run(tools(), "npm", "pack", "--silent", f"{name}@{version}", cwd=folder)
        shutil.unpack_archive(next(folder.glob("*.tgz")), folder, filter="data")

    return cached(f"{name.replace('/', '-')}-{version}", fill) / "package"


def sealed_executable(folder):
    return min((folder / "wheel").glob(f"*/runtime/{sealed.NAME_PREFIX}*"), key=lambda path: len(path.name))


def copy_of(version, folder):
    return link_packages(release(version), folder)


def link_packages(source, folder):
    """Hard links, as from a package store: quick, and an edit made in place would show in the original."""
    original, copy = (long_form(each / "node_modules") for each in (source, folder))
    shutil.copytree(original, copy, symlinks=True, copy_function=os.link)
    return folder


def _from_npm(folder):
    (folder / "package.json").write_text(json.dumps({"dependencies": {"@deepseek-ai/dsh": OLDEST}}))
    overrides = {f"@deepseek-ai/{name}": version for name, version in PINS.items()}
    (folder / "pnpm-workspace.yaml").write_text(json.dumps({"overrides": overrides, "strictDepBuilds": False}))
    run(tools(), "pnpm", "install", "--store-dir", CACHE / "pnpm-store", cwd=folder)  # npm hangs on this release


def from_wheel(version, folder, *pip_options):
    """Later releases come from DeepSeek's own wheel, whose executable holds an ordinary package tree."""
    wanted = f"deepseek-harness-runtime-bin=={version}"
    run(None, sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder, *pip_options, wanted)
    folder = long_form(folder)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "wheel")
    for program in folder.glob(f"wheel/*/runtime/{sealed.NAME_PREFIX}*"):
        program.chmod(0o755)
    archive = sealed.Archive(sealed_executable(folder))
    for name in archive.spans:
        content = archive.read(name)
        if name == f"{CLI}/lib/bin.js" and not content.startswith(b"#!"):  # packing dropped this line
            content = b"#!/usr/bin/env node\n" + content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        if content.startswith((b"#!", b"\x7fELF")):
            (folder / name).chmod(0o755)
    # One release nests this package where one of its users cannot find it.
    picker = "node_modules/@deepseek-ai/dsh-host-directory-picker"
    if not (folder / picker).exists():
        shutil.copytree(next((folder / CLI).glob(f"node_modules/*/*/{picker}")), folder / picker)
