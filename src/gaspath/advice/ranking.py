"""Which units of a fleet need attention first."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from statistics import median_high
from typing import TYPE_CHECKING, Self

from gaspath.domain.unit import Unit

if TYPE_CHECKING:  # a run that skips every unit need not load the engine
    from gaspath.advice.summary import Summary

_LONGEST_LAG = timedelta(days=7)  # of a unit's last row behind the fleet's


class Attention(StrEnum):
    """In order of rank. A unit that nobody can see into comes before one with a known, mild problem."""

    ACT = "act"
    FAILED = "failed"
    CANNOT_TELL = "cannot_tell"
    WATCH = "watch"
    OK = "ok"


_BY_TONE = {"bad": Attention.ACT, "unknown": Attention.CANNOT_TELL, "warn": Attention.WATCH, "good": Attention.OK}


@dataclass(frozen=True)
class FleetUnit:
    """One line of the fleet's index. None means that it cannot be told."""

    folder: str
    name: str
    attention: Attention
    verdict: str  # for a failed unit, the cause
    open_findings: int | None = None
    wear_pct: dict[str, float | None] = field(default_factory=dict)
    extra_fuel_pct: float | None = None
    lost_capacity_mw: float | None = None
    cost_per_day: float | None = None  # of running
    currency: str = ""
    partial: bool = False  # some wear is not measured, and no meter shows it: the losses leave it out
    next_wash: datetime | None = None
    last_row: datetime | None = None
    zone: str = "UTC"
    output_change_pct: float | None = None  # corrected, at base load
    output_margin_pct: float | None = None  # half of its 90 % interval
    output_measured: bool | None = None
    heat_rate_change_pct: float | None = None
    heat_rate_margin_pct: float | None = None
    heat_rate_measured: bool | None = None
    origin: datetime | None = None  # for rows without stamps: hour 0, on a clock that is no calendar
    model: str | None = None
    family: str = ""  # alike for sisters: from the model's name, or else the data sheet
    iso_output_mw: float | None = None  # measured at base load, and corrected to ISO conditions
    iso_heat_rate_kj_per_kwh: float | None = None
    sisters: int = 0
    output_vs_sisters_pct: float | None = None
    heat_rate_vs_sisters_pct: float | None = None
    notes: tuple[str, ...] = ()  # what was set aside, guessed or left out of its data
    confirmed_findings: int | None = None
    dismissed_findings: int | None = None
    unreviewed_findings: int | None = None

    @classmethod
    def of(cls, folder: str, summary: "Summary", unit: Unit, origin: datetime | None = None) -> Self:
        # Within the baseline all wear is zero by definition, which is not a measurement.
        measured = summary.last_diagnosed is not None and summary.last_diagnosed >= unit.baseline.end
        total = summary.per_running_day.total if summary.per_running_day and measured else None
        now = summary.performance if measured else None
        output, heat_rate = (now.power_change_pct, now.heat_rate_change_pct) if now else (None, None)
        partial = not all(summary.wear.values()) and not (now and (now.power_measured or now.fuel_measured))
        if total and partial and total.extra_fuel_pct.low <= 0:
            total = None  # "no loss" would be claimed for wear that nobody has seen
        return cls(
            folder=folder,
            name=summary.unit,
            attention=_BY_TONE[summary.verdict.tone],
            verdict=" ".join((summary.verdict.headline, *summary.verdict.details[: not summary.verdict.current])),
            open_findings=summary.open_findings,
            wear_pct={kind: wear.pct if wear and measured else None for kind, wear in summary.wear.items()},
            extra_fuel_pct=total.extra_fuel_pct.value if total else None,
            lost_capacity_mw=total.lost_capacity_mw.value if total and total.lost_capacity_mw else None,
            cost_per_day=total.cost.value if total and total.cost else None,
            currency=summary.currency,
            partial=total is not None and partial,
            next_wash=summary.next_wash.date if summary.next_wash else None,
            last_row=summary.last_row,
            zone=unit.zone,
            output_change_pct=output.value if output else None,
            output_margin_pct=output.margin if output else None,
            output_measured=now.power_measured if now and output else None,
            heat_rate_change_pct=heat_rate.value if heat_rate else None,
            heat_rate_margin_pct=heat_rate.margin if heat_rate else None,
            heat_rate_measured=now.fuel_measured if now and heat_rate else None,
            origin=origin,
            confirmed_findings=summary.confirmed_findings,
            dismissed_findings=summary.dismissed_findings,
            unreviewed_findings=summary.unreviewed_findings,
        )


def rank(units: Iterable[FleetUnit]) -> list[FleetUnit]:
    """By attention, then by cost. Where costs are in several currencies, by extra fuel instead."""
    units = list(units)
    ends = [unit.last_row for unit in units if unit.last_row and not unit.origin]
    if ends:
        usual_end = median_high(ends)
        units = [_mark_lag(unit, usual_end) for unit in units]
    comparable = len(daily_costs(units)) == 1

    def place(unit: FleetUnit) -> tuple[int, float, float, str]:
        cost = max(unit.cost_per_day or 0.0, 0.0) if comparable else 0.0
        return list(Attention).index(unit.attention), -cost, -(unit.extra_fuel_pct or 0.0), unit.folder

    return sorted(units, key=place)


def daily_costs(units: Iterable[FleetUnit]) -> dict[str, float]:
    """The fleet's cost per day of running, by currency."""
    totals: dict[str, float] = {}
    for unit in units:
        if unit.cost_per_day is not None:
            totals[unit.currency] = totals.get(unit.currency, 0.0) + unit.cost_per_day
    return totals


def _mark_lag(unit: FleetUnit, usual_end: datetime) -> FleetUnit:
    """A unit whose export has stopped coming must not go on showing as healthy."""
    if unit.last_row is None or unit.origin or usual_end - unit.last_row <= _LONGEST_LAG:
        return unit
    lag = f"Its data end {(usual_end - unit.last_row).days:,} days before the fleet's. At that time: {unit.verdict}"
    return replace(unit, attention=min(unit.attention, Attention.CANNOT_TELL, key=list(Attention).index), verdict=lag)
