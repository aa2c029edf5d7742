"""A user's files with no DSH to run: a home, a checkout made of our fixtures, and the command in this process."""

import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from dsh_patcher import cli
from dsh_patcher.dsh.home import Home
from dsh_patcher.profile.config import Config
from tests.checkout import write_checkout
from tests.machine import KEY, write

as_root = pytest.mark.skipif(os.geteuid() != 0 and not os.environ.get("CI"), reason="only root can act for a user")


class Desk:
    def __init__(self, folder):
        self.folder = folder
        self.home = Home(folder / ".dsh")
        self.checkout = write_checkout(folder / "checkout", "later-gates.ts")
        self.pids = []  # the only processes that the command can find

    def downgrade(self):
        """Makes it a release that keeps routes in settings.yaml, and whose adapters refuse an image."""
        shutil.rmtree(self.checkout)
        write_checkout(self.checkout)
        write(self.checkout / "packages/group/settings/package.json", '{"name": "@deepseek-ai/dsh-settings-file"}')
        return self

    def run(self, *args, code=0):
        """Runs the command, checks its exit status, and returns what it printed."""
        result = CliRunner().invoke(cli.main, [*args, "--host", str(self.checkout)], catch_exceptions=False)
        assert result.exit_code == code and KEY not in result.output, result.output
        return result.output

    def refuses(self, *args):
        """Checks that the command fails and changes nothing, and returns its message."""
        before = self.snapshot()
        said = self.run(*args, code=1)
        assert self.snapshot() == before
        return said

    def snapshot(self):
        """Every byte and mode."""
        return {path: (path.is_file() and path.read_bytes(), path.lstat().st_mode) for path in self.folder.rglob("*")}

    def gate(self, file):
        return self.checkout / "packages/group" / file

    def patched(self):
        """The packages that hold a patch."""
        files = self.checkout.glob("packages/*/*/src/*.ts")
        return {path.parents[1].name for path in files if b"dsh-patcher" in path.read_bytes()}

    def routes(self, profile="web"):
        return Config(Home(self.home.root, profile)).routes

    def choices(self, profile="web"):
        return json.loads(Home(self.home.root, profile).choices.read_bytes())


def before_each_rename(monkeypatch, action):
    rename = Path.replace

    def watched(source, target):
        action(source, target)
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", watched)
