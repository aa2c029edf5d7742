"""Reads the package tree inside DSH's sealed single executable."""

import json
import mmap
from pathlib import Path

from dsh_patcher.refusal import Refusal

NAME_PREFIX = "deepseek-harness-sdk-runtime"
_CLI_MANIFEST = "node_modules/@deepseek-ai/dsh/package.json"
_LENGTH = 8  # the bytes of a length prefix


class Archive:
    """The executable's files, named relative to the folder that holds its node_modules."""

    def __init__(self, executable: Path) -> None:
        self._executable = executable
        try:
            index = json.loads(self._bytes(*self._asset("__pkg_manifest__")))["offsets"]
            top = min((name for name in index if name.endswith(_CLI_MANIFEST)), key=len).removesuffix(_CLI_MANIFEST)
            self._base, _ = self._asset("__pkg_archive__")
        except (ValueError, KeyError) as error:
            raise Refusal(f"{executable} holds no DSH that can be read. Name another with --host PATH.") from error
        self.spans: dict[str, list[int]] = {
            name.removeprefix(top): span for name, span in index.items() if name.startswith(top)
        }

    def read(self, name: str) -> bytes | None:
        span = self.spans.get(name)
        return None if span is None else self._bytes(self._base + span[0], span[1])

    def _bytes(self, start: int, size: int) -> bytes:
        with self._executable.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def _asset(self, name: str) -> tuple[int, int]:
        """Start and size of a Node single-executable asset: a name and then a body, each after its length."""
        label = len(name).to_bytes(_LENGTH, "little") + name.encode()
        window = 8 << 20  # mapping the whole file would count its 200 MB against our memory
        size = self._executable.stat().st_size
        with self._executable.open("rb") as file:
            for offset in reversed(range(0, size, window)):
                length = min(window + len(label), size - offset)
                with mmap.mmap(file.fileno(), length, offset=offset, access=mmap.ACCESS_READ) as view:
                    found = view.rfind(label)
                if found >= 0:
                    body_length_at = offset + found + len(label)
                    return body_length_at + _LENGTH, int.from_bytes(self._bytes(body_length_at, _LENGTH), "little")
        raise KeyError(name)
