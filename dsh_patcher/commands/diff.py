"""Shows a plan's changes, for a dry run."""

import difflib
import os
from collections.abc import Iterator

from dsh_patcher.files.transaction import Change, Plan
from dsh_patcher.report import Report


def dry_run(*plans: Plan) -> Report:
    changes = dict.fromkeys(change for plan in plans for change in plan.changes)  # profiles share some files
    lines = [line for change in changes for line in _lines(change)]
    lines += [f"delete {path}" for plan in plans for path in plan.discards]
    verdict = "Dry run: nothing was written." if lines else "Dry run: there is nothing to change."
    return Report(notes=["\n".join(lines), verdict], data={"would_change": paths(*plans)})


def paths(*plans: Plan) -> list[str]:
    touched = (path for plan in plans for path in [*(change.path for change in plan.changes), *plan.discards])
    return list(dict.fromkeys(map(str, touched)))


def _lines(change: Change) -> Iterator[str]:
    verb = "edit" if change.before is not None else "create"
    yield f"{'delete' if change.after is None else verb} {change.path}"
    if not change.shown:
        return
    old, new = ((content or b"").decode("utf-8-sig").splitlines() for content in (change.before, change.after))
    for kind, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            # Only what differs is shown: the rest of a line may be a secret, or a whole minified file.
            removed, added = "\n".join(old[old_from:old_to]), "\n".join(new[new_from:new_to])
            head = _common_prefix_length(removed, added)
            tail = _common_prefix_length(removed[head:][::-1], added[head:][::-1])
            yield f"  @@ line {old_from + 1}"
            for sign, text in (("-", removed), ("+", added)):
                yield from (f"  {sign} {line[:300]}" for line in text[head : len(text) - tail].splitlines())


def _common_prefix_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
