"""A few questions before and after an attack."""

import re
from typing import NamedTuple, Unpack

from mrcbench.base.errors import InputError, finished_together
from mrcbench.benchmark.audit.sampling import drawn_variants
from mrcbench.benchmark.audit.sheets import marked_options, marked_passage
from mrcbench.benchmark.selection import Selection
from mrcbench.benchmark.selection_options import SelectionOptions
from mrcbench.benchmark.sets.generation import attack_jobs
from mrcbench.benchmark.sets.store import Variant
from mrcbench.data.forms.form import form_of
from mrcbench.models.settings import Runtime

_EDIT = re.compile(r"(\[-.*?-\]|\{\+.*?\+\})", re.S)
_KEPT_CHARACTERS = 500
"""On each side of a long stretch that the attack left alone."""


class Preview(NamedTuple):
    task: str
    attack: str
    id: str
    passage: str
    """Edits are marked `[-removed-]` and `{+added+}`, here and in the options."""
    question: str
    attacked_question: str
    options: list[str]
    answer: str
    """The one that is expected after the attack."""


def preview(*, count: int = 3, device: str = "auto", **selection: Unpack[SelectionOptions]) -> list[Preview]:
    """Show a few questions of each task under each attack. Only about as many variants are made as are shown.

    Args:
        count: How many questions to show for each task and attack.
        device: Where the attacks' own models run.
        **selection: The selection, as in `SelectionOptions`.

    Returns:
        The questions, each with its `task`, `attack`, `id`, `passage`, `question`, `attacked_question`, `options`
        and `answer`.
    """
    if count < 1:
        raise InputError(f"The count must be at least 1, not {count}.")
    chosen, shown = Selection(**selection), list[Preview]()
    chosen.limit = chosen.limit or chosen.suite.limit  # The package's lists hold this sample, so no generator runs.
    with attack_jobs(chosen, Runtime(device)) as job_for, finished_together() as going_on:
        for plan in chosen.plan():
            for attack in plan.attacks:
                with going_on():
                    variants = drawn_variants(attack, chosen.sources_for(plan, attack), count, job_for(plan, attack))
                    shown += [_preview(plan.task.name, attack.name, variant) for variant in variants]
    if not shown:
        raise InputError("The selection has no attacked question to show. `generate-attacks` says why it has none.")
    return shown


def _preview(task: str, attack: str, variant: Variant) -> Preview:
    source, changed = variant
    passage = "".join(map(_shortened, _EDIT.split(marked_passage(source, changed))))
    options, answer = marked_options(source, changed), form_of(changed.form).gold_on_sheet(changed)
    return Preview(task, attack, source.id, passage, source.question, changed.question, options, answer)


def _shortened(text: str) -> str:
    if len(text) <= 3 * _KEPT_CHARACTERS or _EDIT.fullmatch(text):
        return text
    return f"{text[:_KEPT_CHARACTERS]} [...] {text[-_KEPT_CHARACTERS:]}"
