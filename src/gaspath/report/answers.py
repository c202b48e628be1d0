"""The summary in a few words a question, for the top of the report and for the terminal."""

from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np

from gaspath.advice.estimate import SIGMAS, Estimate
from gaspath.advice.forecast import Crossing, Forecast
from gaspath.advice.record import Record
from gaspath.advice.summary import Severity, Summary
from gaspath.advice.verdict import LEVEL_NAMES, level_name, open_findings
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import KINDS, Kind
from gaspath.domain.health import LEVEL_EDGES_PCT
from gaspath.domain.unit import Reference
from gaspath.report.local_time import Clock
from gaspath.report.page import number

_LEVEL_TONES = {"N": "good", "VL": "warn", "L": "warn", "M": "warn", "H": "bad"}
_CANNOT_TELL = "Cannot tell"
_LEAST_SHOWN = 0.05  # %; less rounds to nothing


class PlantUnits(Protocol):
    """The units in which the plant logs its signals."""

    def unit_name(self, signal: str) -> str: ...

    def from_si(self, signal: str, values: FloatArray, barometer: FloatArray | None = None) -> FloatArray: ...


class Answer(NamedTuple):
    label: str
    value: str
    detail: str
    tone: str = ""


def answers(record: Record, summary: Summary, units: PlantUnits, clock: Clock) -> list[Answer]:
    wear = [_wear(Kind(kind), severity, bool(record.dismissed(kind))) for kind, severity in summary.wear.items()]
    if summary.last_diagnosed is None:
        return [answer._replace(detail="no row was diagnosed") for answer in wear]
    found = [*_performance(summary, clock), *wear, _cost(summary)]
    if summary.wear["fouling"] or summary.performance:
        found.append(_wash(summary, clock))
    if (drop := record.latest("filter_drop_corrected_pa")) is not None:
        found.append(_filter(drop, summary.filter_forecast, units, clock))
    if any(finding.kind is Kind.SENSOR_DEAD and not finding.column for finding in open_findings(record)):
        # Without all of its sensors, the diagnosis may miss new wear.
        found = [answer._replace(tone="unknown") if answer.tone == "good" else answer for answer in found]
    if not summary.verdict.current:
        # An old figure in green would read as today's.
        found = [answer._replace(tone="unknown") if answer.tone in ("", "good") else answer for answer in found]
    return found


def extent(summary: Summary, clock: Clock) -> str:
    rows = sum(summary.rows.values())
    text = f"{clock.day(summary.first_row)} to {clock.day(summary.last_row)}: {rows:,} rows"
    text += f", {summary.rows['ok']:,} diagnosed, {summary.rows['stopped']:,} stopped."
    if summary.last_diagnosed and clock.day(summary.last_diagnosed) != clock.day(summary.last_row):
        text += f" Figures are as of {clock.day(summary.last_diagnosed)}."
    return text[0].upper() + text[1:]


def supported_decimals(estimate: Estimate) -> int:
    """The digits that an interval supports; negative for tens and hundreds."""
    return int(np.clip(1 - np.floor(np.log10(max(estimate.margin, 1e-9)) + 0.3), -6, 2))


def basis(measured: bool, last_measured: datetime | None, clock: Clock) -> str:
    """What a corrected figure rests on."""
    return "measured" if measured else f"modelled since {clock.day(last_measured)}" if last_measured else "modelled"


def chance(probability: float) -> str:
    return "over 99 %" if probability > 0.99 else "under 1 %" if probability < 0.01 else f"{100 * probability:.0f} %"


def plus_minus(estimate: Estimate, decimals: int | None = None, signed: bool = False) -> str:
    decimals = supported_decimals(estimate) if decimals is None else decimals
    value, margin = (round(x, decimals) for x in (estimate.value, estimate.margin))
    shown = max(decimals, 0)
    return number(value, shown, signed) + (f" ±\u00a0{number(margin, shown)}" if margin else "")


def weather(reference: Reference) -> str:
    if reference == Reference():
        return "ISO conditions"
    celsius, kilopascals = reference.temperature - 273.15, reference.pressure / 1e3
    return f"{celsius:.0f} °C, {kilopascals:.1f} kPa, {100 * reference.relative_humidity:.0f} % humidity"


def in_drop_units(units: PlantUnits, pascals: FloatArray) -> FloatArray:
    """A filter's pressure drop in the plant's unit, and positive even where it is logged as a depression."""
    return pascals * np.abs(units.from_si("filter_pressure_drop", np.ones(1)))


def drop_text(units: PlantUnits, pascals: float) -> str:
    (value,) = in_drop_units(units, np.array([pascals]))
    return f"{number(value, 2 if value < 10 else 1 if value < 100 else 0)} {units.unit_name('filter_pressure_drop')}"


def reaching(crossing: Crossing, clock: Clock, dates: bool = True) -> str:
    """When a threshold is reached; with `dates`, also the earliest and the latest."""
    what = "your limit" if crossing.name == "limit" else f"the {LEVEL_NAMES[crossing.name]} level"
    if crossing.reached:
        return f"has reached {what}"
    soonest = crossing.earliest and clock.day(crossing.earliest)
    if crossing.date is None:
        return f"is not expected to reach {what} within a year" + (f" (at worst {soonest})" * bool(soonest and dates))
    latest = clock.day(crossing.latest) if crossing.latest else "over a year away"
    return f"reaches {what} about {clock.day(crossing.date)}" + f" ({soonest} to {latest})" * dates


def _wear(kind: Kind, severity: Severity | None, dismissed: bool) -> Answer:
    label = KINDS[kind].name.capitalize()
    if severity is None:
        return Answer(label, _CANNOT_TELL, "not with these sensors", "unknown")
    detail = [f"± {SIGMAS * severity.sd_pct:.1f}"] if severity.sd_pct else []
    if dismissed:
        return Answer(label, f"{severity.pct:.1f} %", ", ".join([*detail, "dismissed"]))
    if severity.level:
        name = level_name(severity.level, severity.pct)
        detail.append(f"level {severity.level}: {name}" if name == LEVEL_NAMES[severity.level] else name)
    return Answer(label, f"{severity.pct:.1f} %", ", ".join(detail), _LEVEL_TONES.get(severity.level or "", ""))


def _performance(summary: Summary, clock: Clock) -> list[Answer]:
    now = summary.performance
    output = Answer("Base-load output", _CANNOT_TELL, "needs power at base load, or measured wear", "unknown")
    heat_rate = Answer("Heat rate", _CANNOT_TELL, "needs power and fuel flow, or measured wear", "unknown")
    if now and (change := now.power_change_pct):
        detail = f"± {change.margin:.1f}, {basis(now.power_measured, now.power_last_measured, clock)}"
        detail += (
            f"; {now.power_mw.value:.1f} MW at {weather(now.reference)}" if now.power_mw else "; power is not read"
        )
        output = Answer(output.label, f"{number(change.value, 1, signed=True)} %", detail)
    if now and (change := now.heat_rate_change_pct) and (rate := now.heat_rate_kj_per_kwh):
        detail = f"± {change.margin:.1f}, {basis(now.fuel_measured, now.fuel_last_measured, clock)}"
        detail += f"; {rate.value:,.0f} kJ/kWh, LHV"
        heat_rate = Answer(heat_rate.label, f"{number(change.value, 1, signed=True)} %", detail)
    return [output, heat_rate]


def _cost(summary: Summary) -> Answer:
    costs = summary.per_running_day
    if costs is None:
        return Answer("Extra fuel", _CANNOT_TELL, "not with these sensors", "unknown")
    total, fuel = costs.total, costs.total.extra_fuel_pct
    if summary.performance is None:
        detail = f"{plus_minus(fuel, 2)} % from the causes seen" if fuel.low > 0 else "no loss from the causes seen"
        return Answer("Extra fuel in all", _CANNOT_TELL, detail, "unknown")
    label = "Cost per running day" if total.cost else "Extra fuel"
    modelled = ", modelled" * (not summary.performance.fuel_measured)
    if not (fuel.clear or (total.cost and total.cost.clear)):
        return Answer(label, "None clear", f"{plus_minus(fuel, 1, signed=True)} % fuel{modelled}")
    if total.cost is None:
        detail = (
            f"± {fuel.margin:.1f}{modelled}; {total.fuel_gj.value:,.0f} GJ, {total.co2_tonnes.value:,.1f} t CO2 a day"
        )
        return Answer(label, f"{number(fuel.value, 1, signed=True)} %", detail)
    digits = supported_decimals(total.cost)
    value, margin = (number(round(x, digits), max(digits, 0)) for x in (total.cost.value, total.cost.margin))
    detail = f"± {margin}; {fuel.value:.1f} % extra fuel at equal power{modelled}"
    return Answer(label, f"{value} {summary.currency}".strip(), detail)


def _wash(summary: Summary, clock: Clock) -> Answer:
    fouling, loss, wash = summary.fouling_forecast, summary.loss_forecast, summary.next_wash
    if wash and loss:
        more = loss.in_30_days.value - loss.now
        outlook = f"{more:.1f} % more output lost in 30 days" if more >= _LEAST_SHOWN else "output is holding"
        if wash.date is None:
            return Answer("Next wash", "Not needed" if loss.now < LEVEL_EDGES_PCT[0] else "Does not pay", outlook)
        return Answer("Next wash", "Now" if wash.due else clock.day(wash.date), outlook, "warn" * wash.due)
    if fouling:
        detail = reaching(fouling.crossings[-1], clock, dates=False) if fouling.crossings else "at the highest level"
        return Answer("Fouling in 30 days", f"{max(fouling.in_30_days.value, 0):z.1f} %", detail)
    if loss:
        change = f"{number(loss.now - loss.in_30_days.value, 1, signed=True)} %"
        return Answer("Output in 30 days", change, f"± {loss.in_30_days.margin:.1f}; against today, without a wash")
    return Answer("Next wash", "Too early to say", "too little history in this cycle", "unknown")


def _filter(drop: float, forecast: Forecast | None, units: PlantUnits, clock: Clock) -> Answer:
    if forecast is None:
        return Answer("Filter drop", drop_text(units, drop), "too little history to forecast")
    detail = f"{drop_text(units, forecast.in_30_days.value)} in 30 days"
    detail += "".join(f"; {reaching(crossing, clock, dates=False)}" for crossing in forecast.crossings)
    return Answer("Filter drop", drop_text(units, drop), detail, "bad" * any(c.reached for c in forecast.crossings))
