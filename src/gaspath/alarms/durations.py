"""How long an alarm stands and how soon it repeats: evidence that the paper's one-time events leave out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaspath.alarms.evidence import StateLayout
from gaspath.alarms.journal import Episode
from gaspath.alarms.network import Durations
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray

KINDS = ("first stand", *(f"{phase} {spell}" for phase in ("early", "middle", "late") for spell in ("stand", "rest")))
_PHASES = np.array([0.1, 0.4])  # shares of the horizon at which the middle and the late phase begin
_GROWTH = 1.5  # from one class of length to the next
_MAX_CLASSES = 16
_PRIOR_SPELLS = 2.0  # the weight of the pooled estimate in a cause's own, and of a flat one in the pooled


class Spells(NamedTuple):
    """Stretches of time for which an alarm stood or rested."""

    node: IntArray
    kind: IntArray
    length: IntArray  # its class
    ended: BoolArray  # otherwise it is known only to be at least this long
    weight: FloatArray  # falls as 1/n within a kind, or one chattering alarm would outvote all others


def _spells(
    node: IntArray, on: FloatArray, off: FloatArray, now: FloatArray, edges: FloatArray, horizon: float
) -> Spells:
    """From activations: each one's node or -1, its times, and the time up to which it was watched."""
    order = np.argsort(node, kind="stable")[np.count_nonzero(node < 0) :]
    node, on, off, now = node[order], on[order], off[order], now[order]
    again = np.diff(node, prepend=-1) == 0
    following = np.full(len(node), np.inf)
    following[:-1] = np.where(again[1:], on[1:], np.inf)
    cleared = np.isfinite(off)
    start, end = np.concatenate([on, off[cleared]]), np.concatenate([off, following[cleared]])
    node, kind = np.concatenate([node, node[cleared]]), np.concatenate([again, np.full(cleared.sum(), 2)])
    kind += (kind > 0) * 2 * np.searchsorted(_PHASES * horizon, start)
    group = node * len(KINDS) + kind
    order, rank = np.argsort(group, kind="stable"), np.empty(len(group))
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    length = np.searchsorted(edges, np.minimum(end, np.concatenate([now, now[cleared]])) - start)
    return Spells(node, kind, length, np.isfinite(end), 1 / (1 + rank + (kind > 0)))


def _length_classes(tick: float, horizon: float) -> FloatArray:
    shortest = max(1.5 * tick, horizon / _GROWTH ** (_MAX_CLASSES - 1))
    edges = shortest * _GROWTH ** np.arange(_MAX_CLASSES - 1.0)
    return edges[: max(1, np.count_nonzero(edges < 0.75 * horizon))]


def fit_durations(
    episodes: Sequence[Episode], causes: IntArray, layout: StateLayout, tick: float, horizon: float
) -> Durations:
    """Life tables by cause, drawn towards the alarm's own."""
    edges = _length_classes(tick, horizon)
    nodes, classes = len(layout.nodes), len(edges) + 1
    parts = ((layout.match(episode)[0], episode.on, episode.off) for episode in episodes)
    node, on, off = map(np.concatenate, zip(*parts, strict=True))
    number = np.repeat(np.arange(len(episodes)), [len(episode.on) for episode in episodes])
    now = np.array([episode.now for episode in episodes])[number]
    # All at once, with a node numbered anew in each episode.
    every = _spells(np.where(node < 0, -1, number * nodes + node), on, off, now, edges, horizon)
    number, node = np.divmod(every.node, nodes)
    counts = np.zeros((2, nodes, len(KINDS), causes.max() + 1, classes))
    np.add.at(counts, (every.ended.astype(int), node, every.kind, causes[number], every.length), every.weight)
    at_risk = _at_least(counts.sum(axis=0)) - counts[0]
    flat = 1 / np.arange(classes, 0, -1)
    pooled = _shrink(counts[1].sum(axis=2, keepdims=True), at_risk.sum(axis=2, keepdims=True), flat)
    hazard = _shrink(counts[1], at_risk, (pooled + flat) / 2)
    hazard[..., -1] = 1.0
    table = hazard.copy()
    table[..., 1:] *= np.cumprod(1 - hazard[..., :-1], axis=-1)
    return Durations(edges, table)


class DurationScore:
    """Likelihoods of spells, as ratios to a model in which every class of length is as likely."""

    def __init__(self, durations: Durations, horizon: float) -> None:
        self.edges, self.horizon = durations.edges, horizon
        flat = np.full(len(self.edges) + 1, 1 / (len(self.edges) + 1))
        # A false alarm may last a while, but seldom stands throughout or comes back: a new cause's alarms do.
        brief = np.append(np.arange(1.0, len(flat)) ** -0.5, 0.02)
        for_good = 0.1 * flat + 0.9 * (np.arange(len(flat)) == len(self.edges))
        stray = np.array([brief / brief.sum(), *[flat, for_good] * (len(_PHASES) + 1)])
        table = np.concatenate(
            [durations.table, np.broadcast_to(stray[:, None], durations.table[:, :, :1].shape)], axis=2
        )
        table = np.maximum(table, 1e-9)
        self._log = np.log([_at_least(table) / _at_least(flat), table / flat])

    def __call__(self, episode: Episode, node: IntArray) -> FloatArray:
        """By node and cause, with a last column for a false alarm."""
        seen = _spells(node, episode.on, episode.off, np.full(len(node), episode.now), self.edges, self.horizon)
        total = np.zeros((self._log.shape[1], self._log.shape[3]))
        terms = self._log[seen.ended.astype(int), seen.node, seen.kind, :, seen.length]
        np.add.at(total, seen.node, terms * seen.weight[:, None])
        return np.exp(total)


def _at_least(table: FloatArray) -> FloatArray:
    return np.cumsum(table[..., ::-1], axis=-1)[..., ::-1]


def _shrink(ended: FloatArray, at_risk: FloatArray, prior: FloatArray) -> FloatArray:
    return (ended + _PRIOR_SPELLS * prior) / (at_risk + _PRIOR_SPELLS)
