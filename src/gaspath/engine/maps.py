"""Generic compressor and turbine maps: smooth formulas about the design point, with no edge to fall off.

Every coordinate is the logarithm of a quantity over its design value, so most slopes are exponents.
"""

import math
from typing import NamedTuple

import numpy as np

from gaspath.domain.kernel import inlined
from gaspath.domain.sheet import Layout
from gaspath.domain.simd import sqrt


class MapShape(NamedTuple):
    """How flow and efficiency leave their design values. The defaults suit a constant-speed single shaft.

    The compressor map's *backbone* is a line through the design point, along which pressure ratio grows with flow.
    *Throttle* is the pressure ratio's excess over it, and *closure* is 1 less the guide vanes' opening. A turbine's
    *velocity ratio* is blade speed over the speed of a loss-free jet.
    """

    flow_by_speed: float = 1.1  # below the knee, where the inlet starts to choke
    choked_share: float = 0.5  # of that slope, left above the knee
    knee: float = 0.02
    knee_width: float = 0.02
    flow_speed_curve: float = 0.0  # how that slope falls with speed, below the knee
    backbone: float = 1.25  # pressure ratio by flow
    flow_by_throttle: float = 0.1  # 0 is a vertical speed line
    flow_by_throttle_growth: float = 4.0
    flow_by_throttle_speed: float = 3.0  # how speed lines steepen with speed
    efficiency_by_flow: float = -0.1
    efficiency_flow_curve: float = 0.6
    efficiency_choke_loss: float = 0.4
    efficiency_by_throttle: float = 0.0
    efficiency_throttle_curve: float = 0.8
    efficiency_throttle_flow: float = 0.0
    vane_flow: float = 0.35  # flow lost at the closed stop
    vane_flow_curve: float = 0.0
    vane_efficiency: float = 0.02
    vane_efficiency_curve: float = 0.03
    turbine_flow_by_speed: float = -0.07
    turbine_efficiency_by_velocity: float = 0.1
    turbine_efficiency_curve: float = 0.5
    turbine_efficiency_by_speed: float = 0.0
    power_turbine_flow_by_speed: float = -0.05
    power_turbine_flow_by_expansion: float = -0.05  # beyond Stodola's ellipse
    power_turbine_efficiency_by_velocity: float = 0.0
    power_turbine_efficiency_curve: float = 0.5
    power_turbine_efficiency_by_speed: float = 0.0
    humidity_similarity: float = 0.0  # 0 corrects speed and flow by temperature alone, 1 by the gas constant too


# Variable stators, scheduled on speed, make a gas generator's flow rise steeply with speed. Its working line keeps
# below the ridge of best efficiency, for surge margin, and its turbine's nozzle is choked.
_GAS_GENERATOR = MapShape(
    flow_by_speed=3.6,
    choked_share=0.4,
    knee=0.04,
    knee_width=0.012,
    flow_speed_curve=1.5,
    backbone=1.35,
    efficiency_by_flow=-0.07,
    efficiency_flow_curve=0.35,
    efficiency_by_throttle=0.06,
    turbine_flow_by_speed=0.0,
)
# How far real engines are taken to lie from the defaults: one standard deviation, of the logarithm for POSITIVE ones.
SPREAD = MapShape(
    flow_by_speed=0.4,
    choked_share=0.3,
    knee=0.02,
    knee_width=0.6,
    flow_speed_curve=1.5,
    backbone=0.1,
    flow_by_throttle=0.5,
    flow_by_throttle_growth=2.0,
    flow_by_throttle_speed=3.0,
    efficiency_by_flow=0.1,
    efficiency_flow_curve=0.6,
    efficiency_choke_loss=0.6,
    efficiency_by_throttle=0.05,
    efficiency_throttle_curve=0.5,
    efficiency_throttle_flow=0.3,
    vane_flow=0.7,
    vane_flow_curve=0.2,
    vane_efficiency=0.03,
    vane_efficiency_curve=0.6,
    turbine_flow_by_speed=0.05,
    turbine_efficiency_by_velocity=0.1,
    turbine_efficiency_curve=0.4,
    turbine_efficiency_by_speed=0.05,
    power_turbine_flow_by_speed=0.05,
    power_turbine_flow_by_expansion=0.04,
    power_turbine_efficiency_by_velocity=0.1,
    power_turbine_efficiency_curve=0.4,
    power_turbine_efficiency_by_speed=0.05,
    humidity_similarity=0.3,
)
POSITIVE = frozenset(
    {
        "flow_by_speed",
        "choked_share",
        "knee_width",
        "flow_by_throttle",
        "efficiency_flow_curve",
        "efficiency_choke_loss",
        "efficiency_throttle_curve",
        "vane_flow",
        "vane_efficiency_curve",
        "turbine_efficiency_curve",
        "power_turbine_efficiency_curve",
    }
)
# How far from the design point each curve of the maps stays a parabola, before it straightens.
_SPEED_RANGE, _FLOW_RANGE, _THROTTLE_RANGE, _VELOCITY_RANGE = 0.07, 0.2, 0.15, 0.5
_FURTHEST_DRAWN = 1.5  # standard deviations; with thirty coefficients, more would often give maps that no engine has
_VANES_OWN_SHARE = 0.25  # of their spread; the rest allows for a baseline that saw only part of their travel


def generic_maps(layout: Layout) -> MapShape:
    return _GAS_GENERATOR if layout == "two-shaft" else MapShape()


def draw_maps(generator: np.random.Generator, layout: Layout = "single-shaft", spread: float = 1.0) -> MapShape:
    """The maps of another plausible engine; `spread` scales how far they lie from the generic ones."""
    scores = spread * np.clip(generator.standard_normal(len(SPREAD)), -_FURTHEST_DRAWN, _FURTHEST_DRAWN)
    steps = dict(zip(MapShape._fields, (scores * SPREAD).tolist(), strict=True))
    steps["vane_flow"] *= _VANES_OWN_SHARE
    usual = generic_maps(layout)._asdict()
    return MapShape(*(v * math.exp(steps[name]) if name in POSITIVE else v + steps[name] for name, v in usual.items()))


@inlined
def _bend(x: float, width: float) -> float:
    """x squared near zero, and a straight line far from it: a pseudo-Huber function."""
    return 2.0 * width * (sqrt(width * width + x * x) - width)


@inlined
def _past_knee(speed: float, width: float) -> float:
    """max(speed, 0), with its corner rounded."""
    return 0.5 * (speed + sqrt(speed * speed + width * width))


@inlined
def compressor_map(shape: MapShape, speed: float, pressure_ratio: float, closure: float) -> tuple[float, float]:
    """Corrected flow and isentropic efficiency."""
    past = _past_knee(speed - shape.knee, shape.knee_width) - _past_knee(-shape.knee, shape.knee_width)
    choke = (1.0 - shape.choked_share) * past
    open_flow = shape.flow_by_speed * (speed - choke - shape.flow_speed_curve * _bend(speed - past, _SPEED_RANGE))
    flow = open_flow - shape.vane_flow * closure * (1.0 + shape.vane_flow_curve * (closure - 1.0))
    throttle = pressure_ratio - shape.backbone * flow
    growth = 0.5 * shape.flow_by_throttle_growth * throttle - shape.flow_by_throttle_speed * speed
    # Like exp(growth) near zero, but gentle enough that a speed line never turns back on itself.
    line_slope = shape.flow_by_throttle * (growth + sqrt(1.0 + growth * growth))
    efficiency = (
        shape.efficiency_by_flow * open_flow
        - shape.efficiency_flow_curve * _bend(open_flow, _FLOW_RANGE)
        - shape.efficiency_choke_loss * shape.flow_by_speed * choke
        + (shape.efficiency_by_throttle + shape.efficiency_throttle_flow * open_flow) * throttle
        - shape.efficiency_throttle_curve * _bend(throttle, _THROTTLE_RANGE)
        - (shape.vane_efficiency + shape.vane_efficiency_curve * closure) * closure
    )
    return flow - line_slope * throttle, efficiency


@inlined
def turbine_efficiency(shape: MapShape, speed: float, velocity_ratio: float) -> float:
    rise = shape.turbine_efficiency_by_velocity * velocity_ratio + shape.turbine_efficiency_by_speed * speed
    return rise - shape.turbine_efficiency_curve * _bend(velocity_ratio, _VELOCITY_RANGE)


@inlined
def power_turbine_efficiency(shape: MapShape, speed: float, velocity_ratio: float) -> float:
    rise = shape.power_turbine_efficiency_by_velocity * velocity_ratio + shape.power_turbine_efficiency_by_speed * speed
    return rise - shape.power_turbine_efficiency_curve * _bend(velocity_ratio, _VELOCITY_RANGE)


@inlined
def ellipse(expansion_ratio: float) -> float:
    """Stodola's law: a turbine's corrected flow, as a share of its choked flow."""
    return sqrt(1.0 - 1.0 / (expansion_ratio * expansion_ratio))
