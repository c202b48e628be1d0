"""Keeps the wear within what engines do, by projecting the estimate onto each bound that it has passed.

Where the sensors cannot separate two causes, the filter would else let them grow without end, one hiding the other.
The projection is weighted by the covariance (Simon 2010, section 2.3), so the other states keep the readings explained.
"""

import numpy as np

from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.boundary import RESISTANCE
from gaspath.diagnosis.tracker.filter_state import BOUNDARY, WEAR, FilterState
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import FloatArray

_BOUNDS = SETTINGS.bounds


def constrained(plant: MeasurementModel, kf: FilterState, cleanest: float) -> FilterState:
    """`cleanest` is the least fouling that there can be without another wash."""
    covariance = kf.belief.covariance
    for _ in range(_BOUNDS.rounds):
        rows, limits = _bounds(plant, kf, cleanest)
        if (rows @ kf.mean <= limits).all():
            break
        for row, most in zip(rows, limits, strict=True):
            if (excess := row @ kf.mean - most) > 0 and (variance := row @ (gain := covariance @ row)) > 0:
                kf = kf.jumping(-gain * excess / variance, np.zeros((1, len(row))))
    return kf


def _bounds(plant: MeasurementModel, kf: FilterState, cleanest: float) -> tuple[FloatArray, FloatArray]:
    """Each as a row of weights on the states, and the most that their sum may be."""
    levels = kf.levels(WEAR, len(plant.causes))
    along, across = plant.wear_axes[0] @ levels.T
    # A compressor can be cleaner than in its baseline, in much the same proportion as it fouls.
    cone = _BOUNDS.fouling_cone * np.sign(along @ kf.mean) * along
    bounds = [
        (along, _BOUNDS.most),
        (-along, -cleanest),
        (across - cone, _BOUNDS.slack),
        (-across - cone, _BOUNDS.slack),
    ]
    bounds.append((kf.levels(BOUNDARY, len(plant.causes)) @ plant.unit_cause(RESISTANCE), 1 - _BOUNDS.least_resistance))
    for index in range(1, len(plant.wear)):  # a turbine only gets worse
        efficiency, flow = levels.T[2 * index : 2 * index + 2]
        narrowest, widest = _BOUNDS.turbine_ratios
        bounds += [
            (efficiency, _BOUNDS.slack / 2),
            (flow + widest * efficiency, _BOUNDS.slack),
            (-flow - narrowest * efficiency, _BOUNDS.slack),
        ]
        bounds += [(levels @ plant.wear_axes[index, 0], _BOUNDS.most)]
    rows, limits = zip(*bounds, strict=True)
    return np.array(rows), np.array(limits)
