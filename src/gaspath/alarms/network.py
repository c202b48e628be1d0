"""The temporal event Bayesian network (Arroyo-Figueroa 2004, section 2). Times are in seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import NamedTuple

import numpy as np

from gaspath.alarms import allen
from gaspath.alarms.allen import ANY, Relation, Relations, Span
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.errors import InputError

NONE = "none"  # the last state of every node: the event did not occur
UNKNOWN = "unknown"
MAX_TABLE_SIZE = 2_000_000  # probabilities, in one table and in all that inference multiplies out
MAX_NODES = 500
_MAX_SEARCHED = 12  # nodes; the search for a scenario is exponential at worst

CAUSAL: Relations = ANY - {Relation.AFTER, Relation.MET_BY}  # a cause cannot lie wholly after its effect


class NodeState(NamedTuple):
    """One value of a node in one interval."""

    name: str
    value: str
    start: float
    end: float

    @property
    def span(self) -> Span:
        return self.start, self.end


@dataclass(frozen=True)
class TemporalNode:
    """A temporal node (definition 1): an event takes one value in one interval, or does not occur."""

    name: str
    states: tuple[NodeState, ...]
    tags: dict[str, str]  # the journal's name for each value; empty if the event is not logged
    is_cause: bool = False
    description: str = ""

    @property
    def state_names(self) -> list[str]:
        return [*(state.name for state in self.states), NONE]

    @property
    def span(self) -> Span:
        return min(state.start for state in self.states), max(state.end for state in self.states)


@dataclass(frozen=True)
class Edge:
    """The qualitative half of a causal-temporal relationship (definition 2)."""

    parent: str
    child: str
    relation: Relations = ANY  # between the two nodes' whole time ranges
    allow: Relations = CAUSAL  # between an interval of the parent and one in which it can bring the child about


class Family(NamedTuple):
    """A probability table, with axes for the network's cause, each parent's state, and the variable's own."""

    parents: tuple[str, ...]
    table: FloatArray


class Durations(NamedTuple):
    """How long alarms stand and how soon they repeat: by node, kind of spell, cause and length."""

    edges: FloatArray
    table: FloatArray


class LearntParameters(NamedTuple):
    """What a learnt network knows of real journals, and of how far to trust itself."""

    horizon: float  # the length of the training episodes; later alarms are no evidence
    tick: float  # times closer than this are ties
    strangers: float  # alarms outside the network, per episode
    durations: Durations | None
    sharpness: float = 1.0  # power on the causes' likelihoods
    unknown_slope: float = 1.0
    unknown_threshold: float = 2.0  # the log likelihood ratio at which "unknown" has even odds


@dataclass(frozen=True)
class Structure:
    """What an engineer can say without probabilities. Nodes may still lack their intervals."""

    name: str = ""
    nodes: dict[str, TemporalNode] = field(default_factory=dict)
    edges: tuple[Edge, ...] = ()
    advice: dict[str, str] = field(default_factory=dict)

    def edges_into(self, child: str) -> list[Edge]:
        return [edge for edge in self.edges if edge.child == child]

    def order(self) -> list[str]:
        """Parents before their children."""
        graph = {name: [edge.parent for edge in self.edges_into(name)] for name in self.nodes}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise InputError(f"the edges form a cycle: {' -> '.join(error.args[1])}. Remove one of them.") from None

    def check_relations(self) -> None:
        given = {(edge.parent, edge.child): edge.relation for edge in self.edges if edge.relation != ANY}
        closed = allen.path_consistent(given)
        if len({name for name, _ in closed}) <= _MAX_SEARCHED and not list(islice(allen.scenarios(closed), 1)):
            raise allen.ContradictionError("the relations contradict each other: no scenario satisfies them all")

    def check_ranges(self) -> None:
        for edge in self.edges:
            parent, child = self.nodes[edge.parent], self.nodes[edge.child]
            if parent.states and child.states and (found := allen.relate(parent.span, child.span)) not in edge.relation:
                raise allen.ContradictionError(
                    f'the edge says {parent.name} "{allen.in_words(edge.relation)}" {child.name}, but by their '
                    f'intervals it is "{found}". Change the relation or the intervals.'
                )

    def reachable(self, edge: Edge) -> BoolArray:
        """For each interval of the parent, those of the child in which it can bring the child about."""
        parent, child = self.nodes[edge.parent], self.nodes[edge.child]
        return np.array([[allen.relate(a.span, b.span) in edge.allow for b in child.states] for a in parent.states])

    def possible(self, child: str) -> BoolArray:
        """False where the relations force a zero: some parent occurred, but none that did can reach the interval."""
        edges = self.edges_into(child)
        shape = [len(self.nodes[name].state_names) for name in (*(edge.parent for edge in edges), child)]
        check_size(child, shape)
        possible = np.zeros(shape, dtype=bool)
        for axis, edge in enumerate(edges):
            np.moveaxis(possible, axis, -2)[..., :-1, :-1] |= self.reachable(edge)
        possible[..., -1] = True
        possible[(-1,) * len(edges)] = True  # with no parent at all, the event may come by itself
        return possible


@dataclass(frozen=True)
class TemporalNetwork(Structure):
    """Nodes, edges and tables (definition 3).

    A cause is either a node, which may occur together with others, or one of the exclusive `causes`,
    on which every table then depends.
    """

    families: dict[str, Family] = field(default_factory=dict)  # one a node, then the links of noisy-ORs
    causes: dict[str, float] = field(default_factory=dict)
    learnt: LearntParameters | None = None


def is_node_name(name: str) -> bool:
    """Not blank, safe to print, and not one that a cause or a noisy-OR's link could have."""
    return bool(name.strip()) and " ".join(name.split()).isprintable() and name != UNKNOWN and " (link " not in name


def check_size(name: str, shape: Sequence[int]) -> None:
    if (size := math.prod(shape)) > MAX_TABLE_SIZE:
        raise InputError(
            f"the table of {name} would hold {size:,} probabilities, and the limit is {MAX_TABLE_SIZE:,}. "
            "Give it fewer parents or intervals, or make it a noisy-OR."
        )


def noisy_or(node: TemporalNode, effects: dict[str, FloatArray], leak: FloatArray) -> dict[str, Family]:
    """A temporal noisy-OR: each parent acts alone, and the earliest effect wins.

    `effects` holds, by cause and parent state, the distribution that the parent would give by itself.
    The result is a chain with one link a parent, so its size grows with their number and not as a power of it.
    """
    count = len(node.states) + 1
    check_size(node.name, [count] * 3)
    rank = np.argsort([*sorted(range(count - 1), key=lambda index: node.states[index].span), count - 1])
    index = np.arange(count)
    earliest = np.eye(count)[np.where(rank[:, None] <= rank, index[:, None], index)]
    families: dict[str, Family] = {}
    previous = None
    for place, (parent, effect) in enumerate(effects.items(), 1):
        check_size(node.name, [*effect.shape, count])
        link = np.einsum("kpe,aes->kaps", effect, earliest)
        name = node.name if place == len(effects) else f"{node.name} (link {place})"
        if previous is None:
            families[name] = Family((parent,), np.einsum("a,kaps->kps", leak, link))
        else:
            families[name] = Family((previous, parent), link)
        previous = name
    return families
