"""Reading and writing runs, and remembering where they are."""

from operator import attrgetter
from pathlib import Path
from typing import cast

import msgspec

from mrcbench.attacks.attack import AttackInfo
from mrcbench.base.cache import CacheTable
from mrcbench.base.errors import InputError
from mrcbench.base.files import Document, PathLike, decode_document, file_label, home, output_path, write_atomically
from mrcbench.base.progress import note
from mrcbench.benchmark.records import FORMAT, FORMAT_VERSION, Row, TaskRun
from mrcbench.benchmark.runs.run import Run
from mrcbench.data.formats.archives import read_unpacked
from mrcbench.data.tasks import TaskSource
from mrcbench.models.checkpoints.seed_folders import GROUP_MEMBERS, check_finished


class _Header(msgspec.Struct):
    format: str = ""
    version: object = None


class _CellOutline(msgspec.Struct):
    attack: AttackInfo
    checksum: str


class _TaskOutline(msgspec.Struct):
    name: str
    cells: list[_CellOutline]


class _Outline(msgspec.Struct):
    """What decides whether a run may be replaced. Its rows are passed over."""

    request: str
    tasks: list[_TaskOutline]
    failures: list[str] = []


class Listing(msgspec.Struct):
    model: str
    tasks: list[str]
    complete: bool


_SAVED = CacheTable("runs", Listing)
TASK_SOURCES = CacheTable("task sources", cast(type[TaskSource | str], TaskSource | str))
"""Where this machine last found each of the user's own tasks, by content. A run does not hold the path."""


def load_run(given: PathLike) -> Run:
    """Open a saved run.

    Args:
        given: The run's file, or the name that it got when it was saved without `out`.

    Returns:
        The run. Its `summary()` gives scores, drops and robust scores with their intervals. `to_pandas()` gives a row
        for each task and attack, and `to_pandas(rows=True)` one for each answer.

    Raises:
        InputError: If there is no such run, or the file is not a run.
    """
    path = Path(given).expanduser()
    if not path.exists() and _kept_path(path.name).exists():
        path = _kept_path(path.name)
    if not path.exists():
        raise InputError(f"There is no run {path}. `mrcbench list runs` shows those that were saved.")
    return decode_run(path, read_unpacked(path))


def decode_run(path: Path, content: bytes) -> Run:
    run = _decoded(path, content, Run)
    for task in run.tasks:
        if not _is_consistent(task):
            raise InputError(f"{path}: the rows of {task.name} do not match its questions. Make the run again.")
    return run


def _decoded(path: Path, content: bytes, kind: type[Document]) -> Document:
    what = "a whole run, as `eval --out` and `score --out` write"
    header = decode_document(path, content, _Header, what)
    if header.format != FORMAT:
        raise InputError(f"{path} is not {what}.")
    if header.version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has format version {header.version}. Upgrade mrcbench to read it.")
    return decode_document(path, content, kind, what)


def _outline(path: Path) -> _Outline:
    return _decoded(path, read_unpacked(path), _Outline)


def system_files(given: PathLike) -> list[Path]:
    """One run, or the runs of a group of seeds from their folder."""
    path = Path(given).expanduser()
    check_finished(path)
    members = sorted(path.glob(f"{GROUP_MEMBERS}.json"))
    if path.is_dir() and not members:
        raise InputError(
            f"{given} is a folder with no {GROUP_MEMBERS}.json, so it is no group of seeds. Name its runs."
        )
    return members or [path]


def _is_consistent(task: TaskRun) -> bool:
    def questions(rows: list[Row]) -> set[int]:
        return set(map(attrgetter("question"), rows))

    def are_whole(originals: list[Row], answered: set[int]) -> bool:
        return len(answered) == len(originals) > 0 and max(answered) < len(task.questions)

    clean = questions(task.clean)
    for cell in task.cells:
        answered = questions(cell.originals) if cell.originals else clean
        if cell.originals and not are_whole(cell.originals, answered):
            return False
        if cell.asked < 1 or not answered.issuperset(map(attrgetter("question"), cell.rows)):
            return False
    return are_whole(task.clean, clean)


def claim_path(out: PathLike | None, model: str, request: str, force: bool) -> Path:
    """Where a run will go. Another run or file there is never replaced unless `force`."""
    if out is None:
        stem = file_label(model.rstrip("/").rpartition("/")[2])
        return _kept_path(f"{stem[:60]}-{request[:8]}")
    path = output_path(out)
    if path.exists() and path.stat().st_size and not force:
        try:
            is_same = _outline(path).request == request
        except InputError:
            is_same = False
        if not is_same:
            raise InputError(f"{path} holds a different run or file. Choose another --out, or add --force.")
    return path


def save_run(run: Run, path: Path, force: bool) -> None:
    if not force and path.exists() and path.stat().st_size:
        earlier = _outline(path)
        if run.failures and not earlier.failures:
            note(f"Kept the complete run that was already at {path}")
            return
        stored = _checksums(earlier)
        if any(stored.get(cell, checksum) != checksum for cell, checksum in _checksums(run).items()):
            raise InputError(f"{path} holds a run on other attacked text. Choose another --out, or add --force.")
    write_atomically(path, msgspec.json.encode(run) + b"\n")
    _SAVED.remember({str(path.absolute()): Listing(run.model, [task.name for task in run.tasks], not run.failures)})
    note(f"Saved the run as {path}")


def _checksums(run: Run | _Outline) -> dict[tuple[str, str], str]:
    return {(task.name, cell.attack.name): cell.checksum for task in run.tasks for cell in task.cells}


def saved_runs() -> dict[str, Listing]:
    return {path: listing for path, listing in _SAVED.everything().items() if Path(path).is_file()}


def _kept_path(name: str) -> Path:
    return home() / "runs" / f"{name.removesuffix('.json')}.json"
