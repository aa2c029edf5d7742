"""What `doctor` and a real DSH make of keys with ordinary words and odd names."""

import json

from dsh_patcher.route.presets import Preset
from tests.machine import write

STORED = "an-odd-value-with-no-digit"


def test_a_word_as_a_key_spoils_no_config_and_a_key_of_any_name_is_hidden(newest):
    newest.add_route("mine", Preset().entry(f"{newest.vision.url}/v1", "vl", "LOCAL_API_KEY"))
    keys = {"version": 1, "refs": {"LOCAL_API_KEY": "openai", "ZHIPU_SK": STORED}}
    write(newest.home.root / ".credentials.yaml", json.dumps(keys)).chmod(0o600)
    newest.run("install", "--provider", "mine")
    # A plugin that quotes a key in its error, as DSH quotes a value that it rejects.
    row = {"id": "odd", "name": str(write(newest.folder / "odd.mjs", f"import '{STORED}'"))}
    write(newest.home.home_patch, json.dumps([{"insert": [row]}]))
    said = newest.states("doctor")["your config"]
    assert said.count("does not start") == 1 and "the row odd" in said and "[hidden]" in said and STORED not in said
