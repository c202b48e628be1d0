"""Filtering and learning for a discrete hidden state with discrete children that are independent given it.

With a transition table this is a dynamic Bayesian network; with every row of that table equal to the prior, a
static one.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import inlined, kernel
from gaspath.inference.bayes_net import BayesNet, Node

UNSEEN = -1
_RESCALE_BELOW = 1e-100  # a step's total probability, below which it is worked out again in logarithms
_FARTHEST_SIGMAS = 8.3  # a normal distribution's tail beyond so many standard deviations is lost in rounding
_FEW_STATES = 16  # up to so many, the whole transition table is quicker to apply than its parts


class _TransitionParts(NamedTuple):
    """A transition table as a sum of parts. Where most moves are equally likely, they take O(states) to apply."""

    anywhere: float  # the least probability of any move
    lower: FloatArray  # by the state before: the least further probability of a move to any lower state
    # What is left, where it is not zero.
    before: NDArray[np.uint64]
    after: NDArray[np.uint64]
    probability: FloatArray

    @classmethod
    def of(cls, transition: FloatArray) -> Self:
        anywhere, is_lower = float(transition.min()), np.tri(len(transition), k=-1, dtype=bool)
        lower = (transition - anywhere).min(axis=1, where=is_lower, initial=1.0)
        rest = transition - anywhere - is_lower * lower[:, None]
        before, after = np.array(np.nonzero(rest), np.uint64)
        return cls(anywhere, lower, before, after, rest[before, after])


@dataclass(frozen=True)
class Chain:
    """A hidden Markov model."""

    prior: FloatArray  # (states,)
    transition: FloatArray  # (state before, state now)
    emission: FloatArray  # (children, states, readings)

    @classmethod
    def static(cls, prior: FloatArray, emission: FloatArray) -> Self:
        return cls(prior, np.tile(prior, (len(prior), 1)), emission)

    def filter(self, readings: IntArray, belief: FloatArray | None = None) -> FloatArray:
        """The probability of each state at each step, given the readings up to that step.

        Parameters
        ----------
        readings
            (sequences, steps, children), with UNSEEN where a child was not observed.
        belief
            (sequences, states): the result for the step before the first. By default, the prior.

        A step whose readings the tables rule out altogether is taken as unobserved.
        """
        children, states, _ = self.emission.shape
        if readings.ndim != 3 or readings.shape[2] != children:
            raise ValueError(f"readings must have shape (sequences, steps, {children}), not {readings.shape}")
        start = np.full((len(readings), states), self.prior if belief is None else belief, np.float64)
        beliefs = np.empty((*readings.shape[:2], states))  # NumPy asks for huge pages, and Numba would not
        _forward(start, *self._tables, np.ascontiguousarray(readings), beliefs, (0,) * states)
        return beliefs

    @cached_property
    def _tables(self) -> tuple[FloatArray, _TransitionParts, FloatArray]:
        """As `_forward` takes them."""
        children, states, kinds = self.emission.shape
        likelihood = np.ones((children, kinds + 1, states))
        likelihood[:, 1:] = self.emission.transpose(0, 2, 1)
        return np.ascontiguousarray(self.transition), _TransitionParts.of(self.transition), likelihood


@kernel
def _forward(
    start: FloatArray,
    transition: FloatArray,
    parts: _TransitionParts,
    likelihood: FloatArray,
    readings: IntArray,
    beliefs: FloatArray,
    per_state: tuple[int, ...],
) -> None:
    """The forward algorithm. Fills `beliefs`. `likelihood` is (children, readings from UNSEEN on, states)."""
    states = len(per_state)  # a tuple's length is known when compiling, so the loops over states are unrolled
    sequences, steps, children = readings.shape
    belief, weight = np.empty(states), np.empty(states)
    for sequence in range(sequences):
        for state in range(states):
            belief[state] = start[sequence, state]
        for step in range(steps):
            if states > _FEW_STATES:
                _predict_by_parts(belief, parts, weight)
            else:
                for state in range(states):
                    weight[state] = 0.0
                for before in range(states):
                    for state in range(states):
                        weight[state] += belief[before] * transition[before, state]
            for child in range(children):
                row = np.uint64(readings[sequence, step, child] - UNSEEN)
                if row >= np.uint64(likelihood.shape[1]):
                    raise ValueError("readings must lie between UNSEEN and the last column of the emission table")
                for state in range(states):
                    weight[state] *= likelihood[child, row, state]
            total = 0.0
            for state in range(states):
                total += weight[state]
            if total < _RESCALE_BELOW:
                total = _weigh_in_logs(belief, transition, likelihood, readings[sequence, step], weight)
            scale = 1.0 / total
            for state in range(states):
                belief[state] = beliefs[sequence, step, state] = weight[state] * scale


@inlined
def _predict_by_parts(belief: FloatArray, parts: _TransitionParts, predicted: FloatArray) -> None:
    """Fills `predicted` with belief @ transition, for a belief that sums to one."""
    from_above = parts.anywhere
    for state in range(len(belief) - 1, -1, -1):
        predicted[state] = from_above
        from_above += belief[state] * parts.lower[state]
    for entry in range(len(parts.probability)):
        predicted[parts.after[entry]] += belief[parts.before[entry]] * parts.probability[entry]


@kernel
def _weigh_in_logs(
    belief: FloatArray, transition: FloatArray, likelihood: FloatArray, seen: IntArray, weight: FloatArray
) -> float:
    """The slow way for a step whose product underflows. Fills `weight` and returns its sum."""
    predicted = np.zeros(len(belief))
    best = -math.inf
    for state in range(len(belief)):
        for before in range(len(belief)):
            predicted[state] += belief[before] * transition[before, state]
        weight[state] = np.log(predicted[state])
        for child in range(len(seen)):
            weight[state] += np.log(likelihood[child, seen[child] - UNSEEN, state])
        best = max(best, weight[state])
    total = 0.0
    for state in range(len(belief)):
        weight[state] = predicted[state] if best == -math.inf else math.exp(weight[state] - best)
        total += weight[state]
    return total


def normal_table(means: FloatArray, sd: float, edges: FloatArray, floor: float = 0.0) -> FloatArray:
    """P(reading | state), where the reading is one of the state's row of `means` plus normal noise, cut at `edges`.

    This is what counting would give from endlessly many noisy readings. NaN means are left out, and `floor` is added
    to each cell before the rows are scaled to one.
    """
    shares = _normal_shares(np.ascontiguousarray(means), sd, np.ascontiguousarray(edges))
    cells = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1.0) + floor
    table: FloatArray = cells / cells.sum(axis=1, keepdims=True)
    return table


@kernel
def _normal_shares(means: FloatArray, sd: float, edges: FloatArray) -> FloatArray:
    """For each state and cell, the sum over the state's means of the probability of a reading in that cell."""
    shares = np.zeros((len(means), len(edges) + 1))
    for state in range(len(means)):
        for mean in means[state]:
            below = 0.0
            for cell in range(0 if math.isnan(mean) else len(edges) + 1):
                up_to = _normal_cdf((edges[cell] - mean) / sd) if cell < len(edges) else 1.0
                shares[state, cell] += up_to - below
                below = up_to
    return shares


@inlined
def _normal_cdf(sigmas: float) -> float:
    return 0.5 * math.erfc(-sigmas * math.sqrt(0.5)) if abs(sigmas) < _FARTHEST_SIGMAS else 1.0 * (sigmas > 0)


def two_slices(chain: Chain, name: str, states: tuple[str, ...], children: dict[str, tuple[str, ...]]) -> BayesNet:
    """The chain as a plain network. The node `<name>_before` is left out where the chain is static."""
    if np.all(chain.transition == chain.prior):
        hidden = [Node(name, states, (), chain.prior)]
    else:
        before = f"{name}_before"
        hidden = [Node(before, states, (), chain.prior), Node(name, states, (before,), chain.transition)]
    seen = [
        Node(child, kinds, (name,), table)
        for (child, kinds), table in zip(children.items(), chain.emission, strict=True)
    ]
    return BayesNet(name, (*hidden, *seen))
