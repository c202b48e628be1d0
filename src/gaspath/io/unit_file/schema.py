"""The keys of a unit file. Quantities are in SI units once they have passed through here."""

import re
from datetime import date, datetime, time
from functools import partial
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from gaspath.domain.findings import KINDS, SENSOR_FAULTS, SPOTS, UPKEEP, Action, Kind, Reason
from gaspath.domain.sheet import DISTILLATE_HEATING_VALUE, ISO_HUMIDITY, ISO_PRESSURE, ISO_TEMPERATURE, Layout
from gaspath.domain.unit import MaintenanceKind, Ring
from gaspath.domain.units import Measure, find_measure, measures
from gaspath.io.tables.text import encoding_of
from gaspath.io.toml import Section
from gaspath.io.wording import quoted, suggestion
from gaspath.io.zones import zone_named

FORMAT = 1
Basis = Literal["lower", "higher"]


class Amount(NamedTuple):
    """A quantity that may count moles or cubic metres, so that it needs the fuel to become SI."""

    value: float
    of: str


def measure_named(quantity: str, spelling: str) -> Measure:
    if measure := find_measure(quantity, spelling):
        return measure
    known = [measure.name for measure in measures(quantity)]
    raise ValueError(f"{quoted(spelling)} is not a unit of {quantity.replace('_', ' ')}. {suggestion(spelling, known)}")


def _amount(quantity: str, text: object) -> Amount:
    match = re.fullmatch(r"\s*([-+]?[\d.,]+(?:[eE][-+]?\d+)?)\s*([^\d\s.,].*|1/.*)", str(text).replace("−", "-"))
    if not match or not isinstance(text, str):
        example = f"{text if isinstance(text, int | float) else 1} {measures(quantity)[0].name}"
        raise ValueError(f"give a number and its unit in quotes, such as {quoted(example)}.")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", match[1]):
        raise ValueError(f"write {quoted(match[1])} with a decimal point and no thousands separator.")
    measure = measure_named(quantity, match[2])
    value = float(match[1]) * measure.scale + measure.offset
    if value <= 0:
        raise ValueError(f"{quoted(text)} is too small: it must be above zero.")
    return Amount(value, measure.amount)


def _si(quantity: str, text: object) -> float:
    value, of = _amount(quantity, text)
    if of != "kg":
        raise ValueError(f"give {quoted(text)} by mass, such as in kg/s.")
    return value


def _loss(text: object) -> float:
    """A rating may be stated without any loss."""
    return 0.0 if re.fullmatch(r"\s*0(\.0*)?\s*([A-Za-z].*)?", str(text)) else _si("pressure_difference", text)


def _share(value: object) -> object:
    if isinstance(value, str) and value.strip().endswith("%"):
        try:
            return float(value.strip()[:-1]) / 100
        except ValueError:
            return value
    if isinstance(value, int | float) and 1 < value <= 100:
        raise ValueError(f'write {value / 100:g} or "{value:g} %".')
    return value


def moment_of(value: object) -> datetime:
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, time())
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"write {quoted(value)} as 2025-01-31 or 2025-01-31T06:00:00, year first.") from None
    if not 1900 <= moment.year <= 2200:
        raise ValueError(f"the year {moment.year} cannot be right.")
    return moment


def _zone(name: str) -> str:
    zone_named(name)
    return name


def _encoding(name: str) -> str:
    return encoding_of(b"", name or "?")


def _format(number: int) -> int:
    if number != FORMAT:
        raise ValueError(f"this version of gaspath reads format {FORMAT}, not {number}. Upgrade gaspath.")
    return number


Power = Annotated[float, BeforeValidator(partial(_si, "power"))]
Temperature = Annotated[float, BeforeValidator(partial(_si, "temperature"))]
Pressure = Annotated[float, BeforeValidator(partial(_si, "pressure"))]
Loss = Annotated[float, Field(le=15e3), BeforeValidator(_loss)]
MassFlow = Annotated[float, BeforeValidator(partial(_si, "mass_flow"))]
Speed = Annotated[float, BeforeValidator(partial(_si, "speed"))]
HeatRate = Annotated[float, BeforeValidator(partial(_si, "heat_rate"))]
Seconds = Annotated[float, Field(ge=1e-3, le=366 * 86_400), BeforeValidator(partial(_si, "duration"))]
HeatingValue = Annotated[Amount, PlainValidator(partial(_amount, "heating_value"))]
Density = Annotated[Amount, PlainValidator(partial(_amount, "density"))]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_share)]
Price = Annotated[float, Field(ge=0)]
Moment = Annotated[datetime, PlainValidator(moment_of)]  # without an offset it is in [time]'s zone
Zone = Annotated[str, AfterValidator(_zone)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]


def _one_of(section: Section, *keys: str, required: bool = True) -> None:
    given = [key for key in keys if getattr(section, key) not in (None, ())]
    if len(given) > 1:
        raise ValueError(f"give only one of {' and '.join(given)}.")
    if required and not given:
        raise ValueError(f"add {' or '.join(keys)}.")


class EngineKeys(Section):
    model: str | None = None
    layout: Layout
    power: Power
    efficiency: Annotated[Share, Field(gt=0)] | None = None
    heat_rate: HeatRate | None = None
    basis: Basis = "lower"
    pressure_ratio: float = Field(gt=1)
    exhaust_temperature: Temperature
    exhaust_flow: MassFlow | None = None
    guide_vanes: bool = False
    shaft_speed: Speed | None = None
    gas_generator_speed: Speed | None = None
    power_turbine_speed: Speed | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "efficiency", "heat_rate")
        return self


class HeatKeys(Section):
    lower_heating_value: HeatingValue | None = None
    higher_heating_value: HeatingValue | None = None


class DatedHeatKeys(HeatKeys):
    start: Moment

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "lower_heating_value", "higher_heating_value")
        return self


class FuelKeys(HeatKeys):
    composition: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    density: Density | None = None
    specific_gravity: Annotated[float, Field(gt=0.05, lt=3)] | None = None  # of a gas, against air
    heating_values: tuple[DatedHeatKeys, ...] = ()
    liquid_heating_value: Annotated[float, BeforeValidator(partial(_si, "heating_value"))] = DISTILLATE_HEATING_VALUE

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "density", "specific_gravity", required=False)
        if not (self.lower_heating_value or self.higher_heating_value or self.composition or self.heating_values):
            raise ValueError("add lower_heating_value, higher_heating_value or composition.")
        return self


class TimeKeys(Section):
    column: Annotated[Names, Field(max_length=2)] = ()
    zone: Zone | None = None
    format: str | None = None
    start: Moment | None = None
    step: Seconds | None = None
    grid: Seconds | None = None
    max_age: Seconds | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "column", "step", required=False)
        if self.start and not self.step:
            raise ValueError('start needs a step, such as step = "1 h".')
        return self


class ExportKeys(Section):
    encoding: Encoding | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    where: dict[str, str | int] = Field(default_factory=dict)
    fillers: tuple[float, ...] = ()
    good_quality: tuple[str | int, ...] = ()


class PeriodKeys(Section):
    start: Moment
    end: Moment


class SignedKeys(Section):
    """Who made an entry, and when."""

    by: str = ""
    logged: Moment | None = None


class BaselineKeys(PeriodKeys, SignedKeys):
    note: str = ""


class ExcludeKeys(PeriodKeys, SignedKeys):
    signal: Names = ()
    reason: str = ""


class SignalKeys(Section):
    column: Names = ()
    columns: Names = ()
    value: float | None = None
    source: str | None = None
    check: str | None = None
    unit: str | None = None
    gauge: bool | None = None
    sign: Literal[1, -1] | None = None
    basis: Basis | None = None
    computed: bool | None = None
    values: tuple[float | str, ...] = ()  # of a signal that is a flag: its states that mean on

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "column", "columns", "value", "source")
        if self.check and not (self.column or self.columns):
            raise ValueError("check needs a column to compare with.")
        return self


class FlagKeys(Section):
    column: str
    values: tuple[float | str, ...] = ()  # by default anything but zero


class FileKeys(Section):
    name: str
    start: Moment | None = None
    zone: Zone | None = None
    format: str | None = None
    encoding: Encoding | None = None
    units: dict[str, str] = Field(default_factory=dict)


class MaintenanceKeys(SignedKeys):
    time: Moment
    kind: MaintenanceKind
    signal: str | None = None
    note: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.kind == "sensor_replaced") != (self.signal is not None):
            raise ValueError('signal goes with kind = "sensor_replaced", and only with it.')
        return self


def needs_size(kind: Kind) -> bool:
    """Whether a dismissal must give the size from which growth is counted."""
    return "{size}" in KINDS[kind].seen and kind not in UPKEEP


class ReviewKeys(Section):
    finding: Kind
    signal: str | None = None
    column: str | None = None
    combustor: int | None = None
    start: Moment
    end: Moment | None = None
    id: str | None = None
    size_pct: float | None = None
    size_k: float | None = None
    action: Action
    reason: Reason | None = None
    sensor: str | None = None
    replaced: Moment | None = None
    note: str = ""
    by: str = ""
    time: Moment

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.finding in SENSOR_FAULTS | SPOTS and not self.signal:
            raise ValueError("add the finding's signal.")
        if self.finding in SPOTS and not (self.column or self.combustor):
            raise ValueError("add the spot's column or combustor.")
        if (self.action == "dismiss") != (self.reason is not None):
            raise ValueError('a dismissal, and only that, has reason = "sensor_replaced", "new_normal" or "not_real".')
        if self.action == "comment" and not self.note.strip():
            raise ValueError("a comment needs a note.")
        if self.reason and needs_size(self.finding) and self.size_pct is None and self.size_k is None:
            raise ValueError("add the finding's size_pct or size_k, so that it can come back if it grows.")
        if self.reason != "sensor_replaced" and (self.sensor or self.replaced):
            raise ValueError('sensor and replaced go with reason = "sensor_replaced".')
        if self.reason == "sensor_replaced" and not (self.sensor or self.signal):
            raise ValueError('say whose sensor was replaced, as in sensor = "fuel_flow".')
        return self


class CostKeys(Section):
    currency: str = ""
    fuel_per_gj: Price | None = None
    fuel_per_mmbtu: Price | None = None
    fuel_per_mwh: Price | None = None
    fuel_basis: Basis | None = None
    power_per_mwh: Price | None = None
    co2_per_tonne: Price | None = None
    wash: Price | None = None
    wash_outage_hours: Price = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "fuel_per_gj", "fuel_per_mmbtu", "fuel_per_mwh", required=False)
        if self.fuel_basis is None and (self.fuel_per_mmbtu or self.fuel_per_mwh):
            raise ValueError('is the fuel priced on its higher heating value? Add fuel_basis = "higher" or "lower".')
        return self


class LimitKeys(Section):
    fouling_pct: Annotated[float, Field(gt=0, lt=100)] | None = None
    filter_pressure_drop: Pressure | None = None
    power: Power | None = None


class ReferenceKeys(Section):
    temperature: Temperature = ISO_TEMPERATURE
    pressure: Pressure = ISO_PRESSURE
    relative_humidity: Share = ISO_HUMIDITY


class SteamTurbineKeys(Section):
    power: Power
    gas_turbines: Annotated[int, Field(ge=1, le=12)] = 1  # that share it


class GuaranteeKeys(Section):
    power: Power | None = None
    efficiency: Annotated[Share, Field(gt=0)] | None = None
    heat_rate: HeatRate | None = None
    basis: Basis = "lower"
    exhaust_temperature: Temperature | None = None
    temperature: Temperature | None = None  # the weather is [reference]'s by default
    pressure: Pressure | None = None
    relative_humidity: Share | None = None
    inlet_loss: Loss | None = None
    exhaust_loss: Loss | None = None
    steam_injection_flow: MassFlow = 0.0
    water_injection_flow: MassFlow = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "efficiency", "heat_rate", required=False)
        if not (self.power or self.efficiency or self.heat_rate):
            raise ValueError("add power, or heat_rate or efficiency, or both.")
        return self


class CurveKeys(Section):
    unit: str
    at: Annotated[tuple[float, ...], Field(min_length=2)]
    output: tuple[float, ...] = ()
    heat_rate: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.output or self.heat_rate):
            raise ValueError("add output or heat_rate.")
        if len(set(self.at)) < len(self.at):
            raise ValueError("at has a value twice.")
        for name, factors in (("output", self.output), ("heat_rate", self.heat_rate)):
            if factors and len(factors) != len(self.at):
                raise ValueError(f"at has {len(self.at)} values and {name} has {len(factors)}. Give one for each.")
            if not all(0.3 < factor < 2 for factor in factors):
                raise ValueError(f"give {name} as factors of the rated value, such as 0.97, not in per cent.")
        return self


class CurvesKeys(Section):
    temperature: CurveKeys | None = None
    pressure: CurveKeys | None = None
    relative_humidity: CurveKeys | None = None
    speed: CurveKeys | None = None
    inlet_loss: CurveKeys | None = None
    exhaust_loss: CurveKeys | None = None


class SwirlKeys(Section):
    power: Power
    degrees: Annotated[float, Field(ge=-720, le=720)]


class RingKeys(Section):
    signal: str
    combustors: Annotated[int, Field(ge=2, le=72)] | None = None
    swirl: tuple[SwirlKeys, ...] = ()
    allowable_spread: tuple[float, float, float] = Ring.allowable_spread


class UnitKeys(Section):
    format: Annotated[int, AfterValidator(_format)] = FORMAT
    name: str | None = None
    engine: EngineKeys
    fuel: FuelKeys
    time: TimeKeys = Field(default_factory=TimeKeys)
    source: dict[str, str | bool] = Field(default_factory=dict)  # `live` checks it, against each kind's options
    export: ExportKeys = Field(default_factory=ExportKeys)
    baseline: BaselineKeys | None = None
    signals: dict[str, SignalKeys]
    ring: RingKeys | None = None
    flags: dict[str, FlagKeys] = Field(default_factory=dict)
    exclude: tuple[ExcludeKeys, ...] = ()
    files: tuple[FileKeys, ...] = ()
    maintenance: tuple[MaintenanceKeys, ...] = ()
    review: tuple[ReviewKeys, ...] = ()
    costs: CostKeys = Field(default_factory=CostKeys)
    limits: LimitKeys = Field(default_factory=LimitKeys)
    reference: ReferenceKeys = Field(default_factory=ReferenceKeys)
    steam_turbine: SteamTurbineKeys | None = None
    guarantee: GuaranteeKeys | None = None
    curves: CurvesKeys = Field(default_factory=CurvesKeys)
