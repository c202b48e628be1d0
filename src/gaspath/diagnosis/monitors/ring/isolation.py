"""Fault isolation: is a deviation a streak, which turns with the swirl, or one thermocouple's, which stays?"""

import math
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.ring.geometry import NARROWEST, Geometry, streak
from gaspath.diagnosis.monitors.ring.records import STREAK
from gaspath.diagnosis.monitors.ring.swirl import evenly_spread
from gaspath.domain.arrays import FloatArray

# Prior odds of a thermocouple's fault against a spot. Shorts, leaks and ageing all make a thermocouple read low.
_SENSOR_ODDS = {"cold": 0.6, "hot": 0.3}
_MOST_HOURS = 12  # that are fitted, evenly spread over the window
_INDEPENDENT_HOURS = 2.0  # that those are worth, since the pattern's errors last
_FULLY_VISIBLE = 0.6  # a shape's sum of squares at the thermocouples, from which one hour tells its size alone
_PLACES = np.linspace(-1.0, 1.0, 13)  # that are tried, in spacings or widths from the first guess
_SPARSE = 0.5  # a ring is sparse if a streak is too narrow for it to resolve with this probability or more
_NOISE_VARIANCES = 2.0  # are added to what a shape leaves of an hour, so that no hour fits perfectly by chance
# A size that varies from hour to hour counts against a shape, at this weight. Faults do come and go, so it adds at
# most so many times what the shape leaves.
_VARYING_WEIGHT, _MOST_VARYING = 0.5, 2.0
_LEAST_SQUARES = 1e-6  # keeps the size defined in an hour when the shape is not visible at all


class Shape(NamedTuple):
    """The first four are as in records.FAULT."""

    probe: int  # or STREAK
    centre: float
    width: float
    spot_chance: float
    sizes: FloatArray  # by hour


def isolate(geometry: Geometry, errors: FloatArray, angles: FloatArray, guess: float, noise: float) -> Shape:
    """The likeliest shape of these errors (hours, probes), near the centre `guess`, and its size in each hour."""
    some = evenly_spread(len(errors), _MOST_HOURS)
    widths, width_prior, narrower = geometry.widths()
    centres = guess + _PLACES * max(geometry.spacing, geometry.usual_width)
    apart = geometry.places - angles[some, None] - centres[:, None, None]
    streaks = _log_likelihood(streak(apart, widths[:, None, None, None]), errors[some], noise)
    # Each thermocouple has the same prior as the streaks within one spacing.
    streaks += np.log(width_prior * (centres[1] - centres[0]) / geometry.spacing)[:, None]
    singles = _log_likelihood(np.eye(geometry.probes)[:, None, :], errors[some], noise)
    probe = int(np.argmax(singles))

    alone = _sizes(np.eye(geometry.probes)[probe], errors)
    sensor_odds = _SENSOR_ODDS["hot" if np.median(alone) > 0 else "cold"]
    # Posterior weights, against that of the likeliest shape.
    best = max(streaks.max(), singles[probe])
    weights, single = np.exp(streaks - best), math.exp(singles[probe] - best)
    # A streak too narrow to resolve would have left that thermocouple as the swirl changed, unless the ring is so
    # sparse that the swirl cannot be known either.
    if narrower < _SPARSE:
        narrower *= math.exp(-0.5 * (np.std(angles) / (NARROWEST * geometry.spacing)) ** 2)
    spot = weights.sum() + narrower * single
    chance = float(spot / (spot + sensor_odds * single))
    if weights.sum() < (narrower + sensor_odds) * single:
        return Shape(probe, float(geometry.places[probe] - angles[-1]), 0.0, chance, alone)
    centre = float(np.average(centres, weights=weights.sum(axis=0)))
    width = float(np.average(widths, weights=weights.sum(axis=1)))
    sizes = _sizes(streak(geometry.places - angles[:, None] - centre, width), errors)
    return Shape(STREAK, centre, width, chance, sizes)


def _sums(shapes: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """By hour, the centred sums of least squares: shape times shape, shape times errors, and errors times errors."""
    known = (~np.isnan(errors)).astype(float)
    count = np.maximum(known.sum(axis=1), 1)
    centred = known * (np.nan_to_num(errors) - (np.nansum(errors, axis=1) / count)[:, None])
    shapes = shapes * known
    squares = np.einsum("...k,...k->...", shapes, shapes) - np.einsum("...k->...", shapes) ** 2 / count
    return squares + _LEAST_SQUARES, np.einsum("...hk,hk->...h", shapes, centred), np.sum(centred**2, axis=1)


def _sizes(shape: FloatArray, errors: FloatArray) -> FloatArray:
    """By hour, by least squares. Where little of the shape is visible, it is shrunk towards that of all the hours."""
    squares, products, _ = _sums(shape, errors)
    hidden = np.maximum(_FULLY_VISIBLE - squares, 0)
    return np.asarray((products + hidden * products.sum() / squares.sum()) / (squares + hidden))


def _log_likelihood(shapes: FloatArray, errors: FloatArray, noise: float) -> FloatArray:
    """Of each shape. Each hour has an unknown variance of its own, so that one with a wrong reading weighs little."""
    squares, products, total = _sums(shapes, errors)
    left = total - products**2 / squares + _NOISE_VARIANCES * noise**2
    weights = 1 / left
    size = np.sum(weights * products, axis=-1, keepdims=True) / np.sum(weights * squares, axis=-1, keepdims=True)
    left += np.minimum(_VARYING_WEIGHT * (products - size * squares) ** 2 / squares, _MOST_VARYING * left)
    return np.asarray(-_INDEPENDENT_HOURS * errors.shape[1] / 2 * np.log(left).mean(axis=-1))
