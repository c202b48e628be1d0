"""Am I down on power, or is it the weather? The latest corrected output and heat rate, and what they rest on."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from gaspath.advice.estimate import Estimate
from gaspath.advice.record import Record
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.findings import SENSOR_FAULTS
from gaspath.domain.unit import Reference

OUTPUT, HEAT_RATE = "corrected_output", "corrected_heat_rate"  # each begins the names of a figure's health columns
_FRESH_DAYS = 14.0  # of running; after so long without a reading, a figure is the model's more than the meter's
_LEVEL_ERROR_PCT = 0.5  # sd of the baseline itself, from the meters and the correction to the reference weather


@dataclass(frozen=True)
class Corrected:
    """Base load in the reference weather, now and in the baseline. None means that it cannot be told."""

    reference: Reference
    power_mw: Estimate | None  # None also where power is not logged
    baseline_power_mw: float | None
    power_change_pct: Estimate | None
    heat_rate_kj_per_kwh: Estimate | None
    baseline_heat_rate_kj_per_kwh: float | None
    heat_rate_change_pct: Estimate | None
    power_measured: bool  # if not, the output is modelled
    fuel_measured: bool  # if not, the heat rate is modelled
    power_last_measured: datetime | None
    fuel_last_measured: datetime | None
    heating_value_basis: str = "lower"


class _Figure(NamedTuple):
    change_pct: Estimate | None = None
    absolute: Estimate | None = None
    baseline: float | None = None
    measured: bool = False
    last_measured: datetime | None = None


def corrected(record: Record) -> Corrected | None:
    """As of the last diagnosed row. None if neither figure can be told."""
    rows = record.diagnosed
    output = _figure(record, OUTPUT, "mw", ("power",), rows[record.health.columns["base_load"][rows] > 0])
    heat_rate = _figure(record, HEAT_RATE, "kj_per_kwh", ("power", "fuel_flow"), rows)
    if output.change_pct is None and heat_rate.change_pct is None:
        return None
    metered = "power" in record.calibration.wiring.logged  # else megawatts would only repeat the data sheet
    return Corrected(
        reference=record.unit.reference,
        power_mw=output.absolute if metered else None,
        baseline_power_mw=output.baseline if metered else None,
        power_change_pct=output.change_pct,
        heat_rate_kj_per_kwh=heat_rate.absolute,
        baseline_heat_rate_kj_per_kwh=heat_rate.baseline,
        heat_rate_change_pct=heat_rate.change_pct,
        power_measured=output.measured,
        fuel_measured=heat_rate.measured,
        power_last_measured=output.last_measured,
        fuel_last_measured=heat_rate.last_measured,
    )


def baseline_of(record: Record, figure: str, unit: str) -> float | None:
    """A figure's value in the present baseline, in "mw" or "kj_per_kwh"."""
    values = baselines_of(record, figure, unit, record.diagnosed[-1:])
    return float(values[0]) if np.isfinite(values).any() else None


def baselines_of(record: Record, figure: str, unit: str, rows: IntArray) -> FloatArray:
    """As `baseline_of`, for each of these diagnosed rows. They differ only across an overhaul, which sets a new one.

    Each row of the health implies a baseline from the readings up to it, so the last is the best informed.
    """
    later = [job for job in record.unit.maintenance if job.kind == "overhaul" and job.time >= record.unit.baseline.end]
    ends = np.sort([*(record.index(to_micros(job.time)) for job in later), len(record.health)])
    last = record.diagnosed[np.searchsorted(record.diagnosed, ends[np.searchsorted(ends, rows, side="right")]) - 1]
    columns = record.health.columns
    return np.asarray(columns[f"{figure}_{unit}"][last] / (1 + columns[f"{figure}_pct"][last] / 100))


def _figure(record: Record, name: str, unit: str, meters: tuple[str, ...], rows: IntArray) -> _Figure:
    """`rows` are those in which sound `meters` give a reading of it."""
    change, sd = record.latest(f"{name}_pct"), record.latest(f"{name}_sd_pct")
    baseline = baseline_of(record, name, unit)
    if change is None or sd is None or baseline is None:
        return _Figure()
    absolute = Estimate.around(baseline * (1 + change / 100), baseline * math.hypot(sd, _LEVEL_ERROR_PCT) / 100)
    figure = _Figure(Estimate.around(change, sd), absolute, baseline)
    if not record.latest(f"{name}_measured"):
        return figure
    for meter in meters:
        rows = rows[np.isfinite(record.trusted(meter, rows))]
    if not len(rows):
        return figure
    idle = record.running_days[record.diagnosed[-1]] - record.running_days[rows[-1]]
    failed = any(f.end is None and f.signal in meters and not f.column for f in record.of_kind(*SENSOR_FAULTS))
    measured = bool(idle <= _FRESH_DAYS) and not failed
    return figure._replace(measured=measured, last_measured=to_datetime(record.health.time[rows[-1]]))
