"""Where a restarted DSH prints. Our plugin keeps the file small."""

import os
import re
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from dsh_patcher.dsh.home import Home
from dsh_patcher.files.transaction import replace_file
from dsh_patcher.redact import LAUNCH_TOKEN
from dsh_patcher.restart.outcome import log_file, login_file


class Log:
    """On Windows a file that DSH holds open could be neither replaced by the next restart nor removed by uninstall.
    So there DSH prints into the user's temp folder, and restart.log is a copy, made as each start ends."""

    def __init__(self, home: Home) -> None:
        self.home, self._start_offset = home, 0
        self._stem = Path(tempfile.gettempdir(), f"dsh-patcher-{zlib.crc32(os.fsencode(home.root)):08x}")
        self.path = Path(f"{self._stem}-{os.getpid()}.log") if sys.platform == "win32" else log_file(home)

    def clear(self) -> None:
        for old in (log_file(self.home), login_file(self.home), *self._stem.parent.glob(f"{self._stem.name}-*.log")):
            with suppress(FileNotFoundError, PermissionError):  # on Windows, a DSH may still print into it
                old.unlink()
        replace_file(self.path, b"")

    def open(self) -> IO[bytes]:
        """For one start of DSH. Each write goes to the end, so that the file can be cut short under it."""
        self._start_offset = self.path.stat().st_size
        if sys.platform == "win32":
            from dsh_patcher.files import windows

            return windows.open_for_appending(self.path)
        return self.path.open("ab")

    def printed(self) -> str:
        """What the latest start has printed."""
        with suppress(OSError):
            return self.path.read_bytes()[self._start_offset :].decode(errors="replace")
        return ""

    def hide_token(self) -> None:
        """Moves the launch token to its own file, since agents read logs. In place, as DSH keeps the log open."""
        with suppress(OSError), self.path.open("r+b") as log:
            printed = log.read().decode("latin-1")
            if urls := re.findall(r"https?://\S+[?&]token=[^\s*)]+", printed):
                replace_file(login_file(self.home), urls[0].encode())
                for token in LAUNCH_TOKEN.finditer(printed):
                    log.seek(token.start())
                    log.write(b"*" * len(token[0]))

    def end_of_start(self) -> None:
        self.hide_token()
        if self.path != log_file(self.home):
            with suppress(OSError):
                replace_file(log_file(self.home), self.path.read_bytes() + f"\nIt goes on in {self.path}\n".encode())
