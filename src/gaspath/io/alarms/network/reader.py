"""Reads a temporal network from TOML, and checks that it makes sense."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from itertools import pairwise
from pathlib import Path

import numpy as np

from gaspath.alarms.durations import KINDS
from gaspath.alarms.network import (
    CAUSAL,
    MAX_NODES,
    MAX_TABLE_SIZE,
    NONE,
    UNKNOWN,
    Durations,
    Edge,
    Family,
    LearntParameters,
    NodeState,
    Structure,
    TemporalNetwork,
    TemporalNode,
    check_size,
    is_node_name,
    noisy_or,
)
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.errors import InputError
from gaspath.io.alarms.network.schema import NetworkKeys, NodeKeys, Rows
from gaspath.io.source import PathName
from gaspath.io.toml import read_toml, toml_key
from gaspath.io.wording import listed, quoted, suggestion

EXAMPLES = ("drum",)
_TOLERANCE = 0.002  # of a row's sum, for rounding
_MAX_EDGES = 2000
_MAX_INTERVALS = 100


def read_structure(path: PathName) -> Structure:
    """A file's nodes, edges and advice. Intervals may be missing, and tables are not read."""
    keys = _read_keys(path)
    with _within(f"{path}"):
        return _structure(keys)


def read_network(path: PathName) -> TemporalNetwork:
    """A network file, or one of the EXAMPLES by name."""
    keys = _read_keys(path)
    with _within(f"{path}"):
        structure = _structure(keys)
        if not structure.nodes:
            raise InputError("the network has no nodes. Add a [nodes.NAME] table for each event.")
        if bare := [name for name, node in structure.nodes.items() if not node.states]:
            raise InputError(f"{_place(bare[0])}: give its intervals, or learn them with `gaspath alarms learn`.")
        causes = _causes(keys)
        families: dict[str, Family] = {}
        for name in structure.nodes:
            families |= _families(keys, structure, name)
            if sum(family.table.size for family in families.values()) > MAX_TABLE_SIZE:
                raise InputError(f"the tables hold more than the limit of {MAX_TABLE_SIZE:,} probabilities.")
        known = [*causes, *(name for name, node in structure.nodes.items() if node.is_cause), UNKNOWN]
        if stray := [cause for cause in keys.advice if cause not in known]:
            raise InputError(f"advice: {quoted(stray[0])} is not a cause. {suggestion(stray[0], known)}")
        return TemporalNetwork(
            structure.name, structure.nodes, structure.edges, keys.advice, families, causes, _learnt(keys)
        )


def _read_keys(path: PathName) -> NetworkKeys:
    if path in EXAMPLES and not Path(path).is_file():
        path = str(resources.files("gaspath.alarms") / f"{path}.toml")
    return read_toml(path, NetworkKeys)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _place(name: str) -> str:
    return f"nodes.{toml_key(name)}"


def _structure(keys: NetworkKeys) -> Structure:
    if len(keys.nodes) > MAX_NODES or len(keys.edges) > _MAX_EDGES:
        raise InputError(f"a network may have at most {MAX_NODES} nodes and {_MAX_EDGES:,} edges.")
    nodes = {}
    for name, node in keys.nodes.items():
        with _within(_place(name)):
            nodes[name] = _node(name, node)
    if twice := _repeated([tag.casefold() for node in nodes.values() for tag in node.tags.values()]):
        raise InputError(f"the tag {quoted(twice)} stands for two events. Give each its own.")
    edges: dict[tuple[str, str], Edge] = {}
    for number, edge in enumerate(keys.edges, 1):
        for end in (edge.parent, edge.child):
            if end not in nodes:
                raise InputError(f"edges[{number}]: there is no node {quoted(end)}. {suggestion(end, nodes)}")
        if (edge.parent, edge.child) in edges:
            raise InputError(f"edges[{number}]: this edge is given twice. Remove one.")
        edges[edge.parent, edge.child] = Edge(edge.parent, edge.child, edge.relation, edge.allow or CAUSAL)
    structure = Structure(keys.name, nodes, tuple(edges.values()), keys.advice)
    structure.order()
    structure.check_relations()
    if not keys.learnt:  # learnt intervals cover all times, since real alarms stray
        structure.check_ranges()
    return structure


def _repeated(names: Sequence[str]) -> str | None:
    return next((a for a, b in pairwise(sorted(names)) if a == b), None)


def _node(name: str, keys: NodeKeys) -> TemporalNode:
    if not is_node_name(name):
        raise InputError("this cannot be a node's name. Choose another.")
    if keys.values and (keys.intervals or keys.tag):
        raise InputError("with values, each value has its own tag and intervals. Move them there.")
    values = keys.values or {"": keys}
    states: list[NodeState] = []
    for value, own in values.items():
        if any(start >= end for start, end in own.intervals.values()):
            raise InputError("each interval must end after it starts.")
        if any(a[1] > b[0] for a, b in pairwise(sorted(own.intervals.values()))):
            raise InputError("its intervals overlap. An event occurs in one interval only.")
        states += [NodeState(f"{value} {label}".strip(), value, *span) for label, span in own.intervals.items()]
    if states and {state.value for state in states} != set(values):
        raise InputError("give intervals for all of its values, or for none.")
    labels = [*(state.name for state in states), NONE, "*"]
    if len(states) > _MAX_INTERVALS or _repeated(labels) or any("," in label for label in labels):
        raise InputError(
            f'use at most {_MAX_INTERVALS} intervals, with distinct names that hold no comma, and not "none".'
        )
    tagged = any(own.tag for own in values.values())
    logged = (tagged or not keys.cause) if keys.logged is None else keys.logged
    tags = {value: own.tag or f"{name} {value}".strip() for value, own in values.items()} if logged else {}
    return TemporalNode(name, tuple(states), tags, keys.cause, keys.description)


def _causes(keys: NetworkKeys) -> dict[str, float]:
    if not keys.causes:
        return {}
    with _within("causes"):
        if UNKNOWN in keys.causes or not all(keys.causes.values()):
            raise InputError(f'each needs a probability above zero, and none may be called "{UNKNOWN}".')
        if any(node.cause for node in keys.nodes.values()):
            raise InputError("list the causes here, or mark nodes with cause = true, but not both.")
        return dict(zip(keys.causes, _row(list(keys.causes.values()), list(keys.causes)).tolist(), strict=True))


def _families(keys: NetworkKeys, structure: Structure, name: str) -> dict[str, Family]:
    node, own, edges = structure.nodes[name], keys.nodes[name], structure.edges_into(name)
    causes = [list(keys.causes)] if keys.causes else []
    given = {edge.parent: edge.effect for edge in keys.edges if edge.child == name and edge.effect is not None}
    if own.table is not None and not given and own.leak is None:
        with _within(f"{_place(name)}.table"):
            axes = [*causes, *(structure.nodes[edge.parent].state_names for edge in edges)]
            table = _table(own.table, axes, node.state_names)
            _check_zeros(table, structure.possible(name), axes, node.state_names)
        return {name: Family(tuple(edge.parent for edge in edges), table if causes else table[None])}
    if own.table is not None or not edges or len(given) < len(edges):
        raise InputError(f"{_place(name)}: give either a table, or an effect on every edge into it (a noisy-OR).")
    never = np.eye(len(node.state_names))[-1]
    effects = {}
    for edge in edges:
        with _within(f"the effect of {edge.parent} on {name}"):
            axes = [*causes, structure.nodes[edge.parent].state_names[:-1]]
            effect = _table(given[edge.parent], axes, node.state_names)
            _check_zeros(
                effect,
                np.pad(structure.reachable(edge), ((0, 0), (0, 1)), constant_values=True),
                axes,
                node.state_names,
            )
        effect = effect if causes else effect[None]
        effects[edge.parent] = np.concatenate([effect, np.broadcast_to(never, effect[:, :1].shape)], axis=1)
    with _within(f"{_place(name)}.leak"):
        leak = never if own.leak is None else _row(own.leak, node.state_names)
    return noisy_or(node, effects, leak)


def _table(rows: Rows, axes: list[list[str]], states: list[str]) -> FloatArray:
    """Rows are keyed by one label for each axis, or "*". A later row overrides an earlier one."""
    shape = [*map(len, axes), len(states)]
    check_size("this node", shape)
    table = np.full(shape, np.nan)
    places = [{label: index for index, label in enumerate(axis)} for axis in axes]
    for key, row in rows.items():
        # Only the first label, a cause's, can hold a comma.
        labels = [label.strip() for label in key.rsplit(",", max(len(axes) - 1, 0))] if key else ["*"] * len(axes)
        with _within(f"row {quoted(key)}" if key else "its row"):
            if len(labels) != len(axes):
                raise InputError(f"a row's name must be {len(axes)} states, one for each parent, with commas between.")
            for label, known in zip(labels, places, strict=True):
                if label != "*" and label not in known:
                    raise InputError(f"{quoted(label)} is not a state of that parent. {suggestion(label, known)}")
            table[tuple(known.get(label, slice(None)) for label, known in zip(labels, places, strict=True))] = _row(
                row, states
            )
    if np.isnan(table).any():
        raise InputError(f"the row {_row_name(np.argwhere(np.isnan(table))[0], axes)} is missing. Add it.")
    return table


def _row(row: list[float], states: list[str]) -> FloatArray:
    if len(row) != len(states):
        raise InputError(f"it has {len(row)} probabilities, and needs one for each of {listed(states)}.")
    if abs((total := math.fsum(row)) - 1) > _TOLERANCE:
        raise InputError(f"the probabilities sum to {total:.4g}, and must sum to one.")
    return np.array([probability / total for probability in row])


def _row_name(index: Sequence[int], axes: list[list[str]]) -> str:
    return quoted(", ".join(axis[place] for axis, place in zip(axes, index, strict=False)))


def _check_zeros(table: FloatArray, possible: BoolArray, axes: list[list[str]], states: list[str]) -> None:
    if len(wrong := np.argwhere((table > 0) & ~possible)):
        raise InputError(
            f"row {_row_name(wrong[0], axes)}: the relations force a zero at {quoted(states[wrong[0][-1]])}, as no "
            "parent that occurred can bring the event about in that interval. Put 0 there, or change the edge's allow."
        )


def _learnt(keys: NetworkKeys) -> LearntParameters | None:
    if keys.learnt is None:
        return None
    edges, durations = np.array(keys.learnt.spell_edges), None
    if not keys.causes or np.any(np.diff(edges) <= 0):
        raise InputError("learnt: this section needs [causes] and rising spell_edges. Learn the network again.")
    if len(edges):
        classes = [*(f"up to {edge:g} s" for edge in edges), "longer"]
        check_size("the alarms' durations", [len(keys.nodes), len(KINDS), len(keys.causes), len(classes)])
        tables = []
        for name, node in keys.nodes.items():
            with _within(f"{_place(name)}.spells"):
                rows = node.spells or {"": [1 / len(classes)] * len(classes)}
                tables.append(_table(rows, [list(keys.causes), list(KINDS)], classes).swapaxes(0, 1))
        durations = Durations(edges, np.array(tables))
    return LearntParameters(durations=durations, **keys.learnt.model_dump(exclude={"spell_edges"}))
