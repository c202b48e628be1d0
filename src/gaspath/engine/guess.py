"""Where the solver starts: the design point, moved by similarity and by the usual trends with load.

The coefficients are rough. They change how many passes a solution takes, and not the solution.
"""

from gaspath.domain.kernel import inlined
from gaspath.domain.simd import exp, log, pack, where
from gaspath.engine.cycle import BY_FIRING, BY_FUEL, BY_POWER, BY_SPEED, Machine, Setup, Unknowns, inflow_of
from gaspath.engine.gas import log_temperature
from gaspath.engine.inputs import Inputs
from gaspath.engine.maps import compressor_map

_LEAST_LOAD, _MOST_LOAD = 0.05, 2.0


@inlined
def first_guess(machine: Machine, setup: Setup, given: Inputs) -> Unknowns:
    design, sizes, maps = machine.design, machine.sizes, machine.maps
    inlet, speed_correction, _ = inflow_of(machine, given)
    demand, closure = given.demand / setup.demand_scale, 1.0 - given.guide_vanes
    # At a similar point, every temperature has risen with the inlet's.
    warming = -2.0 * speed_correction
    firing = log_temperature(pack(design.firing_temperature)) + warming
    exhaust = log_temperature(pack(sizes.exhaust_temperature)) + warming
    similar = inlet.flow / design.air_flow * (1.0 + warming)  # that point's power, over design
    if setup.set_by == BY_POWER:
        load = demand / (sizes.power * similar)
    elif setup.set_by == BY_FUEL:
        load = 1.25 * demand * given.heating_value / (sizes.heat_input * similar) - 0.25
    elif setup.set_by == BY_FIRING:
        load = 1.0 + 2.5 * (log_temperature(demand) - firing)
    else:
        load = 1.0 - 2.5 * warming
    load = where(load < _LEAST_LOAD, _LEAST_LOAD, where(load > _MOST_LOAD, _MOST_LOAD, load))
    if not setup.two_shafts:
        flow = maps.flow_by_speed * (log(given.speed) + speed_correction) - maps.vane_flow * closure
        heat = log(0.56 + 0.44 * load * exp(-flow))
        pressure = flow + 0.45 * heat
        return Unknowns(pressure, firing + heat, exhaust + heat - 0.2 * pressure, pack(0.0))
    pressure = 0.6 * log(0.1 + 0.9 * load)
    speed = (0.72 * pressure + maps.vane_flow * closure) / maps.flow_by_speed - speed_correction
    if setup.set_by == BY_SPEED:
        speed = log(demand)
        for _ in range(2):
            pressure = 1.3 * compressor_map(maps, speed + speed_correction, pressure, closure)[0]
    return Unknowns(pressure, firing + 0.52 * pressure, exhaust + 0.3 * pressure, speed)
