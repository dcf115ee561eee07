"""Sharing work among the processes that `accelerate launch` or `torchrun` starts.

Accelerate joins the processes, and torch.distributed carries the messages. Both expect every process to run the same
code on the same files. Here the main process alone touches the caches and the output, so that no file lock has to hold
across machines, and the others are its workers. They get the chunks of a single process, so the results are the same.
"""

import atexit
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, cached_property, wraps
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

from mrcbench.base.errors import IncompleteError
from mrcbench.base.files import temporary_home
from mrcbench.base.hashing import digest
from mrcbench.base.progress import note
from mrcbench.base.rendezvous import everyone_comes, report_lone_call

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_ADDRESS = re.compile(r"0x[0-9a-fA-F]+|cuda:\d+")
"""What differs between the processes in the same arguments."""

_size: int | None = None
"""None outside a call of `on_main_process`."""


class _Job(NamedTuple):
    work: Callable[[Any], Any] | None
    """None repeats the last work, for which the worker may have loaded a model."""
    items: Sequence[Any]


class _Finished(NamedTuple):
    result: Any


def size() -> int:
    """The number of processes that `spread` would use here."""
    return _size or 1


def is_main_process() -> bool:
    return _world_size() == 1 or os.environ["RANK"] == "0"


def on_main_process(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run the function in the main process, with the others as its workers. All return its result.

    A process that the others do not join in the same call runs it alone.
    """

    @wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if _world_size() == 1 or _size:
            return function(*arguments, **options)
        call = digest(function.__name__, _ADDRESS.sub("", repr((arguments, options))))
        if not everyone_comes(call, _world_size(), is_main_process()):
            rank = os.environ["RANK"]
            note(f"Not all {_world_size()} processes made this call, so process {rank} does the work alone.")
            try:
                with _using(1):
                    return function(*arguments, **options)
            finally:
                if is_main_process():
                    report_lone_call()
        _group()
        if not is_main_process():
            return _serve()  # type: ignore[no-any-return]
        with _using(_world_size()):
            result = function(*arguments, **options)
        _scatter([_Finished(result)] * _world_size())
        return result

    return run


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The result of `work` for each item, in order. Each round gives one item to each process."""
    if (processes := size()) == 1:
        yield from map(work, items)
        return
    for start in range(0, len(items), processes):
        own, *others = (items[index : index + 1] for index in range(start, start + processes))
        _scatter([None, *(_Job(None if start else work, some) for some in others)])
        for results in _run_and_gather(work, own):
            if isinstance(results, Exception):
                raise results
            yield from results


Stages = tuple[Callable[[Item], Any], Callable[[Item, Any], Result]]
"""What prepares an item, and what makes the result of the item and its preparation."""


def spread_prefetched(load: Callable[[], Stages[Item, Result]], items: Sequence[Item]) -> Iterator[Result]:
    """As `spread`, while a thread in each process prepares its next item.

    `load` runs once in each process, on the calling thread, since that is the one for which a GPU was chosen.
    """
    # A process finishes an item in the round after it got it, so one more round follows.
    for results in spread(_Prefetcher(load), [*([item] for item in items), *[[]] * size()]):
        yield from results


class _Prefetcher(Generic[Item, Result]):
    def __init__(self, load: Callable[[], Stages[Item, Result]]) -> None:
        self._load = load
        self._begun: list[tuple[Item, Future[Any]]] = []

    @cached_property
    def _stages(self) -> Stages[Item, Result]:
        return self._load()

    @cached_property
    def _thread(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1)

    def __call__(self, upcoming: Sequence[Item]) -> list[Result]:
        """The results for the items of the last call."""
        due, self._begun = self._begun, [(item, self._thread.submit(self._stages[0], item)) for item in upcoming]
        return [self._stages[1](item, prepared.result()) for item, prepared in due]


def _serve() -> Any:
    work = None
    with temporary_home():
        while isinstance(message := _scatter(None), _Job):
            work = message.work or work
            assert work
            _run_and_gather(work, message.items)
    return message.result


def _scatter(messages: list[Any] | None) -> Any:
    """The main process gives a message for each rank, and every process returns its own."""
    import torch

    received = [None]
    with _explaining_lost_process():
        torch.distributed.scatter_object_list(received, messages, src=0, group=_group())
    return received[0]


def _run_and_gather(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """In the main process, each process's results or its error, which the user thus sees only once."""
    import torch

    try:
        with _using(1):  # The others are busy, so work that spreads in its turn stays in this process.
            own: object = [work(item) for item in items]
    except Exception as error:
        own = error
    gathered = [None] * _world_size()
    with _explaining_lost_process():
        torch.distributed.gather_object(own, gathered if is_main_process() else None, dst=0, group=_group())
    return gathered


def _world_size() -> int:
    """Read from the launcher's variables, since Accelerate would import torch and wait for the other processes."""
    return int(os.environ.get("WORLD_SIZE", 1)) if {"RANK", "MASTER_ADDR"} <= os.environ.keys() else 1


@cache
def _group() -> Any:
    import torch
    from accelerate import PartialState

    PartialState(cpu=not torch.cuda.is_available())  # Joins the others, and takes this process's own GPU.
    # Accelerate's own group would time out while the main process downloads, or works alone.
    atexit.register(_leave_group)
    return torch.distributed.new_group(backend="gloo", timeout=timedelta(days=7))


def _leave_group() -> None:
    """End gloo's threads while Python still runs. One that frees a tensor any later aborts the process."""
    import torch

    _group.cache_clear()
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


@contextmanager
def _using(processes: int) -> Iterator[None]:
    global _size
    before, _size = _size, processes
    try:
        yield
    finally:
        _size = before


@contextmanager
def _explaining_lost_process() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise IncompleteError("Another process stopped. The same command resumes the work.") from None
