"""The engine's state in some rows, whole and taken apart by cause."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from gaspath.advice.causes import Effect, effects
from gaspath.advice.record import Record, take
from gaspath.diagnosis.engine_state import EngineState
from gaspath.diagnosis.estimates import wear_of
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.findings import Kind
from gaspath.domain.health import LEVEL_EDGES_PCT, Health
from gaspath.engine.model import Engine

MODEL_ERROR = 0.1  # of a loss: generic maps give sensitivities no better than this
_ACROSS = 0.5  # wear's error across its usual direction, over that along it


class Condition(NamedTuple):
    """How an engine differs from the baseline one, row by row. What cannot be told is zero."""

    factors: FloatArray  # fractions, in the order of Engine.factors
    filter_rise: FloatArray  # Pa, corrected for flow
    control_gain: FloatArray  # the share of base-load output that a shifted control curve adds
    inputs: Mapping[str, FloatArray]  # what faults add to the engine's inputs, by name

    @classmethod
    def healthy(cls, engine: Engine, rows: int = 1) -> Self:
        return cls(np.zeros((rows, len(engine.factors))), np.zeros(rows), np.zeros(rows), {})

    @classmethod
    def of(cls, engine: Engine, health: Health) -> Self:
        """Without the control curve, of which only the findings know."""
        state = EngineState.of(engine, health)
        faults = [(each.target, each.size(health)) for each in effects().values() if each.target in engine.INPUTS]
        return cls(_or_zero(state.factors), _or_zero(state.filter_rise), np.zeros(len(health)), _sums(faults))

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        factors, filter_rise, control_gain, inputs = zip(*parts, strict=True)
        changes = _sums(change for each in inputs for change in each.items())
        return cls(np.sum(factors, axis=0), np.sum(filter_rise, axis=0), np.sum(control_gain, axis=0), changes)

    def within(self, rows: BoolArray) -> Self:
        """Healthy in the other rows."""
        inputs = {name: change * rows for name, change in self.inputs.items()}
        return type(self)(self.factors * rows[:, None], self.filter_rise * rows, self.control_gain * rows, inputs)


class Share(NamedTuple):
    """One cause's share of a condition."""

    condition: Condition  # with this cause alone
    errors: Sequence[FloatArray] = ()  # independent ones, each as the change of all factors for one sd
    model_error: float = MODEL_ERROR

    def within(self, rows: BoolArray) -> "Share":
        """Nothing in the other rows."""
        return Share(self.condition.within(rows), [error * rows[:, None] for error in self.errors], self.model_error)


def by_cause(record: Record, rows: IntArray) -> dict[str, Share | None]:
    """The condition in these diagnosed rows, which are in order. A cause is None where the sensors cannot measure it.

    Any but wear is listed only where it is watched for, or was seen.
    """
    engine, health = record.calibration.engine, take(record.health, rows)
    state, clean = EngineState.of(engine, health), Condition.healthy(engine, len(rows))
    faults = {cause: _fault(engine, health, each) for cause, each in effects().items() if each.is_listed(health)}
    worn = _or_zero(state.factors) - sum(share.condition.factors for share in faults.values() if share)
    damaged = record.during(record.of_kind(Kind.COMPONENT_STEP), rows)

    causes: dict[str, Share | None] = {}
    damage = np.zeros_like(worn)
    for wear in wear_of(engine.factors):
        places = [engine.factors.index(name) for name in wear.factors]
        severity, both = state.severity[wear.kind], worn[:, places]
        # The factors include sudden damage, and the severity leaves it out.
        gradual = np.zeros_like(worn)
        gradual[:, places] = np.where(damaged[:, None], _or_zero(severity)[:, None] * wear.direction, both)
        damage[:, places] = both - gradual[:, places]
        errors = np.zeros((2, *worn.shape))
        directions = np.array([wear.direction, _ACROSS * wear.direction[::-1] * [1, -1]])
        errors[..., places] = directions[:, None] * _or_zero(state.severity_sd[wear.kind])[:, None]
        # The severity's sd already allows for the maps.
        share = Share(clean._replace(factors=gradual), list(errors), 0.0)
        causes[wear.kind.value] = share if np.isfinite(severity).any() else None
    if damage.any():
        causes["damage"] = Share(clean._replace(factors=damage))
    if np.isfinite(state.filter_rise).any():
        causes["filter"] = Share(clean._replace(filter_rise=_or_zero(state.filter_rise)))
    shifts = [(f.size_pct or 0.0) / 100 * record.during([f], rows) for f in record.of_kind(Kind.CONTROL_CHANGE)]
    if np.any(shifts):
        causes["control_change"] = Share(clean._replace(control_gain=np.sum(shifts, axis=0)))
    return causes | faults


def _fault(engine: Engine, health: Health, effect: Effect) -> Share | None:
    size, clean = effect.size(health), Condition.healthy(engine, len(health))
    if np.isnan(size).all():
        return None
    if effect.target in engine.INPUTS:
        return Share(clean._replace(inputs={effect.target: _or_zero(size)}))
    clean.factors[:, engine.factors.index(effect.target)] = _or_zero(size)
    return Share(clean, [effect.error * clean.factors])


def _sums(changes: Iterable[tuple[str, FloatArray]]) -> dict[str, FloatArray]:
    """By name, with zero for what cannot be told."""
    sums: dict[str, FloatArray] = {}
    for name, change in changes:
        sums[name] = sums.get(name, 0.0) + _or_zero(change)
    return sums


def fouled(record: Record, rows: IntArray) -> Condition:
    """One row: a point of fouling alone, in the mix of efficiency and flow that the unit shows in these rows."""
    engine = record.calibration.engine
    fouling, state = wear_of(engine.factors)[0], EngineState.of(engine, take(record.health, rows))
    shown = state.factors[state.severity[fouling.kind] > LEVEL_EDGES_PCT[0] / 100, :2]
    # The usual mix counts as one row with one point, for a unit that has not fouled yet.
    mix = fouling.direction / 100 + np.nansum(shown, axis=0)
    condition = Condition.healthy(engine)
    condition.factors[:, :2] = mix / np.hypot(*mix) / 100
    return condition


def _or_zero(values: FloatArray) -> FloatArray:
    """In a third of the time of `np.nan_to_num`, which also looks for infinities."""
    return np.where(np.isnan(values), 0.0, values)
