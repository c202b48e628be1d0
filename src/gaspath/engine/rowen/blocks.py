"""The blocks of Rowen's (1983) single-shaft model, with guide vanes and a dry-low-emission combustor.

Speed, fuel, air, torque and power are per unit of their rated values. Temperatures are in kelvin, times in seconds.
"""

from typing import NamedTuple

from gaspath.domain.kernel import kernel

STOPPED, STARTING, RUNNING = 0, 1, 2  # the sequencer's modes
# What sets the fuel.
SPEED_CONTROL, TEMPERATURE_CONTROL, ACCELERATION_CONTROL, FUEL_LIMIT, SEQUENCER = 0, 1, 2, 3, 4
SELF_SUSTAINING_SPEED = 0.95  # Rowen's equations do not hold below it: a start and a coast-down are scheduled
_IGNITION_SPEED = 0.15  # from which a start admits fuel
_LOWEST_MODELLED_SPEED = 0.9  # below it, the exhaust's rise is that at this speed, scaled down to none at rest
_FRICTION = 0.01  # the bearings' torque in a coast-down; drag alone would never bring the rotor to rest
_TRACKING_LAG = 0.1  # with which the acceleration control follows the demand, while another control is in charge
_GRID_LAG = 0.1  # with which the grid pulls the rotor to its own speed


class RowenMachine(NamedTuple):
    """The defaults are Rowen's, down to `acceleration_gain`; the rest are assumptions (see docs/dynamics.md).

    A lag is the time constant of a first-order block, a delay is a dead time, and a reset is an integral time.
    """

    droop: float = 0.04  # the fall in speed that asks for full load
    governor_lag: float = 0.05
    least_demand: float = -0.1  # limits of the fuel demand, which is 0 at no load and 1 at rated load
    most_demand: float = 1.5
    no_load_fuel: float = 0.23
    valve_lag: float = 0.05
    fuel_lag: float = 0.4  # of the piping from the valves to the nozzles
    combustion_delay: float = 0.01
    exhaust_delay: float = 0.04
    discharge_lag: float = 0.2  # of the compressor's discharge volume
    rotor_time: float = 15.64  # in which rated torque would bring the rotor from rest to rated speed
    torque_per_fuel: float = 1.3
    torque_per_speed: float = 0.5
    exhaust_limit: float = (950 + 459.67) / 1.8  # Rowen gives these three in degF
    exhaust_per_fuel: float = 700 / 1.8
    exhaust_per_speed: float = 550 / 1.8
    shield_share: float = 0.2  # of what the thermocouples see, which comes through their radiation shield's lag
    shield_lag: float = 15.0
    thermocouple_lag: float = 2.5
    acceleration_limit: float = 0.01  # of rated speed in a second
    acceleration_gain: float = 100.0

    temperature_gain: float = 3.3 / 250  # fuel demand for each kelvin below the limit
    temperature_reset: float = 3.3
    rated_ambient: float = 288.15
    start_time: float = 300.0  # from rest to the self-sustaining speed

    closed_air: float = 0.6  # air flow with the guide vanes at their closed stop
    vane_lag: float = 3.0
    vane_gain: float = 0.005  # opening for each kelvin above the vanes' target
    vane_reset: float = 4.0
    vane_target_gap: float = 10.0  # the vanes hold the exhaust this far below its limit

    premix_above: float = 0.5  # load at which the combustor transfers to premixed burning
    premix_below: float = 0.45  # and back
    premix_lag: float = 30.0  # of the transfer
    diffusion_lag: float = 0.25  # and of that back
    diffusion_pilot_share: float = 0.3  # of the fuel, for a diffusion flame
    premix_pilot_opening: float = 0.55  # of the pilot valve, when premixed
    pilot_capacity: float = 0.194  # fuel flow through the open valve
    main_capacity: float = 1.435
    diffusion_blowout: float = 0.1  # fuel-air ratio, over its rated value, at which the flame goes out
    premix_blowout: float = 0.7
    unpiloted_blowout: float = 1.05
    blowout_per_kelvin: float = 0.001  # colder air makes a cooler flame

    # Trip settings.
    blowout_time: float = 0.2  # below the blowout limit
    overspeed: float = 1.1
    underspeed: float = 0.92
    overtemperature_gap: float = 40.0  # above the exhaust's limit
    reverse_power: float = -0.05
    reverse_power_time: float = 3.0


class RowenInputs(NamedTuple):
    """What acts on the machine at one moment."""

    set_point: float = 0.0  # the load that the governor would carry at rated speed
    on_grid: float = 1.0  # 1 with the breaker closed, 0 islanded
    island_load: float = 0.0
    grid_speed: float = 1.0
    ambient_temperature: float = 288.15
    run: float = 1.0  # 1 to start or keep running, 0 to stop
    # Disturbances.
    fuel_supply: float = 1.0  # heat delivered for a given valve opening, over normal
    pilot_supply: float = 1.0  # the pilot's hold on the flame, over normal
    air_supply: float = 1.0  # the compressor's flow, over normal
    valve_offset: float = 0.0  # fuel that passes whatever the controls ask
    vane_offset: float = 0.0


class RowenState(NamedTuple):
    """The continuous states: the output of each lag and integrator."""

    speed: float
    governor: float  # the speed control's fuel demand
    temperature_reset: float  # the integral part of the temperature control's fuel demand
    acceleration: float  # the acceleration control's fuel demand
    valves: float  # main and pilot together, as a flow
    pilot: float  # the pilot's part of that
    fuel: float  # the flow at the nozzles
    discharge: float  # the burnt fuel, lagged by the compressor's discharge volume
    shield: float  # the temperature of the thermocouples' radiation shield
    thermocouple: float  # their reading
    vane_reset: float  # the integral part of the vanes' command
    vanes: float  # 0 at their closed stop, 1 open
    premix: float  # 0 for a diffusion flame, 1 when fully premixed


class Switches(NamedTuple):
    """The discrete states."""

    mode: int  # the sequencer's
    premixed: bool  # what is commanded; RowenState.premix follows it


class Delayed(NamedTuple):
    """The fuel flow as it was one delay ago."""

    at_flame: float
    at_exhaust: float


class RowenOutputs(NamedTuple):
    """What follows from the states without a lag."""

    power: float  # electrical
    exhaust_temperature: float  # of the gas, which the thermocouples lag
    control: int  # that sets the fuel


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def is_on(flag: float) -> bool:
    """A schedule may ramp an input that is 0 or 1, which then switches half way."""
    return flag > 0.5


@kernel
def relative_air_flow(machine: RowenMachine, state: RowenState, inputs: RowenInputs) -> float:
    """Air flow over that of Rowen's machine at the same speed."""
    vanes = machine.closed_air + (1 - machine.closed_air) * state.vanes
    return vanes * inputs.air_supply * machine.rated_ambient / inputs.ambient_temperature


@kernel
def exhaust_temperature(machine: RowenMachine, state: RowenState, inputs: RowenInputs, fuel: float) -> float:
    """Rowen's function, with the same heat taken up by more or less air."""
    speed = max(state.speed, _LOWEST_MODELLED_SPEED)
    rowen = machine.exhaust_limit - machine.exhaust_per_fuel * (1 - fuel) + machine.exhaust_per_speed * (1 - speed)
    rise = (rowen - machine.rated_ambient) / relative_air_flow(machine, state, inputs)
    return inputs.ambient_temperature + rise * state.speed / speed


@kernel
def blowout_margin(machine: RowenMachine, state: RowenState, inputs: RowenInputs) -> float:
    """How far the fuel-air ratio is above that at which the flame goes out, as a fraction of the latter."""
    ratio = state.fuel / (state.speed * relative_air_flow(machine, state, inputs))
    premixed = machine.unpiloted_blowout + inputs.pilot_supply * (machine.premix_blowout - machine.unpiloted_blowout)
    limit = machine.diffusion_blowout + state.premix * (premixed - machine.diffusion_blowout)
    return ratio / (limit * (1 + machine.blowout_per_kelvin * (machine.rated_ambient - inputs.ambient_temperature))) - 1


@kernel
def rotor(machine: RowenMachine, state: RowenState, inputs: RowenInputs, mode: int) -> tuple[float, float]:
    """The rotor's acceleration and the electrical power."""
    if mode == STARTING:
        return SELF_SUSTAINING_SPEED / machine.start_time, 0.0
    if mode == STOPPED:  # the compressor's drag, and friction
        drag = machine.torque_per_fuel * machine.no_load_fuel * state.speed**2 + min(state.speed, _FRICTION)
        return -drag / machine.rotor_time, 0.0
    torque = machine.torque_per_fuel * (state.discharge - machine.no_load_fuel)
    torque += machine.torque_per_speed * (1 - state.speed) - (1 - inputs.air_supply)
    if is_on(inputs.on_grid):
        acceleration = (inputs.grid_speed - state.speed) / _GRID_LAG
        return acceleration, state.speed * (torque - machine.rotor_time * acceleration)
    return (torque - inputs.island_load / state.speed) / machine.rotor_time, inputs.island_load


@kernel
def select_demand(machine: RowenMachine, state: RowenState, mode: int) -> tuple[float, int]:
    """The low-value select and its limits: Rowen's VCE, and which control sets it."""
    if mode != RUNNING:
        return 0.0, SEQUENCER
    demand, control = state.governor, SPEED_CONTROL
    by_temperature = state.temperature_reset + machine.temperature_gain * (machine.exhaust_limit - state.thermocouple)
    if by_temperature < demand:
        demand, control = by_temperature, TEMPERATURE_CONTROL
    if state.acceleration < demand:
        demand, control = state.acceleration, ACCELERATION_CONTROL
    limited = clamp(demand, machine.least_demand, machine.most_demand)
    return limited, control if limited == demand else FUEL_LIMIT


@kernel
def valve_commands(
    machine: RowenMachine, state: RowenState, inputs: RowenInputs, mode: int, demand: float
) -> tuple[float, float]:
    """The flow asked of both valves together, and the pilot's part of it."""
    total = 0.0
    if mode == RUNNING:
        total = max(machine.no_load_fuel + (1 - machine.no_load_fuel) * demand * state.speed + inputs.valve_offset, 0.0)
    elif mode == STARTING and state.speed > _IGNITION_SPEED:
        total = machine.no_load_fuel * state.speed
    diffusion = min(machine.diffusion_pilot_share * total, machine.pilot_capacity)
    premixed = min(machine.premix_pilot_opening * machine.pilot_capacity, diffusion)
    pilot = diffusion + state.premix * (premixed - diffusion)
    return min(total, pilot + machine.main_capacity), pilot


@kernel
def vane_command(machine: RowenMachine, state: RowenState, inputs: RowenInputs, switches: Switches) -> float:
    """Open for a diffusion flame. When premixed, closed as far as keeps the exhaust, and so the flame, hot."""
    if not switches.premixed:
        return 1.0 if switches.mode != STOPPED else 0.0
    excess = state.thermocouple - (machine.exhaust_limit - machine.vane_target_gap)
    # The thermocouples are slow, so the vanes never close further than the fuel that the governor asks for allows.
    rise = machine.exhaust_limit - machine.rated_ambient
    rise -= machine.exhaust_per_fuel * (1 - machine.no_load_fuel) * (1 - state.governor)
    air = (
        rise / (machine.exhaust_limit - inputs.ambient_temperature) * inputs.ambient_temperature / machine.rated_ambient
    )
    least = (air - machine.closed_air) / (1 - machine.closed_air)
    return clamp(max(state.vane_reset + machine.vane_gain * excess, least), 0.0, 1.0)


@kernel
def rates(
    machine: RowenMachine, state: RowenState, inputs: RowenInputs, switches: Switches, fuel: Delayed
) -> tuple[RowenState, RowenOutputs]:
    """The rate of change of each state.

    Against wind-up, each integrator follows the command that was really given. While its own control is in charge
    that is plain integral action; otherwise it waits just above, ready to take over.
    """
    acceleration, power = rotor(machine, state, inputs, switches.mode)
    demand, control = select_demand(machine, state, switches.mode)
    valves, pilot = valve_commands(machine, state, inputs, switches.mode, demand)
    vanes = vane_command(machine, state, inputs, switches)
    exhaust = exhaust_temperature(machine, state, inputs, fuel.at_exhaust)
    shielded = exhaust + machine.shield_share * (state.shield - exhaust)
    premix = (1 - state.premix) / machine.premix_lag if switches.premixed else -state.premix / machine.diffusion_lag
    change = RowenState(
        speed=acceleration,
        governor=(inputs.set_point + (1 - state.speed) / machine.droop - state.governor) / machine.governor_lag,
        temperature_reset=(demand - state.temperature_reset) / machine.temperature_reset,
        acceleration=machine.acceleration_gain * (machine.acceleration_limit - acceleration)
        + (demand - state.acceleration) / _TRACKING_LAG,
        valves=(valves - state.valves) / machine.valve_lag,
        pilot=(pilot - state.pilot) / machine.valve_lag,
        fuel=(state.valves * inputs.fuel_supply - state.fuel) / machine.fuel_lag,
        discharge=(fuel.at_flame - state.discharge) / machine.discharge_lag,
        shield=(exhaust - state.shield) / machine.shield_lag,
        thermocouple=(shielded - state.thermocouple) / machine.thermocouple_lag,
        vane_reset=(vanes - state.vane_reset) / machine.vane_reset,
        vanes=(clamp(vanes + inputs.vane_offset, 0.0, 1.0) - state.vanes) / machine.vane_lag,
        premix=premix,
    )
    return change, RowenOutputs(power, exhaust, control)
