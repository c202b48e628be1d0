"""Condenses steady rows into samples of about an hour, so that the methods work alike at any logging rate."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gaspath.diagnosis.preparation.averaging import Averager
from gaspath.diagnosis.preparation.lag import LAG_HOURS, recent_warming
from gaspath.diagnosis.preparation.plausibility import (
    falls,
    inconsistent,
    model_rows,
    out_of_range,
    still_wrong,
    with_inlet_pressure,
)
from gaspath.diagnosis.preparation.repeats import count_repeats
from gaspath.diagnosis.preparation.wiring import VANES, Wiring
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import HOUR, LONG_AGO
from gaspath.domain.health import Status
from gaspath.domain.kernel import kernel
from gaspath.domain.rows import Rows
from gaspath.engine.model import Engine


@dataclass(frozen=True)
class Samples:
    """Columns follow Wiring.signals, in SI units."""

    time: IntArray  # of each sample's last row
    elapsed: FloatArray  # hours since the sample before
    worked: FloatArray  # the part of them in which the engine is not known to have stood still
    readings: FloatArray  # NaN where missing
    drivers: FloatArray  # with gaps filled by the last known value; NaN only for vanes that are not logged
    repeats: FloatArray  # how many samples in a row have shown exactly the value before them
    since_start: FloatArray  # hours since the engine last stood still
    base_load: FloatArray  # 1 or 0; at first the logged flag's mean, and NaN without one
    load_share: FloatArray  # the load over the healthy engine's base load; NaN until base load has been looked for
    curve_shift: FloatArray  # the logarithm of the limited temperature over the baseline's control curve, or NaN
    warming: FloatArray  # K; see recent_warming

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, which: slice | BoolArray) -> Self:
        return type(self)(*[part[which] for part in vars(self).values()])

    def then(self, later: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))


@dataclass(frozen=True)
class Condensed:
    """The samples that some rows completed, and what was found of those rows on the way."""

    samples: Samples
    last_row: IntArray  # for each sample, its last row among those given
    single: BoolArray  # samples made of one row
    modelled: FloatArray  # each row's drivers, and what the healthy engine would show for them
    modelled_sample: FloatArray  # the same for each sample
    status: IntArray  # by row
    impossible: BoolArray  # (rows, signals): readings that were left out
    residuals: FloatArray  # of the steady rows, as shares of the model's values


@dataclass
class Sampler:
    """Drops gross errors and averages. Arrays follow Wiring.signals, and carry over from the last rows given."""

    averager: Averager
    least_fall: float | None  # see plausibility.falls; None while the engine is too rough to judge readings by
    known: FloatArray  # each signal's last known value
    repeats: FloatArray  # of the last sample
    last_residual: FloatArray  # of the last steady row
    last_reading: FloatArray  # the same row's
    held: BoolArray  # readings that stay at the impossible value to which they jumped
    last_sample: int | None = None
    last_stop: int = LONG_AGO
    lagged: FloatArray = field(default_factory=lambda: np.full(len(LAG_HOURS), np.nan))  # see recent_warming
    idle: int = 0  # microseconds stopped since the last sample

    @classmethod
    def start(cls, wiring: Wiring, usual_step: float, least_fall: float | None) -> Self:
        known = np.array([wiring.typical[name] for name in wiring.signals])
        if wiring.hidden_vanes:
            known[wiring.drivers.index(VANES)] = np.nan
        none = np.full(len(known), np.nan)
        return cls(
            Averager(usual_step), least_fall, known, np.zeros(len(known)), none, none, np.zeros(len(known), bool)
        )

    def step(self, engine: Engine, wiring: Wiring, rows: Rows, status: IntArray) -> Condensed:
        """Take the rows whose status is OK, without what is implausible in them."""
        time, count, steady = rows.time, len(wiring.drivers), np.flatnonzero(status == Status.OK)
        # Gross errors: first those that no engine could show, then those far from the healthy model.
        readings = wiring.table(rows.values, len(rows))[steady]
        wrong = out_of_range(engine, wiring, readings)
        readings[wrong] = np.nan
        readings = with_inlet_pressure(wiring, readings)
        filled = fill_forward(np.vstack([self.known, readings]))
        self.known = filled[-1].copy()
        healthy = model_rows(engine, wiring, filled[1:, :count])
        if self.least_fall is not None:
            readings[far := self._inconsistent(engine, wiring, readings, healthy)] = np.nan
            wrong |= far
        residuals = np.vstack([self.last_residual, readings / np.where(healthy == 0, np.nan, healthy) - 1])
        self.last_residual, status = residuals[-1].copy(), status.copy()
        status[steady[falls(wiring, residuals) > (self.least_fall or np.inf)]] = Status.TRANSIENT
        informative = slice(count if wiring.has_gas_path else count - 1, None)
        status[steady[np.isnan(readings[:, informative]).all(axis=1)]] = Status.BAD_INPUT

        # The hourly means.
        flag = np.abs(np.sign(rows.values.get("base_load", np.full(len(rows), np.nan))[steady]))
        used = np.flatnonzero(status[steady] == Status.OK)
        table = np.empty((len(used), 3 * len(self.known) + 1))
        _lay_out(used, readings, np.ascontiguousarray(healthy), filled, flag, table)
        stopped = np.where(status == Status.STOPPED, self.averager.gaps(time), 0)
        means, last_row, single = self.averager.step(time, status == Status.OK, table)
        last_stop = np.maximum.accumulate(np.where(stopped > 0, time, self.last_stop))
        self.last_stop = int(last_stop[-1])

        elapsed, worked = self._clock(time, stopped, last_row)
        mean_readings, mean_modelled, mean_changed = np.split(means[:, :-1], 3, axis=1)
        drivers = mean_modelled[:, :count]
        # The mean of the outputs is not the output at the mean inputs: take out the engine's curvature.
        at_mean, several = mean_modelled.copy(), ~single
        at_mean[several] = model_rows(engine, wiring, drivers[several])
        samples = Samples(
            time[last_row],
            elapsed,
            worked,
            readings=mean_readings + np.nan_to_num(at_mean - mean_modelled),
            drivers=drivers,
            repeats=self._count_repeats(mean_changed),
            since_start=(time - last_stop)[last_row] / HOUR,
            base_load=means[:, -1],
            load_share=np.full(len(means), np.nan),
            curve_shift=np.full(len(means), np.nan),
            warming=recent_warming(
                drivers[:, wiring.drivers.index(wiring.inlet_temperature)].copy(), elapsed, self.lagged
            ),
        )
        modelled = np.full((len(rows), len(self.known)), np.nan)
        impossible = np.zeros(modelled.shape, bool)
        modelled[steady], impossible[steady] = healthy, wrong
        return Condensed(samples, last_row, single, modelled, at_mean, status, impossible, residuals[1:])

    def _inconsistent(self, engine: Engine, wiring: Wiring, readings: FloatArray, modelled: FloatArray) -> BoolArray:
        """As `inconsistent`, with the readings that repeat such a one."""
        far = inconsistent(engine, wiring, readings, modelled)
        series = np.vstack([self.last_reading, readings])
        held = still_wrong(series, np.vstack([self.held, far]))
        held[:, : len(wiring.drivers) - 1] = False  # vanes rest on their stops
        self.last_reading, self.held = series[-1].copy(), held[-1].copy()
        if (rows := (held[1:] & ~far).any(axis=1)).any():
            again = modelled[rows]
            blanked = np.where(held[1:], np.nan, readings)[rows]
            far[rows] |= held[1:][rows] | inconsistent(engine, wiring, blanked, again)
            modelled[rows] = again
        return far

    def _clock(self, time: IntArray, stopped: IntArray, last_row: IntArray) -> tuple[FloatArray, FloatArray]:
        """`Samples.elapsed` and `Samples.worked`. `stopped` is the time for which each row stood still."""
        idle = self.idle + np.cumsum(stopped)
        if not len(last_row):
            self.idle = int(idle[-1])
            return np.empty(0), np.empty(0)
        ends = time[last_row]
        elapsed = np.diff(ends, prepend=ends[0] - HOUR if self.last_sample is None else self.last_sample)
        self.idle, self.last_sample = int(idle[-1] - idle[last_row[-1]]), int(ends[-1])
        return elapsed / HOUR, np.maximum(elapsed - np.diff(idle[last_row], prepend=0), 0) / HOUR

    def _count_repeats(self, changed: FloatArray) -> FloatArray:
        repeats = count_repeats(self.repeats, changed)
        self.repeats = repeats[-1].copy() if len(repeats) else self.repeats
        return repeats


def fill_forward(table: FloatArray) -> FloatArray:
    """Replace each NaN by the last number above it."""
    _fill_forward(filled := table.astype(np.float64, order="C"))
    return filled


@kernel
def _fill_forward(table: FloatArray) -> None:
    for row in range(1, len(table)):
        for column in range(table.shape[1]):
            if np.isnan(table[row, column]):
                table[row, column] = table[row - 1, column]


@kernel
def _lay_out(
    rows: IntArray, readings: FloatArray, healthy: FloatArray, filled: FloatArray, flag: FloatArray, table: FloatArray
) -> None:
    """What is averaged of these rows: readings, the model's values, whether each reading changed, and the flag."""
    signals = readings.shape[1]
    for place, row in enumerate(rows):
        for signal in range(signals):
            reading = readings[row, signal]
            table[place, signal], table[place, signals + signal] = reading, healthy[row, signal]
            changed = filled[row + 1, signal] != filled[row, signal]
            table[place, 2 * signals + signal] = np.nan if np.isnan(reading) else changed
        table[place, 3 * signals] = flag[row]
