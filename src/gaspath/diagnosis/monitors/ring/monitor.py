"""The validator of a ring of thermocouples: its mean, its spreads, and its findings."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.ring.columns import ALLOWABLE, SPREADS, SWIRL, change_column
from gaspath.diagnosis.monitors.ring.decision import FaultManager, FuelState
from gaspath.diagnosis.monitors.ring.detection import LONE_FACTOR
from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.diagnosis.monitors.ring.operating import OperatingPoints, allowable, operating_points
from gaspath.diagnosis.monitors.ring.readings import BEYOND_ANY_RING, UNCHANGED, blank_dead, ring_mean, spreads
from gaspath.diagnosis.monitors.ring.records import hour_type
from gaspath.diagnosis.monitors.ring.swirl import Chart, search_swirl
from gaspath.diagnosis.preparation.averaging import Averager
from gaspath.diagnosis.preparation.exclusions import exclusion_spans
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.diagnosis.preparation.voting import middle
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import to_micros
from gaspath.domain.health import VOTED, Status
from gaspath.domain.rows import Rows
from gaspath.domain.statistics import SD_PER_MAD
from gaspath.domain.unit import Maintenance, Unit

_LEAST_GAIN = 0.25  # a ring that is colder than this is not fired, whatever the load says
_ONE_FUEL = 0.1  # an hour with more than this share of its rows on the other fuel is a changeover
_USUAL_RISE, _USUAL_NOISE = 500.0, 1.0  # K, for a ring that the baseline does not show
_FEWEST_HOURS = 8  # of the baseline, from which the swirl is searched
_FEWEST_PROBES = 3  # with a reading, for a row to be used
_LEAST_NOISE = 0.2  # K
_DROPOUT_SHARE = 0.05  # of an hour's rows, beyond those that the other thermocouples miss too


class _Hourly(NamedTuple):
    """By hour, what holds for the rows until the next."""

    expected: FloatArray  # the pattern
    alone: BoolArray  # thermocouples that show a fault by themselves
    faulty: BoolArray  # those of them that are probably at fault
    tolerance: FloatArray  # of a lone reading
    change: FloatArray  # of each thermocouple from the healthy pattern, K
    swirl: FloatArray  # degrees

    @classmethod
    def blank(cls, hours: int, probes: int) -> "_Hourly":
        shape, far = (hours, probes), np.full(hours, BEYOND_ANY_RING)
        nothing = np.zeros(shape, bool)
        return cls(np.zeros(shape), nothing, nothing.copy(), far, np.full(shape, np.nan), np.full(hours, np.nan))


@dataclass
class RingWatch:
    signal: str
    rise: float  # the ring's usual temperature over the inlet's, K
    averager: Averager
    manager: FaultManager
    latest: _Hourly  # of one hour
    last_readings: FloatArray  # of one hour
    fuel: int = 0
    before_baseline: bool = False

    @classmethod
    def calibrate(cls, unit: Unit, baseline: Rows, status: IntArray) -> Self | None:
        """Find only where to start. The pattern is learnt as the rows are stepped over."""
        if unit.ring is None:
            return None
        signal, columns = unit.ring.signal, tuple(baseline.channels[unit.ring.signal])
        geometry, chart = Geometry(len(columns), unit.ring.combustors), Chart.of(unit.ring.swirl, unit.sheet.power)
        _, points, readings = _hours(Averager.like(baseline.time), baseline, *_inputs(unit, baseline), status)
        usual = (points.liquid > 0.5) == (np.mean(points.liquid > 0.5) > 0.5) if len(readings) else np.zeros(0, bool)
        usual &= points.median > points.inlet
        if usual.sum() < _FEWEST_HOURS:
            rise, noise, level = _USUAL_RISE, _USUAL_NOISE, unit.sheet.exhaust_temperature
            swirl = search_swirl(
                geometry, chart, np.zeros((2, len(columns))), np.ones(2), np.full(2, level - rise), noise
            )
        else:
            points, readings = OperatingPoints(*(values[usual] for values in points)), readings[usual]
            rise, level = float(np.median(points.median - points.inlet)), float(np.median(points.median))
            deviations = (readings - points.median[:, None]) * (rise / (points.median - points.inlet))[:, None]
            deviations = np.nan_to_num(np.where(np.isnan(deviations), middle(deviations.T), deviations))
            deviations -= deviations.mean(axis=1, keepdims=True)
            noise = _noise(deviations, points.load)
            swirl = search_swirl(geometry, chart, deviations, points.load, points.inlet, noise)
        fuels = [FuelState.start(geometry, swirl, noise) for _ in range(1 + ("liquid_fuel_flow" in unit.signals))]
        manager, probes = FaultManager(geometry, chart, columns, level, fuels), geometry.probes
        return cls(signal, rise, Averager.like(baseline.time), manager, _Hourly.blank(1, probes), np.zeros((1, probes)))

    def enter(self, phase: Phase, time: int, ledger: Ledger) -> None:
        if self.before_baseline and phase is not Phase.BEFORE:
            self._renew(time, ledger)
        self.before_baseline = phase is Phase.BEFORE

    def step(self, unit: Unit, rows: Rows, status: IntArray, ledger: Ledger) -> dict[str, FloatArray]:
        parts = []
        for span, excluded in exclusion_spans(unit, self.signal, rows.time):
            if excluded:
                self.manager.close_all(int(rows.time[span.start]), ledger)
            parts.append(self._step(unit, rows[span], status[span], ledger))
        return parts[0] if len(parts) == 1 else {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        if work.renews(self.signal):
            self._renew(to_micros(work.time), ledger, keep_spots=work.kind != "overhaul")

    def _renew(self, time: int, ledger: Ledger, keep_spots: bool = False) -> None:
        """What follows is healthy by the user's word. New thermocouples mend no combustor, though."""
        self.manager.close_all(time, ledger, keep_spots)
        for state in self.manager.fuels:
            (self.manager.forget_thermocouples if keep_spots else self.manager.forget)(state)
        self.latest = _Hourly.blank(1, self.manager.geometry.probes)

    def _step(self, unit: Unit, rows: Rows, status: IntArray, ledger: Ledger) -> dict[str, FloatArray]:
        points, readings = _inputs(unit, rows)
        last_row, hourly_points, hourly_readings = _hours(self.averager, rows, points, readings, status)
        mixed = np.abs(hourly_points.liquid - 0.5) < 0.5 - _ONE_FUEL
        history = np.vstack([self.last_readings, hourly_readings])
        self.last_readings = history[-1:].copy()
        frozen = ~(np.abs(np.diff(history, axis=0)) > UNCHANGED).any(axis=1)  # the historian's doing, not the gas's
        use = ~mixed & ~frozen & (hourly_points.median - hourly_points.inlet > _LEAST_GAIN * self.rise)
        hourly_points = OperatingPoints(*(values[use] for values in hourly_points))
        found = self._judge(unit, rows.time[last_row[use]], hourly_points, hourly_readings[use], ledger)
        hourly = _Hourly._make(np.concatenate(pair) for pair in zip(self.latest, found, strict=True))
        self.latest = _Hourly._make(values[-1:].copy() for values in hourly)

        hour = np.searchsorted(last_row[use], np.arange(len(rows)), side="right")
        gain = np.maximum(points.median - points.inlet, 0) / self.rise
        voted = ring_mean(readings, gain, hour, hourly.expected, hourly.alone, hourly.tolerance)
        fired, steady = ~np.isin(status, (Status.STOPPED, Status.BAD_INPUT)), status == Status.OK
        readings[hourly.faulty[hour] | ~fired[:, None]] = np.nan
        # Each column is made by itself, so that it lies together in memory. Other rows get the blank last entry.
        shown = np.where(steady & ~np.isnan(voted), hour, -1)
        changes = (np.append(change, np.nan)[shown] for change in hourly.change.T)
        return {
            self.signal + VOTED: voted,
            **dict(zip(SPREADS, np.ascontiguousarray(spreads(readings).T).round(2), strict=True)),
            ALLOWABLE: np.where(fired, allowable(unit, rows, points.inlet, voted), np.nan),
            SWIRL: np.where(steady, hourly.swirl[hour], np.nan),
            **{change_column(number): values for number, values in enumerate(changes, 1)},
        }

    def _judge(
        self, unit: Unit, time: IntArray, points: OperatingPoints, readings: FloatArray, ledger: Ledger
    ) -> _Hourly:
        manager, probes = self.manager, self.manager.geometry.probes
        hours, found = np.zeros(len(time), hour_type(probes)), _Hourly.blank(len(time), probes)
        hours["time"], hours["load"], hours["inlet"], hours["readings"] = time, points.load, points.inlet, readings
        hours["gain"], hours["limit"] = (points.median - points.inlet) / self.rise, points.limit
        hours["chart_angle"] = manager.chart.at(points.load)
        hours["terms"] = manager.chart.terms(points.load, points.inlet)
        fuels = (points.liquid > 0.5).astype(int)
        for first, end in pairwise([*np.flatnonzero(np.diff(fuels, prepend=-1)).tolist(), len(time)]):
            if fuels[first] != self.fuel:
                manager.change_fuel(unit, self.fuel, ledger)
                self.fuel = int(fuels[first])
            found.alone[first:end], found.faulty[first:end] = manager.step(unit, self.fuel, hours[first:end], ledger)
        change = np.where(hours["is_learnt"][:, None], hours["residual"] * hours["gain"][:, None], np.nan)
        return found._replace(
            expected=hours["expected"],
            tolerance=LONE_FACTOR * hours["threshold"] * hours["gain"],
            change=change.round(1) + 0.0,  # the sum turns -0 into 0
            swirl=np.degrees(hours["angle"] + hours["correction"] * manager.chart.has_slope),
        )


def _inputs(unit: Unit, rows: Rows) -> tuple[OperatingPoints, FloatArray]:
    assert unit.ring is not None
    points, readings = operating_points(unit, rows), rows.readings(unit.ring.signal)
    blank_dead(readings, points.median, points.inlet)
    return points, readings


def _hours(
    averager: Averager, rows: Rows, points: OperatingPoints, readings: FloatArray, status: IntArray
) -> tuple[IntArray, OperatingPoints, FloatArray]:
    """The last row of each steady hour, and its means. A thermocouple that drops out within an hour has none."""
    first, probes, missing = len(points), readings.shape[1], np.isnan(readings)
    use = (status == Status.OK) & ~np.isnan(points.load) & (probes - missing.sum(axis=1) >= _FEWEST_PROBES)
    table = np.empty((len(rows), first + 2 * probes))
    table[:, :first], table[:, -probes:] = np.column_stack(points), missing
    # Deviations are averaged, so that a thermocouple that misses some rows of a ramp is not off.
    np.subtract(readings, points.median[:, None], out=table[:, first:-probes])
    means, last_row, _ = averager.step(rows.time, use, table if use.all() else table[use])
    hourly, gaps = OperatingPoints(*means.T[:first]), means[:, -probes:]
    dropped_out = gaps > middle(gaps)[:, None] + _DROPOUT_SHARE
    return last_row, hourly, np.where(dropped_out, np.nan, means[:, first:-probes] + hourly.median[:, None])


def _noise(deviations: FloatArray, load: FloatArray) -> float:
    """From the changes between hours of nearly the same load."""
    moved = np.abs(np.diff(load))
    changes = np.diff(deviations, axis=0)[moved <= np.quantile(moved, 0.25)]
    return max(SD_PER_MAD * float(np.median(np.abs(changes))) / 2**0.5, _LEAST_NOISE)
