"""Explains episodes with a network."""

from dataclasses import replace

import numpy as np

from gaspath.alarms.evidence import StateLayout
from gaspath.alarms.explanation import Detail, EpisodeExplanation, Expected, Step
from gaspath.alarms.journal import Episode
from gaspath.alarms.network import TemporalNetwork
from gaspath.alarms.qualitative import TemporalDiagrams
from gaspath.alarms.reasoning import EpisodeBelief
from gaspath.alarms.tolerant import reasoner_for
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import SECOND

_WORTH_TELLING = 0.2  # the least probability of an event that is expected
_UNUSUAL = 0.1  # an alarm that a learnt cause brings more rarely is not explained by it
_MAX_STEPS = 60
_MAX_GRID = 200  # times at which an expected event's distribution is evaluated


class Explainer:
    """A network, ready for any number of episodes."""

    def __init__(self, network: TemporalNetwork) -> None:
        self.network = network
        self.reasoner = reasoner_for(network)
        self.diagrams = TemporalDiagrams(self.reasoner)
        layout = self.reasoner.layout
        self._usual = layout.by_node(self.reasoner.usual * layout.occurs[:, None])

    def explain(self, bare: EpisodeExplanation, detailed: bool = False) -> EpisodeExplanation:
        episode, layout = bare.episode, self.reasoner.layout
        node = layout.match(episode)[0]
        if not (node >= 0).any():
            return replace(bare, causes=bare.causes | dict.fromkeys(self.diagrams.causes, 0.0))
        belief = self.reasoner.update(episode)
        told = replace(bare, causes=belief.causes)
        explained = belief.explained > 0.5
        if self.network.learnt:
            explained &= self._usual_with(told.best_known) >= _UNUSUAL
        return replace(
            told,
            shortlist=self.diagrams.shortlist(layout.sightings(episode)),
            advice=self.network.advice.get(told.cause, ""),
            expected_next=expected_next(layout, belief, episode.now),
            unexplained=episode.select((node < 0) | ~explained[node]).alarms(),
            impossible=belief.impossible,
            detail=self._detail(episode, belief, told.best_known) if detailed else None,
        )

    def _usual_with(self, cause: str | None) -> FloatArray:
        causes = list(self.network.causes)
        return self._usual[:, causes.index(cause)] if cause in causes else self._usual @ self.reasoner.prior

    def _detail(self, episode: Episode, belief: EpisodeBelief, cause: str | None) -> Detail:
        layout, firsts = self.reasoner.layout, episode.select(np.isin(np.arange(len(episode.on)), episode.firsts()))
        steps, tick = [], self.network.learnt.tick if self.network.learnt else 1 / SECOND
        for moment in np.unique(firsts.on)[:_MAX_STEPS].tolist():
            # All that shares the stamp is known, and so is the silence of the rest of its tick.
            now = episode.on[episode.on > moment].min(initial=min(moment + tick, episode.now))
            so_far = episode.until(float(now))
            new = firsts.select(firsts.on == moment).alarms()
            steps.append(
                Step(moment, new, self.reasoner.causes(so_far), self.diagrams.shortlist(layout.sightings(so_far)))
            )
        ranges = (
            self.diagrams.ranges(cause) if cause else {name: node.span for name, node in self.network.nodes.items()}
        )
        lead = float(belief.lead @ belief.weight)
        onsets = zip(self.network.nodes, layout.sightings(episode).onset.tolist(), strict=True)
        return Detail(
            steps,
            {name: (start - lead, end - lead) for name, (start, end) in ranges.items()},
            {name: onset for name, onset in onsets if np.isfinite(onset)},
            dict(zip(self.network.nodes, self._usual_with(cause).tolist(), strict=True)),
        )


def expected_next(layout: StateLayout, belief: EpisodeBelief, now: float) -> tuple[Expected, ...]:
    """Soonest first."""
    found, by_state = [], belief.coming.sum(axis=0).tolist()
    for node, value, states in layout.events:
        if node.is_cause or (chance := sum(by_state[state] for state in states)) < _WORTH_TELLING:
            continue
        mass = belief.coming[:, states].ravel()
        start, end = (np.maximum(e[states] - belief.lead[:, None] - now, 0).ravel() for e in (layout.start, layout.end))
        grid = np.unique([start[mass > 0], end[mass > 0]])
        if len(grid) > _MAX_GRID:
            grid = grid[np.linspace(0, len(grid) - 1, _MAX_GRID).astype(int)]
        share = np.clip((grid[:, None] - start) / np.maximum(end - start, 1e-9), 0, 1) @ mass / chance
        earliest, latest = np.interp([0.1, 0.9], share, grid).tolist()
        found.append(Expected(f"{node.name} {value}".strip(), min(chance, 1.0), earliest, latest))
    return tuple(sorted(found, key=lambda event: event.earliest + event.latest))
