"""A performance test on either side of each wash, filter change and overhaul."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from gaspath.advice.estimate import Estimate
from gaspath.advice.record import Record
from gaspath.advice.upkeep import UpkeepGain
from gaspath.domain.arrays import IntArray
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.unit import Maintenance, Period
from gaspath.performance.comparison import NoRowsError, compare
from gaspath.performance.readings import diagnosed_readings
from gaspath.performance.results import Comparison

_HOURS = 24.0  # at base load, on each side
_FURTHEST = 7.0  # days of running; by then the compressor has fouled again


@dataclass(frozen=True)
class WorkTest:
    """It holds all that changed meanwhile, such as other work in the same outage. None cannot be told."""

    time: datetime
    kinds: tuple[str, ...]
    hours: tuple[int, int] = (0, 0)  # used, before and after
    output_mw: tuple[float | None, float | None] = (None, None)  # corrected, before and after
    heat_rate_kj_per_kwh: tuple[float | None, float | None] = (None, None)
    output_change_pct: Estimate | None = None
    heat_rate_change_pct: Estimate | None = None


def work_tests(record: Record, upkeep: Sequence[UpkeepGain], since: int) -> list[WorkTest]:
    """For the jobs from `since` on. Those with less than a day of running between them share one test."""
    time, days = record.health.time, record.running_days
    logged = [job for job in record.unit.maintenance if job.kind != "sensor_replaced"]
    jobs = [job for job in logged if time[0] < to_micros(job.time) <= time[-1]]
    jobs += [Maintenance(job.time, job.kind) for job in upkeep if not job.declared]
    outages: list[list[Maintenance]] = []
    for job in sorted(jobs, key=lambda job: job.time):
        if outages and _day(record, job) - _day(record, outages[-1][-1]) < 1:
            outages[-1].append(job)
        else:
            outages.append([job])
    unit = replace(record.unit, maintenance=tuple(sorted({*record.unit.maintenance, *jobs}, key=lambda job: job.time)))
    found, limits = [], [-np.inf, *(_day(record, outage[0]) for outage in outages), np.inf]
    for number, outage in enumerate(outages):
        if to_micros(outage[-1].time) < since:
            continue
        first, last = (record.index(to_micros(job.time)) for job in (outage[0], outage[-1]))
        earliest = max(_day(record, outage[0]) - _FURTHEST, limits[number])
        latest = min(_day(record, outage[-1]) + _FURTHEST, limits[number + 2])
        sides = np.arange(days.searchsorted(earliest), first)[::-1], np.arange(last, days.searchsorted(latest))
        before, after = (_nearest(record, rows[record.ok[rows]]) for rows in sides)
        test = WorkTest(outage[0].time, tuple(dict.fromkeys(job.kind for job in outage)))
        if before and after:
            with suppress(NoRowsError):
                test = _with_figures(
                    test, compare(unit, diagnosed_readings(record, (before, after)), time, after, before)
                )
        found.append(test)
    return found


def _with_figures(test: WorkTest, result: Comparison) -> WorkTest:
    output, heat_rate = result.period.output_mw, result.period.heat_rate_kj_per_kwh
    return replace(
        test,
        hours=(len(result.against.points) if result.against else 0, len(result.period.points)),
        output_mw=(result.targets["output_mw"], output.value if output else None),
        heat_rate_kj_per_kwh=(result.targets["heat_rate_kj_per_kwh"], heat_rate.value if heat_rate else None),
        output_change_pct=result.output_change_pct,
        heat_rate_change_pct=result.heat_rate_change_pct,
    )


def _day(record: Record, job: Maintenance) -> float:
    return float(record.running_days[min(record.index(to_micros(job.time)), len(record.health) - 1)])


def _nearest(record: Record, rows: IntArray) -> Period | None:
    """The period of the first of these rows at base load; failing any, at any load."""
    base = rows[record.health.columns["base_load"][rows] > 0]
    rows = base if len(base) else rows
    time = record.health.time[rows[np.cumsum(record.hours[rows]) - record.hours[rows] < _HOURS]]
    return Period(to_datetime(time.min()), to_datetime(time.max()) + timedelta(seconds=1)) if len(time) else None
