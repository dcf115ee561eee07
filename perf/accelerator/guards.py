"""Checks of what keeps answers right when 16 bits or the memory fall short."""

import gc
import logging.handlers
import resource
from contextlib import contextmanager

import psutil
import torch

from perf.accelerator.bench import Result, require
from perf.accelerator.questions import new_queries
from perf.accelerator.reading import read, reader_on, require_same_answers, require_same_leads

_SPARE_BYTES = 300 << 20
_QUESTIONS_BEYOND_MEMORY = 48
"""In one batch, their activations in the wide model take over twice the spare bytes."""


def check_precision_guard(bench):
    """The CPU could not read enough questions in time, so it vouches for the device's fp32, and that for the guard."""
    number = 400 if bench.is_small else 4000
    tally, found = _guarded_reading(bench, bench.model("span"), number)
    if tally is None:
        return Result("the device has no 16-bit type")
    require(any(one.low_precision for one in found), "no answer came from low precision")
    return Result(f"{number:,} answers alike; {tally.redone:,} of {tally.rough:,} redone in fp32")


def check_overflow(bench):
    _, found = _guarded_reading(bench, bench.model("overflowing"), 400)
    return Result(f"{len(found)} answers alike; {sum(bool(one.low_precision) for one in found)} from 16 bits")


def _guarded_reading(bench, source, number):
    queries = new_queries("span", number)
    exact = read(reader_on(bench.device, source, "span", dtype="float32"), queries)
    on_cpu = read(reader_on("cpu", source, "span", dtype="float32"), queries[: bench.compared])
    require_same_leads(exact[: bench.compared], on_cpu)
    reader = reader_on(bench.device, source, "span")
    reading = reader.load()
    if bench.is_small:  # So small a model gains nothing from 16 bits.
        reading.network.low_precision_cost = 0.0
    found = read(reader, queries)
    require_same_answers(found, exact)
    return reading.tally if reading.network.low_precision else None, found


def check_out_of_memory(bench, spare_bytes=_SPARE_BYTES):
    source, queries = bench.model("wide"), new_queries("span", _QUESTIONS_BEYOND_MEMORY)
    expected = read(reader_on("cpu", source, "span", dtype="float32"), queries)
    reader = reader_on(bench.device, source, "span", batch_tokens=1 << 14, dtype="float32")
    read(reader, queries[:1])
    with _notes() as notes, _memory_limit(torch.device(bench.device), spare_bytes):
        found = read(reader, queries)
    failures = sum("Out of memory" in note.getMessage() for note in notes)
    require(failures, "no allocation failed, so the recovery was not tried")
    require_same_leads(found, expected)
    return Result(f"{len(found)} answers alike after {failures} failed allocations")


@contextmanager
def _memory_limit(device, spare_bytes):
    """The allocator refuses this process more than `spare_bytes`. The machine's memory is never exhausted."""
    if device.type == "cuda":
        gc.collect()  # Earlier models, if freed under the limit, would add to the spare bytes.
        torch.cuda.empty_cache()
        total = torch.cuda.get_device_properties(device).total_memory
        limit, usual = (torch.cuda.memory_reserved() + spare_bytes) / total, 1.0
        set_limit = torch.cuda.set_per_process_memory_fraction
    else:
        usual, hard = resource.getrlimit(resource.RLIMIT_AS)
        limit = psutil.Process().memory_info().vms + spare_bytes

        def set_limit(soft):
            resource.setrlimit(resource.RLIMIT_AS, (soft, hard))

    set_limit(limit)
    try:
        yield
    finally:
        set_limit(usual)


@contextmanager
def _notes():
    logger, handler = logging.getLogger("mrcbench"), logging.handlers.BufferingHandler(1000)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
