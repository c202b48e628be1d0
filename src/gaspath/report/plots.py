"""Plots, as the JSON that plotly.js draws. Plotly's Python layer is too slow to import for what it would add."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gaspath.report.local_time import wall_clock
from gaspath.report.series import Joined, PlotSeries, SeriesPack

_MOST_INLINE = 2000  # points of a series that is not over time; longer ones are packed
BLUE, ORANGE, GREEN, RED, PURPLE, TEAL, GREY = PALETTE = (
    "#1f5fa8", "#d9730d", "#2b8a57", "#c0392b", "#7b52ab", "#1593a5", "#8994a1",
)  # fmt: skip
_INK, _GRID = "#3c4856", "#e8ecf0"

Spec = dict[str, Any]


def plain(text: object) -> str:
    """Plotly reads tags and links in every label. This makes a user's text show as it was written."""
    return html.escape(str(text), quote=False)


@dataclass
class Plot:
    """One chart, drawn in a template by `{{ plot(chart) }}`. The methods chain, and escape text.

    With a `zone`, x is microseconds since 1970 UTC and is shown in that zone. `layout` overrides Plotly's layout;
    text put there, or into `traces` directly, must go through `plain`.
    """

    title: str = ""
    y_title: str = ""
    x_title: str = ""
    zone: str | None = None
    height: int = 280
    note: str = ""
    layout: Spec = field(default_factory=dict)
    traces: list[Spec] = field(default_factory=list)
    shapes: list[Spec] = field(default_factory=list)
    key: str = ""  # by which a finding calls it up
    focus: Sequence[tuple[int, int]] = ()  # periods that must keep their hours
    linked: bool = False  # x is no time, but the page's one axis: all such plots show the same part of it

    def line(self, x: ArrayLike, y: ArrayLike, name: str, colour: str | None = None, **style: Any) -> Self:
        """`style` is Plotly's line style, such as dash="dot", shape="hv" or width=1."""
        line = {"color": colour or self._next_colour(), "width": 1.6, **style}
        return self._add(name, mode="lines", line=line, **self._series(x, y, "line"))

    def points(self, x: ArrayLike, y: ArrayLike, name: str, colour: str | None = None, **style: Any) -> Self:
        """`style` is Plotly's marker style, such as size=8."""
        marker = {"color": colour or self._next_colour(), "size": 3, **style}
        return self._add(name, mode="markers", marker=marker, **self._series(x, y, "points"))

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str, colour: str = BLUE) -> Self:
        """The area between two curves."""
        below, above = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
        if not np.isfinite(below + above).any():
            return self
        paint = {"mode": "none", "fill": "toself", "fillcolor": colour + "30", "hoverinfo": "skip"}
        return self._add(
            name, draws="band", series=PlotSeries(np.asarray(x), below, above, "range", self.zone), **paint
        )

    def stack(self, x: ArrayLike, y: ArrayLike, name: str, colour: str | None = None) -> Self:
        """A share, piled on the earlier ones. Long series show each stretch's mean, so that shares still add up."""
        values = np.asarray(y, dtype=float)
        area = {"mode": "none", "stackgroup": "shares", "fillcolor": colour or self._next_colour()}
        return self._add(
            name, draws="stack", series=PlotSeries(np.asarray(x), values, values, "mean", self.zone), **area
        )

    def bars(self, x: ArrayLike, y: ArrayLike, name: str, colour: str | None = None) -> Self:
        """Upright bars over numbers or times."""
        return self._add(name, type="bar", marker={"color": colour or self._next_colour()}, x=self._x(x), y=_numbers(y))

    def ranking(self, labels: Sequence[str], values: ArrayLike, name: str = "", colour: str | None = None) -> Self:
        """Level bars with a label each, the first on top."""
        self.layout.setdefault("yaxis", {}).update(type="category", autorange="reversed")
        self.layout.setdefault("hovermode", "closest")
        bars = {"x": _numbers(values), "y": [plain(label) for label in labels], "orientation": "h"}
        return self._add(name, type="bar", marker={"color": colour or self._next_colour()}, **bars)

    def beneath(self) -> Self:
        """Move the last series to a low panel of its own, under the others."""
        self.traces[-1]["yaxis"] = "y2"
        self.layout.setdefault("yaxis", {})["domain"] = [0.38, 1]
        self.layout.setdefault("xaxis", {})["anchor"] = "y2"
        self.layout["yaxis2"] = {"domain": [0, 0.32], "gridcolor": _GRID, "zerolinecolor": GREY, "automargin": True}
        return self

    def level(self, y: float, label: str = "", colour: str = GREY, side: str = "start") -> Self:
        """A line across the plot, such as a limit, labelled at its "start" or its "end"."""
        place = {"xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
        line = {"color": colour, "width": 1, "dash": "dot"}
        self.shapes.append({"type": "line", **place, "line": line, "label": _label(label, colour, side, "bottom")})
        return self

    def mark(self, x: float, label: str = "", colour: str = GREY, side: str = "end") -> Self:
        """An upright line at one moment, labelled at its "start" (the foot) or its "end"."""
        line = {"color": colour, "width": 1.2, "dash": "dash"}
        text = _label(label, colour, side, "top" if side == "end" else "bottom") | {"textangle": 0, "xanchor": "left"}
        self.shapes.append({"type": "line", **self._upright(x, x), "line": line, "label": text})
        return self

    def span(self, start: float, end: float, label: str = "", colour: str = GREY) -> Self:
        """A shaded period. Its outline keeps it visible however short it is."""
        paint = {"fillcolor": colour + "22", "line": {"color": colour + "44", "width": 1}, "layer": "below"}
        text = _label(label, colour, "top left", "top") | {"xanchor": "left"}
        self.shapes.append({"type": "rect", **self._upright(start, end), **paint, "label": text})
        return self

    def window(self, start: float, end: float) -> Self:
        """Fix the part of the x axis that is shown."""
        self.layout.setdefault("xaxis", {})["range"] = self._x([start, end])
        return self

    def spec(self, pack: SeriesPack) -> Spec:
        """For draw.js. Its series go into the page's pack."""
        axis = {"gridcolor": _GRID, "zerolinecolor": "#c9d0d8", "automargin": True, "ticklabelstandoff": 4}
        axis |= {"exponentformat": "none", "separatethousands": True}
        has_legend = self.layout.get("showlegend", sum(trace.get("showlegend", True) for trace in self.traces) > 1)
        layout: Spec = {
            "height": self.height,
            # With room for the usual legend and labels. Plotly draws all again for each margin that it has to widen.
            "margin": {"l": 68, "r": 16, "t": 36 if has_legend else 8, "b": 52 if self.x_title else 40},
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": _INK},
            "showlegend": has_legend,
            "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
            "hovermode": "x unified" if self.zone else "closest",
            "hoverlabel": {"namelength": -1},
            "xaxis": axis | {"title": {"text": plain(self.x_title)}} | ({"type": "date"} if self.zone else {}),
            "yaxis": axis | {"title": {"text": plain(self.y_title), "standoff": 6}},
            "shapes": self.shapes,
        }
        for key, value in self.layout.items():
            layout[key] = layout[key] | value if isinstance(layout.get(key), dict) else value
        packed = [trace["series"].x for trace in self.traces if "series" in trace]
        ends = [end for x in packed for end in self._x(x[[0, -1]])]
        ends += layout["xaxis"].get("range", []) if self.zone else []
        pack.focus.update(self.focus)
        return {
            "data": [
                trace | {"series": pack.add(trace["series"])} if "series" in trace else trace for trace in self.traces
            ],
            "layout": layout,
            "timed": self.zone is not None,
            "extent": [min(ends), max(ends)] if ends else None,
            "key": self.key,
            "linked": self.linked,
        }

    def _add(self, name: str, **trace: Any) -> Self:
        self.traces.append({"name": plain(name), "showlegend": bool(name), **trace})
        return self

    def _next_colour(self) -> str:
        return PALETTE[len(self.traces) % len(PALETTE)]

    def _series(self, x: ArrayLike, y: ArrayLike, draws: str) -> Spec:
        at, values = np.asarray(x), np.asarray(y, dtype=float)
        if len(at) > (0 if self.zone or self.linked else _MOST_INLINE) and (at[1:] >= at[:-1]).all():
            joined: Joined = "first" if draws == "points" else "range"
            return {"draws": draws, "series": PlotSeries(at, values, values, joined, self.zone)}
        return {"x": self._x(at), "y": _numbers(values)}

    def _x(self, x: ArrayLike) -> list[Any]:
        if self.zone is None:
            return _numbers(x)
        milliseconds: list[int] = (wall_clock(np.asarray(x, dtype=np.int64), self.zone) // 1000).tolist()
        return milliseconds

    def _upright(self, start: float, end: float) -> Spec:
        x0, x1 = self._x([start, end])
        return {"x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1}


def _label(text: str, colour: str, position: str, anchor: str) -> Spec:
    return {"text": plain(text), "textposition": position, "yanchor": anchor, "font": {"size": 11, "color": colour}}


def _numbers(values: ArrayLike) -> list[float | None]:
    """For JSON: six digits of the largest value, and null for what is not a number."""
    array = np.asarray(values, dtype=float)
    known = np.isfinite(array)
    largest = np.abs(array[known]).max(initial=0.0) or 1.0
    cells = array.round(int(np.clip(5 - np.floor(np.log10(largest)), 3, 300))).astype(object)
    cells[~known] = None
    numbers: list[float | None] = cells.tolist()
    return numbers
