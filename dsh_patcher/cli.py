"""The command line. Each command returns a report; one place prints it and turns failures into exit codes.

Only install is imported up front, since people run it before every launch of DSH.
"""

import errno
import functools
import json
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from dsh_patcher import __version__
from dsh_patcher.commands.install import install
from dsh_patcher.dsh.home import Home
from dsh_patcher.files.access import how_to_get_access
from dsh_patcher.lifecycle import Options
from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Report
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.site import Site

_ALIASES = {"--restart": "restart", "--revert-patches": "revert"}
_NEXT_STEP = {
    errno.ENOSPC: "Free some disk space, then run this again.",
    errno.EACCES: f"Check its owner and mode ({how_to_get_access()}), then run this again.",
    errno.EROFS: "Make it writable, then run this again.",
}


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """--restart and --revert-patches are other names for two commands, and --json may come first."""
        names = [arg for arg in args if arg in self.commands] or [arg for arg in args if arg in _ALIASES]
        if names:
            args = [*args]
            args.remove(names[0])
            args.insert(0, _ALIASES.get(names[0], names[0]))
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dsh-patcher")
def main() -> None:
    """Lets text-only models in DeepSeek Harness (DSH) work with pasted images.

    \b
    Examples:
      dsh-patcher install                    set it all up; rerun after a DSH upgrade
      dsh-patcher install --provider ollama  use a local vision model
      dsh-patcher --restart                  restart DSH safely, even from inside it
      dsh-patcher doctor                     prove that a paste works
      dsh-patcher --revert-patches           put DSH's files back as they were

    Exit status: 0 done, 1 failed or refused, 2 wrong usage.
    """
    # As on Ctrl+C, so that locks, temporary files and doctor's DSH are let go.
    for stop in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)


def reporting(run: Callable[..., Report]) -> Callable[..., None]:
    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @click.option("-v", "--verbose", is_flag=True, help="Show every check, DSH's gates too.")
    @functools.wraps(run)
    def command(as_json: bool, verbose: bool, **options: Any) -> None:
        try:
            report = run(**options)
        except (Refusal, OSError) as error:
            message = str(error)
            if isinstance(error, OSError):
                step = _NEXT_STEP.get(error.errno or 0, "Mend that, then run this again.")
                message = f"{error.filename or 'The system'}: {error.strerror or error}. {step}"
            click.echo(json.dumps({"ok": False, "error": message}) if as_json else f"error: {message}", err=not as_json)
            sys.exit(1)
        click.echo(report.as_json() if as_json else report.as_text(verbose))
        sys.exit(0 if report.ok else 1)

    return command


def on_site(run: Callable[..., Report]) -> Callable[..., None]:
    @click.argument("profile", required=False)
    @click.option("--host", type=click.Path(path_type=Path), help="The DSH to use: its command, package or checkout.")
    @reporting
    @functools.wraps(run)
    def command(profile: str | None, host: Path | None, **options: Any) -> Report:
        site = Site.pick(profile, host)
        return site.announced(run(site, **options))

    return command


def _progress(step: str) -> None:
    click.echo(f"... {step}", err=True)


dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes and write nothing.")


@main.command("install")
@click.option("--provider", help="A route that DSH has; bailian, deepseek, openrouter, zhipu or ollama; or a new name.")
@click.option("--model", help="The vision model's id.")
@click.option("--base-url", help="The address of an OpenAI-compatible server.")
@click.option("--api-key-env", help="The name of the variable that holds the key.")
@click.option("--mode", type=click.Choice(["tool", "describe"]), help="describe is for models that cannot call tools.")
@click.option("--allow", multiple=True, metavar="PROVIDER", help="Let the chat model use this provider without asking.")
@click.option("--disallow", multiple=True, metavar="PROVIDER", help="Take an --allow back.")
@click.option("--patches/--no-patches", default=None, help="Whether to edit DSH's own files.")
@click.option("--row/--route-only", default=None, help="Whether to mount the plugin, or leave that to you.")
@click.option("--restart", "then_restart", is_flag=True, help="Then restart this profile's DSH, if it needs that.")
@dry_run_option
@on_site
def install_command(site: Site, dry_run: bool, then_restart: bool, **given: Any) -> Report:
    """Patch DSH, and add the plugin and its vision route.

    Options that are left out keep their earlier value. PROFILE is that of the running DSH, or else web.

    \b
    Examples:
      dsh-patcher install --restart
      dsh-patcher install --provider my-gateway --model my-vision-model
      dsh-patcher install --provider acme --base-url https://acme.example/v1 \\
          --model acme-vl --api-key-env ACME_API_KEY
    """
    route = RouteOptions(given["provider"], given["model"], given["base_url"], given["api_key_env"])
    try:
        route.check()
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if set(given["allow"]) & set(given["disallow"]):
        raise click.UsageError("--allow and --disallow name the same provider. Give only one of them.")
    options = Options(route, given["mode"], given["patches"], given["row"], given["allow"], given["disallow"])
    is_plain_rerun = options == Options() and not then_restart and site.home.choices.exists()
    if not is_plain_rerun:
        site.refuse_if_in_doubt("install")
    return install(site, options, dry_run, _restart if then_restart else None)


def _restart(home: Home, pid: int | None, delay: float | None = None, force: bool = False) -> Report:
    from dsh_patcher.restart.command import restart

    return restart(home, pid, delay, force, _progress)


@main.command("status")
@on_site
def status_command(site: Site) -> Report:
    """Say whether paste works. Exits 0 only when it does."""
    from dsh_patcher.commands.status import status

    return status(site)


@main.command("restart")
@click.option("--pid", type=int, help="Which DSH, when several run for this home.")
@click.option("--delay", type=click.FloatRange(0, 600), help="Seconds to wait first. Running turns are waited for.")
@click.option("--force", is_flag=True, help="Go ahead despite a doubt or a running turn.")
@reporting
def restart_command(pid: int | None, delay: float | None, force: bool) -> Report:
    """Restart DSH as it was started. Also: --restart."""
    site = Site.pick_to_restart(pid)
    if pid is None:
        site.refuse_if_in_doubt("restart")
    return site.announced(_restart(site.home, pid, delay, force))


@main.command("doctor")
@click.option("--live", is_flag=True, help="Also make one real, paid call to the vision route.")
@on_site
def doctor_command(site: Site, live: bool) -> Report:
    """Paste an image into a throwaway copy of your DSH."""
    from dsh_patcher.commands.doctor import doctor

    return doctor(site, live)


@main.command("eval")
@click.option("--page", "pages", multiple=True, help="Only this page: landing, dashboard, list or form.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder for the answers and the report.")
@click.option("--yes", is_flag=True, help="Spend the calls without asking.")
@on_site
def eval_command(site: Site, pages: tuple[str, ...], out: Path | None, yes: bool) -> Report:
    """Test whether the vision route can judge a design."""
    from dsh_patcher.commands.eval import evaluate_route

    return evaluate_route(site, pages, out, yes, _progress)


@main.command("match")
@click.argument("page")
@click.argument("design", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--width", type=click.IntRange(100, 8000), help="The design's width in CSS pixels. Inferred by default.")
@click.option("--height", type=click.IntRange(100, 8000), help="The window's height, for 100vh. Inferred by default.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for the screenshots.")
@click.option("--element", metavar="SELECTOR", help="The one element that the design shows.")
@click.option("--ignore", multiple=True, metavar="SELECTOR|X,Y,W,H", help="An element, or a design region, to skip.")
@click.option("--storage-state", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A saved login.")
@click.option("--timeout", type=click.FloatRange(0), default=45, help="Seconds for the page to load. 45 by default.")
@reporting
def match_command(**given: Any) -> Report:
    """List how a page differs from its design, with both sides' measures.

    PAGE is an HTML file or a URL, and DESIGN a picture. Changes no file. Exits 0 only if the page matches as it is.
    """
    from dsh_patcher.commands.match import match

    return match(**given)


@main.command("revert")
@dry_run_option
@on_site
def revert_command(site: Site, dry_run: bool) -> Report:
    """Take the patches out. Also: --revert-patches."""
    from dsh_patcher.commands import uninstall

    return uninstall.revert(site, dry_run)


@main.command("uninstall")
@click.option("--force", is_flag=True, help="Go ahead though conversations that hold images would fail on this DSH.")
@dry_run_option
@on_site
def uninstall_command(site: Site, dry_run: bool, force: bool) -> Report:
    """Revert, then remove our row, route and files."""
    from dsh_patcher.commands import uninstall

    return uninstall.uninstall(site, dry_run, force)
