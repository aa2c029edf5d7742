"""One static page with the pass lines, the pictures, every reading and every raw answer."""

from html import escape

from dsh_patcher.evaluation.measuring import Measurement
from dsh_patcher.evaluation.pages import ITEMS, TRAITS, Item
from dsh_patcher.evaluation.readings import Value
from dsh_patcher.evaluation.scoring import Call, Verdict
from dsh_patcher.report import Report

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #0f172a; max-width: 1240px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; width: 100%; margin: 1em 0 }
th, td { border: 1px solid #dbe2ea; padding: .3em .6em; text-align: left; overflow-wrap: break-word }
.pictures { display: flex; gap: 1em } figure { flex: 1; margin: 0 } img { width: 100%; outline: 1px solid #dbe2ea }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: #f6f8fb; padding: 1em } small { display: block }
.pass, .exact { background: #dcfce7 } .rough { background: #fef9c3 } .not_judged { background: #e2e8f0 }
.fail, .missed, .invented, .misread { background: #fee2e2 }
"""
MARKS = {True: "pass", False: "fail", None: "info"}


def _show(value: Value) -> str:
    if isinstance(value, str):
        return escape(value)
    return f"{value[0]:g}" if len(value) == 1 else "#" + "".join(f"{int(channel):02x}" for channel in value)


def _measured(measurement: Measurement | None) -> str:
    if not measurement or measurement.failure:
        return "<td>"
    if not measurement.differences:
        return f'<td class="missed">{Verdict.MISSED}'
    first = measurement.differences[0]
    return f'<td class="pass">found<small>{escape(first["kind"])} at {first["box"]}</small>'


def _row(item: Item, calls: list[Call], measurement: Measurement | None) -> str:
    drawn = str(item.design) if item.defect is None else f"{item.design} \u2192 {item.defect}"
    cells = f"<td>{escape(item.label)}<td>{TRAITS[item.trait].category}, {item.level}<td>{escape(drawn)}"
    for call in calls:
        verdict, seen = call.verdict(item), " &rarr; ".join(map(_show, call.readings.get(item, ())))
        cells += f'<td class="{verdict.name.lower()}">{verdict}<small>{seen}</small>'
    return f"<tr>{cells}{_measured(measurement)}"


def _section(page: str, calls: list[Call], measurements: list[Measurement]) -> str:
    pictures = "".join(
        f'<figure><a href="{page}-{kind}.png"><img src="{page}-{kind}.png" alt="{page}, {kind}"></a>'
        f"<figcaption>{kind}</figcaption></figure>"
        for kind in ("design", "defects", "faithful")
    )
    headings = "".join(f"<th>{call.title}" for call in calls)
    measured = {each.defect: each for each in measurements if each.page == page}
    rows = "\n".join(_row(item, calls, measured.get(item)) for item in ITEMS[page])
    answers = "\n".join(
        f"<details><summary>{call.name}: {'no answer' if call.failure else 'raw answer'}</summary>"
        f"<pre>{escape(call.failure or call.answer)}</pre></details>"
        for call in calls
    )
    return (
        f'<h2>{page}</h2><div class="pictures">{pictures}</div>\n'
        f"<table><tr><th>Item<th>Kind<th>As drawn{headings}<th>measure\n{rows}</table>\n{answers}\n"
    )


def render(route: str, report: Report, calls: list[Call], measurements: list[Measurement]) -> str:
    title = f"Design judgement of {escape(route)}"
    lines = "\n".join(
        f'<tr><td class="{mark}">{mark}<td>{escape(line.subject)}<td>{escape(line.state)}<td>{escape(line.detail)}'
        for line in report.findings
        for mark in [MARKS[line.ok]]
    )
    notes = "".join(f"<p>{escape(note)}</p>" for note in report.notes)
    pages = dict.fromkeys(call.page for call in calls)
    sections = "".join(_section(page, [call for call in calls if call.page == page], measurements) for page in pages)
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{STYLE}</style>\n'
        f"<h1>{title}</h1><table>{lines}</table>{notes}\n{sections}</html>\n"
    )
