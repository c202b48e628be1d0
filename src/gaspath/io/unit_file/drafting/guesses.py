"""Guesses each signal's unit from its heading or, failing that, from the size of its readings."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.sheet import DISTILLATE_HEATING_VALUE, ISO_TEMPERATURE
from gaspath.domain.signals import SIGNALS
from gaspath.domain.units import ATMOSPHERE, Measure, find_measure
from gaspath.io.unit_file.channels import LIQUID_DENSITIES
from gaspath.io.unit_file.fuel_keys import AIR_MOLAR_MASS
from gaspath.io.unit_file.schema import measure_named

HEATING_VALUE = 48e6  # J/kg, of a usual natural gas
SPECIFIC_GRAVITY = 0.6
_EFFICIENCY = 0.33  # of a usual engine
_SPECIFIC_WORK = 310e3  # J for each kg of air
_INJECTION = {"water_injection_flow": 0.8, "steam_injection_flow": 1.4}  # kg for each of fuel, as usual against NOx

_METRIC = {
    "pressure": ("bar", "kPa", "MPa", "Pa"),
    "draught": ("mbar", "kPa", "mmH2O", "Pa"),
    "mass_flow": ("kg/s", "t/h", "kg/h"),
}
_CUSTOMARY = {"pressure": ("psi",), "draught": ("inH2O",), "mass_flow": ("lb/s", "kpph", "lb/h")}


class Guess(NamedTuple):
    measure: Measure
    from_heading: bool
    gauge: bool | None = False  # None where nothing tells
    why_gauge: str = ""


@dataclass
class Guesser:
    """Works through the signals in an order that lets each lean on those before it."""

    logged: dict[str, FloatArray]
    headings: dict[str, str | None]
    burns_liquid: bool = False  # as its main fuel
    guesses: dict[str, Guess] = field(default_factory=dict)
    loaded: BoolArray = field(init=False)
    stopped: BoolArray = field(init=False)

    def __post_init__(self) -> None:
        # Neither units nor rating are known yet, so one signal is judged against its own top.
        signs = ("power", "fuel_flow", "compressor_exit_pressure", "gas_generator_speed", "exhaust_temperature")
        load = self.logged[next((name for name in signs if name in self.logged), next(iter(self.logged)))]
        top = np.nanquantile(load, 0.99)
        self.loaded, self.stopped = load > 0.3 * top, load < 0.01 * top
        first: tuple[str, ...] = (
            "ambient_pressure",
            "exhaust_temperature",
            "ambient_temperature",
            "power",
            "compressor_exit_pressure",
        )
        first += ("fuel_heating_value", "fuel_flow")
        for signal in sorted(self.logged, key=lambda name: first.index(name) if name in first else len(first)):
            self.guesses[signal] = self._guess(signal)

    def si(self, signal: str) -> FloatArray:
        """A pressure that may be either is taken as gauge."""
        measure, _, gauge, _ = self.guesses[signal]
        values = self.logged[signal] * _scale(signal, measure) + measure.offset
        if signal == "compressor_inlet_pressure" and gauge:  # a depression, logged with either sign
            values = -np.abs(values)
        return values if gauge is False else values + self.barometer

    @property
    def barometer(self) -> float:
        reading = self.usual(self.si("ambient_pressure")) if "ambient_pressure" in self.guesses else ATMOSPHERE
        possible = SIGNALS["ambient_pressure"]
        return reading if possible.lowest <= reading <= possible.highest else ATMOSPHERE

    @property
    def pressure_ratio(self) -> float:
        known = "compressor_exit_pressure" in self.guesses
        return max(self.usual(self.si("compressor_exit_pressure")) / self.barometer, 2) if known else 15.0

    @property
    def heating_value(self) -> float:
        """Of the main fuel, in J/kg."""
        if "fuel_heating_value" in self.guesses:
            return self.usual(self.si("fuel_heating_value"))
        return DISTILLATE_HEATING_VALUE if self.burns_liquid else HEATING_VALUE

    def usual(self, values: FloatArray) -> float:
        """The median under load."""
        loaded = values[self.loaded & ~np.isnan(values)]
        return float(np.nanmedian(loaded if len(loaded) else values))

    def _guess(self, signal: str) -> Guess:
        quantity, written = SIGNALS[signal].quantity, self.headings.get(signal)
        if quantity == "flag":
            return Guess(Measure("", 1.0), True)
        stated = written and (
            find_measure(quantity, written) or (quantity == "speed" and find_measure("fraction", written))
        )
        if signal in ("exhaust_pressure", "compressor_inlet_pressure"):
            return self._near_barometer(signal, stated or None)
        measure = stated or self._by_size(signal, quantity, abs(self.usual(self.logged[signal])))
        if signal not in ("compressor_exit_pressure", "interturbine_pressure"):
            return Guess(measure, bool(stated))
        if measure.gauge is not None:
            return Guess(measure, True, measure.gauge)
        resting = self.logged[signal][self.stopped & ~np.isnan(self.logged[signal])] * measure.scale / self.barometer
        level = float(np.median(resting)) if len(resting) >= 3 else np.nan
        if abs(level - 1) < 0.15:
            return Guess(measure, bool(stated), False, "it reads one atmosphere at rest")
        # An exact zero may be what the logger writes for any signal at rest.
        if abs(level) < 0.15 and resting.any():
            return Guess(measure, bool(stated), True, "it reads zero at rest")
        return Guess(measure, bool(stated), None)

    def _near_barometer(self, signal: str, stated: Measure | None) -> Guess:
        readings = self.logged[signal][self.loaded & ~np.isnan(self.logged[signal])]
        usual = self.usual(self.logged[signal])
        absolute = stated or _nearest(signal, usual, self.barometer, ("kPa", "mbar", "bar", "psi", "inHg", "Pa", "MPa"))
        steady = not len(readings) or np.ptp(np.quantile(readings, [0.1, 0.9])) < 0.06 * usual
        if absolute.gauge is not None:
            return Guess(absolute, True, absolute.gauge)
        if 0.9 < usual * absolute.scale / self.barometer < 1.1 and steady:
            return Guess(absolute, bool(stated), False, "it is close to the barometer")
        typical = 2500 if signal == "exhaust_pressure" else 900
        measure = stated or _nearest(signal, abs(usual), typical, self._family("draught"))
        return Guess(measure, bool(stated), True, "it is far below the barometer")

    def _family(self, kind: str) -> tuple[str, ...]:
        """Plants keep to one system, more or less."""
        customary = any(guess.measure.name in ("degF", "inHg", "psi", "psia") for guess in self.guesses.values())
        return _CUSTOMARY[kind] if customary else _METRIC[kind]

    def _by_size(self, signal: str, quantity: str, usual: float) -> Measure:
        if quantity == "temperature":
            return measure_named(quantity, self._temperature_scale(signal))
        if quantity == "mass_flow":
            return self._flow_unit(signal)
        if quantity == "speed" and usual < 125:
            return measure_named("fraction", "%") if usual > 65 else measure_named("speed", "Hz")
        typical, names = {
            "ambient_pressure": (98e3, ("mbar", "kPa", "bar", "psi", "inHg", "Pa", "mmHg")),
            "compressor_exit_pressure": (15e5, ("bar", "psi", "kPa", "MPa", "Pa")),
            "interturbine_pressure": (3.5e5, ("bar", "psi", "kPa", "MPa", "Pa")),
            "filter_pressure_drop": (500, self._family("draught")),
            "relative_humidity": (0.12, ("%", "fraction")),
            "power": (20e6, ("MW", "kW", "W")),
            "fuel_heating_value": (HEATING_VALUE, ("MJ/kg", "kJ/kg", "Btu/lb", "Btu/scf", "kcal/kg")),
            "guide_vane_position": (1, ("%" if np.nanmax(self.logged[signal]) > 92 else "deg",)),
        }.get(signal, (1, ("rpm",)))
        return _nearest(signal, usual, typical, names)

    def _temperature_scale(self, signal: str) -> str:
        usual = self.usual(self.logged[signal])
        ambient = next(
            (self.logged[name] for name in self.logged if name.startswith(("ambient_t", "compressor_inlet_t"))), None
        )
        if signal == "exhaust_temperature":
            absolute = ambient is not None and self.usual(ambient) > 200
            return "degC" if usual < 660 else ("K" if usual < 960 else "degR") if absolute else "degF"
        known = [guess.measure.name for name, guess in self.guesses.items() if name.endswith("temperature")]
        if signal in ("ambient_temperature", "compressor_inlet_temperature"):
            hot = np.nanquantile(self.logged[signal], 0.95) > 55
            return "degR" if usual > 400 else "K" if usual > 200 else "degF" if hot or "degF" in known else "degC"
        if signal == "compressor_exit_temperature" and "compressor_exit_pressure" in self.guesses and not known:
            return _nearest(signal, usual, ISO_TEMPERATURE * self.pressure_ratio**0.31, ("degC", "degF")).name
        return known[0] if known else "degC"

    def _flow_unit(self, signal: str) -> Measure:
        # A second fuel or an injection flows only at times.
        logged = np.nan_to_num(self.logged[signal])
        flowing = self.loaded & (logged > 0.2 * np.quantile(logged, 0.999)) & (logged > 0)
        like_fuel = self.guesses["fuel_flow"].measure if "fuel_flow" in self.guesses else None
        by_mass = (like_fuel.name,) if like_fuel and like_fuel.amount == "kg" else ()
        if "power" not in self.guesses or not np.isfinite(self.si("power")[flowing]).any():
            return measure_named("mass_flow", (*by_mass, *self._family("mass_flow"))[0])
        usual, power = float(np.median(logged[flowing])), float(np.nanmedian(self.si("power")[flowing]))
        heat = DISTILLATE_HEATING_VALUE if signal == "liquid_fuel_flow" else self.heating_value
        typical = power / _EFFICIENCY / heat * _INJECTION.get(signal, 1)
        if signal in ("air_flow", "exhaust_flow"):
            typical = power / _SPECIFIC_WORK
        # Injection varies so much between engines that the fuel's unit is the better guide.
        if signal in _INJECTION and by_mass and like_fuel and 0.2 < usual * like_fuel.scale / typical < 3:
            return like_fuel
        measure = _nearest(signal, usual, typical, self._family("mass_flow"))
        if 0.68 < usual * measure.scale / typical < 1.5:
            return measure
        volumes = ("Nm3/h", "MMSCFD", "scfh") if signal == "fuel_flow" and not self.burns_liquid else ()
        return _nearest(signal, usual, typical, (*_METRIC["mass_flow"], *_CUSTOMARY["mass_flow"], *volumes))


def _scale(signal: str, measure: Measure) -> float:
    moles = AIR_MOLAR_MASS * (SPECIFIC_GRAVITY if signal.startswith("fuel") else 1)
    kilograms = {"kg": 1.0, "mol": moles, "m3": LIQUID_DENSITIES.get(signal, LIQUID_DENSITIES["liquid_fuel_flow"])}[
        measure.amount
    ]
    return measure.scale / kilograms if signal == "fuel_heating_value" else measure.scale * kilograms


def _nearest(signal: str, reading: float, typical: float, names: tuple[str, ...]) -> Measure:
    """The unit that brings a reading nearest to what is typical, by ratio."""
    candidates = [measure_named(SIGNALS[signal].quantity, name) for name in names]
    sizes = np.array([abs(reading * _scale(signal, measure) + measure.offset) for measure in candidates])
    return candidates[int(np.argmin(np.abs(np.log(np.maximum(sizes, 1e-30) / typical))))]
