"""Checks that patched code still parses, without running it."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from dsh_patcher.gates import anchors
from dsh_patcher.refusal import Refusal

# `node --check` for many files at once, since Node takes five times longer to start than to parse one.
# The first call loads Node's parser while we are still finding the gates.
_CHECK = """const parses = (code) => { try { new vm.SourceTextModule(code); return true } catch { return false } }
parses('')
fs.writeSync(1, JSON.stringify(JSON.parse(fs.readFileSync(0, 'utf8')).map(parses)))"""


class SyntaxChecker(ExitStack):
    """Node checks JavaScript. TypeScript, or any file when there is no Node, must not gain a parse error."""

    def __init__(self, node: str | None) -> None:
        super().__init__()
        self._node = node
        self._process: subprocess.Popen[bytes] | None = None

    def start_node(self) -> None:
        """Call this early, so that Node starts up while the gates are being found."""
        if self._node and not self._process:
            command = [self._node, "--experimental-vm-modules", "--no-warnings", "--eval", _CHECK]
            env = {name: value for name, value in os.environ.items() if not name.startswith("NODE_")}
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._process = self.enter_context(subprocess.Popen(command, env=env, **pipes))

    def invalid(self, files: dict[Path, str]) -> list[Path]:
        """The files that do not parse. It can be called once."""
        scripts = {path: code for path, code in files.items() if self._node and path.suffix != ".ts"}
        invalid = [path for path, code in files.items() if path not in scripts and _gained_an_error(path, code)]
        if scripts:
            self.start_node()
            assert self._process
            output, _ = self._process.communicate(json.dumps(list(scripts.values())).encode())
            try:
                invalid += [path for path, parses in zip(scripts, json.loads(output), strict=True) if not parses]
            except ValueError:
                cause = f"{self._node} could not check the patched code (exit {self._process.returncode})"
                raise Refusal(f"{cause}. Put DSH's Node on PATH.") from None
        return invalid


def invalid_files(node: str | None, files: dict[Path, str]) -> list[Path]:
    with SyntaxChecker(node) as checker:
        return checker.invalid(files)


def _gained_an_error(path: Path, code: str) -> bool:
    return anchors.syntax_errors(code, path.suffix) > anchors.syntax_errors(anchors.strip(code), path.suffix)
