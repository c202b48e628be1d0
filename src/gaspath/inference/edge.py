"""Follows the upper edge of a series: the limit on which it sits for a part of the time.

A Kalman filter holds the edge's level and its dependence on some terms, and takes in only the values that lie on it
(gating, as in target tracking). A run of values that stay level while another series, the excitation, moves shows where
the edge is, at first and after it has jumped. A set point that is held by hand has no excitation, and shows nothing.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.kernel import compiled, kernel
from gaspath.inference.small_matrices import innovate, predict, update

_BELOW, _ABOVE = -2.2, 3.5  # the gate, in standard deviations; narrower below, where the other values lie
_RUN_WIDTH = 3.0  # standard deviations within which a value continues a run
_LEAST_EXCITATION = 2.0  # its scatter in a run, over the larger of the run's own and the noise
_NEW_RUN = 8  # values in a run that shows a new or lower edge; a daily peak of load is level for a few hours too
_VAGUE = 2.0  # times the noise; an edge that is known less well than this needs a run
_RUN_GAP = 30.0  # hours without a further value, after which a run above the edge is given up
_PATIENCE = 500.0  # hours without a value on the edge, after which a lower one is believed sooner
_COUNT, _MEAN, _EXCITATION = 0, 1, 3  # in EdgeFilter.run; each mean is followed by its sum of squares
_ON_EDGE, _IN_RUN = range(2)  # in EdgeFilter.since


class EdgeModel(NamedTuple):
    noise: float  # standard deviation of one value
    wander: float  # of the edge, within an hour
    largest_fall: float  # at once; also the standard deviation of the first guess
    jump_run: int  # values in a run that shows a jump
    run_per_fall: float  # further values of a run that each unit of a fall needs
    overshoot: float  # hours for which values above the edge count as on it, before it follows them; or 0
    gain: float  # the series' change for each unit of the excitation, when off the edge


class EdgeTrace(NamedTuple):
    on_edge: BoolArray
    corrected: FloatArray  # the values less their terms
    innovation: FloatArray  # NaN while the edge is not well known


@dataclass
class EdgeFilter:
    model: EdgeModel
    mean: FloatArray  # the level, then the terms' coefficients
    covariance: FloatArray
    # The present run's length, and the mean and the sum of squares of its values and of its excitation.
    run: FloatArray = field(default_factory=lambda: np.zeros(5))
    # Hours since a value was on the edge, and since one joined the run.
    since: FloatArray = field(default_factory=lambda: np.full(2, np.inf))

    @classmethod
    def start(cls, model: EdgeModel, level: float, spreads: FloatArray) -> Self:
        """`spreads` are the prior standard deviations of the coefficients."""
        return cls(
            model, np.concatenate([[level], 0 * spreads]), np.diag(np.concatenate([[model.largest_fall], spreads]) ** 2)
        )

    def forget_level(self) -> None:
        """The edge may have jumped, so no value counts as on it until a run shows it again."""
        self.covariance[0, 0] += self.model.largest_fall**2
        self.run[:], self.since[:] = 0.0, np.inf

    def follow(self, values: FloatArray, terms: FloatArray, excitation: FloatArray, hours: FloatArray) -> EdgeTrace:
        """NaN values are passed over. `hours` have gone by since each value's predecessor."""
        trace = EdgeTrace(np.zeros(len(values), bool), np.full(len(values), np.nan), np.full(len(values), np.nan))
        rows = np.column_stack([np.ones(len(values)), terms])
        values = np.where(np.isfinite(rows.sum(axis=1) + excitation), values, np.nan)
        state = (self.mean, self.covariance, self.run, self.since)
        _follow(self.model, state, values, rows, excitation.copy(), hours.copy(), trace)
        return trace


@compiled
def _extend(run: FloatArray, value: float, excitation: float, noise: float) -> None:
    """Add a value to the run by Welford's method, or start a new run with it."""
    if run[_COUNT] == 0 or (value - run[_MEAN]) ** 2 > (_RUN_WIDTH * noise) ** 2 * (1 + 1 / run[_COUNT]):
        run[:] = 0.0
    run[_COUNT] += 1
    for place, new in ((_MEAN, value), (_EXCITATION, excitation)):
        step = new - run[place]
        run[place] += step / run[_COUNT]
        run[place + 1] += step * (new - run[place])


@compiled
def _shows_edge(model: EdgeModel, run: FloatArray, level: float, sd: float, away: float) -> bool:
    """Whether the run is the edge, which was thought to be at `level` and was last seen `away` hours ago."""
    count, mean, scatter, _, excited = run
    margin = _VAGUE * (model.noise + sd)  # by which the edge may seem to have moved without a jump
    fall, needed = level - mean, _NEW_RUN
    if away < np.inf and fall > margin:
        needed = max(model.jump_run, _NEW_RUN) + int(model.run_per_fall * fall * (1 + math.exp(-away / _PATIENCE)) / 2)
    elif away < np.inf:
        needed = model.jump_run if fall < -margin else min(model.jump_run, _NEW_RUN)
    moved = model.gain**2 * excited > _LEAST_EXCITATION**2 * max(scatter, (count - 1) * model.noise**2)
    return bool(count >= needed and moved and fall < model.largest_fall and (fall > -margin or away >= model.overshoot))


@kernel
def _follow(
    model: EdgeModel,
    state: tuple[FloatArray, FloatArray, FloatArray, FloatArray],
    values: FloatArray,
    rows: FloatArray,
    excitation: FloatArray,
    hours: FloatArray,
    trace: EdgeTrace,
) -> None:
    mean, covariance, run, since = state
    gain, noise = np.empty(len(mean)), model.noise**2
    for now in range(len(values)):
        covariance[0, 0] += model.wander**2 * hours[now]
        since[_ON_EDGE], since[_IN_RUN] = since[_ON_EDGE] + hours[now], since[_IN_RUN] + hours[now]
        if np.isnan(values[now]):
            continue
        predicted, variance = innovate(mean, covariance, rows[now], gain)
        innovation = values[now] - predicted
        corrected = trace.corrected[now] = mean[0] + innovation
        trace.innovation[now] = innovation if variance < noise else np.nan
        score, is_known = innovation / math.sqrt(variance + noise), variance < _VAGUE**2 * noise
        rising = run[_COUNT] > 2 and run[_MEAN] > mean[0] + _ABOVE * model.noise and since[_IN_RUN] < _RUN_GAP
        if rising and not model.overshoot and corrected < run[_MEAN] - _RUN_WIDTH * model.noise:
            continue  # it says nothing against the higher edge that the run may show
        _extend(run, corrected, excitation[now], model.noise)
        within, since[_IN_RUN] = _BELOW < score < _ABOVE, 0.0
        # An edge that is vague for not having been seen lately needs no run, if a value reaches its last level.
        reaches = since[_ON_EDGE] < np.inf and innovation > _BELOW * model.noise
        if not (
            (within and (is_known or reaches)) or _shows_edge(model, run, mean[0], math.sqrt(variance), since[_ON_EDGE])
        ):
            trace.on_edge[now] = is_known and score > 0 and model.overshoot > 0
            continue
        if not within and abs(run[_MEAN] - mean[0]) > _VAGUE * model.noise:
            covariance[0, 0] += innovation**2
            variance = innovate(mean, covariance, rows[now], gain)[1]
        update(mean, covariance, gain, innovation, variance + noise)
        trace.on_edge[now], since[_ON_EDGE] = True, 0.0
        run[_MEAN] += mean[0] + values[now] - predict(mean, rows[now]) - corrected
