"""Where DSH is looked for, and whose files it is, on folders that hold only its manifest."""

import json
import os

import pytest

from dsh_patcher.dsh.discovery import NoHost, find_host
from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import CLI, Host

PACKAGE = f"node_modules/{CLI}"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "PATH": ""})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    path.chmod(0o755)
    return path


def install_in(folder):
    put(folder / PACKAGE / "lib/bin.js")
    return put(folder / PACKAGE / "package.json", json.dumps({"name": CLI})).parent.resolve()


def found(user):
    return find_host(Home(user / ".dsh"), [], None)


@pytest.mark.parametrize(
    "place",
    [
        ".",
        ".npm/_npx/0123abcd",
        ".npm-global/lib",
        "AppData/Roaming/npm",
        ".nvm/versions/node/v24.0.0/lib",
        ".local/share/pnpm/global/5",
        "Library/pnpm/global/v11/0123",
        ".cache/pnpm/dlx/0123abcd/pkg",
        "Library/Caches/pnpm/dlx/0123abcd/19a2b-3f",
        "AppData/Local/pnpm-cache/dlx/0123abcd/pkg",
        ".bun/install/global",
        ".local/share/fnm/node-versions/v24.0.0/installation/lib",
        "Library/Application Support/fnm/node-versions/v24.0.0/installation/lib",
        f".volta/tools/image/packages/{CLI}/lib",
        ".local/share/mise/installs/node/24.0.0/lib",
        ".local/share/mise/installs/npm-deepseek-ai-dsh/0.2.1/lib",
        ".asdf/installs/nodejs/24.0.0/lib",
        ".dsh/profiles",
    ],
)
def test_dsh_is_found_with_no_command_on_path(user, place):
    with pytest.raises(NoHost):
        found(user)
    package = install_in(user / place)
    assert found(user) == Host(package, "package") and found(user).editable


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("XDG_CACHE_HOME", "pnpm/dlx/0123/pkg"),
        ("XDG_DATA_HOME", "mise/installs/node/24/lib"),
        ("ASDF_DATA_DIR", "installs/nodejs/24/lib"),
        ("FNM_DIR", "node-versions/v24/installation/lib"),
        ("NPM_CONFIG_PREFIX", "lib"),
    ],
)
def test_a_variable_moves_a_managers_folder_and_its_own_shim_does_not_hide_it(user, variable, place):
    os.environ |= {variable: str(user / "moved"), "PATH": str(put(user / "shims/dsh", 'exec asdf exec "dsh"').parent)}
    package = install_in(user / "moved" / place)
    assert found(user).path == package


@pytest.mark.skipif(os.name == "nt", reason="WSL is Linux")
@pytest.mark.parametrize("windows_folder", ["mnt/c/Users/me/AppData/Roaming/npm", "mnt/d/nodejs"])
def test_under_wsl_windows_copy_is_the_last_resort(user, windows_folder):
    windows = install_in(user / windows_folder)
    put(user / windows_folder / "dsh", f'exec node "$basedir/{PACKAGE}/lib/bin.js" "$@"')
    put(user / windows_folder / "dsh.cmd", f'"%dp0%/{PACKAGE}/lib/bin.js" %*')
    os.environ["PATH"] = os.pathsep.join([str(user / windows_folder), str(user / "bin")])
    assert found(user).path == windows
    off_path = install_in(user / ".npm/_npx/0123")
    assert found(user).path == off_path
    on_path = install_in(user / "opt")
    put(user / "bin/dsh", f'exec node "{on_path}/lib/bin.js"')
    assert found(user).path == on_path


@pytest.mark.parametrize(
    ("folder", "beside", "name"),
    [
        ("DSH Desktop.app/Contents/Resources/app", "harness-node-entry.mjs", "dataelement"),
        ("Programs/DSH Desktop/resources/app", "icon.png", "anywhere-labs"),
        ("DeepSeek Harness/resources/app.asar.unpacked", "app.asar", "DeepSeek"),
        (".local/share/dsh-tauri/dependencies/dsh", "node", "Tauri"),
        ("Unknown.app/Contents/Helpers/dsh", "node", "the desktop app"),
    ],
)
def test_files_inside_an_app_are_not_ours_to_patch(user, folder, beside, name):
    put((user / folder).with_name(beside))
    host = find_host(Home(user / ".dsh"), [], install_in(user / folder))
    assert name in host.app.name and not host.editable


def test_a_dsh_script_that_runs_electron_as_node_is_an_apps(user):
    script = put(user / "dsh", f'ELECTRON_RUN_AS_NODE=1 exec electron "{install_in(user / "files")}/lib/bin.js" "$@"')
    assert not find_host(Home(user / ".dsh"), [], script).editable


def test_a_folder_that_is_only_called_resources_is_no_app(user):
    assert Host.at(install_in(user / "resources/tools")).editable
