"""Checks of the readers that score their answers: heads, and language models by likelihood."""

from functools import partial
from statistics import fmean

from mrcbench.benchmark.predictions import predict
from mrcbench.models.registry import open_reader
from mrcbench.models.runtime.precision import CALIBRATION_QUESTIONS
from mrcbench.models.settings import ReaderSettings, Runtime
from perf.accelerator.bench import Result, require
from perf.accelerator.questions import new_queries, sample, sample_queries
from perf.accelerator.random_models import REPLACEABLE
from perf.accelerator.stock import StockModel, in_batches, span_reader

TIE = 5e-4
"""In logits. Two devices' fp32 differ by less, and TF32 or 16 bits by more."""


def reader_on(device, source, form, batch_tokens=None, **settings):
    reader = open_reader(source, ReaderSettings(**settings), Runtime(device, batch_tokens=batch_tokens))
    return reader.for_task(sample(form))


def read(reader, queries):
    """Past the cache, which would give one device's answers for another's."""
    found = {key: one for chunk in reader.read(queries, {}) for key, one in chunk.items()}
    return [found[query.key] for query in queries]


def require_same_answers(found, expected):
    changed = sum(one.answer != other.answer and other.lead > TIE for one, other in zip(found, expected, strict=True))
    require(not changed, f"{changed} of {len(found):,} answers differ from the reference's, and are no ties")


def require_same_leads(found, expected):
    """Leads show a fault that happens to change none of a few answers. Returns their largest difference."""
    require_same_answers(found, expected)
    pairs = list(zip(found, expected, strict=True))
    gap = max(abs(one.lead - other.lead) for one, other in pairs)
    are_close = all(abs(one.lead - other.lead) < TIE * max(1, other.lead) for one, other in pairs)
    require(are_close, f"leads in fp32 differ from the reference's by up to {gap:.0e}")
    return gap


def our_rate(bench, reader, form, **options):
    """With tokenising, the guard and the cache. As for the stock recipe, the model is loaded already."""
    return bench.rate(lambda count: partial(predict, reader, new_queries(form, count), "reading"), **options)


def stock_rate(bench, work, form):
    work(new_queries(form, 8))
    return bench.rate(lambda count: partial(work, new_queries(form, count)), seconds=1)


def check_reader(bench, kind, form, seconds=4, **settings):
    source, queries = bench.model(kind), sample_queries(form, bench.compared)
    expected, found = (
        read(reader_on(device, source, form, dtype="float32", **settings), queries) for device in ("cpu", bench.device)
    )
    gap = require_same_leads(found, expected)
    reader = reader_on(bench.device, source, form, dtype=bench.dtype(kind), **settings)
    read(reader, queries)
    rate = our_rate(bench, reader, form, seconds=seconds)
    # Only a long job uses low precision.
    further = 0 if bench.is_small else min(1000, max(3 * CALIBRATION_QUESTIONS, int(rate)))
    long_job = read(reader, queries + new_queries(form, further))
    failure = getattr(reader, "local", reader).load().low_precision_failure
    require(not failure, f"it fell back to fp32: {failure}")
    require_same_answers(long_job[: len(queries)], expected)
    stock = _stock_recipe(source, kind, bench.device, reader, settings.get("scoring"))
    share = fmean(bool(one.low_precision) for one in long_job)
    return Result(f"leads within {gap:.0e}; {share:.0%} from 16 bits", rate, stock_rate(bench, stock, form))


def _stock_recipe(source, kind, device, reader, scoring):
    """A function of queries."""
    if kind == "span":
        return span_reader(source, device)
    model = StockModel(source, REPLACEABLE[kind][0], device)
    if kind == "choice":
        return partial(in_batches, model.choose)
    if kind == "yes_no":
        return lambda queries: in_batches(model.classify, [(query.question, query.context) for query in queries])
    if scoring == "letters":
        return lambda queries: in_batches(model.next_token, [prompt_of(reader, query) for query in queries])
    return lambda queries: in_batches(
        model.likelihoods, [(prompt_of(reader, query), f" {option}") for query in queries for option in query.options]
    )


def prompt_of(reader, query):
    return "\n\n".join(reader.texts_shown(query))
