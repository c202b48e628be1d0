"""A diagnosed history, with the look-ups that all advice shares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.preparation.exclusions import is_excluded
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import HOUR, to_datetime, to_micros
from gaspath.domain.findings import SENSOR_FAULTS, Finding, Kind
from gaspath.domain.health import Health, Status, with_votes
from gaspath.domain.reviews import Review, reviewed, without_finding
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Unit


@dataclass(frozen=True)
class Record:
    """`rows` and `health` have the same times, and at least one. The findings are given the unit's reviews."""

    unit: Unit
    calibration: Calibration
    rows: Rows
    health: Health
    findings: Sequence[Finding]

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", replace(self.rows, values=with_votes(self.rows.values, self.health.columns)))
        object.__setattr__(self, "findings", reviewed(self.findings, self.unit.reviews, self.last_diagnosed))

    @cached_property
    def ok(self) -> BoolArray:
        return np.asarray(self.health.status == Status.OK)

    @cached_property
    def diagnosed(self) -> IntArray:
        """The indices of the rows that were diagnosed."""
        return np.flatnonzero(self.ok)

    @property
    def last_diagnosed(self) -> datetime | None:
        return to_datetime(self.health.time[self.diagnosed[-1]]) if len(self.diagnosed) else None

    @cached_property
    def stray_reviews(self) -> list[list[Review]]:
        """Those of each finding within these rows that is not, or no longer, found."""
        first, last = (to_datetime(time) for time in self.health.time[[0, -1]])
        return without_finding([r for r in self.unit.reviews if r.start <= last and r.last >= first], self.findings)

    @cached_property
    def hours(self) -> FloatArray:
        """The time that each row stands for. A hole in the log belongs to no row."""
        steps = np.diff(self.health.time) / HOUR
        usual = float(np.median(steps)) if len(steps) else 1.0
        return np.concatenate([[usual], np.where(steps > 3 * usual, usual, steps)])

    @cached_property
    def running_days(self) -> FloatArray:
        """The clock by which an engine wears."""
        return np.asarray(np.cumsum(self.hours * (self.health.status != Status.STOPPED)) / 24)

    @cached_property
    def coverage(self) -> dict[str, float]:
        """The share of the running rows in which each signal has a value."""
        running = self.health.status != Status.STOPPED
        count = max(int(running.sum()), 1)
        return {name: int((np.isfinite(values) & running).sum()) / count for name, values in self.rows.values.items()}

    def index(self, time: int) -> int:
        """Of the first row at or after this time."""
        return int(np.searchsorted(self.health.time, time))

    def between(self, start: int, end: int) -> IntArray:
        """The indices of the diagnosed rows from `start` up to `end`."""
        first, last = np.searchsorted(self.diagnosed, [self.index(start), self.index(end)])
        return self.diagnosed[first:last]

    def recent(self, days: float) -> IntArray:
        """The indices of the diagnosed rows in the last so many days of running."""
        first = np.searchsorted(self.running_days, self.running_days[self.diagnosed[-1]] - days, side="right")
        return self.diagnosed[np.searchsorted(self.diagnosed, first) :]

    def latest(self, column: str) -> float | None:
        """A column's value in the last diagnosed row, or None where it cannot be told."""
        if column not in self.health.columns or len(self.diagnosed) == 0:
            return None
        value = float(self.health.columns[column][self.diagnosed[-1]])
        return value if np.isfinite(value) else None

    def of_kind(self, *kinds: Kind | None) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind in kinds]

    def dismissed(self, kind: str | None) -> Finding | None:
        """The open finding of this kind, if it is dismissed."""
        return next((f for f in self.findings if f.kind == kind and f.end is None and f.dismissal), None)

    def unreal(self, kind: Kind | None) -> list[Finding]:
        """The findings of this kind that were dismissed as not the engine's doing."""
        return [f for f in self.findings if f.kind is kind and f.dismissal and f.dismissal.reason != "new_normal"]

    def during(self, findings: Iterable[Finding], rows: IntArray) -> BoolArray:
        """Which of these rows, given in order, lie within an episode of any of these findings."""
        time, inside = self.health.time[rows], np.zeros(len(rows), dtype=bool)
        for spell in (spell for finding in findings for spell in finding.spells):
            end = np.searchsorted(time, to_micros(spell.end)) if spell.end else None
            inside[np.searchsorted(time, to_micros(spell.start)) : end] = True
        return inside

    def trusted(self, signal: str, rows: IntArray) -> FloatArray:
        """A signal's readings in these rows; NaN while its sensor was faulty or excluded."""
        # The vote leaves out a faulty column, so the signal is still sound.
        faults = (f for f in self.findings if f.kind in SENSOR_FAULTS and f.signal == signal and not f.column)
        unsound = self.during(faults, rows) | is_excluded(self.unit, signal, self.health.time[rows])
        return np.where(unsound, np.nan, self.rows.values[signal][rows])


def take(health: Health, which: IntArray | slice) -> Health:
    columns = {name: column[which] for name, column in health.columns.items()}
    return Health(health.time[which], health.status[which], columns)


def spread(indices: IntArray, count: int) -> IntArray:
    """At most `count` of these, evenly spread, but out of step with any daily pattern."""
    if len(indices) <= count:
        return indices
    places = np.arange(count) + np.random.default_rng(0).random(count)
    return indices[(places * len(indices) / count).astype(np.int64)]


def group_means(groups: IntArray, values: FloatArray, count: int) -> FloatArray:
    """The mean of the known values in each of `count` groups; NaN for a group without any."""
    known = np.isfinite(values)
    totals, sizes = np.bincount(groups, np.where(known, values, 0.0), count), np.bincount(groups, known, count)
    return np.asarray(totals / np.where(sizes > 0, sizes, np.nan))
