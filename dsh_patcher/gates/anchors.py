"""Finds a gate in DSH's code by shape, and inserts text at it between markers that make the edit removable."""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ruamel.yaml import YAML

from dsh_patcher import DATA

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Stored format: /*dsh-patcher[ANCHOR CHECK*/TEXT/*]dsh-patcher*/. Every later release must strip it.
_INSERTION = re.compile(r"/\*dsh-patcher\[([\w-]+) (\w+)\*/((?:(?!/\*dsh-patcher\[).)*?)/\*\]dsh-patcher\*/", re.S)
_MARKERS = ("/*dsh-patcher[", "/*]dsh-patcher*/")
_YAML = YAML(typ="safe")
# Files are patched in this order, so that adapters can swap an image for text before any image is let in.
ROLES = ("adapter", "required", "optional", "admission")


class NotRecognised(Exception):
    """The code does not have the shape that we expect, so it is not safe to edit."""


class Proof(NamedTuple):
    """Code in DSH whose presence shows that a gate needs no patch."""

    because: str
    package: str
    files: list[str]
    mentions: str
    rule: dict[str, Any]

    def holds(self, code: str, suffix: str) -> bool:
        return bool(re.search(self.mentions, code) and find(self.rule, code, suffix))


class Anchor(NamedTuple):
    """One gate and its edit, as a file in anchors/ describes them. See anchors/README.md."""

    name: str
    why: str
    package: str
    files: list[str]
    role: str
    rule: dict[str, Any]
    insert: list[dict[str, str]]
    retired_by: str | None = None
    only_with: str | None = None

    def checksum(self, inserted: str) -> str:
        """Goes into the marker, so that an outdated or altered edit is noticed and replaced."""
        return f"{zlib.crc32(repr((self.rule, self.insert, inserted)).encode()):08x}"

    def insertions(self, code: str, suffix: str) -> list[tuple[int, str]]:
        """Where to insert what, markers included. The code must hold the gate exactly once."""
        matches = find(self.rule, code, suffix)
        if len(matches) != 1:
            raise NotRecognised(f"{len(matches)} places have its shape" if matches else "nothing has its shape")

        def node(name: str) -> "SgNode":
            return matches[0] if name == "MATCH" else matches[0][name]

        found = []
        for edit in self.insert:
            offset = node(edit["after"]).range().end if "after" in edit else node(edit["before"]).range().start
            text = re.sub(r"\$([A-Z]+)", lambda variable: node(variable[1]).text(), edit["text"])
            found.append((offset.index, f"/*dsh-patcher[{self.name} {self.checksum(text)}*/{text}/*]dsh-patcher*/"))
        return found

    def is_in(self, code: str) -> bool:
        """Whether the code has all of this anchor's insertions, unaltered."""
        ours = [(checksum, text) for name, checksum, text in _insertions_in(code) if name == self.name]
        return len(ours) == len(self.insert) and all(checksum == self.checksum(text) for checksum, text in ours)


@cache
def _load(name: str) -> Any:
    return _YAML.load((DATA / "anchors" / name).read_bytes())


@cache
def load_anchors() -> list[Anchor]:
    anchors = [Anchor(path.stem, **_load(path.name)) for path in sorted((DATA / "anchors").glob("*.yaml"))]
    return sorted(anchors, key=lambda anchor: ROLES.index(anchor.role))


def load_proof(name: str) -> Proof:
    return Proof(**_load("shared/proofs.yaml")[name])


def find(rule: dict[str, Any], code: str, suffix: str) -> list["SgNode"]:
    config: Any = {"rule": rule, "utils": _load("shared/shapes.yaml")}
    return _tree(code, suffix).find_all(config)


@cache
def _tree(code: str, suffix: str) -> "SgNode":
    from ast_grep_py import SgRoot  # a rerun may have nothing to parse

    return SgRoot(code, "typescript" if suffix == ".ts" else "javascript").root()


def syntax_errors(code: str, suffix: str) -> int:
    return len(_tree(code, suffix).find_all(kind="ERROR"))


def insert(code: str, insertions: Iterable[tuple[int, str]]) -> str:
    for offset, text in sorted(insertions, reverse=True):
        code = code[:offset] + text + code[offset:]
    return code


@cache
def _insertions_in(code: str) -> list[tuple[str, str, str]]:
    """Each one's anchor, checksum and text."""
    return _INSERTION.findall(code)


def marked_anchors(code: str) -> set[str]:
    return {name for name, _, _ in _insertions_in(code)}


def strip(code: str) -> str:
    """The code without our insertions, whichever anchor made them."""
    stock = _INSERTION.sub("", code)
    if any(marker in stock for marker in _MARKERS):
        raise NotRecognised("one of our markers has lost its partner")
    return stock
