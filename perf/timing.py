"""What the benchmarks share."""

import os
import tempfile
import time
from contextlib import contextmanager

from tabulate import tabulate


def timed(work, *arguments, **options):
    """The result of the call, and its seconds."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return result, time.perf_counter() - start


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MRCBENCH_HOME"] = folder
        yield


def show(rows, headers):
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".2f"), flush=True)
