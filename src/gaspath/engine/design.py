"""An engine's design point, and the sizes of its parts that follow from it."""

import math
from typing import NamedTuple

import numpy as np

from gaspath.domain.sheet import ISO_HUMIDITY, ISO_PRESSURE, ISO_TEMPERATURE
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
from gaspath.engine.gas import DRY_AIR, WATER, Gas, humid_air, log_temperature, temperature_at, water_ratio
from gaspath.engine.maps import ellipse

ISO_WATER = float(water_ratio(ISO_TEMPERATURE, ISO_PRESSURE, ISO_HUMIDITY))
ISO_GAS_CONSTANT = DRY_AIR[0] + (WATER[0] - DRY_AIR[0]) * ISO_WATER / (1 + ISO_WATER)
INLET_LOSS = 0.01  # of ambient pressure
BURNER_LOSS = 0.04  # of compressor exit pressure
_USUAL_EXHAUST = 800.0  # K; only starts an iteration


class Design(NamedTuple):
    """The cycle at ISO conditions. Efficiencies are isentropic; temperatures and pressures are totals."""

    air_flow: float
    pressure_ratio: float
    firing_temperature: float  # at the first rotor, after the first nozzle's cooling air has mixed in
    compressor_efficiency: float
    turbine_efficiency: float
    power_turbine_efficiency: float
    cooling: float = 0.03  # share of the air that passes the first turbine by, doing no work in it
    exhaust_loss: float = 0.02  # back pressure over ambient, less 1
    drive_efficiency: float = 0.975  # power at the terminals or the coupling, over the gas path's net work
    heat_retained: float = 0.997  # share of the fuel's heat that reaches the gas


class Sizes(NamedTuple):
    """Values at the design point, to which the maps are scaled."""

    air_capacity: float  # corrected flows
    turbine_capacity: float
    power_turbine_capacity: float
    exhaust_capacity: float
    interturbine_temperature: float
    log_pressure_ratio: float
    last_expansion: float  # the logarithm of the pressure ratio of the turbine that drives the load
    last_drop: float  # and its loss-free work
    power: float
    heat_input: float
    exhaust_temperature: float
    exhaust_flow: float


@np.errstate(all="ignore")
def size_parts(design: Design, products: Gas, heating_value: float, two_shafts: bool) -> Sizes:
    """Follow the gas through the design point. A design that cannot run gives NaN or a negative power."""
    inlet = stream(humid_air(ISO_WATER), design.air_flow, ISO_PRESSURE * (1 - INLET_LOSS), ISO_TEMPERATURE)
    work = compress(inlet, math.log(design.pressure_ratio), design.compressor_efficiency)
    delivered, cooling = inlet.enthalpy + work, design.cooling * inlet.flow
    heat, firing = heating_value * design.heat_retained, design.firing_temperature
    ratio = fuel_ratio(inlet.gas, delivered, products, heat, firing, log_temperature(firing))
    fuel = ratio * (inlet.flow - cooling)
    pressure = inlet.pressure * design.pressure_ratio * (1 - BURNER_LOSS)
    hot = last = stream(burnt(inlet.gas, products, ratio), inlet.flow - cooling + fuel, pressure, firing)
    exhaust_gas, back_pressure = burnt(inlet.gas, products, fuel / inlet.flow), ISO_PRESSURE * (1 + design.exhaust_loss)
    if two_shafts:
        last = expand_for_work(
            hot, work * inlet.flow / hot.flow, design.turbine_efficiency, exhaust_gas, cooling, delivered
        )
    expansion = math.log(last.pressure / back_pressure) if last.pressure > 0 else math.nan
    drop = ideal_drop(last, expansion)
    if two_shafts:
        net_work = last.flow * drop * design.power_turbine_efficiency
    else:
        net_work = hot.flow * drop * design.turbine_efficiency - work * inlet.flow
    left = (inlet.flow * inlet.enthalpy + fuel * heat - net_work) / (inlet.flow + fuel)
    temperature, log_t = temperature_at(exhaust_gas, left, _USUAL_EXHAUST, log_temperature(_USUAL_EXHAUST))
    exhaust = Stream(exhaust_gas, inlet.flow + fuel, back_pressure, temperature, log_t, left)
    sizes = Sizes(
        air_capacity=corrected_flow(inlet),
        turbine_capacity=corrected_flow(hot) / (1.0 if two_shafts else ellipse(hot.pressure / back_pressure)),
        power_turbine_capacity=corrected_flow(last) / ellipse(last.pressure / back_pressure),
        exhaust_capacity=corrected_flow(exhaust) * (1 + design.exhaust_loss),
        interturbine_temperature=last.temperature,
        log_pressure_ratio=math.log(design.pressure_ratio),
        last_expansion=expansion,
        last_drop=drop,
        power=net_work * design.drive_efficiency,
        heat_input=fuel * heating_value,
        exhaust_temperature=temperature,
        exhaust_flow=exhaust.flow,
    )
    return Sizes._make(map(float, sizes))
