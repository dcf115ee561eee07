"""Any number of distinct questions, from the packaged sample."""

from dataclasses import replace
from functools import cache
from itertools import count, islice

import mrcbench
from mrcbench.models.reader import Query

_copies = count(1)


@cache
def sample(form):
    return mrcbench.load_task(f"sample_{form}")


def sample_queries(form, number):
    """From all over the sample, so that their lengths differ."""
    examples = sample(form).examples
    return [Query.of(example, False) for example in examples[:: max(1, len(examples) // number)][:number]]


def new_queries(form, number):
    """With passages that no cache has seen. As in real tasks, a few questions share each."""
    queries = (
        replace(Query.of(example, False), context=f"{copy}. {example.context}")
        for copy in _copies
        for example in sample(form).examples
    )
    return list(islice(queries, number))
