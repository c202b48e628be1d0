"""Reasoning with a learnt network on real journals, where alarms go missing, fire falsely, or have a new cause."""

from typing import NamedTuple

import numpy as np

from gaspath.alarms.durations import DurationScore
from gaspath.alarms.evidence import Sightings
from gaspath.alarms.journal import Episode
from gaspath.alarms.network import UNKNOWN, LearntParameters, TemporalNetwork
from gaspath.alarms.reasoning import EpisodeBelief, Reasoner, ranked
from gaspath.domain.arrays import FloatArray


class Corruption(NamedTuple):
    """One hypothesis on how an episode came into the journal."""

    prior: float
    missed: float  # share of alarms that never reach it
    false: float  # false alarms an episode
    foreign: float  # share of alarms that follow no known cause; above zero, the cause is unknown
    strangers: float  # alarms outside the network, beyond those usual in training


SOUND = Corruption(0.96, 0.002, 0.05, 0.0, 0.0)
DAMAGED = (Corruption(0.025, 0.1, 1.0, 0.0, 0.1), Corruption(0.015, 0.35, 3.0, 0.0, 0.2))
NEW_CAUSE = (  # from much like a known cause to nothing like one; calibration weighs them against the known
    SOUND._replace(prior=0.4, foreign=0.15, strangers=0.5),
    SOUND._replace(prior=0.4, foreign=0.4, strangers=1.0),
    SOUND._replace(prior=0.2, foreign=0.8, strangers=2.0),
)
_LATE_STARTS = 8  # leads tried in case the first alarms were lost
_FALSE_STARTS = 2  # and in case they were false
_FLAT = 0.1  # the chance that an unknown cause drives an alarm as no known one does


class _Cases(NamedTuple):
    """A condition and a lead for each case."""

    condition: Corruption  # of arrays
    lead: FloatArray


class _Terms(NamedTuple):
    """The likelihood by case, state and cause is `genuine` times the cause's `durations`, plus `other`."""

    genuine: FloatArray
    durations: FloatArray
    other: FloatArray
    pending: FloatArray  # the part of `genuine` in which the alarm is still to come and will be logged


class _Weighed(NamedTuple):
    """An episode, propagated in every case."""

    cases: _Cases
    terms: _Terms
    likelihood: FloatArray  # by case, state and cause
    log_joint: FloatArray  # by case and cause
    posterior: FloatArray  # as the likelihood; without states unless marginals were asked for


class Scores(NamedTuple):
    """Log likelihoods by cause: that it is the cause, and that something unknown but like it is."""

    known: FloatArray
    foreign: FloatArray


class TolerantReasoner(Reasoner):
    """Weighs every condition of the journal and every start of the disturbance, so nothing is impossible."""

    def __init__(self, network: TemporalNetwork, learnt: LearntParameters) -> None:
        super().__init__(network)
        self.learnt = learnt
        self._durations = DurationScore(learnt.durations, learnt.horizon) if learnt.durations else None
        layout = self.layout
        intervals = (np.diff(layout.first) - 1)[layout.node]
        self._flat = np.where(layout.occurs, 0.5 / intervals, 0.5)
        punctual, worst = [SOUND, *NEW_CAUSE, *DAMAGED], DAMAGED[-1]
        late, early = (worst._replace(prior=worst.prior * share / _LATE_STARTS) for share in (worst.missed, 2))
        self._conditions = np.array([*punctual, *[late] * _LATE_STARTS, *[early] * _FALSE_STARTS]).T
        ends = np.maximum(learnt.tick, [learnt.horizon / 100, learnt.horizon / 2])
        self._leads = np.append(np.zeros(len(punctual)), np.geomspace(ends[0], ends[1], _LATE_STARTS))

    def scores(self, episode: Episode) -> Scores:
        weighed = self._weigh(episode, marginals=False)
        return _scores(weighed.cases, weighed.log_joint)

    def causes(self, episode: Episode) -> dict[str, float]:
        return self._named(episode, self.scores(episode))

    def update(self, episode: Episode) -> EpisodeBelief:
        cases, terms, likelihood, log_joint, posterior = self._weigh(episode, marginals=True)
        scores = _scores(cases, log_joint)
        causes = self._named(episode, scores)
        known = np.asarray(cases.condition.foreign) == 0
        weight = np.zeros(log_joint.shape[::-1]).T  # laid out as the posterior is
        weight[known] = np.exp(log_joint[known] - scores.known)
        weight *= among_known(scores.known, self.prior, self.learnt.sharpness)
        joint = posterior * weight[:, None, :]
        share = joint / np.maximum(likelihood, 1e-300)
        coming = (share.sum(axis=2) * terms.pending)[known] * (1 - causes[UNKNOWN])
        genuine = np.einsum("hsk,sk->hs", share, terms.durations) * terms.genuine
        explained, marginals = self.layout.by_node(genuine.sum(axis=0)), joint.sum(axis=(0, 2))
        return EpisodeBelief(causes, marginals, cases.lead[known], weight[known].sum(axis=1), coming, explained)

    def _named(self, episode: Episode, scores: Scores) -> dict[str, float]:
        found = probabilities(scores, self.prior, self.learnt)
        if not (self.layout.match(episode)[0] >= 0).any():
            found = np.eye(len(found))[-1]  # silence alone would favour whichever cause is quietest
        return ranked(dict(zip((*self.network.causes, UNKNOWN), found.tolist(), strict=True)))

    def _weigh(self, episode: Episode, marginals: bool) -> _Weighed:
        node = self.layout.match(episode)[0]
        zero = float(episode.on[node >= 0][0]) if (node >= 0).any() else 0.0
        if episode.now > zero + self.learnt.horizon:
            episode = episode.until(zero + self.learnt.horizon)
        seen = self.layout.sightings(episode)
        cases = self._cases(seen, zero)
        terms = self._terms(episode, seen, cases)
        # Built in the order in which propagation reads it, which saves a copy.
        likelihood = np.einsum("hs,sk->skh", terms.genuine, terms.durations, order="C")
        likelihood += np.ascontiguousarray(terms.other.T)[:, None]
        likelihood = likelihood.transpose(2, 0, 1)
        log_evidence, posterior = self.propagate(likelihood, marginals)
        strangers = len(set(episode.tag[self.layout.match(episode)[0] < 0].tolist()))
        rate = self.learnt.strangers + np.asarray(cases.condition.strangers)
        log_prior = np.log(cases.condition.prior) + strangers * np.log(rate) - rate
        return _Weighed(cases, terms, likelihood, log_evidence + log_prior[:, None], posterior)

    def _cases(self, seen: Sightings, zero: float) -> _Cases:
        """The network's clock starts at an episode's first alarm, unless damage hid or feigned that one."""
        later_onsets = sorted(set(seen.onset[seen.value >= 0].tolist()))[1 : 1 + _FALSE_STARTS]
        lead = np.concatenate([self._leads - zero, np.negative(later_onsets)]) + self.learnt.tick / 2
        return _Cases(Corruption(*self._conditions[:, : len(lead)]), lead)

    def _terms(self, episode: Episode, seen: Sightings, cases: _Cases) -> _Terms:
        layout, horizon = self.layout, self.learnt.horizon
        _, missed, false, foreign, _ = (np.asarray(column)[:, None] for column in cases.condition)
        false = np.minimum(false / len(layout.nodes), 0.2)
        node = layout.match(episode)[0]
        durations = np.ones((len(layout.nodes), len(self.prior) + 1))
        if self._durations and episode.has_returns:
            durations = self._durations(episode, node)
        durations, stray = durations[layout.node, :-1], durations[layout.node, -1]
        was_seen = seen.value[layout.node] >= 0
        repeated = (np.bincount(node[node >= 0], minlength=len(layout.nodes)) > 1)[layout.node]
        density, pending = layout.density(seen, cases.lead), layout.pending(seen.now - self.learnt.tick / 2, cases.lead)
        watched = seen.watched[layout.node]
        silent = np.where(watched, pending + missed * (1 - pending), 1.0)
        # A repeating alarm may have fired falsely first, and truly later.
        later = repeated & layout.occurs & (layout.start > seen.onset[layout.node] + cases.lead[:, None])
        quiet = 1 - false * min(seen.now / horizon, 1.0)
        genuine = np.where(was_seen, (1 - missed) * density + false / horizon * later, silent * quiet)
        other = false / horizon * (was_seen * stray) * silent
        # An unknown cause drives each alarm as any one of the known causes might, or as none does.
        anyhow = (1 - _FLAT) * (self.usual * durations).mean(axis=1) + _FLAT * self._flat
        if_foreign = layout.by_node(genuine * anyhow + other * self._flat, axis=1)[:, layout.node]
        awaited = pending * ((1 - missed) * quiet) * (layout.occurs & watched & ~was_seen)
        return _Terms((1 - foreign) * genuine, durations, (1 - foreign) * other + foreign * if_foreign, awaited)


def reasoner_for(network: TemporalNetwork) -> Reasoner:
    return TolerantReasoner(network, network.learnt) if network.learnt else Reasoner(network)


def among_known(known: FloatArray, prior: FloatArray, sharpness: float) -> FloatArray:
    """The causes' probabilities, given that it is one of them."""
    odds = prior * np.exp(sharpness * (known - known.max(axis=-1, keepdims=True)))
    probability: FloatArray = odds / odds.sum(axis=-1, keepdims=True)
    return probability


def strangeness(scores: Scores, prior: FloatArray) -> FloatArray:
    """Log likelihood ratio of an unknown cause to the known ones."""
    known, foreign = (np.logaddexp.reduce(score + np.log(prior), axis=-1) for score in scores)
    return np.asarray(foreign - known)


def probabilities(scores: Scores, prior: FloatArray, learnt: LearntParameters) -> FloatArray:
    """Calibrated, by cause, with "unknown" last."""
    log_odds = learnt.unknown_slope * (strangeness(scores, prior) - learnt.unknown_threshold)
    unknown = np.exp(-np.logaddexp(0.0, -log_odds))[..., None]
    return np.concatenate([(1 - unknown) * among_known(scores.known, prior, learnt.sharpness), unknown], axis=-1)


def _scores(cases: _Cases, log_joint: FloatArray) -> Scores:
    foreign = np.asarray(cases.condition.foreign) > 0
    return Scores(np.logaddexp.reduce(log_joint[~foreign]), np.logaddexp.reduce(log_joint[foreign]))
