"""Reading and writing runs, and remembering where they are."""

import re
from pathlib import Path

import msgspec

from mrcbench.base.cache import Shelf
from mrcbench.base.errors import InputError
from mrcbench.base.files import PathLike, check_writable, home, read_bytes, write_atomically
from mrcbench.benchmark.run import FORMAT, FORMAT_VERSION, Run


class _Header(msgspec.Struct):
    format: str = ""
    version: object = None


class Listing(msgspec.Struct):
    model: str
    tasks: list[str]
    complete: bool


_SAVED = Shelf("runs", Listing)


def load_run(given: PathLike) -> Run:
    """A run from its file, or by the name that it got when saved without --out."""
    path = Path(given).expanduser()
    if not path.exists() and _kept_path(path.name).exists():
        path = _kept_path(path.name)
    if not path.exists():
        raise InputError(f"There is no run {path}. `mrcbench list runs` shows those that were saved.")
    content = read_bytes(path).removeprefix(b"\xef\xbb\xbf")
    try:
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"{path} is not a run. `eval --out` and `score --out` write runs.")
        if header.version != FORMAT_VERSION:
            raise InputError(f"{path} has format version {header.version}. Upgrade mrcbench to read it.")
        run = msgspec.json.decode(content, type=Run)
    except (msgspec.MsgspecError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a whole run ({error}). Make it again with `eval --out`.") from None
    for task in run.tasks:
        answered = {row.question for row in task.clean}
        attacked = {row.question for cell in task.cells for row in cell.rows}
        if not answered or max(answered) >= len(task.questions) or not attacked <= answered:
            raise InputError(f"{path}: the rows of {task.name} do not match its questions. Make the run again.")
    return run


def claim_path(out: PathLike | None, model: str, request: str, force: bool) -> Path:
    """Where a run will go. Another run or file there is never replaced unless `force`."""
    if out is None:
        stem = re.sub(r"[^\w.-]+", "_", model.rstrip("/").rpartition("/")[2], flags=re.ASCII)
        return _kept_path(f"{stem[:60]}-{request[:8]}")
    path = Path(out).expanduser()
    check_writable(path)
    if path.exists() and path.stat().st_size and not force:
        try:
            is_same = load_run(path).request == request
        except InputError:
            is_same = False
        if not is_same:
            raise InputError(f"{path} holds a different run or file. Choose another --out, or add --force.")
    return path


def save_run(run: Run, path: Path) -> None:
    write_atomically(path, msgspec.json.encode(run) + b"\n")
    _SAVED.put({str(path.absolute()): Listing(run.model, [task.name for task in run.tasks], not run.failures)})


def saved_runs() -> dict[str, Listing]:
    return {path: listing for path, listing in _SAVED.everything().items() if Path(path).is_file()}


def _kept_path(name: str) -> Path:
    return home() / "runs" / f"{name.removesuffix('.json')}.json"
