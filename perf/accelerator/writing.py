"""Checks of what writes text: readers that generate, and the writer behind attacks."""

from functools import partial

from mrcbench.models.language.by_name import open_language_model
from mrcbench.models.language.interface import Request, Sampling
from mrcbench.models.settings import ReaderSettings, Runtime
from perf.accelerator.bench import Result, require
from perf.accelerator.questions import new_queries, sample_queries
from perf.accelerator.random_models import REPLACEABLE
from perf.accelerator.reading import TIE, our_rate, prompt_of, read, reader_on, stock_rate
from perf.accelerator.stock import StockModel, in_batches

_TOKENS = 16
_SAMPLES = 4
_TEMPERATURE = 0.8
_MOST_DIFFERING_SHARE = 0.25
"""A near-tie among the likeliest tokens changes the rest of a sample. That befalls few, and a fault befalls most."""


def check_generating(bench, kind):
    source, head = bench.model(kind, writes=True), REPLACEABLE[kind][0]
    queries = sample_queries("span", bench.compared)
    reader = reader_on(
        bench.device, source, "span", dtype=bench.dtype(kind), chat_template=False, max_new_tokens=_TOKENS
    )
    reference = partial(StockModel(source, head, "cpu").write_until_tie, tokens=_TOKENS, tie=TIE)
    texts = in_batches(reference, [prompt_of(reader, query) for query in queries])
    expected = [text.strip().partition("\n")[0].rstrip() for text in texts]
    require(any(expected), "the CPU's replies are empty, which leaves nothing to compare")
    found = [one.reply.text.strip() for one in read(reader, queries)]
    changed = sum(not text.startswith(start) for text, start in zip(found, expected, strict=True))
    require(not changed, f"{changed} of {len(found)} replies differ from those of transformers on the CPU")
    write = partial(StockModel(source, head, bench.device).write, tokens=_TOKENS)
    return Result(
        f"{sum(map(len, expected)):,} characters alike",
        our_rate(bench, reader, "span"),
        stock_rate(bench, lambda some: in_batches(write, [prompt_of(reader, query) for query in some]), "span"),
    )


def check_writer(bench):
    source, settings = bench.model("seq2seq"), ReaderSettings(dtype=bench.dtype("seq2seq"))
    on_cpu, writer = (open_language_model(source, settings, Runtime(device)) for device in ("cpu", bench.device))
    queries = sample_queries("span", bench.compared)
    expected, found = (
        [{reply.text for reply in some} for some in model.generate(_requests(queries))] for model in (on_cpu, writer)
    )
    total, changed = sum(map(len, expected)), sum(len(one - other) for one, other in zip(expected, found, strict=True))
    require(changed <= _MOST_DIFFERING_SHARE * total, f"{changed} of {total} samples differ from the CPU's")
    options = {"do_sample": True, "temperature": _TEMPERATURE, "top_k": 20, "num_return_sequences": _SAMPLES}
    write = partial(StockModel(source, "Seq2SeqLM", bench.device).write, tokens=_TOKENS, **options)
    return Result(
        f"{total - changed} of {total} samples alike",
        bench.rate(lambda count: partial(writer.generate, _requests(new_queries("span", count)))),
        stock_rate(bench, lambda some: in_batches(write, list(map(_instruction, some))), "span"),
    )


def _instruction(query):
    """The passage's number keeps copies of a question apart."""
    return f"{query.context.split()[0]} Paraphrase the question: {query.question}"


def _requests(queries):
    samples = [Sampling(_TEMPERATURE, seed) for seed in range(_SAMPLES)]
    return [Request.of(_instruction(query), _TOKENS, samples) for query in queries]
