"""Sets from edit lists. One is never made afresh in their place: the point is that everyone has the same text."""

from collections.abc import Sequence

from msgspec.structs import replace

from mrcbench.attacks.attack import Attack, Job, Outcome
from mrcbench.attacks.outcomes import checked, identity_of
from mrcbench.attacks.wrappers import at_version
from mrcbench.base.errors import InputError
from mrcbench.benchmark.selection import Selection, TaskPlan
from mrcbench.benchmark.sets.edit_lists import EditList
from mrcbench.benchmark.sets.files import encode_outcomes, read_set, write_set
from mrcbench.benchmark.sets.store import AdversarialSet, assemble, get_set, imported_path
from mrcbench.data.examples import Example


def import_set(lists: Sequence[EditList], selection: Selection, plan: TaskPlan, attack: Attack) -> AdversarialSet:
    """The whole list is kept, and so is what earlier lists had for other questions."""
    job, sources = Job(plan.attacked.task, selection.seed), selection.sources_for(plan, attack)
    selected = attack.version
    if not selection.names_version_of(attack):
        attack = _newest_listed(lists, attack, job)
    found, outcomes = _find(lists, attack, sources, job)
    if attack.version != selected:
        selection.note_earlier_version(attack)
    manifest, path = found.header.manifest, imported_path(attack, job)
    if (earlier := read_set(path)) and earlier[0].attack == manifest.attack:
        outcomes = earlier[1] | outcomes
    body, checksum = encode_outcomes(outcomes)
    write_set(path, replace(manifest, checksum=checksum), body)
    return get_set(attack, sources, job, selection.rejected)


def listed_set(lists: Sequence[EditList], attack: Attack, sources: Sequence[Example], job: Job) -> AdversarialSet:
    """Past the cache."""
    found, outcomes = _find(lists, attack, sources, job)
    return assemble(job.task.name, found.header.manifest.attack, sources, outcomes, found.path)[0]


def _newest_listed(lists: Sequence[EditList], attack: Attack, job: Job) -> Attack:
    manifests = [one.header.manifest for one in lists]
    identities = [identity_of(at_version(attack, version), job) for version in range(1, attack.version + 1)]
    alike = [one for one in manifests if one.attack.identity in identities]
    own = [one for one in alike if one.task == job.task.name] or alike
    return at_version(attack, max((one.attack.version for one in own), default=attack.version))


def _find(
    lists: Sequence[EditList], attack: Attack, sources: Sequence[Example], job: Job
) -> tuple[EditList, dict[str, Outcome]]:
    task, wanted = job.task, identity_of(attack, job)
    alike = [one for one in lists if one.header.manifest.attack.identity == wanted]
    examples = {example.key: example for example in attack.own_sources(task) or task.examples}
    # A file may have been renamed, so a list that has no rival need not have the task's name.
    renamed = (one for one in alike if len(alike) == 1 and one.holds(sources))
    for one in [one for one in alike if one.header.manifest.task == task.name] or renamed:
        outcomes = one.applied_to(task, examples)
        if all(source.key in outcomes for source in sources):
            if any(checked(attack, examples[key], outcome) != outcome for key, outcome in outcomes.items()):
                raise InputError(f"{one.path} has edits that do not fit their questions.")
            return one, outcomes
    manifests = [one.header.manifest for one in lists]
    tasks, attacks = sorted({one.task for one in manifests}), sorted({one.attack.name for one in manifests})
    raise InputError(
        f"No edit list holds {attack.name} (version {attack.version}, seed {wanted[3]}, these settings) for the "
        f"{len(sources):,} selected questions of {task.name}. Select what was packed, with its --suite or --limit. "
        f"The lists are of {', '.join(tasks)}, under {', '.join(attacks)}."
    )
