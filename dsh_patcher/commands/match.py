"""`match`: finds the CSS edits that make a page fit its design, and words them."""

import json
import os
import re
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Report

_MOST_LISTED = 20
_KINDS = {
    "background": "the background is {colours[0]}, and {colours[1]} in the design",
    "fill": "colour is {colours[0]}, and {colours[1]} in the design",
    "ink": "colour is {colours[0]}, and {colours[1]} in the design",
    "font": "the font differs throughout",
    "scrollbar": "one picture has a scrollbar",
    "shift": "is moved by {by} in the design",
    "corners": "corners differ",
    "missing": "only in the page",
    "added": "only in the design",
    "cutOff": "the design ends before this",
    "extra": "the design goes on past this",
}


class MatchReport(Report):
    def as_text(self, verbose: bool = False) -> str:
        lines = [*map(_edit_line, self.data["edits"]), *map(_difference_line, self.data["differences"][:_MOST_LISTED])]
        numbered = [f"{number}. {line}" for number, line in enumerate(lines, 1)]
        return "\n".join([self.findings[0].detail, *numbered, *self.notes])


def match(
    page: str,
    design: Path,
    width: int | None,
    height: int | None,
    out: Path | None,
    timeout: float,
    progress: Callable[[str], None],
) -> Report:
    if not find_spec("playwright"):
        pipx = (Path(sys.prefix) / "pipx_metadata.json").exists()
        command = "pipx inject dsh-patcher playwright" if pipx else f'"{sys.executable}" -m pip install playwright'
        raise Refusal(f"match needs Playwright. Run: {command}")
    from dsh_patcher.match.run import match_page

    is_url = re.match("(https?|file)://", page)
    if not is_url and not Path(page).is_file():
        raise Refusal(f"{page} is not a file. Give an HTML file, or an address that starts with http:// or https://.")
    saved = [out / "page.png", out / "side-by-side.png"] if out else []
    if any(path.resolve() == design.resolve() for path in saved):
        raise Refusal(f"--out would overwrite the design, {design}. Name another folder.")
    url = page if is_url else Path(page).resolve().as_uri()
    result = match_page(url, design, width, height, timeout, saved, progress)
    for edit in result["edits"]:
        edit["source"] = _file_name(edit.pop("url")) + (f":{edit['line']}" if edit["line"] else "")
    report = MatchReport(data=result, notes=_notes(result, saved))
    matches = not result["edits"] and not result["differences"]
    report.add("page", "matches" if matches else "differs", _headline(result), ok=matches)
    return report


def _file_name(url: str) -> str:
    """A file's path, from the current folder if it is inside it. For a server's file, its path there."""
    path = url2pathname(urlsplit(url).path)
    return path.removeprefix(f"{Path.cwd()}{os.sep}") if url.startswith(("file:", "/")) else path.lstrip("/\\") or url


def _headline(result: dict[str, Any]) -> str:
    counts = {
        "edit": len(result["edits"]),
        ("other " if result["edits"] else "") + "difference": len(result["differences"]),
    }
    found = " and ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)
    drawn = result["drawn"]
    assumed = " and ".join(f"--{name}" for name in drawn["assumed"])
    how = f"{drawn['width']} px, {drawn['scale']:.3g}x, in a window {drawn['height']} px high"
    return f"{found or 'The page matches the design'}. Drawn at {how}" + (
        f" (assumed; see {assumed})." if assumed else "."
    )


def _notes(result: dict[str, Any], saved: list[Path]) -> list[str]:
    notes = []
    if (unlisted := len(result["differences"]) - _MOST_LISTED) > 0:
        notes.append(f"{unlisted} more differences are in --json.")
    if result["timed_out"]:
        notes.append("The search ran out of time. Make these edits and run it again, or raise --timeout.")
    if result["not_loaded"] and (result["edits"] or result["differences"]):
        notes.append(f"These did not load: {', '.join(_quoted(url) for url in result['not_loaded'][:3])}.")
    if saved:
        notes.append(f"Saved {saved[0]} and {saved[1]}.")
    return notes


def _quoted(text: str) -> str:
    return json.dumps(_one_line(text), ensure_ascii=False)


def _one_line(text: str) -> str:
    """Text from the page, bounded, and with nothing that could start a line of its own or drive a terminal."""
    printable = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return printable if len(printable) <= 160 else f"{printable[:157]}..."


def _edit_line(edit: dict[str, Any]) -> str:
    value = edit["to"] + " !important" * edit["important"]
    source = edit["source"] + (f", column {edit['column']}" if (edit["column"] or 0) > 200 else "")
    where = f" (add to its {edit['in']})" if edit["add"] else " (style attribute)" * (edit["in"] != "rule")
    parts = edit["selector"], f"{edit['property']}: {edit['from']} -> {value}", source + where
    return "   ".join(map(_one_line, parts))


def _difference_line(difference: dict[str, Any]) -> str:
    element = _one_line(difference["selector"]) + (f" {_quoted(difference['text'])}" if difference["text"] else "")
    what = _KINDS.get(difference["kind"], "text or shape differs").format(**difference)
    return f"{element}   {what}   region={difference['region']}"
