"""The calibration: all that is learnt of one unit from its baseline's steady rows, for either method."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from gaspath.diagnosis.calibration.fitting import fitted
from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.calibration.modes import Schedule, without_mode
from gaspath.diagnosis.calibration.noise import SensorNoise, estimate_noise, scatter
from gaspath.diagnosis.calibration.observability import Observability, assess
from gaspath.diagnosis.calibration.usable import left_out_notes, unsound, why_silent
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.preparation import plausibility
from gaspath.diagnosis.preparation.base_load import BaseLoad
from gaspath.diagnosis.preparation.boundary import LIQUID, with_total_fuel
from gaspath.diagnosis.preparation.sampling import Condensed, Sampler, Samples
from gaspath.diagnosis.preparation.wiring import Wiring, wire
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import HOUR
from gaspath.domain.errors import InputError
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.domain.unit import PlantUnit, Unit
from gaspath.engine.model import Engine

FEWEST_SAMPLES = 48  # two daily rounds of load and weather
_LONG_MEAN = 0.2  # hours; a row that is a mean over longer than this can hide a start or a stop
_NOTED_OUTLIERS = 0.02  # share of the samples; a few are normal in any log


@dataclass(frozen=True)
class Calibration:
    plant: MeasurementModel  # in a control engineer's sense: the model of what is observed
    usual_step: float  # hours between rows
    offsets: FloatArray  # mean of reading less model, by Wiring.signals, in SI units
    noise: SensorNoise
    observability: Observability
    slopes: FloatArray  # (measured, causes): the Jacobian at the usual operating point
    curvature: FloatArray  # see MeasurementModel.curvature
    plant_units: dict[str, PlantUnit]  # by signal
    least_fall: float  # see plausibility.falls
    base_load: BaseLoad  # at the baseline's end
    modes: dict[str, float]  # the size of each switch that the baseline shows going on and off
    schedules: dict[str, Schedule]  # when each of them is on, if there is a rule
    dead: tuple[str, ...]  # signals that are left out for having no usable reading in the baseline
    notes: tuple[str, ...]

    @property
    def engine(self) -> Engine:
        return self.plant.engine

    @property
    def wiring(self) -> Wiring:
        return self.plant.wiring

    @property
    def scales(self) -> FloatArray:
        return self.plant.scales

    def no_estimates(self) -> Estimates:
        """For rows that complete no sample."""
        factors, wear, signals = (
            np.empty((0, len(of))) for of in (self.engine.factors, self.plant.wear, self.wiring.signals)
        )
        return Estimates(np.empty(0, np.int64), factors, wear, wear, signals, signals > 0, np.empty(0, bool))


def calibrate_engine(unit: Unit, rows: Rows, status: IntArray) -> tuple[Calibration, Samples]:
    """The calibration, and the baseline's samples with outliers blanked."""
    steady = status == Status.OK
    _check_length(unit, int(steady.sum()), len(rows))
    usual_step = float(np.median(np.diff(rows.time))) / HOUR
    if usual_step > _LONG_MEAN:  # in the baseline, a stop can be seen coming
        status = np.where(steady & np.append(status[1:] == Status.STOPPED, False), Status.TRANSIENT, status)
    usable = {name: values[steady] for name, values in with_total_fuel(rows.values).items() if name in INSTRUMENTS}
    left_out = {name: reason for name, values in usable.items() if (reason := why_silent(name, values))}
    sparse = {name for name in left_out if np.unique(usable[name][~np.isnan(usable[name])]).size > 1}

    def connect() -> MeasurementModel:
        try:
            return MeasurementModel(*wire(unit, {name: v for name, v in usable.items() if name not in left_out}))
        except InputError as error:
            raise InputError(" ".join([str(error), *left_out_notes(left_out)])) from None

    def sample(plant: MeasurementModel, least_fall: float | None = None) -> Condensed:
        condensed = Sampler.start(plant.wiring, usual_step, least_fall).step(plant.engine, plant.wiring, rows, status)
        _check_length(unit, len(condensed.samples), len(rows))
        return condensed

    generic = connect()
    if reasons := unsound(unit, generic, samples := sample(generic).samples):
        left_out |= reasons
        samples = sample(generic := connect()).samples
    plant, mode = fitted(generic, samples)

    condensed = sample(plant, np.inf)
    least_fall = plausibility.least_fall(plant.wiring, condensed.residuals) if usual_step > _LONG_MEAN else np.inf
    if mode:  # readings that are impossible may have cost some samples
        mode = mode._replace(
            on=mode.on[np.searchsorted(samples.time, condensed.samples.time).clip(max=len(samples) - 1)]
        )
    base_load = BaseLoad.calibrate(plant.engine, plant.wiring, condensed.samples)
    samples = deepcopy(base_load).step(plant.engine, plant.wiring, condensed.samples)
    steady_samples = without_mode(plant, samples, mode)
    linear = plant.linearise(steady_samples)
    left, kept = scatter(plant, linear, samples.since_start)
    noise = estimate_noise(plant, samples, linear, np.where(kept[:, None], left, np.nan))
    count = len(plant.wiring.drivers)
    offsets = np.concatenate([np.zeros(count), np.nanmean(linear.residual[kept], axis=0)]) * plant.scales
    readings = samples.readings.copy()
    readings[~kept, count:] = np.nan
    notes = left_out_notes(left_out)
    if (~kept).mean() > _NOTED_OUTLIERS:
        notes.append(f"{(~kept).sum()} of the baseline's {len(kept)} hours do not fit the rest and were left out.")
    observability = assess(plant, samples, linear.solved[:, :count], noise.total)
    noise = replace(noise, tolerance=np.maximum(noise.tolerance, observability.least_step))
    dead = tuple(name for name in left_out if name not in sparse and name != LIQUID)
    slopes, units = np.median(linear.jacobian, axis=0), {name: unit.plant_unit(name) for name in plant.wiring.signals}
    modes = {mode.switch: mode.size} if mode else {}
    schedules = {mode.switch: rule} if mode and (rule := Schedule.fit(plant, samples, mode.switch, mode.on)) else {}
    calibration = Calibration(
        plant,
        usual_step,
        offsets,
        noise,
        observability,
        slopes,
        plant.curvature(linear.solved[:, :count]),
        units,
        least_fall,
        base_load,
        modes,
        schedules,
        dead,
        tuple(notes),
    )
    return calibration, replace(samples, readings=readings)


def _check_length(unit: Unit, steady: int, rows: int) -> None:
    if steady < FEWEST_SAMPLES:
        raise InputError(
            f"{unit.name}: baseline: too few running rows from {unit.baseline.start:%Y-%m-%d} to "
            f"{unit.baseline.end:%Y-%m-%d}. Its {rows} rows give {steady} at steady load, counting at most one an "
            f"hour; {FEWEST_SAMPLES} are needed, and four weeks are better. Move or lengthen [baseline], and check "
            "the units of power and of the data sheet."
        )
