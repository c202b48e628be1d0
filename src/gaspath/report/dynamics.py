"""The page of a run of Rowen's model."""

from itertools import pairwise

import numpy as np
import polars as pl

from gaspath.engine.rowen.transient import Transient
from gaspath.report.page import render
from gaspath.report.plots import BLUE, ORANGE, PURPLE, RED, Plot
from gaspath.simulation.dynamics.scenarios import RowenScenario

_HOUR = 3600.0
_LONG = 3 * _HOUR  # runs longer than this are told in hours
_MOST_EVENTS = 12


def summary(frame: pl.DataFrame, transient: Transient) -> tuple[str, ...]:
    """What happened, a sentence each."""

    def when(seconds: float) -> str:
        minutes = round(seconds / 60)
        return f"{minutes // 60:02}:{minutes % 60:02}" if transient.time[-1] > _LONG else f"{seconds:.1f} s"

    lines = ["No trip."]
    if transient.tripped is not None:
        lines = [f"Tripped on {str(transient.protection).replace('_', ' ')} at {when(transient.tripped)}."]
    premixed = frame["premixed"].to_numpy()
    for row in (np.flatnonzero(np.diff(premixed)) + 1)[:_MOST_EVENTS]:
        lines.append(
            f"{'Transferred to' if premixed[row] else 'Left'} premixed burning at {when(transient.time[row])}."
        )
    running = frame.filter(pl.col("control") != "sequencer")
    if not running.is_empty():
        speed, exhaust = running["speed_pu"].to_numpy(), running["thermocouple_temperature_degc"].to_numpy()
        swing = f"lay between {speed.min():.1%} and" if np.ptp(speed) > 0.001 else "stayed at"
        lines.append(
            f"While running, the speed {swing} {speed.max():.1%}, "
            f"the thermocouples read at most {exhaust.max():.0f} °C, "
            f"and the least blowout margin was {running['blowout_margin_pct'].to_numpy().min():.0f}%."
        )
    if outside := frame["outside_envelope"].sum():
        lines.append(f"{outside:,} of {frame.height:,} pressures are outside the virtual sensor's training envelope.")
    return tuple(lines)


def dynamics_page(scenario: RowenScenario, frame: pl.DataFrame, transient: Transient, own_sensor: bool) -> str:
    long = transient.time[-1] > _LONG
    time = transient.time / (_HOUR if long else 1.0)
    flame = frame["premixed"].to_numpy()
    edges = [0, *(np.flatnonzero(np.diff(flame)) + 1).tolist(), len(time) - 1]

    def chart(title: str, unit: str, lines: dict[str, str]) -> Plot:
        plot = Plot(title, unit, "Hours" if long else "Seconds", height=260, linked=True)
        plot.layout = {"hovermode": "x unified", "xaxis": {"range": [0, time[-1]]}}
        for (column, name), colour in zip(lines.items(), (BLUE, ORANGE, PURPLE), strict=False):
            plot.line(time, frame[column].to_numpy(), name, colour)
        for start, end in pairwise(edges):
            if flame[start]:
                plot.span(time[start], time[end])
        return plot.mark(transient.tripped / (_HOUR if long else 1.0), "Trip", RED) if transient.tripped else plot

    heat = {"exhaust_temperature_degc": "Gas", "thermocouple_temperature_degc": "Thermocouples"}
    openings = {"main_valve_pct": "Main valve", "pilot_valve_pct": "Pilot valve", "guide_vanes_pct": "Guide vanes"}
    pressure = chart("Compressor discharge pressure", "kPag", {"discharge_pressure_kpag": "Virtual sensor"})
    pressure.band(time, frame["discharge_pressure_low_kpag"], frame["discharge_pressure_high_kpag"], "95 % interval")
    margin = chart("Lean-blowout margin", "%", {"blowout_margin_pct": "Margin"}).level(0, "Blowout", RED)
    margin.layout["yaxis"] = {"range": [-20, 100]}
    margin.note = "A diffusion flame's margin is mostly above the top of this plot."
    limit = np.full(len(time), scenario.machine.exhaust_limit - 273.15)
    charts = [
        chart("Load and fuel", "per unit", {"load_pu": "Load", "fuel_flow_pu": "Fuel flow"}),
        chart("Speed", "per unit", {"speed_pu": "Speed"}),
        chart("Exhaust temperature", "°C", heat).line(time, limit, "Limit", RED, dash="dot", width=1),
        chart("Valves and guide vanes", "% open", openings),
        pressure,
        margin,
    ]
    return render(
        "dynamics.html",
        title=scenario.title,
        tripped=transient.tripped is not None,
        lines=summary(frame, transient),
        charts=charts,
        own_sensor=own_sensor,
    )
