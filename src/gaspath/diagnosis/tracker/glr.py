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
        return Recent._make([part[which] for part in self])

    def since(self, time: int) -> "Recent":
        return self.part(slice(int(np.searchsorted(self.time, time)), None))

    def then(self, later: "Recent") -> "Recent":
        return Recent._make(map(np.concatenate, zip(self, later, strict=True)))


class Detection(NamedTuple):
    sample: int
    span: int  # the samples, ending there, over which a step stands out most
    strength: float  # its squared z-score over the threshold


def projections(trace: Trace, directions: FloatArray) -> FloatArray:
    """(samples, directions, 2): the score and the information of a step in each direction."""
    found = np.zeros((len(trace.signature), len(directions), 2))
    _project(trace.signature @ directions.T, trace.innovation, found)
    return found


@kernel
def _project(signatures: FloatArray, innovation: FloatArray, found: FloatArray) -> None:
    for sample in range(len(found)):
        for row in range(signatures.shape[1]):
            for direction in range(found.shape[1]):
                found[sample, direction, 0] += signatures[sample, row, direction] * innovation[sample, row, 0]
                found[sample, direction, 1] += signatures[sample, row, direction] ** 2


def thresholds(plant: MeasurementModel, faults: Sequence[Fault]) -> FloatArray:
    """For each of the plant's step directions."""
    values = np.full(len(plant.step_directions), SETTINGS.detection.threshold)
    names = plant.wiring.signals + plant.engine.factors
    for fault in faults:
        if (name := fault.signal or fault.kind) in names:
            values[names.index(name)] = SETTINGS.detection.end_threshold
    return values


def first_detection(history: FloatArray, start: int, limits: FloatArray) -> Detection | None:
    """The first sample from `start` on at which a step's squared z-score passes its direction's limit."""
    table = history.reshape(len(history), 2 * len(limits))
    sample, span, strength = _scan(table, start, limits, np.array(SETTINGS.detection.spans), np.empty(table.shape[1]))
    return Detection(sample - start, span, strength) if span else None


@kernel
def _scan(
    history: FloatArray, start: int, limits: FloatArray, spans: IntArray, sums: FloatArray
) -> tuple[int, int, float]:
    """A row of `history`, and `sums`, hold each direction's score and information in turn."""
    for sample in range(start, len(history)):
        best_span, best, taken = 0, 1.0, 0
        sums.fill(0.0)
        for span in spans:
            if span > sample + 1:
                break
            while taken < span:
                for column in range(len(sums)):
                    sums[column] += history[sample - taken, column]
                taken += 1
            for direction in range(len(limits)):
                score, limit = sums[2 * direction], limits[direction] * (sums[2 * direction + 1] + NO_INFORMATION)
                if score * score > best * limit:
                    best_span, best = span, score * score / limit
        if best_span:
            return sample, best_span, best
    return 0, 0, 0.0
