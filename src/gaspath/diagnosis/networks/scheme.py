"""The matching scheme of step 1: which sensors find which factors, and which factor goes when a sensor fails."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.diagnosis.estimates import WearMode, wear_of
from gaspath.diagnosis.networks.gas_path import Matcher, reference_conditions, require_observable
from gaspath.diagnosis.preparation.wiring import VANES, Wiring
from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.engine.model import Engine

STATIONS = {  # the paper's short names for the sensors
    "compressor_exit_temperature": "T3",
    "compressor_exit_pressure": "P3",
    "air_flow": "W2",
    "exhaust_temperature": "T5",
    "gas_generator_speed": "NGG",
    "interturbine_temperature": "T45",
    "interturbine_pressure": "P45",
}
_INTERTURBINE = ("interturbine_temperature", "interturbine_pressure")
# Section 3.3 of the paper. For any other sensor, the factor that leaves the best-conditioned match is dropped.
_PUBLISHED_DROPS = {
    "compressor_exit_temperature": "compressor_efficiency",
    "compressor_exit_pressure": "turbine_efficiency",
}


@dataclass(frozen=True)
class Scheme:
    """Arrays of factors have a column for each of Engine.factors; the matched ones come first."""

    sensors: tuple[str, ...]
    factors: tuple[str, ...]  # as many as sensors
    full: Matcher
    reduced: tuple[Matcher, ...]  # for each sensor, the match without it and without one factor
    conditions: FloatArray  # the reference conditions, as one row of the engine's inputs
    healthy_readings: FloatArray  # at reference conditions
    slopes: FloatArray  # (sensors, matched factors): d ln reading / d factor at reference conditions
    leak_signature: FloatArray  # the factors that a unit of leak is matched as

    @classmethod
    def choose(cls, name: str, engine: Engine, wiring: Wiring) -> Self:
        """The scheme for this unit's signals. `name` is the unit's, for the error if it lacks some."""
        sensors, conditions = _sensors(name, engine, wiring), reference_conditions(engine)
        factors = engine.factors[: len(sensors)]
        columns, free = [engine.outputs.index(sensor) for sensor in sensors], list(range(len(factors)))
        (outputs,), (all_slopes,), _ = engine.linearise(conditions, varied=())
        slopes, leak_signature = all_slopes[np.ix_(columns, free)], np.zeros(len(engine.factors))
        require_observable(slopes, sensors, factors)
        leak_signature[free] = np.linalg.solve(slopes, all_slopes[columns, engine.factors.index("bleed_leak")])
        published = _PUBLISHED_DROPS if "air_flow" in sensors else {}
        reduced = []
        for i, sensor in enumerate(sensors):
            drop = factors.index(published[sensor]) if sensor in published else _best_drop(slopes, i)
            reduced.append(Matcher.of(all_slopes, columns[:i] + columns[i + 1 :], free[:drop] + free[drop + 1 :]))
        full = Matcher.of(all_slopes, columns, free)
        return cls(sensors, factors, full, tuple(reduced), conditions, outputs[columns], slopes, leak_signature)

    @property
    def wear(self) -> tuple[WearMode, ...]:
        return wear_of(self.factors)

    def predict(self, engine: Engine, inputs: FloatArray, factors: FloatArray | None = None) -> FloatArray:
        """The sensors' readings."""
        return engine.predict(inputs, factors)[:, self.full.columns]

    def match(self, engine: Engine, inputs: FloatArray, readings: FloatArray) -> FloatArray:
        """Factors from every sensor. NaN where a reading is missing or no engine fits."""
        return self.full.solve(engine, inputs, readings)

    def match_without(
        self, sensor: int, engine: Engine, inputs: FloatArray, readings: FloatArray, held: FloatArray
    ) -> FloatArray:
        """The reduced match, in which the factor that is dropped keeps its value in `held`."""
        return self.reduced[sensor].solve(engine, inputs, np.delete(readings, sensor, axis=1), held)

    def residuals(self, engine: Engine, factors: FloatArray) -> FloatArray:
        """Each sensor's relative change from the healthy engine's, at reference conditions (eq. 3 of the paper).

        The signal that sets the operating point stays the unit's own, so that a bias shows in its own sensor only.
        """
        return self.predict(engine, self.conditions.repeat(len(factors), axis=0), factors) / self.healthy_readings - 1


def _sensors(name: str, engine: Engine, wiring: Wiring) -> tuple[str, ...]:
    two_shafts = "gas_generator_speed" in engine.outputs
    flow = "gas_generator_speed" if two_shafts else "air_flow"
    sensors = ("compressor_exit_temperature", "compressor_exit_pressure", flow, "exhaust_temperature")
    lacking = [signal for signal in sensors if signal not in wiring.logged]
    if VANES in wiring.drivers and VANES not in wiring.logged and not two_shafts:
        lacking.append(VANES)
    if engine.set_by == flow:
        lacking.append("power or fuel_flow")
    if lacking:
        raise InputError(
            f'{name}: the method "networks" needs signals that this unit lacks in its baseline: {", ".join(lacking)}. '
            'Add them to [signals], or use the method "tracker", which takes whichever signals there are.'
        )
    return (*sensors, *_INTERTURBINE) if set(_INTERTURBINE) <= set(wiring.measured) else sensors


def _best_drop(slopes: FloatArray, sensor: int) -> int:
    """The factor whose loss, with this sensor's, leaves the Jacobian with the greatest least singular value."""
    rest = np.delete(slopes, sensor, axis=0)
    weakest = [np.linalg.svd(np.delete(rest, factor, axis=1), compute_uv=False)[-1] for factor in range(len(slopes))]
    return int(np.argmax(weakest))
