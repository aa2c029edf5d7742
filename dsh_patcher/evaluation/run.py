"""Runs the evaluation: draws the pages, asks the judge, and saves everything as it comes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from dsh_patcher.evaluation.html_report import render
from dsh_patcher.evaluation.layouts import draw
from dsh_patcher.evaluation.measuring import Measurement, score_measure
from dsh_patcher.evaluation.pages import DEFECTS, PAGES, Item
from dsh_patcher.evaluation.readings import in_asking_order, parse_answer, write_question
from dsh_patcher.evaluation.scoring import FAITHFUL, RUNS, Call, score
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.live import ToolResult
from dsh_patcher.report import Finding, Report

MAX_FAILURES_IN_A_ROW = 3


class Judge(Protocol):
    """One call of the tool."""

    def __call__(self, pngs: Sequence[bytes], question: str, *, measure: bool = ...) -> ToolResult: ...


def count_calls(pages: Sequence[str]) -> int:
    return len(_plan(pages))


def evaluate(judge: Judge, route: str, pages: Sequence[str], folder: Path, progress: Callable[[str], None]) -> Report:
    """Evaluates `pages`, or all when none is named. `folder` must be new or empty."""
    calls = _plan(pages)
    chosen = list(dict.fromkeys(call.page for call in calls))
    _make_empty_folder(folder)
    pictures = {page: _draw_pictures(page, folder) for page in chosen}
    failures, stopped = 0, ""
    for number, call in enumerate(calls, 1):
        progress(f"[{number}/{len(calls)}] {call.name}")
        _ask(judge, call, pictures[call.page], folder)
        failures = failures + 1 if call.failure else 0
        if call.failure:
            progress(f"not judged: {call.failure}")
        if failures == MAX_FAILURES_IN_A_ROW:
            stopped = f"Stopped at call {number} of {len(calls)}, after {failures} failures in a row: {call.failure}"
            break

    progress("measuring the same defects, with no model")
    measurements = [each for page in chosen for each in _measure(judge, page, pictures[page]["design"], folder)]

    partial = len(chosen) < len(PAGES)
    report = Report(score(calls), data={"route": route, "pages": chosen, "partial": partial, "folder": str(folder)})
    if stopped:
        pass_lines = [line for line in report.findings if line.ok is not None]
        report.findings = [Finding(line.subject, "not judged", "the run stopped", False) for line in pass_lines]
        report.notes.append(stopped)
    elif unread := [call for call in calls if not call.readings]:
        cause = unread[0].failure or "the answer was not in the form asked for, or misread the brand name"
        report.notes.append(f"{len(unread)} of {len(calls)} calls were not judged. First, {unread[0].name}: {cause}")
    report.findings.append(score_measure(measurements))
    if partial:
        report.notes.append(f"This is a partial run, on {len(chosen)} of {len(PAGES)} pages: {', '.join(chosen)}.")
    _save(folder / "report.html", render(route, report, calls, measurements))
    report.notes.append(f"Report: {folder / 'report.html'}\nRaw answers: {folder / '*.answer.txt'}")
    return report


def _plan(pages: Sequence[str]) -> list[Call]:
    if unknown := [page for page in pages if page not in PAGES]:
        raise Refusal(f"There is no page called {unknown[0]}. Choose from {', '.join(PAGES)}.")
    return [Call(page, run) for page in PAGES if page in (pages or PAGES) for run in (*range(1, RUNS + 1), FAITHFUL)]


def _make_empty_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise Refusal(f"{folder} already holds files. Name a new or empty folder with --out.")
    except OSError as error:
        raise Refusal(f"Cannot use {folder} as a folder: {error.strerror}. Name another with --out.") from error


def _save(path: Path, content: str | bytes) -> None:
    try:
        with path.open("xb") as file:
            file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}. Name another folder with --out.") from error


def _picture(page: str, defects: Sequence[Item] = ()) -> bytes:
    return draw(page, defects).png()


def _draw_pictures(page: str, folder: Path) -> dict[str, bytes]:
    design = _picture(page)
    pictures = {"design": design, "faithful": design, "defects": _picture(page, DEFECTS[page])}
    for kind, png in pictures.items():
        _save(folder / f"{page}-{kind}.png", png)
    return pictures


def _measure(judge: Judge, page: str, design: bytes, folder: Path) -> list[Measurement]:
    measurements = [Measurement(page, defect) for defect in (None, *DEFECTS[page])]
    log = []
    for each in measurements:
        built = _picture(page, [each.defect]) if each.defect else design
        try:
            evidence, text = judge([design, built], "", measure=True)
            each.differences = evidence["comparison"]["differences"]
        except Refusal as refusal:
            each.failure = text = str(refusal) or "the call failed"
        log.append(f"# {each.defect.label if each.defect else 'faithful'}\n{text}\n")
    _save(folder / f"{page}.measure.txt", "\n".join(log))
    return measurements


def _ask(judge: Judge, call: Call, pictures: dict[str, bytes], folder: Path) -> None:
    items = in_asking_order(call.page, call.run)
    question = write_question(items)
    _save(folder / f"{call.name}.question.txt", question)
    try:
        result = judge([pictures["design"], pictures["faithful" if call.run == FAITHFUL else "defects"]], question)
    except Refusal as refusal:
        call.failure = str(refusal) or "the call failed"
        _save(folder / f"{call.name}.error.txt", call.failure)
    else:
        call.answer = result.evidence["answer"]
        _save(folder / f"{call.name}.answer.txt", call.answer)
        call.failure, call.readings = "", parse_answer(call.answer, items)
