"""A plain discrete Bayesian network: nodes and their tables."""

import graphlib
from dataclasses import dataclass

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError


@dataclass(frozen=True)
class Node:
    """`table` has one axis for each parent, in order, and a last one over the node's own states."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: FloatArray


@dataclass(frozen=True)
class BayesNet:
    name: str
    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        sizes = {node.name: len(node.states) for node in self.nodes}
        if len(sizes) < len(self.nodes):
            raise InputError(f"Network {self.name!r}: two nodes have the same name.")
        for node in self.nodes:
            _check(node, sizes)
        try:
            graphlib.TopologicalSorter({node.name: node.parents for node in self.nodes}).prepare()
        except graphlib.CycleError as error:
            raise InputError(f"Network {self.name!r} has a cycle: {' -> '.join(error.args[1])}.") from None


def _check(node: Node, sizes: dict[str, int]) -> None:
    if unknown := [parent for parent in node.parents if parent not in sizes]:
        raise InputError(f"Node {node.name!r}: its parent {unknown[0]!r} is not in the network.")
    if len(set(node.states)) < max(2, len(node.states)):
        raise InputError(f"Node {node.name!r} needs two states or more, each with its own name.")
    shape = (*(sizes[parent] for parent in node.parents), len(node.states))
    if node.table.shape != shape:
        raise InputError(f"Node {node.name!r}: its table has shape {node.table.shape}, and needs {shape}.")
    if not (np.all(node.table >= 0) and np.allclose(node.table.sum(axis=-1), 1.0, rtol=0, atol=1e-5)):
        raise InputError(f"Node {node.name!r}: each row of its table must hold probabilities that sum to one.")
