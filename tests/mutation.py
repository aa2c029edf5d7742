"""Plants one small fault at a time in the code that keeps the promises, and lists those that no quick test notices.

.cache/venv/bin/python -m tests.mutation [TOPIC ...]

mutmut does that for Python, and Stryker for JavaScript. Faulty code may delete or signal the wrong thing, so it runs
on a copy, in a sandbox with a read-only disk, no network and no other process. That needs Linux.

mutmut forks after it has imported the tests. A test that compares a pid from import time would fail for every fault.
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests import releases
from tests.releases import CACHE, ROOT

# For each topic, the code under dsh_patcher/ and its tests under tests/quick/.
COMMAND = {
    "writes": (
        "files/access.py files/drafts.py files/locks.py files/pids.py files/transaction.py",
        "test_transaction.py test_writes.py",
    ),
    "gates": ("gates/anchors.py gates/patches.py gates/syntax.py", "test_gates.py"),
    "lifecycle": ("lifecycle.py profile/plugin.py", "test_lifecycle.py test_what_is_meant.py test_transaction.py"),
    "config": ("profile/config.py route/routes.py", "test_user_config.py test_route_rules.py"),
    "verdict": ("commands/facts.py commands/running.py dsh/live_status.py", "test_verdict.py test_status.py"),
    "restart": (
        "redact.py restart/preflight.py restart/trial.py restart/trial_config.py restart/worker.py",
        "test_restart.py test_restart_checks.py test_restart_turns.py test_secrets.py",
    ),
}
# The same for vision/lib/ and tests/quick/plugin/.
PLUGIN = {
    "consent": (
        "consent/*.js model/destination.js tool/download.js",
        "approval.test.js consent.test.js windows-paths.test.js recipients.test.js addresses.test.js",
    ),
    "sent": ("model/request.js host/trace.js host/files.js tool/as-file.js", "sent.test.js"),
    "metadata": ("images/metadata.js", "metadata.test.js"),
    "paste": (
        "index.js paste/paste.js paste/probe.js host/conversation.js",
        "paste.test.js mount.test.js conversations.test.js",
    ),
    "route": ("host/choices.js host/last-look.js host/route.js", "route.test.js"),
}
# `mutmut show` for many faults at once, since it takes a second to start.
SHOW = """
import sys
from mutmut.__main__ import cli
for name in sys.argv[1:]:
    cli(["show", name], standalone_mode=False)
"""


def mutate_command(copy, sources, tests):
    """Returns how many faults were planted, how many survived, and lines that show those."""
    install = [sys.executable, "-m", "pip", "install", "--quiet", "mutmut>=3.10,<4", "--target"]
    mutmut = releases.cached("mutmut", lambda folder: releases.run(None, *install, folder))
    settings = {
        "source_paths": ["dsh_patcher"],
        "only_mutate": [f"dsh_patcher/{name}" for name in sources],
        "pytest_add_cli_args_test_selection": [f"tests/quick/{name}" for name in tests],
        "also_copy": ["anchors", "vision"],
        # These only reword a message, or put None where the type check would refuse it.
        "disable_mutation_types": ["string", "assignment"],
        "timeout_multiplier": 5.0,
    }
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
    (copy / "pyproject.toml").write_text("\n".join(["[tool.mutmut]", *lines]))
    link_cache(copy / "mutants")
    python = ["env", f"PYTHONPATH={mutmut}", sys.executable]
    sandboxed(copy, *python, "-m", "mutmut", "run", "--max-children", "1")
    results = sandboxed(copy, *python, "-m", "mutmut", "results", "--all", "true").splitlines()
    names = [line.partition(":")[0].strip() for line in results if line.endswith(("survived", "no tests"))]
    changes = re.findall(r"^# (.*)|^([-+] .*)", sandboxed(copy, *python, "-c", SHOW, *names), re.M)
    return len(results), len(names), map("".join, changes)


def mutate_plugin(copy, sources, tests):
    install = ["npm", "install", "@stryker-mutator/core@10", "@stryker-mutator/tap-runner@10", "--prefix"]
    stryker = releases.cached("stryker", lambda folder: releases.run(releases.tools(), *install, folder))
    settings = {
        "mutate": [f"vision/lib/{name}" for name in sources],
        "testRunner": "tap",
        "tap": {"testFiles": [f"tests/quick/plugin/{name}" for name in tests]},
        "mutator": {"excludedMutations": ["StringLiteral"]},
        "inPlace": True,
        "disableTypeChecks": False,  # which would rewrite every file
        "concurrency": 1,
        "reporters": ["json"],
    }
    (copy / "stryker.conf.json").write_text(json.dumps(settings))
    link_cache(copy)
    sandboxed(copy, stryker / "node_modules/.bin/stryker", "run")
    files = json.loads((copy / "reports/mutation/mutation.json").read_bytes())["files"]
    survivors = []
    for name, file in files.items():
        for mutant in (each for each in file["mutants"] if each["status"] in ("Survived", "NoCoverage")):
            start = mutant["location"]["start"]
            code = file["source"].splitlines()[start["line"] - 1][start["column"] - 1 :]
            survivors.append(f"{name}:{start['line']}: {code}\n  => {mutant['replacement']}")
    planted = sum(mutant["status"] != "Ignored" for file in files.values() for mutant in file["mutants"])
    return planted, len(survivors), survivors


def link_cache(folder):
    """The tests lock an entry of the cache before they use it, which needs a folder that they can write to."""
    (folder / ".cache").mkdir(parents=True)
    for entry in CACHE.iterdir():
        if entry.suffix != ".lock":
            (folder / ".cache" / entry.name).symlink_to(entry)


def sandboxed(copy, *command):
    disk = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", copy, copy]
    alone = ["--unshare-net", "--unshare-pid", "--die-with-parent", "--setenv", "HOME", "/tmp"]
    return releases.run(releases.tools(), "bwrap", *disk, *alone, "--chdir", copy, *command)


def main(topics):
    releases.sharp()  # the sandbox cannot fetch it
    for topic in topics or COMMAND | PLUGIN:
        sources, tests = (names.split() for names in (COMMAND | PLUGIN)[topic])
        with tempfile.TemporaryDirectory(prefix="mutation-") as folder:
            copy = Path(folder)
            for part in ("anchors", "dsh_patcher", "tests", "vision"):
                shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
            planted, survived, lines = (mutate_command if topic in COMMAND else mutate_plugin)(copy, sources, tests)
        print(*lines, f"{topic}: {survived} of {planted} faults survive", sep="\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
