"""Puts the same defects to the tool's `measure`, which calls no model."""

from dataclasses import dataclass, field
from typing import Any

from dsh_patcher.evaluation.pages import Item
from dsh_patcher.report import Finding


@dataclass
class Measurement:
    page: str
    defect: Item | None  # drawn alone, so that whatever is reported is due to it; None for the faithful copy
    differences: list[dict[str, Any]] = field(default_factory=list)  # the plugin's type Difference
    failure: str = ""


def score_measure(measurements: list[Measurement]) -> Finding:
    """For comparison only. It neither passes nor fails, since the evaluation is of the vision model."""
    for measurement in measurements:
        if measurement.failure:
            return Finding("measure", "not judged", measurement.failure, None)
    found = [bool(each.differences) for each in measurements if each.defect]
    invented = sum(len(each.differences) for each in measurements if not each.defect)
    detail = f"{invented} reported on identical images, no model call"
    return Finding("measure", f"{sum(found)} of {len(found)} defects found", detail, None)
