"""A performance test in the manner of ASME PTC 22 and ISO 2314, from plant instruments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from gaspath.advice.estimate import SIGMAS, Estimate
from gaspath.diagnosis.preparation.averaging import means_of
from gaspath.diagnosis.preparation.screening import within
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import HOUR, to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.unit import Guarantee, Period, Reference, Unit
from gaspath.performance import notes
from gaspath.performance.corrections import FIGURES, CorrectedReadings, correct
from gaspath.performance.readings import Readings
from gaspath.performance.results import Comparison, Correction, PeriodPerformance, Point, Uncertainty
from gaspath.performance.uncertainty import USUAL_SCATTER, ErrorModel, instrument_error, learn

_ZERO_CELSIUS = 273.15
# Each figure's name in the results, and its scale and offset from SI units.
_NAMES = ("output_mw", "heat_rate_kj_per_kwh", "exhaust_temperature_c", "compressor_efficiency_pct")
_SCALES, _OFFSETS = np.array([1e-6, 3600.0, 1.0, 100.0]), np.array([0.0, 0.0, -_ZERO_CELSIUS, 0.0])
_APART = 4.0  # standard deviations from the hours round it, beyond which an hour was not steady
_PEERS = 9  # hours


class NoRowsError(InputError):
    """A period has no row that a test can use."""


class _Sum(NamedTuple):
    """A weighted sum of a figure's logarithms."""

    value: float
    errors: tuple[float, float, float]  # standard deviations, as in Uncertainty

    @property
    def bounds(self) -> FloatArray:
        """Its exponential, and the ends of that one's interval."""
        return np.asarray(np.exp(self.value + SIGMAS * math.hypot(*self.errors) * np.array([0, -1, 1])))

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(*(100 * SIGMAS * error for error in self.errors))


@dataclass(frozen=True)
class _Hours:
    """Hourly means, corrected, of the periods and of the weeks round them."""

    unit: Unit
    rows: Readings
    hour: IntArray  # of each row
    readings: Readings
    corrected: CorrectedReadings
    learnt: list[ErrorModel]
    values: FloatArray  # (hours, FIGURES), without the error that was learnt; NaN for an hour that stands apart

    def weights(self, period: Period) -> FloatArray:
        """As (hours, FIGURES), for the mean of the period's rows."""
        counts = (np.bincount(self.hour) * within(period, self.readings.time))[:, None] * ~np.isnan(self.values)
        return np.asarray(counts / np.maximum(counts.sum(axis=0), 1))

    def total(self, weights: FloatArray, figure: int) -> _Sum:
        time, learnt, weight = self.readings.time, self.learnt[figure], weights[:, figure]
        distance = weight @ self.corrected.terms[figure][0]
        # A maker's curves are used as they are, so what the readings say against them is an error.
        unmended = float(distance @ learnt.coefficients) * self.corrected.by_maker(figure)
        errors = (
            learnt.scatter(time, weight),
            instrument_error(self.unit, self.readings.plant.wiring, time, weight, figure),
            math.sqrt(distance @ learnt.covariance @ distance + unmended**2),
        )
        return _Sum(float(weight @ np.nan_to_num(self.values[:, figure])), errors)


def compare(unit: Unit, readings: Readings, logged: IntArray, period: Period, against: Period | None) -> Comparison:
    """Without `against`, with the guarantee, or else the data sheet. `logged` holds the times of all rows."""
    periods = [period, *([against] if against else [])]
    for each in periods:
        if not within(each, readings.time).any():
            raise NoRowsError(notes.no_rows(unit, readings, logged, each))
    part_load = not all(within(each, readings.time)[readings.base_load].any() for each in periods)
    stated = unit.guarantee if unit.guarantee and not against else Guarantee(unit.reference)
    hours = _hours(unit, readings if part_load else readings[readings.base_load], periods, stated, part_load)
    weights = [hours.weights(each) for each in periods]
    if not all(each.any() for each in weights):
        raise NoRowsError(notes.nothing_measured(unit, readings, periods, part_load))

    kind: Literal["period", "guarantee", "data sheet"] = (
        "period" if against else "guarantee" if unit.guarantee else "data sheet"
    )
    if against:
        targets = np.where(
            weights[1].any(axis=0), np.exp((weights[1] * np.nan_to_num(hours.values)).sum(axis=0)), np.nan
        )
    else:
        targets = _promised(unit, readings)
    changes: list[Estimate | None] = [None] * len(FIGURES)
    uncertainty = {}
    for figure in np.flatnonzero(weights[0].any(axis=0) & ~np.isnan(targets)).tolist():
        change = hours.total(weights[0] - weights[1] if against else weights[0], figure)
        shares = change.bounds / (1.0 if against else targets[figure]) - 1
        changes[figure] = Estimate(*(shares * (100 if figure < 2 else targets[figure] * _SCALES[figure])).tolist())
        uncertainty[FIGURES[figure]] = change.uncertainty
    results = [_period(hours, each, logged, targets) for each in periods]
    said = notes.of_test(unit, readings, periods, stated, hours.corrected.steps, part_load)
    if not against:
        said += notes.far_from_rating(kind, *changes[:2])
    return Comparison(
        kind, _conditions(stated), part_load, results[0], results[1] if against else None, _named(targets),
        changes[0], changes[1], changes[2], changes[3], uncertainty, said,
    )  # fmt: skip


def _hours(unit: Unit, rows: Readings, periods: Sequence[Period], stated: Guarantee, part_load: bool) -> _Hours:
    work = np.array([to_micros(job.time) for job in unit.maintenance], np.int64)
    edges = np.sort([*work, *(to_micros(edge) for period in periods for edge in (period.start, period.end))])
    # Unlike the diagnosis, a test must cut its hours at the periods' edges, and keep the parts.
    keys = np.stack([rows.time // HOUR, np.searchsorted(edges, rows.time, side="right")])
    hour = np.cumsum(np.diff(keys, prepend=keys[:, :1]).any(axis=0)).astype(np.int64)
    first = np.flatnonzero(np.diff(hour, prepend=-1))
    readings = replace(rows[first], table=means_of(rows.table, first, np.append(first, len(hour))[1:] - 1))
    corrected = correct(readings, stated, unit.curves, part_load)
    learnt, values = [], corrected.values.copy()
    for figure, ((terms, spreads), usual) in enumerate(zip(corrected.terms, USUAL_SCATTER, strict=True)):
        learnt.append(learn(readings.time, work, values[:, figure], terms, spreads, usual))
        mended = values[:, figure] - terms @ learnt[-1].coefficients
        values[:, figure] = values[:, figure] if corrected.by_maker(figure) else mended
        apart = _stands_apart(readings.time, edges, mended, math.sqrt(learnt[-1].variances.sum()))
        values[apart, figure if figure else slice(None)] = np.nan  # an hour off base load is so in every figure
    return _Hours(unit, rows, hour, readings, corrected, learnt, values)


def _stands_apart(time: IntArray, edges: IntArray, values: FloatArray, sd: float) -> BoolArray:
    """From the median of the nearest hours, if they are of the same few days."""
    apart, spell = np.zeros(len(time), bool), np.searchsorted(edges, time, side="right")
    for number in np.unique(spell):
        rows = np.flatnonzero((spell == number) & ~np.isnan(values))
        if len(rows) >= _PEERS:
            peers = rows[(np.arange(len(rows)) - _PEERS // 2).clip(0, len(rows) - _PEERS)[:, None] + np.arange(_PEERS)]
            near = np.ptp(time[peers], axis=1) < 72 * HOUR
            apart[rows] = near & (np.abs(values[rows] - np.median(values[peers], axis=1)) > _APART * sd)
    return apart


def _promised(unit: Unit, readings: Readings) -> FloatArray:
    """The guarantee's figures, or the data sheet's as the model takes them to the reference weather."""
    if promise := unit.guarantee:
        return np.array([promise.power, promise.heat_rate, promise.exhaust_temperature, None], float)
    engine, sheet = readings.plant.engine, unit.sheet
    weather = np.array(
        [(each.temperature, each.pressure, each.relative_humidity) for each in (unit.reference, Reference())]
    )
    there, iso = engine.base_load(engine.conditions(weather[:, 0], weather[:, 1], weather[:, 2], 0.0))
    power, fuel, exhaust = (there / iso)[
        [engine.outputs.index(n) for n in ("power", "fuel_flow", "exhaust_temperature")]
    ]
    return np.array([sheet.power * power, fuel / power / sheet.efficiency, sheet.exhaust_temperature * exhaust, np.nan])


def _period(hours: _Hours, period: Period, logged: IntArray, targets: FloatArray) -> PeriodPerformance:
    weights, corrected = hours.weights(period), hours.corrected
    known, used = weights.sum(axis=0) > 0, weights.sum(axis=1) > 0
    sums = {figure: hours.total(weights, figure) for figure in np.flatnonzero(known).tolist()}
    figures = [
        Estimate(*(sums[figure].bounds * _SCALES[figure] + _OFFSETS[figure]).tolist()) if figure in sums else None
        for figure in range(len(FIGURES))
    ]

    def mean(logs: FloatArray) -> FloatArray:
        count = logs.shape[1]
        return np.where(known[:count], (weights[:, :count] * np.nan_to_num(logs)).sum(axis=0), np.nan)

    level, corrections = mean(corrected.measured)[:3], []
    bars = [(step.condition, mean(step.effect), notes.source_of(step)) for step in corrected.steps]
    for condition, effect, source in [*bars, ("learnt", mean(hours.values - corrected.values)[:3], "readings")]:
        output, heat_rate, exhaust = map(_number, np.expm1(effect) * [100, 100, math.exp(level[2])])
        corrections.append(Correction(condition, output, heat_rate, exhaust, source))
        level = level + effect
    rows, inlet = hours.rows[used[hours.hour]], hours.readings.plant.wiring.inlet_temperature
    steadiness = {
        "power_pct": _sd(100 * np.log(rows.signal("power"))),
        "fuel_flow_pct": _sd(100 * np.log(rows.signal("fuel_flow"))),
        "inlet_temperature_k": _sd(rows.signal(inlet)),
        "corrected_output_pct": _sd(100 * hours.values[used, 0]),
        "corrected_heat_rate_pct": _sd(100 * hours.values[used, 1]),
    }
    return PeriodPerformance(
        period.start, period.end, int(within(period, logged).sum()), len(rows.time),
        figures[0], figures[1], figures[2], figures[3], _named(np.exp(mean(corrected.measured))), steadiness,
        corrections, {FIGURES[figure]: total.uncertainty for figure, total in sums.items()},
        _points(hours, used, targets),
    )  # fmt: skip


def _points(hours: _Hours, used: BoolArray, targets: FloatArray) -> list[Point]:
    readings, values = hours.readings[used], np.exp(hours.values[used])
    measured = readings.signal("power") * 1e-6, readings.signal(readings.plant.wiring.inlet_temperature) - _ZERO_CELSIUS
    table = np.column_stack([values * _SCALES + _OFFSETS, 100 * (values / targets - 1)[:, :2]])
    return [
        Point(to_datetime(time), int(count), float(power), float(inlet), *map(_number, figures))
        for time, count, power, inlet, figures in zip(
            readings.time, np.bincount(hours.hour)[used], *measured, table.tolist(), strict=True
        )
    ]


def _conditions(stated: Guarantee) -> dict[str, float | None]:
    return {
        "temperature_c": stated.weather.temperature - _ZERO_CELSIUS,
        "pressure_mbar": stated.weather.pressure / 100,
        "relative_humidity_pct": 100 * stated.weather.relative_humidity,
        "inlet_loss_mbar": stated.inlet_loss and stated.inlet_loss / 100,
        "exhaust_loss_mbar": stated.exhaust_loss and stated.exhaust_loss / 100,
        "injection_kg_per_s": stated.steam_injection_flow + stated.water_injection_flow,
    }


def _named(figures: FloatArray) -> dict[str, float | None]:
    return dict(zip(_NAMES, map(_number, figures * _SCALES + _OFFSETS), strict=True))


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _sd(values: FloatArray) -> float | None:
    return float(np.nanstd(values, ddof=1)) if np.isfinite(values).sum() > 1 else None
