"""The pictures of one alarm episode."""

from typing import Any, NamedTuple

import numpy as np

from gaspath.alarms.allen import SYMBOLS, relate
from gaspath.alarms.crossings import Signals
from gaspath.alarms.explanation import Detail, EpisodeExplanation
from gaspath.alarms.network import UNKNOWN, TemporalNetwork
from gaspath.domain.clock import MINUTE, SECOND, to_micros
from gaspath.report.plots import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, TEAL, Plot, plain

_ROWS = 50
_MOST_SIGNALS = 8
_SPELLS = 60  # drawn for one alarm
_ROW_HEIGHT = 19
_USUAL = 0.3  # rarer events are left out of the diagrams unless they were seen
_BOX, _COLUMN, _ROW = 180, 250, 34
_SYMBOL = {relation: symbol for symbol, relation in SYMBOLS.items()}


class Box(NamedTuple):
    name: str
    x: int
    y: int
    look: str  # seen, unseen or cause


class Arrow(NamedTuple):
    tail: Box
    head: Box
    symbol: str
    words: str


class Graph(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int
    box_width: int = _BOX


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{round(seconds, 3 if seconds < 1 else 1):g} s"
    return (
        f"{round(seconds / 60, 1 if seconds < 600 else 0):g} min"
        if seconds < 7200
        else f"{round(seconds / 3600, 1):g} h"
    )


def timeline(told: EpisodeExplanation) -> Plot:
    episode = told.episode
    reach = _reach(float(episode.on[-1]), episode.now)
    scale, title = _time_axis(reach)
    firsts = sorted(episode.firsts().tolist(), key=lambda row: (episode.on[row], episode.names[episode.tag[row]]))
    tags = episode.tag[firsts[:_ROWS]].tolist()
    note = f"The first {_ROWS} of {len(firsts)} different alarms." if len(firsts) > _ROWS else ""
    note += " Double-click for the whole window." if reach < episode.now else ""
    plot = _rows(Plot("Timeline", x_title=title, note=note), [episode.names[tag] for tag in tags])
    plot.layout["xaxis"] = {"range": [-0.02 * reach / scale, reach / scale]}
    unexplained = set(told.unexplained) if told.best_known else set()
    spans: dict[tuple[str, str], list[tuple[int, float, float]]] = {}
    for row, tag in enumerate(tags):
        name = episode.names[tag]
        group = ("Unexplained", ORANGE) if name in unexplained else ("Alarm", BLUE)
        mine = np.flatnonzero(episode.tag == tag)
        mine = mine[:: -(-len(mine) // _SPELLS)]
        off = np.minimum(episode.off[mine], episode.now) if episode.has_returns else episode.on[mine]
        spells = [(row, a / scale, b / scale) for a, b in zip(episode.on[mine].tolist(), off.tolist(), strict=True)]
        spans.setdefault(("First out", RED) if name in told.first_out else group, []).extend(spells)
    for (label, colour), spells in spans.items():
        _bars(plot, spells, label, colour, colour)
    return plot


def cause_history(told: EpisodeExplanation, detail: Detail) -> Plot:
    """One step for each new alarm, however close in time, and one for the end of the window."""
    views = [*(step.causes for step in detail.steps), told.causes]
    labels = [*(duration(step.seconds) for step in detail.steps), "end"]
    steps = list(range(len(views)))
    ticks = steps[:: -max(1, len(steps) // 6)][::-1]
    peak = {cause: max(view.get(cause, 0.0) for view in views) + told.causes[cause] for cause in told.causes}
    shown = [cause for cause in sorted(peak, key=lambda cause: -peak[cause]) if cause != UNKNOWN][:5]
    plot = Plot("Causes as the alarms came in", "Probability, %", "Each new alarm, by its delay", height=320)
    plot.layout["xaxis"] = {"tickvals": ticks, "ticktext": [labels[tick] for tick in ticks], "zeroline": False}
    plot.layout |= {"yaxis": {"range": [-3, 103]}, "hovermode": "x unified"}
    for cause, colour in (*zip(shown, (RED, BLUE, GREEN, ORANGE, TEAL), strict=False), (UNKNOWN, PURPLE)):
        values = [100 * view.get(cause, 0.0) for view in views]
        plot.line(steps, values, cause, colour, width=2, dash="dot" if cause == UNKNOWN else "solid")
        plot.traces[-1] |= {"mode": "lines+markers", "marker": {"size": 4}, "hovertemplate": "%{y:.0f} %"}
    # From the top edge: placed on the axes, a legend that loses a row in print slips onto the data.
    plot.layout["legend"] = {"yref": "container", "y": 1, "yanchor": "top"}
    return plot


def allen_diagram(told: EpisodeExplanation, detail: Detail) -> Plot:
    """The paper's simplified temporal diagram, for the best-ranked known cause, with what was seen on it."""
    names = _relevant(detail)
    starts, ends = zip((0.0, 0.0), *(detail.ranges[name] for name in names if name in detail.ranges), strict=True)
    last = max([*starts, *detail.onsets.values()])
    reach = _reach(2 * last, max(*ends, 1.05 * last) or told.episode.now)
    scale, title = _time_axis(reach)
    heading = f"Allen diagram for {told.best_known}" if told.best_known else "Allen diagram"
    plot = _rows(Plot(heading, x_title=title), names)
    plot.layout["xaxis"] = {"range": [(min(starts) - 0.02 * reach) / scale, reach / scale]}
    ranges = [(row, *detail.ranges[name]) for row, name in enumerate(names) if name in detail.ranges]
    _bars(
        plot,
        [(row, start / scale, end / scale) for row, start, end in ranges],
        "When this cause brings it",
        "#d5dde6",
        GREY,
    )
    seen = [(detail.onsets[name] / scale, row) for row, name in enumerate(names) if name in detail.onsets]
    return plot.points([x for x, _ in seen], [y for _, y in seen], "Seen", RED, size=8)


def signal_plots(told: EpisodeExplanation, signals: Signals) -> list[Plot]:
    """The signals that changed most in an episode, against their scatter before it."""
    origin, end = to_micros(told.first_time), to_micros(told.end)
    margin = max(end - origin, MINUTE)
    first, middle, last = np.searchsorted(signals.time, [origin - margin, origin, end + margin])
    if last - first < 2:
        return []
    changes = {}
    for name, values in signals.values.items():
        before, whole = (part[np.isfinite(part)] for part in (values[first:middle], values[first:last]))
        if len(whole) > 1 and np.ptp(whole):
            # A signal that stood still before is judged against its own size.
            scatter = max(before.std() if len(before) > 1 else 0.0, 1e-3 * np.abs(whole).max())
            changes[name] = np.ptp(whole) / scatter
    scale, title = _time_axis(margin / SECOND)
    at = (signals.time[first:last] - origin) / SECOND / scale
    return [
        Plot(name, x_title=title, height=200)
        .line(at, signals.values[name][first:last], "", BLUE)
        .mark(0, "first out", RED)
        for name in sorted(changes, key=lambda name: -changes[name])[:_MOST_SIGNALS]
    ]


def network_graph(network: TemporalNetwork, detail: Detail) -> Graph:
    """Parents to the left of their children. A small network is drawn whole."""
    names = _relevant(detail) if network.learnt or len(network.nodes) > _ROWS else list(network.nodes)
    edges = [edge for edge in network.edges if edge.parent in names and edge.child in names]
    column: dict[str, int] = {}
    for name in network.order():
        column[name] = max((column[edge.parent] + 1 for edge in edges if edge.child == name), default=0)
    boxes: dict[str, Box] = {}
    next_row = [0] * (len(names) + 1)

    def place(name: str, row: int) -> None:
        """Beside its parent if there is room, and its own children next."""
        depth = column[name]
        row = max(row, next_row[depth])
        next_row[depth] = row + 1
        look = "seen" if name in detail.onsets else "cause" if network.nodes[name].is_cause else "unseen"
        boxes[name] = Box(name, 2 + depth * _COLUMN, 2 + row * _ROW, look)
        for child in (edge.child for edge in edges if edge.parent == name and edge.child not in boxes):
            place(child, row)

    for name in (name for name in names if column[name] == 0):
        has_children = any(edge.parent == name and edge.child not in boxes for edge in edges)
        place(name, next_row[1] if has_children else 0)
    arrows = []
    for edge in edges:
        spans = [
            detail.ranges.get(end) if network.causes else network.nodes[end].span for end in (edge.parent, edge.child)
        ]
        relation = relate(spans[0], spans[1]) if spans[0] and spans[1] else None
        words = f"{edge.parent} {relation} {edge.child}" if relation else ""
        arrows.append(Arrow(boxes[edge.parent], boxes[edge.child], _SYMBOL[relation] if relation else "", words))
    width = max((box.x for box in boxes.values()), default=0) + _BOX + 2
    return Graph(list(boxes.values()), arrows, width, max(next_row) * _ROW)


def _relevant(detail: Detail) -> list[str]:
    names = [n for n, usual in detail.usual.items() if n in detail.onsets or (usual >= _USUAL and n in detail.ranges)]
    return sorted(names, key=lambda name: detail.ranges.get(name, (detail.onsets.get(name, 0.0), 0.0)))[:_ROWS]


def _reach(last: float, end: float) -> float:
    """How far a plot runs at first: a trip's few seconds would be lost in the minutes for which its alarms stand."""
    return min(1.3 * last, end) or end


def _time_axis(seconds: float) -> tuple[float, str]:
    scale, unit = (1.0, "Seconds") if seconds <= 600 else (60.0, "Minutes") if seconds <= 36000 else (3600.0, "Hours")
    return scale, f"{unit} after first out"


def _rows(plot: Plot, names: list[str]) -> Plot:
    labels = [plain(name if len(name) <= 26 else f"{name[:12]}…{name[-13:]}") for name in names]
    plot.height = 100 + _ROW_HEIGHT * len(names)
    axis: dict[str, Any] = {"tickvals": list(range(len(names))), "ticktext": labels, "tickfont": {"size": 11}}
    plot.layout |= {"yaxis": axis | {"range": [len(names) - 0.4, -0.6], "zeroline": False}, "barmode": "overlay"}
    return plot


def _bars(plot: Plot, spans: list[tuple[int, float, float]], name: str, fill: str, outline: str) -> None:
    """The outline keeps the briefest alarm visible."""
    plot.traces.append(
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "y": [row for row, _, _ in spans],
            "base": [round(start, 4) for _, start, _ in spans],
            "x": [round(max(end - start, 1e-4), 4) for _, start, end in spans],
            "width": 0.55,
            "marker": {"color": fill, "line": {"color": outline, "width": 1}},
            "hovertemplate": "%{y}: from %{base}<extra></extra>",
        }
    )
