"""What a method says of each sample, and the definition of wear."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.findings import Kind


class WearMode(NamedTuple):
    kind: Kind
    component: str
    flow_sign: float  # deposits narrow a compressor's passages; erosion opens a turbine's
    ratio: float  # the usual change of flow capacity over that of efficiency

    @property
    def factors(self) -> tuple[str, str]:
        return f"{self.component}_efficiency", f"{self.component}_flow"

    @property
    def direction(self) -> FloatArray:
        """The usual change of the two factors for each unit of severity."""
        direction: FloatArray = np.array([-1.0, self.flow_sign * self.ratio]) / math.hypot(1.0, self.ratio)
        return direction

    def losses(self, changes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The part of (efficiency change, flow change) that is wear. A gain is not."""
        efficiency, flow = np.minimum(changes[..., 0], 0.0), changes[..., 1] * self.flow_sign
        # A turbine that loses flow together with efficiency is worn too, by deposits.
        least = 2 * efficiency if self.flow_sign > 0 else 0.0
        return efficiency, np.maximum(flow, least) * self.flow_sign

    def severity(self, changes: FloatArray) -> FloatArray:
        """As a fraction (Zaccaria et al. 2021, eq. 4)."""
        severity: FloatArray = np.hypot(*self.losses(changes))
        return severity


# Zaccaria et al. 2021 take ratios of 1 to 2. Fouled heavy-duty compressors are often found at 2 or more.
_WEAR = (
    WearMode(Kind.FOULING, "compressor", -1.0, 2.0),
    WearMode(Kind.EROSION, "turbine", 1.0, 1.5),
    WearMode(Kind.POWER_TURBINE_EROSION, "power_turbine", 1.0, 1.5),
)


def wear_of(factors: tuple[str, ...]) -> tuple[WearMode, ...]:
    """The kinds of wear that an engine has. Wear i is factors 2i and 2i + 1."""
    return tuple(wear for wear in _WEAR if wear.factors[0] in factors)


@dataclass(frozen=True)
class Estimates:
    """One entry for each sample. Factors and severities are fractions."""

    status: IntArray  # OK, BAD_INPUT or NOT_SOLVED
    factors: FloatArray  # (samples, Engine.factors): the engine as it is, abrupt damage and leak included
    severity: FloatArray  # (samples, kinds of wear), abrupt faults left out
    severity_sd: FloatArray
    expected: FloatArray  # (samples, Wiring.signals), in SI units
    suspect: BoolArray  # the same shape: readings that are taken to be faulty
    provisional: BoolArray  # while a change is being looked into; it may yet be taken back
    extra: dict[str, FloatArray] = field(default_factory=dict)  # further health columns, or other levels
