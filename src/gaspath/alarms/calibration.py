"""Calibrate a learnt network on episodes that it has not seen: whole, cut short and damaged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaspath.alarms.journal import Episode
from gaspath.alarms.learning import learn
from gaspath.alarms.network import LearntParameters, Structure, TemporalNetwork
from gaspath.alarms.tolerant import Scores, TolerantReasoner, among_known, probabilities, strangeness
from gaspath.domain.arrays import FloatArray, IntArray

CONDITIONS = ("whole", "cut short", "damaged")
_FOLDS = 5
_MAX_TRIALS = 1000  # episodes; more would only take longer
_FALSE_UNKNOWN = (0.01, 0.02, 0.05)  # the share of known episodes that may be called unknown, by condition
_NEW_CAUSES = 0.1  # episodes of an unknown cause expected for each of a known one
_POWERS = np.geomspace(0.1, 1.0, 21)


class HeldOutScore(NamedTuple):
    """How a network did on episodes left out of its training, in one condition."""

    condition: str
    episodes: int
    accuracy: float
    called_unknown: float


def cut_short(episode: Episode, random: np.random.Generator) -> Episode:
    return episode.until(episode.now * random.uniform(0.05, 0.4))


def damage(episode: Episode, random: np.random.Generator) -> Episode:
    """Lose up to two fifths of the alarms, and add up to four false ones of any length."""
    kept = episode.select((random.random(len(episode.names)) > random.uniform(0.1, 0.4))[episode.tag])
    if not len(kept.tag):
        kept = episode
    count = random.integers(1, 5)
    on = random.uniform(0, episode.now, count)
    off = on + episode.now * 10 ** random.uniform(-2, 0, count)
    tag = np.append(kept.tag, random.integers(len(episode.names), size=count))
    mixed = replace(kept, tag=tag, on=np.append(kept.on, on), off=np.append(kept.off, off))
    return mixed.until(episode.now).rebased()


def learn_calibrated(
    episodes: Sequence[Episode], labels: Sequence[str], given: Structure
) -> tuple[TemporalNetwork, list[HeldOutScore]]:
    """The network, and its cross-validation; that is empty if no cause has two episodes."""
    network = learn(episodes, labels, given)
    assert network.learnt
    truth, scores = cross_validate(episodes, labels, given)
    if not len(truth):
        return replace(network, learnt=network.learnt._replace(sharpness=0.3, unknown_slope=0.3)), []
    prior = np.array(list(network.causes.values()))
    learnt = _calibrate(network.learnt, truth, scores, prior)
    right = among_known(scores.known, prior, learnt.sharpness).argmax(axis=-1) == truth[:, None]
    unknown = probabilities(scores, prior, learnt).argmax(axis=-1) == len(prior)
    trials = [
        HeldOutScore(c, len(truth), float(right[:, i].mean()), float(unknown[:, i].mean()))
        for i, c in enumerate(CONDITIONS)
    ]
    return replace(network, learnt=learnt), trials


def cross_validate(episodes: Sequence[Episode], labels: Sequence[str], given: Structure) -> tuple[IntArray, Scores]:
    """True causes by episode, and scores by episode, condition and cause."""
    cause = np.unique(labels, return_inverse=True)[1]
    random = np.random.default_rng(0)
    fold = np.empty(len(cause), dtype=np.int64)
    fold[np.lexsort((random.random(len(cause)), cause))] = np.arange(len(cause)) % _FOLDS
    fold[np.bincount(cause)[cause] == 1] = -1  # a cause's only episode always trains
    truth, scores = [], []
    for held_out in np.unique(fold[fold >= 0]):
        training = np.flatnonzero(fold != held_out).tolist()
        network = learn([episodes[i] for i in training], [labels[i] for i in training], given)
        assert network.learnt
        reasoner = TolerantReasoner(network, network.learnt)
        for index in random.permutation(np.flatnonzero(fold == held_out))[: _MAX_TRIALS // _FOLDS]:
            episode = episodes[index]
            truth.append(cause[index])
            scores.append([reasoner.scores(e) for e in (episode, cut_short(episode, random), damage(episode, random))])
    table = np.array(scores).reshape(len(truth), len(CONDITIONS), 2, cause.max() + 1)
    return np.array(truth, dtype=np.int64), Scores(table[:, :, 0], table[:, :, 1])


def _calibrate(learnt: LearntParameters, truth: IntArray, scores: Scores, prior: FloatArray) -> LearntParameters:
    own = np.broadcast_to(np.eye(len(prior), dtype=bool)[truth][:, None], scores.known.shape)
    # A few episodes without a mistake do not prove that none will come: hence the term against high powers.
    losses = [power - np.log(among_known(scores.known, prior, power)[own] + 1e-12).sum() for power in _POWERS]
    learnt = learnt._replace(sharpness=float(_POWERS[np.argmin(losses)]))
    known = strangeness(scores, prior)
    limits = [np.quantile(known[:, i], 1 - share, method="higher") for i, share in enumerate(_FALSE_UNKNOWN)]
    threshold = float(max(*limits, -np.log(_NEW_CAUSES)))
    if len(prior) == 1:
        return learnt._replace(unknown_threshold=threshold)
    # With its own cause struck from the list, an episode stands for one of a new cause.
    new = strangeness(Scores(*(np.where(own, -np.inf, score) for score in scores)), prior)
    margins = threshold - known, new - threshold
    losses = [
        sum(
            weight * np.logaddexp(0, -slope * margin).sum()
            for weight, margin in zip((1, _NEW_CAUSES), margins, strict=True)
        )
        for slope in _POWERS
    ]
    return learnt._replace(unknown_threshold=threshold, unknown_slope=float(_POWERS[np.argmin(losses)]))
