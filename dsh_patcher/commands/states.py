"""Each state that facts.py can find, with its words. The name of its class is the subject of its line."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple


class Words(NamedTuple):
    ok: bool | None  # None: it does not decide whether paste works
    state: str
    cause: str = ""
    step: str = ""


class Fact(NamedTuple):
    state: Enum
    about: Mapping[str, object] = {}  # what its words need


_INSTALL = "run {install}"
_CHANGE = "pick another in DSH's page, or run {install_another}{offers}"
_ENTER_KEY = "enter it under Settings > Models in DSH, or export it and start DSH from that shell"


class Plugin(Enum):
    MOUNTED = Words(True, "mounted", "build {build}")
    MOUNTED_BY_USER = Words(True, "mounted", "by a bundle or a row of your own")
    OTHER_VERSION = Words(
        None,
        "mounted",
        "your copy is version {version}",
        "add the plugin again on DSH's Plugins page and restart DSH, or upgrade dsh-patcher if that is the older one",
    )
    MISSING = Words(False, "not mounted", "the plugin's files are gone", "add it again on DSH's Plugins page")
    OUT_OF_DATE = Words(False, "out of date", "the plugin's files are old or missing", _INSTALL)
    DISABLED = Words(False, "disabled", "the plugin is switched off", "enable the row {row} in cordis.patch.yml")
    NOT_MOUNTED = Words(False, "not mounted", "this profile lacks the plugin", _INSTALL)
    LEFT_TO_USER = Words(False, "not mounted", "this profile lacks the plugin", "use `dsh plugin add` or {install_row}")


class Route(Enum):
    OK = Words(True, "{route}", "{mode}")
    REPLACED = Words(True, "{route}", "in place of {chosen}, which this DSH does not have")
    UNCHECKED = Words(None, "{route}", "the files cannot show whether DSH will serve it")
    NOT_CHOSEN = Words(False, "not chosen", "there is no vision model", "pick one in DSH's page, or " + _INSTALL)
    NO_PROVIDER = Words(False, "{route}", "this profile does not have the provider {provider}", _CHANGE)
    NO_IMAGE_MODEL = Words(False, "{route}", "DSH has no such model that takes images", _CHANGE)
    BAD_ADDRESS = Words(False, "{route}", "the baseURL of {provider} is no http(s) address", "mend it in DSH's config")
    WHOLE_ENDPOINT = Words(
        False,
        "{route}",
        "the baseURL of {provider} ends in /chat/completions, which DSH adds itself",
        "take that off under Settings > Models in DSH; {install} does so for a provider that it added",
    )
    ROW_DISABLED = Words(False, "{route}", "its row {row} is disabled", "enable it in cordis.patch.yml, or " + _CHANGE)
    LEFT_BEHIND = Words(False, "{route}", "DSH's upgrade gives {provider} only to the first profile to start", _INSTALL)
    BLOCKED = Words(False, "{route}", "this DSH serves no route while {other} lacks {lacking}", "add that")
    NOT_LOADED = Words(False, "{route}", "the running DSH has not loaded {provider} as the files have it", "{reload}")


class Paste(Enum):
    BY_PATCH = Words(True, "on", "by file patch")
    AT_RUN_TIME = Words(True, "on", "opened at run time by the plugin{obstacles}")
    TURNED_OFF = Words(False, "off", "it is turned off", _INSTALL)
    NO_PLUGIN = Words(False, "off", "the plugin is not in place")
    NEEDS_INSTALL = Words(False, "off", "the plugin alone needs DSH 0.1.1-rc.2 or later", _INSTALL)
    NO_SERVICES = Words(False, "off", "the plugin or a service of DSH did not start", "read what DSH printed")
    BAD_PRESET = Words(False, "off", "no conversation can open: {error}", "mend that preset, or pick another default")
    NO_TOOL = Words(False, "off", "another plugin has its own deepseek_vision", "disable that plugin")
    NO_DECODER = Words(False, "off", "DSH's image library cannot decode a picture ({error})", "install DSH again")
    REFUSED = Words(False, "off", "DSH still refuses an image", "run {install_patches}, then {restart}")
    NO_POINTER = Words(False, "off", "another plugin keeps our pointer from the model", "disable that plugin")
    # ACP tells an editor only once, as it connects, whether DSH takes images.
    NOT_OFFERED = Words(False, "off", "it was off when the editor connected", "{restart}")


class Key(Enum):
    AVAILABLE = Words(True, "available", "{variable}, from {source}")
    SIGNED_IN = Words(True, "available", "your DeepSeek account")
    NONE_NAMED = Words(None, "none named by the route")
    UNKNOWN = Words(None, "unknown", "the route names no key", "enter one under Settings > Models, or sign in")
    HIDDEN = Words(None, "unknown", "DSH hides {variable} from its agent's shell")
    MISSING = Words(False, "missing", "{variable} is not set", "{get_key}" + _ENTER_KEY)
    ONLY_IN_THIS_SHELL = Words(False, "missing", "{variable} is set here but not in the running DSH", _ENTER_KEY)
    SIGNED_OUT = Words(False, "missing", "no DeepSeek account is signed in", "sign in to it in DSH")
    BLANK = Words(
        False,
        "missing",
        "the key of {provider} is blank, and DSH sends no request without a key",
        "enter it under Settings > Models in DSH; any word will do for a server that wants none",
    )


class LastLook(Enum):
    KEY_REFUSED = Words(False, "failed", "the last look failed, as {provider} refused the key (AUTH)", _ENTER_KEY)
    FAILED = Words(False, "failed", "the last look failed with {code}", "mend what its card says, then paste again")
    IN_DOUBT = Words(
        None,
        "in doubt",
        "{provider} refused the last picture for no known cause",
        "test the model with {doctor_live}",
    )
    MISREAD = Words(
        False,
        "failed",
        "{route} misread the test picture",
        "check that it takes images and test it again with {doctor_live}, or " + _CHANGE,
    )


class DefaultChat(Enum):
    GETS_IMAGES = Words(None, "The default chat model, {chat}, gets images itself.")
    MAY_GET_IMAGES = Words(None, "The default chat model, {chat}, gets images itself if it takes them.")


class NextStart(Enum):
    BAD_FILE = Words(None, "would fail", "{error}")


class Lock(Enum):
    DEAD = Words(None, "left by a dead process", "DSH cannot save settings while {lock} is there; {install} clears it")


class Running(Enum):
    NONE = Words(None, "none")
    UP_TO_DATE = Words(True, "up to date", "{process} has loaded build {build}")
    NO_PLUGIN = Words(False, "restart needed", "{process} has not loaded this plugin", "{restart}")
    SILENT = Words(
        False,
        "no answer",
        "{process} did not answer in {seconds} s",
        "run this again when the machine is less busy; if DSH's page does not answer either, {restart}",
    )
    OTHER_CONFIG = Words(False, "restart needed", "{process} has not loaded the config that is on disk", "{restart}")
    OTHER_BUILD = Words(None, "restart needed", "{process} has loaded build {build}, not the one on disk", "{restart}")
    OLD_PLUGIN = Words(
        None,
        "unknown",
        "{process} runs an older plugin, which does not say which code it loaded",
        "add the plugin again on DSH's Plugins page, then {restart}",
    )
    OTHER_COPY = Words(None, "restart needed", "{process} runs another copy of DSH", "{restart}")
