"""The factors of the engine when it was last free of abrupt faults.

The paper compares each sample with the one before. That sees only the two edges of a lasting fault, and doubles the
noise's variance, so a running mean of the fault-free samples stands in for it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import kernel

MEMORY = 24.0  # samples, of about an hour each: noise averages out, and wear hardly moves


@dataclass(frozen=True)
class ReferenceFactors:
    factors: FloatArray
    count: float  # samples behind it
    age: float = 0.0  # samples since the last of them

    def follow(self, matched: FloatArray, memory: float = MEMORY) -> "ReferenceHistory":
        """Take in these samples, except those that are NaN."""
        return ReferenceHistory(*_follow(self.factors, self.count, self.age, np.ascontiguousarray(matched), memory))


class ReferenceHistory(NamedTuple):
    """The fields of ReferenceFactors before the first sample, and after each."""

    factors: FloatArray
    counts: FloatArray
    ages: FloatArray

    @property
    def last(self) -> ReferenceFactors:
        return ReferenceFactors(self.factors[-1].copy(), float(self.counts[-1]), float(self.ages[-1]))


@kernel
def _follow(
    start: FloatArray, count: float, age: float, matched: FloatArray, memory: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The plain mean of the first `memory` samples, and an exponentially weighted one from then on."""
    rows = len(matched) + 1
    means, counts, ages = np.empty((rows, len(start))), np.empty(rows), np.empty(rows)
    counts[0], ages[0] = count, age
    for factor in range(len(start)):
        means[0, factor] = start[factor]
    for row in range(len(matched)):
        seen = not np.isnan(matched[row, 0])
        count, age = (count + 1, 0.0) if seen else (count, age + 1)
        counts[row + 1], ages[row + 1] = count, age
        for factor in range(len(start)):
            change = (matched[row, factor] - means[row, factor]) / min(count, memory) if seen else 0.0
            means[row + 1, factor] = means[row, factor] + change
    return means, counts, ages
