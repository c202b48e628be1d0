"""Fault isolation: weighs every explanation of a detection, both steps and their harmless or shapeless rivals."""

import numpy as np

from gaspath.diagnosis.tracker.explanation import Change, Explanation, Nature, Ranking
from gaspath.diagnosis.tracker.glr import NO_INFORMATION
from gaspath.diagnosis.tracker.hypotheses import Hypothesis
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.steps import paired_steps, single_steps
from gaspath.diagnosis.tracker.window import InnovationWindow
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind
from gaspath.inference.evidence import probabilities, weigh

_PRIOR = SETTINGS.rivals


def explain(window: InnovationWindow, hypotheses: list[Hypothesis]) -> Ranking:
    steps = single_steps(window, hypotheses)
    found = [Explanation(Nature.NOTHING, 0.0), _glitch(window), _shift(window), _unexplained(window), *steps]
    found += _erratic(window, max(steps, key=lambda one: one.log_weight).onset)
    best = max(found, key=lambda one: one.log_weight)
    if best.nature is Nature.UNEXPLAINED or (best.nature is Nature.STEP and window.after_gap[best.onset]):
        found += paired_steps(window, hypotheses, best.onset)
    chances = probabilities(np.array([one.log_weight for one in found])).tolist()
    return sorted(zip(found, chances, strict=True), key=lambda pair: -pair[0].log_weight)


def _shift(window: InnovationWindow) -> Explanation:
    plant, spread = window.plant, np.zeros(window.score.shape)
    spread[:, plant.signals] = _PRIOR.sensor_shift * window.calibration.noise.tolerance * plant.is_watched
    spread[window.after_outage, plant.signals] = _PRIOR.recalibration_step * plant.tolerances * plant.is_watched
    spread[:, : 2 * len(plant.wear)] = _PRIOR.wear_shift
    chances = np.minimum(_PRIOR.shift + window.log_hours, SETTINGS.hypotheses.most)
    chances[window.after_outage] = _PRIOR.recalibration
    weights = weigh(window.information, window.score, 0.0, spread).log_factor + chances
    onset = int(weights.argmax())
    return Explanation(Nature.SHIFT, float(np.logaddexp.reduce(weights)), onset, shift=spread[onset])


def _unexplained(window: InnovationWindow) -> Explanation:
    """Each measured signal steps by itself."""
    own, tolerance = window.plant.measured, window.calibration.noise.tolerance[len(window.plant.wiring.drivers) :]
    spread = _PRIOR.unexplained_step * tolerance
    fit = weigh(window.information[:, own, own], window.score[:, own], 0.0, spread)
    weights = fit.log_factor + _PRIOR.unexplained + window.log_hours
    onset, shift = int(weights.argmax()), np.zeros(len(window.plant.causes))
    shift[own] = fit.mean[onset]
    weight = float(weights[onset]) if np.any(np.abs(shift[own]) > tolerance) else -np.inf
    return Explanation(Nature.UNEXPLAINED, weight, onset, (Change(Kind.UNEXPLAINED),), shift=shift)


def _glitch(window: InnovationWindow) -> Explanation:
    """The best run of a few samples around the most surprising one."""
    worst, count, best = int(window.surprise.argmax()), len(window.surprise), Explanation(Nature.GLITCH, -np.inf)
    for length in range(1, min(_PRIOR.longest_glitch, count) + 1):
        starts = range(max(worst - length + 1, 0), min(worst, count - length) + 1)
        start = max(starts, key=lambda first: window.surprise[first : first + length].sum())
        log_chance = _PRIOR.glitch - (length - 1) + min(window.log_hours[start], _PRIOR.glitch_after_gap)
        if (weight := _glitch_evidence(window, window.pulses[start : start + length]) + log_chance) > best.log_weight:
            best = Explanation(Nature.GLITCH, weight, start, length=length)
    return best


def _glitch_evidence(window: InnovationWindow, pulses: FloatArray) -> float:
    """For errors in these samples: of all the measured signals, or of one input, which can move those much further."""
    plant, noise, drivers = window.plant, window.calibration.noise, len(window.plant.wiring.drivers)
    sizes = np.multiply.outer(_PRIOR.glitch_sizes, np.maximum(noise.total, _PRIOR.least_glitch_noise * noise.tolerance))
    measured = np.concatenate(pulses[:, :, plant.measured], axis=1)
    of_measured = weigh(measured.T @ measured, window.data @ measured, 0.0, np.tile(sizes[:, drivers:], len(pulses)))
    # Only of the largest size: an input that scatters would else be dropped, glitch by glitch, and never named.
    watched = np.flatnonzero(plant.is_watched[:drivers])
    inputs = pulses[:, :, plant.drivers.start + watched].transpose(2, 0, 1)
    of_input = weigh(inputs @ inputs.transpose(0, 2, 1), inputs @ window.data, 0.0, sizes[-1, watched, None])
    return float(max(of_measured.log_factor.max(), of_input.log_factor.max() - np.log(len(watched))))


def _erratic(window: InnovationWindow, step_onset: int) -> list[Explanation]:
    """Each signal may have a new error in every sample, as large as those samples suggest."""
    surprising = np.flatnonzero(window.surprise > _PRIOR.surprising)
    onset = min(step_onset, int(surprising[0])) if len(surprising) else step_onset
    if not (names := window.read):
        return []
    regressors = window.pulses[onset:, :, [window.plant.causes.index(name) for name in names]].transpose(2, 0, 1)
    information, score = regressors @ regressors.transpose(0, 2, 1), regressors @ window.data
    own = np.maximum(np.diagonal(information, axis1=1, axis2=2), NO_INFORMATION)
    tolerance = window.calibration.noise.tolerance[[window.plant.wiring.signals.index(name) for name in names]]
    spread = np.maximum(np.sqrt((score**2 / own).sum(axis=1) / own.sum(axis=1)), _PRIOR.least_scatter * tolerance)
    spreads = np.minimum(spread, 1.0)[:, None]
    weights = weigh(information, score, 0.0, spreads).log_factor + _PRIOR.erratic + window.log_hours[onset]
    return [
        Explanation(Nature.ERRATIC, weight, onset, (Change(Kind.SENSOR_ERRATIC, name),))
        for name, weight in zip(names, weights.tolist(), strict=True)
    ]
