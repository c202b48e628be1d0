"""The three errors of a corrected figure: scatter, the instruments', and the corrections' own.

All figures are logarithms. A period's mean, and the change between two periods, are weighted sums of hourly values.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.preparation.wiring import Wiring
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import HOUR, to_micros
from gaspath.domain.kernel import kernel
from gaspath.domain.statistics import SD_PER_MAD
from gaspath.domain.unit import Unit

MEMORIES = np.array([1e-3, 8.0, 72.0])  # hours: of noise, of what lasts a shift, and of what lasts some days
_USUAL_SHARES = np.array([0.5, 0.4, 0.1])  # of the scatter's variance, before any is seen
_DAILY_POWER = np.array([1.0, 3.0, 0.4])  # each part's spectral density at one cycle a day, over its variance
_SWING_HOURS = 48  # too short for wear to matter
_STRETCH_HOURS, _LONGEST_LAG = 240, 96  # wear is a straight line over the first
_USUAL_PAIRS = 2.0  # the usual scatter counts as so many pairs of readings at each of a few lags
_USUAL_LAGS = np.array([1.0, 8.0, 72.0])
_CLIP = 4.0  # standard deviations
USUAL_SCATTER = (0.003, 0.004, 0.0015, 0.003)  # of an hour's value of each figure, where readings are too few to tell
_LEAST_ERROR = 0.03  # share of its prior spread below which no coefficient is known, as sensors follow the weather too
_YEAR = 8760.0


class _Instrument(NamedTuple):
    sd: tuple[float, float, float, float]  # its effect on each figure
    memory: float = 20 * _YEAR  # hours; over a year, a third of a calibration's error is new


# Usual plant instruments: 0.5 % of power, 1 % of fuel, 0.5 K at the inlet, 1 mbar, 3 K and 0.5 % in the gas path.
_INSTRUMENTS = {
    "power": _Instrument((0.005, 0.005, 0, 0)),
    "fuel_flow": _Instrument((0, 0.01, 0, 0)),
    "fuel_heating_value": _Instrument((0, 0.003, 0, 0)),
    "inlet_temperature": _Instrument((0.003, 0.001, 0.0004, 0.003)),
    "ambient_pressure": _Instrument((0.001, 0, 0, 0)),
    "exhaust_temperature": _Instrument((0, 0, 0.004, 0)),
    "compressor_exit_temperature": _Instrument((0, 0, 0, 0.006)),
    "compressor_exit_pressure": _Instrument((0, 0, 0, 0.003)),
}
# What takes the place of an instrument that the plant does not have.
_UNLOGGED = {
    "fuel_heating_value": _Instrument((0, 0.008, 0, 0), _YEAR / 2),
    "ambient_pressure": _Instrument((0.007, 0, 0, 0.004), 72.0),
}


@dataclass(frozen=True)
class ErrorModel:
    """What swings of the weather within days say of one figure."""

    coefficients: FloatArray  # the corrections' error, by term
    covariance: FloatArray
    variances: FloatArray  # of the scatter's parts

    def scatter(self, time: IntArray, weights: FloatArray) -> float:
        parts = zip(self.variances, MEMORIES, strict=True)
        return math.sqrt(sum(variance * _variance(time / HOUR, weights, memory) for variance, memory in parts))


def learn(
    time: IntArray, work: IntArray, values: FloatArray, terms: FloatArray, spreads: FloatArray, usual: float
) -> ErrorModel:
    """A ridge regression on the terms, in which every two days have a level of their own so that wear cannot enter.

    `work` holds the times at which the level may step, and `usual` is the scatter to assume where readings are few.
    """
    known = ~np.isnan(values)
    hours, values, terms = time[known] / HOUR, values[known], terms[known]
    spell = np.searchsorted(work, time[known], side="right")
    swings, stretches = _groups(hours, spell, _SWING_HOURS), _groups(hours, spell, _STRETCH_HOURS)
    x, y = (part - _means(swings, part)[swings] for part in (terms * spreads, values[:, None]))
    variances, trust = _USUAL_SHARES * usual**2, np.ones((len(y), 1))
    for _ in range(3):
        covariance = np.linalg.inv(x.T @ (trust * x) / (variances @ _DAILY_POWER) + np.eye(len(spreads)))
        scores = covariance @ x.T @ (trust * y)[:, 0] / (variances @ _DAILY_POWER)
        variances = _variogram(hours, stretches, values - terms @ (spreads * scores), usual)
        trust = 1 / (1 + ((y - x @ scores[:, None]) ** 2 / (_CLIP**2 * variances.sum())) ** 2)
    covariance += _LEAST_ERROR**2 * np.eye(len(spreads))
    return ErrorModel(spreads * scores, covariance * np.outer(spreads, spreads), variances)


def instrument_error(unit: Unit, wiring: Wiring, time: IntArray, weights: FloatArray, figure: int) -> float:
    """It cancels between two periods, as far as the sensors have neither drifted nor been renewed between them."""
    has = {*wiring.logged, "inlet_temperature"} | (
        {"ambient_pressure"} if "compressor_inlet_pressure" in wiring.logged else set()
    )
    total = 0.0
    for name, logged in _INSTRUMENTS.items():
        sd, memory = logged if name in has else _UNLOGGED.get(name, logged)
        signal = wiring.inlet_temperature if name == "inlet_temperature" else name
        renewed = [to_micros(work.time) for work in unit.maintenance if work.renews(signal) and name in has]
        clock = time / HOUR + 50 * memory * np.searchsorted(renewed, time, side="right")
        total += sd[figure] and sd[figure] ** 2 * _variance(clock, weights, memory)
    return math.sqrt(total)


def _variance(hours: FloatArray, weights: FloatArray, memory: float) -> float:
    """Of a weighted sum of a first-order Gauss-Markov process of unit variance."""
    hours, weights = hours[weights != 0], weights[weights != 0]
    total = earlier = 0.0
    for weight, kept in zip(
        weights.tolist(), np.exp(-np.diff(hours, prepend=hours[:1]) / memory).tolist(), strict=True
    ):
        total += weight * (weight + 2 * kept * earlier)
        earlier = kept * earlier + weight
    return max(total, 0.0)


def _groups(hours: FloatArray, spell: IntArray, length: float) -> IntArray:
    """Numbers from 0 for runs of at most this length, none of which spans two spells."""
    run = (hours - hours[np.searchsorted(spell, spell)]) // length
    return np.asarray(np.cumsum((np.diff(run, prepend=run[:1]) != 0) | (np.diff(spell, prepend=spell[:1]) != 0)))


def _means(groups: IntArray, table: FloatArray) -> FloatArray:
    return np.column_stack([np.bincount(groups, column) for column in table.T]) / np.bincount(groups)[:, None]


def _variogram(hours: FloatArray, stretches: IntArray, values: FloatArray, usual: float) -> FloatArray:
    """The variances of the scatter's parts, from how differences grow with the time between two readings."""
    centred = (table := np.column_stack([hours, values])) - _means(stretches, table)[stretches]
    spread, trend = _means(stretches, centred * centred[:, :1]).T
    left = centred[:, 1] - (trend / (spread + (_SWING_HOURS / 4) ** 2))[stretches] * centred[:, 0]
    if len(left) > _SWING_HOURS:
        most = _CLIP * SD_PER_MAD * np.median(np.abs(left))
        left = left.clip(-most, most)
    counts, sums = np.zeros((2, _LONGEST_LAG + 1))
    _add_pairs(np.ascontiguousarray(hours), stretches, left, counts, sums)
    lags = np.concatenate([np.arange(1, len(counts)), _USUAL_LAGS])
    shapes = -np.expm1(-lags[:, None] / MEMORIES)
    seen = np.concatenate([sums[1:] / np.maximum(counts[1:], 1), shapes[-3:] @ _USUAL_SHARES * usual**2])
    # Pairs at long lags overlap, so they say less than their number.
    weights = np.sqrt(np.concatenate([counts[1:] / lags[:-3], np.full(3, _USUAL_PAIRS)]))
    found = _not_negative(shapes * weights[:, None], seen * weights / usual**2)
    return np.asarray(np.maximum(found, 0.01 * _USUAL_SHARES) * usual**2)


@kernel
def _add_pairs(
    hours: FloatArray, stretches: IntArray, values: FloatArray, counts: FloatArray, sums: FloatArray
) -> None:
    """By the whole hours between them: the pairs within a stretch, and their halved squared differences."""
    for later in range(len(values)):
        for earlier in range(max(later - _LONGEST_LAG, 0), later):
            lag = max(round(hours[later] - hours[earlier]), 1)
            if stretches[later] == stretches[earlier] and lag <= _LONGEST_LAG:
                counts[lag] += 1
                sums[lag] += (values[later] - values[earlier]) ** 2 / 2


def _not_negative(terms: FloatArray, values: FloatArray) -> FloatArray:
    """Least squares with no coefficient below zero, by trying each subset of a few terms.

    SciPy's nnls would cost every diagnosis a fifth of a second to import.
    """
    subsets = np.array(list(product((0.0, 1.0), repeat=terms.shape[1])))
    fits = np.linalg.pinv(terms * subsets[:, None]) @ values * subsets
    misfits = np.where((fits >= 0).all(axis=1), ((fits @ terms.T - values) ** 2).sum(axis=1), np.inf)
    return np.asarray(fits[misfits.argmin()])
