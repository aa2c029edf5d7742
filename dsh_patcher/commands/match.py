"""`match`: lists how a page differs from its design."""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dsh_patcher.commands import match_lines
from dsh_patcher.dsh.sandbox import called_by_agent
from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Report

_PACKAGES = {
    "playwright": "playwright",
    "rapidocr": "rapidocr~=3.10.0",
    "onnxruntime": "onnxruntime",
    "rapidfuzz": "rapidfuzz",
}


class MatchReport(Report):
    def as_text(self, verbose: bool = False) -> str:
        lines = match_lines.numbered(self.data["differences"], self.data["drawn"]["scale"], in_full=verbose)
        return "\n".join([self.findings[0].detail, *lines, *self.notes])


def match(
    page: str, design: Path, out: Path | None, storage_state: Path | None, timeout: float, **wishes: Any
) -> Report:
    _refuse_what_cannot_work(storage_state)
    from dsh_patcher.match.browser import Source
    from dsh_patcher.match.drawing import Wishes
    from dsh_patcher.match.run import run_match

    is_url = re.match("(https?|file)://", page)
    if not is_url and not Path(page).is_file():
        raise Refusal(f"{page} is not a file. Give an HTML file, or an address that starts with http:// or https://.")
    saved = [out / "match-page.png", out / "match-side-by-side.png"] if out else []
    if any(path.resolve() == design.resolve() for path in saved):
        raise Refusal(f"--out would overwrite the design, {design}. Name another folder.")
    source = Source(page if is_url else Path(page).resolve().as_uri(), storage_state, timeout)
    result = run_match(source, design, Wishes(**wishes), saved)

    count, drawn = len(result["differences"]), result["drawn"]
    found = f"{count} difference{'s' * (count > 1)}, as page -> design, in CSS px"
    window = f"in a {'dark ' * drawn['dark']}window {drawn['height']} px high"
    assumed = " and ".join(name for name in ("width", "height") if not wishes[name])
    setting = f"Drawn at {drawn['width']} px, {drawn['scale']:.3g}x, {window}" + (assumed and f" ({assumed} assumed)")
    headline = f"{found if count else 'The page matches the design'}. {setting}."
    report = MatchReport(data=result)
    report.add("page", "differs" if count else "matches", headline, ok=not count)
    if result["timed_out"]:
        report.notes.append("The page was still loading at the time limit, and was taken as it was. See --timeout.")
    if saved:
        report.notes.append(f"Saved {saved[0]} and {saved[1]}.")
    return report


def _refuse_what_cannot_work(storage_state: Path | None) -> None:
    if absent := " ".join(f'"{package}"' for module, package in _PACKAGES.items() if not find_spec(module)):
        by_pipx = (Path(sys.prefix) / "pipx_metadata.json").exists()
        command = "pipx inject dsh-patcher" if by_pipx else f'"{sys.executable}" -m pip install'
        raise Refusal(f"match needs more packages. Run: {command} {absent}")
    if sys.platform == "win32" and called_by_agent():
        from dsh_patcher.files.windows import is_restricted

        if is_restricted():
            raise Refusal(
                "DSH's sandbox on Windows lets no command drive a browser. Ask the user to approve wider access for "
                "this command (the shell tool's sandbox_permissions), or to run it in a terminal."
            )
    if storage_state:
        try:
            json.loads(storage_state.read_bytes())["cookies"]
        except (ValueError, KeyError, TypeError):
            make = "playwright open --save-storage=FILE URL"
            raise Refusal(f"{storage_state} is not a saved login. Make one with: {make}") from None
