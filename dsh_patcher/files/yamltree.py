"""Reads YAML into a tree that knows where each node stands in the text, refusing what DSH refuses."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

MAX_BYTES = 1 << 20
MAX_DEPTH = 64
MAX_VALUES = 500_000  # with aliases expanded
JS_EXPRESSION = "__jsExpr"  # DSH reads `!!js x` as {__jsExpr: x}, and takes either spelling

_TAG = "tag:yaml.org,2002:"
_STANDARD_TAGS = {None, "!", *(_TAG + name for name in ("js", "str", "int", "float", "bool", "null", "map", "seq"))}
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_GAP = r"(?:\s|#[^\r\n]*+)*+"
_DASH = re.compile(rf"{_GAP}(?:[&!]\S*+{_GAP})*+-")
_COLON = re.compile(rf"{_GAP}:")
# YAML 1.2, and so DSH, reads these as plain characters; ruamel takes them for line breaks or rejects them.
_MASKED_CHARACTERS = dict.fromkeys([*range(0x7F, 0xA0), 0x2028, 0x2029], "_")
_LOOK_ALIKES = {
    r"(?<![\w-])\t(?![\t ]*[\"'\]}])": "indented with a tab, where YAML needs spaces",
    ":?[\xa0\u3000]": "a no-break or full-width space, where YAML needs a plain one",
    "\uff1a": "a full-width colon, where YAML needs a plain one",
}


class YamlError(Exception):
    def __init__(self, text: str, offset: int, cause: str) -> None:
        line = len(re.findall(r"\r\n|\r|\n", text[:offset])) + 1
        super().__init__(f"line {line}: {cause}")


@dataclass
class Node:
    data: Any
    start: int
    end: int
    entries: "dict[str | int, Entry]" = field(default_factory=dict)
    block: bool = False  # a block collection, or a `|` or `>` scalar
    inner: int = 0  # just inside a flow collection's bracket
    anchor: str | None = None
    target: "Node | None" = None  # what an alias names
    weight: int = 1  # how many values it holds, with aliases expanded
    merged: "dict[str | int, Entry]" = field(default_factory=dict)  # entries that `<<` brings in

    @property
    def resolved(self) -> "Node":
        return self.target or self

    @property
    def last_leaf(self) -> "Node":
        return next(reversed(self.entries.values())).value.last_leaf if self.block and self.entries else self


@dataclass
class Entry:
    start: int  # at the key, or at the dash
    key_end: int
    value: Node


def line_start(text: str, offset: int) -> int:
    newline = text.rfind("\n", 0, offset)
    return max(newline, text.rfind("\r", newline + 1, offset)) + 1


@lru_cache(maxsize=16)
def parse(text: str, any_tag: bool = True) -> Node:
    """The document's root. Callers share the result and must not change it."""
    source = text.translate(_MASKED_CHARACTERS) + ("" if text.endswith(("\n", "\r")) else "\n")
    try:
        return _Builder(text, source, any_tag).document()
    except YamlError:
        if "\t" not in text:
            raise
        # ruamel rejects a tab between tokens, which DSH allows.
        return _Builder(text, source.replace("\t", " "), any_tag).document()


class _Builder:
    """Builds the tree from ruamel's events, which carry the offsets that its own loaders drop."""

    def __init__(self, text: str, source: str, any_tag: bool) -> None:
        self.text, self.any_tag = text, any_tag
        self.events = YAML(typ="safe", pure=True).parse(source)
        self.anchors: dict[str, Node] = {}
        self.merges = False  # to DSH, `<<` is an ordinary key unless the document is YAML 1.1 or tags it

    def document(self) -> Node:
        root = None
        try:
            for event in self.events:
                if isinstance(event, events.DocumentStartEvent):
                    if root is not None:
                        raise YamlError(self.text, event.start_mark.index, "a second document begins; DSH reads one")
                    self.merges = event.version == (1, 1)
                    root = self.node(next(self.events), 0)
        except MarkedYAMLError as error:
            # Only the problem's first words: the rest quotes the file, which may hold a secret.
            cause = re.sub(r",? but (found|got).*", "", error.problem)
            # Look for an invisible cause on this line or the one before, since the parser notices it late.
            at = error.problem_mark.index
            line_before = line_start(self.text, max(line_start(self.text, at) - 2, 0))
            for character, name in _LOOK_ALIKES.items():
                if found := re.compile(rf"^[ -]*[\w-]*{character}", re.M).search(self.text, line_before, at):
                    at, cause = found.end(), name
                    break
            raise YamlError(self.text, at, f"not valid YAML ({cause})") from None
        except ReaderError as error:
            raise YamlError(self.text, error.position, "a control character, as in a file saved as UTF-16") from None
        except AssertionError:  # how ruamel rejects an unknown %YAML version
            raise YamlError(self.text, 0, "not valid YAML (unknown version)") from None
        return root or Node(None, len(self.text), len(self.text))

    def node(self, event: Any, depth: int) -> Node:
        start, end = (min(mark.index, len(self.text)) for mark in (event.start_mark, event.end_mark))
        if isinstance(event, events.AliasEvent):
            target = self.anchors.get(event.anchor)
            if target is None:
                raise YamlError(self.text, start, "an alias names no finished anchor")
            return Node(target.data, start, end, target=target, weight=target.weight)
        if depth > MAX_DEPTH:
            raise YamlError(self.text, start, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if not self.any_tag and event.tag not in _STANDARD_TAGS:
            raise YamlError(self.text, start, "a tag that DSH does not know (its own is !!js)")
        if isinstance(event, events.ScalarEvent):
            node = Node(_scalar(event), start, end, block=event.style in ("|", ">"))
            if not (event.value or event.style or event.tag or event.anchor):
                node.start = end
        else:
            node = self.collection(event, start, end, depth)
        if event.anchor:
            node.anchor = event.anchor
            self.anchors[event.anchor] = node
        return node

    def collection(self, opening: Any, start: int, inner: int, depth: int) -> Node:
        is_map = isinstance(opening, events.MappingStartEvent)
        node = Node(None, start, start, block=not opening.flow_style, inner=inner)
        while not isinstance(event := next(self.events), events.CollectionEndEvent):
            first = self.node(event, depth + 1)
            key: str | int = len(node.entries)
            if is_map:
                key = str(first.data) if first.weight == 1 else f"complex key at {first.start}"
                entry = Entry(first.start, first.end, self.node(next(self.events), depth + 1))
                if key in node.entries:
                    raise YamlError(self.text, first.start, f"the key {key!r} is given twice")
                if key == "<<" and (self.merges or getattr(event, "tag", None) == _TAG + "merge"):
                    value = entry.value.resolved
                    sources = (
                        [each.value for each in value.entries.values()] if isinstance(value.data, list) else [value]
                    )
                    for source in sources:
                        node.merged = source.resolved.merged | source.resolved.entries | node.merged
            elif node.block and (dash := _DASH.match(self.text, node.end if node.entries else self.first_dash(node))):
                entry = Entry(dash.end() - 1, dash.end(), first)
            else:
                entry = Entry(first.start, first.start, first)
            if entry.value.start == entry.value.end:  # ruamel places an empty value at the next token
                colon = _COLON.match(self.text, entry.key_end) if is_map else None
                end = colon.end() if colon else entry.key_end
                entry.value = replace(entry.value, start=end, end=end)
            if node.block and "\t" in self.text[line_start(self.text, entry.start) : entry.start]:
                raise YamlError(self.text, entry.start, "indented with a tab, where YAML needs spaces")
            node.entries[key] = entry
            node.end = entry.value.end
            node.weight += entry.value.weight
            if node.weight > MAX_VALUES:
                raise YamlError(self.text, entry.start, f"its aliases expand past the limit of {MAX_VALUES:,} values")
        values = {key: entry.value.data for key, entry in (node.merged | node.entries).items()}
        if node.merged:
            del values["<<"]
        node.data = values if is_map else list(values.values())
        if not node.block:
            node.end = event.end_mark.index
        return node

    def first_dash(self, sequence: Node) -> int:
        # The opening event ends at the dash, or just after it when the list is not indented under its key.
        return sequence.inner if self.text[sequence.inner - 1 : sequence.inner] != "-" else sequence.inner - 1


def _scalar(event: Any) -> Any:
    if event.tag == _TAG + "js":
        return {JS_EXPRESSION: event.value}
    if event.style or event.tag == _TAG + "str":
        return event.value
    if re.fullmatch(r"[-+]?[0-9]{1,18}", event.value):
        return int(event.value)
    if re.fullmatch(r"0x[0-9a-fA-F]{1,15}|0o[0-7]{1,20}", event.value):
        return int(event.value, 0)
    if re.fullmatch(r"[-+]?(\.[0-9]{1,30}|[0-9]{1,18}(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?", event.value):
        return float(event.value)
    return None if event.value in _NULLS else _BOOLEANS.get(event.value, event.value)


def dig(data: Any, *path: str | int) -> Any:
    """The value at a path, or None."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data
