"""A cache of file contents, so that one plan sees one version of each file."""

from dataclasses import dataclass, field
from pathlib import Path

from dsh_patcher.files.sharing import retry_if_in_use


@dataclass(kw_only=True)
class Snapshot:
    contents: dict[Path, bytes | None] = field(default_factory=dict)

    def read(self, path: Path) -> bytes | None:
        if path not in self.contents:
            self.contents[path] = read_file(path)
        return self.contents[path]


def read_file(path: Path) -> bytes | None:
    try:
        return retry_if_in_use(path.read_bytes)
    except FileNotFoundError:
        return None
