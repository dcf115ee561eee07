"""What the caches hold, and freeing it. Runs and trained models are the user's, and are never removed."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mrcbench.base import cache
from mrcbench.base.errors import InputError, unknown
from mrcbench.base.files import home
from mrcbench.benchmark.selection import several

_DAY = 86_400


class _Kind(NamedTuple):
    tables: tuple[str, ...] = ()
    """The first word of their names."""
    files: str = ""


_PRUNABLE = {
    "predictions": _Kind(("predictions", "replies", "verdicts"), "graded/*.jsonl"),
    "sets": _Kind(("outcomes", "searches", "writings"), "sets/*.jsonl.gz"),
    "downloads": _Kind(files="downloads/[!.]*"),
    "leftovers": _Kind(("probes",), "*/.*.partial"),
}
_KINDS = _PRUNABLE | {"runs": _Kind(files="runs/*.json")}


def _contents(kind: _Kind) -> tuple[list[cache.TableSize], list[Path]]:
    tables = [table for table in cache.table_sizes() if table.name.partition(" ")[0] in kind.tables]
    return tables, [file for file in home().glob(kind.files) if file.is_file()] if kind.files else []


def cache_size() -> dict[str, int]:
    """Measure what the cache's folder holds.

    Returns:
        The number of bytes for each of "predictions", "sets", "downloads", "leftovers" and "runs". The key "total"
        gives the size of the whole folder, which includes the database's own overhead.
    """
    sizes = {}
    for name, kind in _KINDS.items():
        tables, files = _contents(kind)
        sizes[name] = sum(table.bytes for table in tables) + sum(file.stat().st_size for file in files)
    return sizes | {"total": sum(file.stat().st_size for file in home().rglob("*") if file.is_file())}


def prune_cache(kinds: str | Sequence[str] = (), *, older_than: float = 0) -> int:
    """Free space in the cache. Runs and trained models are never removed.

    What killed commands left behind is removed too, once it is a day old and as old as `older_than`.

    Args:
        kinds: One or more of "predictions", "sets", "downloads" and "leftovers".
        older_than: Only what was last written at least this many days ago is removed.

    Returns:
        The number of bytes that were freed.

    Raises:
        InputError: If a kind is unknown, or the age is negative.
    """
    for name in set(several(kinds)) - _PRUNABLE.keys():
        raise unknown("kind to prune", name, _PRUNABLE)
    if not older_than >= 0:
        raise InputError(f"The age is in days, from 0, not {older_than}.")
    before, dropped = cache_size()["total"], []
    # A younger leftover may belong to a command that is still running.
    for name, days in ({"leftovers": max(1, older_than)} | dict.fromkeys(several(kinds), older_than)).items():
        tables, files = _contents(_PRUNABLE[name])
        newest = time.time() - days * _DAY
        dropped += [table.name for table in tables if table.written <= newest]
        for file in files:
            if file.stat().st_mtime <= newest:
                file.unlink(missing_ok=True)
    cache.drop_tables(dropped)  # Last, since it needs some of the space that the files took.
    cache.compact()
    return max(0, before - cache_size()["total"])
