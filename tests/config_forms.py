"""Config files in the ways that people write them. DSH accepts every one."""

MINE = "{api: openai-completions, baseURL: 'http://127.0.0.1:9/v1', apiKeyEnv: MY_KEY, models: [{id: plain}]}"
MINE_AS_JSON = '{"api": "openai-completions", "baseURL": "http://127.0.0.1:9/v1", "models": [{"id": "plain"}]}'


def mine(indent, step="  "):
    lines = ["api: openai-completions", "baseURL: http://127.0.0.1:9/v1", "models:", "- id: plain"]
    return f"{indent}mine:\n" + "".join(f"{indent}{step}{line}\n" for line in lines)


SETTINGS = {
    "empty": "",
    "comment-only": "# 还没有设置\n",
    "marker-only": "---\n",
    "both-markers-only": "---\n# nothing\n...\n",
    "null": "~\n",
    "braces": "{}\n",
    "other-section": "x-notes:\n  text: |+\n    llm-pi-ai:\n      providers:\n\n",
    "section-without-value": "llm-pi-ai:\nx-notes: 1\n",
    "providers-without-value": "llm-pi-ai:\n  providers:  # later\n",
    "providers-empty": "llm-pi-ai:\n  providers: {} # later\n",
    "providers-null": "llm-pi-ai: {providers: null}\n",
    "plain": "llm-pi-ai:\n  providers:\n" + mine("    "),
    "one-space": "llm-pi-ai:\n providers:\n" + mine("  ", " "),
    "four-spaces": "llm-pi-ai:\n    providers:\n" + mine(" " * 8, "    "),
    "indented": "  llm-pi-ai:\n    providers:\n" + mine(" " * 6),
    "comments": "llm-pi-ai: # a\n# b\n\n  providers:\t# c\n" + mine("    ") + "      # - id: old\n# d\nx-notes: 1\n",
    "quoted-keys": "\"llm-pi-ai\" :\n  'providers':\n" + mine("    "),
    "explicit-key": "? llm-pi-ai\n: providers:\n" + mine("    "),
    "flow": f"llm-pi-ai:\n  providers: {{mine: {MINE},}}\n",
    "flow-over-lines": f"llm-pi-ai: {{\n  providers: {{ # a, b\n    mine: {MINE}\n  }}\n }}\n",
    "json-with-tabs": f'{{\n\t"llm-pi-ai": {{\n\t\t"providers":{{"mine": {MINE_AS_JSON}}}\n\t}}\n}}\n',
    "anchors": "llm-pi-ai: &section\n  providers: &all\n    mine: &one " + MINE + "\n    twin: *one\n",
    "alias": "x-shared: &all\n" + mine("  ") + "llm-pi-ai:\n  providers: *all\n",
    "merge": "%YAML 1.1\n---\nx-shared: &base\n  providers:\n" + mine("    ") + "llm-pi-ai:\n  <<: *base\n",
    "alias-of-nothing": "x-shared: &none {}\nllm-pi-ai: *none\n",
    "markers": "%YAML 1.2\n---\nllm-pi-ai:\n  providers:\n" + mine("    ") + "...\n",
    "off-key": "llm-pi-ai:\n  providers:\n" + mine("    ") + "        reasoningEfforts:\n          high: high\n"
    "          off:\n",
    "line-separator": "# a\u2028b: c\nx-notes: '😀\x85'\n",
}

LAYERS = {
    "stock": "# Your patch layer\n[]\n",
    "spaced-brackets": "[ ] # none yet\n",
    "after-marker": "--- []\n",
    "commented-out": "# - insert:\n#     - id: dsh-patcher-vision\n[]\n# end\n",
    "block": "- id: tool-web\n  disabled: false\n",
    "indented": "    -   id: tool-web\n        disabled: false\n",
    "dash-alone": "-\n  # - why\n  id: tool-web\n  disabled: false\n",
    "flow": "[ { id: tool-web, disabled: false }, ]\n",
    "json": '[\n\t{"id": "tool-web", "disabled": false}\n]\n',
    "js": "- id: tool-web\n  disabled: !!js process.env.NO_WEB === '1'\n",
    "js-block": "- id: tool-web\n  disabled: !!js >-\n    process.env.NO_WEB\n    === '1'\n",
    "markers": "---\n- &row {id: tool-web, disabled: false}\n- *row\n...\n",
    "own-providers": "- id: llm-pi-ai\n  config:\n    providers:\n" + mine(" " * 6),
    "own-providers-flow": f"[{{config: {{providers: {{mine: {MINE}}}}}, id: llm-pi-ai}}]\n",
    "two-provider-rows": "- {id: llm-pi-ai, config: {}}\n- id: llm-pi-ai\n  config:\n    providers:\n"
    + mine(" " * 6)
    + "- {id: llm-pi-ai, disabled: false}\n",
}


def restyled(text):
    """The same file with each kind of line end, with and without the last one."""
    return [each.replace("\n", end) for each in (text, text.removesuffix("\n")) for end in ("\n", "\r\n")]
