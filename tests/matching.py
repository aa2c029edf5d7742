"""For the tests and the benchmark of `match`: running the command."""

import json
import os
import shutil
import subprocess

from tests.machine import COMMAND


def offline(folder):
    """An environment whose chromium can look up no host, so that a template's web fonts are never asked for."""
    script = folder / "offline/chromium"
    script.parent.mkdir(exist_ok=True)
    rules = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    script.write_text(f'#!/bin/sh\nexec {shutil.which("chromium")} "--host-resolver-rules={rules}" "$@"\n')
    script.chmod(0o755)
    return os.environ | {"PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}"}


def run_match(folder, *args, env=None):
    command = [COMMAND, "match", *map(str, args)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def match_json(folder, *args, **options):
    done = run_match(folder, *args, "--json", **options)
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["ok"] else 1)
    return result
