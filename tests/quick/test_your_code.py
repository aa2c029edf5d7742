"""No throwaway DSH is given code that the user wrote, and the trial finds the plugins that a row lists."""

import json

import pytest

from dsh_patcher.profile.config import Config
from dsh_patcher.rehearsal.replica import copyable_routes
from dsh_patcher.restart.rows import rows_from
from tests.machine import write


@pytest.mark.parametrize(
    ("route", "is_copied"),
    [
        ("{baseURL: 'http://127.0.0.1:1'}", True),
        ("{baseURL: !!js process.env.MY_URL }", True),
        ("{baseURL: !!js 'process.env.MY_URL ?? mine()'}", False),
        ("{baseURL: {__jsExpr: mine()}}", False),
        ("{headers: !!js mine() }", False),
        ("{models: [{id: !!js mine() }]}", False),
        ("!!js mine()", False),
    ],
)
def test_the_replica_gets_no_route_that_holds_code(desk, route, is_copied):
    write(desk.home.home_patch, f"- id: llm-pi-ai\n  config:\n    providers:\n      plain: {{}}\n      mine: {route}\n")
    assert list(copyable_routes(Config(desk.home))) == (["plain", "mine"] if is_copied else ["plain"])


def test_the_replica_gets_no_providers_that_are_computed_whole(desk):
    write(desk.home.home_patch, "- id: llm-pi-ai\n  config:\n    providers: !!js mine()\n")
    write(desk.home.settings, "llm-pi-ai:\n  providers:\n    plain: {}\n")
    assert copyable_routes(Config(desk.home)) == {"plain": {}}


def test_the_plugins_of_an_include_or_a_preset_are_found_unless_they_may_be_off(tmp_path):
    listed = [{"name": "./a.js"}, {"name": "@deepseek-ai/own"}, {"name": "off", "disabled": {"__jsExpr": "mine()"}}]
    listed.append({"name": "cordis:group", "group": True, "config": [{"name": "grouped"}]})
    folder = tmp_path / "用户 a"
    write(folder / "more/rows.yml", json.dumps(listed))
    entries = [{"name": "cordis:include", "config": {"path": "more/rows.yml"}}, {"config": {"plugins": listed}}]
    include, preset = rows_from(entries, [])
    assert include.nested(folder) == [(folder / "more/a.js").as_uri(), "grouped"]
    assert preset.nested(folder) == [(folder / "a.js").as_uri(), "grouped"]
