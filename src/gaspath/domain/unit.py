"""One gas turbine as its owner describes it, in SI units. How its files are laid out is not here."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from gaspath.domain.clock import time_zone
from gaspath.domain.reviews import Review
from gaspath.domain.sheet import ISO_HUMIDITY, ISO_PRESSURE, ISO_TEMPERATURE, DataSheet, Fuel

MaintenanceKind = Literal["wash", "filter_change", "overhaul", "sensor_replaced"]
COMPUTED_BY_DEFAULT = ("turbine_inlet_temperature",)  # no thermocouple survives there


@dataclass(frozen=True)
class Period:
    """From `start`, up to but not including `end`."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Exclusion:
    period: Period
    signal: str | None = None  # None drops every signal


@dataclass(frozen=True)
class Maintenance:
    time: datetime
    kind: MaintenanceKind
    signal: str | None = None  # for a replaced sensor

    def renews(self, signal: str) -> bool:
        """Whether this signal's sensors may be new ones afterwards."""
        return self.kind == "overhaul" or (self.kind == "sensor_replaced" and self.signal == signal)


@dataclass(frozen=True)
class Costs:
    """Prices in one currency. What is absent is not priced."""

    currency: str = ""
    fuel_per_gj: float | None = None  # on the lower heating value
    power_per_mwh: float | None = None
    co2_per_tonne: float | None = None
    wash: float | None = None
    wash_outage_hours: float = 0.0


@dataclass(frozen=True)
class Limits:
    """Where the owner wants to act."""

    fouling_pct: float | None = None
    filter_pressure_drop: float | None = None
    power: float | None = None  # the generator's or the grid connection's, which caps the capacity


@dataclass(frozen=True)
class Reference:
    """The weather to which performance is corrected; ISO by default."""

    temperature: float = ISO_TEMPERATURE
    pressure: float = ISO_PRESSURE
    relative_humidity: float = ISO_HUMIDITY


@dataclass(frozen=True)
class Guarantee:
    """Base load as it was promised, and the conditions in which it was. A loss that is not stated is not corrected."""

    weather: Reference = Reference()
    power: float | None = None
    heat_rate: float | None = None  # the fuel's lower heating value over the power
    exhaust_temperature: float | None = None
    inlet_loss: float | None = None
    exhaust_loss: float | None = None
    steam_injection_flow: float = 0.0
    water_injection_flow: float = 0.0


@dataclass(frozen=True)
class Curve:
    """A maker's correction curve: output and heat rate at each value of one condition, over those at the rating."""

    at: tuple[float, ...]  # rising
    output: tuple[float, ...] = ()
    heat_rate: tuple[float, ...] = ()


class PlantUnit(NamedTuple):
    """The unit in which the plant logs a signal, for saying by how much it has changed."""

    name: str
    scale: float  # one of it in SI units


# For a unit that was not read from a file, by the last word of a signal's name.
_SI_UNITS = {
    "temperature": PlantUnit("K", 1.0),
    "pressure": PlantUnit("kPa", 1e3),
    "flow": PlantUnit("kg/s", 1.0),
    "power": PlantUnit("MW", 1e6),
    "speed": PlantUnit("rpm", 1 / 60),
}


@dataclass(frozen=True)
class Ring:
    """Thermocouples evenly spaced round the gas path, the first in line with combustor 1."""

    signal: str
    combustors: int | None = None
    # Power in W, and the degrees by which a combustor's gas has turned there towards higher column numbers.
    swirl: tuple[tuple[float, float], ...] = ()
    # GE's allowable spread in degF is [0] * exhaust temperature - [1] * discharge temperature + [2].
    allowable_spread: tuple[float, float, float] = (0.145, 0.08, 30.0)
    columns: tuple[str, ...] = field(default=(), compare=False)  # in order round the ring


@dataclass(frozen=True)
class Unit:
    name: str
    sheet: DataSheet
    fuel: Fuel
    baseline: Period
    signals: tuple[str, ...]  # logged ones, including any outside the gas path
    constants: dict[str, float] = field(default_factory=dict)  # signals given by value
    exclusions: tuple[Exclusion, ...] = ()
    maintenance: tuple[Maintenance, ...] = ()
    costs: Costs = Costs()
    limits: Limits = Limits()
    reference: Reference = Reference()
    zone: str = "UTC"  # for showing times: an IANA name or an offset such as "+03:00"
    computed: tuple[str, ...] = COMPUTED_BY_DEFAULT  # signals that the controller works out from others
    plant_units: dict[str, PlantUnit] = field(default_factory=dict, compare=False)  # by signal
    ring: Ring | None = None
    model: str | None = None  # the maker's name for the engine, by which a fleet finds its sisters
    steam_turbine: float | None = None  # W that this engine's exhaust gives at its data sheet's base load
    guarantee: Guarantee | None = None
    curves: dict[str, Curve] = field(default_factory=dict)  # by condition
    reviews: tuple[Review, ...] = ()  # oldest first; the diagnosis does not read them

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(time_zone(self.zone))

    def plant_unit(self, signal: str) -> PlantUnit:
        return self.plant_units.get(signal) or _SI_UNITS.get(signal.rpartition("_")[2], PlantUnit("", 1.0))

    def in_plant_units(self, signal: str, change: float) -> tuple[float, str]:
        """A change of a signal, given in SI units, and the name of its unit."""
        name, scale = self.plant_unit(signal)
        return change / scale, name
