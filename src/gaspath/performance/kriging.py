"""Forecasts what a model will get wrong from what it has got wrong, as model output statistics do for the weather.

    residual = terms @ coefficients + noise + a part that lasts a shift + a part that lasts some days

Each part is a first-order Gauss-Markov process, whose variance is learnt from the unit's own residuals. The forecast is
the mean given those (universal kriging). Its band is then scaled to the errors that it would have made a day ahead.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from gaspath.advice.estimate import SIGMAS
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import DAY, HOUR
from gaspath.performance.uncertainty import MEMORIES, learn

_FEWEST_TRIALS = 48  # forecasts of past hours, from which the band's width is judged


class PastResiduals(NamedTuple):
    time: IntArray  # strictly rising
    values: FloatArray
    terms: FloatArray
    hindsight: FloatArray  # what the model had learnt within the day before each, which no forecast would have known


@dataclass(frozen=True)
class ResidualModel:
    """The state holds the terms' coefficients, and then each part's value at `time`."""

    time: int  # of the last residual
    mean: FloatArray
    covariance: FloatArray
    variances: FloatArray  # of the parts
    inflation: float  # by which its standard deviations were too small in the past

    @classmethod
    def fit(cls, past: PastResiduals, spreads: FloatArray, usual: float) -> Self:
        """`spreads` are the coefficients' prior standard deviations, and `usual` the scatter if residuals are few."""
        time, residuals, terms, _ = past
        variances = learn(time, time[:0], residuals, terms, spreads, usual).variances
        apart = np.abs(time[:, None] - time) / HOUR
        parts = [variance * np.exp(-apart / memory) for variance, memory in zip(variances, MEMORIES, strict=True)]
        root = cholesky(terms * spreads**2 @ terms.T + sum(parts), lower=True)
        with_state = np.column_stack([terms * spreads**2, *(part[-1] for part in parts)])
        gain, innovations = (solve_triangular(root, each, lower=True) for each in (with_state, residuals))
        covariance = np.diag(np.concatenate([spreads**2, variances])) - gain.T @ gain
        return cls(int(time[-1]), gain.T @ innovations, covariance, variances, _inflation(past, root, innovations))

    @property
    def coefficients(self) -> FloatArray:
        return self.mean[: -len(MEMORIES)]

    def predict(self, time: IntArray, terms: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean and the standard deviation of the residual. A time in the past is taken for the next hour."""
        kept = np.exp(-np.maximum((time - self.time) / HOUR, 1.0)[:, None] / MEMORIES)
        rows = np.hstack([terms, kept])
        variance = np.sum(rows @ self.covariance * rows, axis=1) + (1 - kept**2) @ self.variances
        return rows @ self.mean, self.inflation * np.sqrt(variance)


def _inflation(past: PastResiduals, root: FloatArray, innovations: FloatArray) -> float:
    """The factor that would have made 90 % of the past forecasts' intervals hold, each made a day before its hour.

    A residual is its row of the Cholesky factor times the innovations. A forecast lacks only the last day's of those.
    """
    unknown = np.where(past.time[:, None] - past.time < DAY, root, 0.0)
    scores = np.abs(unknown @ innovations + past.hindsight) / np.linalg.norm(unknown, axis=1)
    scores = scores[past.time >= past.time[0] + DAY]
    return float(np.quantile(scores, 0.9)) / SIGMAS if len(scores) >= _FEWEST_TRIALS else 1.0
