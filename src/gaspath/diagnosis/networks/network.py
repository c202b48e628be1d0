"""One network of the hierarchy: a parent with its states, and children that are residuals cut into states."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.inference.bayes_net import BayesNet, Node
from gaspath.inference.discrete import UNSEEN, Chain, two_slices

READING_STATES = ("VL", "L", "N", "H", "VH")
READING_EDGES = (-0.015, -0.005, 0.005, 0.015)  # section 2.3 of the paper


@dataclass(frozen=True)
class Network:
    """The chain may divide each of the parent's states into the same number of finer steps."""

    name: str
    states: tuple[str, ...]  # the first is the normal one
    children: tuple[str, ...]
    weights: FloatArray  # (children, Scheme.sensors): each child is a weighted sum of the residuals
    edges: FloatArray  # (children, child states - 1)
    chain: Chain

    def infer(self, residuals: FloatArray, belief: FloatArray | None = None) -> FloatArray:
        """The chain's probabilities for each row of residuals. NaN is a residual that was not seen."""
        beliefs: FloatArray = self.chain.filter(self._readings(residuals)[None], belief)[0]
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

    def _readings(self, residuals: FloatArray) -> IntArray:
        """Each child's state. A child is unseen if all its residuals are; otherwise a missing one counts as zero."""
        values = np.nan_to_num(residuals) @ self.weights.T
        states = np.column_stack([np.searchsorted(*child) for child in zip(self.edges, values.T, strict=True)])
        return np.where(~np.isnan(residuals) @ (self.weights.T != 0), states, UNSEEN)


def _state_names(edges: FloatArray) -> tuple[str, ...]:
    """The paper's names, or else the edges in parts per million, so that a saved network can be used alone."""
    if tuple(edges) == READING_EDGES:
        return READING_STATES
    ppm = [f"{round(edge * 1e6)}".replace("-", "minus") for edge in edges]
    return (f"below_{ppm[0]}ppm", *(f"from_{low}_to_{high}ppm" for low, high in pairwise(ppm)), f"above_{ppm[-1]}ppm")
