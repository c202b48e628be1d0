"""Seeded gas turbine trips of known cause, from Rowen's model, as signal traces.

Speed, load, fuel, valves, vanes and exhaust temperature come from the model. The other signals are simple, assumed
functions of its state and of the fault (see docs/dynamics.md).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import GaspathError, InputError
from gaspath.engine.rowen.blocks import RUNNING, RowenInputs, RowenMachine
from gaspath.engine.rowen.transient import RowenSchedule, Transient, run

_DURATION = 180.0
_INTERVAL = 0.1
_AFTERMATH = 30.0  # at least this long is recorded after the trip
_DRAWS = 200


class AlarmLimit(NamedTuple):
    tag: str
    signal: str
    high: bool
    limit: float
    deadband: float


ALARM_LIMITS = (
    AlarmLimit("SPEED_HI", "speed", True, 1.02, 0.005),
    AlarmLimit("SPEED_HIHI", "speed", True, 1.08, 0.005),
    AlarmLimit("SPEED_LO", "speed", False, 0.97, 0.005),
    AlarmLimit("LOAD_LO", "load", False, 0.4, 0.03),
    AlarmLimit("LOAD_HI", "load", True, 1.03, 0.03),
    AlarmLimit("FUEL_FLOW_LO", "fuel_flow", False, 0.5, 0.03),
    AlarmLimit("FUEL_FLOW_HI", "fuel_flow", True, 1.02, 0.03),
    AlarmLimit("MAIN_VALVE_HI", "main_valve", True, 0.7, 0.03),
    AlarmLimit("PILOT_VALVE_HI", "pilot_valve", True, 0.8, 0.05),
    AlarmLimit("GAS_PRESSURE_LO", "gas_pressure", False, 0.88, 0.02),
    AlarmLimit("EXHAUST_TEMP_HI", "exhaust_temperature", True, 793.0, 4.0),
    AlarmLimit("EXHAUST_TEMP_LO", "exhaust_temperature", False, 745.0, 4.0),
    AlarmLimit("EXHAUST_SPREAD_HI", "exhaust_spread", True, 45.0, 6.0),
    AlarmLimit("COMBUSTOR_PULSATION_HI", "combustor_pulsation", True, 2.2, 0.4),
    AlarmLimit("FLAME_LO", "flame_intensity", False, 0.3, 0.1),
    AlarmLimit("DISCHARGE_PRESSURE_LO", "discharge_pressure", False, 0.62, 0.02),
    AlarmLimit("VANE_DEVIATION_HI", "vane_deviation", True, 0.1, 0.03),
    AlarmLimit("VIBRATION_HI", "vibration", True, 2.0, 0.3),
    AlarmLimit("BREAKER_OPEN", "breaker", False, 0.5, 0.1),
)

_NOISE = {
    "speed": 0.0003,
    "load": 0.003,
    "fuel_flow": 0.003,
    "main_valve": 0.003,
    "pilot_valve": 0.003,
    "guide_vanes": 0.003,
    "gas_pressure": 0.004,
    "exhaust_temperature": 0.7,
    "exhaust_spread": 1.0,
    "combustor_pulsation": 0.07,
    "flame_intensity": 0.015,
    "discharge_pressure": 0.002,
    "vane_deviation": 0.004,
    "vibration": 0.05,
    "breaker": 0.0,
}


@dataclass(frozen=True)
class Trip:
    cause: str
    time: FloatArray  # seconds
    signals: dict[str, FloatArray]  # per unit, or kelvin
    onset: float
    tripped: float
    protection: str


def _lean_blowout(steady: RowenSchedule, onset: float, rng: np.random.Generator) -> RowenSchedule:
    """The pilot loses its hold, or load is shed faster than the guide vanes can follow."""
    if rng.random() < 0.6:
        return steady.ramp(onset + rng.uniform(10, 60), pilot_supply=rng.uniform(0.0, 0.3))
    weakened = onset + rng.uniform(2, 10)
    shed = steady.ramp(weakened, pilot_supply=rng.uniform(0.5, 0.9))
    return shed.ramp(weakened + rng.uniform(0.5, 4), set_point=rng.uniform(0.45, 0.55))


def _load_rejection(steady: RowenSchedule, onset: float, rng: np.random.Generator) -> RowenSchedule:
    """The breaker opens and the fuel valve sticks part open."""
    return steady.step(onset, on_grid=0, set_point=0, valve_offset=rng.uniform(0.2, 0.6))


def _fuel_supply_loss(steady: RowenSchedule, onset: float, rng: np.random.Generator) -> RowenSchedule:
    return steady.ramp(onset + rng.uniform(2, 50), fuel_supply=rng.uniform(0.0, 0.2))


def _fuel_valve_runaway(steady: RowenSchedule, onset: float, rng: np.random.Generator) -> RowenSchedule:
    return steady.ramp(onset + rng.uniform(2, 30), valve_offset=rng.uniform(0.7, 1.4))


def _compressor_surge(steady: RowenSchedule, onset: float, rng: np.random.Generator) -> RowenSchedule:
    """Rotating stall, then the flow collapses."""
    stalled = onset + rng.uniform(1, 15)
    stall = steady.ramp(stalled, air_supply=rng.uniform(0.9, 0.98))
    return stall.ramp(stalled + rng.uniform(0.2, 1), air_supply=rng.uniform(0.35, 0.6))


def _guide_vane_failure(steady: RowenSchedule, onset: float, rng: np.random.Generator) -> RowenSchedule:
    """The vanes run open, which leans the flame. (If they run shut, temperature control rides it out.)"""
    return steady.ramp(onset + rng.uniform(0.5, 8), vane_offset=rng.uniform(0.7, 1.0))


_FAULTS: dict[str, Callable[[RowenSchedule, float, np.random.Generator], RowenSchedule]] = {
    "lean_blowout": _lean_blowout,
    "load_rejection": _load_rejection,
    "fuel_supply_loss": _fuel_supply_loss,
    "fuel_valve_runaway": _fuel_valve_runaway,
    "compressor_surge": _compressor_surge,
    "guide_vane_failure": _guide_vane_failure,
}
CAUSES = tuple(_FAULTS)


def simulate_trip(cause: str, seed: int) -> Trip:
    """One trip from premixed running. A draw that the controls ride through is drawn again."""
    if cause not in _FAULTS:
        raise InputError(f'"{cause}" is not a simulated cause of trips. Choose from: {", ".join(CAUSES)}.')
    rng = np.random.default_rng([seed, CAUSES.index(cause)])
    for _ in range(_DRAWS):
        onset = round(rng.uniform(20, 40), 1)
        steady = RowenSchedule.starting(set_point=rng.uniform(0.55, 0.95), ambient_temperature=rng.uniform(273, 303))
        schedule = _FAULTS[cause](steady.ramp(onset), onset, rng).ramp(_DURATION)
        machine = RowenMachine(
            rotor_time=rng.uniform(12, 18), vane_lag=rng.uniform(2, 4), premix_blowout=rng.uniform(0.66, 0.74)
        )
        result = run(schedule, machine, _INTERVAL)
        if result.tripped and result.protection and result.tripped < _DURATION - _AFTERMATH:
            signals = _instruments(result, schedule, machine, rng)
            return Trip(cause, result.time, signals, onset, result.tripped, result.protection)
    raise GaspathError(f"No draw of {cause} tripped the unit.")


def simulate_trips(count: int, seed: int) -> list[Trip]:
    """Trips of each cause in turn."""
    seeds = np.random.default_rng(seed).integers(2**62, size=count)
    return [simulate_trip(CAUSES[index % len(CAUSES)], int(own)) for index, own in enumerate(seeds)]


def _instruments(
    result: Transient, schedule: RowenSchedule, machine: RowenMachine, rng: np.random.Generator
) -> dict[str, FloatArray]:
    model = result.signals
    columns = zip(RowenInputs._fields, np.array(schedule.inputs, dtype=float).T, strict=True)
    inputs = {name: np.interp(result.time, schedule.times, column) for name, column in columns}
    lit = model["mode"] == RUNNING
    leanness = np.clip(1 - np.nan_to_num(model["blowout_margin"], nan=1.0) / 0.15, 0, 1)
    stall = (1 - inputs["air_supply"]) * model["speed"] ** 2
    air = (machine.closed_air + (1 - machine.closed_air) * model["guide_vanes"]) * inputs["air_supply"]
    # How strongly each symptom shows differs from trip to trip, so that some alarms stay silent.
    spread, pulsation, vibration = rng.lognormal(0, 0.4, 3)
    signals = {name: model[name] for name in ("speed", "load", "fuel_flow", "main_valve", "pilot_valve", "guide_vanes")}
    signals |= {
        "gas_pressure": inputs["fuel_supply"],
        "exhaust_temperature": model["thermocouple_temperature"],
        "exhaust_spread": 20 + spread * (55 * leanness + 70 * stall),
        "combustor_pulsation": lit * (1 + pulsation * (2.5 * leanness + 4 * stall)),
        "flame_intensity": lit * (1 - 0.8 * leanness**3),
        "discharge_pressure": air * model["speed"] ** 2 * (0.72 + 0.28 * model["fuel_flow"]),
        "vane_deviation": np.abs(inputs["vane_offset"] * (model["guide_vanes"] - model["guide_vanes"][0])) * lit,
        "vibration": model["speed"] + vibration * (8 * stall + 12 * np.maximum(model["speed"] - 1, 0)),
        "breaker": 1.0 * (lit & (inputs["on_grid"] > 0.5)),
    }
    return {name: values + rng.normal(0, _NOISE[name], len(values)) for name, values in signals.items()}
