"""Writes the tracker's faults and washes to the ledger."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.tracker.faults import LEFT_OUT, Fault
from gaspath.diagnosis.tracker.filter_state import FilterState
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.state import TrackerState, fouling
from gaspath.domain.findings import Cause, Evidence, Kind, describe

_RULES = SETTINGS.reporting


class PendingWash(NamedTuple):
    time: int
    probability: float
    fouling_before: float
    adaptations: int = 0


def close_missing(old: TrackerState, new: TrackerState, end: int, ledger: Ledger) -> None:
    serials = {fault.serial for fault in new.faults}
    for fault in old.faults:
        if fault.serial not in serials:
            ledger.close(fault.key, end)


@dataclass
class Reporter:
    wash: PendingWash | None = None  # one whose effect is still being measured

    def expect_wash(self, plant: MeasurementModel, before: FilterState, time: int, probability: float) -> None:
        if self.wash is None:  # else it is the same wash, seen again
            self.wash = PendingWash(time, round(probability, 3), fouling(plant, before))

    def report(self, calibration: Calibration, state: TrackerState, now: int, ledger: Ledger) -> None:
        plant = calibration.plant
        for fault in state.faults:
            if fault.reported:
                ledger.report(fault.key, _assessment(calibration, state.filter, fault), fault.start, now)
        if self.wash is None:
            return
        size = round(100 * (self.wash.fouling_before - fouling(plant, state.filter)), 2)
        assessment = Assessment(Kind.WASH, None, size, describe(Kind.WASH, None, size), self.wash.probability)
        ledger.report(Kind.WASH, assessment, self.wash.time, now)
        self.wash = self.wash._replace(adaptations=self.wash.adaptations + 1)
        if self.wash.adaptations > _RULES.wash_adaptations:
            ledger.close(Kind.WASH, self.wash.time)
            self.wash = None


def _assessment(calibration: Calibration, kf: FilterState, fault: Fault) -> Assessment:
    if fault.kind in LEFT_OUT:
        wording = describe(fault.kind, fault.subject, None, alternatives=fault.alternatives)
        return Assessment(fault.kind, fault.signal, None, wording, _probability(fault), fault.alternatives)
    size, evidence = 100 * fault.size, _evidence(calibration, kf, fault)
    shown = (evidence[0].change, evidence[0].unit) if fault.signal else (size, "%")
    is_gas = fault.signal == "fuel_flow" and calibration.plant.has_unlogged_gas
    if is_gas and abs(fault.size) < _RULES.widest_gas:
        meter = Cause(fault.kind, fault.signal, round(_RULES.meter * fault.probability, 3))
        fault = replace(fault, kind=Kind.FUEL_QUALITY, subject=None, alternatives=(meter, *fault.alternatives))
        shown = (size := -size), "%"
    return Assessment(
        fault.kind,
        fault.signal,
        round(size, 2),
        describe(fault.kind, fault.subject, *shown, fault.alternatives),
        _probability(fault),
        fault.alternatives,
        evidence,
        subject="" if fault.signal else fault.subject or "",
    )


def _probability(fault: Fault) -> float:
    return round(max(min(fault.probability, 1 - sum(cause.probability for cause in fault.alternatives)), 0.0), 3)


def _evidence(calibration: Calibration, kf: FilterState, fault: Fault) -> tuple[Evidence, ...]:
    """What the fault does to the readings at the baseline's usual operating point, largest first."""
    plant, signals = calibration.plant, calibration.wiring.signals
    if fault.signal:
        moves = fault.size * plant.unit_cause(fault.signal)[plant.signals]
    else:
        causes = kf.mean @ kf.levels(fault.serial, len(plant.causes))
        moves = np.concatenate([np.zeros(len(plant.wiring.drivers)), calibration.slopes @ causes])
    sigmas = moves / calibration.noise.total
    return tuple(
        Evidence(
            signals[i], float(f"{moves[i] * plant.scales[i] / unit.scale:.3g}"), unit.name, round(float(sigmas[i]), 1)
        )
        for i in np.argsort(-np.abs(sigmas), kind="stable")
        if abs(sigmas[i]) >= 1 or signals[i] == fault.signal
        for unit in [calibration.plant_units[signals[i]]]
    )
