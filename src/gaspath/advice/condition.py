"""The engine's state in some rows, whole and taken apart by cause."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gaspath.advice.record import Record, take
from gaspath.diagnosis.engine_state import EngineState
from gaspath.diagnosis.estimates import wear_of
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.findings import Kind
from gaspath.domain.health import LEVEL_EDGES_PCT
from gaspath.engine.model import Engine

MODEL_ERROR = 0.1  # of a loss: generic maps give sensitivities no better than this
_LEAK_ERROR = 0.1  # of a leak's size
_ACROSS = 0.5  # wear's error across its usual direction, over that along it


class Condition(NamedTuple):
    """How an engine differs from the baseline one, row by row. What cannot be told is zero."""

    factors: FloatArray  # fractions, in the order of Engine.factors
    filter_rise: FloatArray  # Pa, corrected for flow
    resistance_rise: FloatArray  # of the exhaust, as a share of the baseline's
    control_gain: FloatArray  # the share of base-load output that a shifted control curve adds

    @classmethod
    def healthy(cls, engine: Engine, rows: int = 1) -> Self:
        return cls(np.zeros((rows, len(engine.factors))), *np.zeros((3, rows)))

    @classmethod
    def of(cls, state: EngineState) -> Self:
        """Without the control curve, of which only the findings know."""
        known = map(np.nan_to_num, (state.factors, state.filter_rise, state.resistance_rise))
        return cls._make([*known, np.zeros(len(state.factors))])

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))


class Share(NamedTuple):
    """One cause's share of a condition."""

    condition: Condition  # with this cause alone
    errors: Sequence[FloatArray] = ()  # independent ones, each as the change of all factors for one sd
    model_error: float = MODEL_ERROR

    def within(self, rows: BoolArray) -> "Share":
        """Nothing in the other rows."""
        condition = Condition._make((part.T * rows).T for part in self.condition)
        return Share(condition, [error * rows[:, None] for error in self.errors], self.model_error)


def by_cause(record: Record, rows: IntArray) -> dict[str, Share | None]:
    """The condition in these diagnosed rows, which are in order. A cause is None where the sensors cannot measure it.

    Sudden damage, the filter, the back pressure and the control curve are listed only where they were seen.
    """
    engine = record.calibration.engine
    state = EngineState.of(engine, take(record.health, rows))
    whole, clean = Condition.of(state), Condition.healthy(engine, len(rows))
    damaged = record.during(record.of_kind(Kind.COMPONENT_STEP), rows)

    causes: dict[str, Share | None] = {}
    damage = np.zeros_like(whole.factors)
    for wear in wear_of(engine.factors):
        places = [engine.factors.index(name) for name in wear.factors]
        severity, both = state.severity[wear.kind], whole.factors[:, places]
        # The factors include sudden damage, and the severity leaves it out.
        gradual = np.zeros_like(whole.factors)
        gradual[:, places] = np.where(damaged[:, None], np.nan_to_num(severity)[:, None] * wear.direction, both)
        damage[:, places] = both - gradual[:, places]
        errors = np.zeros((2, *whole.factors.shape))
        directions = np.array([wear.direction, _ACROSS * wear.direction[::-1] * [1, -1]])
        errors[..., places] = directions[:, None] * np.nan_to_num(state.severity_sd[wear.kind])[:, None]
        # The severity's sd already allows for the maps.
        share = Share(clean._replace(factors=gradual), list(errors), 0.0)
        causes[wear.kind.value] = share if np.isfinite(severity).any() else None
    if damage.any():
        causes["damage"] = Share(clean._replace(factors=damage))
    if np.isfinite(state.filter_rise).any():
        causes["filter"] = Share(clean._replace(filter_rise=whole.filter_rise))
    if state.watches_back_pressure or whole.resistance_rise.any():
        causes["back_pressure"] = Share(clean._replace(resistance_rise=whole.resistance_rise))
    shifts = [(f.size_pct or 0.0) / 100 * record.during([f], rows) for f in record.of_kind(Kind.CONTROL_CHANGE)]
    if np.any(shifts):
        causes["control_change"] = Share(clean._replace(control_gain=np.sum(shifts, axis=0)))
    leak = whole.factors * np.equal(engine.factors, "bleed_leak")
    leaking = Share(clean._replace(factors=leak), [_LEAK_ERROR * leak])
    causes["leak"] = leaking if np.isfinite(state.factors[:, engine.factors.index("bleed_leak")]).any() else None
    return causes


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
