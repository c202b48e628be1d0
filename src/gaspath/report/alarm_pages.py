"""The alarm reports: what started an episode, and how the alarm system performs."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from gaspath.alarms.crossings import Signals
from gaspath.alarms.episodes import FLOOD
from gaspath.alarms.explanation import EpisodeExplanation, Expected
from gaspath.alarms.journal import Journal
from gaspath.alarms.network import UNKNOWN, TemporalNetwork
from gaspath.alarms.statistics import AlarmStats
from gaspath.domain.clock import time_zone
from gaspath.report.alarm_plots import (
    Graph,
    allen_diagram,
    cause_history,
    duration,
    network_graph,
    signal_plots,
    timeline,
)
from gaspath.report.local_time import day
from gaspath.report.page import render
from gaspath.report.plots import RED, Plot

DETAILED = 12  # the latest episodes, which get plots
_MOST_BYTES = 3_000_000  # of the list and its packed cards: some 2,000 episodes
_MOST_EXPECTED = 8  # alarms that a card shows unfolded
_SURE = 0.8
_CLEAR_LEAD = 0.1
_WORTH_NAMING = 0.1  # the probability of a known cause, where the best is unknown


class _Card(NamedTuple):
    told: EpisodeExplanation
    headline: str
    tone: str
    plots: list[Plot]
    diagram: Plot | None
    graph: Graph | None
    signals: Sequence[Plot] = ()


def explanation_page(
    told: Sequence[EpisodeExplanation],
    network: TemporalNetwork | None,
    journal: Journal,
    unit: str,
    signals: Signals | None = None,
) -> str:
    latest = sorted(told, key=lambda one: (one.start, one.end))[::-1]

    def second(moment: datetime) -> str:
        local = moment.astimezone(time_zone(journal.zone))
        return f"{day(moment, journal.zone)} {local:%H:%M:%S.%f}".rstrip("0").rstrip(".")

    # An export seldom covers the whole journal, so the signals go to the latest episodes that it does cover.
    covered = ((id(one), signal_plots(one, signals)) for one in latest if signals and one.first_out)
    around = dict(islice(((key, plots) for key, plots in covered if plots), DETAILED))

    def card_of(one: EpisodeExplanation) -> _Card:
        return _card(one, network)._replace(signals=around.get(id(one), ()))

    return render(
        "alarm_explanations.html",
        cards=[card_of(one) for one in latest[:DETAILED]],
        episodes=latest,
        card_of=card_of,
        most_bytes=_MOST_BYTES,
        count=len(told),
        network=network,
        journal=journal,
        unit=unit,
        second=second,
        percent=percent,
        foremost=foremost,
        duration=duration,
    )


def stats_page(stats: AlarmStats, unit: str, zone: str) -> str:
    rate = Plot(
        "Most alarms in ten minutes",
        zone=zone,
        layout={"yaxis": {"range": [0, 1.15 * max(stats.peak_ten_minutes, FLOOD)]}},
    )
    rate.bars(stats.rate.start + stats.rate.stretch // 2, stats.rate.peak, "Alarms").level(FLOOD, "Flood", RED)
    rate.window(int(stats.rate.start[0]), int(stats.rate.start[-1] + stats.rate.stretch))
    rate.layout["bargap"] = 0
    rate.traces[0]["marker"]["line"] = {"width": 0.6, "color": rate.traces[0]["marker"]["color"]}
    return render("alarm_stats.html", stats=stats, unit=unit, zone=zone, rate=rate)


def percent(probability: float) -> str:
    """Never 0 or 100: no network is that sure of a plant."""
    return "> 99 %" if probability > 0.99 else "< 1 %" if probability < 0.01 else f"{100 * probability:.0f} %"


def foremost(expected: Sequence[Expected]) -> tuple[list[Expected], list[Expected]]:
    """The likeliest few, and the rest; each soonest first. Of those about as likely, the sooner are taken."""
    ranked = sorted(expected, key=lambda event: (-round(event.probability, 1), event.earliest))
    first, rest = (
        sorted(part, key=lambda event: event.earliest) for part in (ranked[:_MOST_EXPECTED], ranked[_MOST_EXPECTED:])
    )
    return first, rest


def _why_unknown(told: EpisodeExplanation) -> str:
    """The table below it may show a cause that fits in part."""
    if told.best_known and told.causes[told.best_known] >= _WORTH_NAMING:
        return f"the nearest known cause is {told.best_known} ({percent(told.causes[told.best_known])})"
    if told.shortlist:
        return f"the alarms' order fits {' or '.join(told.shortlist[:3])}, but the episode as a whole does not"
    return "these alarms fit nothing that the network knows"


def _card(told: EpisodeExplanation, network: TemporalNetwork | None) -> _Card:
    if not told.first_out:
        return _Card(told, "No alarm in this window", "unknown", [], None, None)
    if network is None:
        tied = f" and {len(told.first_out) - 1} more at the same stamp" if len(told.first_out) > 1 else ""
        return _Card(told, f"First out: {told.first_out[0]}{tied}", "unknown", [timeline(told)], None, None)
    probability = told.causes[told.cause]
    headline = f"{'Likely' if probability >= _SURE else 'Possible'} cause: {told.cause} ({percent(probability)})"
    tone = "bad" if probability >= _SURE else "warn"
    rival, its_probability = [*told.causes.items(), ("", 0.0)][1]
    if probability - its_probability < _CLEAR_LEAD:
        headline, tone = (
            f"Cannot tell {told.cause} ({percent(probability)}) from {rival} ({percent(its_probability)})",
            "warn",
        )
    if told.cause == UNKNOWN:
        headline, tone = f"Unknown cause ({percent(probability)}): {_why_unknown(told)}", "unknown"
    if told.detail is None:
        return _Card(told, headline, tone, [timeline(told)], None, None)
    plots = [timeline(told), cause_history(told, told.detail)]
    return _Card(told, headline, tone, plots, allen_diagram(told, told.detail), network_graph(network, told.detail))
