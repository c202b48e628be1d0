"""The one rule for whether the engine is running, and at what load. A single failed sensor decides neither."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaspath.diagnosis.preparation.boundary import load_by_fuel, with_total_fuel
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Unit
from gaspath.engine.fuel import lower_heating_value

LEAST_LOAD = 0.2  # of the rating; below this, start-up bleeds may be open
NO_LOAD = 0.02  # below this the engine is starting, idling or stopping

# Signals are taken as shares of their way from rest to the rating. These are above what a starter motor gives.
_FIRED_FUEL, _FIRED_PRESSURE, _FIRED_SPEED = 0.08, 0.15, 0.4
_FIRED_EXHAUST, _LOADED_EXHAUST = 0.5, 0.6
_LOADED_PRESSURE, _LOADED_DISCHARGE = 0.25, 430.0  # a share, and K: both are passed only near full speed
_NO_LOAD_GAS_PATH = 0.6  # discharge pressure and exhaust temperature at no load; each 0.1 above it is 20 % of load
_REST_PRESSURE, _REST_TEMPERATURE = 1e5, 288.0  # Pa, K


class Activity(NamedTuple):
    running: BoolArray  # fired, at any load
    load: FloatArray  # share of the rated power; NaN if no signal shows it


def activity(unit: Unit, rows: Rows) -> Activity:
    """Power, fuel flow, discharge pressure and gas generator speed each have a vote."""
    power, fuel, pressure, speed, exhaust = _shares(unit, rows.values, len(rows))
    ayes, noes = _votes((power, NO_LOAD), (fuel, _FIRED_FUEL), (pressure, _FIRED_PRESSURE), (speed, _FIRED_SPEED))
    # The exhaust stays hot for a while after a stop, so it only breaks a tie.
    running = (ayes > noes) | ((ayes == noes) & (ayes > 0) & ~(exhaust < _FIRED_EXHAUST))

    by_gas_path = np.fmin(2 * (np.fmin(pressure, exhaust) - _NO_LOAD_GAS_PATH), 1.0)
    estimate = np.where(np.isnan(fuel), by_gas_path, load_by_fuel(fuel))
    meter_failed = ~(power >= LEAST_LOAD) & (estimate > 2 * LEAST_LOAD) & ~(exhaust < _LOADED_EXHAUST)
    return Activity(running, np.where(np.isnan(power) | meter_failed, estimate, power))


def loaded_and_resting(unit: Unit, values: dict[str, FloatArray], count: int) -> tuple[BoolArray, BoolArray]:
    """The rows that are clearly under load, and clearly at rest, among values of which any one may be in a wrong unit.

    So the load goes by vote too, the temperatures take part, and a tie counts as loaded.
    """
    power, fuel, pressure, _, exhaust = _shares(unit, values, count)
    discharge = values.get("compressor_exit_temperature", np.full(count, np.nan))
    by_load = (power, LEAST_LOAD), (fuel, LEAST_LOAD), (pressure, _LOADED_PRESSURE)
    ayes, noes = _votes(*by_load, (exhaust, _FIRED_EXHAUST), (discharge, _LOADED_DISCHARGE))
    return (ayes >= noes) & (ayes > 0), (ayes == 0) & (noes > 1)


def _shares(unit: Unit, values: dict[str, FloatArray], count: int) -> tuple[FloatArray, ...]:
    """Of power, fuel flow, discharge pressure, gas generator speed and exhaust temperature; NaN if not known."""
    sheet, blank, values = unit.sheet, np.full(count, np.nan), with_total_fuel(values)

    def share(signal: str, rated: float | None, rest: float = 0.0) -> FloatArray:
        return (values[signal] - rest) / (rated - rest) if rated and signal in values else blank

    return (
        share("power", sheet.power),
        share("fuel_flow", sheet.heat_input / lower_heating_value(unit.fuel)),
        share("compressor_exit_pressure", sheet.pressure_ratio * _REST_PRESSURE, _REST_PRESSURE),
        share("gas_generator_speed", sheet.gas_generator_speed),
        share("exhaust_temperature", sheet.exhaust_temperature, _REST_TEMPERATURE),
    )


def _votes(*marked: tuple[FloatArray, float]) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """For each row, how many of these signals are above their marks, and how many are not. A blank is neither."""
    ayes, noes = np.zeros((2, len(marked[0][0])), np.int8)
    for values, mark in marked:
        ayes += values > mark
        noes += values <= mark
    return ayes, noes
