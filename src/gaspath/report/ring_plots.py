"""The plots of a unit's ring of thermocouples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gaspath.advice.record import Record, group_means
from gaspath.diagnosis.monitors.ring.columns import ALLOWABLE, SPREADS, SWIRL, change_column
from gaspath.diagnosis.monitors.ring.readings import BEYOND_ANY_RING
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import HOUR, to_micros
from gaspath.domain.findings import KINDS, SENSOR_FAULTS, SPOTS, Finding, amount
from gaspath.domain.statistics import row_medians
from gaspath.domain.unit import Ring
from gaspath.report.evidence import RING_PLOT, SPREAD_PLOT
from gaspath.report.local_time import wall_clock
from gaspath.report.plots import BLUE, GREY, ORANGE, RED, TEAL, Plot, plain

_MAP_COLUMNS = 500
_LEAST_SCALE = 10.0  # K; a scale fitted to a healthy ring's noise would make it look ill
_NOW = 6 * HOUR
_LONGEST_UNSEEN = 1.0  # running days
_COLD_TO_HOT = (
    (0.0, "#12407a"),
    (0.25, "#4f94d4"),
    (0.47, "#f6f6f4"),
    (0.53, "#f6f6f4"),
    (0.75, "#e8794a"),
    (1.0, "#a3160d"),
)


@dataclass(frozen=True)
class RingPlots:
    record: Record
    ring: Ring

    @classmethod
    def of(cls, record: Record) -> Self | None:
        ring = record.unit.ring
        return cls(record, ring) if ring and ring.signal in record.rows.channels else None

    @cached_property
    def now(self) -> IntArray:
        """The last hours of rows in which the ring was judged, at about the swirl of the very last."""
        columns, time = self.record.health.columns, self.record.health.time
        judged = np.flatnonzero(np.logical_or.reduce([np.isfinite(change) for change in self._changes]))
        last = judged[time[judged] > time[judged[-1]] - _NOW] if len(judged) else judged
        near = np.abs(columns[SWIRL][last] - columns[SWIRL][last[-1:]]) < 90 / len(self._names)
        return last[near]

    def answer(self) -> str:
        spots = [spot for spot in self._spots if spot.end is None and not spot.dismissal]
        places = (f"combustor {spot.combustor}" if spot.combustor else f'"{spot.column}"' for spot in spots)
        seen = [f"a {KINDS[spot.kind].name} at {place}" for spot, place in zip(spots, places, strict=True)]
        if seen:
            return f"It may be: there is {'; '.join(seen)}."
        running = self.record.running_days
        if not len(self.now) or running[-1] - running[self.now[-1]] > _LONGEST_UNSEEN:
            return "Cannot tell: the ring could not be judged in the last day of running."
        dismissed = any(spot.end is None for spot in self._spots)
        return "No sign of it, apart from what is dismissed." if dismissed else "No sign of it."

    def standing(self) -> str:
        """The latest spread against its limit, in words."""
        spread, limit = (self.record.health.columns[name] for name in (SPREADS[0], ALLOWABLE))
        known = np.flatnonzero(np.isfinite(spread) & self.record.ok)
        if not len(known):
            return "The ring gave no usable readings under load."
        spread_now, limit_now = (amount(values[known[-1]] * self._scale, self._unit) for values in (spread, limit))
        against = f", against an allowable {limit_now}" if np.isfinite(limit[known[-1]]) else ""
        return f"When last seen, the spread of its {len(self._names)} thermocouples was {spread_now}{against}."

    def spread(self) -> Plot:
        columns, time = self.record.health.columns, self.record.health.time
        plot = self._timed("Spread against its limit", self._unit, 260, SPREAD_PLOT)
        for name, colour, which in list(zip(SPREADS, (BLUE, TEAL, GREY), ("1", "2", "3"), strict=True))[::-1]:
            plot.line(time, self._scale * columns[name], f"spread {which}", colour, width=1)
        if np.isfinite(columns[ALLOWABLE]).any():
            plot.line(time, self._scale * columns[ALLOWABLE], "allowable", RED, width=1)
        else:
            plot.level(self._scale * BEYOND_ANY_RING, "limit", RED, side="end")
        plot.layout["yaxis"] = {"rangemode": "tozero"}
        for spot in self._spots:
            for spell in spot.spells:
                plot.span(to_micros(spell.start), to_micros(spell.end) if spell.end else time[-1], colour=ORANGE)
                plot.note = "Shaded periods had a hot or cold spot."
        return plot

    def change_map(self) -> Plot:
        time, count = self.record.health.time, len(self._names)
        step = int(np.median(np.diff(time))) if len(time) > 1 else HOUR
        width = max(int(time[-1] - time[0]) // _MAP_COLUMNS + 1, step)
        some = slice(None, None, max(int(HOUR / 2 / step), 1))  # the changes are hourly means
        slots = (time[some] - time[0]) // width
        table = self._scale * np.array([group_means(slots, change[some], slots[-1] + 1) for change in self._changes])
        largest = max((abs(spot.size_k or 0) for spot in self._spots), default=0.0)
        scale = self._scale * float(np.clip(largest, _LEAST_SCALE, 4 * _LEAST_SCALE))
        plot = self._timed(
            f"Change from the healthy pattern, {self._unit}", "thermocouple", min(170 + 10 * count, 520), RING_PLOT
        )
        plot.note = (
            "A spot covers neighbours and moves with load. A thermocouple's own fault is one straight line. Grey is "
            "stopped, not yet learnt, or after the last row."
        )
        middles = time[0] + width * np.arange(table.shape[1]) + width // 2
        plot.traces.append(
            {
                "type": "heatmap",
                "x": (wall_clock(middles, self.record.unit.zone) // 1000).tolist(),
                "y": list(range(1, count + 1)),
                "z": np.where(np.isnan(table), np.array(None), table.round(1)).tolist(),
                "zmin": -scale,
                "zmax": scale,
                "colorscale": _COLD_TO_HOT,
                "colorbar": {"orientation": "h", "thickness": 8, "len": 0.5, "x": 1, "xanchor": "right", "y": 1,
                             "ypad": 2, "tickangle": 0, "tickvals": [-round(0.8 * scale), 0, round(0.8 * scale)]},
                "hovertemplate": f"%{{x}}<br>number %{{y}}: %{{z}} {plain(self._unit)}<extra></extra>",
                "hoverongaps": False,
            }
        )  # fmt: skip
        plot.layout |= {"hovermode": "closest", "plot_bgcolor": "#d5dae0", "yaxis": {"showgrid": False}}
        plot.layout["xaxis"]["showgrid"] = False
        return plot

    def polar(self) -> Plot | None:
        """The pattern now, and the healthy one at the same load and weather."""
        rows, count = self.now, len(self._names)
        if not len(rows):
            return None
        readings = self.record.rows[rows].readings(self.ring.signal)
        now = self._scale * row_medians((readings - self.record.rows.values[self.ring.signal][rows, None]).T)
        then = now - self._scale * row_medians(np.array([change[rows] for change in self._changes]))
        faulty = [f.column for f in self._findings if f.kind in SENSOR_FAULTS and f.end is None]
        now[[name in faulty for name in self._names]] = np.nan
        edge = 1.2 * max(float(np.abs(np.nan_to_num([now, then])).max()), self._scale * _LEAST_SCALE)

        plot, degrees = Plot("Then and now, round the ring", height=460), np.arange(count + 1) * 360 / count
        for name, values, colour in (("healthy, at this load", then, GREY), ("now", now, BLUE)):
            closed = [None if np.isnan(value) else round(value, 1) for value in (*values.tolist(), float(values[0]))]
            plot.traces.append(
                {"type": "scatterpolar", "name": name, "r": closed, "theta": degrees.tolist(), "mode": "lines+markers",
                 "line": {"color": colour, "dash": "dash" if colour == GREY else "solid"}, "marker": {"size": 5},
                 "text": [plain(column) for column in (*self._names, self._names[0])],
                 "hovertemplate": f"%{{text}}: %{{r}} {plain(self._unit)}<extra></extra>"}
            )  # fmt: skip
        plot.note = f"{self._unit} from the ring's mean, by thermocouple number. Faulty thermocouples are left out."
        if self.ring.combustors and self.ring.swirl:
            plot.traces.append(self._combustors(self.ring.combustors, 1.15 * edge))
            plot.note += " Each numbered disc is where that combustor's gas arrives at this load."
        angular = {"direction": "clockwise", "rotation": 90, "tickvals": degrees[:-1].tolist()}
        angular["ticktext"] = [str(number) for number in range(1, count + 1)]
        radial = {"range": [-1.5 * edge, 1.35 * edge], "nticks": 6, "tickfont": {"size": 10}, "showline": False}
        radial |= {"angle": 90 - 180 / count, "tickangle": 90 - 180 / count, "ticks": ""}
        plot.layout |= {"polar": {"angularaxis": angular, "radialaxis": radial}, "margin": {"l": 30, "r": 30, "t": 50}}
        plot.layout["legend"] = {"y": 1.07}
        return plot

    def _combustors(self, count: int, radius: float) -> dict[str, object]:
        swirl = float(np.median(self.record.health.columns[SWIRL][self.now]))
        named = {f.combustor for f in self._spots if f.end is None and not f.dismissal}
        numbers = range(1, count + 1)
        return {
            "type": "scatterpolar",
            "name": "combustor",
            "mode": "markers+text",
            "r": [radius] * count,
            "theta": [round(swirl + (number - 1) * 360 / count, 1) for number in numbers],
            "text": [str(number) for number in numbers],
            "textfont": {"color": "white", "size": 10},
            "marker": {"size": 18, "opacity": 1, "color": [RED if number in named else GREY for number in numbers]},
            "hovertemplate": "combustor %{text}<extra></extra>",
            "showlegend": False,
        }

    @property
    def _names(self) -> list[str]:
        return list(self.ring.columns or self.record.rows.channels[self.ring.signal])

    @property
    def _changes(self) -> list[FloatArray]:
        return [self.record.health.columns[change_column(number)] for number in range(1, len(self._names) + 1)]

    @property
    def _findings(self) -> list[Finding]:
        return [finding for finding in self.record.findings if finding.signal == self.ring.signal]

    @property
    def _spots(self) -> list[Finding]:
        return [finding for finding in self._findings if finding.kind in SPOTS]

    @property
    def _scale(self) -> float:
        """The plant's degrees in a kelvin."""
        return self.record.unit.in_plant_units(self.ring.signal, 1.0)[0]

    @property
    def _unit(self) -> str:
        return self.record.unit.in_plant_units(self.ring.signal, 1.0)[1]

    def _timed(self, title: str, y_title: str, height: int, key: str) -> Plot:
        time = self.record.health.time
        return Plot(title, y_title, zone=self.record.unit.zone, height=height, key=key).window(time[0], time[-1])
