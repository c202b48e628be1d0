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

_WANDER_SHARE, _MONTH = 0.1, 30 * DAY  # a sensor is taken to wander by this share of its noise in a month
_CALIBRATION_INTERVAL = 365 * DAY  # which keeps its error from growing further
# Prior standard deviations of a component's two factors.
_ALONG_WEAR = 0.05  # in the usual direction of its wear: any level is possible
_ACROSS_WEAR, _ACROSS_SHARE = (
    1.5e-3,
    0.3,
)  # at right angles: a floor, and the share of the change that ratios of 1 to 4 give
_PASSES = 3  # the prior depends on the change that it is used to estimate
_SENSITIVITY_ERROR = 0.06  # of all the change together: generic maps do not respond to wear quite as the real ones do
_UNSEEN_WEAR = 1e-5  # for each sample in which the reference could not follow the engine: 1 % in 1,000 h


class WearEstimate(NamedTuple):
    change: FloatArray  # (samples, matched factors)
    severity_sd: FloatArray  # (samples, kinds of wear)


def error_covariance(noise: FloatArray, count: FloatArray, since_baseline: IntArray) -> FloatArray:
    """What noise and wander leave in a running mean of `count` matches, each of which has the covariance `noise`."""
    months = np.minimum(np.abs(since_baseline), _CALIBRATION_INTERVAL) / _MONTH
    share: FloatArray = 1 / np.clip(count, 1, 2 * MEMORY) + _WANDER_SHARE**2 * months
    return share[:, None, None] * noise


def estimate_wear(wear: tuple[WearMode, ...], seen: FloatArray, error: FloatArray, age: FloatArray) -> WearEstimate:
    """From the change of the factors that was `seen` `age` samples ago, with an error of covariance `error`."""
    along = np.kron(np.eye(len(wear)), np.ones(2)) * np.concatenate([kind.direction for kind in wear])
    across = along @ np.kron(np.eye(len(wear)), [[0.0, 1.0], [-1.0, 0.0]])
    change = np.zeros_like(seen)
    for _ in range(_PASSES):
        across_variance = _ACROSS_WEAR**2 + _ACROSS_SHARE**2 * _by_component(change**2)
        prior = _ALONG_WEAR**2 * along.T @ along + (across.T * across_variance[:, None]) @ across
        change = (prior @ np.linalg.solve(prior + error, seen[:, :, None]))[:, :, 0]
    covariance = prior @ np.linalg.solve(prior + error, error)
    shared = _SENSITIVITY_ERROR**2 * (change**2).sum(axis=1) + (_UNSEEN_WEAR * age) ** 2
    return WearEstimate(change, np.sqrt(_by_component(covariance.diagonal(axis1=1, axis2=2)) + shared[:, None]))


def _by_component(values: FloatArray) -> FloatArray:
    """The sum over each component's efficiency and flow capacity."""
    return values[:, 0::2] + values[:, 1::2]
