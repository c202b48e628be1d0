"""The evidence for lasting steps, one at a time and in pairs."""

from itertools import combinations

import numpy as np

from gaspath.diagnosis.tracker.explanation import Change, Explanation, Nature
from gaspath.diagnosis.tracker.hypotheses import Hypothesis
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.window import InnovationWindow
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.findings import Kind
from gaspath.inference.evidence import BayesFactor, log_share_above, weigh

_HOPELESS = -100.0  # the log weight of a step with the wrong sign; finite, as all of its onsets may have it
_LEAST_SD = 1e-9  # of a size


def single_steps(window: InnovationWindow, hypotheses: list[Hypothesis]) -> list[Explanation]:
    directions = np.array([one.direction for one in hypotheses])
    information = ((directions @ window.information) * directions).sum(axis=2)
    mean, sd = (np.broadcast_to([getattr(one, p) for one in hypotheses], information.shape) for p in ("mean", "sd"))
    scan = weigh(information[..., None, None], (window.score @ directions.T)[..., None], mean[..., None], sd[..., None])
    wrong_way = (scan.mean[..., 0] < 0) & [not one.either_sign for one in hypotheses]
    weights = np.where(wrong_way, _HOPELESS, scan.log_factor) + _log_chances(window, hypotheses)
    onsets = weights.argmax(axis=0)
    other_onsets = np.log(np.exp(weights - weights.max(axis=0)).sum(axis=0))
    return _weigh_groups(window, hypotheses, np.arange(len(hypotheses))[:, None], onsets, other_onsets)


def paired_steps(window: InnovationWindow, hypotheses: list[Hypothesis], onset: int) -> list[Explanation]:
    """Two changes at once, as after work during a stop."""
    pairs = [
        (first, second)
        for (first, one), (second, other) in combinations(enumerate(hypotheses), 2)
        if not any(step.kind in (Kind.COMPONENT_STEP, Kind.OPERATING_MODE) and not step.ends for step in (one, other))
        and (one.subject != other.subject or (one.subject is None and one.kind != other.kind))
    ]
    return _weigh_groups(window, hypotheses, np.array(pairs), np.full(len(pairs), onset), np.zeros(len(pairs)))


def _weigh_groups(
    window: InnovationWindow, hypotheses: list[Hypothesis], groups: IntArray, onsets: IntArray, bonus: FloatArray
) -> list[Explanation]:
    """Each group of hypotheses at its onset, first as they stand and then with their slack."""
    mean, sd, least, either_sign, slack, cauchy, directions = (
        np.array([getattr(one, part) for one in hypotheses])[groups]
        for part in ("mean", "sd", "least", "either_sign", "slack", "cauchy", "direction")
    )
    members, loose = groups.shape[1], 2 * len(window.plant.wear)
    sizes = _regress(window, directions, onsets, mean, sd).mean
    leeway = np.repeat(np.linalg.norm(slack * sizes, axis=1, keepdims=True), loose, axis=1)
    factors = np.broadcast_to(np.eye(loose, directions.shape[2]), (len(groups), loose, directions.shape[2]))
    fit = _regress(
        window, np.hstack([directions, factors]), onsets, np.hstack([mean, 0 * leeway]), np.hstack([sd, leeway])
    )
    sizes = fit.mean[:, :members]
    # The prior is cut off below the least size.
    kept = log_share_above(least, np.where(either_sign, np.abs(sizes), sizes), fit.sd[:, :members] + _LEAST_SD)
    kept -= log_share_above(least, mean, sd) + np.log(2) * either_sign
    # Heavy-tailed sizes follow Cauchy's law, which takes the place of the normal once the size is known.
    scale = np.where(cauchy > 0, cauchy, 1.0)
    kept += (cauchy > 0) * (
        np.log(sd / scale * np.sqrt(2 / np.pi) / (1 + (sizes / scale) ** 2)) + 0.5 * (sizes / sd) ** 2
    )
    chances = _log_chances(window, hypotheses)[onsets[:, None], groups]
    weights = fit.log_factor + (kept + chances).sum(axis=1) + bonus
    changes = [Change(one.kind, one.subject, one.ends > 0) for one in hypotheses]
    columns = (column.tolist() for column in (groups, weights, onsets, sizes, fit.log_factor))
    return [
        Explanation(
            Nature.STEP,
            weight,
            onset,
            tuple([changes[i] for i in group]),
            steps=tuple(zip([hypotheses[i] for i in group], own_sizes, strict=True)),
            fit=log_factor,
        )
        for group, weight, onset, own_sizes, log_factor in zip(*columns, strict=True)
    ]


def _regress(
    window: InnovationWindow, directions: FloatArray, onsets: IntArray, mean: FloatArray, sd: FloatArray
) -> BayesFactor:
    information = directions @ window.information[onsets] @ directions.transpose(0, 2, 1)
    return weigh(information, np.einsum("gdc,gc->gd", directions, window.score[onsets]), mean, sd)


def _log_chances(window: InnovationWindow, hypotheses: list[Hypothesis]) -> FloatArray:
    """(onset, hypothesis)"""
    chances, prior = np.array([one.log_chance for one in hypotheses]) + window.log_hours[:, None], SETTINGS.hypotheses
    washes = window.after_stop[:, None] & [one.kind is Kind.WASH for one in hypotheses]
    return np.where(washes, prior.wash_in_stop, np.minimum(chances, prior.most))
