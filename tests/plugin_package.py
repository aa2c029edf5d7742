"""The plugin as people get it without the command: a Git repository or a tarball, for `dsh plugin add`."""

import shutil

from tests import releases


def git_address(folder):
    """Makes a repository in `folder` that holds vision/ as it is now, and returns the address to add."""
    shutil.copytree(releases.ROOT / "vision", folder / "vision")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init", "--quiet"], ["add", "."], [*author, "commit", "--quiet", "--message", "The plugin"]):
        releases.run(None, "git", *words, cwd=folder)
    return f"git+{folder.as_uri()}#path:/vision"


def tarball(folder):
    """Packs vision/ as for a registry, so it holds only what `files` lists."""
    releases.run(releases.tools(), "npm", "pack", "--pack-destination", folder, cwd=releases.ROOT / "vision")
    return next(folder.glob("*.tgz"))


def dsh_plugin(machine, *words):
    """Runs `dsh plugin` on the machine's profile."""
    command = [*machine.host.command(), "plugin", "--profile", machine.home.profile, *map(str, words)]
    return releases.run(None, *command, env=machine.env, cwd=machine.workspace)
