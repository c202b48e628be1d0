"""Stands in for a method where a unit has too few gas path sensors for one. Its performance is still measured."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.diagnosis.preparation.plausibility import model_rows
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.domain.health import Status
from gaspath.domain.unit import Maintenance, Unit


@dataclass
class Unanalysed:
    @classmethod
    def calibrate(cls, unit: Unit, calibration: Calibration, baseline: Samples) -> Self:
        return cls()

    def enter(self, calibration: Calibration, phase: Phase, time: int, ledger: Ledger) -> None:
        """It has no state to restart."""

    def maintain(self, calibration: Calibration, work: Maintenance, ledger: Ledger) -> None:
        """Nor one that work could change."""

    def step(self, calibration: Calibration, samples: Samples, ledger: Ledger) -> Estimates:
        """The baseline's engine, and no word on wear."""
        engine, wiring, drivers = calibration.engine, calibration.wiring, samples.drivers.copy()
        if wiring.hidden_vanes:
            drivers[:, wiring.drivers.index(VANES)] = wiring.vane_position(wiring.conditions(engine, drivers))
        expected = model_rows(engine, wiring, drivers) + calibration.offsets
        status = np.where(np.isnan(expected[:, -1]), Status.NOT_SOLVED, Status.OK)
        unknown = np.full((len(samples), len(calibration.plant.wear)), np.nan)
        factors = np.zeros((len(samples), len(engine.factors)))
        return Estimates(
            status, factors, unknown, unknown, expected, np.zeros(expected.shape, bool), np.zeros(len(samples), bool)
        )
