"""`eval`: says what the evaluation costs, and runs it on the user's own route."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from dsh_patcher import __version__
from dsh_patcher.evaluation.run import count_calls, evaluate
from dsh_patcher.profile.plugin import installed_version
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.live import live_route, require_route
from dsh_patcher.report import Report
from dsh_patcher.site import Site


def evaluate_route(
    site: Site, pages: Sequence[str], out: Path | None, yes: bool, progress: Callable[[str], None]
) -> Report:
    route = require_route(site)
    if installed_version(site.home) != __version__:  # an older plugin's results have another form
        raise Refusal(f"The vision plugin is missing or out of date. Run {site.command('install')} first.")
    cost = f"This makes {count_calls(pages)} calls to {route}, each with two images."
    if yes:
        progress(cost)
    elif sys.stdin.isatty():
        click.confirm(f"{cost} Go on?", abort=True, err=True)
    else:
        raise Refusal(f"{cost} Add --yes to spend them.")
    with live_route(site) as ask:
        return evaluate(ask, route, pages, out or Path(time.strftime("dsh-patcher-eval-%Y%m%d-%H%M%S")), progress)
