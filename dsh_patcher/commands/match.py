"""`match`: finds the CSS edits that make a page fit its design, and words them."""

import json
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Report

_MOST_LISTED = 20
_KINDS = dict.fromkeys(("background", "fill", "ink"), "colour is {colours[0]}, and {colours[1]} in the design") | {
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


def match(page: str, design: Path, out: Path | None, **options: Any) -> Report:
    if not find_spec("playwright"):
        by_pipx = (Path(sys.prefix) / "pipx_metadata.json").exists()
        command = "pipx inject dsh-patcher playwright" if by_pipx else f'"{sys.executable}" -m pip install playwright'
        raise Refusal(f"match needs Playwright. Run: {command}")
    from dsh_patcher.match.run import Run

    is_url = re.match("(https?|file)://", page)
    if not is_url and not Path(page).is_file():
        raise Refusal(f"{page} is not a file. Give an HTML file, or an address that starts with http:// or https://.")
    saved = [out / "match-page.png", out / "match-side-by-side.png"] if out else []
    if any(path.resolve() == design.resolve() for path in saved):
        raise Refusal(f"--out would overwrite the design, {design}. Name another folder.")
    result = Run(page if is_url else Path(page).resolve().as_uri(), design, saved, **options).result()
    for edit in result["edits"]:
        edit["source"] = _file_name(edit.pop("url")) + (f":{edit['line']}" if edit["line"] else "")

    edits, others = len(result["edits"]), len(result["differences"])
    counts = {"edit": edits, "other difference" if edits else "difference": others}
    found = " and ".join(f"{count} {noun}{'s' if count > 1 else ''}" for noun, count in counts.items() if count)
    drawn = "Drawn at {width} px, {scale:.3g}x, in a window {height} px high".format(**result["drawn"])
    assumed = " and ".join(name for name in ("width", "height") if not options[name])
    headline = f"{found or 'The page matches the design'}. {drawn}" + (f" ({assumed} assumed)." if assumed else ".")
    report = MatchReport(data=result)
    report.add("page", "differs" if found else "matches", headline, ok=not found)
    if others > _MOST_LISTED:
        report.notes.append(f"{others - _MOST_LISTED} more differences are in --json.")
    if result["timed_out"]:
        report.notes.append("The search ran out of time. Make any edits and run it again, or raise --timeout.")
    if result["not_loaded"] and found:
        report.notes.append(f"These did not load: {', '.join(map(_quoted, result['not_loaded'][:3]))}.")
    if saved:
        report.notes.append(f"Saved {saved[0]} and {saved[1]}.")
    return report


def _file_name(url: str) -> str:
    """A file's path, from the current folder if it is inside it. For a server's file, its path there."""
    path = url2pathname(urlsplit(url).path)
    return (path.lstrip("/\\") or url) if url.startswith("http") else path.removeprefix(f"{Path.cwd()}{os.sep}")


def _quoted(text: str) -> str:
    return json.dumps(_one_line(text), ensure_ascii=False)


def _one_line(text: str) -> str:
    """Text from the page, bounded, and with nothing that could start a line of its own or drive a terminal."""
    printable = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return printable if len(printable) <= 160 else f"{printable[:157]}..."


def _edit_line(edit: dict[str, Any]) -> str:
    change = f"{edit['property']}: {edit['from']} -> {edit['to']}" + (" !important" if edit["important"] else "")
    source = edit["source"] + (f", column {edit['column']}" if (edit["column"] or 0) > 200 else "")
    if edit["add"] or edit["in"] != "rule":
        source += f" ({'add to' if edit['add'] else 'in'} its {edit['in']})"
    return "   ".join(map(_one_line, (edit["selector"], change, source)))


def _difference_line(difference: dict[str, Any]) -> str:
    element = _one_line(difference["selector"]) + (f" {_quoted(difference['text'])}" if difference["text"] else "")
    what = _KINDS.get(difference["kind"], "text or shape differs").format(**difference)
    return f"{element}   {what}   region={difference['region']}"
