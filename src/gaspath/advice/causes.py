"""The causes among which a loss is split. `CAUSES` holds all that advice needs to know of each."""

from typing import Literal, NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind
from gaspath.domain.health import Health

Remedy = Literal["recoverable", "permanent", "unexplained"]


class Effect(NamedTuple):
    """The part of one of the engine's inputs or factors, as the diagnosis has it, that a fault accounts for.

    From it come the fault's price, its signature as a rival, and the expected values without it.
    """

    target: str  # a field of the engine's `Inputs` or `Factors`
    column: str  # of the health; NaN where it cannot be told
    scale: float = 1.0  # of the column, for one unit of the target
    healthy: float = 0.0  # the column's value without the fault
    error: float = 0.0  # of a factor's part: its standard deviation, as a share of it
    watched: str = ""  # a column that only units which watch for the fault have, if `column` is always there

    def size(self, health: Health) -> FloatArray:
        """In the target's unit."""
        return (health.columns.get(self.column, np.full(len(health), np.nan)) - self.healthy) / self.scale

    def is_listed(self, health: Health) -> bool:
        """Whether the unit watches for it, or has had it."""
        return (self.watched or self.column) in health.columns or bool(np.nan_to_num(self.size(health)).any())


class CauseInfo(NamedTuple):
    name: str
    remedy: Remedy
    cure: str = ""
    kind: Kind | None = None  # of its findings
    effect: Effect | None = None  # None for those that `condition.by_cause` works out itself


CAUSES = {
    "fouling": CauseInfo("Fouling", "recoverable", "wash", Kind.FOULING),
    "filter": CauseInfo("Inlet filter", "recoverable", "change it", Kind.FILTER_CLOGGING),
    "back_pressure": CauseInfo(
        "Back pressure", "recoverable", "clean the boiler or stack", Kind.BACK_PRESSURE,
        Effect("exhaust_resistance", "exhaust_resistance_expected", healthy=1.0, watched="back_pressure_rise_pa"),
    ),
    "leak": CauseInfo(
        "Bleed leak", "recoverable", "repair", Kind.BLEED_LEAK,
        Effect("bleed_leak", "bleed_leak_pct", scale=100, error=0.1),
    ),
    "control_change": CauseInfo("Control change", "recoverable", "check the constants", Kind.CONTROL_CHANGE),
    "erosion": CauseInfo("Turbine erosion", "permanent", "overhaul", Kind.EROSION),
    "power_turbine_erosion": CauseInfo("Power turbine erosion", "permanent", "overhaul", Kind.POWER_TURBINE_EROSION),
    "damage": CauseInfo("Sudden damage", "permanent", "inspect", Kind.COMPONENT_STEP),
    "dismissed": CauseInfo("Put down to findings that are dismissed", "unexplained"),
    "unexplained": CauseInfo("Rest, not traced to a cause", "unexplained"),
}  # fmt: skip


def effects() -> dict[str, Effect]:
    """By cause."""
    return {cause: info.effect for cause, info in CAUSES.items() if info.effect}


def effects_by_kind() -> dict[Kind, Effect]:
    return {info.kind: info.effect for info in CAUSES.values() if info.kind and info.effect}
