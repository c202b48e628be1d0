"""How far the weather has just moved.

Thermometers and casings lag behind it, and a historian's compression cuts its peaks off. So an engine seems to answer
a day's swing otherwise than a season's, and a slope that was learnt from the one would be wrong for the other.
"""

import math

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import kernel

LAG_HOURS = (2.0, 12.0)  # time constants: one for hourly noise and compression, one for the daily swing


@kernel
def recent_warming(temperature: FloatArray, elapsed: FloatArray, lagged: FloatArray) -> FloatArray:
    """(samples, LAG_HOURS): the temperature less its first-order lags, which `lagged` carries on. It starts as NaN."""
    warming = np.zeros((len(temperature), len(LAG_HOURS)))
    for now in range(len(temperature)):
        for lag, hours in enumerate(LAG_HOURS):
            if not math.isnan(lagged[lag]):
                warming[now, lag] = (temperature[now] - lagged[lag]) * math.exp(-elapsed[now] / hours)
            lagged[lag] = temperature[now] - warming[now, lag]
    return warming
