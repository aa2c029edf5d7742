"""Hand-edited config files, through the installed command and read by a real DSH."""

import json
from itertools import cycle

import pytest

from dsh_patcher import lifecycle
from dsh_patcher.lifecycle import Options
from dsh_patcher.profile.config import Config
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.site import Site
from dsh_patcher.waiting import wait_for
from tests.config_forms import LAYERS, SETTINGS
from tests.machine import KEY, write

STYLES = {
    "as-is": lambda text: text,
    "bom-crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no-last-newline": lambda text: text.removesuffix("\n"),
}


def boots_and_comes_back(machine, files):
    """With our entries in these files DSH boots with the plugin and every route, and uninstall restores the bytes."""
    site = Site(machine.home, machine.installation)
    machine.env["MY_KEY"] = KEY
    for path, text in files.items():
        write(path, text)
    routes = [("bailian", "qwen3.8-max"), *((name, "plain") for name in Config(machine.home).routes)]
    lifecycle.plan_install(site, Options(RouteOptions("bailian", base_url=machine.vision.url))).apply()
    installed = {path: path.read_bytes() for path in files}
    session = machine.boot().new_session(machine.workspace)
    for route in routes:
        machine.client.select_model(session, *route)
    assert json.loads(machine.home.trace.read_text().splitlines()[-1])["ok"]
    machine.dsh.process.kill()
    machine.dsh.stop()
    for path, content in installed.items():  # choosing a model made DSH save a setting
        write(path, content)
    lifecycle.carry_out(machine.home, lambda: lifecycle.plan_uninstall(site))
    return {path: path.read_bytes().decode() for path in files} == files


@pytest.mark.parametrize(("settings", "layer", "style"), list(zip(SETTINGS, cycle(LAYERS), cycle(STYLES))))
def test_the_oldest_dsh_boots_on_every_form(oldest, settings, layer, style):
    forms = {oldest.home.settings: SETTINGS[settings], oldest.home.profile_patch: LAYERS[layer]}
    assert boots_and_comes_back(oldest, {path: STYLES[style](text) for path, text in forms.items()})


@pytest.mark.parametrize(
    ("layer", "style"),
    list(
        zip(["json", "js-block", "indented", "own-providers", "own-providers-flow", "two-provider-rows"], cycle(STYLES))
    ),
)
def test_the_newest_dsh_boots_with_row_and_route_in_one_file(newest, layer, style):
    assert boots_and_comes_back(newest, {newest.home.profile_patch: STYLES[style](LAYERS[layer])})


def test_our_entries_are_found_after_dsh_reformats_the_file_and_after_it_imports_it(oldest, newest):
    write(oldest.home.settings, SETTINGS["four-spaces"])
    oldest.install()
    oldest.boot()
    oldest.chat(("mine", "plain"))
    oldest.dsh.stop()
    assert "\n  providers:" in oldest.home.settings.read_text()

    oldest.move_to(newest).boot()
    wait_for(lambda: "bailian" in newest.home.profile_patch.read_text(), 10, "the import")
    newest.run("install")
    assert newest.paste_works(newest.chat(DEEPSEEK_ROUTE))
    newest.dsh.stop()

    newest.run("uninstall")
    config = Config(newest.home)
    assert list(config.routes) == list(config.imported.routes) == ["mine"]
    assert b"dsh-patcher" not in newest.home.profile_patch.read_bytes() + oldest.gate_file("dsh-llm-pi-ai").read_bytes()


def test_routes_in_the_home_patch_hide_the_profiles_so_ours_joins_them(newest):
    write(newest.home.home_patch, LAYERS["own-providers"])
    newest.install()
    newest.boot()
    assert newest.paste_works(newest.chat(DEEPSEEK_ROUTE)) and newest.chat(("mine", "plain"))
    newest.run("uninstall")
    assert newest.home.home_patch.read_text() == LAYERS["own-providers"]


def test_our_row_goes_after_another_tools_block_and_outlasts_its_rewrite(machine):
    block = "# BEGIN managed\n- {id: session-title-llm, disabled: true}\n# END managed\n"
    write(machine.home.profile_patch, block)
    machine.install()
    assert machine.home.profile_patch.read_text().startswith(block)
    write(machine.home.profile_patch, machine.home.profile_patch.read_text().removeprefix(block))
    machine.boot()
    assert machine.paste_reaches_vision()
