"""For the tests and the benchmark of `match`: running the command, and making its edits as an agent would."""

import json
import os
import re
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


def run_match(folder, *args, env=None, timeout=600):
    """The long timeout lets a busy machine give the same result as an idle one."""
    command = [COMMAND, "match", "--timeout", str(timeout), *map(str, args)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def match_json(folder, *args, **options):
    done = run_match(folder, *args, "--json", **options)
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["ok"] else 1)
    return result


def with_style(html, start, declaration):
    """Adds a declaration to the style attribute of the tag that starts at an offset."""
    end = html.index(">", start)
    tag, count = re.subn(r'(style="[^"]*?);?\s*"', rf'\1; {declaration}"', html[start:end])
    return html[:start] + (tag if count else f'{tag.rstrip("/")} style="{declaration}"') + html[end:]


def apply_edits(folder, edits):
    """Edits the named files at the named places, from the last to the first. Fails if a place is wrong."""
    for edit in sorted(edits, key=lambda edit: (edit["line"], edit["column"]), reverse=True):
        path = folder / edit["source"].rpartition(":")[0]
        text = path.read_text("utf-8")
        at = sum(len(line) + 1 for line in text.split("\n")[: edit["line"] - 1]) + edit["column"] - 1
        declaration = f"{edit['property']}: {edit['to']}" + " !important" * edit["important"]
        if not edit["add"]:
            written = re.compile(rf"(?<![\w-])({edit['property']}\s*:\s*){re.escape(edit['from'])}").search(text, at)
            assert written and (written.start() == at or edit["in"] == "style attribute"), edit
            text = text[: written.end(1)] + edit["to"] + text[written.end() :]
        elif edit["in"] == "rule":
            end = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*").search(text, at).end()
            text = f"{text[:end]};{declaration}{text[end:]}"
        else:
            text = with_style(text, at, declaration)
        path.write_text(text, "utf-8")
