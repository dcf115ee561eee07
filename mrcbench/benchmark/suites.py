"""Suites: which attacks stand behind a robust score. A suite's version freezes them."""

from collections.abc import Mapping
from dataclasses import dataclass

from mrcbench.base.registry import Registry
from mrcbench.data.examples import Form
from mrcbench.data.tasks import Task

CORE_TASKS = ("squad", "squad_v2", "race", "reclor", "boolq")


@dataclass(frozen=True)
class Attacks:
    robust: tuple[str, ...]
    apart: tuple[str, ...] = ()
    """Run and shown, but not part of the robust score."""


@dataclass(frozen=True)
class Suite:
    version: int
    limit: int | None
    attacks: Mapping[str, Attacks]
    """By task name, or else by form."""
    tasks: tuple[str, ...] = CORE_TASKS

    def attacks_for(self, task: Task) -> Attacks:
        return self.attacks.get(task.name.partition(":")[0]) or self.attacks.get(task.form) or Attacks(())


_STANDARD: dict[str, Attacks] = {form: Attacks(("charswap",)) for form in Form}

SUITES: Registry[Suite] = Registry(
    "suite",
    {"lite": Suite(version=1, limit=500, attacks=_STANDARD), "full": Suite(version=1, limit=None, attacks=_STANDARD)},
)
