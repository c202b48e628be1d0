"""The evidence for lasting steps, one at a time and in pairs."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.tracker.explanation import Change, Explanation, Nature
from gaspath.diagnosis.tracker.hypotheses import Hypothesis
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.window import InnovationWindow
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.findings import Kind
from gaspath.inference.evidence import log_share_above, weigh

_HOPELESS = -100.0  # the log weight of a step with the wrong sign; finite, as all of its onsets may have it
_LEAST_SD = 1e-9  # of a size


def single_steps(window: InnovationWindow, hypotheses: list[Hypothesis]) -> list[Explanation]:
    """Each hypothesis at its likeliest onset, with the weight of its other onsets added."""
    table = _side_by_side(hypotheses)
    information = np.vecdot(table.direction @ window.information, table.direction)
    scores = window.score @ table.direction.T
    scan = weigh(information[..., None, None], scores[..., None], table.mean[:, None], table.sd[:, None])
    wrong_way, chances = (scan.mean[..., 0] < 0) & ~table.either_sign, _log_chances(window, hypotheses)
    weights = np.where(wrong_way, _HOPELESS, scan.log_factor) + chances
    onsets, each = weights.argmax(axis=0), np.arange(len(hypotheses))
    other_onsets = np.log(np.exp(weights - weights[onsets, each]).sum(axis=0))
    return _weigh_groups(window, hypotheses, table, each[:, None], onsets, chances[onsets, each] + other_onsets)


def paired_steps(window: InnovationWindow, hypotheses: list[Hypothesis], onset: int) -> list[Explanation]:
    """Two changes at once, as after work during a stop. New damage or a new mode would explain too much."""
    able = [
        (place, one)
        for place, one in enumerate(hypotheses)
        if one.ends or one.kind not in (Kind.COMPONENT_STEP, Kind.OPERATING_MODE)
    ]
    pairs = np.array(
        [
            (first, second)
            for (first, one), (second, other) in combinations(able, 2)
            if one.subject != other.subject or (one.subject is None and one.kind != other.kind)
        ]
    )
    chances = _log_chances(window, hypotheses)[onset, pairs].sum(axis=1)
    return _weigh_groups(window, hypotheses, _side_by_side(hypotheses), pairs, np.full(len(pairs), onset), chances)


class _StepPriors(NamedTuple):
    """The fields of Hypothesis that describe a step, with an entry for each hypothesis."""

    direction: FloatArray
    mean: FloatArray
    sd: FloatArray
    least: FloatArray
    slack: FloatArray
    either_sign: BoolArray
    cauchy: FloatArray


def _side_by_side(hypotheses: list[Hypothesis]) -> _StepPriors:
    columns = dict(zip(Hypothesis._fields, zip(*hypotheses, strict=True), strict=True))
    return _StepPriors._make([np.array(columns[name]) for name in _StepPriors._fields])


def _weigh_groups(
    window: InnovationWindow,
    hypotheses: list[Hypothesis],
    table: _StepPriors,
    groups: IntArray,
    onsets: IntArray,
    log_chances: FloatArray,
) -> list[Explanation]:
    """Each row of `groups` lists hypotheses that begin together. They are fitted as they stand, then with slack."""
    directions, mean, sd, least, slack, either_sign, cauchy = _StepPriors._make([part[groups] for part in table])
    members, loose = groups.shape[1], 2 * len(window.plant.wear)
    # The regressors are the group's steps, then each factor of wear.
    regressors = np.empty((len(groups), members + loose, directions.shape[2]))
    regressors[:, :members], regressors[:, members:] = directions, window.plant.unit_causes[:loose]
    information = regressors @ window.information[onsets] @ regressors.transpose(0, 2, 1)
    score = np.matvec(regressors, window.score[onsets])
    sizes = weigh(information[:, :members, :members], score[:, :members], mean, sd).mean
    means, spreads = np.zeros((2, *score.shape))
    means[:, :members], spreads[:, :members] = mean, sd
    spreads[:, members:] = np.sqrt(np.vecdot(slack * sizes, slack * sizes))[:, None]
    fit = weigh(information, score, means, spreads)
    sizes = fit.mean[:, :members]
    # The prior is cut off below the least size.
    kept = log_share_above(least, np.where(either_sign, np.abs(sizes), sizes), fit.sd[:, :members] + _LEAST_SD)
    kept -= log_share_above(least, mean, sd) + np.log(2) * either_sign
    # Heavy-tailed sizes follow Cauchy's law, which takes the place of the normal once the size is known.
    scale = np.where(cauchy > 0, cauchy, 1.0)
    kept += (cauchy > 0) * (
        np.log(sd / scale * np.sqrt(2 / np.pi) / (1 + (sizes / scale) ** 2)) + 0.5 * (sizes / sd) ** 2
    )
    weights = fit.log_factor + kept.sum(axis=1) + log_chances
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


def _log_chances(window: InnovationWindow, hypotheses: list[Hypothesis]) -> FloatArray:
    """(onset, hypothesis)"""
    chances, prior = np.array([one.log_chance for one in hypotheses]) + window.log_hours[:, None], SETTINGS.hypotheses
    washes = window.after_stop[:, None] & [one.kind is Kind.WASH for one in hypotheses]
    return np.where(washes, prior.wash_in_stop, np.minimum(chances, prior.most))
