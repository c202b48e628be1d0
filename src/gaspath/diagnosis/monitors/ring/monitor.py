"""The validator of a ring of thermocouples: its mean, its spreads, and its findings."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.ring.columns import ALLOWABLE, SPREADS, SWIRL, change_column
from gaspath.diagnosis.monitors.ring.decision import FaultManager
from gaspath.diagnosis.monitors.ring.detection import DROPOUT_SIZE
from gaspath.diagnosis.monitors.ring.fuel_state import FuelState
from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.diagnosis.monitors.ring.hourly import hourly_means, read_baseline, ring_rows
from gaspath.diagnosis.monitors.ring.operating import OperatingPoints, allowable
from gaspath.diagnosis.monitors.ring.readings import BEYOND_ANY_RING, UNCHANGED, ring_mean, spreads
from gaspath.diagnosis.monitors.ring.records import hour_type
from gaspath.diagnosis.monitors.ring.swirl import Chart
from gaspath.diagnosis.preparation.averaging import Averager
from gaspath.diagnosis.preparation.exclusions import exclusion_spans
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import to_micros
from gaspath.domain.health import VOTED, Status
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Maintenance, Unit

_LEAST_RISE = 0.25  # of the usual one; a ring that is colder than this is not fired, whatever the load says
_ONE_FUEL = 0.1  # an hour with more than this share of its rows on the other fuel is a changeover


class _Hourly(NamedTuple):
    """By hour, what holds for the rows until the next."""

    expected: FloatArray  # the pattern
    left_out: BoolArray  # of the mean: thermocouples that show a fault by themselves
    faulty: BoolArray  # those of them that are probably at fault, and are left out of the spreads too
    tolerance: FloatArray  # K, beyond which a reading that stands alone is a dropout
    change: FloatArray  # of each thermocouple from the healthy pattern, K
    swirl: FloatArray  # degrees

    @classmethod
    def blank(cls, hours: int, probes: int) -> "_Hourly":
        shape, tolerance = (hours, probes), np.full(hours, BEYOND_ANY_RING)
        nothing = np.zeros(shape, bool)
        return cls(np.zeros(shape), nothing, nothing.copy(), tolerance, np.full(shape, np.nan), np.full(hours, np.nan))


@dataclass
class RingMonitor:
    signal: str
    rise: float  # the ring's usual temperature over the inlet's, K
    averager: Averager
    manager: FaultManager
    latest: _Hourly  # of the last hour that was tested
    last_readings: FloatArray  # the last hour's means
    fuel: int = 0  # of the last hour that was tested: 0 for gas, 1 for liquid
    before_baseline: bool = False

    @classmethod
    def calibrate(cls, unit: Unit, baseline: Rows, status: IntArray) -> Self | None:
        """Find only where to start. The pattern is learnt as the rows are stepped over."""
        if unit.ring is None:
            return None
        signal, columns = unit.ring.signal, tuple(baseline.channels[unit.ring.signal])
        geometry, chart = Geometry(len(columns), unit.ring.combustors), Chart.of(unit.ring.swirl, unit.sheet.power)
        level, rise, noise, swirl = read_baseline(unit, geometry, chart, baseline, status)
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
        """Close the findings and learn anew, as the user has declared what follows healthy.

        `keep_spots` is for new thermocouples, which mend no combustor.
        """
        self.manager.close_all(time, ledger, keep_spots)
        for state in self.manager.fuels:
            if keep_spots:
                state.forget_thermocouples()
            else:
                state.forget(self.manager.geometry)
        self.latest = _Hourly.blank(1, self.manager.geometry.probes)

    def _step(self, unit: Unit, rows: Rows, status: IntArray, ledger: Ledger) -> dict[str, FloatArray]:
        """`step` for rows within which no exclusion starts or ends."""
        points, readings = ring_rows(unit, rows)
        last_row, hourly_points, hourly_readings = hourly_means(self.averager, rows, points, readings, status)
        changeover = np.abs(hourly_points.liquid - 0.5) < 0.5 - _ONE_FUEL
        history = np.vstack([self.last_readings, hourly_readings])
        self.last_readings = history[-1:].copy()
        frozen = ~(np.abs(np.diff(history, axis=0)) > UNCHANGED).any(axis=1)  # the historian's doing, not the gas's
        use = ~changeover & ~frozen & (hourly_points.rise > _LEAST_RISE * self.rise)
        found = self._test_hours(unit, rows.time[last_row[use]], hourly_points.take(use), hourly_readings[use], ledger)
        hourly = _Hourly._make(np.concatenate(pair) for pair in zip(self.latest, found, strict=True))
        self.latest = _Hourly._make(values[-1:].copy() for values in hourly)

        hour = np.searchsorted(last_row[use], np.arange(len(rows)), side="right")
        relative_rise = np.maximum(points.rise, 0) / self.rise
        voted = ring_mean(readings, relative_rise, hour, hourly.expected, hourly.left_out, hourly.tolerance)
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

    def _test_hours(
        self, unit: Unit, time: IntArray, points: OperatingPoints, readings: FloatArray, ledger: Ledger
    ) -> _Hourly:
        """Give the manager these hours, a spell on one fuel at a time."""
        manager, probes = self.manager, self.manager.geometry.probes
        hours, found = np.zeros(len(time), hour_type(probes)), _Hourly.blank(len(time), probes)
        hours["time"], hours["load"], hours["inlet"], hours["readings"] = time, points.load, points.inlet, readings
        hours["relative_rise"], hours["limit"] = points.rise / self.rise, points.limit
        hours["chart_angle"] = manager.chart.at(points.load)
        hours["terms"] = manager.chart.terms(points.load, points.inlet)
        fuels = points.on_liquid.astype(int)
        for first, end in pairwise([*np.flatnonzero(np.diff(fuels, prepend=-1)).tolist(), len(time)]):
            if fuels[first] != self.fuel:
                manager.change_fuel(unit, self.fuel, ledger)
                self.fuel = int(fuels[first])
            spell = slice(first, end)
            found.left_out[spell], found.faulty[spell] = manager.step(unit, self.fuel, hours[spell], ledger)
        change = np.where(hours["is_learnt"][:, None], hours["residual"] * hours["relative_rise"][:, None], np.nan)
        return found._replace(
            expected=hours["expected"],
            tolerance=DROPOUT_SIZE * hours["threshold"] * hours["relative_rise"],
            change=change.round(1) + 0.0,  # the sum turns -0 into 0
            swirl=np.degrees(hours["angle"] + hours["correction"] * manager.chart.has_slope),
        )
