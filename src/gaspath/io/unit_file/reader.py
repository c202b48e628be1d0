"""Reads a unit file: the engine for the diagnosis, and the layout of its exports for the reader."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Remark
from gaspath.domain.reviews import Review, by_finding, decisions
from gaspath.domain.sheet import DataSheet
from gaspath.domain.signals import SIGNALS
from gaspath.domain.unit import (
    COMPUTED_BY_DEFAULT,
    Costs,
    Curve,
    Exclusion,
    Limits,
    Maintenance,
    Period,
    PlantUnit,
    Reference,
    Ring,
    Unit,
)
from gaspath.domain.units import ATMOSPHERE
from gaspath.io.source import DATA_SUFFIXES, PathName
from gaspath.io.tables.numbers import States
from gaspath.io.toml import read_toml, toml_key
from gaspath.io.unit_file.channels import Channel, ChannelMaker
from gaspath.io.unit_file.flags import Values, states_for
from gaspath.io.unit_file.fuel_keys import FuelScales, read_fuel
from gaspath.io.unit_file.rating_keys import read_curve, read_guarantee
from gaspath.io.unit_file.schema import CostKeys, EngineKeys, FileKeys, PeriodKeys, SignalKeys, UnitKeys, moment_of
from gaspath.io.wording import quoted, suggestion
from gaspath.io.zones import zone_label, zone_named

if TYPE_CHECKING:
    from gaspath.regression.sensor import VirtualSensor

_GJ_PER_MMBTU, _GJ_PER_MWH = 1.05505585262, 3.6
_NO_BASELINE = Period(datetime(1900, 1, 1, tzinfo=UTC), datetime(1900, 1, 2, tzinfo=UTC))  # it holds no row
_STEAM_SHARES = (0.05, 0.8)  # of the gas turbine's power; a half is usual
RINGS = ("exhaust_temperature", "interturbine_temperature")  # by default, given enough columns
SMALLEST_RING = 6  # thermocouples; fewer can outvote one another, but show no pattern


@dataclass(frozen=True)
class UnitFile:
    path: Path
    unit: Unit
    keys: UnitKeys  # as written, for the reader of exports
    channels: dict[str, Channel]  # of the signals that are logged or estimated
    file_channels: tuple[dict[str, Channel], ...] = ()  # for each of [[files]], those in another unit there
    heating_values: dict[int, float] = field(default_factory=dict)  # lower, J/kg, by the time from which each holds

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns or tags to read: of signals, of flags, and the inputs of virtual sensors."""
        names = [column for channel in self.channels.values() for column in channel.columns]
        names += [flag.column for flag in self.keys.flags.values()]
        names += [column for sensor in self.sensors.values() for column in sensor.inputs]
        return tuple(dict.fromkeys(names))

    @property
    def switches(self) -> list[tuple[str, str, Values]]:
        """The key in the unit file, the column and the states that mean on: of each flag, and of `base_load`."""
        found: list[tuple[str, str, Values]] = [
            (f"flags.{name}", flag.column, flag.values) for name, flag in self.keys.flags.items()
        ]
        signals = [channel for channel in self.channels.values() if channel.is_flag]
        return found + [(f"signals.{c.signal}", column, c.states) for c in signals for column in c.columns]

    @property
    def state_columns(self) -> dict[str, States]:
        """The columns that log states, and which words in each are values."""
        every: dict[str, list[float | str]] = {}
        for _, column, values in self.switches:
            every.setdefault(column, []).extend(values)
        return {column: states_for(values) for column, values in every.items()}

    @cached_property
    def sensors(self) -> "dict[str, VirtualSensor]":
        """The saved virtual sensors, by the signal of which each is the source or the check."""
        paths = {signal: path for signal, channel in self.channels.items() if (path := channel.source or channel.check)}
        if not paths:
            return {}
        from gaspath.io.sensor_file import load_sensor

        return {signal: load_sensor(path) for signal, path in paths.items()}

    def unit_name(self, signal: str) -> str:
        """The unit in which the plant logs a signal, for labels."""
        channel = self._channel(signal)
        said = channel.unit.lower().rstrip(")").endswith(("g", "gauge"))
        return f"{channel.unit} gauge" if channel.gauge and not said else channel.unit

    def from_si(self, signal: str, values: FloatArray, barometer: FloatArray | None = None) -> FloatArray:
        """Values as the plant logs them. For a gauge pressure give each row's ambient pressure in pascals."""
        channel = self._channel(signal)
        if channel.gauge:
            fixed = self.unit.constants.get("ambient_pressure", ATMOSPHERE)
            values = values - (fixed if barometer is None else barometer)
        values = values - channel.offset
        values /= channel.scale * (channel.sign or 1)
        return values

    def moment(self, written: datetime) -> int:
        """A time from the unit file, in microseconds."""
        return to_micros(_aware(written, zone_named(self.unit.zone)))

    def hour_zero(self, first_row: int) -> datetime | None:
        """From which times are counted, if the rows have no stamps and so no true dates."""
        # Files that each have a start of their own were put on the calendar by the user.
        counted = self.keys.time.step is not None and not any(entry.start for entry in self.keys.files)
        return to_datetime(first_row) if counted else None

    def instant(self, written: object, place: str) -> datetime:
        """A time that a user gave, which is read as those of the unit file are."""
        with _at(place):
            return _aware(moment_of(written), zone_named(self.unit.zone))

    def period(self, start: object, end: object, place: str) -> Period:
        """From times that a user gave, which are read as those of the unit file are."""
        with _at(place):
            return _period(PeriodKeys(start=moment_of(start), end=moment_of(end)), zone_named(self.unit.zone))

    def _channel(self, signal: str) -> Channel:
        if signal == "fuel_heating_value" and signal not in self.channels:
            return Channel(signal, (), "MJ/kg", 1e6)
        return self.channels.get(signal) or Channel(signal, (), "")


def read_unit(path: PathName, needs_baseline: bool = True) -> UnitFile:
    """Read and check a unit file (docs/unit-file.md)."""
    path = Path(path)
    if not path.exists() or path.is_dir() or path.suffix.lower() in DATA_SUFFIXES - {".txt"}:
        cause = "this is not a unit file" if path.exists() else "no such file"
        raise InputError(f"{path}: {cause}. Name the unit's TOML file, or draft one with: gaspath init DATA")
    keys = read_toml(path, UnitKeys)
    if needs_baseline and keys.baseline is None:
        raise InputError(f"{path}: baseline: this is missing. Add it.")
    try:
        return _build(path, keys)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: {error}") from error


def _build(path: Path, keys: UnitKeys) -> UnitFile:
    zone = zone_named(keys.time.zone)
    with _at("fuel"):
        fuel, scales = read_fuel(keys.fuel)
        dated = {to_micros(_aware(row.start, zone)): scales.lower(row) or 0.0 for row in keys.fuel.heating_values}
        for value in filter(None, [fuel.lower_heating_value, *dated.values()]):
            _check_range("fuel_heating_value", value)
        if dated and "fuel_heating_value" in keys.signals:
            raise ValueError("give heating_values here or fuel_heating_value in [signals], not both.")
    maker = ChannelMaker(_sheet(keys.engine, scales), scales, path.parent, keys.ring.signal if keys.ring else None)
    channels, constants = _signals(keys.signals, maker)
    signals = (*channels, *(["fuel_heating_value"] if dated else []))
    with _at("baseline"):
        baseline = _period(keys.baseline, zone) if keys.baseline else _NO_BASELINE
    with _at("reference"):
        _check_range("ambient_temperature", keys.reference.temperature)
        _check_range("ambient_pressure", keys.reference.pressure)
    with _at("guarantee"):
        guarantee = read_guarantee(keys.guarantee, keys.reference, maker.sheet, scales) if keys.guarantee else None
        if guarantee:
            _check_range("ambient_temperature", guarantee.weather.temperature)
            _check_range("ambient_pressure", guarantee.weather.pressure)
    curves: dict[str, Curve] = {}
    for condition, table in keys.curves:
        with _at(f"curves.{condition}"):
            curves |= {condition: read_curve(condition, table, maker.sheet)} if table else {}
    reviews = sorted(_reviews(keys, signals, zone), key=lambda review: review.remark.time)
    work = [*_maintenance(keys, signals, zone), *_replacements(reviews)]
    unit = Unit(
        name=keys.name or (path.resolve().parent.name if path.stem == "unit" else path.stem),
        sheet=maker.sheet,
        fuel=fuel,
        baseline=baseline,
        signals=signals,
        constants=constants,
        exclusions=tuple(_exclusions(keys, signals, zone)),
        maintenance=tuple(sorted(work, key=lambda entry: entry.time)),
        costs=_costs(keys.costs, scales),
        limits=Limits(**keys.limits.model_dump()),
        reference=Reference(**keys.reference.model_dump()),
        zone=zone_label(keys.time.zone),
        computed=tuple(name for name in channels if _is_computed(name, keys.signals[name])),
        plant_units={name: PlantUnit(channel.unit, channel.scale) for name, channel in channels.items()},
        ring=_ring(keys, channels),
        model=keys.engine.model,
        steam_turbine=_steam_power(keys),
        guarantee=guarantee,
        curves=curves,
        reviews=tuple(reviews),
    )
    overrides = tuple(_file_channels(number, entry, keys, maker) for number, entry in enumerate(keys.files, 1))
    unit_file = UnitFile(path, unit, keys, channels, overrides, dict(sorted(dated.items())))
    for place, column, values in unit_file.switches:
        if not values and unit_file.state_columns[column] is States.WORDS:
            raise InputError(f'{place}: {quoted(column)} holds words. Say which mean on, as in values = ["Wash"].')
    return unit_file


def _sheet(keys: EngineKeys, fuel: FuelScales) -> DataSheet:
    efficiency = 1 / keys.heat_rate if keys.heat_rate else keys.efficiency or 0.0
    as_written = {name: value for name, value in keys if name not in ("model", "efficiency", "heat_rate", "basis")}
    return DataSheet(efficiency=efficiency * (fuel.heat_ratio if keys.basis == "higher" else 1), **as_written)


def _steam_power(keys: UnitKeys) -> float | None:
    if keys.steam_turbine is None:
        return None
    power = keys.steam_turbine.power / keys.steam_turbine.gas_turbines
    if not _STEAM_SHARES[0] < (share := power / keys.engine.power) < _STEAM_SHARES[1]:
        raise InputError(
            f"steam_turbine: one engine's exhaust does not give {share:.3g} times its own power. Give the rating "
            "without duct firing, and gas_turbines if several share the steam turbine."
        )
    return power


def _is_computed(signal: str, keys: SignalKeys) -> bool:
    return signal in COMPUTED_BY_DEFAULT if keys.computed is None else keys.computed


def _ring(keys: UnitKeys, channels: dict[str, Channel]) -> Ring | None:
    counts = {name: len(channel.columns) for name, channel in channels.items()}
    if keys.ring is None:
        return next(
            (Ring(name, columns=channels[name].columns) for name in RINGS if counts.get(name, 0) >= SMALLEST_RING), None
        )
    with _at("ring.signal"):
        signal = _check_logged(keys.ring.signal, tuple(channels))
        if signal in SIGNALS and SIGNALS[signal].quantity != "temperature":
            raise ValueError(f"{quoted(signal)} is not a temperature.")
        if counts[signal] < SMALLEST_RING:
            raise ValueError(
                f"a ring needs {SMALLEST_RING} columns or more, and {quoted(signal)} has {counts[signal]}."
            )
    chart = tuple(sorted((point.power, point.degrees) for point in keys.ring.swirl))
    return Ring(signal, keys.ring.combustors, chart, keys.ring.allowable_spread, channels[signal].columns)


def _signals(table: dict[str, SignalKeys], maker: ChannelMaker) -> tuple[dict[str, Channel], dict[str, float]]:
    channels, constants, used = {}, {}, dict[str, str]()
    for signal, keys in table.items():
        with _at(f"signals.{toml_key(signal)}"):
            channel = maker.make(signal, keys)
            if keys.value is None:
                channels[signal] = channel
            elif channel.gauge:
                raise ValueError("a fixed value must be an absolute pressure.")
            else:
                constants[signal] = _check_range(signal, keys.value * channel.scale + channel.offset)
            if channel.gauge and "ambient_pressure" not in table:
                raise ValueError("a gauge pressure needs ambient_pressure in [signals], as a column or a value.")
            for column in channel.columns:
                # One inlet thermometer or barometer may well stand for the ambient one too.
                if column in used and not (used[column] + signal).count("ambient_") == 1:
                    raise ValueError(f"{quoted(column)} is already the column of {used[column]}.")
                used[column] = signal
    if not any(channel.columns for channel in channels.values()):
        raise InputError('signals: no signal has a column. Add some, such as power = { column = "MW", unit = "MW" }.')
    return channels, constants


def _file_channels(number: int, entry: FileKeys, keys: UnitKeys, maker: ChannelMaker) -> dict[str, Channel]:
    channels = {}
    for signal, spelling in entry.units.items():
        with _at(f"files[{number}].units.{toml_key(signal)}"):
            _check_logged(signal, tuple(name for name, item in keys.signals.items() if item.column or item.columns))
            usual = maker.make(signal, keys.signals[signal])
            change: dict[str, object] = {"unit": spelling, "gauge": None}
            try:
                channels[signal] = maker.make(signal, keys.signals[signal].model_copy(update=change))
            except ValueError:  # this unit does not say gauge or absolute, so it is as in the other files
                change["gauge"] = usual.gauge if signal.endswith("_pressure") else None
                channels[signal] = maker.make(signal, keys.signals[signal].model_copy(update=change))
    return channels


def _exclusions(keys: UnitKeys, signals: tuple[str, ...], zone: tzinfo) -> Iterator[Exclusion]:
    for number, entry in enumerate(keys.exclude, 1):
        with _at(f"exclude[{number}]"):
            period = _period(entry, zone)
            names = [_check_logged(signal, signals) for signal in entry.signal]
        yield from [Exclusion(period, name) for name in names] or [Exclusion(period)]


def _maintenance(keys: UnitKeys, signals: tuple[str, ...], zone: tzinfo) -> Iterator[Maintenance]:
    for number, entry in enumerate(keys.maintenance, 1):
        with _at(f"maintenance[{number}]"):
            signal = _check_logged(entry.signal, signals) if entry.signal else None
        yield Maintenance(_aware(entry.time, zone), entry.kind, signal)


def _reviews(keys: UnitKeys, signals: tuple[str, ...], zone: tzinfo) -> Iterator[Review]:
    for number, entry in enumerate(keys.review, 1):
        start, time = _aware(entry.start, zone), _aware(entry.time, zone)
        end, sensor, replaced = entry.end and _aware(entry.end, zone), None, None
        with _at(f"review[{number}]"):
            if end and end < start:
                raise ValueError("end must not be before start.")
            if entry.reason == "sensor_replaced":
                sensor = _check_logged(entry.sensor or entry.signal or "", signals)
                replaced = _aware(entry.replaced or time, zone)
        yield Review(
            Remark(entry.action, time, entry.by, entry.note, entry.reason),
            entry.finding,
            start,
            end,
            sensor=sensor,
            replaced=replaced,
            **entry.model_dump(include={"signal", "column", "combustor", "id", "size_pct", "size_k"}),
        )


def _replacements(reviews: list[Review]) -> Iterator[Maintenance]:
    """To dismiss a finding because its sensor was replaced is also to log that work."""
    for thread in by_finding(reviews):
        for review in decisions(thread):
            if review.replaced:
                yield Maintenance(review.replaced, "sensor_replaced", review.sensor)


def _costs(keys: CostKeys, fuel: FuelScales) -> Costs:
    offers = ((keys.fuel_per_gj, 1.0), (keys.fuel_per_mmbtu, _GJ_PER_MMBTU), (keys.fuel_per_mwh, _GJ_PER_MWH))
    basis = fuel.heat_ratio if keys.fuel_basis == "higher" else 1.0
    price = next((price / gigajoules * basis for price, gigajoules in offers if price is not None), None)
    return Costs(keys.currency, price, keys.power_per_mwh, keys.co2_per_tonne, keys.wash, keys.wash_outage_hours)


def _aware(moment: datetime, zone: tzinfo) -> datetime:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _period(keys: PeriodKeys, zone: tzinfo) -> Period:
    period = Period(_aware(keys.start, zone), _aware(keys.end, zone))
    if period.end <= period.start:
        raise ValueError("end must be after start. A date alone means the midnight at which that day begins.")
    return period


def _check_logged(signal: str, signals: tuple[str, ...]) -> str:
    if signal not in signals:
        raise ValueError(f"{quoted(signal)} is not a logged signal. {suggestion(signal, signals)}")
    return signal


def _check_range(signal: str, value: float) -> float:
    known = SIGNALS[signal]
    if not known.lowest <= value <= known.highest or np.isnan(value):
        raise ValueError(f"no {known.label} has this value. Check the number and its unit.")
    return value
