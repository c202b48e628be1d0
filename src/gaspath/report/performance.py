"""The page of a performance test, and the same in words for the terminal."""

from dataclasses import astuple
from datetime import datetime
from itertools import accumulate, pairwise
from math import hypot
from typing import Any

import jinja2

from gaspath.advice.estimate import Estimate
from gaspath.domain.clock import HOUR, to_micros
from gaspath.domain.unit import Unit
from gaspath.performance.results import Comparison, PeriodPerformance
from gaspath.report.local_time import Clock
from gaspath.report.page import number, render
from gaspath.report.plots import BLUE, GREY, ORANGE, Plot

Table = tuple[list[str], list[list[str]]]
# Each figure's name, its field, its unit and decimals, and the field and unit of its change.
_FIGURES = {
    "output": ("Output", "output_mw", "MW", 2, "output_change_pct", "%"),
    "heat_rate": ("Heat rate (LHV)", "heat_rate_kj_per_kwh", "kJ/kWh", 0, "heat_rate_change_pct", "%"),
    "exhaust_temperature": (
        "Exhaust temperature", "exhaust_temperature_c", "°C", 1, "exhaust_temperature_change_k", "K",
    ),
    "compressor_efficiency": (
        "Compressor efficiency", "compressor_efficiency_pct", "%", 2, "compressor_efficiency_change_points", "points",
    ),
}  # fmt: skip
_CONDITIONS = {
    "load": "Load",
    "inlet_loss": "Inlet loss",
    "exhaust_loss": "Exhaust loss",
    "bleed_heat": "Bleed heat",
    "injection": "Steam or water",
    "fuel": "Heating value",
    "speed": "Speed",
    "relative_humidity": "Humidity",
    "temperature": "Inlet temperature",
    "pressure": "Barometer",
    "learnt": "Curves' learnt error",
}
_TARGETS = {"period": "other period", "guarantee": "guarantee", "data sheet": "data sheet"}
_MOST_POINTS = 48  # in the page's table


def performance_page(
    unit: Unit,
    result: Comparison,
    template: str | jinja2.Template = "performance.html",
    origin: datetime | None = None,
    **more: Any,
) -> str:
    """A `template` that extends performance.html is also given `more`. `origin` is the `Clock`'s."""
    clock = Clock(unit.zone, origin)
    periods = [("Period", result.period), *([("Other period", result.against)] if result.against else [])]
    shown = [figure for figure in ("output", "heat_rate") if getattr(result.period, _FIGURES[figure][1])]
    return render(
        template,
        clock.plot_origin,
        clock=clock,
        without_blanks=_without_blanks,
        name=unit.name,
        result=result,
        headline=headline(result),
        lines=[*extents(result, clock), conditions(result)],
        figures=figure_table(result),
        waterfalls=[
            (name, [_waterfall(each, f) for f in shown if getattr(each, _FIGURES[f][1])], _correction_table(each))
            for name, each in periods
        ],
        uncertainty=_uncertainty_table(result),
        steadiness=_steadiness_table(periods),
        courses=[_course(result, periods, figure, unit.zone) for figure in shown],
        points=point_table(result.period, clock) if len(result.period.points) <= _MOST_POINTS else None,
        **more,
    )


def headline(result: Comparison) -> str:
    changes = (("output", result.output_change_pct), ("heat rate", result.heat_rate_change_pct))
    said = [f"{name} {plus_minus(change, 2, '%', True)}" for name, change in changes if change]
    target = _TARGETS[result.compared_with]
    return f"Against the {target}: {', '.join(said)}" if said else f"Nothing can be compared with the {target}"


def extents(result: Comparison, clock: Clock) -> list[str]:
    load = "steady" if result.part_load else "stable at base load"
    return [
        f"{name} {clock.minute(each.start)} to {clock.minute(each.end)}: "
        f"{each.rows_used:,} of {each.rows:,} rows are {load}"
        + (
            f", and their corrected output scatters by {sd:.2f} %."
            if (sd := each.steadiness["corrected_output_pct"])
            else "."
        )
        for name, each in (("From", result.period), ("Against", result.against))
        if each
    ]


def conditions(result: Comparison) -> str:
    stated = result.conditions
    parts = [
        f"{stated['temperature_c']:.4g} °C",
        f"{stated['pressure_mbar']:.6g} mbar",
        f"{stated['relative_humidity_pct']:.3g} % humidity",
    ]
    parts += [
        f"{stated[key]:.3g} mbar of {name} loss"
        for name in ("inlet", "exhaust")
        if stated[key := f"{name}_loss_mbar"] is not None
    ]
    injection = f"{flow:.3g} kg/s of" if (flow := stated["injection_kg_per_s"]) else "no"
    return f"Corrected to {', '.join(parts)}, rated speed and {injection} injection. Intervals hold 90 %."


def plus_minus(interval: Estimate | None, decimals: int, unit: str = "", signed: bool = False) -> str:
    if interval is None:
        return "–"
    half = number(interval.margin, decimals)
    return f"{number(interval.value, decimals, signed)} ± {half} {unit}".strip()


def figure_table(result: Comparison) -> Table:
    return ["", "Measured", "Corrected", _TARGETS[result.compared_with].capitalize(), "Change"], [
        [
            f"{name}, {unit}",
            number(result.period.measured[field], decimals),
            plus_minus(getattr(result.period, field), decimals),
            number(result.targets[field], decimals),
            plus_minus(getattr(result, change), 1 if change_unit == "K" else 2, change_unit, True),
        ]
        for name, field, unit, decimals, change, change_unit in _FIGURES.values()
    ]


def point_table(period: PeriodPerformance, clock: Clock) -> Table:
    return ["Time", "Inlet, °C", "Measured, MW", "Corrected, MW", "Change, %", "Heat rate, kJ/kWh", "Change, %"], [
        [
            clock.minute(point.time),
            number(point.inlet_temperature_c, 1),
            number(point.measured_output_mw, 2),
            number(point.output_mw, 2),
            number(point.output_change_pct, 2, True),
            number(point.heat_rate_kj_per_kwh),
            number(point.heat_rate_change_pct, 2, True),
        ]
        for point in period.points
    ]


def _without_blanks(table: Table) -> Table:
    """Without the columns in which nothing can be told."""
    header, rows = table
    kept = [place for place in range(len(header)) if not rows or any(row[place] != "–" for row in rows)]
    return [header[place] for place in kept], [[row[place] for place in kept] for row in rows]


def _correction_table(period: PeriodPerformance) -> Table:
    return ["Correction", "Output, %", "Heat rate, %", "Exhaust, K", "By"], [
        [_CONDITIONS[step.condition], *(number(size, 2, True) for size in astuple(step)[1:4]), step.source]
        for step in period.corrections
    ]


def _uncertainty_table(result: Comparison) -> Table:
    rows = [(_FIGURES[figure][0], parts) for figure, parts in result.period.uncertainty.items()]
    if result.against:
        rows += [(f"{_FIGURES[figure][0]}, change", parts) for figure, parts in result.uncertainty.items()]
    return ["± % of the figure", "Scatter", "Instruments", "Corrections", "Total"], [
        [name, *(number(size, 2) for size in (*astuple(parts), hypot(*astuple(parts))))] for name, parts in rows
    ]


def _steadiness_table(periods: list[tuple[str, PeriodPerformance]]) -> Table:
    header = [
        "Standard deviation of",
        "Power, %",
        "Fuel flow, %",
        "Inlet, K",
        "Corrected output, %",
        "Corrected heat rate, %",
    ]
    return header, [[name, *(number(sd, 2) for sd in each.steadiness.values())] for name, each in periods]


def _waterfall(period: PeriodPerformance, figure: str) -> Plot:
    name, field, unit, decimals, *_ = _FIGURES[figure]
    shares = [getattr(step, f"{figure}_pct") or 0.0 for step in period.corrections]
    levels = list(accumulate(shares, lambda level, pct: level * (1 + pct / 100), initial=period.measured[field] or 0.0))
    margin = 0.25 * (max(levels) - min(levels)) + 0.002 * levels[0]
    floor = min(levels) - margin  # the two totals are cut short, so that the steps between them show
    chart = Plot(f"{name}, {unit}", height=300, layout={"yaxis": {"range": [floor, max(levels) + margin]}})
    first, last = number(levels[0], decimals), number(levels[-1], decimals)
    chart.traces.append({
        "type": "bar",
        "showlegend": False,
        "hoverinfo": "x+text",
        "x": ["Measured", *(_CONDITIONS[step.condition] for step in period.corrections), "Corrected"],
        "base": [floor, *levels[:-1], floor],
        "y": [levels[0] - floor, *(after - before for before, after in pairwise(levels)), levels[-1] - floor],
        "text": [first, *(f"{number(pct, 2, True)} %" for pct in shares), last],
        "textposition": "outside",
        "marker": {"color": [GREY, *[ORANGE] * len(shares), BLUE]},
    })  # fmt: skip
    return chart


def _course(result: Comparison, periods: list[tuple[str, PeriodPerformance]], figure: str, zone: str) -> Plot:
    name, field, unit, *_ = _FIGURES[figure]
    chart = Plot(f"{name}, corrected", unit, zone=zone)
    for (label, each), colour in zip(periods, (BLUE, ORANGE), strict=False):
        if points := [point for point in each.points if getattr(point, field) is not None]:
            time, values = [to_micros(point.time) for point in points], [getattr(point, field) for point in points]
            chart.points(time, values, label, colour, size=7 if len(points) <= _MOST_POINTS else 3)
    times = [to_micros(point.time) for _, each in periods for point in each.points]
    room = (max(times) - min(times)) // 30 + HOUR  # so that no point lies on the frame
    chart.window(min(times) - room, max(times) + room)
    target = result.targets[field]
    return chart.level(target, _TARGETS[result.compared_with]) if target else chart
