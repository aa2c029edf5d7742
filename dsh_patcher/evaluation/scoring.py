"""Compares the model's readings with the values that were drawn, and decides the four pass lines."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from dsh_patcher.evaluation.pages import ITEMS, Item, Level
from dsh_patcher.evaluation.readings import Readings, Value, parse_value
from dsh_patcher.report import Finding

RUNS = 3
FAITHFUL = 0  # the run that shows the faithful copy; runs 1 to RUNS show the defects


class Verdict(StrEnum):
    NOT_JUDGED = "not judged"
    MATCHES = "matches"
    MISSED = "missed"
    INVENTED = "invented"
    MISREAD = "misread"
    ROUGH = "rough"
    EXACT = "exact"


FOUND = {Verdict.ROUGH, Verdict.EXACT}
REPORTED = FOUND | {Verdict.INVENTED, Verdict.MISREAD}


@dataclass
class Call:
    page: str
    run: int
    answer: str = ""
    failure: str = "the call was not made"
    readings: Readings = field(default_factory=dict)

    @property
    def title(self) -> str:
        return "faithful" if self.run == FAITHFUL else f"run-{self.run}"

    @property
    def name(self) -> str:
        return f"{self.page}-{self.title}"

    def verdict(self, item: Item) -> Verdict:
        if item not in self.readings:
            return Verdict.NOT_JUDGED
        design, built = self.readings[item]
        if self.run == FAITHFUL or item.defect is None:
            return Verdict.MATCHES if design == built else Verdict.INVENTED
        return Verdict.MISSED if design == built else _grade(item, design, built)


def _change(design: Value | None, built: Value | None) -> list[float]:
    """The change from design to implementation, as a vector. Empty for words and text."""
    if isinstance(design, tuple) and isinstance(built, tuple):
        return [after - before for before, after in zip(design, built, strict=True)]
    return []


def _grade(item: Item, design: Value, built: Value) -> Verdict:
    true_design, true_built = parse_value(item, item.design), parse_value(item, item.defect)
    seen, true = _change(design, built), _change(true_design, true_built)
    if not true:
        if (design, built) == (true_design, true_built):
            return Verdict.EXACT
        return Verdict.ROUGH if design == true_design or built == true_built else Verdict.MISREAD
    # Exact enough to act on: undoing the reported change would remove at least half of the defect.
    if math.dist(seen, true) <= math.hypot(*true) / 2:
        return Verdict.EXACT
    return Verdict.ROUGH if sum(a * b for a, b in zip(seen, true, strict=True)) > 0 else Verdict.MISREAD


def _agree(item: Item, runs: list[Call]) -> bool:
    """Whether every run found the defect, or every run gave the same wrong readings."""
    verdicts = {run.verdict(item) for run in runs}
    if verdicts <= FOUND:
        return True
    return verdicts <= REPORTED and len({run.readings[item] for run in runs}) == 1


def score(calls: list[Call]) -> list[Finding]:
    faithful = [call.verdict(item) for call in calls if call.run == FAITHFUL for item in ITEMS[call.page]]
    runs_of = {call.page: [run for run in calls if run.page == call.page and run.run != FAITHFUL] for call in calls}
    rows = [(item, runs, [run.verdict(item) for run in runs]) for page, runs in runs_of.items() for item in ITEMS[page]]
    verdicts = [verdict for _, _, row in rows for verdict in row]
    hard = [sum(verdict in FOUND for verdict in row) > RUNS / 2 for item, _, row in rows if item.level is Level.HARD]
    exact = [verdict is Verdict.EXACT for verdict in verdicts if verdict in REPORTED]
    agreed = [_agree(item, runs) for item, runs, row in rows if REPORTED.intersection(row)]
    # A handful of readable lines says nothing about the route, however good they are.
    judged = verdicts.count(Verdict.NOT_JUDGED) <= len(verdicts) / 2

    def share(subject: str, hits: list[bool], what: str, needed: int) -> Finding:
        if not judged:
            figure = f"only {len(verdicts) - verdicts.count(Verdict.NOT_JUDGED)} of {len(verdicts)} readings came back"
            return Finding(subject, "not judged", figure, False)
        if not hits:
            return Finding(subject, "no findings", f"needs {needed}%", False)
        percent = 100 * sum(hits) // len(hits)
        return Finding(subject, f"{sum(hits)} of {len(hits)} {what}", f"{percent}%, needs {needed}%", percent >= needed)

    invented, unread = faithful.count(Verdict.INVENTED), faithful.count(Verdict.NOT_JUDGED)
    state = f"{invented} reported different" if invented > 1 or invented + unread <= 1 else "not judged"
    detail = f"{len(faithful) - unread} of {len(faithful)} readings came back, at most 1 may differ or be missing"
    found = [sum(verdict in FOUND for verdict in row) > RUNS / 2 for item, _, row in rows if item.defect is not None]
    return [
        share("hard defects", hard, "found", 50),
        Finding("identical images", state, detail, invented + unread <= 1),
        share("exact findings", exact, "exact", 50),
        share("three runs", agreed, "agreed", 60),
        Finding("model", f"{sum(found)} of {len(found)} defects found" if judged else "not judged", ok=None),
    ]
