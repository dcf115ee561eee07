"""What an evaluation would ask of its model, and what that would cost."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, Unpack

from mrcbench.base.errors import IncompleteError, InputError
from mrcbench.benchmark.evaluation import open_model, plan_run, readings_of
from mrcbench.benchmark.resuming import Command
from mrcbench.benchmark.runs.layout import Layout
from mrcbench.benchmark.selection import Selection
from mrcbench.benchmark.selection_options import SelectionOptions
from mrcbench.benchmark.sets.generation import make_sets
from mrcbench.data.forms.form import form_of
from mrcbench.data.tasks import Task
from mrcbench.models.language.token_counts import estimated_tokens
from mrcbench.models.reader import Query, Reader
from mrcbench.models.registry import Model

_SHORT_REPLY_TOKENS, _FREE_REPLY_TOKENS = 8, 60
_TOKENS_PER_PRICE = 1_000_000


class CostEstimate(NamedTuple):
    task: str
    requests: int
    prompt_tokens: int
    reply_tokens: int
    cost: float | None


class _Pending(NamedTuple):
    """Queries that a reader is yet to be asked, each a number of times."""

    reader: Reader
    queries: Sequence[Query]
    times: int = 1


def count_requests(
    model: object,
    *,
    reader_settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    resume: bool = False,
    **selection: Unpack[SelectionOptions],
) -> dict[str, int]:
    """Count the inputs that `evaluate` would put to the model, and send none.

    Args:
        model: As for `evaluate`.
        reader_settings: As for `evaluate`.
        device: Where the attacks' own models run.
        resume: Whether to leave out what `evaluate` would take from a call that broke off.
        **selection: The selection, as in `SelectionOptions`.

    Returns:
        The count for each task, by name. A search counts as its whole budget, and an attack that a `writer` is to
        write counts once for each question.
    """
    estimates = estimate_cost(model, reader_settings=reader_settings, device=device, resume=resume, **selection)
    return {estimate.task: estimate.requests for estimate in estimates}


def estimate_cost(
    model: object,
    *,
    price: tuple[float, float] | None = None,
    reply_tokens: int | None = None,
    reader_settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    resume: bool = False,
    **selection: Unpack[SelectionOptions],
) -> list[CostEstimate]:
    """Estimate the tokens and the cost of what `evaluate` would put to the model, and send nothing.

    Args:
        model: As for `evaluate`.
        price: What a million tokens cost in prompts and in replies, such as `(0.15, 0.60)`, in any currency.
        reply_tokens: The tokens of a usual reply, with its reasoning. By default, 60 for an open question and 8 for
            any other, or `max_new_tokens` if that is less.
        reader_settings: As for `evaluate`.
        device: Where the attacks' own models run.
        resume: Whether to leave out what `evaluate` would take from a call that broke off.
        **selection: The selection, as in `SelectionOptions`.

    Returns:
        For each `task`, its `requests` as `count_requests` counts them, their `prompt_tokens` and `reply_tokens`, and
        their `cost`, which is None without a price. What a writer, a solver or a judge is asked is not included.
    """
    if price is not None and not _is_price(price):
        raise InputError("A price is two numbers from 0 up: for a million tokens of prompts, and of replies.")
    if reply_tokens is not None and reply_tokens < 0:
        raise InputError("A reply cannot have fewer than 0 tokens.")
    estimates = []
    for task, pending in _pending(open_model(model, reader_settings, device), Selection(**selection), resume):
        requests = sum(len(queries) * times for _, queries, times in pending)
        sent = sum(
            times * estimated_tokens(chain.from_iterable(map(reader.texts_shown, queries)))
            for reader, queries, times in pending
        )
        written = requests * (_usual_reply_tokens(task, pending[0].reader) if reply_tokens is None else reply_tokens)
        cost = None if price is None else (sent * price[0] + written * price[1]) / _TOKENS_PER_PRICE
        estimates.append(CostEstimate(task.name, requests, sent, written, cost))
    return estimates


def _is_price(given: object) -> bool:
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    return all(isinstance(one, int | float) and 0 <= one < math.inf for one in given)


def _usual_reply_tokens(task: Task, reader: Reader) -> int:
    usual = _FREE_REPLY_TOKENS if form_of(task.form).is_judged else _SHORT_REPLY_TOKENS
    if form_of(task.form).has_candidates and reader.info.settings.get("scoring") == "letters":
        usual = 1
    return min(usual, int(reader.info.settings.get("max_new_tokens", usual)))


def _pending(tested: Model, selection: Selection, resume: bool) -> Iterator[tuple[Task, list[_Pending]]]:
    plan = plan_run(tested, selection)
    attempt = Command([plan], resume).attempt_at(plan)
    for one in plan.tasks:
        budgets = [
            1 + attack.queries * (attack.aimed_at in ("", tested.name)) for attack in one.attacks if attack.queries
        ]
        to_write = [attack for attack in one.attacks if attack.is_written and selection.authors]
        fixed = replace(one, attacks=[attack for attack in one.attacks if not (attack.queries or attack in to_write)])
        (sets,), failures, _ = make_sets(selection, [fixed], tested.runtime)
        if failures:
            raise IncompleteError("\n".join(["The run would be incomplete.", *failures]))
        readings = readings_of(tested, Layout(fixed, sets), attempt).values()
        pending = [_Pending(predictor.reader, predictor.unanswered(some.values())) for predictor, some in readings]
        if unmade := sum(budgets) + len(to_write):  # The clean questions stand in for variants that do not exist yet.
            clean = [Query.of(example, one.task.may_abstain) for example in one.examples]
            pending.append(_Pending(tested.reader(one.task), clean, unmade))
        yield one.task, pending
