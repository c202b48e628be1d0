"""What acts on the engine: its inputs from outside, and the deviation factors of its health."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gaspath.domain.arrays import FloatArray
from gaspath.domain.sheet import ISO_PRESSURE, ISO_TEMPERATURE
from gaspath.engine.design import INLET_LOSS, ISO_WATER


class Inputs(NamedTuple):
    """The defaults are the design point's."""

    inlet_temperature: float = ISO_TEMPERATURE  # K, at the compressor's face
    inlet_pressure: float = ISO_PRESSURE * (1 - INLET_LOSS)  # Pa, total, at the compressor's face
    ambient_pressure: float = ISO_PRESSURE
    water_ratio: float = ISO_WATER  # kg for each kg of dry air
    guide_vanes: float = 1.0  # 1 open, 0 at the closed stop
    speed: float = 1.0  # of the shaft that drives the load, over design
    heating_value: float = 0.0  # J/kg, lower, with the fuel's sensible heat; its default is the fuel's
    exhaust_resistance: float = 1.0  # the exhaust's pressure loss at a given flow, over design
    recirculation: float = 0.0  # share of the air that is led from the compressor's exit back to its inlet
    steam_flow: float = 0.0  # kg/s, injected into the combustor
    water_flow: float = 0.0  # kg/s, likewise
    demand: float = 0.0  # the value of the signal that sets the operating point; it has no default


class Factors(NamedTuple):
    """Fractions, which are 0 for a healthy engine; see `Engine`."""

    compressor_efficiency: float
    compressor_flow: float
    turbine_efficiency: float
    turbine_flow: float
    power_turbine_efficiency: float
    power_turbine_flow: float
    bleed_leak: float


INPUTS = Inputs._fields
VANES, HEATING_VALUE, DEMAND = (INPUTS.index(name) for name in ("guide_vanes", "heating_value", "demand"))


def input_table(**given: ArrayLike) -> FloatArray:
    """Rows of inputs from some of them by name. Scalars and arrays may be mixed."""
    table = np.empty((*np.broadcast(*given.values()).shape, len(INPUTS)))
    for column, values in enumerate(Inputs(**given)):  # type: ignore[arg-type]
        table[..., column] = values
    return table.reshape(-1, len(INPUTS))


def add_to_inputs(table: FloatArray, changes: Mapping[str, FloatArray | float], sign: int = 1) -> None:
    """Change rows of inputs in place, by name."""
    for name, change in changes.items():
        table[:, INPUTS.index(name)] += sign * change
