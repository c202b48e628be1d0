"""Step 1: the samples in the engine model's terms, with the factors that reproduce their readings."""

from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.networks.scheme import Scheme
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.engine.inputs import INPUTS


class Snapshots(NamedTuple):
    """One row for each sample."""

    time: IntArray
    inputs: FloatArray
    measured: FloatArray  # by Engine.outputs
    apparent: FloatArray  # the factors matched to every sensor; NaN where that cannot be done
    model_error: FloatArray  # the part of those factors that is the model's own error in this weather

    @classmethod
    def of(cls, calibration: Calibration, scheme: Scheme, samples: Samples) -> Self:
        engine, wiring = calibration.engine, calibration.wiring
        inputs = wiring.conditions(engine, samples.drivers)
        measured = np.full((len(samples), len(engine.outputs)), np.nan)
        readings = (samples.readings - calibration.offsets)[:, len(wiring.drivers) :]
        measured[:, [engine.outputs.index(name) for name in wiring.measured]] = readings
        # Readings say nothing of the engine's health while its load or the weather is only the last one known.
        needed = {wiring.inlet_temperature, wiring.drivers[-1], VANES} & set(wiring.logged)
        measured[np.isnan(samples.readings[:, [wiring.signals.index(name) for name in needed]]).any(axis=1)] = np.nan
        apparent = scheme.match(engine, inputs, measured)
        return cls(samples.time, inputs, measured, apparent, np.zeros_like(apparent))

    @property
    def matched(self) -> FloatArray:
        """The engine's own factors."""
        return self.apparent - self.model_error

    @property
    def is_matched(self) -> BoolArray:
        return ~np.isnan(self.apparent[:, 0])

    @property
    def temperature(self) -> FloatArray:
        return self.inputs[:, INPUTS.index("inlet_temperature")]

    def take(self, which: slice | IntArray | BoolArray) -> "Snapshots":
        return Snapshots(self.time[which], *(part[which] for part in self[1:]))
