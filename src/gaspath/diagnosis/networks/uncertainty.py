"""Separates wear from the lasting errors of the match, and gives its standard deviation. The paper does neither.

A square match turns every error of a sensor into factors. With two shafts it magnifies some fivefold, along a direction
in which all flow capacities move together and no efficiency falls. Wear does not look like that, so weighted least
squares with a prior on the ratio of flow to efficiency change takes most of the error out.
"""

from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.estimates import WearMode
from gaspath.diagnosis.networks.reference import MEMORY
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import DAY
from gaspath.domain.kernel import kernel
from gaspath.inference.small_matrices import invert

_WANDER_SHARE, _MONTH = 0.1, 30 * DAY  # a sensor is taken to wander by this share of its noise in a month
_CALIBRATION_INTERVAL = 365 * DAY  # which keeps its error from growing further
# Prior standard deviations of a component's two factors.
_ALONG_WEAR = 0.05  # in the usual direction of its wear: any level is possible
_ACROSS_WEAR = 1.5e-3  # at right angles to that, even for a component without wear
_ACROSS_SHARE = 0.3  # and as a share of its change: what flow-to-efficiency ratios of 1 to 4 give
_PASSES = 3  # the prior depends on the change that it is used to estimate
_SENSITIVITY_ERROR = 0.06  # of all the change together: generic maps do not respond to wear quite as the real ones do
_UNSEEN_WEAR = 1e-5  # for each sample in which the reference could not follow the engine: 1 % in 1,000 h


class WearEstimate(NamedTuple):
    change: FloatArray  # (samples, matched factors)
    severity_sd: FloatArray  # (samples, kinds of wear)


def error_covariance(noise: FloatArray, count: FloatArray, since_baseline: IntArray) -> FloatArray:
    """What noise and wander leave in a running mean of `count` matches, each of which has the covariance `noise`."""
    months = np.minimum(np.abs(since_baseline), _CALIBRATION_INTERVAL) / _MONTH
    # An exponentially weighted mean has the variance of a plain mean of twice its memory.
    share: FloatArray = 1 / np.clip(count, 1, 2 * MEMORY) + _WANDER_SHARE**2 * months
    return share[:, None, None] * noise


def estimate_wear(wear: tuple[WearMode, ...], seen: FloatArray, error: FloatArray, age: FloatArray) -> WearEstimate:
    """From the change of the factors that was `seen` `age` samples ago, with an error of covariance `error`."""
    # Turn each component's two factors into the changes along and across its usual wear, whose prior is diagonal.
    turn = np.zeros((2 * len(wear), 2 * len(wear)))
    for i, (efficiency, flow) in enumerate(kind.direction for kind in wear):
        turn[2 * i : 2 * i + 2, 2 * i : 2 * i + 2] = [[efficiency, flow], [-flow, efficiency]]
    turned_error = (error.reshape(len(error), -1) @ np.kron(turn, turn).T).reshape(error.shape)
    change, variance = _posterior(seen @ turn.T, turned_error)
    shared = _SENSITIVITY_ERROR**2 * np.vecdot(change, change) + (_UNSEEN_WEAR * age) ** 2
    return WearEstimate(change @ turn, np.sqrt(variance[:, 0::2] + variance[:, 1::2] + shared[:, None]))


@kernel
def _posterior(seen: FloatArray, error: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each sample's mean and variances, for a normal prior about zero. Columns are in pairs: along and across wear."""
    samples, size = seen.shape
    mean, variance = np.zeros((samples, size)), np.empty((samples, size))
    prior, inverse = np.empty(size), np.empty((size, size))
    for row in range(samples):
        for _ in range(_PASSES):
            for along in range(0, size, 2):
                squared_change = mean[row, along] ** 2 + mean[row, along + 1] ** 2
                prior[along], prior[along + 1] = _ALONG_WEAR**2, _ACROSS_WEAR**2 + _ACROSS_SHARE**2 * squared_change
            for i in range(size):
                for j in range(size):
                    inverse[i, j] = error[row, i, j]
                inverse[i, i] += prior[i]
            invert(inverse, size)
            for i in range(size):
                weighted = 0.0
                for j in range(size):
                    weighted += inverse[i, j] * seen[row, j]
                mean[row, i], variance[row, i] = prior[i] * weighted, prior[i] * (1 - prior[i] * inverse[i, i])
    return mean, variance
