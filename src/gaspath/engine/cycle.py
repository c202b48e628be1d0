"""One pass through the engine, for a guess of its operating point.

The code reads as if for one point, and works on a pack of eight (see `domain.simd`). A table of *variables* goes in,
with a row for each field of `Inputs`, `Factors` and `Unknowns`. A table of *results* comes out, with a row for each
field of `Outputs`, then one for each mismatch that the solver must bring to zero.
"""

from typing import NamedTuple

from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import compiled, inlined
from gaspath.domain.sheet import ISO_TEMPERATURE
from gaspath.domain.simd import Mask, exp, load_named, log, pack, sqrt, store_all
from gaspath.engine.components import (
    Stream,
    burnt,
    compress,
    corrected_flow,
    expand_for_work,
    fuel_ratio,
    ideal_drop,
    stream,
)
from gaspath.engine.design import BURNER_LOSS, ISO_GAS_CONSTANT, Design, Sizes
from gaspath.engine.gas import (
    HOTTEST,
    OXYGEN_IN_AIR,
    WATER,
    Gas,
    blend,
    enthalpy,
    humid_air,
    log_temperature,
    temperature_at,
    temperature_of,
)
from gaspath.engine.inputs import Factors, Inputs
from gaspath.engine.maps import MapShape, compressor_map, ellipse, power_turbine_efficiency, turbine_efficiency

# What the demand is a value of. The last three are the temperatures that a controller can limit.
BY_POWER, BY_FUEL, BY_SPEED, BY_FIRING, BY_INTERTURBINE, BY_EXHAUST = range(6)
# J/kg above water vapour at 25 degC, from the steam tables: steam at 300 degC and 20 bar, and water at 25 degC.
_STEAM_ENTHALPY, _WATER_ENTHALPY = 0.477e6, -2.442e6
# These only scale a mismatch or start an iteration, so rough values serve.
_AIR_CAPACITY, _EXHAUST_CAPACITY = 1040.0, 1100.0  # J/(kg K)
_USUAL_EFFICIENCY = 0.4


class Machine(NamedTuple):
    """Kernels get this as a NumPy record with the same fields, which is passed by reference."""

    design: Design
    sizes: Sizes
    maps: MapShape


class Setup(NamedTuple):
    """How the machine is laid out, controlled and fired: what is the same for all rows of a call."""

    two_shafts: bool
    set_by: int
    demand_scale: float  # the demand's reading over the cycle's value
    curve_slope: float  # d ln / d ln pressure ratio of a temperature that is the demand
    products: Gas  # see fuel.Combustion
    oxygen: float  # kg for each kg of fuel
    firing_formula: tuple[float, float, float]  # see FiringFormula; a scale of 0 shows the true firing temperature


class Unknowns(NamedTuple):
    """Of an operating point, as logarithms; temperatures as `gas` has them. One shaft has only the first three."""

    pressure_ratio: float  # over design
    log_firing: float
    log_exhaust: float
    speed: float  # of the gas generator, over design


class Outputs(NamedTuple):
    """One shaft has no use for the last three."""

    power: float
    fuel_flow: float
    air_flow: float
    compressor_exit_temperature: float
    compressor_exit_pressure: float
    turbine_inlet_temperature: float
    exhaust_temperature: float
    exhaust_pressure: float
    exhaust_flow: float
    gas_generator_speed: float  # over design
    interturbine_temperature: float
    interturbine_pressure: float


FIRST_FACTOR = len(Inputs._fields)
FIRST_UNKNOWN = FIRST_FACTOR + len(Factors._fields)
VARIABLES = FIRST_UNKNOWN + len(Unknowns._fields)
FIRST_MISMATCH = len(Outputs._fields)


class Inflow(NamedTuple):
    """What follows from the inputs, whatever the operating point."""

    air: Stream  # at the design's corrected flow
    speed_correction: float  # added to the logarithm of a speed, it gives that of the corrected speed
    gas_constant: float  # over design, as far as the maps feel it


@inlined
def inflow_of(machine: Machine, given: Inputs) -> Inflow:
    air, temperature, pressure = humid_air(given.water_ratio), given.inlet_temperature, given.inlet_pressure
    gas_constant = 1.0 + machine.maps.humidity_similarity * (air[0] / ISO_GAS_CONSTANT - 1.0)
    virtual_temperature = gas_constant * temperature
    flow = machine.sizes.air_capacity * pressure / sqrt(virtual_temperature)
    correction = 0.5 * log(ISO_TEMPERATURE / virtual_temperature)
    return Inflow(stream(air, flow, pressure, temperature), correction, gas_constant)


@compiled
def run(machine: Machine, setup: Setup, variables: FloatArray, results: FloatArray) -> Mask:
    """Fill in the results, and say which points an engine could run at."""
    design, sizes, maps = machine.design, machine.sizes, machine.maps
    given, factors = load_named(Inputs, variables, 0), load_named(Factors, variables, FIRST_FACTOR)
    guess = load_named(Unknowns, variables, FIRST_UNKNOWN)
    inlet, speed_correction, gas_constant = inflow_of(machine, given)
    load_speed = log(given.speed)
    speed = guess.speed if setup.two_shafts else load_speed

    # The compressor.
    closure = 1.0 - given.guide_vanes
    map_flow, map_efficiency = compressor_map(maps, speed + speed_correction, guess.pressure_ratio, closure)
    air = inlet.flow * exp(map_flow) * (1.0 + factors.compressor_flow)
    efficiency = design.compressor_efficiency * exp(map_efficiency) + factors.compressor_efficiency
    log_pressure_ratio = sizes.log_pressure_ratio + guess.pressure_ratio
    work = compress(inlet, log_pressure_ratio, efficiency)
    delivered, pressure = inlet.enthalpy + work, inlet.pressure * exp(log_pressure_ratio)
    roughly = inlet.temperature + work * (1 / _AIR_CAPACITY)
    delivery_temperature = temperature_at(inlet.gas, delivered, roughly, log_temperature(roughly))[0]
    kept = air * (1.0 - factors.bleed_leak - given.recirculation)
    cooling = kept * design.cooling
    possible = (kept > 0.0) & (work > 0.0) & (efficiency < 1.0)

    # The burner, with what is injected into it.
    injected = given.steam_flow + given.water_flow
    injected_heat = given.steam_flow * _STEAM_ENTHALPY + given.water_flow * _WATER_ENTHALPY
    core = kept - cooling + injected
    core_gas = blend(inlet.gas, 1.0 - injected / core, WATER, injected / core)
    core_enthalpy = ((kept - cooling) * delivered + injected_heat) / core
    firing, heat = temperature_of(guess.log_firing), given.heating_value * design.heat_retained
    ratio = fuel_ratio(core_gas, core_enthalpy, setup.products, heat, firing, guess.log_firing)
    fuel, gas = ratio * core, burnt(core_gas, setup.products, ratio)
    hot_enthalpy = (core_enthalpy + ratio * heat) / (1.0 + ratio)
    hot = Stream(gas, core + fuel, pressure * (1.0 - BURNER_LOSS), firing, guess.log_firing, hot_enthalpy)
    possible = possible & (fuel > 0.0) & (ratio * setup.oxygen < OXYGEN_IN_AIR) & (firing < HOTTEST)

    # The exhaust, whose loss grows with its dynamic head.
    exhaust_flow, exhaust_temperature = hot.flow + cooling, temperature_of(guess.log_exhaust)
    exhaust_gas = blend(gas, hot.flow / exhaust_flow, inlet.gas, cooling / exhaust_flow)
    flow_share = exhaust_flow / (sizes.exhaust_capacity * given.ambient_pressure)
    head = gas_constant * exhaust_temperature * flow_share * flow_share
    back_pressure = given.ambient_pressure * (1.0 + given.exhaust_resistance * design.exhaust_loss * head)

    # The turbines. `last` enters the one that drives the load.
    turbine_speed = speed + 0.5 * log(design.firing_temperature / (gas_constant * firing))
    capacity = sizes.turbine_capacity * (1.0 + factors.turbine_flow)
    capacity *= 1.0 + maps.turbine_flow_by_speed * turbine_speed
    last = hot
    if setup.two_shafts:
        # Between two nearly choked nozzles the expansion is nearly fixed, so speed alone sets the velocity ratio.
        first_efficiency = design.turbine_efficiency * exp(turbine_efficiency(maps, turbine_speed, turbine_speed))
        first_efficiency += factors.turbine_efficiency
        possible = possible & (first_efficiency < 1.0)
        last = expand_for_work(hot, work * air / hot.flow, first_efficiency, exhaust_gas, cooling, delivered)
    expansion = log(last.pressure / back_pressure)
    drop = ideal_drop(last, expansion)
    velocity_ratio = load_speed + 0.5 * log(sizes.last_drop / drop)
    if setup.two_shafts:
        last_speed = load_speed + 0.5 * log(sizes.interturbine_temperature / (gas_constant * last.temperature))
        last_efficiency = exp(power_turbine_efficiency(maps, last_speed, velocity_ratio))
        last_efficiency = design.power_turbine_efficiency * last_efficiency + factors.power_turbine_efficiency
        net_work = last.flow * drop * last_efficiency
        last_capacity = sizes.power_turbine_capacity * ellipse(last.pressure / back_pressure)
        last_capacity *= (1.0 + factors.power_turbine_flow) * (1.0 + maps.power_turbine_flow_by_speed * last_speed)
        last_capacity *= 1.0 + maps.power_turbine_flow_by_expansion * (expansion - sizes.last_expansion)
        last_excess = corrected_flow(last) * sqrt(gas_constant) / last_capacity - 1.0
    else:
        last_efficiency = design.turbine_efficiency * exp(turbine_efficiency(maps, turbine_speed, velocity_ratio))
        last_efficiency += factors.turbine_efficiency
        net_work = hot.flow * drop * last_efficiency - work * air
        capacity *= ellipse(hot.pressure / back_pressure)
        last_excess = pack(0.0)
    power = net_work * design.drive_efficiency

    # The mismatches: of each turbine's flow with its capacity, of the heat balance, and of the demand.
    excess = corrected_flow(hot) * sqrt(gas_constant) / capacity - 1.0
    left = (kept * delivered + injected_heat + fuel * heat - work * air - net_work) / exhaust_flow
    too_hot = enthalpy(exhaust_gas, exhaust_temperature, guess.log_exhaust) - left
    too_hot /= _EXHAUST_CAPACITY * exhaust_temperature
    demand, similar_power = given.demand / setup.demand_scale, air * (sizes.power / design.air_flow)
    if setup.set_by == BY_POWER:
        surplus = (power - demand) / similar_power
    elif setup.set_by == BY_FUEL:
        surplus = _USUAL_EFFICIENCY * (fuel - demand) * given.heating_value / similar_power
    elif setup.set_by == BY_SPEED:
        # The solver does not pivot, so each mismatch must depend on the unknown in its place.
        surplus, last_excess = last_excess, speed - log(demand)
    else:
        limited = last.temperature if setup.set_by == BY_INTERTURBINE else firing
        if setup.set_by == BY_EXHAUST:  # from the heat balance, which depends on the firing, as the solver needs
            limited = exhaust_temperature * (1.0 - too_hot)
        surplus = limited * exp(-setup.curve_slope * guess.pressure_ratio) / demand - 1.0

    scale, by_exhaust, by_ratio = setup.firing_formula
    if scale > 0.0:
        firing = scale * exp(by_exhaust * log(exhaust_temperature) + by_ratio * log_pressure_ratio)
    outputs = Outputs(
        power, fuel, air, delivery_temperature, pressure, firing, exhaust_temperature, back_pressure, exhaust_flow,
        exp(speed), last.temperature, last.pressure,
    )  # fmt: skip
    store_all(results, 0, outputs)
    store_all(results, FIRST_MISMATCH, (excess, surplus, too_hot, last_excess))
    return possible & (last_efficiency > 0.0) & (last_efficiency < 1.0)
