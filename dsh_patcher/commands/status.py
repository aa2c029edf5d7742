"""Shows what is in place. With DSH running, it succeeds exactly when a paste would reach the vision model."""

from dataclasses import replace

from dsh_patcher.commands import wording
from dsh_patcher.commands.facts import gather
from dsh_patcher.report import Report
from dsh_patcher.restart.outcome import report_last_restart
from dsh_patcher.site import Site


def status(site: Site) -> Report:
    facts = gather(site)
    report = wording.describe(site, facts)
    if others := site.home.other_profiles():
        commands = (replace(site, home=other).command("status") for other in others)
        report.add("other profiles", ", ".join(other.profile for other in others), f"see {', '.join(commands)}", None)
    report.notes.append(wording.verdict(site, facts))
    report.include(report_last_restart(site.home))
    return report
