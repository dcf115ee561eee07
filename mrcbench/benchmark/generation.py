"""Making and exporting adversarial sets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from mrcbench.attacks.attack import Attack, Job
from mrcbench.base.errors import InputError, MissingResourceError
from mrcbench.base.files import PathLike, check_writable, write_output
from mrcbench.benchmark.selection import Selection, SelectionOptions, TaskPlan
from mrcbench.benchmark.sets import AdversarialSet, Variant, get_set
from mrcbench.data.writing import as_row, encoder_for
from mrcbench.models.settings import Runtime

if TYPE_CHECKING:
    import pandas


@dataclass
class Generated:
    sets: list[AdversarialSet] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Why each missing set could not be made."""

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame([one.manifest.row() for one in self.sets])


def generate_attacks(*, device: str = "auto", **selection: Unpack[SelectionOptions]) -> Generated:
    """Make the selected sets, or find them in the cache."""
    chosen = Selection(**selection)
    generated = Generated()
    for plan in chosen.plan():
        job = Job(plan.task, chosen.seed, Runtime(device))
        generated.sets += [one for _, one in sets_for(plan, job, generated.failures)]
    return generated


def sets_for(plan: TaskPlan, job: Job, failures: list[str]) -> Iterator[tuple[Attack, AdversarialSet]]:
    """The plan's sets. An attack that lacks a model or data fails alone, and is added to `failures`."""
    for attack in plan.attacks:
        try:
            yield attack, get_set(attack, plan.examples, job)
        except MissingResourceError as error:
            failures.append(f"{attack.name} on {plan.task.name}: {error}")


def export(out: PathLike, *, force: bool = False, device: str = "auto", **selection: Unpack[SelectionOptions]) -> int:
    """Write one task under one attack as .jsonl, .json (SQuAD) or .parquet. Returns the number of rows."""
    path = Path(out)
    encode = encoder_for(path)
    check_writable(path)
    chosen = Selection(**selection)
    plans = chosen.plan()
    if len(plans) != 1 or len(plans[0].attacks) + chosen.names_clean != 1 or not selection.get("attacks"):
        raise InputError("Export takes one task and one attack, as in --task squad --attack charswap (or clean).")
    plan = plans[0]
    variants = [Variant(example, example) for example in plan.examples]
    if plan.attacks:
        variants = get_set(plan.attacks[0], plan.examples, Job(plan.task, chosen.seed, Runtime(device))).variants
    if not variants:
        raise InputError(f"{plan.attacks[0].name} covers no question of {plan.task.name}: there is nothing to export.")
    rows = [as_row(example, source.id, plan.task.has_unanswerable) for source, example in variants]
    write_output(path, encode(rows), force)
    return len(rows)
