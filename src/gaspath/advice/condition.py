"""The engine's state in some rows, whole and taken apart by cause. No other advice reads it from the health."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gaspath.advice.record import Record, take
from gaspath.diagnosis.estimates import wear_of
from gaspath.diagnosis.preparation.boundary import RESISTANCE
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.findings import Kind
from gaspath.domain.health import Health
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
    def of(cls, engine: Engine, health: Health) -> Self:
        """Without the control curve, of which only the findings know."""
        factors = np.column_stack([health.columns[f"{name}_pct"] for name in engine.factors])
        # Some sensors give a severity without its two factors.
        usual = [
            health.columns[f"{wear.kind}_pct"] * part for wear in wear_of(engine.factors) for part in wear.direction
        ]
        for factor, estimate in zip(factors.T, usual, strict=False):
            np.copyto(factor, estimate, where=np.isnan(factor))
        none = np.zeros(len(health))
        rises = (health.columns.get("filter_drop_rise_pa", none), health.columns[f"{RESISTANCE}_expected"] - 1)
        return cls(np.nan_to_num(factors) / 100, np.nan_to_num(rises[0]), np.nan_to_num(rises[1]), none)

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
    engine, health = record.calibration.engine, take(record.health, rows)
    whole, clean, columns = Condition.of(engine, health), Condition.healthy(engine, len(rows)), health.columns
    damaged = record.during(record.of_kind(Kind.COMPONENT_STEP), rows)

    causes: dict[str, Share | None] = {}
    damage = np.zeros_like(whole.factors)
    for wear in wear_of(engine.factors):
        places = [engine.factors.index(name) for name in wear.factors]
        severity, both = columns[f"{wear.kind}_pct"] / 100, whole.factors[:, places]
        # The factors include sudden damage, and the severity leaves it out.
        gradual = np.zeros_like(whole.factors)
        gradual[:, places] = np.where(damaged[:, None], np.nan_to_num(severity)[:, None] * wear.direction, both)
        damage[:, places] = both - gradual[:, places]
        errors = np.zeros((2, *whole.factors.shape))
        directions = np.array([wear.direction, _ACROSS * wear.direction[::-1] * [1, -1]])
        errors[..., places] = directions[:, None] * np.nan_to_num(columns[f"{wear.kind}_sd_pct"])[:, None] / 100
        # The severity's sd already allows for the maps.
        share = Share(clean._replace(factors=gradual), list(errors), 0.0)
        causes[wear.kind.value] = share if np.isfinite(severity).any() else None
    if damage.any():
        causes["damage"] = Share(clean._replace(factors=damage))
    if np.isfinite(columns.get("filter_drop_rise_pa", np.nan)).any():
        causes["filter"] = Share(clean._replace(filter_rise=whole.filter_rise))
    if "back_pressure_rise_pa" in columns or whole.resistance_rise.any():
        causes["back_pressure"] = Share(clean._replace(resistance_rise=whole.resistance_rise))
    shifts = [(f.size_pct or 0.0) / 100 * record.during([f], rows) for f in record.of_kind(Kind.CONTROL_CHANGE)]
    if np.any(shifts):
        causes["control_change"] = Share(clean._replace(control_gain=np.sum(shifts, axis=0)))
    leak = whole.factors * np.equal(engine.factors, "bleed_leak")
    leaking = Share(clean._replace(factors=leak), [_LEAK_ERROR * leak])
    causes["leak"] = leaking if np.isfinite(columns["bleed_leak_pct"]).any() else None
    return causes


def fouled(record: Record, rows: IntArray) -> Condition:
    """One row: a point of fouling alone, in the mix of efficiency and flow that the unit shows in these rows."""
    engine, columns = record.calibration.engine, record.health.columns
    fouling, rows = wear_of(engine.factors)[0], rows[columns["fouling_pct"][rows] > 0.5]
    # The usual mix counts as one row, for a unit that has not fouled yet.
    mix = fouling.direction + np.array([np.nansum(columns[f"{name}_pct"][rows]) for name in fouling.factors])
    condition = Condition.healthy(engine)
    condition.factors[:, :2] = mix / np.hypot(*mix) / 100
    return condition
