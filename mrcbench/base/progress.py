"""Progress and notes. Both go to standard error, so that results can be piped."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

note = logging.getLogger("mrcbench").warning


@contextmanager
def progress(description: str, total: int, unit: str = "questions") -> Iterator[Callable[[int], object]]:
    """Yield a function that counts finished work. Work that lasts shows its rate and the time left."""
    from tqdm import tqdm

    seconds_between_updates = 0.5 if sys.stderr.isatty() else 5
    with tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=1,
        mininterval=seconds_between_updates,
        miniters=1,
        smoothing=0,
    ) as bar:
        yield bar.update
