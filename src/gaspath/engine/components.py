"""The processes of a gas turbine, each from one stream to the next. Both layouts are built from these."""

from typing import NamedTuple

from gaspath.domain.kernel import inlined
from gaspath.domain.simd import exp, sqrt
from gaspath.engine.gas import Gas, blend, enthalpy, isentropic_enthalpy, log_temperature, properties, temperature_at


class Stream(NamedTuple):
    """Gas at one station, in SI units and total values."""

    gas: Gas
    flow: float
    pressure: float
    temperature: float
    log_t: float  # ln(temperature / 298.15 K); see `gas`
    enthalpy: float


@inlined
def stream(gas: Gas, flow: float, pressure: float, temperature: float) -> Stream:
    log_t = log_temperature(temperature)
    return Stream(gas, flow, pressure, temperature, log_t, enthalpy(gas, temperature, log_t))


@inlined
def corrected_flow(flow: Stream) -> float:
    """What a choked nozzle holds steady."""
    return flow.flow * sqrt(flow.temperature) / flow.pressure


@inlined
def compress(air: Stream, log_pressure_ratio: float, efficiency: float) -> float:
    """The work done on each kilogram."""
    return (isentropic_enthalpy(air.gas, air.log_t, log_pressure_ratio) - air.enthalpy) / efficiency


@inlined
def fuel_ratio(air: Gas, air_enthalpy: float, products: Gas, heat: float, temperature: float, log_t: float) -> float:
    """The fuel, of `heat` J/kg, that brings a kilogram of air to this temperature."""
    return (enthalpy(air, temperature, log_t) - air_enthalpy) / (heat - enthalpy(products, temperature, log_t))


@inlined
def burnt(air: Gas, products: Gas, ratio: float) -> Gas:
    """The gas after `ratio` kg of fuel have burnt in each kilogram of air."""
    share = 1.0 / (1.0 + ratio)
    return blend(air, share, products, ratio * share)


@inlined
def ideal_drop(hot: Stream, log_expansion_ratio: float) -> float:
    """The work that a loss-free turbine would get from each kilogram."""
    return hot.enthalpy - isentropic_enthalpy(hot.gas, hot.log_t, -log_expansion_ratio)


@inlined
def expand_for_work(hot: Stream, work: float, efficiency: float, gas_after: Gas, cooling: float, cold: float) -> Stream:
    """What leaves a turbine that gives `work` J/kg, once `cooling` kg/s of air at enthalpy `cold` has joined it."""
    ideal = temperature_at(hot.gas, hot.enthalpy - work / efficiency, hot.temperature, hot.log_t)[1]
    pressure = hot.pressure * exp((properties(hot.gas, ideal)[2] - properties(hot.gas, hot.log_t)[2]) / hot.gas[0])
    flow = hot.flow + cooling
    mixed = (hot.flow * (hot.enthalpy - work) + cooling * cold) / flow
    temperature, log_t = temperature_at(gas_after, mixed, hot.temperature, hot.log_t)
    return Stream(gas_after, flow, pressure, temperature, log_t, mixed)
