"""Averages a long, noisy baseline into a few dozen operating points, to which the engine is tuned."""

from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.statistics import SD_PER_MAD
from gaspath.engine.inputs import DEMAND, INPUTS, VANES
from gaspath.engine.model import Engine

VANE_SPREAD = 0.25  # how far vanes that are not logged may lie from the typical schedule
_MOST_ROWS, _POINTS = 3000, 40  # more of either would cost time and change the tuning little
_NARROWEST = 0.015  # standard deviation of a group's conditions: 1.5 % of load, or 1.5 K
_OUTLIER = 4.0  # standard deviations
# Averaging does not remove slow drift, nor what smooth maps cannot follow.
_LASTING_NOISE, _MODEL_ERROR = 0.2, 2e-4  # shares of a sample's noise, and of the output
_FORMULA_ERROR = 3e-3  # turbine inlet temperature is not measured but worked out by the controller
_UNTUNED_ERROR = 5e-3  # of the generic engine's outputs, by which the vanes are first estimated
_LOAD_BY_SPEED = 6.0  # a gas generator's power goes with about this power of its speed
# Of the log temperature, load, vanes, speed, and whether the vanes are known: rows that differ in that never mix.
_FEATURE_WEIGHTS = (3.0, 1.0, 0.5, 2.0, 100.0)


class Points(NamedTuple):
    inputs: FloatArray
    targets: FloatArray  # logarithms of the outputs; 0 where the weight is 0
    weights: FloatArray  # 1 over the standard deviation
    free_vanes: BoolArray  # where the opening in `inputs` is only an estimate


def condense(engine: Engine, inputs: FloatArray, measured: FloatArray, sigma: FloatArray) -> Points:
    """Group rows of like conditions, and average how far each group reads from the engine's prediction.

    Averaging the differences, not the readings, keeps the curvature within a group from biasing it.
    """
    kept = np.linspace(0, len(inputs) - 1, min(len(inputs), _MOST_ROWS)).astype(np.int64)
    inputs = np.array(inputs[kept], dtype=np.float64)
    logs = np.log(np.where(measured[kept] > 0, measured[kept], np.nan))
    logs[:, ~(sigma >= 0) | np.isinf(sigma)] = np.nan
    logs[:, engine.outputs.index(engine.set_by)] = np.nan
    sigma = np.nan_to_num(sigma, nan=1.0, posinf=1.0)
    free = np.isnan(inputs[:, VANES])
    if free.any():
        inputs[free, VANES] = _estimate_vanes(engine, inputs[free], logs[free], np.hypot(sigma, _UNTUNED_ERROR))
    misses = logs - np.log(engine.predict(inputs))
    usable = np.isfinite(misses).any(axis=1)
    inputs, misses, free = inputs[usable], misses[usable], free[usable]
    if not len(inputs):
        return Points(inputs, misses, misses, free)

    groups = _group(_features(engine, inputs, free))
    centres = np.array([inputs[rows].mean(axis=0) for rows in groups])
    means, counts = _robust_means(misses, groups, sigma)
    targets = np.log(engine.predict(centres)) + means
    known = np.isfinite(targets) & (counts > 0)
    floor = np.array(
        [_FORMULA_ERROR if name == "turbine_inlet_temperature" else _MODEL_ERROR for name in engine.outputs]
    )
    variance = sigma**2 * (1 / np.maximum(counts, 1) + _LASTING_NOISE**2) + floor**2
    return Points(centres, np.where(known, targets, 0.0), known / np.sqrt(variance), free[[rows[0] for rows in groups]])


def _estimate_vanes(engine: Engine, inputs: FloatArray, logs: FloatArray, sigma: FloatArray) -> FloatArray:
    """The opening that best explains each row, to first order."""
    inputs[:, VANES] = engine.scheduled_vanes(inputs)
    outputs, slopes, _ = engine.compare(inputs, ())
    misses = (logs - np.log(outputs)) / sigma
    slopes = np.where(np.isfinite(misses), slopes / sigma, 0.0)
    step = np.nansum(slopes * misses, axis=1) / ((slopes**2).sum(axis=1) + VANE_SPREAD**-2)
    return np.asarray(inputs[:, VANES] + np.clip(step, -2 * VANE_SPREAD, 2 * VANE_SPREAD))


def _features(engine: Engine, inputs: FloatArray, free: BoolArray) -> FloatArray:
    """Conditions, each scaled by roughly how far it moves the components over their maps."""
    temperature, pressure, speed = (
        inputs[:, INPUTS.index(n)] for n in ("inlet_temperature", "inlet_pressure", "speed")
    )
    if engine.set_by == "gas_generator_speed":
        load = _LOAD_BY_SPEED * np.log(inputs[:, DEMAND])
    else:
        load = inputs[:, DEMAND] / pressure / np.median(inputs[:, DEMAND] / pressure)
    return np.asarray(np.column_stack([np.log(temperature), load, inputs[:, VANES], speed, free]) * _FEATURE_WEIGHTS)


def _group(features: FloatArray) -> list[IntArray]:
    """Split the most scattered group across its widest feature, again and again.

    A group no wider than a few times the usual noise stays whole. Splitting it would sort the rows by their inputs'
    noise, and at a steady load that would teach the engine that load has no effect.
    """

    def scatter(rows: IntArray) -> FloatArray:
        variance = features[rows].var(axis=0)
        return np.where(variance > _NARROWEST**2, variance * len(rows), 0.0)

    groups = [np.arange(len(features))]
    scatters = [scatter(groups[0])]
    while len(groups) < _POINTS:
        widest, feature = divmod(int(np.argmax(scatters)), features.shape[1])
        if scatters[widest][feature] == 0:
            break
        values = features[groups[widest], feature]
        halves = [groups[widest][side] for side in (values <= values.mean(), values > values.mean())]
        groups[widest : widest + 1] = halves
        scatters[widest : widest + 1] = [scatter(half) for half in halves]
    return groups


def _robust_means(misses: FloatArray, groups: list[IntArray], sigma: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each group's mean and count, without the readings far from its median."""
    deviations = [misses[rows] - _median(misses[rows]) for rows in groups]
    spread = np.fmax(SD_PER_MAD * _median(np.abs(np.concatenate(deviations))), sigma)
    sound = [np.abs(deviation) <= _OUTLIER * spread for deviation in deviations]
    counts = np.array([keep.sum(axis=0) for keep in sound], dtype=np.float64)
    sums = np.array([misses[rows].sum(axis=0, where=keep) for rows, keep in zip(groups, sound, strict=True)])
    return sums / np.maximum(counts, 1), counts


def _median(values: FloatArray) -> FloatArray:
    """Each column's lower median: always one of its values, and NaN, with no warning, where it has none."""
    middle = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0) // 2
    return np.asarray(np.sort(values, axis=0)[middle, np.arange(values.shape[1])])
