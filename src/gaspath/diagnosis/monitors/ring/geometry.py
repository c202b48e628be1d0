"""Where the thermocouples are, and what a combustor's streak looks like to them. Angles are in radians."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray

Angles = TypeVar("Angles", float, FloatArray)

TURN = 2 * math.pi
_WIDTH_IN_PITCHES = 0.5  # a streak's standard deviation; it has mixed with about half of each neighbour's
_USUAL_COMBUSTORS = 12  # where the unit file gives no number
_WIDTH_SCATTER = 0.35  # standard deviation of the logarithm of that width, between engines
_UNKNOWN_COMBUSTORS = 1.5  # that scatter is so many times larger where their number is a guess
# The widths that are tried: so many, over this range of standard deviations, and over at least this span.
_WIDTHS, _WIDTH_SIGMAS, _LEAST_SPAN = 7, (-2.0, 2.5), 2.0
_NARROW_STREAK = 0.5  # of the usual width; the pattern of streaks so narrow must still be learnt
_LEAST_POWER = 1e-6  # of a harmonic, against about 1 for the lowest, so that none is ruled out
_TURNING_SD = 10.0  # K at one thermocouple, of the pattern's turning part; a healthy pattern spans about ±23 K
NARROWEST = 0.35  # in thermocouple spacings; a narrower streak shows on one thermocouple only


class Geometry(NamedTuple):
    probes: int  # thermocouples
    combustors: int | None

    @property
    def spacing(self) -> float:
        return TURN / self.probes

    @property
    def places(self) -> FloatArray:
        """The thermocouples' angles."""
        return np.arange(self.probes, dtype=float) * self.spacing

    @property
    def usual_width(self) -> float:
        return _WIDTH_IN_PITCHES * TURN / (self.combustors or _USUAL_COMBUSTORS)

    def widths(self) -> tuple[FloatArray, FloatArray, float]:
        """Streak widths that this ring resolves, the prior probability of each, and that of a narrower streak."""
        scatter = _WIDTH_SCATTER * (1.0 if self.combustors else _UNKNOWN_COMBUSTORS)
        least = math.log(NARROWEST * self.spacing / self.usual_width) / scatter
        narrower = (1 + math.erf(least / math.sqrt(2))) / 2
        sigmas = np.linspace(max(least, _WIDTH_SIGMAS[0]), max(least + _LEAST_SPAN, _WIDTH_SIGMAS[1]), _WIDTHS)
        prior = np.exp(-(sigmas**2) / 2)
        return self.usual_width * np.exp(scatter * sigmas), (1 - narrower) * prior / prior.sum(), narrower

    def turning_variances(self) -> FloatArray:
        """The prior of a healthy turning pattern: the mean square amplitude of each harmonic m, and of `probes - m`,
        which is aliased to it."""
        harmonics = np.arange(1, self.probes // 2 + 1)
        orders = np.column_stack([harmonics, self.probes - harmonics])
        # The spectrum of a streak, and the harmonic of their number that even equal combustors leave.
        power = (
            np.exp(-((_NARROW_STREAK * self.usual_width * orders) ** 2)) + (orders == self.combustors) + _LEAST_POWER
        )
        return np.asarray(2 * _TURNING_SD**2 * power / power.sum())

    def matched_filters(self) -> FloatArray:
        """Rows that turn deviations into the size of a streak: at each thermocouple, and half way to the next."""
        width = max(self.usual_width, self.spacing / 2)
        shapes = streak(self.places - np.arange(2 * self.probes)[:, None] * self.spacing / 2, width)
        shapes -= shapes.mean(axis=1, keepdims=True)
        return np.asarray(shapes / np.sum(shapes**2, axis=1, keepdims=True))

    def nearest_probe(self, angle: float) -> int:
        return int(self.nearest_probes(np.asarray(angle)))

    def nearest_probes(self, angles: FloatArray) -> IntArray:
        return np.asarray(np.rint(angles / self.spacing).astype(int) % self.probes)


def wrapped(angle: Angles) -> Angles:
    """Between a half turn back and a half turn on."""
    turns: Angles = np.rint(angle / TURN)
    return angle - TURN * turns


def streak(apart: FloatArray, width: float | FloatArray) -> FloatArray:
    """A normal curve of height one, at these angles from its centre."""
    return np.exp(-0.5 * (wrapped(apart) / width) ** 2)
