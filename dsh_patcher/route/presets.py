"""The routes that we can write for well-known vision providers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dsh_patcher.profile.config import DEEPSEEK, KEYLESS_HEADERS

BESIDE = "-vision"  # added to a preset's name when the user's own route has that name


class Preset(NamedTuple):
    base_url: str = ""
    model: str = ""
    key_variable: str | None = None
    key_page: str = ""
    route: Mapping[str, Any] = {}
    compat: Mapping[str, Any] = {}
    # Limits and reasoning differ by model, so they are only declared for the models that we know.
    models: Mapping[str, dict[str, Any]] = {}

    def entry(self, base_url: str, model: str, key_variable: str | None) -> dict[str, Any]:
        key = {"apiKeyEnv": key_variable} if key_variable else {"headers": KEYLESS_HEADERS}
        return {
            "api": "openai-completions",
            "baseURL": base_url,
            **key,
            **self.route,
            # DSH addresses a server that it does not know as if it were OpenAI, which most others refuse.
            "compat": {**self.compat, "supportsDeveloperRole": False, "maxTokensField": "max_tokens"},
            "models": [{"id": model, "input": ["text", "image"], **self.models.get(model, {})}],
        }


# Thinking spends the output cap before the answer begins. The plugin picks `off` where it is declared.
_CAN_STOP_THINKING = {"reasoningEfforts": {"off": None, "high": "high"}}

PRESETS = {
    "bailian": Preset(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "qwen3.8-max",
        "BAILIAN_API_KEY",
        "https://bailian.console.aliyun.com",
        compat={"thinkingFormat": "qwen"},
        models={"qwen3.8-max": {"contextWindow": 262144, "maxTokens": 8192, **_CAN_STOP_THINKING}},
    ),
    "deepseek": Preset(
        "https://api.deepseek.com",
        "deepseek-flash",
        "DEEPSEEK_API_KEY",
        "https://platform.deepseek.com",
        compat={"thinkingFormat": "deepseek"},
        models={"deepseek-flash": _CAN_STOP_THINKING},
    ),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1",
        "qwen/qwen3-vl-235b-a22b-instruct",
        "OPENROUTER_API_KEY",
        "https://openrouter.ai/keys",
    ),
    "zhipu": Preset(
        "https://open.bigmodel.cn/api/paas/v4",
        "glm-4.6v",
        "ZHIPU_API_KEY",
        "https://open.bigmodel.cn",
        compat={"thinkingFormat": "zai"},
        models={
            "glm-4.6v": _CAN_STOP_THINKING,
            "glm-4.6v-flash": _CAN_STOP_THINKING,
            "glm-4v-flash": {"maxTokens": 1024},
        },
    ),
    # The plain tag is a build that cannot stop thinking. The plugin reads the long timeout as a slow server.
    "ollama": Preset("http://localhost:11434/v1", "qwen3-vl:8b-instruct", route={"streamIdleTimeoutMs": 600_000}),
}


def preset_for(provider: str) -> Preset:
    return PRESETS.get("deepseek" if provider == DEEPSEEK else provider.removesuffix(BESIDE), Preset())
