"""Running an attack over questions, and checking what it returns."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from mrcbench.attacks.attack import Attack, AttackInfo, Declined, Job, Outcome
from mrcbench.attacks.edits import FIELDS, Change, Edit, EditError, apply_change
from mrcbench.attacks.generators import in_chunks
from mrcbench.base import distributed
from mrcbench.base.cache import CacheTable
from mrcbench.base.errors import InputError, finished_together
from mrcbench.base.hashing import digest
from mrcbench.base.progress import note, progress
from mrcbench.base.source import SOURCE_HASH
from mrcbench.data.examples import Example
from mrcbench.data.languages.detection import identifier_version, is_foreign
from mrcbench.data.tasks import Task

_FOREIGN_KEYS = CacheTable("outcomes of language checks", list[str])


def changes_in(outcome: Outcome) -> list[Change]:
    return [] if isinstance(outcome, Declined) else [change for change in outcome if not change.is_empty]


def identity_of(attack: Attack, job: Job) -> tuple[str, int, dict[str, Any], int]:
    """What can be known of a set without the models behind it."""
    return attack.name, attack.version, attack.settings, job.seed if attack.is_seeded else 0


def attack_info(attack: Attack, job: Job) -> AttackInfo:
    depends_on = digest(attack.depends_on(job) if attack.understands(job.task) else "another language")
    found_against = job.victim.name if job.victim else ""
    return AttackInfo(*identity_of(attack, job), depends_on, found_against, str(job.authors or ""))


def foreign_keys(attack: Attack, sources: Sequence[Example], job: Job) -> list[str]:
    """The questions of a mostly English file that an English-only attack declines."""
    if not attack.english_only or job.task.is_language_known:
        return []
    key = digest(SOURCE_HASH, identifier_version(), [one.key for one in sources])
    if (keys := _FOREIGN_KEYS.get([key]).get(key)) is None:
        keys = sorted({one.key for one in sources if is_foreign(one.context) or is_foreign(one.question)})
        _FOREIGN_KEYS.remember({key: keys})
    return keys


def make_outcomes(attack: Attack, sources: Sequence[Example], job: Job) -> dict[str, Outcome]:
    """Each question's checked outcome, by content hash."""
    distinct = {source.key: source for source in sources}
    if not attack.understands(job.task):
        note(f"{attack.name} works on English only, so it declines {job.task.name}.")
        return dict.fromkeys(distinct, Declined("not English"))
    if attack.is_retired:
        raise InputError(
            f"{attack.name}.v{attack.version} is an earlier version, which can no longer be made, and no stored set "
            f"holds it for these questions of {job.task.name}. Take it from edit lists with `generate-attacks --from`, "
            "or leave out the version to use the newest."
        )
    table: CacheTable[Outcome] = CacheTable(f"outcomes {digest(attack_info(attack, job))}", Outcome)  # type: ignore[arg-type]
    outcomes = table.get(distinct) if attack.is_costly else {}
    outcomes |= {key: declined for key, source in distinct.items() if (declined := attack.declines(source))}
    outcomes |= dict.fromkeys(foreign_keys(attack, sources, job), Declined("not English"))
    pending = [source for key, source in distinct.items() if key not in outcomes]
    with progress(f"{attack.name} on {job.task.name}", len(pending)) as advance:
        for chunk in _chunks(attack, pending, job):
            kept = {key: checked(attack, distinct[key], outcome) for key, outcome in chunk.items()}
            if attack.is_costly:
                table.put(kept)
            outcomes |= kept
            advance(len(chunk))
    return outcomes


def _chunks(attack: Attack, sources: list[Example], job: Job) -> Iterator[dict[str, Outcome]]:
    if not attack.is_costly or attack.is_written:
        yield from attack.generate(sources, job)
        return
    generate, chunks = partial(_generate_chunk, attack, job, attack.depends_on(job)), list(in_chunks(sources))
    if distributed.size() > 1:
        yield from distributed.spread(generate, chunks)
        return
    with finished_together() as going_on:
        for chunk in chunks:
            with going_on():
                yield generate(chunk)


def _generate_chunk(attack: Attack, job: Job, depends_on: object, sources: list[Example]) -> dict[str, Outcome]:
    if not distributed.is_main_process() and attack.depends_on(job) != depends_on:
        raise InputError(f"The processes hold different copies of the models of {attack.name}. Give all the same ones.")
    return {key: outcome for chunk in attack.generate(sources, job) for key, outcome in chunk.items()}


def checked(attack: Attack, source: Example, outcome: Outcome) -> Outcome:
    """Only distinct changes that alter what the reader sees, and that keep the gold spans."""
    if isinstance(outcome, Declined):
        return outcome
    if not isinstance(outcome, list | tuple) or not all(map(_is_well_formed, outcome)):
        raise InputError(
            f"{attack.name} returned {outcome!r:.200}. An attack returns Declined, or a list of Change, "
            f"whose edits are of the field {' or '.join(map(repr, FIELDS))}."
        )
    seen = {(source.context, source.question, source.options)}
    kept = []
    reason = "nothing to change"
    for change in outcome:
        try:
            variant = apply_change(source, change, source.id)
        except EditError:
            reason = "edits overlap or destroy a gold span"
            continue
        text = (variant.context, variant.question, variant.options)
        if not variant.context.strip() or not variant.question.strip():
            reason = "nothing would be left"
        elif text not in seen:
            if not attack.protocol and not change.point:  # Published scorers and curves count repeated rows.
                seen.add(text)
            kept.append(change)
        elif change.point:
            kept.append(Change(point=change.point))
    return kept if changes_in(kept) else Declined(reason)


def _is_well_formed(change: object) -> bool:
    return isinstance(change, Change) and all(isinstance(edit, Edit) and edit.field in FIELDS for edit in change.edits)


def remade(attack: Attack, made_by: AttackInfo, sources: Sequence[Example], task: Task) -> dict[str, Outcome]:
    """The outcomes behind a stored run, if that takes no model, and the attack is still the one that made them."""
    # A run's own settings are never used: they may name code or a model.
    is_same = (attack.version, attack.settings) == (made_by.version, made_by.settings)
    takes_model = attack.is_costly or made_by.written_by
    return make_outcomes(attack, sources, Job(task, made_by.seed)) if is_same and not takes_model else {}
