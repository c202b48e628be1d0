"""Step 1: the samples in the engine model's terms, with the factors that reproduce their readings."""

from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.networks.fault_codes import NO_FAULT, TOO_FEW_SENSORS
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.engine.inputs import INPUTS


class Snapshots(NamedTuple):
    """One row for each sample."""

    time: IntArray
    inputs: FloatArray
    readings: FloatArray  # by Scheme.sensors
    missing: IntArray  # the fault code that the gaps in those readings alone would give
    apparent: FloatArray  # the factors matched to every sensor; NaN where that cannot be done
    model_error: FloatArray  # the part of those factors that is the model's own error in this weather

    @classmethod
    def of(cls, calibration: Calibration, scheme: Scheme, samples: Samples) -> Self:
        engine, wiring = calibration.engine, calibration.wiring
        inputs = wiring.conditions(engine, samples.drivers)
        readings = (samples.readings - calibration.offsets)[:, [wiring.signals.index(name) for name in scheme.sensors]]
        # Readings say nothing of the engine's health while its load or the weather is only the last one known.
        needed = {wiring.inlet_temperature, wiring.drivers[-1], VANES} & set(wiring.logged)
        readings[np.isnan(samples.readings[:, [wiring.signals.index(name) for name in needed]]).any(axis=1)] = np.nan
        gaps = np.isnan(readings)
        missing = np.select([gaps.sum(axis=1) > 1, gaps.any(axis=1)], [TOO_FEW_SENSORS, gaps.argmax(axis=1)], NO_FAULT)
        apparent = scheme.match(engine, inputs, readings)
        return cls(samples.time, inputs, readings, missing, apparent, np.zeros_like(apparent))

    @property
    def matched(self) -> FloatArray:
        """The factors without the model's error."""
        return self.apparent - self.model_error

    @property
    def is_matched(self) -> BoolArray:
        return ~np.isnan(self.apparent[:, 0])

    @property
    def temperature(self) -> FloatArray:
        return self.inputs[:, INPUTS.index("inlet_temperature")]

    def take(self, which: slice | IntArray | BoolArray) -> "Snapshots":
        return Snapshots._make([column[which] for column in self])
