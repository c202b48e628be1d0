"""The matching scheme of step 1: which sensors find which factors, and which factor goes when a sensor fails."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.diagnosis.estimates import WearMode, wear_of
from gaspath.diagnosis.networks.gas_path import match, reference_conditions
from gaspath.diagnosis.preparation.wiring import VANES, Wiring
from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.engine.model import Engine

STATIONS = {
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
    drops: tuple[str, ...]  # for each sensor
    conditions: FloatArray  # the reference conditions, as one row of the engine's inputs
    slopes: FloatArray  # (sensors, matched factors) at reference conditions
    leak_signature: FloatArray  # the factors that a unit of leak is matched as

    @classmethod
    def choose(cls, name: str, engine: Engine, wiring: Wiring) -> Self:
        sensors = _sensors(name, engine, wiring)
        factors = engine.factors[: len(sensors)]
        conditions = reference_conditions(engine)
        by_factor = engine.linearise(conditions)[1][0, [engine.outputs.index(name) for name in sensors]]
        slopes, leak_signature = by_factor[:, : len(factors)], np.zeros(len(engine.factors))
        leak_signature[: len(factors)] = np.linalg.solve(slopes, by_factor[:, engine.factors.index("bleed_leak")])
        published = _PUBLISHED_DROPS if "air_flow" in sensors else {}
        drops = [published.get(s) or factors[_best_drop(slopes, i)] for i, s in enumerate(sensors)]
        return cls(sensors, factors, tuple(drops), conditions, slopes, leak_signature)

    @property
    def wear(self) -> tuple[WearMode, ...]:
        return wear_of(self.factors)

    def columns(self, engine: Engine) -> list[int]:
        return [engine.outputs.index(name) for name in self.sensors]

    def match(self, engine: Engine, inputs: FloatArray, measured: FloatArray) -> FloatArray:
        """Factors from every sensor. NaN where a reading is missing or no engine fits."""
        factors = np.full((len(inputs), len(engine.factors)), np.nan)
        whole = ~np.isnan(measured[:, self.columns(engine)]).any(axis=1)
        factors[whole] = match(engine, inputs[whole], measured[whole], signals=self.sensors, factors=self.factors)
        return factors

    def match_without(
        self, sensor: int, engine: Engine, inputs: FloatArray, measured: FloatArray, held: FloatArray
    ) -> FloatArray:
        """The smaller match, in which the factor that is dropped keeps its value in `held`."""
        signals = tuple(name for name in self.sensors if name != self.sensors[sensor])
        factors = tuple(name for name in self.factors if name != self.drops[sensor])
        fixed = np.where([name == self.drops[sensor] for name in engine.factors], held, 0.0)
        return match(engine, inputs, measured, signals=signals, factors=factors, held=fixed)

    def residuals(self, engine: Engine, factors: FloatArray) -> FloatArray:
        """Of the sensors, at reference conditions (eq. 3 of the paper).

        The signal that sets the operating point stays the unit's own, so that a bias shows in its own sensor only.
        """
        rows = np.vstack([np.zeros(len(engine.factors)), factors])
        outputs = engine.predict(np.repeat(self.conditions, len(rows), axis=0), rows)
        outputs = outputs[:, self.columns(engine)]
        residuals: FloatArray = outputs[1:] / outputs[0] - 1
        return residuals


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
    rest = np.delete(slopes, sensor, axis=0)
    weakest = [np.linalg.svd(np.delete(rest, factor, axis=1), compute_uv=False)[-1] for factor in range(len(slopes))]
    return int(np.argmax(weakest))
