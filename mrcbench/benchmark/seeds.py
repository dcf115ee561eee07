"""A system as the mean of its training seeds. With one seed, everything is as for a single run."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

import numpy as np
from scipy.special import stdtr, stdtrit

from mrcbench.benchmark.statistics import (
    ALPHA,
    POWER,
    Difference,
    Floats,
    Interval,
    Measured,
    Sample,
    difference,
    paired,
)


class Seeds:
    def __init__(self, members: Sequence[Measured]) -> None:
        self._first = members[0]
        self.values = [member.value for member in members]
        self.value = fmean(self.values)
        self._influence: Floats = np.mean([member.influence for member in members], axis=0)

    def interval(self) -> Interval | None:
        if len(self.values) == 1:
            return self._first.estimate().interval
        interval = _over_seeds(self._first.sample, self._influence, self.values).interval
        return interval and (max(0.0, interval[0]), interval[1])

    def minus(self, other: "Seeds") -> Difference:
        """Against another system, whose seeds are independent of these."""
        if len(self.values) == len(other.values) == 1:
            return difference(other._first, self._first)
        return _over_seeds(self._first.sample, self._influence - other._influence, self.values, other.values)

    def drop_from(self, clean: "Seeds") -> Difference:
        """Against the same seeds' clean scores."""
        if len(self.values) == 1:
            return clean.minus(self)
        drops = [before - after for before, after in zip(clean.values, self.values, strict=True)]
        return _over_seeds(self._first.sample, clean._influence - self._influence, drops)


def _over_seeds(sample: Sample, influence: Floats, *groups: Sequence[float]) -> Difference:
    """The first group's mean, minus the second's if there is one, allowing for clusters and for seeds.

    `influence` is that of the seeds' mean. The degrees of freedom are Satterthwaite's.
    """
    value = fmean(groups[0]) - sum(map(fmean, groups[1:]))
    if not sample.has_interval:
        return Difference(value, None, 1.0, None)
    sources = [(sample.standard_error(influence) ** 2, sample.degrees_of_freedom)]
    sources += [(variance(group) / len(group), len(group) - 1) for group in groups if len(group) > 1]
    error = math.sqrt(sum(part for part, _ in sources))
    if error < 1e-12:
        return paired(sample, value, np.full(sample.clusters, value), influence)
    freedom = error**4 / sum(part**2 / degrees for part, degrees in sources)
    half_width = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(value) / error))
    interval = max(-1.0, value - half_width), min(1.0, value + half_width)
    return Difference(value, interval, p, half_width + float(stdtrit(freedom, POWER)) * error)
