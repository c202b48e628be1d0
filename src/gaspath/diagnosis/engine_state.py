"""The engine's estimated state, row by row, in SI units and fractions. It is read back from the health."""

from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.estimates import wear_of
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind
from gaspath.domain.health import Health
from gaspath.engine.model import Engine


class EngineState(NamedTuple):
    """Against the baseline. NaN where the sensors cannot determine it."""

    factors: FloatArray  # a column for each of Engine.factors; they include sudden damage
    severity: dict[Kind, FloatArray]  # of each kind of wear, which leaves sudden damage out
    severity_sd: dict[Kind, FloatArray]
    filter_rise: FloatArray  # Pa, corrected for flow

    @classmethod
    def of(cls, engine: Engine, health: Health) -> Self:
        """The health is all that a store keeps of earlier rows."""
        columns, wears = health.columns, wear_of(engine.factors)
        factors = np.column_stack([columns[f"{name}_pct"] for name in engine.factors]) / 100
        severity, sd = ({w.kind: columns[f"{w.kind}_{part}"] / 100 for w in wears} for part in ("pct", "sd_pct"))
        # Some sensors give a severity without its two factors.
        usual = [severity[wear.kind] * part for wear in wears for part in wear.direction]
        for factor, estimate in zip(factors.T, usual, strict=False):
            np.copyto(factor, estimate, where=np.isnan(factor))
        filter_rise = columns.get("filter_drop_rise_pa", np.full(len(health), np.nan))
        return cls(factors, severity, sd, filter_rise)
