"""Estimates a data sheet from base-load rows, and proposes a baseline."""

from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import DAY, HOUR
from gaspath.domain.sheet import DISTILLATE_HEATING_VALUE, ISO_TEMPERATURE
from gaspath.domain.units import ATMOSPHERE
from gaspath.io.unit_file.drafting.guesses import Guesser

# How a typical engine at base load changes with each kelvin of inlet temperature, as a share; and whether the
# signal is in proportion to the barometer.
_LAPSE = {
    "power": (-0.0065, True),
    "fuel_flow": (-0.0045, True),
    "liquid_fuel_flow": (-0.0045, True),
    "air_flow": (-0.0038, True),
    "exhaust_flow": (-0.0038, True),
    "compressor_exit_pressure": (-0.0038, True),
    "exhaust_temperature": (0.0008, False),
}
_BASELINE_DAYS, _BASELINE_HOURS = 28, 400


class SheetEstimate(NamedTuple):
    """In SI units. What the export cannot tell is None."""

    power: float | None
    efficiency: float
    efficiency_measured: bool
    typical_efficiency: float
    pressure_ratio: float | None
    exhaust_temperature: float | None
    exhaust_flow: float | None
    guide_vanes: bool
    speeds: dict[str, float]


def estimate_sheet(guesser: Guesser) -> SheetEstimate:
    iso = {signal: _at_iso(guesser, signal) for signal in _LAPSE if signal in guesser.guesses}
    base = _base_load(guesser, iso)
    rated = {signal: value for signal, values in iso.items() if (value := _median(values[base]))}
    ratio = rated["compressor_exit_pressure"] / ATMOSPHERE if "compressor_exit_pressure" in rated else None
    burnt = {"fuel_flow": guesser.heating_value, "liquid_fuel_flow": DISTILLATE_HEATING_VALUE}
    heats = [iso[signal][base] * value for signal, value in burnt.items() if signal in iso]
    heat = (_median(np.sum(heats, axis=0)) if heats else None) or 0.0
    measured = bool(heat and 0.15 < rated.get("power", 0) / heat < 0.48)
    typical = _typical_efficiency(rated.get("power", 25e6), ratio or 15)
    efficiency = rated["power"] / heat if measured else typical
    speeds = {name: _median(guesser.si(name)[base]) for name in guesser.guesses if name.endswith("speed")}
    return SheetEstimate(
        power=rated.get("power") or heat * efficiency or None,
        efficiency=efficiency,
        efficiency_measured=measured,
        typical_efficiency=typical,
        pressure_ratio=ratio,
        exhaust_temperature=rated.get("exhaust_temperature"),
        exhaust_flow=rated.get("exhaust_flow") or 1.02 * rated.get("air_flow", 0) or None,
        guide_vanes="guide_vane_position" in guesser.guesses or _stays_hot(iso, guesser.loaded),
        speeds={name: speed for name, speed in speeds.items() if speed and guesser.guesses[name].measure.name != "%"},
    )


def propose_baseline(time: IntArray, loaded: BoolArray) -> tuple[int, int]:
    """Four weeks from the first run; more if it ran little, less if that would leave nothing to diagnose."""
    hours = np.unique((time[loaded] if loaded.any() else time) // HOUR) * HOUR
    start = int(hours[0]) // DAY * DAY
    enough = int(hours[min(_BASELINE_HOURS, len(hours) - 1)])
    end = min(max(start + _BASELINE_DAYS * DAY, enough), int(hours[len(hours) // 2]))
    return start, max(-(-end // DAY) * DAY, start + DAY)


def _median(values: FloatArray) -> float | None:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None


def _inlet_temperature(guesser: Guesser) -> FloatArray:
    for signal in ("compressor_inlet_temperature", "ambient_temperature"):
        if signal in guesser.guesses:
            return guesser.si(signal)
    return np.full(len(guesser.loaded), ISO_TEMPERATURE)


def _at_iso(guesser: Guesser, signal: str) -> FloatArray:
    lapse, by_pressure = _LAPSE[signal]
    warmth = np.clip(_inlet_temperature(guesser) - ISO_TEMPERATURE, -60, 60)
    return guesser.si(signal) / (1 + lapse * warmth) * (ATMOSPHERE / guesser.barometer if by_pressure else 1)


def _base_load(guesser: Guesser, iso: dict[str, FloatArray]) -> BoolArray:
    """The most loaded rows, near 15 degC if there are enough, so that the typical lapse rates matter little."""
    load = next((iso[name] for name in ("power", "fuel_flow", "compressor_exit_pressure") if name in iso), None)
    if load is None or not (rows := guesser.loaded & np.isfinite(load)).any():
        return guesser.loaded
    # The engine is least worn at the start, so the first part will do if it reaches nearly the same load.
    early = rows & (np.cumsum(rows) <= rows.sum() / 4)
    if early.sum() >= 400 and np.quantile(load[early], 0.98) > 0.93 * np.quantile(load[rows], 0.98):
        rows = early
    base: BoolArray = rows & (load >= np.quantile(load[rows], 0.95)) & (load <= np.quantile(load[rows], 0.998))
    mild = base & (np.abs(_inlet_temperature(guesser) - ISO_TEMPERATURE) < 5)
    return mild if mild.sum() >= 20 else base if base.any() else rows


def _typical_efficiency(power: float, pressure_ratio: float) -> float:
    return float(np.clip(0.355 * (pressure_ratio / 15) ** 0.22 * min(power / 100e6, 1) ** 0.035, 0.2, 0.43))


def _stays_hot(iso: dict[str, FloatArray], loaded: BoolArray) -> bool:
    """Without guide vanes the exhaust cools by some 40 % of its temperature from full load to none."""
    if "power" not in iso or "exhaust_temperature" not in iso:
        return False
    rows = loaded & np.isfinite(iso["power"] + iso["exhaust_temperature"])
    load, heat = iso["power"][rows], iso["exhaust_temperature"][rows]
    if len(load) < 20 or np.std(load) < 0.02 * np.mean(load):
        return False
    return bool(np.polyfit(load / load.mean(), heat / heat.mean(), 1)[0] < 0.12)
