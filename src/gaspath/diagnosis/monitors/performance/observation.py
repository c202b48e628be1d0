"""What each sample says of corrected output and heat rate: by its meters, and by the gas path analysis."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.monitors.performance.correction import Diagnosed, rating, residuals, terms_of
from gaspath.diagnosis.monitors.performance.trend import Observed
from gaspath.diagnosis.monitors.protocol import Batch
from gaspath.domain.arrays import FloatArray
from gaspath.domain.health import Status
from gaspath.domain.unit import Reference

_DIFFERENCE_STEP = 0.01  # of severity, or of the limited temperature
_UNKNOWN_SEVERITY = 0.01  # the standard deviation of wear that the analysis cannot determine


@dataclass(frozen=True)
class HealthyRating:
    """The baseline's engine at base load in the reference weather, as logarithms. Rows are output and heat rate."""

    level: FloatArray
    by_wear: FloatArray  # the derivative by each kind of wear's severity
    by_curve: float  # that of output by the logarithm of the limited temperature

    @classmethod
    def of(cls, plant: MeasurementModel, reference: Reference) -> Self:
        control, healthy = plant.engine.control, np.zeros((1, len(plant.engine.factors)))
        worn = np.vstack([healthy, _DIFFERENCE_STEP * plant.wear_axes[:, 0, plant.factors]])
        logs = np.array(rating(plant, reference, worn))
        raised = control._replace(temperature=control.temperature * math.exp(_DIFFERENCE_STEP))
        hotter = rating(replace(plant, engine=replace(plant.engine, control=raised)), reference, healthy)
        by_curve = float(hotter.power[0] - logs[0, 0]) / _DIFFERENCE_STEP
        return cls(logs[:, 0].copy(), (logs[:, 1:] - logs[:, :1]) / _DIFFERENCE_STEP, by_curve)


def observe(batch: Batch, healthy: HealthyRating) -> tuple[Observed, Observed]:
    """Output and heat rate. A faulty meter gives no reading, and a change that is still being isolated no output."""
    plant, samples, estimates = batch.calibration.plant, batch.samples, batch.estimates
    wiring, blank = plant.wiring, np.full(len(samples), np.nan)
    hours = Diagnosed.of(
        batch.calibration, estimates.expected[:, : len(wiring.drivers)], estimates.factors, batch.columns
    )
    sound = dict(zip(wiring.signals, np.where(estimates.suspect, np.nan, samples.readings).T, strict=True))
    misses, share = residuals(
        plant, hours, sound.get("power", blank), sound.get("fuel_flow", blank), samples.base_load > 0
    )
    misses.power[estimates.provisional] = np.nan

    changes = np.array(hours.at_reference(plant, batch.unit.reference)) - healthy.level[:, None]
    changes[:, estimates.status != Status.OK] = np.nan
    modelled = np.where(estimates.provisional | (not wiring.has_gas_path), np.nan, changes)
    severity_sd = np.where(np.isnan(estimates.severity_sd), _UNKNOWN_SEVERITY, estimates.severity_sd)
    output, heat_rate = (
        Observed(
            reading=misses[figure] + changes[figure],
            terms=terms,
            modelled=modelled[figure],
            modelled_sd=np.linalg.norm(severity_sd * healthy.by_wear[figure], axis=1),
            worked=samples.worked,
            elapsed=samples.elapsed,
            systematic_sd=np.zeros(len(samples)),
            jump=np.zeros(len(samples)),
        )
        for figure, (terms, _) in enumerate(terms_of(plant, hours.drivers, samples.since_start, share))
    )
    return output, heat_rate
