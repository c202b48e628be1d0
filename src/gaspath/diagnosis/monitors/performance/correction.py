"""Corrects power and fuel flow to base load in the reference weather, with the tuned engine as the correction curves.

With θ the engine's deviation factors, u its conditions and u₀ the reference weather, a reading of output is

    ln[P / P_base(u, θ)] + ln[P_base(u₀, θ) / P_base(u₀, 0)]

The second term puts back what θ took out of the first, so θ only corrects for wear whose effect varies with the
weather. Heat rate is read likewise from the fuel flow. The monitor, tests and capacity all correct through this module.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.boundary import LIQUID, RESISTANCE, SWITCHES
from gaspath.diagnosis.preparation.weather import correction_terms
from gaspath.diagnosis.preparation.wiring import INJECTIONS, VANES
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.unit import Reference
from gaspath.engine.inputs import HEATING_VALUE, INPUTS, add_to_inputs
from gaspath.engine.model import Engine

FILTER_RISE = "filter_drop_rise_pa"  # the inlet filter's column of health
_INLET, _AMBIENT = INPUTS.index("inlet_pressure"), INPUTS.index("ambient_pressure")
_HEAT_RATE_SHARE = 0.5  # the weather moves heat rate by this share of what it moves output
_LOAD_SPAN = 0.3  # of base load; the load's terms are 1 at this distance from it
# Standard deviations of the heat rate's error by load, its square and cube, load by weather, and the vanes.
_LOAD_SPREADS = np.array([0.01, 0.005, 0.002, 0.008, 0.005])


class LogPerformance(NamedTuple):
    """Natural logarithms of the two figures, or differences of them."""

    power: FloatArray  # W
    heat_rate: FloatArray  # the fuel's lower heating value over the power


class Diagnosed(NamedTuple):
    """The engine and its surroundings as the diagnosis has them, for each of some hours."""

    drivers: FloatArray  # by Wiring.drivers
    factors: FloatArray  # by Engine.factors
    filter_rise: FloatArray  # Pa, of the filter's drop since the baseline

    @classmethod
    def of(
        cls, calibration: Calibration, drivers: FloatArray, factors: FloatArray, columns: Mapping[str, FloatArray]
    ) -> "Diagnosed":
        """What is not known is taken as in the baseline. `columns` are those of health, for the same hours.

        Of an unlogged mode, only whether it is on is kept. Its estimated size can trade with wear, so it gets its
        usual size, and the error of that is one of `terms_of`.
        """
        wiring, drivers = calibration.wiring, drivers.copy()
        for name in set(SWITCHES) & set(wiring.assumed):
            size = calibration.modes.get(name, SWITCHES[name].usual) * (name in wiring.switches)
            drivers[:, wiring.drivers.index(name)] = size * np.sign(drivers[:, wiring.drivers.index(name)])
        return cls(drivers, np.nan_to_num(factors), np.nan_to_num(columns.get(FILTER_RISE, np.zeros(len(drivers)))))

    def inputs(self, plant: MeasurementModel) -> FloatArray:
        """The engine's. A loss at the inlet is real, so only a barometer's part of the inlet pressure is weather."""
        wiring = plant.wiring
        inputs = wiring.conditions(plant.engine, self.drivers)
        if "ambient_pressure" in wiring.logged or "compressor_inlet_pressure" not in wiring.logged:
            inputs[:, _INLET] = inputs[:, _AMBIENT] * inlet_recovery(plant) - self.filter_rise
        return inputs

    def at_reference(self, plant: MeasurementModel, reference: Reference) -> LogPerformance:
        """Base load in the reference weather, with each hour's wear, filter and back pressure."""
        resistance = self.drivers[:, plant.wiring.drivers.index(RESISTANCE)]
        return rating(plant, reference, self.factors, self.filter_rise, {RESISTANCE: resistance - 1})


def rating(
    plant: MeasurementModel,
    reference: Reference,
    factors: FloatArray,
    filter_rise: FloatArray | float = 0.0,
    changes: Mapping[str, FloatArray | float] | None = None,
) -> LogPerformance:
    """Base load in the reference weather for each row of factors, with a filter's drop risen by so many pascals.

    `changes` are added to the engine's inputs of those names.
    """
    engine = plant.engine
    inputs = engine.conditions(reference.temperature, reference.pressure, reference.relative_humidity, 0.0)
    inputs = np.repeat(inputs, len(factors), axis=0)
    inputs[:, _INLET] = reference.pressure * inlet_recovery(plant) - filter_rise
    add_to_inputs(inputs, changes or {})
    return log_performance(engine, inputs[:, HEATING_VALUE], engine.base_load(inputs, factors))


def log_performance(engine: Engine, heating_value: FloatArray, outputs: FloatArray) -> LogPerformance:
    power, fuel = (outputs[:, engine.outputs.index(name)] for name in ("power", "fuel_flow"))
    return LogPerformance(np.log(power), np.log(fuel * heating_value / power))


def residuals(
    plant: MeasurementModel, hours: Diagnosed, power: FloatArray, fuel: FloatArray, at_base_load: BoolArray
) -> tuple[LogPerformance, FloatArray]:
    """The readings less the model's values in the same conditions; and the load as a share of base load.

    Output has a residual only at base load, and heat rate at any load.
    """
    engine, inputs = plant.engine, hours.inputs(plant)
    share = power / engine.base_load(inputs, hours.factors)[:, engine.outputs.index("power")]
    output, heat_rate = np.log(np.where(at_base_load, share, np.nan)), np.full(len(power), np.nan)
    if "fuel_flow" in plant.wiring.measured:
        modelled = engine.predict(inputs, hours.factors)[:, engine.outputs.index("fuel_flow")]
        heat_rate = np.log(np.where(np.isnan(power), np.nan, fuel / modelled))
    return LogPerformance(output, heat_rate), np.where(at_base_load, 1.0, share)


def terms_of(
    plant: MeasurementModel, drivers: FloatArray, since_start: FloatArray, share: FloatArray
) -> list[tuple[FloatArray, FloatArray]]:
    """For output and for heat rate: the regressors of the correction's error, and their coefficients' prior sds.

    `share` is the load over the base load that the engine has then, so that wear does not move it.
    """
    wiring = plant.wiring
    terms, spreads = correction_terms(plant.engine, wiring, drivers, since_start)
    load = (share - 1) / _LOAD_SPAN
    closure = (wiring.open_vanes - wiring.given(drivers).get(VANES, wiring.open_vanes)) / wiring.vane_travel
    by_load = np.column_stack([terms, load, load**2, load**3, load * terms[:, 0], np.broadcast_to(closure, len(load))])
    return [(terms, spreads), (by_load, np.concatenate([_HEAT_RATE_SHARE * spreads, _LOAD_SPREADS]))]


def reference_terms(
    plant: MeasurementModel, reference: Reference, injection: Mapping[str, float] = {}
) -> list[tuple[FloatArray, FloatArray]]:
    """One row of `terms_of`: a warm engine at base load in this weather, on gas, with no injection but that given."""
    wiring = plant.wiring
    given = wiring.typical | dict.fromkeys((*INJECTIONS, LIQUID), 0.0) | dict(injection)
    given |= dict.fromkeys(("ambient_temperature", "compressor_inlet_temperature"), reference.temperature)
    given |= {"relative_humidity": reference.relative_humidity, VANES: wiring.open_vanes}
    given["ambient_pressure"] = reference.pressure
    given["compressor_inlet_pressure"] = reference.pressure * inlet_recovery(plant)
    return terms_of(plant, np.array([[given[name] for name in wiring.drivers]]), np.full(1, np.inf), np.ones(1))


def inlet_recovery(plant: MeasurementModel) -> float:
    """The share of the ambient pressure that reached the compressor in the baseline."""
    typical = plant.wiring.typical
    if "compressor_inlet_pressure" in typical:
        return typical["compressor_inlet_pressure"] / typical["ambient_pressure"]
    return 1 - plant.engine.inlet_loss
