"""Watches signals outside the gas path against their virtual sensors.

Real residuals wander for days at a time, so a test that counted hours as independent would cry wolf. Instead the
usual size of a day's residual is learnt, on the baseline and ever after, and a finding needs several times that.
"""

import math
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.diagnosis.preparation.averaging import Averager
from gaspath.diagnosis.preparation.exclusions import exclusion_spans
from gaspath.diagnosis.preparation.repeats import count_repeats, stuck_threshold
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.clock import to_micros
from gaspath.domain.findings import Cause, Kind, amount, word
from gaspath.domain.rows import Rows
from gaspath.domain.signals import SIGNALS
from gaspath.domain.unit import Maintenance, Unit

_WINDOW = 24  # running hours that are judged together
_BEYOND = 18  # of them must be past the limit
_LEAST_LIMIT = 2.0  # in the virtual sensor's standard deviations
_WANDERS = 4.0  # the limit, in usual sizes of a window's residual
_MEMORY = 2000  # running hours over which that size is learnt
_CALM = 72  # running hours back to normal that close a finding; fewer would split one spell into several
_CALM_GAIN = 0.5  # what such an hour counts, against one that is not
_RECENT = 48  # running hours over which levels are averaged
_STEP = 0.65  # share of the limit by which a bias, unlike a drift, moves at its onset
_LEAST_STUCK = 8  # running hours; such signals are often logged coarsely
_FAULTY_RUNS = 2  # the baseline's longest runs without a change may be faults themselves
_SLACK = 0.5  # of the limit: the cumulative sums grow with a residual beyond this
_ERRATIC = 5.0  # times the usual change from row to row
_LEAST_BASELINE = 48  # running hours from which the offset is learnt, also after declared work


class _Hour(NamedTuple):
    """Means over about an hour of rows."""

    time: int  # of the last of them
    jitter: float  # the residual's change from row to row
    repeats: float  # hours in a row, up to this one, in which the reading has not changed
    excess: float  # of the reading over what was expected, in the signal's unit
    expected: float
    sd: float

    @property
    def residual(self) -> float:
        return self.excess / self.sd

    def less(self, offset: float) -> "_Hour":
        return self._replace(excess=self.excess - offset, expected=self.expected + offset)


@dataclass
class _Cusum:
    """A cumulative sum on one side, which dates the onset and the end of a departure."""

    total: float = 0.0
    start: int = 0
    hours: int = 0
    before: float = 0.0  # the residual's level ahead of the onset
    first_day: float = 0.0  # and just after it

    def add(self, gain: float, time: int, level: float = 0.0, residual: float = 0.0) -> None:
        if self.total == 0:
            self.start, self.hours, self.before = time, 0, level
        self.total, self.hours = max(self.total + min(max(gain, -1.0), 1.0), 0.0), self.hours + 1
        if self.hours <= _WINDOW:
            self.first_day += (residual - self.first_day) / self.hours


@dataclass
class _CheckedSignal:
    """One signal against its virtual sensor. Residuals are in the sensor's standard deviations."""

    signal: str
    averager: Averager
    offset: float = 0.0  # of the reading from the estimate, on the baseline
    scale: float = math.nan  # the signal's mean size
    wander: float = 0.0  # mean square of a window's median residual
    learnt: int = 0  # hours behind that figure
    jitter: float = 1.0  # the baseline's mean
    stuck_after: float = _LEAST_STUCK
    last: tuple[float, float] | None = None  # the last row's reading and residual
    since_work: list[float] | None = None  # hourly excesses, while the offset is being learnt anew
    window: list[_Hour] = field(default_factory=list)
    above: _Cusum = field(default_factory=_Cusum)
    below: _Cusum = field(default_factory=_Cusum)
    calm: _Cusum = field(default_factory=_Cusum)  # of the hours that look sound while a finding is open
    repeats: float = 0.0  # of the last hour
    frozen_from: int = 0  # when the reading last changed
    frozen_range: tuple[float, float] = (0.0, 0.0)  # of what was expected meanwhile
    kind: Kind | None = None  # of the open finding
    side: float = 0.0  # its sign
    start: int = 0
    excess: float = 0.0  # its size, averaged over the last days
    level: float = 0.0  # the residual, averaged over the last days

    @classmethod
    def calibrate(cls, signal: str, rows: Rows, steady: BoolArray) -> Self:
        _, hours = cls(signal, Averager.like(rows.time)).hours(rows, steady)
        if len(hours) < _LEAST_BASELINE:
            return cls(signal, Averager.like(rows.time), wander=1.0, learnt=_LEAST_BASELINE)
        offset = median(hour.excess for hour in hours)
        _, jitter, repeats, excess, expected, sd = np.array([hour.less(offset) for hour in hours]).T
        windows = np.median(np.lib.stride_tricks.sliding_window_view(excess / sd, _WINDOW), axis=1)
        # A coarse or compressed signal stands still again and again, and may do so for twice as long.
        runs = np.append(repeats[np.diff(repeats, append=0.0) < 0], np.zeros(_FAULTY_RUNS + 1))
        longest = float(np.sort(runs)[-_FAULTY_RUNS - 1])
        return cls(
            signal,
            Averager.like(rows.time),
            offset=offset,
            scale=float(np.abs(expected).mean()),
            wander=float(np.mean(windows**2)),
            learnt=min(len(hours), _MEMORY),
            jitter=float(jitter.mean()),
            stuck_after=max(
                _LEAST_STUCK, 2 * longest, float(stuck_threshold(np.where(repeats <= longest, repeats, 0.0)))
            ),
        )

    def hours(self, rows: Rows, steady: BoolArray) -> tuple[list[int], list[_Hour]]:
        """The row that completes each hour, and the hours against the virtual sensor without its offset."""
        use = steady & np.isfinite(rows.values[self.signal] - rows.checks[self.signal][:, 0])
        use &= rows.checks[self.signal][:, 1] > 0
        reading, (estimate, sd) = rows.values[self.signal][use], rows.checks[self.signal][use].T
        residual = (reading - estimate) / sd
        before = self.last or (math.inf, residual[:1].sum())
        self.last = (float(reading[-1]), float(residual[-1])) if use.any() else self.last
        jitter, changed = np.abs(np.diff(residual, prepend=before[1])), np.diff(reading, prepend=before[0]) != 0
        table = np.column_stack([jitter, changed, reading - estimate, estimate, sd])
        means, last_row, _ = self.averager.step(rows.time, use, table)
        means[:, 1] = count_repeats(np.array(self.repeats), means[:, 1])
        self.repeats = float(means[-1, 1]) if len(means) else self.repeats
        stamps = rows.time[last_row].tolist()
        return last_row.tolist(), [_Hour(time, *mean) for time, mean in zip(stamps, means.tolist(), strict=True)]

    def step(self, unit: Unit, rows: Rows, steady: BoolArray, ledger: Ledger) -> FloatArray:
        """Returns what a sound sensor would read."""
        estimate = rows.checks[self.signal][:, 0]
        expected = estimate + self.offset
        for part, excluded in exclusion_spans(unit, self.signal, rows.time):
            if excluded:
                self.close(int(rows.time[part.start]), ledger)
                self.repeats = 0.0
            for row, hour in zip(*self.hours(rows[part], steady[part]), strict=True):
                if self.since_work is None:
                    self._judge(unit, hour.less(self.offset), ledger)
                    continue
                self.since_work.append(hour.excess)
                if len(self.since_work) == _LEAST_BASELINE:
                    self.offset, self.since_work, self.level = median(self.since_work), None, 0.0
                    expected[part.start + row :] = estimate[part.start + row :] + self.offset
        return expected

    def close(self, end: int, ledger: Ledger) -> None:
        ledger.close(self._key(), end)
        self.kind, self.window, self.above, self.below = None, [], _Cusum(), _Cusum()

    def _judge(self, unit: Unit, hour: _Hour, ledger: Ledger) -> None:
        self.window = [*self.window[1 - _WINDOW :], hour]
        limit = max(_LEAST_LIMIT, _WANDERS * math.sqrt(self.wander))
        self.above.add(hour.residual / limit - _SLACK, hour.time, self.level, hour.residual)
        self.below.add(-hour.residual / limit - _SLACK, hour.time, -self.level, -hour.residual)
        self.level += (hour.residual - self.level) / _RECENT
        stuck = self._stuck(hour)
        if self.kind is None and not stuck and len(self.window) == _WINDOW:
            self._detect(unit, limit, ledger)
        elif stuck and self.kind != Kind.SENSOR_STUCK:
            self.kind, self.start = Kind.SENSOR_STUCK, self.frozen_from
            self._report(unit, ledger)
        elif self.kind is not None:
            self._follow(unit, hour, limit, ledger)

    def _stuck(self, hour: _Hour) -> bool:
        """Unchanged for long, while it should have moved."""
        if not hour.repeats:
            self.frozen_from, self.frozen_range = hour.time, (hour.expected, hour.expected)
            return False
        low, high = self.frozen_range = (
            min(self.frozen_range[0], hour.expected),
            max(self.frozen_range[1], hour.expected),
        )
        return hour.repeats >= self.stuck_after and high - low > hour.sd

    def _detect(self, unit: Unit, limit: float, ledger: Ledger) -> None:
        """Open a finding if most of the window is erratic or beyond the limit; else learn the limit from it."""
        ordered = sorted(hour.residual for hour in self.window)
        noisy = [hour for hour in self.window if hour.jitter > self._jitter_limit()]
        if len(noisy) >= _BEYOND:
            self.kind, self.start = Kind.SENSOR_ERRATIC, noisy[0].time
        elif ordered[-_BEYOND] > limit or ordered[_BEYOND - 1] < -limit:
            self.side = math.copysign(1.0, median(ordered))
            excursion = self.above if self.side > 0 else self.below
            crept = excursion.first_day - excursion.before < _STEP * limit
            self.kind, self.start = Kind.SENSOR_DRIFT if crept else Kind.SENSOR_BIAS, excursion.start
            self.excess = median(hour.excess for hour in self.window if hour.time >= self.start)
        else:
            # A slow drift must not teach the limit to stay ahead of it.
            if max(self.above.hours, self.below.hours) <= _RECENT:
                self.learnt = min(self.learnt + 1, _MEMORY)
                self.wander += (min(median(ordered) ** 2, limit**2) - self.wander) / self.learnt
            return
        self.calm = _Cusum()
        self._report(unit, ledger)

    def _follow(self, unit: Unit, hour: _Hour, limit: float, ledger: Ledger) -> None:
        """Close the open finding, or update its size."""
        if self.kind == Kind.SENSOR_STUCK:
            end = None if hour.repeats else hour.time
        else:
            if self.kind == Kind.SENSOR_ERRATIC:
                normal = hour.jitter < self._jitter_limit() / 2
            else:  # nearer to no fault than to this one, and within the limit
                normal = self.side * hour.residual < min(max(abs(self.excess) / hour.sd, limit) / 2, limit)
            self.calm.add(_CALM_GAIN if normal else -1.0, hour.time)
            end = self.calm.start if self.calm.total >= _CALM_GAIN * _CALM else None
        if end is not None:
            self.close(end, ledger)
        elif self.kind in (Kind.SENSOR_BIAS, Kind.SENSOR_DRIFT) and self.calm.total == 0:
            self.excess += (hour.excess - self.excess) / _RECENT
            self._report(unit, ledger)

    def _report(self, unit: Unit, ledger: Ledger) -> None:
        assert self.kind is not None
        scale = self.scale if self.scale > 0 else median(abs(hour.expected) for hour in self.window)
        size = round(100 * self.excess / scale, 1) if scale else None
        seen = _assess(self.kind, self.signal, *unit.in_plant_units(self.signal, self.excess), size)
        ledger.report(self._key(), seen, self.start, self.window[-1].time)

    def _jitter_limit(self) -> float:
        return max(_ERRATIC * self.jitter, _LEAST_LIMIT)

    def _key(self) -> str:
        return f"virtual-{self.signal}"


def _assess(kind: Kind, signal: str, excess: float, unit: str, size_pct: float | None) -> Assessment:
    if kind == Kind.SENSOR_STUCK:
        seen = "{signal} [has |]stopped changing while its virtual sensor [moves. Check the instrument and its "
        return Assessment(kind, signal, None, word(seen + "logging|moved].", signal=signal))
    if kind == Kind.SENSOR_ERRATIC:
        seen = "{signal} [jumps|jumped] about far more than in the baseline.[ Check the instrument's wiring.|]"
        size_pct = None
    else:
        seen = (
            "{signal} [has |]{moved} to {size} {way} what its virtual sensor [expects|expected]."
            "[ Check the instrument, and those of the virtual sensor's inputs.|]"
        )
    wording = word(
        seen + "[ If the reading is true, the plant has changed: find out why, then fit the virtual sensor again.|]",
        signal=signal,
        moved="stepped" if kind == Kind.SENSOR_BIAS else "crept",
        size=amount(abs(excess), unit),
        way="above" if excess > 0 else "below",
    )
    # One residual cannot tell a false reading from a true change of the plant, so neither is favoured.
    return Assessment(kind, signal, size_pct, wording, 0.5, (Cause(Kind.UNEXPLAINED, signal, 0.5),))


@dataclass
class VirtualCheck:
    """The monitor of every signal that has a `check`."""

    checks: list[_CheckedSignal]
    in_gas_path: tuple[str, ...]  # the engine model judges these, so their check is only shown

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self:
        unit, rows, steady = baseline.unit, baseline.rows, baseline.steady
        checked = [signal for signal in unit.signals if signal in rows.checks]
        checks = [_CheckedSignal.calibrate(signal, rows, steady) for signal in checked if signal not in SIGNALS]
        return cls(checks, tuple(signal for signal in checked if signal in SIGNALS))

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        rows = batch.rows
        columns = {f"{each.signal}_expected": each.step(batch.unit, rows, batch.steady, ledger) for each in self.checks}
        for signal in self.in_gas_path:
            estimate = rows.checks[signal][:, 0]
            columns[f"{signal}_check_pct"] = 100 * (rows.values[signal] / np.where(estimate == 0, np.nan, estimate) - 1)
        return Columns(by_row=columns)

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """A new sensor, or an overhauled engine, has an offset of its own from the virtual sensor."""
        for each in self.checks:
            if work.renews(each.signal):
                each.close(to_micros(work.time), ledger)
                each.since_work, each.repeats = [], 0.0
