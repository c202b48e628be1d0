"""Gathers the answers to an engineer's weekly questions. `Summary` is what summary.json holds."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from gaspath.advice import forecast
from gaspath.advice.costs import Breakdown, cost_now, cost_since_baseline
from gaspath.advice.forecast import Forecast, NextWash, Projection
from gaspath.advice.performance import Corrected, corrected
from gaspath.advice.pricing import present_duty
from gaspath.advice.record import Record
from gaspath.advice.upkeep import UpkeepGain, recoveries, washes
from gaspath.advice.verdict import Verdict, judge, level_of, open_findings
from gaspath.advice.washable import washable_loss
from gaspath.diagnosis.estimates import wear_of
from gaspath.domain.clock import to_datetime
from gaspath.domain.findings import Kind
from gaspath.domain.health import Status
from gaspath.domain.reviews import state_of


@dataclass(frozen=True)
class Severity:
    pct: float
    sd_pct: float | None
    level: str | None


@dataclass(frozen=True)
class Summary:
    """As of the last diagnosed row. None means that it cannot be told."""

    unit: str
    verdict: Verdict
    first_row: datetime
    last_row: datetime
    last_diagnosed: datetime | None
    rows: dict[str, int]  # by status
    open_findings: int
    wear: dict[str, Severity | None]
    currency: str
    performance: Corrected | None = None
    per_running_day: Breakdown | None = None
    since_baseline: Breakdown | None = None
    upkeep: tuple[UpkeepGain, ...] = ()
    fouling_forecast: Forecast | None = None
    filter_forecast: Forecast | None = None
    next_wash: NextWash | None = None
    loss_forecast: Forecast | None = None  # of the loss of output that a wash may cure
    confirmed_findings: int = 0
    dismissed_findings: int = 0
    unreviewed_findings: int = 0  # open, and neither acknowledged nor confirmed


@dataclass(frozen=True)
class Advice:
    """The summary, and the curves behind it."""

    summary: Summary
    projections: dict[str, Projection] = field(default_factory=dict)  # "fouling" and "filter"


def advise(record: Record, silence: str | None = None) -> Advice:
    summary = _facts(record, silence)
    if len(record.diagnosed) == 0:
        return Advice(summary)
    performance, pricing = corrected(record), present_duty(record)
    today, loss = cost_now(pricing), washable_loss(pricing)
    washed = washes(record, loss)
    fouling, clogging = forecast.project_fouling(record, washed), forecast.project_filter(record)
    losing = forecast.project_loss(record, loss, washed, fouling)
    filter_limit = record.unit.limits.filter_pressure_drop
    summary = replace(
        summary,
        verdict=judge(record, silence, performance, today),
        performance=performance,
        per_running_day=today,
        since_baseline=cost_since_baseline(record),
        upkeep=recoveries(pricing, loss, washed),
        fouling_forecast=fouling.forecast(forecast.fouling_thresholds(record)) if fouling else None,
        filter_forecast=clogging.forecast({"limit": filter_limit} if filter_limit else {}) if clogging else None,
        next_wash=forecast.next_wash(losing, pricing) if losing and not record.dismissed(Kind.FOULING) else None,
        loss_forecast=losing.forecast({}) if losing else None,
    )
    return Advice(summary, {name: each for name, each in (("fouling", fouling), ("filter", clogging)) if each})


def _facts(record: Record, silence: str | None) -> Summary:
    time = record.health.time
    counts = np.bincount(record.health.status, minlength=len(Status))
    found = open_findings(record)
    states = [finding.state for finding in record.findings] + [state_of(each) for each in record.stray_reviews]
    return Summary(
        unit=record.unit.name,
        verdict=judge(record, silence),
        first_row=to_datetime(time[0]),
        last_row=to_datetime(time[-1]),
        last_diagnosed=record.last_diagnosed,
        rows={status.name.lower(): int(counts[status]) for status in Status},
        open_findings=len(found),
        wear={wear.kind.value: _severity(record, wear.kind) for wear in wear_of(record.calibration.engine.factors)},
        currency=record.unit.costs.currency,
        confirmed_findings=states.count("confirmed"),
        dismissed_findings=states.count("dismissed"),
        unreviewed_findings=sum(finding.state in ("new", "returned") for finding in found),
    )


def _severity(record: Record, wear: str) -> Severity | None:
    size = record.latest(f"{wear}_pct")
    return None if size is None else Severity(size, record.latest(f"{wear}_sd_pct"), level_of(record, wear))
