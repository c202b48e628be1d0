"""One value from redundant channels: sensors that measure the same thing."""

from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.statistics import SD_PER_MAD, row_medians

_SPREADS = 5.0  # a channel this many of its usual deviations from the others is outvoted
_LARGEST_OFFSET = 0.06  # of the reading; a channel further off in the baseline has failed already
_LEAST_TOLERANCE = 1e-3  # of the reading
_FAILED_SPREADS = 3.0  # a channel that scatters so many times more than is usual in the baseline has failed too


class Voter(NamedTuple):
    """How the columns of one signal differ when all are sound."""

    offsets: FloatArray  # steady, from their mean
    tolerances: FloatArray  # a column further than this from the others is outvoted


def learn_voter(columns: FloatArray) -> Voter:
    """From running rows (rows, columns), some of which may hold a failed column."""
    count = columns.shape[1]
    columns = columns[np.isfinite(columns).sum(axis=1) >= 2]
    if not len(columns):
        return Voter(np.zeros(count), np.full(count, np.inf))
    level = abs(float(np.median(row_medians(columns))))
    offsets = np.nan_to_num(row_medians((columns - row_medians(columns)[:, None]).T))
    corrected = columns - offsets
    spreads = SD_PER_MAD * row_medians(np.abs(_departures(corrected)).T)
    usual = float(np.nanmedian(spreads))
    # A column that has failed already must not set its own tolerance, nor move the mean.
    sound = (spreads <= _FAILED_SPREADS * usual) & (np.abs(offsets) <= max(_LARGEST_OFFSET * level, _SPREADS * usual))
    offsets = np.where(sound, offsets - offsets[sound].mean(), 0.0) if sound.any() else np.zeros(count)
    tolerances = _SPREADS * np.where(sound, np.maximum(spreads, usual), usual)
    return Voter(offsets, np.maximum(tolerances, _LEAST_TOLERANCE * level))


def vote(columns: FloatArray, voter: Voter) -> FloatArray:
    """The median of the columns that agree, each less its offset; NaN where none do.

    With the offsets taken out, losing a column does not move the result.
    """
    corrected = columns - voter.offsets
    return row_medians(np.where(np.abs(deviations(corrected)) > voter.tolerances, np.nan, corrected))


def deviations(corrected: FloatArray) -> FloatArray:
    """How far each column is from the majority. Of only two, each is as far as the other."""
    pair = np.count_nonzero(~np.isnan(corrected), axis=1) == 2
    distance: FloatArray = (corrected - row_medians(corrected)[:, None]) * (1 + pair)[:, None]
    return distance


def _departures(columns: FloatArray) -> FloatArray:
    """Each column less the median of the others."""
    others = [row_medians(np.delete(columns, number, axis=1)) for number in range(columns.shape[1])]
    return columns - np.column_stack(others)
