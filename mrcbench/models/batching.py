"""Work in pieces: chunks that are stored as they finish, and batches under a token budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mrcbench.base.errors import IncompleteError
from mrcbench.base.progress import note
from mrcbench.models.devices import is_out_of_memory
from mrcbench.models.reader import Query

Item = TypeVar("Item")
Result = TypeVar("Result")


def chunks_of(queries: Iterable[Query], characters: int) -> list[list[Query]]:
    """Chunks of similar passages. Leaving out whole chunks gives the others again, so a run resumes exactly."""
    chunks: list[list[Query]] = []
    room = 0
    for query in sorted(queries, key=lambda query: (-len(query.context), query.context, query.key)):
        if room <= 0:
            chunks.append([])
            room = characters
        chunks[-1].append(query)
        room -= (len(query.context) + len(query.question)) * max(1, len(query.options))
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
    """Runs items longest first, as many at a time as fit the budget, which shrinks when memory runs out."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def run(self, lengths: Sequence[int], work: Callable[[list[int]], Result]) -> Iterator[tuple[list[int], Result]]:
        """Each batch's indices, and what `work` gave for them."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        done = 0
        while done < len(order):
            longest = lengths[order[done]]
            batch = order[done : done + max(1, self.tokens // longest)]
            try:
                result = work(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise IncompleteError(
                        f"Out of memory on a single input of {longest} tokens. Free the device, or use --device cpu."
                    ) from None
                self.tokens = longest * (len(batch) // 2)
                note(f"Out of memory: going on with {self.tokens} tokens a batch.")
                continue
            done += len(batch)
            yield batch, result
