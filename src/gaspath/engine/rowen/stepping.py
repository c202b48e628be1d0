"""Steps Rowen's model through time by Heun's method with adaptive steps."""

from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import kernel
from gaspath.engine.rowen.blocks import (
    RUNNING,
    STOPPED,
    Delayed,
    RowenInputs,
    RowenMachine,
    RowenOutputs,
    RowenState,
    Switches,
    blowout_margin,
    is_on,
    rates,
)
from gaspath.engine.rowen.sequencing import NO_TRIP, ProtectionState, next_switches, protect

TICK = 0.002  # seconds; steps and delays are whole numbers of ticks
HISTORY = 1024  # ticks of past fuel flow that are kept for the delays
_LONGEST_STEP = 0.05  # seconds: Rowen's shortest lag
_TOLERANCE = 3e-4  # per unit, in one step
_DOUBLING_COST = 4  # a step twice as long has so many times the error
# The first state is steady when no state moves by more than this in a second, or after so many steps.
_SETTLED_RATE, _SETTLING_STEPS = 1e-5, 100_000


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


@kernel
def integrate(
    machine: RowenMachine, ticks: IntArray, schedule: FloatArray, samples: int, stride: int
) -> tuple[FloatArray, float, int]:
    """A sample every `stride` ticks; the time of a trip, or NaN; and its index in PROTECTIONS.

    `schedule` has a row of inputs for each of `ticks`, with straight lines between. A step ends at each sample and at
    each of those corners. It is halved until its error is small, and to a single tick if anything switches within it.
    """
    state, switches = _settle(machine, _inputs_at(ticks, schedule, 0, 0))
    history, result = np.full(HISTORY, state.fuel), np.empty((samples, _SAMPLE_WIDTH))
    protection, tripped, longest = ProtectionState(0.0, 0.0, NO_TRIP), np.nan, round(_longest_step(machine) / TICK)
    tick, segment, row, next_span = 0, 0, 0, 1
    while row < samples:
        while ticks[segment + 1] <= tick:
            segment += 1
        inputs = _inputs_at(ticks, schedule, segment, tick)
        first, outputs = rates(machine, state, inputs, switches, _delayed(machine, history, tick))
        if tick == row * stride:
            for column, value in enumerate(_sample(machine, state, inputs, switches, outputs)):
                result[row, column] = value
            row += 1

        span = min(next_span, row * stride - tick, ticks[segment + 1] - tick)
        step, inputs = span * TICK, _inputs_at(ticks, schedule, segment, tick + span)
        euler = _advanced(state, first, step)
        _remember(history, tick, span, euler.fuel)
        second, outputs = rates(machine, euler, inputs, switches, _delayed(machine, history, tick + span))
        heun = _advanced(_advanced(state, first, step / 2), second, step / 2)
        protected = protection
        if switches.mode == RUNNING:
            protected = protect(machine, heun, inputs, outputs.power, protection, step)
        run = is_on(inputs.run) and protected.trip == NO_TRIP
        switched, error = next_switches(machine, switches, heun.speed, outputs.power, run), _error(euler, heun)
        if span > 1 and (error > _TOLERANCE or switched != switches):
            next_span = span // 2
            continue

        _remember(history, tick, span, heun.fuel)
        tick += span
        if protected.trip != protection.trip:
            tripped = tick * TICK
        state, switches, protection = heun, switched, protected
        if error < _TOLERANCE / _DOUBLING_COST:
            next_span = min(2 * next_span, longest)
    return result, tripped, protection.trip


@kernel
def _longest_step(machine: RowenMachine) -> float:
    """The shortest lag: much longer steps would be unstable."""
    return min(machine.governor_lag, machine.valve_lag, machine.fuel_lag, machine.discharge_lag, _LONGEST_STEP)


@kernel
def _error(euler: RowenState, heun: RowenState) -> float:
    """The local error of Euler's step, which overstates that of Heun's."""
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
def _settle(machine: RowenMachine, inputs: RowenInputs) -> tuple[RowenState, Switches]:
    """The steady state under the first inputs, found by long steps without the delays."""
    running = is_on(inputs.run)
    switches = Switches(RUNNING if running else STOPPED, False)
    load = inputs.set_point if is_on(inputs.on_grid) else inputs.island_load
    speed = (inputs.grid_speed if is_on(inputs.on_grid) else 1.0) if running else 0.0
    fuel = machine.no_load_fuel + load / machine.torque_per_fuel if running else 0.0
    air = inputs.ambient_temperature
    state = RowenState(
        speed=speed,
        governor=load,
        temperature_reset=load,
        acceleration=load,
        valves=fuel,
        pilot=0.0,
        fuel=fuel,
        discharge=fuel,
        shield=air,
        thermocouple=air,
        vane_reset=1.0,
        vanes=1.0,
        premix=0.0,
    )
    step = _longest_step(machine)
    for _ in range(_SETTLING_STEPS):
        change, outputs = rates(machine, state, inputs, switches, Delayed(state.fuel, state.fuel))
        state = _advanced(state, change, step)
        fastest = 0.0
        for rate in change:
            fastest = max(fastest, abs(rate))
        if fastest < _SETTLED_RATE or (running and state.speed < machine.underspeed):
            break
        switches = next_switches(machine, switches, state.speed, outputs.power, running)
    return state, switches


@kernel
def _delayed(machine: RowenMachine, history: FloatArray, tick: int) -> Delayed:
    at_flame = tick - int(machine.combustion_delay / TICK + 0.5)
    at_exhaust = at_flame - int(machine.exhaust_delay / TICK + 0.5)
    return Delayed(history[at_flame % HISTORY], history[at_exhaust % HISTORY])


@kernel
def _inputs_at(ticks: IntArray, schedule: FloatArray, segment: int, tick: int) -> RowenInputs:
    """Interpolated within the schedule's segment."""
    share = (tick - ticks[segment]) / max(ticks[segment + 1] - ticks[segment], 1)

    def at(column: int) -> float:
        return float(schedule[segment, column] + share * (schedule[segment + 1, column] - schedule[segment, column]))

    return RowenInputs(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8), at(9), at(10))


@kernel
def _advanced(state: RowenState, change: RowenState, time: float) -> RowenState:
    def advanced(value: float, rate: float) -> float:
        return value + time * rate + 1e-30  # a state left to decay would turn denormal, and many times slower

    return RowenState(
        advanced(state.speed, change.speed),
        advanced(state.governor, change.governor),
        advanced(state.temperature_reset, change.temperature_reset),
        advanced(state.acceleration, change.acceleration),
        advanced(state.valves, change.valves),
        advanced(state.pilot, change.pilot),
        advanced(state.fuel, change.fuel),
        advanced(state.discharge, change.discharge),
        advanced(state.shield, change.shield),
        advanced(state.thermocouple, change.thermocouple),
        advanced(state.vane_reset, change.vane_reset),
        advanced(state.vanes, change.vanes),
        advanced(state.premix, change.premix),
    )


@kernel
def _sample(
    machine: RowenMachine, state: RowenState, inputs: RowenInputs, switches: Switches, outputs: RowenOutputs
) -> Sample:
    return Sample(
        speed=state.speed,
        load=outputs.power,
        fuel_flow=state.fuel,
        main_valve=(state.valves - state.pilot) / machine.main_capacity,
        pilot_valve=state.pilot / machine.pilot_capacity,
        guide_vanes=state.vanes,
        exhaust_temperature=outputs.exhaust_temperature,
        thermocouple_temperature=state.thermocouple,
        ambient_temperature=inputs.ambient_temperature,
        blowout_margin=blowout_margin(machine, state, inputs) if switches.mode == RUNNING else np.nan,
        premixed=1.0 if switches.premixed else 0.0,
        mode=float(switches.mode),
        control=float(outputs.control),
    )
