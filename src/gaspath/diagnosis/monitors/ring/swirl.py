"""The swirl angle: how far the turbine has turned a combustor's gas when it reaches the ring, in radians.

It is the maker's chart, or a straight line in load, plus a correction that is linear in some parameters: the chart's
scale, a slope in inlet temperature, and smooth bumps in load (radial basis functions). The pattern filter refines all.
"""

import math
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.sheet import ISO_TEMPERATURE

_BUMP_LOADS = np.linspace(0.2, 1.1, 5)  # shares of the rating
_BUMP_WIDTH = 0.18  # likewise; nearly their spacing, so that they overlap smoothly
BUMPS = len(_BUMP_LOADS)

_USUAL_SLOPE = math.radians(-120)  # from no load to full load; only its size matters, as both signs are tried
_CHART_ERROR = 0.15  # standard deviation of a chart's scale
_CONTRADICTED = 4 * _CHART_ERROR  # a scale this far from 1 contradicts the chart, and this near 0 shows no swirl
_SCALES_WITH_CHART = np.linspace(-1.5, 1.5, 41)  # that are tried; a negative one is columns in the other order
_SCALES_WITHOUT = np.linspace(-3, 3, 61)  # of the usual slope
_SLOPE_SD, _UNSURE_SD = 1.5, 0.5  # of that scale before the search, and at least after one that showed little
_CLIP = 8.0  # median absolute changes, beyond which a reading is a dropout
_WRONG_CHART = 0.02  # the chance that the chart is another engine's, or that the columns run the other way round
_INLET_SD = math.radians(0.2)  # prior standard deviation of the angle's change for each kelvin at the inlet
_BUMP_SD = {True: math.radians(3), False: math.radians(10)}  # and of each bump, with and without a chart
_WIDE_LOADS = 0.06  # standard deviation of the load, from which the search is trusted
_MOST_HOURS = 120  # of the search
_INDEPENDENT_HOURS = 60  # that those are worth, since the pattern's errors last; and at most half of them
_RIDGE = 2.0  # the errors' variance in the search, over the noise's, as it has no model of the wander
_FAR_LOAD = 2.0  # ratings beyond its last points, to which the chart is extended
_TINY = 1e-9  # K, or K squared; keeps the search defined for a ring that does not change at all


class Chart(NamedTuple):
    """The swirl against load, in straight lines between points."""

    loads: FloatArray  # shares of the rating
    angles: FloatArray
    pivot: float  # the angle that an error of scale leaves as it is
    has_slope: bool  # the unit file gives two points or more

    @classmethod
    def of(cls, points: tuple[tuple[float, float], ...], rating: float) -> "Chart":
        """From the unit file's (power, degrees). With fewer than two points it has the usual slope."""
        known = dict(points) or {rating: 0.0}
        loads, angles = np.array(list(known)) / rating, np.unwrap(np.radians(list(known.values())))
        first, last = (np.diff(angles) / np.diff(loads))[[0, -1]] if len(known) > 1 else (_USUAL_SLOPE,) * 2
        pivot = 0.0 if len(known) > 1 else float(angles[0])
        angles = np.r_[angles[0] - _FAR_LOAD * first, angles, angles[-1] + _FAR_LOAD * last]
        return cls(np.r_[loads[0] - _FAR_LOAD, loads, loads[-1] + _FAR_LOAD], angles, pivot, len(known) > 1)

    def at(self, load: FloatArray) -> FloatArray:
        return np.interp(load, self.loads, self.angles)

    def terms(self, load: FloatArray, inlet: FloatArray) -> FloatArray:
        """By hour, the change of angle for one unit of each parameter. The last BUMPS are the bumps."""
        bumps = np.exp(-0.5 * ((load[:, None] - _BUMP_LOADS) / _BUMP_WIDTH) ** 2)
        return np.column_stack([self.at(load) - self.pivot, inlet - ISO_TEMPERATURE, bumps])


class SwirlPrior(NamedTuple):
    """Where the pattern filter starts."""

    parameters: FloatArray  # by Chart.terms; the first is the chart's scale less one
    sd: FloatArray
    # The terms at the usual operating point. Only differences of angle can be seen, so the filter works from there.
    origin: FloatArray
    load_sd: float  # of the hours that were searched

    @property
    def fits_chart(self) -> bool:
        return bool(abs(self.parameters[0]) < _CONTRADICTED)


def search_swirl(
    geometry: Geometry, chart: Chart, deviations: FloatArray, load: FloatArray, inlet: FloatArray, noise: float
) -> SwirlPrior:
    """Try each scale of the chart, since a filter that starts far from the right one never finds it."""
    if chart.has_slope:
        scales = _SCALES_WITH_CHART
        prior = np.exp(-0.5 * ((scales - 1) / _CHART_ERROR) ** 2) / _CHART_ERROR + _WRONG_CHART
    else:
        scales = _SCALES_WITHOUT
        prior = np.exp(-0.5 * (scales / _SLOPE_SD) ** 2)
    some = evenly_spread(len(load), _MOST_HOURS)
    angles = np.outer(scales, chart.at(load[some]))
    score = np.log(prior) + _log_likelihood(geometry, deviations[some], angles, noise)
    best, weights = scales[np.argmax(score)], np.exp(score - score.max())
    scale_sd = math.sqrt(np.average((scales - best) ** 2, weights=weights) + (scales[1] - scales[0]) ** 2)
    # Over a narrow range of loads, a large pattern that turns slowly looks like a small one that turns fast.
    is_unsure = np.std(load) < _WIDE_LOADS or abs(best) < _CONTRADICTED
    if chart.has_slope and (is_unsure or abs(best - 1) < _CONTRADICTED):  # the filter weighs a small error better
        best, scale_sd = 1.0, _CHART_ERROR
    elif is_unsure:
        scale_sd = max(scale_sd, _UNSURE_SD)
    sd = np.r_[scale_sd, _INLET_SD, np.full(BUMPS, _BUMP_SD[chart.has_slope])]
    origin = chart.terms(np.median(load, keepdims=True), np.median(inlet, keepdims=True))[0]
    return SwirlPrior(np.r_[best - 1, np.zeros(len(sd) - 1)], sd, origin, float(np.std(load)))


def evenly_spread(count: int, most: int) -> IntArray:
    """At most so many of `count` indices, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).astype(int))


def _log_likelihood(geometry: Geometry, deviations: FloatArray, angles: FloatArray, noise: float) -> FloatArray:
    """Of each row of angles: how well a turning pattern explains, harmonic by harmonic, what a fixed one does not.

    For each harmonic it is the marginal likelihood of a ridge regression on the turning part and its alias.
    """
    hours, probes = deviations.shape
    changes = deviations - np.median(deviations, axis=0)
    largest = _CLIP * np.median(np.abs(changes)) + _TINY
    spectrum = np.fft.rfft(np.clip(changes, -largest, largest))[:, 1:]
    total, turn = np.zeros(len(angles)), np.ones(angles.shape, complex)
    step, alias = np.exp(-1j * angles), np.exp(1j * probes * angles)
    independent = min(_INDEPENDENT_HOURS, hours / 2)
    # The noise of a harmonic's complex amplitude has the variance 4 * noise**2 / probes.
    ridges = _RIDGE * 4 * noise**2 / probes / geometry.turning_variances() * hours / independent
    for harmonic, ridge in zip((spectrum - spectrum.mean(axis=0)).T, ridges, strict=True):
        turn *= step
        regressors = np.stack([turn, turn * alias], axis=1)
        regressors -= regressors.mean(axis=2, keepdims=True)
        normal = regressors.conj() @ regressors.transpose(0, 2, 1) + np.diag(ridge)
        products = regressors.conj() @ harmonic
        explained = np.sum(products.conj() * np.linalg.solve(normal, products[..., None])[..., 0], axis=1).real
        total -= independent * np.log1p(-explained / (np.sum(np.abs(harmonic) ** 2) + _TINY))
        total -= np.log(np.linalg.eigvalsh(normal)).sum(axis=1)  # a complex `det` warns falsely on ARM
    return total
