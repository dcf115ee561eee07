"""Work in pieces: chunks that are stored as they finish, and batches under a token budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple, TypeVar

from mrcbench.base.errors import IncompleteError
from mrcbench.base.progress import note
from mrcbench.models.reader import Query

Item = TypeVar("Item")
Result = TypeVar("Result")

_SHARED_BEGINNING = 32
"""Passages that agree in so many characters are taken for copies of one."""


class Workload(NamedTuple):
    """What a question costs a model."""

    reads_each_option: bool = False
    shares_prefixes: bool = False
    """Whether a beginning that inputs have in common is computed once."""


def chunks_of(queries: Iterable[Query], characters: int, workload: Workload) -> list[list[Query]]:
    """Chunks of passages that begin alike where that saves work, or else of similar length, which saves padding.

    Leaving out whole chunks gives the others again, so a run resumes exactly.
    """
    ordered = sorted(queries, key=lambda query: (query.context, query.key))
    if not workload.shares_prefixes:
        ordered.sort(key=lambda query: -len(query.context))
    compared = _SHARED_BEGINNING if workload.shares_prefixes else None
    chunks: list[list[Query]] = []
    room = 0
    for _, related in groupby(ordered, lambda query: query.context[:compared]):
        for index, query in enumerate(related):
            # A passage stays whole, unless it has more questions than a further chunk holds.
            if room <= (-characters if index else 0):
                chunks.append([])
                room = characters
            chunks[-1].append(query)
            passes = max(1, len(query.options)) if workload.reads_each_option else 1
            room -= (len(query.context) + len(query.question)) * passes + sum(map(len, query.options))
    # Long and short chunks alternate, so that the estimate of the time left holds.
    return sorted(chunks, key=lambda chunk: chunk[0].key)


def prefetched(prepare: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, while a thread works on the next."""
    with ThreadPoolExecutor(1) as thread:
        upcoming = thread.submit(prepare, items[0]) if items else None
        for index, item in enumerate(items, 1):
            assert upcoming
            result = upcoming.result()
            upcoming = thread.submit(prepare, items[index]) if index < len(items) else None
            yield item, result


class Batcher:
    """Runs as many items at a time as fit a budget of tokens, which shrinks when memory runs out."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def consume(
        self, count: int, size: Callable[[int, int], int], work: Callable[[int, int], Result]
    ) -> Iterator[tuple[int, int, Result]]:
        """`work(start, end)` over `count` items. `size(start, budget)` says how many make the next batch."""
        from mrcbench.models.runtime.devices import is_out_of_memory

        start = 0
        while start < count:
            end = min(count, start + max(1, size(start, self.tokens)))
            try:
                result = work(start, end)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if end - start == 1 or self.tokens == 1:
                    raise IncompleteError(
                        "Out of memory on a single input. Free the device, or use --device-map auto or --device cpu."
                    ) from None
                self.tokens //= 2
                note(f"Out of memory: going on with {self.tokens} tokens a batch.")
                continue
            yield start, end, result
            start = end

    def run(self, lengths: Sequence[int], work: Callable[[list[int]], Result]) -> Iterator[tuple[list[int], Result]]:
        """Padded batches, longest first: each one's indices, and what `work` gave for them."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        batches = self.consume(
            len(order), lambda start, budget: budget // lengths[order[start]], lambda start, end: work(order[start:end])
        )
        return ((order[start:end], result) for start, end, result in batches)

    def map(self, lengths: Sequence[int], work: Callable[[list[int]], Sequence[Result]]) -> list[Result]:
        """One result for each item, in the items' order."""
        found = {
            index: one for batch, results in self.run(lengths, work) for index, one in zip(batch, results, strict=True)
        }
        return [found[index] for index in range(len(lengths))]
