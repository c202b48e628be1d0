"""When is the next wash or filter change? Forecasts from the present cycle, with their dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaspath.advice.estimate import Estimate
from gaspath.advice.pricing import Pricing
from gaspath.advice.record import Record, group_means
from gaspath.advice.trend import FEWEST_POINTS, Cycle, Outlook, cheapest_age, extrapolate
from gaspath.advice.upkeep import COLUMNS, UpkeepEvent, events
from gaspath.advice.washable import Washable
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import DAY, to_datetime, to_micros
from gaspath.domain.health import LEVEL_EDGES_PCT, LEVELS

HORIZON_DAYS = 365
_MOST_POINTS = 48
_EARLIER_CYCLES = 3
_CLEAR_FALL_PCT = 0.35
_LASTING_SHARE = 0.35  # of the severity's sd; with this the bands cover 90 % in backtests
_USAGE_DAYS = 90  # over which the share of time spent running is taken
_SETTLING_DAYS = 1.0  # of running after a job, in which the estimate is still moving


@dataclass(frozen=True)
class Crossing:
    """When a threshold will be reached. A date is None where that is more than a year away."""

    name: str  # "limit", or the level that begins there
    threshold: float
    reached: bool
    date: datetime | None
    earliest: datetime | None
    latest: datetime | None


@dataclass(frozen=True)
class Forecast:
    """Of fouling or the washable loss of output in %, or of the filter's corrected pressure drop in Pa."""

    start: datetime
    cycle_start: datetime
    running_share: float
    now: float
    in_30_days: Estimate
    crossings: tuple[Crossing, ...]


@dataclass(frozen=True)
class NextWash:
    """The date that makes the cost per hour of running least; None if no wash pays within a year."""

    date: datetime | None
    due: bool
    cost: float  # with the outage, where that has a price
    outage_priced: bool


@dataclass(frozen=True)
class Projection:
    """A forecast's curves, with one entry a calendar day from `start` on."""

    start: datetime
    cycle_start: datetime
    running_share: float
    cycle: Cycle
    ages: FloatArray  # days of running since the cycle began
    outlook: Outlook

    def forecast(self, thresholds: dict[str, float]) -> Forecast:
        low, middle, high, _ = self.outlook
        crossings = tuple(
            Crossing(name, value, bool(middle[0] >= value), *(self._reaching(c, value) for c in (middle, high, low)))
            for name, value in thresholds.items()
        )
        month = Estimate(float(middle[30]), float(low[30]), float(high[30]))
        return Forecast(self.start, self.cycle_start, self.running_share, float(middle[0]), month, crossings)

    def _reaching(self, curve: FloatArray, threshold: float) -> datetime | None:
        above = np.flatnonzero(curve >= threshold)
        return self.start + timedelta(days=int(above[0])) if len(above) else None


def project_fouling(record: Record, washes: Sequence[UpkeepEvent]) -> Projection | None:
    """None where fouling is not known, or the present cycle is too short."""
    if record.latest(COLUMNS["wash"]) is None:
        return None
    values, days = record.health.columns[COLUMNS["wash"]], record.running_days
    marks = _marks(record, washes, record.unit.baseline.end)
    end = to_datetime(record.health.time[-1] + 1)
    while (age := _unnoticed_wash(_cycle(record, values, *marks[-1], end))) is not None:
        start = to_datetime(
            record.health.time[np.searchsorted(days, days[record.index(to_micros(marks[-1][0]))] + age)]
        )
        marks.append((start, start))
    return _project(record, values, marks, _LASTING_SHARE * (record.latest("fouling_sd_pct") or 0.0))


def project_loss(
    record: Record, loss: Washable, washes: Sequence[UpkeepEvent], fouling: Projection | None
) -> Projection | None:
    """Of the washable loss of output. Its cycle is the fouling's, where that is known."""
    marks = _marks(record, washes, record.unit.baseline.end)
    if fouling and fouling.cycle_start > marks[-1][0]:
        marks.append((fouling.cycle_start, fouling.cycle_start))
    return _project(record, loss.surest, marks, _LASTING_SHARE * loss.surest_sd)


def project_filter(record: Record) -> Projection | None:
    if record.latest(COLUMNS["filter_change"]) is None:
        return None
    marks = _marks(record, events(record, "filter_change"), to_datetime(record.health.time[0]))
    return _project(record, record.health.columns[COLUMNS["filter_change"]], marks, 0.0)


def _marks(record: Record, jobs: Sequence[UpkeepEvent], first: datetime) -> list[tuple[datetime, datetime]]:
    """When each cycle began, and from when its values count. None count before `first`."""
    time = record.health.time
    first = min(first, to_datetime(time[-1]))
    marks = [(job.start, max(job.known, first)) for job in jobs]
    if not marks or marks[0][0] > first:
        marks.append((first, first))
    overhauls = [entry.time for entry in record.unit.maintenance if entry.kind == "overhaul"]
    return sorted(marks + [(at, at) for at in overhauls if time[0] < to_micros(at) <= time[-1]])


def _project(
    record: Record, values: FloatArray, marks: Sequence[tuple[datetime, datetime]], offset_sd: float
) -> Projection | None:
    time, days, start = record.health.time, record.running_days, marks[-1][0]
    spans = list(pairwise([*marks, (to_datetime(time[-1] + 1),) * 2]))[-1 - _EARLIER_CYCLES :]
    *earlier, cycle = (_cycle(record, values, *mark, following[0]) for mark, following in spans)
    if len(cycle.days) < FEWEST_POINTS:
        return None

    since = record.index(int(time[-1]) - _USAGE_DAYS * DAY)
    share = float(np.clip((days[-1] - days[since]) * DAY / max(time[-1] - time[since], 1), 0.01, 1.0))
    ages = days[-1] - days[record.index(to_micros(start))] + share * np.arange(HORIZON_DAYS + 1)
    earlier = [other for other in earlier if len(other.days) >= FEWEST_POINTS]
    outlook = extrapolate(cycle, ages, earlier, offset_sd)
    return Projection(to_datetime(time[-1]), start, share, cycle, ages, outlook)


def fouling_thresholds(record: Record) -> dict[str, float]:
    """The next level up, and the user's limit."""
    now, limit = record.latest("fouling_pct") or 0.0, record.unit.limits.fouling_pct
    levels = list(zip(LEVELS[1:], LEVEL_EDGES_PCT, strict=True))
    # A method may be sure of a level just before its estimate has reached the edge.
    above = [(level, edge) for level, edge in levels[int(record.latest("fouling_level") or 0) :] if edge > now]
    return dict(above[:1]) | ({} if limit is None else {"limit": limit})


def next_wash(projection: Projection, pricing: Pricing) -> NextWash | None:
    """From the projection of the washable loss. None without the price of a wash, and one of fuel or power."""
    prices = pricing.record.unit.costs
    if prices.wash is None or (prices.fuel_per_gj is None and prices.power_per_mwh is None):
        return None
    cost = prices.wash + prices.wash_outage_hours * float(np.nanmean(pricing.power)) / 1e6 * pricing.margin
    daily_cost_per_point = pricing.point_of_fouling.cost / pricing.point_of_fouling.lost_output_pct
    age = None
    if daily_cost_per_point > 0:
        age = cheapest_age(projection.cycle, projection.ages, projection.outlook.mean, cost / daily_cost_per_point)
    wait = None if age is None else round((age - projection.ages[0]) / projection.running_share)
    date = None if wait is None else projection.start + timedelta(days=wait)
    return NextWash(date, wait == 0, cost, prices.power_per_mwh is not None or prices.wash_outage_hours == 0)


def _unnoticed_wash(cycle: Cycle) -> float | None:
    """The age at which fouling was lowest after a clear fall. A wash too small for a finding still starts a cycle."""
    if len(cycle.days) < 3:
        return None
    steady = np.median(sliding_window_view(cycle.values, 3), axis=1)
    fall = np.maximum.accumulate(steady) - steady
    return float(cycle.days[1 + fall.argmax()]) if fall.max() > _CLEAR_FALL_PCT else None


def _cycle(record: Record, values: FloatArray, start: datetime, known: datetime, end: datetime) -> Cycle:
    days = record.running_days
    rows = record.between(to_micros(known), to_micros(end))
    if len(rows):
        rows = rows[days[rows] >= days[rows[0]] + _SETTLING_DAYS]
    if len(rows) == 0:
        return Cycle(np.empty(0), np.empty(0))
    ages = days[rows] - days[record.index(to_micros(start))]
    # Counted back from the end, so that the latest stretch is a whole one.
    width = max(1.0, (ages[-1] - ages[0]) / _MOST_POINTS)
    groups = ((ages[-1] - ages) / width).astype(np.int64)
    mean_ages, means = (group_means(groups, x, groups[0] + 1)[::-1] for x in (ages, values[rows]))
    return Cycle(mean_ages[np.isfinite(means)], means[np.isfinite(means)])
