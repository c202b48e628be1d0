"""From a data sheet to a design point, or to the reason why no engine could have that sheet."""

import math

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.sheet import ISO_TEMPERATURE, DataSheet
from gaspath.engine.design import ISO_WATER, Design, size_parts
from gaspath.engine.gas import HOTTEST, Gas, enthalpy, humid_air, log_temperature

_LIMITS = {  # lowest and highest; then the unit in which a message shows them, with its scale and shift from SI
    "power": (20e3, 800e6, "MW", 1e-6, 0.0),
    "efficiency": (0.1, 0.5, "%", 100.0, 0.0),
    "pressure_ratio": (3.0, 60.0, "", 1.0, 0.0),
    "exhaust_temperature": (573.15, 1023.15, "degC", 1.0, -273.15),
}
# Shares of the heat input that a sheet may leave unexplained by power and exhaust. Rounding alone gives about 2 %.
_LEAST_LOSS, _MOST_LOSS = -0.04, 0.12
_LEAST_LOSS_SHARE = 0.25  # of the usual losses, that a design keeps
_WORST_POLYTROPIC, _BEST_POLYTROPIC = 0.79, 0.96  # efficiencies of a compressor
_MODEST_POLYTROPIC = 0.85  # a sheet that fails with a better one claims too much, not too little
_HOTTEST_DESIGN = HOTTEST - 200.0  # K; leaves the gas's fits room for a worn engine on a hot day
_AIR_EXPONENT, _GAS_EXPONENT = 0.28, 0.24  # the gas constant over the heat capacity, in the compressor and the turbine
_TURBINE_HANDICAP = 0.035  # cooled turbines are a little less efficient than their compressors
# Newton's method: where it starts, as an efficiency and as the exponent of the turbine's pressure ratio, and its steps.
_USUAL_POLYTROPIC, _USUAL_EXPANSION = 0.89, 0.2
_NUDGE, _LONGEST_STEP, _MOST_STEPS, _TOLERANCE = 1e-7, 0.05, 20, 1e-10


def design_from(sheet: DataSheet, products: Gas, heating_value: float) -> Design:
    """The design that gives the sheet's power, efficiency and exhaust.

    The heat balance fixes the air flow. A sheet cannot tell the compressor's losses from the turbine's, so both
    are given nearly the same polytropic efficiency, found together with the firing temperature.
    """
    _check_ranges(sheet)
    rough = _balance_heat(sheet, products, heating_value)
    two_shafts = sheet.layout == "two-shaft"

    def miss(guess: FloatArray) -> FloatArray:
        sizes = size_parts(_with_efficiency(rough, guess, two_shafts), products, heating_value, two_shafts)
        return np.array([sizes.power / sheet.power - 1, sizes.heat_input * sheet.efficiency / sheet.power - 1])

    # Newton's method for the compressor's polytropic efficiency and the logarithm of the firing temperature.
    log_firing = math.log(sheet.exhaust_temperature) + _USUAL_EXPANSION * math.log(sheet.pressure_ratio)
    guess = np.array([_USUAL_POLYTROPIC, log_firing])
    for _ in range(_MOST_STEPS):
        error = miss(guess)
        if not np.abs(error).max() > _TOLERANCE:
            break
        slopes = np.column_stack([(miss(guess + step) - error) / _NUDGE for step in _NUDGE * np.eye(2)])
        guess -= np.clip(np.linalg.solve(slopes, error), -_LONGEST_STEP, _LONGEST_STEP)
    design = _with_efficiency(rough, guess, two_shafts)
    is_plausible = _WORST_POLYTROPIC < guess[0] < _BEST_POLYTROPIC and design.firing_temperature < _HOTTEST_DESIGN
    if not (np.abs(error).max() <= _TOLERANCE and is_plausible):
        side = "high" if guess[0] > _MODEST_POLYTROPIC else "low"
        raise InputError(
            f"engine: the data sheet contradicts itself: an efficiency of {sheet.efficiency:.1%} is too {side} for a "
            f"pressure ratio of {sheet.pressure_ratio:g} and an exhaust at {sheet.exhaust_temperature - 273.15:.0f} "
            "degC. Check all three; the efficiency is that of the simple cycle, on the lower heating value."
        )
    return design


def _check_ranges(sheet: DataSheet) -> None:
    for name, (lowest, highest, unit, scale, shift) in _LIMITS.items():
        value = getattr(sheet, name)
        if not lowest <= value <= highest:
            given, low, high = (f"{v * scale + shift:g} {unit}".strip() for v in (value, lowest, highest))
            raise InputError(f"engine.{name}: {given} is outside {low} to {high}. Check the value and its unit.")


def _balance_heat(sheet: DataSheet, products: Gas, heating_value: float) -> Design:
    """A design with the air flow and the losses that close the sheet's heat balance."""
    usual = Design(0.0, float(sheet.pressure_ratio), 0.0, 0.0, 0.0, 0.0)
    heat, hot, air = sheet.power / sheet.efficiency, float(sheet.exhaust_temperature), humid_air(ISO_WATER)
    fuel = heat / heating_value
    warming = enthalpy(air, hot, log_temperature(hot)) - enthalpy(
        air, ISO_TEMPERATURE, log_temperature(ISO_TEMPERATURE)
    )
    for_air = heat - sheet.power - fuel * enthalpy(products, hot, log_temperature(hot))
    usual_loss = heat * (1 - usual.heat_retained) + sheet.power * (1 / usual.drive_efficiency - 1)
    air_flow = float((for_air - usual_loss) / warming)
    if sheet.exhaust_flow is None:
        return usual._replace(air_flow=air_flow)
    loss = for_air - (sheet.exhaust_flow - fuel) * warming
    if not _LEAST_LOSS <= loss / heat <= _MOST_LOSS:
        raise InputError(
            f"engine: the data sheet contradicts itself: its power, efficiency and exhaust temperature need an exhaust "
            f"flow near {air_flow + fuel:.4g} kg/s, not {sheet.exhaust_flow:.4g} kg/s. Check all four (the efficiency "
            "is on the lower heating value), or leave exhaust_flow out."
        )
    # No engine makes heat from nothing: where the sheet's rounding says so, the flow gives way.
    scale = max(float(loss / usual_loss), _LEAST_LOSS_SHARE)
    return usual._replace(
        air_flow=float((for_air - scale * usual_loss) / warming),
        heat_retained=1 - scale * (1 - usual.heat_retained),
        drive_efficiency=1 / (1 + scale * (1 / usual.drive_efficiency - 1)),
    )


def _with_efficiency(design: Design, guess: FloatArray, two_shafts: bool) -> Design:
    """With this firing temperature, and the isentropic efficiencies that follow from this polytropic one."""
    polytropic, log_firing = guess.tolist()
    rise = _AIR_EXPONENT * math.log(design.pressure_ratio)  # logarithms of loss-free temperature ratios
    fall = _GAS_EXPONENT * math.log(design.pressure_ratio) * (0.5 if two_shafts else 1.0)
    turbine = math.expm1(-fall * (polytropic - _TURBINE_HANDICAP)) / math.expm1(-fall)
    return design._replace(
        firing_temperature=math.exp(log_firing),
        compressor_efficiency=math.expm1(rise) / math.expm1(rise / polytropic),
        turbine_efficiency=turbine,
        power_turbine_efficiency=turbine,
    )
