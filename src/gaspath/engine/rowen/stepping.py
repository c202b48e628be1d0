"""Steps Rowen's model through time by Heun's method with adaptive steps, with its sequencing and protection."""

from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import kernel
from gaspath.engine.rowen.blocks import (
    RUNNING,
    SELF_SUSTAINING_SPEED,
    STARTING,
    STOPPED,
    ControllerReadings,
    Delayed,
    Drive,
    RowenMachine,
    RowenState,
    Switches,
    blowout_margin,
    rates,
)

TICK = 0.002  # seconds; steps and delays are whole numbers of ticks
HISTORY = 1024  # ticks of past fuel flow that are kept for the delays
PROTECTIONS = ("flame_loss", "overspeed", "underspeed", "overtemperature", "reverse_power")
_SOUND, _FLAME_LOSS, _OVERSPEED, _UNDERSPEED, _OVERTEMPERATURE, _REVERSE_POWER = -1, 0, 1, 2, 3, 4
_SETTLING_STEPS = 100_000
_TOLERANCE = 3e-4  # per unit, in one step


class Sample(NamedTuple):
    """One row of the result."""

    speed: float
    load: float
    fuel_flow: float
    main_valve: float
    pilot_valve: float
    guide_vanes: float
    exhaust_temperature: float
    thermocouple_temperature: float
    ambient_temperature: float
    blowout_margin: float
    premixed: float
    mode: float
    control: float


_SAMPLE_WIDTH = len(Sample._fields)


class Guard(NamedTuple):
    """What the protection remembers."""

    lean_for: float
    motoring_for: float
    protection: int


@kernel
def integrate(
    machine: RowenMachine, ticks: IntArray, drives: FloatArray, samples: int, stride: int
) -> tuple[FloatArray, float, int]:
    """A sample every `stride` ticks; the time of a trip, or NaN; and its index in PROTECTIONS.

    A step ends at each sample and each corner of the schedule. It is halved until its error is small, and
    until it is a single tick if anything switches within it.
    """
    state, switches = _settle(machine, _drive_at(ticks, drives, 0, 0))
    history, result = np.full(HISTORY, state.fuel), np.empty((samples, _SAMPLE_WIDTH))
    guard, tripped, longest = Guard(0.0, 0.0, _SOUND), np.nan, round(_longest_step(machine) / TICK)
    tick, segment, row, stretch = 0, 0, 0, 1
    while row < samples:
        while ticks[segment + 1] <= tick:
            segment += 1
        drive = _drive_at(ticks, drives, segment, tick)
        first, readings = rates(machine, state, drive, switches, _delayed(machine, history, tick))
        if tick == row * stride:
            for column, value in enumerate(_sample(machine, state, drive, switches, readings)):
                result[row, column] = value
            row += 1

        span = min(stretch, row * stride - tick, ticks[segment + 1] - tick)
        step, drive = span * TICK, _drive_at(ticks, drives, segment, tick + span)
        guess = _moved(state, first, step)
        _remember(history, tick, span, guess.fuel)
        second, readings = rates(machine, guess, drive, switches, _delayed(machine, history, tick + span))
        after = _moved(_moved(state, first, step / 2), second, step / 2)
        guarded = _guarded(machine, after, drive, readings.power, guard, step) if switches.mode == RUNNING else guard
        run = drive.run > 0.5 and guarded.protection == _SOUND
        switched, error = _switched(machine, switches, after.speed, readings.power, run), _error(guess, after)
        if span > 1 and (error > _TOLERANCE or switched != switches):
            stretch = span // 2
            continue

        _remember(history, tick, span, after.fuel)
        tick += span
        if guarded.protection != guard.protection:
            tripped = tick * TICK
        state, switches, guard = after, switched, guarded
        if error < _TOLERANCE / 4:
            stretch = min(2 * stretch, longest)
    return result, tripped, guard.protection


@kernel
def _longest_step(machine: RowenMachine) -> float:
    """The shortest lag: much longer steps would be unstable."""
    return min(machine.governor_lag, machine.valve_lag, machine.fuel_lag, machine.discharge_lag, 0.05)


@kernel
def _error(euler: RowenState, heun: RowenState) -> float:
    """That of Euler's step, which overstates Heun's."""
    flows = max(abs(heun.valves - euler.valves), abs(heun.fuel - euler.fuel), abs(heun.discharge - euler.discharge))
    return max(flows, abs(heun.speed - euler.speed), abs(heun.vanes - euler.vanes), abs(heun.premix - euler.premix))


@kernel
def _remember(history: FloatArray, tick: int, span: int, fuel: float) -> None:
    """Draw a straight line of fuel flow over the ticks of a step."""
    start = history[tick % HISTORY]
    slope = (fuel - start) / span
    for ahead in range(1, span + 1):
        history[(tick + ahead) % HISTORY] = start + slope * ahead


@kernel
def _settle(machine: RowenMachine, drive: Drive) -> tuple[RowenState, Switches]:
    """The steady state under the first drive, found by long steps without the delays."""
    running = drive.run > 0.5
    switches = Switches(RUNNING if running else STOPPED, False)
    load = drive.set_point if drive.on_grid > 0.5 else drive.island_load
    speed = (drive.grid_speed if drive.on_grid > 0.5 else 1.0) if running else 0.0
    fuel = machine.no_load_fuel + load / machine.torque_per_fuel if running else 0.0
    air = drive.ambient_temperature
    state = RowenState(speed, load, load, load, fuel, 0.0, fuel, fuel, air, air, 1.0, 1.0, 0.0)
    step = _longest_step(machine)
    for _ in range(_SETTLING_STEPS):
        change, readings = rates(machine, state, drive, switches, Delayed(state.fuel, state.fuel))
        state = _moved(state, change, step)
        fastest = 0.0
        for rate in change:
            fastest = max(fastest, abs(rate))
        if fastest < 1e-5 or (running and state.speed < machine.underspeed):
            break
        switches = _switched(machine, switches, state.speed, readings.power, running)
    return state, switches


@kernel
def _switched(machine: RowenMachine, switches: Switches, speed: float, power: float, run: bool) -> Switches:
    if not run:
        return Switches(STOPPED, False)
    if switches.mode != RUNNING:
        return Switches(RUNNING if speed >= SELF_SUSTAINING_SPEED else STARTING, False)
    return Switches(RUNNING, power >= (machine.premix_below if switches.premixed else machine.premix_above))


@kernel
def _guarded(machine: RowenMachine, state: RowenState, drive: Drive, power: float, guard: Guard, step: float) -> Guard:
    lean_for = guard.lean_for + step if blowout_margin(machine, state, drive) < 0 else 0.0
    motoring_for = guard.motoring_for + step if power < machine.reverse_power else 0.0
    protection = _SOUND
    if lean_for > machine.blowout_time:
        protection = _FLAME_LOSS
    elif state.speed > machine.overspeed:
        protection = _OVERSPEED
    elif state.speed < machine.underspeed:
        protection = _UNDERSPEED
    elif state.thermocouple > machine.exhaust_limit + machine.overtemperature_gap:
        protection = _OVERTEMPERATURE
    elif motoring_for > machine.reverse_power_time:
        protection = _REVERSE_POWER
    return Guard(lean_for, motoring_for, protection)


@kernel
def _delayed(machine: RowenMachine, history: FloatArray, tick: int) -> Delayed:
    at_flame = tick - int(machine.combustion_delay / TICK + 0.5)
    at_exhaust = at_flame - int(machine.exhaust_delay / TICK + 0.5)
    return Delayed(history[at_flame % HISTORY], history[at_exhaust % HISTORY])


@kernel
def _drive_at(ticks: IntArray, drives: FloatArray, segment: int, tick: int) -> Drive:
    share = (tick - ticks[segment]) / max(ticks[segment + 1] - ticks[segment], 1)

    def at(column: int) -> float:
        return float(drives[segment, column] + share * (drives[segment + 1, column] - drives[segment, column]))

    return Drive(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8), at(9), at(10))


@kernel
def _moved(state: RowenState, change: RowenState, time: float) -> RowenState:
    def moved(value: float, rate: float) -> float:
        return value + time * rate + 1e-30  # a state left to decay would turn denormal, and many times slower

    return RowenState(
        moved(state.speed, change.speed),
        moved(state.governor, change.governor),
        moved(state.temperature_reset, change.temperature_reset),
        moved(state.acceleration, change.acceleration),
        moved(state.valves, change.valves),
        moved(state.pilot, change.pilot),
        moved(state.fuel, change.fuel),
        moved(state.discharge, change.discharge),
        moved(state.shield, change.shield),
        moved(state.thermocouple, change.thermocouple),
        moved(state.vane_reset, change.vane_reset),
        moved(state.vanes, change.vanes),
        moved(state.premix, change.premix),
    )


@kernel
def _sample(
    machine: RowenMachine, state: RowenState, drive: Drive, switches: Switches, readings: ControllerReadings
) -> Sample:
    return Sample(
        speed=state.speed,
        load=readings.power,
        fuel_flow=state.fuel,
        main_valve=(state.valves - state.pilot) / machine.main_capacity,
        pilot_valve=state.pilot / machine.pilot_capacity,
        guide_vanes=state.vanes,
        exhaust_temperature=readings.exhaust_temperature,
        thermocouple_temperature=state.thermocouple,
        ambient_temperature=drive.ambient_temperature,
        blowout_margin=blowout_margin(machine, state, drive) if switches.mode == RUNNING else np.nan,
        premixed=1.0 if switches.premixed else 0.0,
        mode=float(switches.mode),
        control=float(readings.control),
    )
