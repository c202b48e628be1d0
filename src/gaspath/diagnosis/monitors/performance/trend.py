"""A corrected figure's course, from its own readings and from what the gas path analysis makes of it.

A Kalman filter with two measurements, all as logarithms against the baseline:

    reading  = level + offset + lasting noise + terms @ coefficients
    modelled = level + the analysis's error

The level is a local linear trend (Harvey 1989). It is too slow to follow the weather, so the coefficients, which are
the error of the correction curves, are learnt from swings within days. The analysis's error is a random walk: it
carries the level between readings, and has no say in the long run.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.kernel import inlined, kernel
from gaspath.inference.small_matrices import innovate, predict, update

_LEVEL, _RATE, _ERROR, _NOISE, _OFFSET = range(5)  # the coefficients follow
_MONTH = 720.0  # hours
_OFFSET_SD = 0.1  # before any reading: a data sheet and a meter may differ by this share
_LAST_MODELLED, _OUTLIERS = range(2)  # in Trend.memory


class TrendModel(NamedTuple):
    """Standard deviations. Changes are within a month of running."""

    noise: float  # of one reading; half of its variance lasts
    jitter: float = 0.002  # the level's random walk
    rate: float = 2e-5  # an hour: 1.5 % a month
    rate_change: float = 7e-6  # the rate's random walk
    rate_memory: float = 1000.0  # running hours; fouling slows as it goes on
    analysis_drift: float = 0.001  # of the analysis's error, at least
    band_drift: float = 0.5  # and further, as a share of the analysis's own band
    analysis_noise: float = 3e-4  # from one sample to the next
    noise_memory: float = 8.0  # hours, of the half that lasts
    ageing: float = 0.05  # share of its prior spread by which a coefficient may move
    least_step: float = 0.002  # a larger move of the analysis between two samples is a step, if beyond its band
    step_error: float = 0.4  # share of a step that may be the analysis's error
    relearning: float = 0.0  # share of its prior spread that each coefficient regains at an unforeseen step
    outlier: float = 3.5  # standard deviations
    outliers_in_step: float = 10.0  # outliers in a row, on one side, that are taken for a step


class Observed(NamedTuple):
    """One entry for each sample."""

    reading: FloatArray  # NaN where there is none
    terms: FloatArray  # the regressors of the correction's error
    modelled: FloatArray  # NaN where there is no analysis
    modelled_sd: FloatArray
    worked: FloatArray  # running hours since the sample before
    elapsed: FloatArray  # hours of the clock
    systematic_sd: FloatArray  # an error that no number of readings reduces
    jump: FloatArray  # the size of a step that the analysis does not show, such as a retuned curve's; or 0

    def without_analysis(self) -> "Observed":
        """For the baseline, in which the analysis finds no change by definition."""
        return self._replace(modelled=np.full(len(self.modelled), np.nan))


class TrendTrace(NamedTuple):
    level: FloatArray
    sd: FloatArray
    corrected: FloatArray  # each reading that was used, less the offset and its terms
    at_reference: FloatArray  # the offset and the terms in the reference weather
    innovation: FloatArray  # NaN while the filter is too unsure for it to show the noise
    modelled: FloatArray  # the last that the analysis gave


@dataclass
class Trend:
    model: TrendModel
    spreads: FloatArray  # of the coefficients, before any reading
    reference: FloatArray  # the terms in the reference weather
    mean: FloatArray
    covariance: FloatArray
    memory: FloatArray  # the last modelled value, and the signed count of outliers in a row

    @classmethod
    def start(cls, model: TrendModel, spreads: FloatArray, reference: FloatArray, baseline_hours: float) -> Self:
        """At the baseline's start. The level may move within the baseline, but its mean there is zero."""
        covariance = np.diag(np.concatenate([[0.0, 0.0, 0.0, model.noise / 2, _OFFSET_SD], spreads]) ** 2)
        slope = model.rate * np.array([-baseline_hours / 2, 1.0, baseline_hours / 2])
        covariance[:_NOISE, :_NOISE] = np.outer(slope, slope)
        return cls(model, spreads, reference, np.zeros(len(covariance)), covariance, np.zeros(2))

    def follow(self, seen: Observed) -> TrendTrace:
        trace = TrendTrace(*np.full((len(TrendTrace._fields), len(seen.reading)), np.nan))
        seen = seen._replace(reading=np.where(np.isfinite(seen.terms).all(axis=1), seen.reading, np.nan))
        seen = Observed._make(np.array(part, order="C") for part in seen)
        _follow(self.model, self.spreads, self.reference, self.mean, self.covariance, self.memory, seen, trace)
        return trace

    def project(self, hours: FloatArray) -> tuple[FloatArray, FloatArray]:
        """How far the level will have moved after so many hours of running, and by how much its variance will grow."""
        mean, covariance, found = self.mean.copy(), self.covariance.copy(), np.empty((2, len(hours)))
        for now, step in enumerate(np.diff(hours, prepend=0.0).tolist()):
            _predict(self.model, self.spreads, mean, covariance, step, step)
            found[:, now] = mean[_LEVEL], covariance[_LEVEL, _LEVEL]
        return found[0] - self.mean[_LEVEL], np.maximum(found[1] - self.covariance[_LEVEL, _LEVEL], 0.0)

    def end_baseline(self, baseline: Observed, used: BoolArray) -> None:
        """Fix the offset: the mean of the baseline's corrected readings is zero by definition."""
        if used.any():
            definition = np.concatenate([np.zeros(_OFFSET), [1.0], baseline.terms[used].mean(axis=0)])
            gain = np.empty(len(self.mean))
            predicted, variance = innovate(self.mean, self.covariance, definition, gain)
            error = self.model.noise**2 * (1 / used.sum() + self.model.noise_memory / baseline.elapsed.sum())
            update(self.mean, self.covariance, gain, float(baseline.reading[used].mean()) - predicted, variance + error)
        # The analysis starts from no change, so its error is whatever the level has come to.
        self.mean[_ERROR], self.covariance[_ERROR] = -self.mean[_LEVEL], -self.covariance[_LEVEL]
        self.covariance[:, _ERROR] = -self.covariance[:, _LEVEL]
        self.covariance[_RATE, _RATE] += self.model.rate**2

    def may_step(self, sd: float) -> None:
        """After work on the engine, which the analysis may not show."""
        _step(self.covariance, sd**2)
        self.covariance[_RATE, _RATE] += self.model.rate**2

    def rebase(self) -> None:
        """The engine as it now is becomes the reference."""
        self.mean[:_NOISE], self.covariance[:_NOISE], self.covariance[:, :_NOISE], self.memory[:] = 0.0, 0.0, 0.0, 0.0
        self.covariance[_OFFSET, _OFFSET] += _OFFSET_SD**2
        self.covariance[_RATE, _RATE] = self.model.rate**2


@inlined
def _step(covariance: FloatArray, variance: float) -> None:
    """Let the level jump without the analysis."""
    covariance[_LEVEL, _LEVEL] += variance
    covariance[_ERROR, _ERROR] += variance
    covariance[_LEVEL, _ERROR] -= variance
    covariance[_ERROR, _LEVEL] -= variance


@kernel
def _predict(
    model: TrendModel, spreads: FloatArray, mean: FloatArray, covariance: FloatArray, worked: float, elapsed: float
) -> None:
    """The time update, with the transition matrix written out, as it is nearly the identity."""
    kept, months = math.exp(-elapsed / model.noise_memory), worked / _MONTH
    mean[_LEVEL] += worked * mean[_RATE]
    slowed = math.exp(-worked / model.rate_memory)
    mean[_RATE], mean[_NOISE] = mean[_RATE] * slowed, mean[_NOISE] * kept
    for other in range(len(mean)):
        covariance[_LEVEL, other] += worked * covariance[_RATE, other]
        covariance[_RATE, other] *= slowed
        covariance[_NOISE, other] *= kept
    for other in range(len(mean)):
        covariance[other, _LEVEL] += worked * covariance[other, _RATE]
        covariance[other, _RATE] *= slowed
        covariance[other, _NOISE] *= kept
    covariance[_LEVEL, _LEVEL] += model.jitter**2 * months
    covariance[_RATE, _RATE] += model.rate_change**2 * months
    covariance[_NOISE, _NOISE] += 0.5 * model.noise**2 * (1 - kept * kept)
    for term in range(len(spreads)):
        covariance[_OFFSET + 1 + term, _OFFSET + 1 + term] += (model.ageing * spreads[term]) ** 2 * months


@kernel
def _follow(
    model: TrendModel,
    spreads: FloatArray,
    reference: FloatArray,
    mean: FloatArray,
    covariance: FloatArray,
    memory: FloatArray,
    seen: Observed,
    trace: TrendTrace,
) -> None:
    gain, by_analysis, row = np.empty(len(mean)), np.zeros(len(mean)), np.ones(len(mean))
    by_analysis[_LEVEL] = by_analysis[_ERROR] = 1.0
    row[_RATE] = row[_ERROR] = 0.0
    for now in range(len(seen.reading)):
        _predict(model, spreads, mean, covariance, seen.worked[now], seen.elapsed[now])
        _step(covariance, seen.jump[now] ** 2)
        if not np.isnan(seen.modelled[now]):
            move, memory[_LAST_MODELLED] = seen.modelled[now] - memory[_LAST_MODELLED], seen.modelled[now]
            drift = model.analysis_drift**2 + (model.band_drift * seen.modelled_sd[now]) ** 2
            covariance[_ERROR, _ERROR] += drift * seen.worked[now] / _MONTH
            if abs(move) > max(model.least_step, seen.modelled_sd[now]):
                mean[_LEVEL] += move
                _step(covariance, (model.step_error * move) ** 2)
            predicted, variance = innovate(mean, covariance, by_analysis, gain)
            update(mean, covariance, gain, seen.modelled[now] - predicted, variance + model.analysis_noise**2)
        if not np.isnan(seen.reading[now]):
            for term in range(len(spreads)):
                row[_OFFSET + 1 + term] = seen.terms[now, term]
            predicted, variance = innovate(mean, covariance, row, gain)
            innovation, white = seen.reading[now] - predicted, 0.5 * model.noise**2
            side = np.sign(innovation) * (innovation**2 > model.outlier**2 * (variance + white))
            memory[_OUTLIERS] = memory[_OUTLIERS] + side if side * memory[_OUTLIERS] > 0 else side
            if abs(memory[_OUTLIERS]) >= model.outliers_in_step:
                _step(covariance, innovation**2)
                for term in range(_OFFSET + 1, len(mean)):  # or the curves are wrong in these conditions
                    covariance[term, term] += (model.relearning * spreads[term - _OFFSET - 1]) ** 2
                variance, memory[_OUTLIERS] = innovate(mean, covariance, row, gain)[1], 0.0
            if variance < 2 * model.noise**2:
                trace.innovation[now] = innovation
            if memory[_OUTLIERS] == 0:
                update(mean, covariance, gain, innovation, variance + white)
                left = seen.reading[now] - predict(mean, row)
                trace.corrected[now] = left + mean[_LEVEL] + mean[_NOISE]
        trace.level[now], trace.sd[now] = mean[_LEVEL], math.sqrt(max(covariance[_LEVEL, _LEVEL], 0.0))
        trace.at_reference[now], trace.modelled[now] = mean[_OFFSET], memory[_LAST_MODELLED]
        for term in range(len(spreads)):
            trace.at_reference[now] += mean[_OFFSET + 1 + term] * reference[term]
