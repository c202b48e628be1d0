"""Detection: the generalised likelihood ratio test for a step (Willsky and Jones 1976)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.tracker.faults import Fault
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import kernel
from gaspath.inference.kalman import Trace

NO_INFORMATION = 1e-6  # less than any sample has; it keeps the z-score of a missing signal at zero


class Recent(NamedTuple):
    """What the filter made of the last samples."""

    time: IntArray
    projections: FloatArray  # see projections; the first directions are the signals
    misfit: FloatArray  # reading less expected, by signal, as shares of the scale
    repeats: FloatArray  # see Samples

    def part(self, which: slice) -> "Recent":
        return Recent._make(part[which] for part in self)

    def since(self, time: int) -> "Recent":
        return self.part(slice(int(np.searchsorted(self.time, time)), None))

    def then(self, later: "Recent") -> "Recent":
        return Recent._make(np.concatenate(parts) for parts in zip(self, later, strict=True))


class Detection(NamedTuple):
    sample: int
    span: int  # the samples, ending there, over which a step stands out most
    strength: float  # its squared z-score over the threshold


def projections(trace: Trace, directions: FloatArray) -> FloatArray:
    """(samples, directions, 2): the score and the information of a step in each direction."""
    signatures = trace.signature @ directions.T
    score = np.einsum("smd,sm->sd", signatures, trace.innovation[:, :, 0])
    return np.stack([score, np.einsum("smd,smd->sd", signatures, signatures)], axis=2)


def thresholds(plant: MeasurementModel, faults: Sequence[Fault]) -> FloatArray:
    """For each of the plant's step directions."""
    values, names = (
        np.full(len(plant.step_directions), SETTINGS.detection.threshold),
        plant.wiring.signals + plant.engine.factors,
    )
    values[[names.index(name) for f in faults if (name := f.signal or f.kind) in names]] = (
        SETTINGS.detection.end_threshold
    )
    return values


def first_detection(history: FloatArray, start: int, limits: FloatArray) -> Detection | None:
    """The first sample from `start` on at which a step's squared z-score passes its direction's limit."""
    sample, span, strength = _scan(history, start, limits, np.array(SETTINGS.detection.spans))
    return Detection(sample - start, span, strength) if span else None


@kernel
def _scan(history: FloatArray, start: int, limits: FloatArray, spans: IntArray) -> tuple[int, int, float]:
    for sample in range(start, len(history)):
        best_span, best = 0, 1.0
        for direction in range(len(limits)):
            score, information, taken = 0.0, NO_INFORMATION, 0
            for span in spans:
                if span > sample + 1:
                    break
                while taken < span:
                    score += history[sample - taken, direction, 0]
                    information += history[sample - taken, direction, 1]
                    taken += 1
                if score * score > best * limits[direction] * information:
                    best_span, best = taken, score * score / (limits[direction] * information)
        if best_span:
            return sample, best_span, best
    return 0, 0, 0.0
