"""Adds one entry to a YAML text, or takes it out again, and leaves every other character alone."""

import copy
import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from dsh_patcher.files.yamltree import Entry, Node, YamlError, dig, line_start, parse

KeyPath = Sequence[str | int]
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_BREAK = r"\r\n|\n|\r"
_COMMA = re.compile(r"((?:\s|#[^\r\n]*+)*+), ?")
_PLAIN = r"(?ia)(?!(?:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_][\w./-]*(?::[\w./-]+)*"


class Receipt(NamedTuple):
    """What `remove` needs to know in order to undo an `add` byte for byte."""

    kept: int = 0  # how many steps of the path were there before
    replaced: str | None = None  # the empty value, such as `: ~`, that the addition replaced


def add(text: str, path: KeyPath, value: Any) -> tuple[str, Receipt]:
    """Puts a value at a path that is not there yet. To append to a list, give its next free index."""
    root = parse(text)
    chain = _walk(root, path[:-1])
    kept = len(chain)
    step, nested = path[kept], value
    for inner in reversed(path[kept + 1 :]):
        nested = [nested] if isinstance(inner, int) else {inner: nested}
    addition: Any = [nested] if isinstance(step, int) else {step: nested}
    node = chain[-1][1].value if chain else root
    if node.data is not None and type(node.data) is not type(addition):
        raise YamlError(text, node.start, f"a {'list' if isinstance(step, int) else 'mapping'} is expected here")

    replaced = None
    if node.data or _keeps_its_brackets(text, node, chain):  # a collection to write into
        edited = _insert(text, node.resolved, addition)
    elif node.anchor and f"*{node.anchor}" in text:
        raise YamlError(text, node.start, "this empty value is shared through an alias; give it one of its own")
    elif chain:  # an empty value, as in `key:` or `key: {}`
        parent, entry = chain[-1]
        replaced, column = text[entry.key_end : node.end], _column(text, entry)
        edited = _splice(text, entry.key_end, node.end, ":" if parent.block else f": {_flow(addition)}")
        if parent.block:
            edited = _lines_after(edited, _line_end(edited, entry.key_end), _block(addition, column + 2))
    elif node.data == []:  # the document is `[]`
        lines = _newline(text).join(_block(addition, node.start - line_start(text, node.start)))
        edited = _splice(text, node.start, node.end, lines.lstrip(" "))
    elif node.start == node.end:  # the document is empty, or has only comments
        edited = _lines_at(text, node.start, _block(addition, 0))
    else:  # the document is `null` or `{}`
        replaced, edited = text[node.start : node.end], _splice(text, node.start, node.end, _flow(addition))

    # Parse the result, and check that only the entry was added. In a flow list it comes first.
    placed = [0 if isinstance(step, int) and not node_at(parse(edited), path[:kept]).block else step]
    where = [*path[:kept], *placed]
    if dig(parse(edited).data, *where) != nested or not _differs_only_by(parse(edited), root, where):
        raise YamlError(text, node.start, "an entry cannot be added here safely; write this part in plain block style")
    return edited, Receipt(kept, replaced)


def remove(text: str, path: KeyPath, receipt: Receipt) -> str:
    """Takes out the entry at a path, and the parents that were added to hold it and hold nothing else."""
    root = parse(text)
    chain = _walk(root, path)
    while len(chain) > receipt.kept + 1 and _holds_only(chain[-1][0], path[len(chain) - 1], len(chain) == 2):
        chain.pop()
    container, entry = chain[-1]
    emptied = len(container.entries) == 1
    replaced = receipt.replaced if len(chain) == receipt.kept + 1 else None
    holder = chain[-2][1] if len(chain) > 1 else None
    empty = "[]" if isinstance(container.data, list) else "{}"

    if not container.block and emptied and replaced is not None:
        edited = _splice(text, holder.key_end if holder else container.start, container.end, replaced)
    elif not container.block:
        comma = _COMMA.match(text, entry.value.end)
        edited = _splice(text, entry.start, comma.end() if comma else entry.value.end, comma[1] if comma else "")
    elif emptied and holder is None and empty == "[]":
        edited = _splice(text, entry.start, entry.value.end, empty)
    else:
        edited = _without_lines(text, container, entry)
        if emptied and holder and replaced is not None and text[holder.key_end] == ":":
            edited = _splice(edited, holder.key_end, holder.key_end + 1, replaced)
        elif emptied and holder and text[holder.key_end : _line_end(text, holder.key_end)] == ":":
            edited = _splice(edited, holder.key_end + 1, holder.key_end + 1, " " + empty)

    if not _differs_only_by(root, parse(edited), path[: len(chain)]):
        raise YamlError(text, entry.start, "this entry cannot be taken out safely; delete it by hand")
    return edited


def node_at(root: Node, path: KeyPath) -> Node:
    chain = _walk(root, path)
    return (chain[-1][1].value if chain else root).resolved


def _walk(root: Node, path: KeyPath) -> list[tuple[Node, Entry]]:
    """Each container and its entry, as far along the path as the document goes."""
    chain: list[tuple[Node, Entry]] = []
    node = root
    for step in path:
        entry = node.entries.get(step) or node.merged.get(step)
        if entry is None:
            break
        chain.append((node, entry))
        node = entry.value.resolved
    return chain


def _keeps_its_brackets(text: str, node: Node, chain: list[tuple[Node, Entry]]) -> bool:
    """Whether to write inside an empty collection's brackets. A bare `{}` or `[]` is replaced by block style."""
    if node.data is None or node.target or (node.anchor and f"*{node.anchor}" in text):
        return False
    if chain:
        return not re.fullmatch(r": +\{\}", text[chain[-1][1].key_end : node.end])
    return text[line_start(text, node.start) : _line_end(text, node.start)].lstrip(" ") != "[]"


def _holds_only(container: Node, step: str | int, is_row: bool) -> bool:
    # A patch row's id and name only say which row it is.
    return set(container.entries) <= ({step, "id", "name"} if is_row else {step})


def _insert(text: str, container: Node, addition: Any) -> str:
    if not container.block:
        return _splice(text, container.inner, container.inner, _flow(addition)[1:-1] + (", " if container.data else ""))
    column = _column(text, next(iter(container.entries.values())))
    end = _last_line_end(text, container)
    # Insert after the trailing comments. One of them may end a block that another tool rewrites whole.
    comment = rf"(?:{_BREAK})(?: {{{column},}}#| *#+\W*(?i:end\b)| *# *<<<)[^\r\n]*"
    following = re.compile(rf"(?:(?:(?:{_BREAK}) *(?=[\r\n]))*{comment})*").match(text, end)
    return _lines_after(text, following.end() if following else end, _block(addition, column))


def _without_lines(text: str, container: Node, entry: Entry) -> str:
    start, end = line_start(text, entry.start), _last_line_end(text, entry.value)
    if text[start : entry.start].strip():  # it shares a line with its list's dash, which the next entry takes over
        following = next((after for before, after in pairwise(container.entries.values()) if before is entry), None)
        return _splice(text, entry.start, following.start if following else entry.value.end, "")
    if following_break := re.compile(_BREAK).match(text, end):
        return _splice(text, start, following_break.end(), "")
    return re.sub(rf"(?:{_BREAK})\Z", "", text[:start])


def _differs_only_by(larger: Node, smaller: Node, path: KeyPath) -> bool:
    """Whether two documents hold the same data, but for the entry at this path."""
    expected = copy.deepcopy(larger.data)  # keeps shared values shared, as aliases do
    container = dig(expected, *path[:-1])
    del container[path[-1]]
    if not container and not dig(smaller.data, *path[:-1]):  # every way to write "nothing" is the same to DSH
        if len(path) == 1:
            return True
        dig(expected, *path[:-2])[path[-2]] = dig(smaller.data, *path[:-1])
    return bool(expected == smaller.data)


def _splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + new + text[end:]


def _newline(text: str) -> str:
    found = re.search(_BREAK, text)
    return found[0] if found else "\n"


def _line_end(text: str, offset: int) -> int:
    found = _REST_OF_LINE.match(text, offset)
    return found.end() if found else offset


def _last_line_end(text: str, node: Node) -> int:
    leaf = node.last_leaf
    if leaf.block and text[leaf.end - 1] in "\r\n":  # a block scalar ends after its line break
        return leaf.end - (2 if text[leaf.end - 2 : leaf.end] == "\r\n" else 1)
    return _line_end(text, leaf.end)


def _column(text: str, entry: Entry) -> int:
    return len(re.sub(r"\?\s*$", "", text[line_start(text, entry.start) : entry.start]))


def _lines_after(text: str, line_end: int, lines: list[str]) -> str:
    newline = re.compile(_BREAK).match(text, line_end)
    return _splice(text, line_end, line_end, "".join((newline[0] if newline else _newline(text)) + it for it in lines))


def _lines_at(text: str, offset: int, lines: list[str]) -> str:
    if offset == len(text) and text[-1:] not in ("", "\n", "\r"):
        return _lines_after(text, offset, lines)
    start = line_start(text, offset)
    return _splice(text, start, start, "".join(line + _newline(text) for line in lines))


def _flow(value: Any) -> str:
    """JSON, which is also YAML, so that a file in JSON style stays JSON and text stays text."""
    return json.dumps(value, ensure_ascii=False)


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return value if isinstance(value, str) and re.fullmatch(_PLAIN, value) else _flow(value)


def _block(value: Any, column: int) -> list[str]:
    indent, lines = " " * column, []
    if isinstance(value, list):
        for item in value:
            first, *rest = _block(item, column + 2)
            lines += [f"{indent}- {first.lstrip()}", *rest]
        return lines
    for key, item in value.items():
        if item and (isinstance(item, dict) or (isinstance(item, list) and isinstance(item[0], dict))):
            lines += [f"{indent}{_inline(key)}:", *_block(item, column + 2)]
        else:
            lines.append(f"{indent}{_inline(key)}: {_inline(item)}")
    return lines
