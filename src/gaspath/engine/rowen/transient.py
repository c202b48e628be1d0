"""Runs Rowen's dynamic model of a single-shaft gas turbine through a schedule."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.engine.rowen.blocks import RowenInputs, RowenMachine
from gaspath.engine.rowen.sequencing import PROTECTIONS
from gaspath.engine.rowen.stepping import HISTORY, TICK, Sample, integrate

CONTROLS = ("speed", "temperature", "acceleration", "fuel limit", "sequencer")  # by the `control` signal
LONGEST = 62 * 86_400.0  # seconds, of a schedule
MOST_SAMPLES = 5_000_000  # about half a gigabyte of results
_SHORTEST_LAG = 0.01  # seconds: five ticks, so that a step can resolve it
_LONGEST_DELAY = HISTORY * TICK - 0.1  # seconds; leaves room for the step being taken
_USUAL_RANGE = (-2.0, 2.0)  # per unit, of any input that is not listed here
_INPUT_RANGES = {
    "set_point": (-1.0, 2.5),
    "island_load": (0.0, 2.0),
    "grid_speed": (0.8, 1.2),
    "ambient_temperature": (210.0, 340.0),
    "air_supply": (0.1, 2.0),
}


@dataclass(frozen=True)
class RowenSchedule:
    """What acts on the machine over time, in straight lines between moments. It starts from a steady state."""

    times: tuple[float, ...]
    inputs: tuple[RowenInputs, ...]

    @classmethod
    def starting(cls, **inputs: float) -> Self:
        """Begin at time 0, with the fields of `RowenInputs` that differ from its defaults."""
        return cls((0.0,), (RowenInputs(**inputs),))

    def ramp(self, time: float, **changes: float) -> Self:
        """Reach these values at this time. With no values, hold until then."""
        if not self.times[-1] <= time <= LONGEST:
            raise InputError(f"A schedule runs forwards for at most 62 days; {time:g} s follows {self.times[-1]:g} s.")
        return type(self)((*self.times, float(time)), (*self.inputs, self.inputs[-1]._replace(**changes)))

    def step(self, time: float, **changes: float) -> Self:
        """Hold until this time, then jump to these values."""
        return self.ramp(time).ramp(time, **changes)


@dataclass(frozen=True)
class Transient:
    time: FloatArray  # seconds
    signals: dict[str, FloatArray]  # the fields of Sample: per unit, or kelvin
    tripped: float | None  # when
    protection: str | None  # which of PROTECTIONS acted


def run(schedule: RowenSchedule, machine: RowenMachine | None = None, interval: float = 0.1) -> Transient:
    """Simulate to the end of the schedule, with a sample every `interval` seconds."""
    machine = _checked(machine or RowenMachine())
    inputs = np.array([*schedule.inputs, schedule.inputs[-1]], dtype=float)
    _check_inputs(inputs)
    if not TICK <= interval <= LONGEST:
        raise InputError(f"The interval between samples must be at least {TICK} s, not {interval:g}.")
    stride = round(interval / TICK)
    ticks = [round(time / TICK) for time in schedule.times]
    samples = ticks[-1] // stride + 1
    if samples > MOST_SAMPLES:
        raise InputError(f"That is {samples:,} samples, and the limit is {MOST_SAMPLES:,}. Lengthen the interval.")
    table, tripped, protection = integrate(machine, np.array([*ticks, ticks[-1] + 1]), inputs, samples, stride)
    time = np.arange(samples, dtype=np.float64) * (stride * TICK)
    signals = dict(zip(Sample._fields, table.T, strict=True))
    if math.isnan(tripped):
        return Transient(time, signals, None, None)
    return Transient(time, signals, tripped, PROTECTIONS[protection])


@lru_cache(maxsize=16)
def _checked(machine: RowenMachine) -> RowenMachine:
    for name, value in zip(RowenMachine._fields, machine, strict=True):
        if math.isnan(value):
            raise InputError(f"The machine's {name} is not a number.")
        if name.endswith(("_lag", "_reset", "rotor_time", "start_time")) and value < _SHORTEST_LAG:
            raise InputError(f"The machine's {name} must be at least {_SHORTEST_LAG} s, not {value:g}.")
        if name.endswith(("droop", "_capacity", "closed_air", "rated_ambient", "torque_per_fuel")) and value <= 0:
            raise InputError(f"The machine's {name} must be above zero, not {value:g}.")
    delays = (machine.combustion_delay, machine.exhaust_delay)
    if min(delays) < 0 or sum(delays) > _LONGEST_DELAY:
        raise InputError(f"The machine's delays must lie between 0 and {_LONGEST_DELAY:.1f} s together.")
    if machine.premix_below > machine.premix_above:
        raise InputError("The machine's premix_below must not exceed its premix_above.")
    return RowenMachine._make(map(float, machine))  # so that one compiled version serves whole numbers too


def _check_inputs(inputs: FloatArray) -> None:
    for name, least, most in zip(
        RowenInputs._fields, inputs.min(axis=0).tolist(), inputs.max(axis=0).tolist(), strict=True
    ):
        low, high = _INPUT_RANGES.get(name, _USUAL_RANGE)
        if not low <= least <= most <= high:
            unit = "K" if name == "ambient_temperature" else "per unit"
            wrong = most if low <= least else least
            raise InputError(f"The {name.replace('_', ' ')} must lie from {low:g} to {high:g} {unit}, not {wrong:g}.")
