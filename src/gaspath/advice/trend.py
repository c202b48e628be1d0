"""Forecasts a quantity that builds up between two cleanings, such as fouling or a filter's pressure drop.

The level follows a + b (1 - exp(-k t)) / k: a straight line (k = 0), one that levels off (k > 0) or one that steepens
(k < 0). Its rate may also wander, and its daily values carry correlated noise. Each choice of k, wander and noise is a
Gaussian process with a closed-form likelihood, and the forecast is their Bayesian average.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.statistics import sorted_quantiles

# k in 1/day, and how often each is met.
_BENDS = {-1 / 200: 0.06, 0.0: 0.34, 1 / 240: 0.12, 1 / 120: 0.14, 1 / 70: 0.14, 1 / 40: 0.12, 1 / 20: 0.08}
_WANDER_DAYS = (400.0, 60.0, 25.0)  # after which the rate's wander has moved the level by one sd of noise
_NOISE_DAYS = (1.5, 5.0, 15.0)  # the noise's correlation time
_BEND, _LOG_PRIOR = np.array(list(_BENDS)), np.log(list(_BENDS.values()))[:, None]
_WANDER, _NOISE = np.array(list(product(_WANDER_DAYS, _NOISE_DAYS))).T
_WHITE_SHARE = 0.05
_EARLIER_CYCLE_WEIGHT = 0.5  # cycles resemble each other without being alike
_DRAWS = 1000

FEWEST_POINTS = 8


class Cycle(NamedTuple):
    """Mean values over stretches of a day or more, against days of running since the cleaning."""

    days: FloatArray
    values: FloatArray


class Outlook(NamedTuple):
    """The median with its 90 % band, and the mean."""

    low: FloatArray
    middle: FloatArray
    high: FloatArray
    mean: FloatArray


def extrapolate(cycle: Cycle, days: FloatArray, earlier: Sequence[Cycle] = (), offset_sd: float = 0.0) -> Outlook:
    """The outlook at `days`. Earlier cycles of the same unit help to choose the curve's shape.

    `offset_sd` is an error that all the values share, and that their scatter therefore cannot show.
    """
    fit = _TrendFit(cycle)
    log_weight = _LOG_PRIOR + fit.log_evidence
    for other in earlier:
        log_weight += _EARLIER_CYCLE_WEIGHT * _TrendFit(other).log_evidence
    weight = np.exp(log_weight - log_weight.max()).ravel()
    mean, sd = (each.reshape(len(weight), -1) for each in fit.predict(days))

    random = np.random.default_rng(0)
    chosen = random.choice(len(weight), _DRAWS, p=weight / weight.sum())
    surprise = random.standard_t(len(cycle.days) - 2, _DRAWS)
    centres, errors = mean.T.take(chosen, axis=1), np.hypot(sd, offset_sd).T.take(chosen, axis=1)
    errors *= surprise
    draws = np.empty((len(days), 2 * _DRAWS))
    np.add(centres, errors, out=draws[:, :_DRAWS])
    np.subtract(centres, errors, out=draws[:, _DRAWS:])
    draws.sort()
    low, middle, high = sorted_quantiles(draws, [0.05, 0.5, 0.95])
    return Outlook(low, middle, high, weight @ mean / weight.sum())


class _TrendFit:
    """Generalised least squares for a and b under every hypothesis at once.

    The first axis is the bend, and the second the wander and the noise, on which alone the covariance depends.
    """

    def __init__(self, cycle: Cycle) -> None:
        self.days, count = cycle.days, len(cycle.days)
        self.basis = self._basis(self.days)
        covariance = self._covariance(self.days[:, None], self.days) + _WHITE_SHARE * np.eye(count)
        self.inverse = np.linalg.inv(covariance)
        weighted = self.basis.mT @ self.inverse
        self.spread = np.linalg.inv(weighted @ self.basis)
        self.coefficients = self.spread @ weighted @ cycle.values[:, None]
        self.residual = cycle.values[:, None] - self.basis @ self.coefficients
        squares = (self.residual.mT @ self.inverse @ self.residual)[..., 0, 0]
        self.variance = np.maximum(squares / (count - 2), 1e-18)
        volume = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(self.spread)[1]
        self.log_evidence: FloatArray = -0.5 * (volume + (count - 2) * np.log(self.variance))

    def predict(self, days: FloatArray) -> tuple[FloatArray, FloatArray]:
        basis, cross = self._basis(days), self._covariance(days[:, None], self.days)
        gain = cross @ self.inverse
        mean = basis @ self.coefficients + gain @ self.residual
        unseen = basis - gain @ self.basis
        own = self._covariance(days[None], days[None])[:, 0] + _WHITE_SHARE
        variance = own - (gain * cross).sum(-1) + (unseen @ self.spread * unseen).sum(-1)
        return mean[..., 0], np.sqrt(np.maximum(variance, 0.0) * self.variance[..., None])

    def _basis(self, days: FloatArray) -> FloatArray:
        # Each curve rises by one over the known days, so that the hypotheses' likelihoods can be compared.
        bend = np.where(_BEND == 0, 1e-9, _BEND)[:, None, None]
        curve = np.expm1(-bend * (days - self.days[0])) / np.expm1(-bend * (self.days[-1] - self.days[0]))
        return np.stack([np.ones_like(curve), curve], axis=-1)

    def _covariance(self, one: FloatArray, other: FloatArray) -> FloatArray:
        early, late = np.minimum(one, other) - self.days[0], np.maximum(one, other) - self.days[0]
        wander = early**2 * (3 * late - early) / 2 / _WANDER[:, None, None] ** 3
        return np.asarray(np.exp((early - late) / _NOISE[:, None, None]) + wander)


def cheapest_age(cycle: Cycle, days: FloatArray, values: FloatArray, wash_cost: float) -> float | None:
    """The age at which a wash makes the cycle's cost per day least; None if that lies beyond the last of `days`.

    `values` is the outlook at `days`. `wash_cost` is in days of running with the value at one.
    """
    ages, levels = np.r_[0.0, cycle.days, days], np.r_[cycle.values[0], cycle.values, values]
    spent = np.cumsum(np.diff(ages) * (levels[1:] + levels[:-1]) / 2)[-len(days) :]
    best = int(np.argmin((wash_cost + spent) / days))
    return float(days[best]) if best < len(days) - 1 else None
