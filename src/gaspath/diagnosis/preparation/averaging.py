"""Means over about an hour of rows, so that everything after works alike at any logging rate."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import HOUR
from gaspath.domain.kernel import kernel

_FULL = 0.92  # hours of rows that make a mean; short of one, as hourly stamps jitter
_STALE = 3 * HOUR  # rows that have waited this long for the rest of their hour are dropped


class HourlyMeans(NamedTuple):
    """One entry for each hour that the rows completed."""

    means: FloatArray  # NaN where over half of a column's values are missing
    last_row: IntArray  # among the rows given
    single: BoolArray  # made of one row


@dataclass
class Averager:
    """Holds the rows of the unfinished hour, so that any split of the rows gives the same means."""

    usual_step: float  # hours between rows
    waiting: FloatArray = field(default_factory=lambda: np.empty(0))
    covered: float = 0.0  # hours for which those stand
    last_gap: float = 0.0  # hours
    last_row: int | None = None
    last_used: int = 0

    @classmethod
    def like(cls, time: IntArray) -> "Averager":
        """For rows at the usual step of these, of which there are two or more."""
        return cls(float(np.median(np.diff(time))) / HOUR)

    def gaps(self, time: IntArray) -> IntArray:
        """Microseconds from the row before to each of the next rows."""
        return np.diff(time, prepend=time[0] - int(self.usual_step * HOUR) if self.last_row is None else self.last_row)

    def step(self, time: IntArray, use: BoolArray, table: FloatArray) -> HourlyMeans:
        """`time` and `use` cover every row, of which there is at least one. `table` has only the rows to be used."""
        hours = self.gaps(time) / HOUR
        # A row after a gap stands for no more time than its neighbours do.
        cover = np.minimum(hours, np.maximum(np.concatenate([[self.last_gap], hours[:-1]]), self.usual_step))
        self.last_row, self.last_gap = int(time[-1]), float(hours[-1])

        used, waited = np.flatnonzero(use), len(self.waiting)
        table = np.ascontiguousarray(table)
        earlier = self.waiting if waited else table[:0]
        first, last, begun, self.covered = _cut(time[used], cover[used], self.last_used, self.covered, -waited)
        self.waiting = np.concatenate([earlier[begun + waited :], table[max(begun, 0) :]])
        self.last_used = int(time[used[-1]]) if len(used) else self.last_used
        return HourlyMeans(means_of(table, first, last, earlier), used[last], last == first)


def means_of(table: FloatArray, first: IntArray, last: IntArray, earlier: FloatArray | None = None) -> FloatArray:
    """Each column's mean from each first row to each last. Rows before the table's first are the last of `earlier`."""
    table = np.ascontiguousarray(table)
    totals, counts = np.zeros((2, len(first), table.shape[1]))
    _add_up(table[:0] if earlier is None else earlier, table, first, last, totals, counts)
    # A mean needs half of its rows: fewer would not stand for the same hour as the other signals.
    return np.asarray(totals / np.where(2 * counts > (last - first)[:, None], counts, np.nan))


@kernel
def _cut(
    time: IntArray, cover: FloatArray, previous: int, covered: float, begun: int
) -> tuple[IntArray, IntArray, int, float]:
    """The first and last row of each hour; then the first row of the unfinished one, and the hours it covers."""
    first, last = np.empty(len(time), np.int64), np.empty(len(time), np.int64)
    count = 0
    for row in range(len(time)):
        if time[row] - previous > _STALE:
            begun, covered = row, 0.0
        previous = time[row]
        covered += cover[row]
        if covered >= _FULL:
            first[count], last[count] = begun, row
            count, begun, covered = count + 1, row + 1, 0.0
    return first[:count], last[:count], begun, covered


@kernel
def _add_up(
    earlier: FloatArray, table: FloatArray, first: IntArray, last: IntArray, totals: FloatArray, counts: FloatArray
) -> None:
    """Each hour's known values."""
    for hour in range(len(first)):
        for row in range(first[hour], last[hour] + 1):
            values = earlier[row] if row < 0 else table[row]
            for column in range(len(values)):
                known = not np.isnan(values[column])
                totals[hour, column] += values[column] if known else 0.0
                counts[hour, column] += known
