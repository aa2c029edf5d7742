"""Plans the edits to DSH's own files. Install writes insert(strip(code)), and revert writes strip(code)."""

import os
import shlex
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dsh_patcher.dsh.host import Host
from dsh_patcher.files.access import how_to_get_access, writable
from dsh_patcher.files.transaction import Plan
from dsh_patcher.gates import anchors
from dsh_patcher.gates.anchors import Anchor, NotRecognised
from dsh_patcher.gates.syntax import SyntaxChecker
from dsh_patcher.refusal import Refusal

BACKUP = ".dsh-patcher.orig"
# dsh-design-qa's markers and backups, under its present and its former name.
_OTHER_PATCHER = {"DSH-DESIGN-QA-PATCH": ".dsh-design-qa-orig", "DSH-DEEPSEEK-VISION-PATCH": ".dsh-vision-orig"}


class State(Enum):
    PATCHED = auto()
    NOT_PATCHED = auto()
    RETIRED = auto()
    NOT_RECOGNISED = auto()


class Gate(NamedTuple):
    anchor: Anchor
    path: Path | None
    state: State
    why: str = ""


@dataclass
class Survey:
    """What a host's files say about its gates, and what each file should hold."""

    host: Host
    gates: list[Gate] = field(default_factory=list)
    wanted: dict[Path, str] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)  # why the files cannot be patched

    @property
    def admission_patched(self) -> bool:
        return {gate.state for gate in self.gates if gate.anchor.role == "admission"} == {State.PATCHED}


def gate_files(host: Host) -> dict[Path, list[Anchor]]:
    files: dict[Path, list[Anchor]] = {}
    for anchor in anchors.load_anchors():
        for path in _paths(host, anchor.package, anchor.files):
            files.setdefault(path, []).append(anchor)
    return files


def makes_placeholders(host: Host) -> bool:
    """Whether DSH itself copes with an image in a text-only model's history. The desktop app is new enough."""
    proofs = [_proves(host, "core-placeholders", suffix) for suffix in _forms(host)]
    return host.kind == "desktop" or (any(proofs) and False not in proofs)


def survey(host: Host) -> Survey:
    """Finds each gate, works out its edit, and checks that the edited files parse. It writes nothing."""
    found = Survey(host)
    if not host.editable:
        what = host.app.name if host.app else "a sealed executable"
        found.obstacles.append(f"{what} cannot be edited")
        return found
    files = gate_files(host)
    on_disk = {path: _read(path) for path in files}
    _refuse_other_patcher(host, on_disk)
    with SyntaxChecker(host.node) as checker:
        for path, its_anchors in files.items():
            in_this_release = [anchor for anchor in its_anchors if host.has(anchor.only_with or anchor.package)]
            _survey_file(found, path, on_disk[path], in_this_release, checker)
        _note_absent_gates(found)
        if not found.obstacles:
            for path in checker.invalid({path: code for path, code in found.wanted.items() if code != on_disk[path]}):
                found.obstacles.append(f"{_name(host, files[path][0])}: {path} would not parse once patched")
    return found


def _note_absent_gates(found: Survey) -> None:
    """Notes the gates that this release should have, but whose files are not there."""
    host = found.host
    for anchor in anchors.load_anchors():
        expected = host.has(anchor.package) and host.has(anchor.only_with or anchor.package)
        if expected and all(gate.anchor != anchor for gate in found.gates):
            _not_recognised(found, anchor, None, f"it has none of {', '.join(anchor.files)}")
    if not any(gate.anchor.role == "admission" for gate in found.gates):
        names = [f"{each.name} ({each.package})" for each in anchors.load_anchors() if each.role == "admission"]
        found.obstacles.append(f"DSH {host} has no package for either anchor, {' or '.join(names)}")


def _survey_file(found: Survey, path: Path, code: str, its_anchors: list[Anchor], checker: SyntaxChecker) -> None:
    live = []
    for anchor in its_anchors:
        if anchor.retired_by and _proves(found.host, anchor.retired_by, path.suffix):
            found.gates.append(Gate(anchor, path, State.RETIRED, anchors.load_proof(anchor.retired_by).because))
        else:
            live.append(anchor)
    # When every marker's checksum is right, skip the parse, which would be most of a rerun's time.
    if anchors.marked_anchors(code) == {each.name for each in live} and all(each.is_in(code) for each in live):
        found.gates += [Gate(anchor, path, State.PATCHED) for anchor in live]
        found.wanted[path] = code
        return
    checker.start_node()
    stock, insertions = _strip(path, code), []
    for anchor in live:
        try:
            insertions += anchor.insertions(stock, path.suffix)
            found.gates.append(Gate(anchor, path, State.PATCHED if anchor.is_in(code) else State.NOT_PATCHED))
        except NotRecognised as cause:
            _not_recognised(found, anchor, path, str(cause))
    found.wanted[path] = anchors.insert(stock, insertions)
    if found.wanted[path] != code and not writable(path):
        found.obstacles.append(
            f"{_name(found.host, (live or its_anchors)[0])}: {path} is not writable ({how_to_get_access()})"
        )


def _not_recognised(found: Survey, anchor: Anchor, path: Path | None, cause: str) -> None:
    found.gates.append(Gate(anchor, path, State.NOT_RECOGNISED, cause))
    if anchor.role != "optional":
        found.obstacles.append(f"{_name(found.host, anchor)}: {cause}" + (f" in {path}" if path else ""))


def _name(host: Host, anchor: Anchor) -> str:
    return f"anchor {anchor.name} in {anchor.package} {host.version(anchor.package)}"


def plan_patches(plan: Plan, found: Survey) -> None:
    for path, code in found.wanted.items():
        plan_file(plan, path, code)


def plan_revert(plan: Plan, host: Host) -> None:
    for path in reversed(gate_files(host)):
        plan_file(plan, path, _strip(path, _read(path)))


def has_traces(host: Host) -> bool:
    return any(anchors.marked_anchors(_read(path)) or Path(f"{path}{BACKUP}").exists() for path in gate_files(host))


def plan_file(plan: Plan, path: Path, code: str) -> None:
    """Writes the code, with a backup while it is patched. We never restore the backup: it may predate an upgrade."""
    backup, stock = path.with_name(path.name + BACKUP), _strip(path, code)
    if code != stock:
        plan.write(backup, stock.encode(), like=path)
    plan.write(path, code.encode(), shown=True)
    if code == stock:
        plan.write(backup, None, like=path)


def _paths(host: Host, package: str, files: list[str]) -> list[Path]:
    """In each copy of the package, the first listed file of each form that is there."""
    paths = []
    for folder in host.folders(package):
        present = [folder / file for file in files if (folder / file).is_file()]
        for suffix in _forms(host):
            paths += [path for path in present if path.suffix == suffix][:1]
    return paths


def _forms(host: Host) -> list[str]:
    """The suffixes of the files to patch. Only a checkout can be launched from its TypeScript."""
    return [".ts", ".js"] if host.kind == "checkout" else [".js"]


@cache
def _proves(host: Host, name: str, suffix: str) -> bool | None:
    """Whether the named proof holds. None when the host has no file with this suffix to check."""
    proof = anchors.load_proof(name)
    code = next((host.read(proof.package, file) for file in proof.files if file.endswith(suffix)), None)
    return None if code is None else proof.holds(code.decode(errors="replace"), suffix)


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8, so it is damaged. Reinstall DSH, then run this again.") from None


def _strip(path: Path, code: str) -> str:
    try:
        return anchors.strip(code)
    except NotRecognised as cause:
        raise Refusal(f"{path}: {cause}. Reinstall DSH, or copy {path.name}{BACKUP} over it, then retry.") from None


def _refuse_other_patcher(host: Host, gates: dict[Path, str]) -> None:
    """dsh-design-qa rewrites the same gates. If it has, say how to restore them."""
    steps = []
    siblings = [path.with_name("serialize.ts") for path in gates if path.name == "adapter.ts"]
    for path, code in (gates | {path: _read(path) for path in siblings if path.is_file()}).items():
        if any(marker in code for marker in _OTHER_PATCHER):
            backup = next(filter(Path.exists, (Path(f"{path}{suffix}") for suffix in _OTHER_PATCHER.values())), None)
            move = shlex.join(["mv", str(backup), str(path)])
            if os.name == "nt":
                move = f'cmd /c move /y "{backup}" "{path}"'
            steps.append(move if backup else f"# {path} has no backup: reinstall DSH instead")
    if steps:
        raise Refusal(
            f"DSH {host} carries dsh-design-qa's patch. Its own revert fails on npm installs, so put its backups "
            "back with these commands, then run this again:" + "".join(f"\n  {step}" for step in steps)
        )
