"""The loss that a wash may cure: the measured loss, less what other causes are known to take.

It needs no estimate of fouling, so a unit that logs only power and weather has it too.
"""

from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaspath.advice.condition import Condition, by_cause
from gaspath.advice.losses import at_base_load
from gaspath.advice.performance import HEAT_RATE, OUTPUT
from gaspath.advice.pricing import Pricing
from gaspath.advice.record import Record, group_means, spread
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import to_datetime
from gaspath.domain.findings import Kind
from gaspath.domain.statistics import SD_PER_MAD

_ROWS_A_DAY = 4  # at which the engine is run; its condition changes slowly
_LEAST_STEP_PCT = 0.8  # of output; the weather's correction can be off by half a point for days
# Days with readings on each side of a step, and the standard deviations that it must stand out by. The short window
# dates a clear step. The long one sees through errors that last for days, and has fewer chances to find one in noise.
_WINDOWS = ((4, 4.0), (12, 3.0))


class Course(NamedTuple):
    """A loss in %, for each row. NaN where it is not known."""

    trend: FloatArray
    readings: FloatArray


class Washable(NamedTuple):
    output: Course
    heat_rate: Course
    best: Course  # the output's; where that cannot be told, the output that fouling would take for that heat rate
    surest: FloatArray  # the trend to forecast: `best`'s, or what the fouling takes where that has the narrower band
    surest_sd: float  # in the last diagnosed row


def washable_loss(pricing: Pricing) -> Washable:
    record = pricing.record
    time, columns, point = record.health.time, record.health.columns, pricing.point_of_fouling
    rows = spread(record.diagnosed, _ROWS_A_DAY * (int(record.running_days[-1]) + 1))
    others = [share.condition for cause, share in by_cause(record, rows).items() if share and cause != "fouling"]
    taken = 100 * at_base_load(record, Condition.total([Condition.healthy(pricing.engine, len(rows)), *others]))
    # The error of a leak's size would pass for weeks of fouling.
    leaking = record.during(record.of_kind(Kind.BLEED_LEAK), np.arange(len(time)))
    sound = np.isfinite(taken).all(axis=0) & ~leaking[rows]

    def course(figure: str, sign: int, other: FloatArray) -> Course:
        other = np.interp(time, time[rows[sound]], other[sound]) if sound.any() else np.full(len(time), np.nan)
        other[leaking] = np.nan
        return Course(*(sign * columns[f"{figure}_{part}"] - other for part in ("pct", "reading_pct")))

    output, heat_rate = course(OUTPUT, -1, taken[0]), course(HEAT_RATE, 1, taken[1])
    best, sd = output, record.latest(f"{OUTPUT}_sd_pct")
    if sd is None:
        scale, sd = point.lost_output_pct / point.heat_rate_pct, record.latest(f"{HEAT_RATE}_sd_pct")
        best, sd = Course(*(scale * part for part in heat_rate)), sd and scale * sd
    # A unit that is seldom at base load has few readings of output.
    fouling_sd = record.latest("fouling_sd_pct")
    if fouling_sd is not None and (sd is None or fouling_sd * point.lost_output_pct < sd):
        by_fouling = columns["fouling_pct"] * point.lost_output_pct
        return Washable(output, heat_rate, best, by_fouling, fouling_sd * point.lost_output_pct)
    return Washable(output, heat_rate, best, best.trend, sd or 0.0)


def sudden_falls(record: Record, readings: FloatArray) -> list[tuple[datetime, datetime]]:
    """The times of the last reading before, and the first after, each clear and lasting fall."""
    rows = np.flatnonzero(np.isfinite(readings))
    _, firsts, days = np.unique(record.running_days[rows].astype(np.int64), return_index=True, return_inverse=True)
    daily, halfway = group_means(days, readings[rows], len(firsts)), dict[int, float]()
    for side, sigmas in _WINDOWS:
        steps = [day for day in _falls(daily, side, sigmas) if all(abs(day - other) > side for other in halfway)]
        halfway |= {day: float(daily[day - side : day + side].mean()) for day in steps}
    found = []
    for day, level in sorted(halfway.items()):
        near = rows[firsts[day - 1] : firsts[day + 1]]
        first = 1 + int(np.cumsum(readings[near[:-1]] - level).argmax())
        found.append((to_datetime(record.health.time[near[first - 1]]), to_datetime(record.health.time[near[first]])))
    return found


def _falls(daily: FloatArray, side: int, sigmas: float) -> list[int]:
    """The first day after each step down."""
    if len(daily) < 2 * side:
        return []
    windows = sliding_window_view(daily, 2 * side)
    before, after = windows[:, :side], windows[:, side:]
    # Medians tell whether there is a step, and means tell best on which day.
    fall, sharpness = np.median(before, axis=1) - np.median(after, axis=1), before.mean(axis=1) - after.mean(axis=1)
    scatter = SD_PER_MAD * np.median(np.abs(fall - np.median(fall)))
    sharpest = sliding_window_view(np.pad(sharpness, side, constant_values=-np.inf), 2 * side + 1).max(axis=1)
    clear = (fall > max(_LEAST_STEP_PCT, sigmas * scatter)) & (sharpness == sharpest)
    return [side + int(day) for day in np.flatnonzero(clear)]
