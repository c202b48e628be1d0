"""From alarms at known times to likelihoods on the states of a network whose clock has an unknown zero."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gaspath.alarms.journal import Episode
from gaspath.alarms.network import TemporalNode
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray

_MAX_PIECES = 256
_GAUSS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


class Sightings(NamedTuple):
    """What is known of each node."""

    onset: FloatArray  # seconds on the episode's clock; NaN if not seen
    value: IntArray  # which of its values was seen; -1 if none
    watched: BoolArray  # whether not being seen by `now` is evidence
    now: float


class StateLayout:
    """The states of all nodes side by side, each node's "did not occur" last."""

    def __init__(self, nodes: Iterable[TemporalNode]) -> None:
        self.nodes = list(nodes)
        self.first = np.cumsum([0, *(len(node.state_names) for node in self.nodes)])
        self.node = np.repeat(np.arange(len(self.nodes)), np.diff(self.first))
        self.values = [list(dict.fromkeys(state.value for state in node.states)) for node in self.nodes]
        rows = [
            row
            for node, values in zip(self.nodes, self.values, strict=True)
            for row in (*((s.start, s.end, values.index(s.value)) for s in node.states), (0.0, 1.0, -2))
        ]
        self.start, self.end, self.value = np.array(rows, dtype=np.float64).T
        self.occurs = self.value >= 0
        # Each value of each node, with its states.
        self.events = [
            (node, value, np.flatnonzero((self.node == index) & (self.value == number)).tolist())
            for index, node in enumerate(self.nodes)
            for number, value in enumerate(self.values[index])
        ]
        self.logged = np.array([bool(node.tags) for node in self.nodes])
        self.by_tag = {
            tag.casefold(): (index, self.values[index].index(value))
            for index, node in enumerate(self.nodes)
            for value, tag in node.tags.items()
        }
        self._matched: tuple[tuple[str, ...], IntArray] = ((), np.empty((0, 2), dtype=np.int64))

    def states(self, node: int) -> slice:
        return slice(self.first[node], self.first[node + 1])

    def by_node(self, by_state: FloatArray, axis: int = 0) -> FloatArray:
        return np.add.reduceat(by_state, self.first[:-1], axis=axis)

    def match(self, episode: Episode) -> tuple[IntArray, IntArray]:
        """Node and value of each activation; -1 for an alarm outside the network."""
        if self._matched[0] is not episode.names:
            found = [self.by_tag.get(name.casefold(), (-1, -1)) for name in episode.names]
            self._matched = episode.names, np.array(found, dtype=np.int64).reshape(-1, 2)
        node, value = self._matched[1][episode.tag].T
        return node, value

    def sightings(self, episode: Episode) -> Sightings:
        node, value = self.match(episode)
        seen, row = np.unique(node, return_index=True)
        seen, row = seen[seen >= 0], row[seen >= 0]
        onset, taken = np.full(len(self.nodes), np.nan), np.full(len(self.nodes), -1)
        onset[seen], taken[seen] = episode.on[row], value[row]
        watched = self.logged.copy()
        standing = self._matched[1][list(episode.standing), 0]
        watched[standing[standing >= 0]] = False
        return Sightings(onset, taken, watched, episode.now)

    def density(self, seen: Sightings, lead: FloatArray) -> FloatArray:
        """By lead and state, the likelihood of each seen event's time; events are spread evenly over an interval.

        A lead is the time on the network's clock at which the episode's clock reads zero.
        """
        at = seen.onset[self.node] + lead[:, None]
        inside = (self.start <= at) & (at < self.end) & (self.value == seen.value[self.node])
        density: FloatArray = inside / (self.end - self.start)
        return density

    def pending(self, now: float, lead: FloatArray) -> FloatArray:
        """By lead and state, the chance that the event has not happened yet."""
        left = (self.end - (now + lead[:, None])) / (self.end - self.start)
        return np.where(self.occurs, np.clip(left, 0.0, 1.0), 1.0)

    def leads(self, seen: Sightings) -> tuple[FloatArray, FloatArray]:
        """Points and weights that integrate over the lead, of which nothing is known beforehand.

        The likelihood is smooth between the leads at which an event, or the present, crosses an interval's edge.
        """
        mine = self.value == seen.value[self.node]
        if not mine.any():
            return np.zeros(1), np.ones(1)
        onset = seen.onset[self.node[mine]]
        cuts = np.concatenate([self.start[mine] - onset, self.end[mine] - onset])
        waiting = self.occurs & (seen.watched & (seen.value < 0))[self.node]
        more = np.concatenate([self.start[waiting], self.end[waiting]]) - seen.now
        first = self.node[mine] == self.node[mine][0]  # any one event bounds the lead
        low, high = (self.start[mine] - onset)[first].min(), (self.end[mine] - onset)[first].max()
        cuts = np.unique(np.clip(np.concatenate([cuts, more]), low, high))
        if len(cuts) > _MAX_PIECES:
            cuts = np.quantile(cuts, np.linspace(0, 1, _MAX_PIECES))
        width = np.diff(cuts)
        return (cuts[:-1, None] + width[:, None] * _GAUSS).ravel(), np.repeat(width / 2, 2)
