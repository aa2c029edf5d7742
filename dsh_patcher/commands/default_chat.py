"""Tells whether the chat model of a new conversation gets images itself, beside the vision model."""

import re

from dsh_patcher.commands.states import DefaultChat, Fact
from dsh_patcher.dsh.host import SCOPE
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.files.yamltree import JS_EXPRESSION, dig
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW
from dsh_patcher.route.addresses import on_this_machine
from dsh_patcher.route.catalog import Catalog

_ROW = "agent-default-model"
_SHIPPED_MODEL = re.compile(rf"id: {_ROW}\b.*?\smodel: (\S+)".encode(), re.DOTALL)


def is_reported(report: LiveStatus) -> bool:
    """The report's word holds only if the plugin's swap is what reaches a model. Before 0.4.0 it gave none."""
    return bool(report.chat) and report.paste["modelGets"] == "pointer"


def as_reported(report: LiveStatus) -> Fact | None:
    name = f"{report.chat['provider']}/{report.chat['model']}"
    return Fact(DefaultChat.GETS_IMAGES, {"chat": name}) if report.chat["getsImages"] else None


def in_files(catalog: Catalog, kept_local: bool) -> Fact | None:
    """`kept_local` says that the plugin will keep images on this machine. consent/recipients.js has the rule."""
    config = catalog.config
    provider = str(config.option(_ROW, "provider") or DEEPSEEK)
    shipped = _SHIPPED_MODEL.search(catalog.host.read(f"{SCOPE}dsh-base", "cordis.patch.yml") or b"")
    model = str(config.option(_ROW, "model") or (shipped[1].decode() if shipped else ""))
    address = (
        config.option(DEEPSEEK_ROW, "baseURL") if provider == DEEPSEEK else dig(config.routes, provider, "baseURL")
    )
    if kept_local and not on_this_machine(str(address)):
        return None
    if JS_EXPRESSION in provider + model:
        return Fact(DefaultChat.MAY_GET_IMAGES, {"chat": "which your config computes"})
    able = catalog.image_models(provider)
    if able is not None and model not in able:
        return None
    return Fact(DefaultChat.MAY_GET_IMAGES, {"chat": f"{provider}/{model}".removesuffix("/")})
