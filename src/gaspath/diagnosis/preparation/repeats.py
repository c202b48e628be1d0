"""The one test for a stuck sensor: it has repeated its value for more hours than its baseline makes credible."""

import numpy as np

from gaspath.domain.arrays import FloatArray

FEWEST_REPEATS = 3  # hours; no threshold is lower
_FALSE_ALARM = 1e-8  # the chance, in each hour, that a sound sensor reaches its threshold


def count_repeats(before: FloatArray, changed: FloatArray) -> FloatArray:
    """For each hour and signal, how many hours in a row have shown exactly the value before them.

    `changed` is the share of an hour's rows that differ from the row before. Where it is NaN the signal is missing,
    which neither adds to the count nor ends it. `before` has the counts ahead of the first hour.
    """
    total = before + np.cumsum(changed == 0, axis=0)
    return np.asarray(total - np.maximum.accumulate(np.where(changed > 0, total, 0.0), axis=0))


def stuck_threshold(repeats: FloatArray) -> FloatArray:
    """For each signal, the count that is too high for chance, given how often it repeated in the baseline's hours."""
    chance = (np.sum(repeats > 0, axis=0) + 1) / (len(repeats) + 2)  # Laplace's rule of succession
    return np.asarray(np.maximum(np.ceil(np.log(_FALSE_ALARM) / np.log(chance)), FEWEST_REPEATS))
