"""Fitted regression functions as plain arrays: they save as data and predict with NumPy alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gaspath.domain.arrays import FloatArray

_BLOCK_CELLS = 60_000  # a block of kernel values that stays in the processor's cache


class Scaling(NamedTuple):
    """Brings columns to zero mean and unit spread."""

    centre: FloatArray
    spread: FloatArray

    @classmethod
    def of(cls, values: FloatArray) -> Self:
        spread = np.atleast_1d(values.std(axis=0))
        return cls(np.atleast_1d(values.mean(axis=0)), np.where(np.ptp(values, axis=0) > 0, spread, 1.0))

    def apply(self, values: FloatArray) -> FloatArray:
        return (values - self.centre) / self.spread

    def undo(self, values: FloatArray) -> FloatArray:
        return values * self.spread + self.centre


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of the rows, so that memory does not grow with rows × width."""
    size = max(256, _BLOCK_CELLS // max(width, 1))
    return (slice(start, start + size) for start in range(0, rows, size))


def squared_exponential(a: FloatArray, b: FloatArray) -> FloatArray:
    """exp(−|a − b|² / 2) for each pair of rows, which are in units of the length scales (Omar et al., eq. 2)."""
    # Two more columns bring the squared lengths into the product, which saves two passes over the pairs.
    left, right = np.ones((len(a), a.shape[1] + 2)), np.ones((len(b), b.shape[1] + 2))
    left[:, 2:], left[:, 0] = a, -0.5 * np.einsum("ij,ij->i", a, a)
    right[:, 2:], right[:, 1] = b, -0.5 * np.einsum("ij,ij->i", b, b)
    exponent: FloatArray = left @ right.T
    return np.exp(exponent, out=exponent)


@dataclass(frozen=True)
class Surface:
    """A weighted sum of kernel functions, which is what all five models come to.

    A plane is the case of degree 1 with one centre, its slopes.
    """

    inputs: Scaling  # length scales included
    target: Scaling
    degree: int  # of the kernel (1 + a·b)^degree; 0 is the squared exponential
    centres: FloatArray  # (centres, inputs), scaled
    weights: FloatArray
    offset: float = 0.0
    # For a Gaussian process, the variance is noise + prior * (1 - |kernel @ explained|²).
    prior: float = 0.0
    noise: float = 1.0
    explained: FloatArray | None = None

    def mean(self, x: FloatArray) -> FloatArray:
        return self._evaluate(x, None)[0]

    def mean_and_variance(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Only a Gaussian process knows the variance of a new reading; other models give the target's own."""
        return self._evaluate(x, self.explained)

    def _evaluate(self, x: FloatArray, explained: FloatArray | None) -> tuple[FloatArray, FloatArray]:
        mean, variance = np.empty(len(x)), np.full(len(x), self.noise)
        for block in blocks(len(x), len(self.centres)):
            kernel = self._kernel(self.inputs.apply(x[block]))
            mean[block] = kernel @ self.weights + self.offset
            if explained is not None:
                known = kernel @ explained
                variance[block] += self.prior * np.maximum(1.0 - np.einsum("ij,ij->i", known, known), 0.0)
        return self.target.undo(mean), variance * self.target.spread**2

    def _kernel(self, scaled: FloatArray) -> FloatArray:
        if self.degree == 0:
            return squared_exponential(scaled, self.centres)
        base = scaled @ self.centres.T
        base += 1.0
        kernel = base.copy() if self.degree > 2 else base
        for _ in range(self.degree - 1):  # many times faster than a general power
            kernel *= base
        return kernel


class Ensemble(NamedTuple):
    """The mean of one surface or more."""

    members: tuple[Surface, ...]

    def mean(self, x: FloatArray) -> FloatArray:
        return np.asarray(np.mean([member.mean(x) for member in self.members], axis=0))

    def mean_and_variance(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The variance is the first member's, so a Gaussian process belongs in front."""
        mean, variance = self.members[0].mean_and_variance(x)
        return np.mean([mean, *(member.mean(x) for member in self.members[1:])], axis=0), variance
