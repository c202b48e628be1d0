"""Learn a network's intervals, edges and tables from episodes with known causes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gaspath.alarms.allen import ANY
from gaspath.alarms.durations import fit_durations
from gaspath.alarms.evidence import StateLayout
from gaspath.alarms.journal import Episode
from gaspath.alarms.network import (
    Edge,
    Family,
    LearntParameters,
    NodeState,
    Structure,
    TemporalNetwork,
    TemporalNode,
    check_size,
    is_node_name,
)
from gaspath.domain.arrays import FloatArray, IntArray

MAX_LEARNT_NODES = 200
_MAX_INTERVALS = 10
_CANDIDATE_EDGES = 24
_SPLIT_COST = 3.0  # the log likelihood that one more interval must earn
_EDGE_COST = 5.0  # and one more edge, on episodes left out
_JITTER = 0.12  # an alarm seen at time t might as well have come this share of t sooner or later
_PRIOR_EPISODES = 0.5  # the weight of "anything may happen" in a cause's row
_PARENT_PRIOR = 4.0  # the weight of the cause's row in that for one state of the parents
_BORROWED = np.array([0.1, 1, 3, 10, 30, 100])  # episodes that a cause may take from those like it
_NORMAL = np.array([-1.59, -0.79, -0.37, 0.0, 0.37, 0.79, 1.59])  # seven equally likely deviates


class _Column(NamedTuple):
    """One node in all episodes."""

    state: IntArray
    spread: FloatArray  # by episode and state: the same, blurred in time
    own: FloatArray  # by episode: its own state's share of that
    cells: tuple[IntArray, IntArray, FloatArray]  # episode, state and share, for the few that are not zero


def learn(episodes: Sequence[Episode], labels: Sequence[str], given: Structure) -> TemporalNetwork:
    """Fit a network that keeps the given nodes, intervals, edges and advice. It is not yet calibrated."""
    names, cause = np.unique(labels, return_inverse=True)
    tick, horizon = _time_scales(episodes)
    episodes = [episode.until(horizon) if episode.now > horizon else episode for episode in episodes]
    drafts, strangers = _choose_nodes(episodes, given)
    layout = StateLayout(replace(node, states=node.states or _one_interval(node, horizon)) for node in drafts)
    seen = [layout.sightings(episode) for episode in episodes]
    onset, value = np.array([s.onset for s in seen]).T + tick / 2, np.array([s.value for s in seen]).T
    grid = _candidate_edges(tick, horizon)
    nodes, columns = {}, {}
    for index, node in enumerate(drafts):
        times = {v: np.where(value[index] == i, onset[index], np.nan) for i, v in enumerate(layout.values[index])}
        nodes[node.name] = replace(node, states=node.states or _learn_states(times, cause, grid))
        columns[node.name] = _column(nodes[node.name], times, tick)
    structure = replace(given, nodes=nodes)
    structure = replace(structure, edges=(*given.edges, *_learn_edges(structure, columns, cause, onset)))
    has_returns = all(episode.has_returns for episode in episodes)
    durations = fit_durations(episodes, cause, layout, tick, horizon) if has_returns else None
    prior = (np.bincount(cause) + 1) / (len(cause) + len(names))
    return TemporalNetwork(
        given.name,
        nodes,
        structure.edges,
        given.advice,
        families={name: _family(structure, name, columns, cause) for name in nodes},
        causes=dict(zip(names.tolist(), prior.tolist(), strict=True)),
        learnt=LearntParameters(horizon, tick, strangers, durations),
    )


def _time_scales(episodes: Sequence[Episode]) -> tuple[float, float]:
    """The shortest time worth telling from zero, and the longest that the episodes speak for."""
    horizon = max(float(np.quantile([episode.now for episode in episodes], 0.9, method="higher")), 0.01)
    onsets = np.concatenate([episode.on[episode.firsts()] for episode in episodes])
    resolution = np.gcd.reduce(np.round(onsets * 1000).astype(np.int64)) / 1000  # of the stamps
    brief = np.quantile(onsets[onsets > 0], 0.01) if onsets.any() else horizon
    tick = max(resolution, min(brief, horizon / 300), horizon * 1e-5)
    return float(f"{min(tick, horizon / 8):.3g}"), horizon


def _choose_nodes(episodes: Sequence[Episode], given: Structure) -> tuple[list[TemporalNode], float]:
    """The given nodes and the commonest other alarms, and how many alarms of a new episode will be none of them."""
    spelling: dict[str, str] = {}  # a network matches tags in any letter case
    counts = Counter[str]()
    for name, count in Counter(chain.from_iterable(episode.alarms() for episode in episodes)).items():
        counts[spelling.setdefault(name.casefold(), name)] += count
    taken = {name.casefold() for node in given.nodes.values() for name in (node.name, *node.tags.values())}
    others = [(name, count) for name, count in counts.most_common() if name.casefold() not in taken]
    room = max(MAX_LEARNT_NODES - len(given.nodes), 0)
    # Good and Turing: alarms seen once are as common as those never seen will be.
    strangers = sum(count for place, (_, count) in enumerate(others) if count == 1 or place >= room)
    learnt = [
        TemporalNode(tag if is_node_name(tag) else f"alarm {number}", (), {"": tag})
        for number, (tag, _) in enumerate(sorted(others[:room]), 1)
    ]
    return [*given.nodes.values(), *learnt], (strangers + 0.5) / len(episodes)


def _one_interval(node: TemporalNode, horizon: float) -> tuple[NodeState, ...]:
    return tuple(NodeState(value, value, 0.0, horizon) for value in node.tags)


def _candidate_edges(tick: float, horizon: float) -> FloatArray:
    """Spaced by ratio, as a disturbance's timing is sharp at first and vague later."""
    ticks = np.unique(np.round(np.geomspace(1, horizon / tick, _CANDIDATE_EDGES)[:-1]))
    return np.array([0.0, *(float(f"{edge:.6g}") for edge in ticks * tick), horizon + tick])


def _learn_states(times: dict[str, FloatArray], cause: IntArray, grid: FloatArray) -> tuple[NodeState, ...]:
    return tuple(
        NodeState(f"{value} {start:g}-{end:g} s".strip(), value, start, end)
        for value, onset in times.items()
        for start, end in pairwise(_merge_intervals(onset, cause, grid).tolist())
    )


def _merge_intervals(onset: FloatArray, cause: IntArray, edges: FloatArray) -> FloatArray:
    """Join neighbours for as long as that costs the causes' onset densities little likelihood."""
    counts = np.histogram2d(onset, cause, bins=[edges, np.arange(cause.max() + 2)])[0]

    def fit(counts: FloatArray, width: FloatArray) -> FloatArray:
        return np.asarray((counts * np.log(np.maximum(counts, 1) / width[:, None])).sum(axis=1))

    while len(counts) > 1:
        apart = fit(counts, np.diff(edges))
        joined = counts[:-1] + counts[1:]
        loss = apart[:-1] + apart[1:] - fit(joined, edges[2:] - edges[:-2]) - np.count_nonzero(joined, axis=1) / 2
        place = int(np.argmin(loss))
        if loss[place] > _SPLIT_COST and len(counts) <= _MAX_INTERVALS:
            break
        counts[place] = joined[place]
        counts, edges = np.delete(counts, place + 1, axis=0), np.delete(edges, place + 1)
    return edges


def _column(node: TemporalNode, times: dict[str, FloatArray], tick: float) -> _Column:
    onset = np.array([times[state.value] for state in node.states]).T[..., None]
    start, end = np.array([state.span for state in node.states]).T[..., None]
    blurred = np.abs(onset + _NORMAL * (_JITTER * onset + tick / 4))
    exact, spread = (((start <= at) & (at < end)).sum(axis=2) for at in (onset, blurred))
    absent = ~exact.any(axis=1, keepdims=True)
    spread = np.hstack([spread * ~absent, absent])
    state, spread = np.hstack([exact, absent]).argmax(axis=1), spread / spread.sum(axis=1, keepdims=True)
    episode, reached = np.nonzero(spread)
    return _Column(state, spread, spread[np.arange(len(state)), state], (episode, reached, spread[episode, reached]))


def _tally(group: IntArray, column: _Column, groups: int) -> FloatArray:
    """Episodes by group and state."""
    (episode, state, share), states = column.cells, column.spread.shape[1]
    counts = np.bincount(group[episode] * states + state, share, groups * states)
    return np.asarray(counts, dtype=np.float64).reshape(groups, states)


def _vague(column: _Column) -> FloatArray:
    """What a cause might do with this alarm that it was never seen to do."""
    count = column.spread.shape[1]
    flat = np.append(np.full(count - 1, 0.5 / (count - 1)), 0.5)
    return np.asarray(0.7 * column.spread.mean(axis=0) + 0.3 * flat)


def _left_out(column: _Column, group: IntArray, prior: FloatArray, weight: float) -> FloatArray:
    """The probability of each episode's state, from the other episodes of its group."""
    sizes = np.bincount(group)
    others = _tally(group, column, len(sizes))[group, column.state] - column.own
    return np.asarray((others + weight * prior) / (sizes[group] - 1 + weight))


def _learn_edges(given: Structure, columns: dict[str, _Column], cause: IntArray, onset: FloatArray) -> list[Edge]:
    """Give each node without parents the one that predicts it best beyond the cause, and is not usually later."""
    offers = []
    for c, (child, column) in enumerate(columns.items()):
        if given.edges_into(child):
            continue
        alone = _left_out(column, cause, _vague(column)[column.state], _PRIOR_EPISODES)
        later, sooner = np.count_nonzero(onset > onset[c], axis=1), np.count_nonzero(onset < onset[c], axis=1)
        for p, (parent, other) in enumerate(columns.items()):
            if p != c and later[p] <= sooner[p]:
                joint = _left_out(column, cause * other.spread.shape[1] + other.state, alone, _PARENT_PRIOR)
                offers.append((float(np.log(joint / alone).sum()), parent, child))
    parents = {name: [edge.parent for edge in given.edges_into(name)] for name in columns}
    edges = []
    for gain, parent, child in sorted(offers, reverse=True):
        if gain > _EDGE_COST and not parents[child] and child not in _ancestors(parent, parents):
            parents[child].append(parent)
            edges.append(Edge(parent, child, allow=ANY))
    return edges


def _ancestors(name: str, parents: dict[str, list[str]]) -> set[str]:
    found, waiting = set[str](), [name]
    while waiting:
        new = set(parents[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


def _pooled(counts: FloatArray, vague: FloatArray) -> FloatArray:
    """Counts by cause and state, topped up from causes that treat this alarm alike.

    Most alarms say nothing about most pairs of causes. Apart, their rows would differ by chance, and that
    noise would add up. How much a cause borrows is chosen by the Dirichlet-multinomial evidence.
    """
    own = counts + vague
    if len(counts) == 1:
        return own
    rows = own / own.sum(axis=1, keepdims=True)
    likeness = counts @ np.log(rows).T / 2
    np.fill_diagonal(likeness, -np.inf)
    weights = np.exp(likeness - likeness.max(axis=1, keepdims=True))
    others = weights @ rows / weights.sum(axis=1, keepdims=True)
    # A cause with few episodes always seems to fit the others, so it borrows in proportion to what it has.
    prior = np.minimum(_BORROWED[:, None, None], 3 * counts.sum(axis=1, keepdims=True)) * others
    evidence = (gammaln(prior + counts) - gammaln(prior)).sum(axis=-1)
    evidence += gammaln(prior.sum(axis=-1)) - gammaln((prior + counts).sum(axis=-1))
    return np.asarray(own + prior[evidence.argmax(axis=0), np.arange(len(counts))])


def _family(structure: Structure, name: str, columns: dict[str, _Column], cause: IntArray) -> Family:
    column, causes = columns[name], int(cause.max()) + 1
    table = _pooled(_tally(cause, column, causes), _PRIOR_EPISODES * _vague(column))
    table /= table.sum(axis=-1, keepdims=True)
    parents = tuple(edge.parent for edge in structure.edges_into(name))
    if parents:
        possible = structure.possible(name)
        shape = (causes, *possible.shape)
        check_size(name, shape)
        group = np.ravel_multi_index([cause, *(columns[parent].state for parent in parents)], shape[:-1])
        counts = _tally(group, column, int(np.prod(shape[:-1]))).reshape(shape)
        table = (counts + _PARENT_PRIOR * table.reshape(causes, *[1] * len(parents), -1)) * possible
        table /= table.sum(axis=-1, keepdims=True)
    return Family(parents, table)
