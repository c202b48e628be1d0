"""What a manufacturer's data sheet and a fuel analysis say, in SI units."""

from dataclasses import dataclass, field
from typing import Literal

Layout = Literal["single-shaft", "two-shaft"]

ISO_TEMPERATURE = 288.15
ISO_PRESSURE = 101_325.0
ISO_HUMIDITY = 0.6
DISTILLATE_HEATING_VALUE = 42.7e6  # J/kg, lower


@dataclass(frozen=True)
class DataSheet:
    """Base load at ISO conditions: 15 degC, 101.325 kPa, 60 % relative humidity."""

    layout: Layout
    power: float
    efficiency: float  # on the lower heating value
    pressure_ratio: float
    exhaust_temperature: float
    exhaust_flow: float | None = None
    guide_vanes: bool = False
    shaft_speed: float | None = None  # revolutions a second
    gas_generator_speed: float | None = None
    power_turbine_speed: float | None = None

    @property
    def heat_input(self) -> float:
        """W, on the lower heating value."""
        return self.power / self.efficiency


@dataclass(frozen=True)
class Fuel:
    """Give the heating value, the composition, or both."""

    lower_heating_value: float | None = None  # J/kg
    composition: dict[str, float] = field(default_factory=dict)  # mole fractions by species, such as "CH4"
    liquid_heating_value: float = DISTILLATE_HEATING_VALUE  # of a second fuel, whose flow is `liquid_fuel_flow`
