"""Where package managers and Node version managers keep DSH."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from dsh_patcher.dsh.home import user_folder

# Each place is a base and a glob. A base is one of _BASES, or else the name of an environment variable.
_PLACES = {
    "npm": ("~/.npm-global", "~/.local", "DATA/npm", "npm_config_prefix/"),
    "npx": ("~/.npm/_npx/*", "CACHE/npm-cache/_npx/*", "npm_config_cache/_npx/*"),
    "pnpm": ("DATA/pnpm/global/*", "DATA/pnpm/global/*/*", "PNPM_HOME/global/*", "PNPM_HOME/global/*/*"),
    "pnpm dlx": ("CACHE/pnpm/dlx/*/*", "CACHE/pnpm-cache/dlx/*/*"),
    "bun": ("~/.bun/install/global", "BUN_INSTALL/install/global"),
    "nvm": ("~/.nvm/versions/node/*", "NVM_DIR/versions/node/*"),
    "fnm": tuple(f"{folder}/node-versions/*/installation" for folder in ("DATA/fnm", "~/.fnm", "FNM_DIR")),
    "volta": tuple(f"{folder}/tools/image/packages/@deepseek-ai/dsh" for folder in ("~/.volta", "DATA/Volta")),
    "mise": ("DATA/mise/installs/*/*", "MISE_DATA_DIR/installs/*/*"),  # in a Node, or as a tool of its own
    "asdf": ("~/.asdf/installs/nodejs/*", "ASDF_DATA_DIR/installs/nodejs/*"),
}
# The variables that can move a base, and its usual folders under the user's own on Linux, macOS and Windows.
_BASES = {
    "~": ((), ("",)),
    "DATA": (
        ("XDG_DATA_HOME", "APPDATA", "LOCALAPPDATA"),
        (".local/share", "Library", "Library/Application Support", "AppData/Roaming", "AppData/Local"),
    ),
    "CACHE": (("XDG_CACHE_HOME", "LOCALAPPDATA"), (".cache", "Library/Caches", "AppData/Local")),
}


def folders(env: Mapping[str, str]) -> Iterator[Path]:
    """Every folder that may hold an installed DSH."""
    for places in _PLACES.values():
        for place in places:
            base, _, pattern = place.partition("/")
            variables, usual = _BASES.get(base, ((base, base.upper()), ()))
            roots = [Path(user_folder(env), folder) for folder in usual]
            roots += [Path(env[name]) for name in variables if env.get(name)]
            for root in roots:
                yield from root.glob(pattern) if pattern else [root]
