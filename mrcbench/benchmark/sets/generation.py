"""Making and exporting adversarial sets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack

from mrcbench.attacks.attack import Attack, Job, Victim
from mrcbench.attacks.generators import unload_generators
from mrcbench.attacks.wrappers import without_victim
from mrcbench.base import distributed
from mrcbench.base.errors import InputError, MissingResourceError, finished_together
from mrcbench.base.files import PathLike, output_path, write_outputs
from mrcbench.base.hashing import digest
from mrcbench.base.memory import collecting_seldom
from mrcbench.base.packages import explaining_missing_packages
from mrcbench.base.progress import note
from mrcbench.benchmark.predictions import Attempt
from mrcbench.benchmark.selection import Selection, TaskPlan
from mrcbench.benchmark.selection_options import SelectionOptions
from mrcbench.benchmark.sets.edit_lists import packed, read_edit_lists
from mrcbench.benchmark.sets.importing import import_set
from mrcbench.benchmark.sets.store import (
    REJECTED,
    AdversarialSet,
    Variant,
    get_set,
)
from mrcbench.benchmark.sets.victims import ReaderVictim
from mrcbench.benchmark.sets.writing import open_authors
from mrcbench.data.formats.export import as_row, encoder_for
from mrcbench.models.registry import Model
from mrcbench.models.settings import Runtime

if TYPE_CHECKING:
    import pandas

Sets = list[tuple[Attack, AdversarialSet]]


@dataclass
class Generated:
    sets: list[AdversarialSet]
    failures: list[str]
    """Why each missing set could not be made."""

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame([one.manifest.row() for one in self.sets])


@distributed.on_main_process
@collecting_seldom()
def generate_attacks(
    *,
    edit_lists: PathLike | None = None,
    pack: PathLike | None = None,
    afresh: bool = False,
    force: bool = False,
    device: str = "auto",
    **selection: Unpack[SelectionOptions],
) -> Generated:
    """Make the selected adversarial sets, or find them in the cache.

    Args:
        edit_lists: An edit list, or a folder of them, to rebuild the sets from, so that no attack has to run.
        pack: A folder to write the sets to as well, as edit lists.
        afresh: If true, the attacks run even where an edit list, the package's or an imported one, holds the set.
        force: If true, different files in `pack` are replaced.
        device: The device that the attacks' own models run on. By default, the best one at hand is used.
        **selection: The selection, as in `SelectionOptions`.

    Returns:
        An object whose `sets` holds a set for each task and attack, and whose `to_pandas()` describes them in a table.
        If an attack lacked its model or data, `failures` says so, and its set is missing.
    """
    chosen = Selection(**selection)
    plans = chosen.plan()
    if edit_lists:
        lists = read_edit_lists(edit_lists)
        imported = [[(attack, import_set(lists, chosen, plan, attack)) for attack in plan.attacks] for plan in plans]
        made = MadeSets(imported, [], [])
    else:
        made = make_sets(chosen, plans, Runtime(device), afresh=afresh)
        made.finish()
    if pack:
        files = (
            packed(one, plan.attacked.task) for plan, sets in zip(plans, made.sets, strict=True) for _, one in sets
        )
        write_outputs({output_path(Path(pack, name)): content for name, content in files}, force)
    return Generated([one for sets in made.sets for _, one in sets], made.failures)


class MadeSets(NamedTuple):
    sets: list[Sets]
    """For each plan."""
    failures: list[str]
    """Why each missing set could not be made."""
    victims: list[Victim]

    def finish(self) -> None:
        """Call when all that the searches were for is safely stored."""
        for victim in self.victims:
            victim.finish()


def make_sets(
    selection: Selection,
    plans: Sequence[TaskPlan],
    runtime: Runtime,
    tested: Model | None = None,
    attempt: Attempt | None = None,
    afresh: bool = False,
) -> MadeSets:
    """Each plan's sets. An attack that lacks a model or data fails alone."""
    made = MadeSets([[] for _ in plans], [], [])
    with attack_jobs(selection, runtime, tested, attempt) as job_for, finished_together() as going_on:
        for plan, sets in zip(plans, made.sets, strict=True):
            for attack in plan.attacks:
                try:
                    job = replace(job_for(plan, attack), is_afresh=afresh)
                    sources = selection.sources_for(plan, attack)
                    with going_on(), explaining_missing_packages():
                        sets.append((attack, get_set(attack, sources, job, selection.rejected)))
                    made.victims.extend(filter(None, [job.victim]))
                except MissingResourceError as error:
                    if selection.takes_all_attacks and (attack.is_borrowed or attack.is_written):
                        note(f"Leaving out {attack.name}, which is not at hand.")
                    else:
                        made.failures.append(f"{attack.name} on {plan.task.name}: {error}")
    if selection.rejected and not any(REJECTED in one.manifest.declined for sets in made.sets for _, one in sets):
        note("The audit rejected no question of these sets. Was it made with the same attack, settings and seed?")
    return made


@contextmanager
def attack_jobs(
    selection: Selection, runtime: Runtime, tested: Model | None = None, attempt: Attempt | None = None
) -> Iterator[Callable[[TaskPlan, Attack], Job]]:
    """Yield what makes an attack's job on a task. The models that attacks load are loaded once, and freed at the end.

    A search queries the model that it is aimed at, or else the one under test.
    """
    models = {"": tested, tested.name: tested} if tested else {}
    authors = open_authors(selection, runtime, tested)

    def job_for(plan: TaskPlan, attack: Attack) -> Job:
        plan = plan.attacked
        if attack.is_written:
            return Job(plan.task, selection.seed, runtime, authors=authors)
        if attack.aimed_at and attack.aimed_at not in models:
            models[attack.aimed_at] = Model(attack.aimed_at, {}, runtime)
        if not attack.queries or not (model := models.get(attack.aimed_at)):
            return Job(plan.task, selection.seed, runtime)
        request = digest(plan.identity, without_victim(attack.name), attack.version, attack.settings, selection.seed)
        victim = ReaderVictim(model.name, model.reader(plan.task), plan.task, request, attempt or Attempt.new())
        return Job(plan.task, selection.seed, runtime, victim)

    try:
        yield job_for
    finally:
        unload_generators()  # A batch model has to read its folder again next time.
    for model in models.values():
        if model is not tested:
            model.unload()
    list(distributed.spread(unload_generators, range(distributed.size())))


@collecting_seldom()
def export(out: PathLike, *, force: bool = False, device: str = "auto", **selection: Unpack[SelectionOptions]) -> int:
    """Write one task under one attack to a file.

    Args:
        out: The file to write. Its name ends in .jsonl, .json (for SQuAD's format) or .parquet.
        force: If true, an existing file is replaced.
        device: The device that the attacks' own models run on. By default, the best one at hand is used.
        **selection: The selection, as in `SelectionOptions`. It names one task and one attack, which may be "clean".

    Returns:
        The number of rows that were written.

    Raises:
        InputError: If the selection is not one task and one attack, or if the attack covers no question.
    """
    path = output_path(out)
    encode = encoder_for(path)
    chosen = Selection(**selection)
    plans = chosen.plan()
    if len(plans) != 1 or len(plans[0].attacks) + chosen.names_clean != 1 or not selection.get("attacks"):
        raise InputError("Export takes one task and one attack, as in --task squad --attack charswap (or clean).")
    plan = plans[0]
    variants = [Variant(example, example) for example in plan.attacked.examples]
    for attack in plan.attacks:
        with attack_jobs(chosen, Runtime(device)) as job_for:
            job = job_for(plan, attack)
            made = get_set(attack, chosen.sources_for(plan, attack), job, chosen.rejected)
        if job.victim:
            job.victim.finish()
        # A published set's originals go with it, unless the clean export has them.
        clean_ids = {example.id for example in plan.examples}
        variants = [Variant(source, source) for source in made.sources if source.id not in clean_ids] + made.variants
        if not made.variants:
            raise InputError(f"{attack.name} covers no question of {plan.task.name}: there is nothing to export.")
    has_unanswerable = plan.task.has_unanswerable or not all(example.gold for _, example in variants)
    rows = [as_row(plan.posed(example), plan.posed(source), has_unanswerable) for source, example in variants]
    write_outputs({path: encode(rows)}, force)
    return len(rows)
