"""What a condition does to fuel and capacity, by running the calibrated engine with and without it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gaspath.advice.condition import Condition
from gaspath.advice.record import Record
from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.estimates import wear_of
from gaspath.diagnosis.monitors.performance.correction import rating
from gaspath.diagnosis.operating import conditions
from gaspath.domain.arrays import FloatArray
from gaspath.domain.health import Health, Status
from gaspath.engine.inputs import DEMAND, HEATING_VALUE, INPUTS, add_to_inputs
from gaspath.engine.model import Engine

_INLET_PRESSURE = INPUTS.index("inlet_pressure")


@dataclass(frozen=True)
class Duty:
    """The weather and the power of some rows, at which engines in different conditions are compared."""

    engine: Engine
    inputs: FloatArray  # with the baseline's filter, and without faults
    filter_scale: FloatArray  # the filter's drop at the row's flow over its corrected drop
    actual: FloatArray  # the engine's outputs as it was

    @classmethod
    def of(cls, calibration: Calibration, health: Health) -> Self:
        engine = calibration.engine
        condition, inputs = Condition.of(engine, health), conditions(calibration, health)
        actual = engine.predict(inputs, condition.factors)
        drop, corrected = (
            health.columns.get(name, np.zeros(len(health)))
            for name in ("filter_pressure_drop_expected", "filter_drop_corrected_pa")
        )
        scale = np.divide(drop, corrected, out=np.ones(len(health)), where=(drop > 0) & (corrected > 0))
        inputs[:, _INLET_PRESSURE] += condition.filter_rise * scale
        add_to_inputs(inputs, condition.inputs, -1)
        inputs[:, DEMAND] = actual[:, engine.outputs.index("power")]
        return cls(engine.by_power, inputs, scale, actual)

    def output(self, name: str) -> FloatArray:
        return self.actual[:, self.engine.outputs.index(name)]

    def fuel_flow(self, condition: Condition) -> FloatArray:
        """The condition has one row, or one for each of the duty's."""
        inputs = self.inputs.copy()
        inputs[:, _INLET_PRESSURE] -= condition.filter_rise * self.filter_scale
        add_to_inputs(inputs, condition.inputs)
        return self.engine.predict(inputs, condition.factors)[:, self.engine.outputs.index("fuel_flow")]

    @cached_property
    def baseline_fuel_flow(self) -> FloatArray:
        return self.fuel_flow(Condition.healthy(self.engine))

    @property
    def heating_value(self) -> FloatArray:
        return self.inputs[:, HEATING_VALUE]


def at_base_load(record: Record, condition: Condition) -> FloatArray:
    """Lost output and the rise of heat rate in the reference weather, as fractions shaped (2, rows)."""
    plant, reference = record.calibration.plant, record.unit.reference
    healthy = rating(plant, reference, Condition.healthy(plant.engine).factors)
    worn = rating(plant, reference, condition.factors, condition.filter_rise, condition.inputs)
    output = np.exp(worn.power - healthy.power) * (1 + condition.control_gain)
    return np.stack([1 - output, np.expm1(worn.heat_rate - healthy.heat_rate)])


def with_extra_fuel(calibration: Calibration, health: Health) -> Health:
    """Add `extra_fuel_pct`. Each row's value depends on that row alone, so chunks and live runs agree.

    A running row that was not diagnosed is taken at the baseline's mean load and weather. The value is unknown for a
    stop, and unless the sensors determine every kind of wear.
    """
    extra = np.full(len(health), np.nan)
    which = health.status != Status.STOPPED
    for wear in wear_of(calibration.engine.factors):
        which &= np.isfinite(health.columns[f"{wear.kind}_pct"])
    if which.any():
        typical = {f"{name}_expected": calibration.wiring.typical[name] for name in calibration.wiring.drivers}
        ok = health.status == Status.OK
        filled = {name: np.where(ok, health.columns[name], value) for name, value in typical.items()}
        if "guide_vane_position_expected" in filled and "guide_vane_position" not in calibration.wiring.logged:
            filled["guide_vane_position_expected"][~ok] = np.nan  # which leaves them to their schedule
        duty = Duty.of(calibration, replace(health, columns=health.columns | filled))
        extra[which] = 100 * (duty.output("fuel_flow") / duty.baseline_fuel_flow - 1)[which]
    return replace(health, columns=health.columns | {"extra_fuel_pct": extra})
