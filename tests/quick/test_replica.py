"""The throwaway DSH of `doctor` and `eval` gets none of the user's plugins or code, and no key in a file."""

import json

from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.rehearsal.replica import replica
from dsh_patcher.site import Site
from tests.machine import KEY, write

THEIRS = f"""
- insert: [{{id: mine, name: my-plugin}}]
- id: llm-pi-ai
  config:
    providers:
      computed: {{baseURL: !!js myCode()}}
      gateway: {{baseURL: 'https://gateway.example/v1?key={KEY}', headers: {{X-Team: my-header}}}}
"""


def test_a_replica_has_our_plugin_and_the_plain_routes_and_nothing_else_of_the_users(desk, monkeypatch):
    write(desk.home.profile_patch, THEIRS)
    desk.run("install")
    write(desk.home.root / ".credentials.yaml", f"BAILIAN_API_KEY: {KEY}\n")
    monkeypatch.setenv("NODE_OPTIONS", "--import ./my-hook.js")
    before = desk.snapshot()
    with replica(Site(desk.home, desk.checkout)) as stage:
        rows, files = json.dumps(stage.rows), [path for path in stage.folder.rglob("*") if path.is_file()]
        assert all(word in rows for word in (PLUGIN, "bailian", "gateway"))
        assert not any(word in rows for word in ("my-plugin", "myCode", "my-header", KEY))
        assert not any(KEY.encode() in path.read_bytes() for path in files)
        assert not stage.env.keys() & {"BAILIAN_API_KEY", "NODE_OPTIONS"} and stage.env["DSH_TELEMETRY_DISABLED"]
        assert str(desk.folder) not in (stage.env["HOME"], stage.env["DSH_HOME"].removesuffix("/.dsh"))
    assert not stage.folder.exists() and desk.snapshot() == before
