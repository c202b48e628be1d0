"""The filter's states, their means and their covariance. A FilterState never changes, so an old one is a checkpoint."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.inference.kalman import NONE, Belief, Model

# What a state is for. The states of an open fault have the fault's serial number instead.
WEAR, MODEL_ERROR, WANDER, NOISE, MODE, BOUNDARY, INTEGRAL = range(-1, -8, -1)


class NewState(NamedTuple):
    """A state's prior, and its entry in kalman.Model."""

    role: int
    cause: int
    sd: float
    mean: float = 0.0
    term: int = 0
    feeds: int = NONE  # counted from the first of the states that are added together
    memory: float = np.inf
    diffusion: float = 0.0
    switch: int = NONE


class RampBank(NamedTuple):
    """Steady drifts that may have begun, each followed in a further column of the filter."""

    age: FloatArray  # (generations), in running hours
    score: FloatArray  # (generations, ramps)
    information: FloatArray  # (generations, ramps, ramps)


class FilterState(NamedTuple):
    model: Model
    role: IntArray
    belief: Belief
    ramps: RampBank

    @classmethod
    def empty(cls, joint_states: int, ramps: int) -> Self:
        """The first `joint_states` that are added can diffuse together."""
        whole, real, generations = np.empty(0, np.int64), np.empty(0), SETTINGS.ramps.generations
        model = Model(whole, whole, whole, real, real, whole, np.zeros((joint_states, joint_states)))
        belief = Belief(np.empty((0, 1 + generations * ramps)), np.empty((0, 0)))
        return cls(model, whole, belief, RampBank._make(np.zeros((generations, *[ramps] * axes)) for axes in range(3)))

    @property
    def mean(self) -> FloatArray:
        return self.belief.mean[:, 0]

    def adding(self, states: Sequence[NewState]) -> Self:
        old, new = len(self.role), dict(zip(NewState._fields, map(np.array, zip(*states, strict=True)), strict=True))
        new["feeds"] = np.where(new["feeds"] == NONE, NONE, new["feeds"] + old)
        parts = (np.concatenate([getattr(self.model, name), new[name]]) for name in Model._fields[:-1])
        mean = np.zeros((old + len(states), self.belief.mean.shape[1]))
        mean[:old], mean[old:, 0] = self.belief.mean, new["mean"]
        covariance = np.diag(np.concatenate([np.zeros(old), new["sd"] ** 2]))
        covariance[:old, :old] = self.belief.covariance
        model = Model._make([*parts, self.model.joint_diffusion])
        return type(self)(model, np.concatenate([self.role, new["role"]]), Belief(mean, covariance), self.ramps)

    def without(self, role: int) -> Self:
        kept = self.role != role
        model = Model._make([*(part[kept] for part in self.model[:-1]), self.model.joint_diffusion])
        places = np.where(kept, np.cumsum(kept) - 1, NONE)
        model = model._replace(feeds=np.where(model.feeds == NONE, NONE, places[model.feeds]))
        belief = Belief(self.belief.mean[kept], self.belief.covariance[kept][:, kept])
        return type(self)(model, self.role[kept], belief, self.ramps)

    def with_model(self, **parts: FloatArray | IntArray) -> Self:
        return self._replace(model=self.model._replace(**parts))  # type: ignore[arg-type]

    def jumping(self, mean: FloatArray | float, spreads: FloatArray) -> Self:
        """After a jump of the states by `mean`, plus a standard normal multiple of each row of `spreads`."""
        means = self.belief.mean.copy()
        means[:, 0] += mean
        return self._replace(belief=Belief(means, self.belief.covariance + spreads.T @ spreads))

    def scaling(self, factors: FloatArray) -> Self:
        """With each state multiplied by its factor. Zero makes it known to be zero from now on."""
        mean, covariance = self.belief
        return self._replace(belief=Belief(mean * factors[:, None], covariance * np.outer(factors, factors)))

    def given_zero(self, which: BoolArray, variance: float) -> Self:
        """After a measurement of zero for each of these states, with this variance."""
        mean, covariance = self.belief
        spread = covariance[np.ix_(which, which)] + variance * np.eye(which.sum())
        gain = np.linalg.solve(spread, covariance[which]).T
        return self._replace(belief=Belief(mean - gain @ mean[which], covariance - gain @ covariance[which]))

    def levels(self, role: int, causes: int, term: int = 0) -> FloatArray:
        """A matrix from the states of one role to the causes, for the constant term or another."""
        chosen = (self.role == role) & (self.model.term == term) & (self.model.cause != NONE)
        levels = np.zeros((len(chosen), causes))
        levels[chosen, self.model.cause[chosen]] = 1.0
        return levels

    def rates(self, role: int, causes: int) -> FloatArray:
        """The same for how fast those change."""
        return np.where((self.model.feeds != NONE)[:, None], self.levels(role, causes)[self.model.feeds], 0.0)
