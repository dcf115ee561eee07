"""What every check is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mrcbench.models.checkpoints.files import Checkpoint
from mrcbench.models.runtime.loading import LARGE_MODEL_PARAMETERS
from perf.accelerator import random_models
from perf.timing import timed

_FIRST_JOB = 16
_MOST_GROWTH = 8


class Result(NamedTuple):
    finding: str
    rate: float | None = None
    stock_rate: float | None = None


class CheckError(Exception):
    """The device did not do what the CPU does."""


def require(condition, complaint):
    if not condition:
        raise CheckError(complaint)


@dataclass(frozen=True)
class Bench:
    device: str
    folder: Path
    """Where the random models are saved."""
    is_small: bool = False
    weights: dict[str, str] = field(default_factory=dict)
    """Real checkpoints, by the kinds of random model that they replace."""

    def model(self, kind, writes=False):
        if kind in self.weights:
            return self.weights[kind]
        if not (folder := self.folder / (kind + "-writing" * writes)).exists():
            random_models.save(kind, folder, self.is_small, writes)
        return str(folder)

    def dtype(self, kind):
        """The fastest setting that promises fp32's answers."""
        parameters = Checkpoint(self.model(kind)).count_parameters()
        return "auto" if parameters and parameters < LARGE_MODEL_PARAMETERS else "float32"

    @property
    def compared(self):
        """How many questions the CPU answers too."""
        return 8 if self.is_small else 24

    def rate(self, job, seconds=4):
        """Items a second, in a job that grows until it takes about this long, so that any device finishes in time.

        `job(count)` prepares that many items, and returns the work to time.
        """
        count = _FIRST_JOB
        while (taken := timed(job(count))[1]) < seconds / 2 and not self.is_small:
            count = int(count * min(_MOST_GROWTH, seconds / taken))
        return count / taken
