"""Tries the user's own config for doctor, whose replica has none of it, with the trial start of a restart."""

import json

from dsh_patcher.dsh.home import user_environment
from dsh_patcher.rehearsal.stage import LEFT_OUT, Stage
from dsh_patcher.report import Finding
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.trial import try_start
from dsh_patcher.site import Site


def try_own_config(site: Site, stage: Stage) -> Finding:
    running, program = next(iter(site.running_this_profile), None), site.host.command()
    overlay = stage.folder / "left out.json"
    overlay.write_text(json.dumps(LEFT_OUT))
    env = dict(running.env) if running and running.env else user_environment()
    launch = Launch(program[0], [*program, "--patch", str(overlay)], str(stage.cwd), env, args_at=len(program))
    forecast = try_start(site.home, launch, running)
    if not forecast.problems:
        return Finding("your config", "starts" if forecast.trial else "composes")
    # The releases that read settings.yaml give up their boot when any row fails. Later ones run on without it.
    if forecast.fatal or (forecast.failures and site.host.reads_settings_file):
        return Finding("your config", "stops DSH", forecast.problems, False)
    return Finding("your config", "in doubt", forecast.problems, None)
