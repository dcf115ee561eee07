"""Several batches at once, each on its own cores, so that no core waits for another at the end of each operation."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

import torch

from mrcbench.models.runtime.cpu import onednn

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_BATCHES_FOR_A_STREAM = 3
"""With fewer, too many cores would stand idle during the last ones."""


def stream_count(batches: int) -> int:
    """The most streams that share the cores evenly and all have enough to do."""
    cores = torch.get_num_threads()
    most = max(1, min(cores, batches // _BATCHES_FOR_A_STREAM))
    return max(count for count in range(1, most + 1) if cores % count == 0)


def in_streams(work: Callable[[Batch], Result], batches: Sequence[Batch], streams: int) -> list[Result]:
    cores = torch.get_num_threads()
    threads = ThreadPoolExecutor(streams, initializer=torch.set_num_threads, initargs=(cores // streams,))
    # This setting is the whole process's, so the streams must not turn it off for each other.
    multiplying = onednn.multiplying() if onednn.multiplies_in_fp32() else nullcontext()
    with multiplying, onednn.small_kernel_caches():  # Each thread has a kernel cache of its own.
        try:
            return list(threads.map(work, batches))
        finally:
            threads.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)
