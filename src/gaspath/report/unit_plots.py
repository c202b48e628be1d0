"""The plots of a unit's report."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaspath.advice.causes import effects_by_kind
from gaspath.advice.estimate import SIGMAS
from gaspath.advice.forecast import Projection
from gaspath.advice.performance import HEAT_RATE, OUTPUT
from gaspath.advice.record import Record
from gaspath.advice.signatures import shifts_without_faults
from gaspath.advice.summary import Advice
from gaspath.diagnosis.estimates import wear_of
from gaspath.diagnosis.networks.scheme import STATIONS
from gaspath.domain.arrays import IntArray
from gaspath.domain.clock import DAY, to_micros
from gaspath.domain.findings import (
    FILTER_PLOT,
    HEAT_RATE_PLOT,
    KINDS,
    OUTPUT_PLOT,
    SPOTS,
    UPKEEP,
    WEAR,
    Finding,
    Group,
    Kind,
)
from gaspath.domain.health import LEVEL_EDGES_PCT, LEVELS, Status
from gaspath.domain.signals import label
from gaspath.report.answers import PlantUnits, in_drop_units
from gaspath.report.evidence import period_of
from gaspath.report.plots import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, TEAL, Plot

_ABRUPT = frozenset(kind for kind in Kind if KINDS[kind].group is Group.ENGINE) - SPOTS  # that the gas path shows
_STATE_COLOURS = ("#dde3e9", "#9cc3e6", "#f2cf66", ORANGE, RED, PURPLE, TEAL)
_MOST_MARKED = 200  # episodes on one plot; more would slow the page
_FORECAST_DAYS = 30  # as in the text; every plot leaves this much room


@dataclass(frozen=True)
class UnitPlots:
    record: Record
    advice: Advice
    units: PlantUnits

    def wear(self) -> list[Plot]:
        """Each kind that can be measured, with its band and levels, then the filter and any faults."""
        columns, plots = self.record.health.columns, []
        for wear in wear_of(self.record.calibration.engine.factors):
            if self._known(f"{wear.kind}_pct"):
                size, margin = columns[f"{wear.kind}_pct"], SIGMAS * columns[f"{wear.kind}_sd_pct"]
                plot = self._plot(KINDS[wear.kind].name.capitalize(), "severity, %", key=f"plot:{wear.kind}")
                plot.band(self._time, np.maximum(size - margin, 0), size + margin, "90 % band")
                plot.line(self._time, size, "estimate", BLUE)
                plots.append(self._with_levels(plot, wear.kind, float(np.nanmax(size))))
        if self._known("filter_drop_corrected_pa"):
            plots.append(self._filter())
        for kind, info in KINDS.items():
            if info.own_plot and self.record.of_kind(kind) and self._known(info.own_plot.column):
                plot = self._plot(info.name.capitalize(), info.own_plot.unit, 200, f"plot:{kind}")
                plot.line(self._time, columns[info.own_plot.column], info.short, RED)
                plots.append(self._marked(plot, {kind}))
        return plots

    def performance(self) -> list[Plot]:
        """The trends of output and heat rate, over the corrected readings."""
        figures = (
            (OUTPUT, OUTPUT_PLOT, "Corrected base-load output", 2.0, Kind.CONTROL_CHANGE),
            (HEAT_RATE, HEAT_RATE_PLOT, "Corrected heat rate", 1.0, Kind.FUEL_QUALITY),
        )
        columns, plots = self.record.health.columns, []
        for name, key, title, least_range, cause in figures:
            if not self._known(f"{name}_pct"):
                continue
            trend, margin = columns[f"{name}_pct"], SIGMAS * columns[f"{name}_sd_pct"]
            read = self._known(f"{name}_reading_pct") and bool((columns[f"{name}_measured"] > 0).any())
            plot = self._plot(title + ", modelled" * (not read), "% against the baseline", 300, key)
            if read:
                plot.points(self._time, columns[f"{name}_reading_pct"], "readings", GREY, opacity=0.5)
            plot.band(self._time, trend - margin, trend + margin, "90 % band")
            plot.line(self._time, trend, "trend" if read else "modelled", BLUE).level(0)
            # An axis fitted to a healthy engine's noise would make it look ill.
            plot.layout["yaxis"] = {"autorangeoptions": {"include": [-least_range, least_range]}, "zeroline": False}
            plots.append(self._marked(plot, {*UPKEEP, *effects_by_kind(), cause, *_ABRUPT}))
        return plots

    def factors(self) -> list[Plot]:
        plots = []
        for wear in wear_of(self.record.calibration.engine.factors):
            plot = self._plot(wear.component.replace("_", " ").capitalize() + " factors", "change, %", height=240)
            for factor, name, colour in zip(wear.factors, ("efficiency", "flow capacity"), (BLUE, ORANGE), strict=True):
                if self._known(f"{factor}_pct"):
                    plot.line(self._time, self.record.health.columns[f"{factor}_pct"], name, colour)
            plot.layout["showlegend"] = True
            if plot.traces:
                plots.append(self._marked(plot, _ABRUPT | ({Kind.WASH} if wear.kind == Kind.FOULING else set())))
        return plots

    def signals(self) -> Iterator[Plot]:
        """Each logged signal with its expected value, and under it their difference. One at a time, to save memory."""
        rows, columns = self.record.rows, self.record.health.columns
        barometer = columns.get("ambient_pressure_expected")
        stopped = self.record.health.status == Status.STOPPED
        shifted, shifts = shifts_without_faults(self.record)
        for signal in sorted(rows.values, key=lambda name: name in self.record.calibration.wiring.drivers):
            measured = self.units.from_si(signal, rows.values[signal], rows.values.get("ambient_pressure"))
            measured[stopped] = np.nan
            if not np.isfinite(measured).any():
                continue
            name = label(signal)
            plot = self._plot(name[:1].upper() + name[1:], self.units.unit_name(signal), 200, signal)
            plot.line(self._time, measured, "measured", GREY, width=1)
            if self._known(f"{signal}_expected"):
                expected = columns[f"{signal}_expected"].copy()
                expected[shifted] += shifts.get(signal, 0.0)
                expected = self.units.from_si(signal, expected, barometer)
                difference = measured - expected
                expected[stopped] = difference[~self.record.ok] = np.nan
                # An input's expected value is its reading, except while it is faulty.
                if (np.abs(difference) > 1e-6 * np.nanmax(np.abs(measured))).any():
                    plot.line(self._time, expected, "expected", BLUE, width=0.7)
                    plot.line(self._time, difference, "difference", ORANGE, width=1).beneath()
                    plot.height = 290
            yield self._marked(plot, set(), signal)

    def networks(self) -> list[Plot]:
        """The probability of each state, from the columns `network_<name>_<state>`."""
        plots: dict[str, Plot] = {}
        for column, values in self.record.health.columns.items():
            if column.startswith("network_") and self._known(column):
                name, _, state = column.removeprefix("network_").rpartition("_")
                title = f"{name.replace('_', ' ').capitalize()} network"
                height = 310 if name == "sensor" else 220  # its legend takes a line for each sensor
                plot = plots.setdefault(name, self._plot(title, "probability", height))
                state = next((label(signal) for signal, short in STATIONS.items() if short == state), state)
                plot.stack(self._time, values, state, _STATE_COLOURS[len(plot.traces) % len(_STATE_COLOURS)])
        # A wash's state lasts an hour or two, which a year's plot averages away.
        return [self._marked(plot, {Kind.WASH}) if name == "wash" else plot for name, plot in plots.items()]

    @property
    def _time(self) -> IntArray:
        return self.record.health.time

    def _known(self, column: str) -> bool:
        return bool(np.isfinite(self.record.health.columns.get(column, np.nan)).any())

    @cached_property
    def _focus(self) -> list[tuple[int, int]]:
        return [period_of(self.record, finding) for finding in self.record.findings if finding.kind not in WEAR]

    def _plot(self, title: str, y_title: str, height: int = 280, key: str = "") -> Plot:
        plot = Plot(title, y_title, zone=self.record.unit.zone, height=height, key=key, focus=self._focus)
        baseline = self.record.unit.baseline
        start, end = np.clip([to_micros(baseline.start), to_micros(baseline.end)], *self._time[[0, -1]])
        return plot.span(start, end, colour=GREY)

    def _with_levels(self, plot: Plot, kind: Kind, highest: float) -> Plot:
        for level, edge in zip(LEVELS[1:], LEVEL_EDGES_PCT, strict=True):
            plot.level(edge, level)
        plot.layout["yaxis"] = {"rangemode": "tozero", "showgrid": highest > 2 * LEVEL_EDGES_PCT[-1]}
        if kind != Kind.FOULING:
            return self._marked(plot, {kind, *_ABRUPT})
        if projection := self.advice.projections.get("fouling"):
            _forecast(plot, projection, 1.0)
        if limit := self.record.unit.limits.fouling_pct:
            plot.level(limit, "your limit", RED, side="end")
        return self._marked(plot, {kind, Kind.WASH, *_ABRUPT})

    def _filter(self) -> Plot:
        (scale,) = in_drop_units(self.units, np.ones(1))
        plot = self._plot(
            "Inlet filter pressure drop, corrected for flow",
            self.units.unit_name("filter_pressure_drop"),
            key=FILTER_PLOT,
        )
        plot.line(self._time, scale * self.record.health.columns["filter_drop_corrected_pa"], "corrected drop", BLUE)
        if projection := self.advice.projections.get("filter"):
            _forecast(plot, projection, scale)
        if limit := self.record.unit.limits.filter_pressure_drop:
            plot.level(scale * limit, "your limit", RED, side="end")
        return self._marked(plot, {Kind.FILTER_CHANGE, Kind.FILTER_CLOGGING})

    def _marked(self, plot: Plot, kinds: Set[Kind], signal: str | None = None) -> Plot:
        """Mark the findings and the maintenance of these kinds, or those that concern this signal."""
        first, last = self._time[[0, -1]]
        found = [f for f in self.record.findings if (f.kind in kinds and f.kind not in UPKEEP) or _moves(f, signal)]
        episodes = [(finding, spell) for finding in found for spell in finding.spells]
        for finding, spell in episodes[-_MOST_MARKED:]:
            info, start, end = KINDS[finding.kind], to_micros(spell.start), to_micros(spell.end) if spell.end else last
            if finding.kind not in WEAR:
                plot.span(
                    start, end, info.short, GREY if finding.dismissal else TEAL if info.group is Group.PLANT else RED
                )
            elif spell == finding.spells[0]:
                plot.mark(to_micros(finding.raised), "raised", ORANGE, side="start")
        for job in self.advice.summary.upkeep:
            if job.kind in kinds:
                name = KINDS[Kind(job.kind)].short + " (logged)" * (not job.detected)
                plot.mark(to_micros(job.time), name, GREEN if job.detected else PURPLE)
        for entry in self.record.unit.maintenance:
            concerns = entry.kind == "overhaul" or (signal and entry.signal == signal)
            if concerns and first <= to_micros(entry.time) <= last:
                plot.mark(to_micros(entry.time), f"{entry.kind.replace('_', ' ')} (logged)", PURPLE, "start")
        return plot


def _moves(finding: Finding, signal: str | None) -> bool:
    """Whether it is a finding of this signal, or one that has it among its evidence."""
    named = (finding.signal, *(each.signal for each in finding.evidence))
    return signal is not None and (signal in named or finding.kind is Kind.DATA_FROZEN)


def _forecast(plot: Plot, projection: Projection, scale: float) -> None:
    time = to_micros(projection.start) + DAY * np.arange(_FORECAST_DAYS + 1)
    low, middle, high, _ = (scale * np.maximum(curve[: len(time)], 0) for curve in projection.outlook)
    plot.band(time, low, high, "", ORANGE).line(time, middle, "forecast", ORANGE, dash="dash")
