"""What a virtual sensor may say of a signal, whether it stands in for the signal or checks it."""

from collections.abc import Callable

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.regression.sensor import VirtualSensor


def trusted_estimate(sensor: VirtualSensor, column: Callable[[str], FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The estimate and its standard deviation, in the logged unit, from the logged columns of these names.

    Both are NaN outside the conditions on which the sensor was fitted, where its error is not known.
    """
    estimate = sensor.estimate(np.column_stack([column(name) for name in sensor.inputs]))
    return np.where(estimate.outside, np.nan, estimate.value), np.where(estimate.outside, np.nan, estimate.sd)
