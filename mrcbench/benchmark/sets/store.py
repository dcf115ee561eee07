"""Adversarial sets: made once, and kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mrcbench.attacks.attack import Attack, AttackInfo, Declined, Job, Outcome
from mrcbench.attacks.edits import Change, apply_change
from mrcbench.attacks.outcomes import attack_info, changes_in, foreign_keys, identity_of, make_outcomes
from mrcbench.attacks.wrappers import without_victim
from mrcbench.base.errors import InputError
from mrcbench.base.hashing import digest
from mrcbench.benchmark.sets.files import (
    Manifest,
    decode_outcomes,
    encode_outcomes,
    read_encoded_set,
    read_set,
    set_path,
    stored_sets,
    write_set,
)
from mrcbench.benchmark.sets.shipped import shipped_set
from mrcbench.data.examples import Example
from mrcbench.data.text import word_count

REJECTED = "rejected in an audit"


class Variant(NamedTuple):
    source: Example
    example: Example


@dataclass(frozen=True)
class AdversarialSet:
    manifest: Manifest
    path: Path
    sources: Sequence[Example]
    content: dict[str, Outcome] | bytes = field(repr=False, compare=False)
    """The outcomes, or its file's body, which is decoded only if they are needed."""

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return decode_outcomes(self.path, self.content) if isinstance(self.content, bytes) else self.content

    @cached_property
    def readings(self) -> list[tuple[Variant, Change]]:
        """The variants, and the clean question at each point of a curve that leaves it as it is."""
        name = self.manifest.attack.name
        return [
            (
                Variant(
                    source, source if one.is_empty else apply_change(source, one, variant_id(source, name, one, number))
                ),
                one,
            )
            for source in self.sources
            if not isinstance(outcome := self.outcomes[source.key], Declined)
            for number, one in enumerate(outcome, 1)
        ]

    @cached_property
    def variants(self) -> list[Variant]:
        return [variant for variant, change in self.readings if not change.is_empty]

    def upstream_ids(self) -> dict[str, str]:
        """The ids that a published set gave its variants, by ours."""
        return {variant.example.id: change.upstream_id for variant, change in self.readings if change.upstream_id}

    def changes(self, source: Example) -> list[Change]:
        return changes_in(self.outcomes[source.key])


def variant_id(source: Example, attack: str, change: Change, number: int = 1) -> str:
    """The hash keeps answers to one seed's variants from being scored against another's."""
    return f"{source.id}:{without_victim(attack)}:{digest(change)[:6]}" + (f":{number}" if number > 1 else "")


def get_set(
    attack: Attack, sources: Sequence[Example], job: Job, rejected: frozenset[str] = frozenset()
) -> AdversarialSet:
    """The cached set, or else a new one. It leaves out the variants whose content hashes are `rejected`."""
    imported = listed(attack, sources, job)
    found = imported or (_cached(attack, sources, job) if attack.is_retired else None)
    info = found[0].attack if found else attack_info(attack, job)
    key = [info, job.task.name, sorted(source.key for source in sources), sorted(rejected)]
    key += [] if found else foreign_keys(attack, sources, job)
    path = set_path(job.task.name, attack.name, digest(*key, imported[0].checksum) if imported else digest(*key))
    if stored := read_encoded_set(path):
        return AdversarialSet(stored[0], path, sources, stored[1])
    outcomes = found[1] if found else make_outcomes(attack, sources, job)
    if rejected:
        outcomes = {source.key: _without(rejected, source, outcomes[source.key]) for source in sources}
    made, body = assemble(job.task.name, info, sources, outcomes, path)
    write_set(path, made.manifest, body)
    return made


def listed(attack: Attack, sources: Sequence[Example], job: Job) -> tuple[Manifest, dict[str, Outcome]] | None:
    """The edit list that stands in for the attack: one that the user imported, or else one of the package's."""
    if job.authors or job.is_afresh:
        return None
    return _imported(attack, sources, job) or shipped_set(attack, sources, job)


def _imported(attack: Attack, sources: Sequence[Example], job: Job) -> tuple[Manifest, dict[str, Outcome]] | None:
    if not (path := imported_path(attack, job)).exists():
        return None
    if not (imported := read_set(path)):
        raise InputError(f"{path} is damaged. Repeat `generate-attacks --from`, or delete it to make the set afresh.")
    return imported if all(source.key in imported[1] for source in sources) else None


def _cached(attack: Attack, sources: Sequence[Example], job: Job) -> tuple[Manifest, dict[str, Outcome]] | None:
    """The smallest cached set of this version that holds the questions. What it depended on may be gone."""
    victim = attack_info(attack, job).depends_on if job.victim else None
    for path, manifest in sorted(stored_sets().items(), key=lambda item: item[1].questions):
        is_alike = manifest.task == job.task.name and manifest.attack.identity == identity_of(attack, job)
        if is_alike and REJECTED not in manifest.declined and victim in (None, manifest.attack.depends_on):
            stored = read_set(path)
            if stored and all(source.key in stored[1] for source in sources):
                return stored
    return None


def assemble(
    task: str, info: AttackInfo, sources: Sequence[Example], outcomes: dict[str, Outcome], path: Path
) -> tuple[AdversarialSet, bytes]:
    """The set of those questions, and the body of its file."""
    outcomes = {source.key: outcomes[source.key] for source in sources}
    body, checksum = encode_outcomes(outcomes)
    return AdversarialSet(_describe(task, info, sources, outcomes, checksum), path, sources, outcomes), body


def imported_path(attack: Attack, job: Job) -> Path:
    """A set from an edit list, which then stands in for the attack on its questions."""
    return set_path(job.task.name, attack.name, f"imported-{digest(identity_of(attack, job), job.task.digest)}")


def _without(rejected: frozenset[str], source: Example, outcome: Outcome) -> Outcome:
    if isinstance(outcome, Declined):
        return outcome
    kept = [change for change in outcome if apply_change(source, change, "").key not in rejected]
    return kept if changes_in(kept) else Declined(REJECTED)


def _describe(
    task: str, info: AttackInfo, sources: Sequence[Example], outcomes: dict[str, Outcome], checksum: str
) -> Manifest:
    declined: Counter[str] = Counter()
    variants = words = changed_words = 0
    for source in sources:
        outcome = outcomes[source.key]
        if isinstance(outcome, Declined):
            declined[outcome.reason] += 1
            continue
        outcome = changes_in(outcome)
        variants += len(outcome)
        words += len(outcome) * sum(map(word_count, (source.context, source.question, *source.options)))
        changed_words += sum(count for change in outcome for count in _changed_words(source, change))
    return Manifest(
        task=task,
        attack=info,
        questions=len(sources),
        covered=len(sources) - declined.total(),
        variants=variants,
        declined=dict(sorted(declined.items())),
        strength=changed_words / words if words else 0.0,
        checksum=checksum,
    )


def _changed_words(source: Example, change: Change) -> Iterator[int]:
    for name, start, end, text in change.edits:
        yield max(len(getattr(source, name)[start:end].split()), len(text.split()))
    if change.documents is not None:
        yield from (len(text.split()) for text in change.documents if isinstance(text, str))
        yield from (len(text.split()) for index, text in enumerate(source.documents) if index not in change.documents)
    yield from (len(option.split()) for option in change.options or () if option not in source.options)
