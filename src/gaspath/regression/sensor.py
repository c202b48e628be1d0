"""A fitted virtual sensor. Using one needs NumPy alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.regression.envelope import Envelope
from gaspath.regression.surfaces import Ensemble

# In order of preference where validation cannot tell them apart.
MODELS = {
    "linear": "Linear regression",
    "gaussian-process": "Gaussian process",
    "gaussian-svm": "Gaussian SVM",
    "quadratic-svm": "Quadratic SVM",
    "cubic-svm": "Cubic SVM",
}
Z95 = 1.959964
LARGEST = 1e30  # historians write the largest float for "no value"


class SensorEstimate(NamedTuple):
    """NaN where an input is missing."""

    value: FloatArray
    sd: FloatArray  # of a reading about the value
    outside: BoolArray  # the training envelope

    @property
    def low(self) -> FloatArray:
        return self.value - Z95 * self.sd

    @property
    def high(self) -> FloatArray:
        return self.value + Z95 * self.sd


class Spread(NamedTuple):
    """What validation says that the model's own standard deviation must be multiplied by, at levels of the target."""

    levels: FloatArray
    factors: FloatArray


@dataclass(frozen=True)
class VirtualSensor:
    """Estimates one column from others, all in the units of the table that it was fitted on."""

    target: str
    inputs: tuple[str, ...]
    model: str  # a key of MODELS: the best single one in validation
    models: tuple[str, ...]  # those whose mean is the estimate
    ensemble: Ensemble  # by `models`
    envelope: Envelope
    spread: Spread
    rows: int  # that it learnt from
    scores: dict[str, float]  # validation RMSE of each model that was tried
    notes: tuple[str, ...] = ()

    def estimate(self, x: FloatArray) -> SensorEstimate:
        """`x` has a column for each of `inputs`, in their order."""
        value, sd, outside = np.full(len(x), np.nan), np.full(len(x), np.nan), np.zeros(len(x), dtype=bool)
        whole = (np.abs(x) < LARGEST).all(axis=1)
        known = x[whole]
        mean, variance = self.ensemble.mean_and_variance(known)
        value[whole], sd[whole] = mean, np.sqrt(variance) * np.interp(mean, *self.spread)
        outside[whole] = self.envelope.excludes(known)
        return SensorEstimate(value, sd, outside)
