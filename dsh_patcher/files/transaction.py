"""The one place that changes files. A plan is ordered so that DSH works wherever it is interrupted."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_patcher.files import locks
from dsh_patcher.files.drafts import Draft, clear_leftovers, copy_owner, drafted
from dsh_patcher.files.sharing import remove
from dsh_patcher.files.snapshot import Snapshot, read_file
from dsh_patcher.refusal import Refusal

_OUR_FOLDER = "dsh-patcher"


class Outdated(Refusal):
    """A file changed between planning and writing."""


class Change(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes | None
    lock: Path | None = None  # DSH's own lock for this file
    like: Path | None = None  # whose mode and owner the file takes, if not its own
    shown: bool = False  # whether a dry run shows its text

    def inverse(self) -> "Change":
        return self._replace(path=self.path.resolve(), before=self.after, after=self.before)


@dataclass
class Plan(Snapshot):
    """Reading a file from a plan gives it as it will be after the changes so far."""

    changes: list[Change] = field(default_factory=list)
    discards: list[Path] = field(default_factory=list)  # large files, deleted last, and never read or restored
    empty_folders: list[Path] = field(default_factory=list)  # to remove, if nothing is left in them

    def write(
        self, path: Path, after: bytes | None, lock: Path | None = None, like: Path | None = None, shown: bool = False
    ) -> None:
        before = self.read(path)
        if before != after:
            self.changes.append(Change(path, before, after, lock, like, shown))
            self.contents[path] = after

    def apply(self) -> None:
        """Makes every change and reads each back. On any failure, it undoes what was done."""
        for folder in {(path.resolve() if path.is_symlink() else path).parent for path in self.contents}:
            clear_leftovers(folder)
        begun: list[Change] = []
        with ExitStack() as new_folders:
            try:
                with _drafts_for(self.changes, new_folders) as drafts:
                    for change, draft in zip(self.changes, drafts, strict=True):
                        begun.append(change)
                        _commit(change, draft)
            except BaseException as failure:
                _undo(begun, failure)
                raise
            new_folders.pop_all()
        for path in self.discards:
            remove(path)
        for folder in sorted(self.empty_folders, reverse=True):
            _remove_if_empty(folder)


def replace_file(path: Path, content: bytes, like: Path | None = None) -> None:
    with drafted(path, content, like) as draft:
        draft.sync()
        draft.publish()


def make_folder(folder: Path) -> None:
    """Makes a folder that other users cannot read."""
    with ExitStack() as undo:
        _make_folder(folder, undo, private=True)
        undo.pop_all()


@contextmanager
def _drafts_for(changes: list[Change], new_folders: ExitStack) -> Iterator[list[Draft | None]]:
    """Writes every draft first. That is quicker, and finds a full disk before anything has changed."""
    for folder in dict.fromkeys(change.path.parent for change in changes):
        _make_folder(folder, new_folders)
    with ExitStack() as unpublished:
        drafts: list[Draft | None] = []
        for change in changes:
            with _naming_in_errors(change.path):
                draft = None if change.after is None else drafted(change.path, change.after, change.like)
                drafts.append(unpublished.enter_context(draft) if draft else None)
        for written in filter(None, drafts):
            with _naming_in_errors(written.path):
                written.sync()
        yield drafts


def _commit(change: Change, draft: Draft | None = None) -> None:
    """Makes one change under DSH's lock, unless another program has changed the file since we read it."""
    with _naming_in_errors(change.path), ExitStack() as held:
        if change.lock:
            _make_folder(change.lock.parent, held)
            held.enter_context(locks.writer_lock(change.lock))
            copy_owner(change.lock, change.lock.parent)
        if read_file(change.path) not in (change.before, change.after):
            raise Outdated(f"{change.path} keeps being changed by another program. Run this again.")
        if change.after is None:
            remove(change.path)
        elif draft:
            draft.publish()
        else:
            replace_file(change.path, change.after, change.like)
        if read_file(change.path) != change.after:
            raise Outdated(f"{change.path} does not read back as it was written. Run this again.")


def _undo(begun: list[Change], failure: BaseException) -> None:
    """Undoes the changes, last first. It stops at one that fails, since only a prefix of the plan is safe."""
    if begun and not _took_effect(begun[-1]):
        begun = begun[:-1]
    for change in reversed(begun):
        try:
            _commit(change.inverse())
        except (OSError, Refusal) as obstacle:
            kind = Outdated if isinstance(failure, Outdated) else Refusal  # a new plan can carry on from here
            raise kind(
                f"{_cause(failure)}\nThe changes made so far could not all be undone: {_cause(obstacle)}\n"
                "They are in an order that leaves DSH working. Mend the cause, then run this again to finish."
            ) from failure


def _took_effect(change: Change) -> bool:
    with suppress(OSError):
        return read_file(change.path) == change.after
    return False


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}."
    return str(error) or "Interrupted."


@contextmanager
def _naming_in_errors(path: Path) -> Iterator[None]:
    """Makes an error name the user's file, and not our temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _make_folder(folder: Path, undo: ExitStack, private: bool = False) -> None:
    if not folder.exists():
        _make_folder(folder.parent, undo)
        # On Windows, 0o700 in an administrator's terminal would lock the user's own DSH out.
        folder.mkdir(mode=0o777 if sys.platform == "win32" else 0o700)
        undo.callback(_remove_if_empty, folder)
        copy_owner(folder, folder.parent)
    if sys.platform == "win32" and (private or folder.name == _OUR_FOLDER):
        from dsh_patcher.files import windows

        windows.keep_private(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
