"""One network of the hierarchy: a parent with its states, and children that are residuals cut into states."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import kernel
from gaspath.inference.bayes_net import BayesNet, Node
from gaspath.inference.discrete import UNSEEN, Chain, two_slices

READING_STATES = ("VL", "L", "N", "H", "VH")
READING_EDGES = (-0.015, -0.005, 0.005, 0.015)  # of a relative residual: section 2.3 of the paper


@dataclass(frozen=True)
class Network:
    """The hidden variable of `chain` is the parent, with each of its states perhaps divided into equally many steps."""

    name: str
    states: tuple[str, ...]  # the first is the normal one
    children: tuple[str, ...]
    weights: FloatArray  # (children, Scheme.sensors): each child is a weighted sum of the residuals
    edges: FloatArray  # (children, child states - 1)
    chain: Chain

    def infer(self, residuals: FloatArray, belief: FloatArray | None = None) -> FloatArray:
        """The chain's probabilities for each row of residuals. NaN is a residual that was not seen."""
        readings = _child_states(np.ascontiguousarray(residuals), self.weights, self.edges)
        beliefs: FloatArray = self.chain.filter(readings[None], belief)[0]
        return beliefs

    def by_state(self, beliefs: FloatArray) -> FloatArray:
        """The probabilities of the parent's states, from those of their steps."""
        return beliefs @ self._state_of_step

    def columns(self, probabilities: FloatArray) -> dict[str, FloatArray]:
        return {f"network_{self.name}_{state}": probabilities[:, i] for i, state in enumerate(self.states)}

    def as_bayes_net(self) -> BayesNet:
        children = {child: _state_names(edges) for child, edges in zip(self.children, self.edges, strict=True)}
        if self._steps == 1:
            return two_slices(self.chain, self.name, self.states, children)
        steps = tuple(f"{state}_{step + 1}" for state in self.states for step in range(self._steps))
        network = two_slices(self.chain, f"{self.name}_step", steps, children)
        parent = Node(self.name, self.states, (network.name,), self._state_of_step)
        return replace(network, name=self.name, nodes=(*network.nodes, parent))

    @property
    def _steps(self) -> int:
        return len(self.chain.prior) // len(self.states)

    @property
    def _state_of_step(self) -> FloatArray:
        return np.repeat(np.eye(len(self.states)), self._steps, axis=0)


@kernel
def _child_states(residuals: FloatArray, weights: FloatArray, edges: FloatArray) -> IntArray:
    """(rows, children). A child is unseen if all its residuals are; otherwise a missing one counts as zero."""
    states = np.empty((len(residuals), len(weights)), np.int64)
    for row in range(len(residuals)):
        for child in range(len(weights)):
            value, is_seen = 0.0, False
            for sensor in range(residuals.shape[1]):
                if weights[child, sensor] != 0 and not np.isnan(residuals[row, sensor]):
                    value, is_seen = value + weights[child, sensor] * residuals[row, sensor], True
            edges_below = 0
            for edge in range(edges.shape[1]):
                edges_below += edges[child, edge] < value
            states[row, child] = edges_below if is_seen else UNSEEN
    return states


def _state_names(edges: FloatArray) -> tuple[str, ...]:
    """The paper's names, or else the edges in parts per million, so that a saved network can be used alone."""
    if tuple(edges) == READING_EDGES:
        return READING_STATES
    ppm = [f"{round(edge * 1e6)}".replace("-", "minus") for edge in edges]
    return (f"below_{ppm[0]}ppm", *(f"from_{low}_to_{high}ppm" for low, high in pairwise(ppm)), f"above_{ppm[-1]}ppm")
