"""All that a task's part of a run asks of a reader, in the places where the answers will stand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from mrcbench.attacks.attack import Attack
from mrcbench.attacks.edits import Change
from mrcbench.benchmark.selection import TaskPlan
from mrcbench.benchmark.sets.generation import Sets
from mrcbench.benchmark.sets.store import AdversarialSet
from mrcbench.data.examples import Example

_NO_CHANGE = Change()


class Asked(NamedTuple):
    source: Example
    example: Example
    may_abstain: bool
    change: Change = _NO_CHANGE


class CellLayout(NamedTuple):
    attack: Attack
    made: AdversarialSet
    variants: list[Asked]
    originals: list[Asked]
    """Empty where the task's clean answers serve."""


@dataclass(frozen=True)
class Layout:
    plan: TaskPlan
    sets: Sets
    _posed_sources: dict[int, Example] = field(default_factory=dict, init=False, compare=False, repr=False)

    @cached_property
    def questions(self) -> list[Example]:
        """The sample, then any further originals of published sets."""
        examples = chain(self.plan.examples, *(map(self._posed, one.sources) for _, one in self.sets))
        return list({(example.id, example.key): example for example in examples}.values())

    @cached_property
    def clean(self) -> list[Asked]:
        return self._as_they_are(self.plan.examples)

    @cached_property
    def cells(self) -> list[CellLayout]:
        return [self._cell(*pair) for pair in self.sets]

    @cached_property
    def asked(self) -> list[Asked]:
        """The clean questions, then each cell's variants and originals. Predictions are listed in this order."""
        return self.clean + [one for cell in self.cells for one in chain(cell.variants, cell.originals)]

    def _posed(self, source: Example) -> Example:
        """Once for each question, however many sets share it."""
        if id(source) not in self._posed_sources:
            self._posed_sources[id(source)] = self.plan.posed(source)
        return self._posed_sources[id(source)]

    def _as_they_are(self, examples: Sequence[Example]) -> list[Asked]:
        return [Asked(example, example, self.plan.task.may_abstain) for example in examples]

    def _cell(self, attack: Attack, made: AdversarialSet) -> CellLayout:
        usual, posed = self.plan.task.may_abstain, self.plan.posed
        variants = [
            Asked(self._posed(source), posed(example), usual or change.invites_abstention, change)
            for (source, example), change in made.readings
        ]
        if any(one.may_abstain is not usual for one in variants):
            # The originals are asked in the same way, so that a reader that always abstains shows.
            sources = {(one.source.id, one.source.key): one.source for one in variants}
            return CellLayout(attack, made, variants, [Asked(source, source, True) for source in sources.values()])
        own = [] if made.sources is self.plan.attacked.examples else list(map(self._posed, made.sources))
        return CellLayout(attack, made, variants, self._as_they_are(own))
