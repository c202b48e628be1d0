"""Bayes factors for adding regressors to a linear Gaussian model."""

import math
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import kernel
from gaspath.inference.small_matrices import invert

_FAR = 30.0  # standard deviations, beyond which erfc nears underflow
_LOG_MILLS = 4.0  # about ln(_FAR √2π), the next term of the tail's logarithm


class BayesFactor(NamedTuple):
    log_factor: FloatArray  # against the model without the regressors
    mean: FloatArray  # of the coefficients, given the data
    sd: FloatArray


def weigh(information: FloatArray, score: FloatArray, mean: FloatArray | float, sd: FloatArray) -> BayesFactor:
    """Evidence for regressors G whose coefficients have independent normal priors. Leading axes are batches.

    With data y and precision W, `information` is G'WG and `score` is G'Wy.
    """
    *batches, size = np.broadcast(information[..., 0], score, mean, sd).shape
    # Side by side, which broadcasts them and gives the kernel one kind of array.
    given, found = np.empty((*batches, size + 3, size)), np.empty((3, *batches, size))
    given[..., :size, :], given[..., -3, :], given[..., -2, :], given[..., -1, :] = information, score, mean, sd
    _weigh(given.reshape(-1, size + 3, size), found.reshape(3, -1, size))
    return BayesFactor(found[0].sum(axis=-1), found[1], found[2])


@kernel
def _weigh(given: FloatArray, found: FloatArray) -> None:
    """Terms that sum to the log factor, and each regressor's mean and sd. Each batch's `information` is overwritten."""
    size = given.shape[2]
    for batch in range(len(given)):
        system, score, mean, sd = given[batch], given[batch, -3], given[batch, -2], given[batch, -1]
        terms = found[0, batch]
        # In prior standard deviations from the prior mean, the precision is 1 + sd information sd.
        for i in range(size):
            explained = 0.0
            for j in range(size):
                explained += system[i, j] * mean[j]
                system[i, j] = (i == j) + sd[i] * system[i, j] * sd[j]
            terms[i], score[i] = mean[i] * (score[i] - 0.5 * explained), sd[i] * (score[i] - explained)
        terms[0] -= 0.5 * invert(system, size)
        for i in range(size):
            shift = 0.0
            for j in range(size):
                shift += system[i, j] * score[j]
            terms[i] += 0.5 * score[i] * shift
            found[1, batch, i], found[2, batch, i] = mean[i] + sd[i] * shift, sd[i] * math.sqrt(abs(system[i, i]))


def log_share_above(edge: FloatArray, mean: FloatArray, sd: FloatArray) -> FloatArray:
    """The log of a normal variable's probability of lying above an edge, also far into the tail."""
    gaps = (edge - mean) / sd
    logs = [
        math.log(0.5 * math.erfc(gap / 2**0.5)) if gap < _FAR else -0.5 * gap**2 - _LOG_MILLS
        for gap in gaps.ravel().tolist()
    ]
    return np.reshape(logs, gaps.shape)


def probabilities(log_weights: FloatArray) -> FloatArray:
    weights: FloatArray = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    return weights
