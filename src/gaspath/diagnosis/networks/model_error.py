"""Learns the engine model's error in weather that the baseline did not have.

Each matched factor is regressed on a polynomial in the inlet temperature (Bayesian linear regression). Only the swings
within a week count, after that week's own mean and trend are taken out, so wear cannot be learnt as weather.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import DAY

WEEK = 7 * DAY
_SEASON_K = 20.0  # about how far the opposite season lies from the baseline's
# Prior standard deviations of a factor's error a season away. A compressor's point moves over its map with the
# weather, while a choked turbine's hardly does.
_COMPRESSOR_ERROR, _TURBINE_ERROR = 3e-3, 5e-4
_TERM_SHARES = np.array([1.0, 0.5, 0.2])  # of those, for the linear, quadratic and cubic term
_FEWEST_SAMPLES = 24  # of a week: one daily cycle


@dataclass
class ModelError:
    """Coefficients are ordered by term, then by matched factor."""

    centre: float  # the baseline's mean inlet temperature
    mean_terms: FloatArray  # in the baseline, where the error is zero by calibration
    weights: FloatArray  # the inverse covariance of one sample's matched factors
    information: FloatArray  # the inverse covariance of the coefficients
    score: FloatArray  # information @ coefficients
    week: int
    pending: FloatArray  # that week's samples so far: weeks since its start, temperature and factors

    @classmethod
    def start(cls, baseline_temperature: FloatArray, noise: FloatArray) -> Self:
        centre, count = float(baseline_temperature.mean()), len(noise)
        prior_sd = np.outer(_TERM_SHARES, np.where(np.arange(count) < 2, _COMPRESSOR_ERROR, _TURBINE_ERROR)).ravel()
        mean_terms, information = _powers(baseline_temperature, centre).mean(axis=0), np.diag(prior_sd**-2)
        weights = np.asarray(np.linalg.inv(noise))
        return cls(centre, mean_terms, weights, information, np.zeros(len(prior_sd)), 0, np.empty((0, 2 + count)))

    def enter_week(self, week: int) -> None:
        """Learn from the week before, if this is a new one."""
        if week == self.week:
            return
        if len(self.pending) >= _FEWEST_SAMPLES:
            swings = _detrended(self._terms(self.pending[:, 1]), self.pending[:, 0])
            kronecker = np.einsum("tu,ij->tiuj", swings.T @ swings, self.weights)
            self.information = self.information + kronecker.reshape(self.information.shape)
            self.score = self.score + (swings.T @ self.pending[:, 2:] @ self.weights).ravel()
        self.week = week
        self.forget_week()

    def add(self, time: IntArray, temperature: FloatArray, factors: FloatArray) -> None:
        """Take in fault-free samples of the present week, with their factors as matched."""
        rows = np.column_stack([time % WEEK / WEEK, temperature, factors[:, : len(self.weights)]])
        self.pending = np.vstack([self.pending, rows])

    def forget_week(self) -> None:
        """After a step in the engine's condition, which one trend cannot follow."""
        self.pending = self.pending[:0]

    def predict(self, temperature: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The error of the matched factors at each temperature, and its covariance."""
        terms, powers, factors = self._terms(temperature), len(_TERM_SHARES), len(self.weights)
        covariance = np.linalg.inv(self.information)
        error = terms @ (covariance @ self.score).reshape(powers, factors)
        # The sum over terms t and u of terms[t] * terms[u] * covariance[t, u], as one matrix product.
        by_pair = covariance.reshape(powers, factors, powers, factors).swapaxes(1, 2).reshape(powers**2, factors**2)
        pairs = (terms[:, :, None] * terms[:, None]).reshape(-1, powers**2)
        return error, (pairs @ by_pair).reshape(-1, factors, factors)

    def _terms(self, temperature: FloatArray) -> FloatArray:
        return _powers(temperature, self.centre) - self.mean_terms


def _powers(temperature: FloatArray, centre: float) -> FloatArray:
    seasons = (temperature - centre) / _SEASON_K
    return np.array([seasons, seasons**2, seasons**2 * seasons]).T


def _detrended(columns: FloatArray, time: FloatArray) -> FloatArray:
    """Each column less its least-squares line in time."""
    time = time - time.mean()
    return np.asarray(columns - columns.mean(axis=0) - np.outer(time, time @ columns / (time @ time)))
