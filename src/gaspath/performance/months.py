"""The monthly report's figures."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from gaspath.advice.costs import Breakdown, cost_of, lag_of
from gaspath.advice.performance import HEAT_RATE, OUTPUT, baselines_of
from gaspath.advice.record import Record
from gaspath.domain.arrays import IntArray
from gaspath.domain.health import Status


@dataclass(frozen=True)
class Month:
    """None means that it cannot be told."""

    month: date  # its first day
    logged_hours: float
    running_hours: float
    starts: int
    energy_mwh: float | None
    output_mw: float | None  # this and the next three are corrected, and means over the diagnosed hours
    output_change_pct: float | None
    heat_rate_kj_per_kwh: float | None
    heat_rate_change_pct: float | None
    losses: Breakdown | None


def by_month(record: Record, local: IntArray, was_running: bool = True) -> list[Month]:
    """`local` has each row's time on the plant's clock. `was_running` is of the row before the first."""
    months = local.astype("datetime64[us]").astype("datetime64[M]")
    running = record.health.status != Status.STOPPED
    starts = running & ~np.append(was_running, running[:-1])
    power = record.rows.values.get("power", np.full(len(local), np.nan))
    power = np.where(running, np.where(np.isnan(power), record.health.columns.get("power_expected", power), power), 0.0)
    found = []
    for month in np.unique(months):
        rows = np.flatnonzero(months == month)
        hours, diagnosed = record.hours[rows], rows[record.ok[rows]]
        metered = "power" in record.rows.values and not np.isnan(power[rows][running[rows]]).all()
        energy = float(np.nansum(power[rows] * hours)) / 1e6 if metered or not running[rows].any() else None
        output, output_change = _corrected(record, diagnosed, OUTPUT, "mw")
        found.append(
            Month(
                month.item(),
                float(hours.sum()),
                float(hours[running[rows]].sum()),
                int(starts[rows].sum()),
                energy,
                output if "power" in record.calibration.wiring.logged else None,
                output_change,
                *_corrected(record, diagnosed, HEAT_RATE, "kj_per_kwh"),
                cost_of(record, diagnosed),
            )
        )
    return found


def _corrected(record: Record, rows: IntArray, figure: str, unit: str) -> tuple[float | None, float | None]:
    change = record.health.columns[f"{figure}_pct"][rows]
    if np.isnan(change).all():
        return None, None
    mean = float(np.nanmean(change)) + lag_of(record, figure, rows)
    baselines = baselines_of(record, figure, unit, rows)
    return float(np.nanmean(baselines)) * (1 + mean / 100) if np.isfinite(baselines).any() else None, mean
