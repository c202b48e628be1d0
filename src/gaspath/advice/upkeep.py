"""Did the wash work? Each wash and filter change, found or declared, with what it recovered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np

from gaspath.advice.condition import Condition
from gaspath.advice.pricing import Pricing
from gaspath.advice.record import Record
from gaspath.advice.washable import Course, Washable, sudden_falls
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import to_micros
from gaspath.domain.findings import KINDS, Group, Kind

Job = Literal["wash", "filter_change"]
COLUMNS: dict[Job, str] = {"wash": "fouling_pct", "filter_change": "filter_drop_corrected_pa"}
_SAME_JOB = timedelta(days=3)  # a log entry and a finding this close together are one job
_SHORTEST_CYCLE = timedelta(days=14)  # too short for fouling to take what would show as a sudden gain
_SETTLING_DAYS = (1.0, 3.0)  # of running: when the estimate after a job is read
_READING_DAYS = 7.0  # of running after a wash; by then the compressor is fouling again
_FEWEST_READINGS, _MOST_READINGS = 6, 48  # after a wash, to measure what it gained
_SOME_DROP = 100.0  # Pa, for the worth of a pascal


class UpkeepEvent(NamedTuple):
    start: datetime
    known: datetime  # the estimates show it from here on
    detected: bool
    declared: bool
    size_pct: float | None = None  # its finding's


@dataclass(frozen=True)
class UpkeepGain:
    """`before` and `after` are fouling in % for a wash, and the corrected pressure drop in Pa for a filter change."""

    kind: Job
    time: datetime
    detected: bool
    declared: bool
    before: float | None = None
    after: float | None = None
    fuel_saved_pct: float | None = None  # at the present duty
    capacity_gained_mw: float | None = None
    output_gained_pct: float | None = None
    measured: bool = False  # whether the gain of output was read at base load, and not modelled
    heat_rate_gained_pct: float | None = None  # its fall at base load


def events(record: Record, job: Job) -> list[UpkeepEvent]:
    """Those that have a finding or are logged, within the data, oldest first."""
    first, last = record.health.time[[0, -1]]
    logged = [entry.time for entry in record.unit.maintenance if entry.kind == job]
    logged = [time for time in logged if first <= to_micros(time) <= last]
    seen = [finding for finding in record.of_kind(Kind(job)) if not finding.dismissal]
    jobs = [
        UpkeepEvent(f.start, f.raised, True, any(abs(f.start - time) <= _SAME_JOB for time in logged), f.size_pct)
        for f in seen
    ]
    unseen = [time for time in logged if all(abs(f.start - time) > _SAME_JOB for f in seen)]
    return sorted(jobs + [UpkeepEvent(time, time, False, True) for time in unseen], key=lambda event: event.start)


def washes(record: Record, loss: Washable) -> list[UpkeepEvent]:
    """With those that only a sudden gain of output shows, where nothing else accounts for it."""
    known = events(record, "wash")
    gains, losses = (sudden_falls(record, sign * loss.best.readings) for sign in (1, -1))
    changes = [f for f in record.findings if KINDS[f.kind].group in (Group.ENGINE, Group.SENSOR, Group.PLANT)]
    changes = [f for f in changes if not f.column and KINDS[f.kind].tone != "note"]
    rivals = [time for finding in changes for spell in finding.spells for time in (spell.start, spell.end) if time]
    rivals += [finding.start for finding in record.unreal(Kind.WASH)]
    rivals += [event.start for event in known] + [job.time for job in record.unit.maintenance if job.kind == "overhaul"]

    def near(gain: tuple[datetime, datetime], time: datetime) -> bool:
        return gain[0] - _SAME_JOB <= time <= gain[1] + _SAME_JOB

    # What follows a sudden loss is the end of a fault, and what follows a wash is the estimates settling.
    earlier = [time for _, time in losses] + [event.start for event in known]
    new = [gain[1] for gain in gains if not any(near(gain, time) for time in rivals)]
    new = [gain for gain in new if not any(gain - _SHORTEST_CYCLE <= time < gain for time in earlier)]
    known = [job._replace(detected=job.detected or any(near(gain, job.start) for gain in gains)) for job in known]
    return sorted(known + [UpkeepEvent(time, time, True, False) for time in new], key=lambda event: event.start)


def recoveries(pricing: Pricing, loss: Washable, washed: Sequence[UpkeepEvent]) -> tuple[UpkeepGain, ...]:
    done = [_wash(pricing, loss, event) for event in washed]
    done += _filter_changes(pricing, events(pricing.record, "filter_change"))
    return tuple(sorted(done, key=lambda recovery: recovery.time))


def _wash(pricing: Pricing, loss: Washable, event: UpkeepEvent) -> UpkeepGain:
    """Other work in the same outage, such as a new filter, is not put down to the wash."""
    record, point = pricing.record, pricing.point_of_fouling
    (output, measured), (heat_rate, metered) = (_fall(record, each, event) for each in (loss.output, loss.heat_rate))
    saved = None if output is None else output * point.extra_fuel_pct / point.lost_output_pct
    if heat_rate is not None and (metered or not measured):
        saved = heat_rate * point.extra_fuel_pct / point.heat_rate_pct
    gained = None if output is None else output / 100 * pricing.capacity_mw
    found = _levels(record, "wash", event)
    if event.size_pct is None and not event.declared:
        found = replace(found, before=None, after=None)  # the estimate of fouling did not see this wash
    return replace(
        found,
        fuel_saved_pct=saved,
        capacity_gained_mw=gained,
        output_gained_pct=output,
        measured=measured,
        heat_rate_gained_pct=None if saved is None else saved * point.heat_rate_pct / point.extra_fuel_pct,
    )


def _filter_changes(pricing: Pricing, changed: Sequence[UpkeepEvent]) -> list[UpkeepGain]:
    """A new filter gains too little for the power meter to show, so its worth is modelled from the pressure drop."""
    clogged = Condition.healthy(pricing.engine)._replace(filter_rise=np.full(1, _SOME_DROP))
    worth, done = pricing.amounts(pricing.effects(clogged)), []
    for event in changed:
        found = _levels(pricing.record, "filter_change", event)
        if found.before is not None and found.after is not None:
            share = (found.before - found.after) / _SOME_DROP
            found = replace(
                found,
                fuel_saved_pct=share * worth.extra_fuel_pct,
                capacity_gained_mw=share * worth.lost_capacity_mw,
                output_gained_pct=share * worth.lost_output_pct,
                heat_rate_gained_pct=share * worth.heat_rate_pct,
            )
        done.append(found)
    return done


def _levels(record: Record, job: Job, event: UpkeepEvent) -> UpkeepGain:
    """Where the job has a finding, the step is that finding's, so that one job does not get two sizes."""
    values = record.health.columns.get(COLUMNS[job])
    before, after = (None, None) if values is None else _either_side(record, values, event)
    if event.size_pct is not None and after is not None:
        before = after + event.size_pct if job == "wash" else after / (1 - event.size_pct / 100)
    return UpkeepGain(job, event.start, event.detected, event.declared, before, after)


def _fall(record: Record, loss: Course, event: UpkeepEvent) -> tuple[float | None, bool]:
    """How far a loss fell, in points, and whether readings after the job show it."""
    before, after = _either_side(record, loss.trend, event)
    days, start = record.running_days, min(record.index(to_micros(event.start)), len(record.health) - 1)
    readings = loss.readings[start : days.searchsorted(days[start] + _READING_DAYS)]
    readings = readings[np.isfinite(readings)][:_MOST_READINGS]
    if measured := len(readings) >= _FEWEST_READINGS:
        after = _median(readings)
    return (None, False) if before is None or after is None else (before - after, measured)


def _either_side(record: Record, values: FloatArray, event: UpkeepEvent) -> tuple[float | None, float | None]:
    days, rows = record.running_days, record.diagnosed
    start, known = (min(record.index(to_micros(time)), len(days) - 1) for time in (event.start, event.known))
    day_before, settled, end = np.searchsorted(days, [days[start] - 1, *(days[known] + _SETTLING_DAYS)])
    day_before, at_start, at_known, settled, end = np.searchsorted(rows, [day_before, start, known, settled, end])
    after = rows[settled:end] if end > settled else rows[at_known:end][-1:]
    return _median(values[rows[day_before:at_start]]), _median(values[after])


def _median(values: FloatArray) -> float | None:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None
