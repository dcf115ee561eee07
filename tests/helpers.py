from mrcbench.benchmark.predictions import predict
from mrcbench.data.examples import Span, SpanExample
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.settings import ReaderSettings, Runtime


def span_example(context, question="What is it?", answer=None, name="q"):
    answers = (Span(answer, context.index(answer)),) if answer else ()
    return SpanExample(id=name, context=context, question=question, answers=answers)


def reader_of(source, batch_tokens=None, **settings):
    return open_reader(source, ReaderSettings(**settings), Runtime("cpu", batch_tokens))


def read(reader, examples, may_abstain=False):
    """Predictions in order, past the cache."""
    queries = [Query.of(example, may_abstain) for example in examples]
    found = {key: one for chunk in reader.read(queries, {}) for key, one in chunk.items()}
    return [found[query.key] for query in queries]


def read_cached(reader, examples, may_abstain=False):
    queries = [Query.of(example, may_abstain) for example in examples]
    found = predict(reader, queries, "test")
    return [found[query.key] for query in queries]


def answers(predictions):
    return [prediction.answer for prediction in predictions]
