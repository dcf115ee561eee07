import mrcbench
from mrcbench.benchmark.predictions import predict
from mrcbench.data.examples import Span, SpanExample
from mrcbench.data.forms.form import form_of
from mrcbench.data.forms.grading import Submission
from mrcbench.data.tasks import Task
from mrcbench.models.reader import Query
from mrcbench.models.registry import open_reader
from mrcbench.models.settings import ReaderSettings, Runtime


def span_example(context, question="What is it?", answer=None, name="q"):
    answers = (Span(answer, context.index(answer)),) if answer else ()
    return SpanExample(id=name, context=context, question=question, answers=answers)


def grade(example, answer, may_abstain=False, rule="squad", lure=None):
    return form_of(example.form).grader(rule).grade([Submission(example, answer, may_abstain, lure)])[0]


def reader_of(source, batch_tokens=None, **settings):
    return open_reader(source, ReaderSettings(**settings), Runtime("cpu", batch_tokens=batch_tokens))


def read(reader, examples, may_abstain=False):
    """Predictions in order, past the cache."""
    reader = reader.for_task(Task(name="own", examples=examples, has_unanswerable=may_abstain))
    queries = [Query.of(example, may_abstain) for example in examples]
    found = {key: one for chunk in reader.read(queries, {}) for key, one in chunk.items()}
    return [found[query.key] for query in queries]


def read_cached(reader, examples, may_abstain=False):
    queries = [Query.of(example, may_abstain) for example in examples]
    found = predict(reader, queries, "test")
    return [found[query.key] for query in queries]


def notes(caplog):
    return [record.message for record in caplog.records if record.name == "mrcbench"]


def answers(predictions):
    return [prediction.answer for prediction in predictions]


def attacked(tasks, attack, seed=0, limit=None, **settings):
    """The set of an attack on a task, a task's name or a list of examples."""
    tasks = Task(name="own", examples=tasks) if isinstance(tasks, list) else tasks
    settings = {f"{attack}.{name}": value for name, value in settings.items()}
    generated = mrcbench.generate_attacks(tasks=tasks, attacks=attack, seed=seed, limit=limit, settings=settings)
    assert not generated.failures
    return generated.sets[0]
