"""The ring's mean and its spreads, row by row."""

import numpy as np

from gaspath.diagnosis.monitors.ring.columns import SPREADS
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.kernel import compiled, kernel
from gaspath.domain.unit import Ring

BEYOND_ANY_RING = 100.0  # K; twice a healthy ring's spread, and the limit where no allowable spread applies
UNCHANGED = 1e-6  # K; hourly means of one held value differ by less

_DEGF_PER_K, _ZERO_DEGF = 1.8, 459.67  # the second in degrees Rankine
_DEAD = 0.3  # of the ring's rise over the inlet; even a combustor that is out delivers warmer air than this
_FIRED = 150.0  # K of rise, below which the ring is cooling or cold, and unevenly so
_NEIGHBOURS_SHARE = 0.25  # a reading stands alone if its neighbours show less of its deviation than this


def allowable_spread(ring: Ring, exhaust: FloatArray, discharge: FloatArray) -> FloatArray:
    """GE's limit on the first spread, in K. Its constants are for degrees Fahrenheit."""
    by_exhaust, by_discharge, constant = ring.allowable_spread
    exhaust_degf, discharge_degf = (_DEGF_PER_K * kelvin - _ZERO_DEGF for kelvin in (exhaust, discharge))
    return (by_exhaust * exhaust_degf - by_discharge * discharge_degf + constant) / _DEGF_PER_K


def spreads(readings: FloatArray) -> FloatArray:
    """Each row's highest reading less its lowest, second lowest and third lowest."""
    ordered = np.sort(readings, axis=1)
    highest = ordered[np.arange(len(ordered)), np.count_nonzero(~np.isnan(ordered), axis=1) - 1]
    return np.asarray(highest[:, None] - ordered[:, : len(SPREADS)])


@kernel
def blank_dead(readings: FloatArray, median: FloatArray, inlet: FloatArray) -> None:
    """Blank, in place, what no gas can be: the reading of an open or shorted thermocouple."""
    for row in range(len(readings)):
        rise = median[row] - inlet[row]
        for k in range(readings.shape[1]):
            if rise > _FIRED and abs(readings[row, k] - median[row]) > (1 - _DEAD) * rise:
                readings[row, k] = np.nan


@compiled
def median_of(values: FloatArray, scratch: FloatArray) -> float:
    """Without the NaNs. An insertion sort is quicker than NumPy's at a ring's size, and compiles in no time."""
    count = 0
    for value in values:
        if not np.isnan(value):
            place = count
            while place and scratch[place - 1] > value:
                scratch[place] = scratch[place - 1]
                place -= 1
            scratch[place], count = value, count + 1
    return float(scratch[(count - 1) // 2] + scratch[count // 2]) / 2 if count else np.nan


@compiled
def stands_alone(errors: FloatArray, probe: int, tolerance: float) -> bool:
    """Whether one reading is far off while its neighbours are not, which no streak that the ring resolves can do."""
    size = abs(errors[probe])
    if not size > tolerance:
        return False
    before, after = errors[probe - 1] / errors[probe], errors[(probe + 1) % len(errors)] / errors[probe]
    return not (before > _NEIGHBOURS_SHARE or after > _NEIGHBOURS_SHARE)


@kernel
def ring_mean(
    readings: FloatArray,
    relative_rise: FloatArray,
    hour: IntArray,
    expected: FloatArray,
    left_out: BoolArray,
    tolerance: FloatArray,
) -> FloatArray:
    """The mean of each row, with the pattern standing in for the thermocouples that are left out.

    `hour` picks each row's entry of the last three, which are by hour. `tolerance` is that of `stands_alone`.
    """
    probes = readings.shape[1]
    means, errors, scratch = np.empty(len(readings)), np.empty(probes), np.empty(probes)
    for row in range(len(readings)):
        for k in range(probes):
            error = readings[row, k] - relative_rise[row] * expected[hour[row], k]
            errors[k] = np.nan if left_out[hour[row], k] else error
        means[row] = errors.mean()
        furthest = 0.0
        for k in range(probes):
            furthest = max(furthest, abs(errors[k] - means[row]))
        # As nearly always, none can be a tolerance from their median.
        if furthest < tolerance[hour[row]] / 2 and not np.isnan(means[row]):
            continue
        centre, total, count = median_of(errors, scratch), 0.0, 0
        for k in range(probes):
            errors[k] -= centre
        for k in range(probes):
            if not (np.isnan(errors[k]) or stands_alone(errors, k, tolerance[hour[row]])):
                total, count = total + errors[k], count + 1
        means[row] = centre + total / count if count else np.nan
    return means
