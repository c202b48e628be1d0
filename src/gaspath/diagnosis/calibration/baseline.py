"""Fits the engine model to one unit, from the baseline's steady rows."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.calibration.modes import Mode, Schedule, find_mode, without_mode
from gaspath.diagnosis.calibration.noise import SensorNoise, estimate_noise, scatter
from gaspath.diagnosis.calibration.observability import FEWEST_AT_BASE_LOAD, Observability, assess
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.preparation import plausibility
from gaspath.diagnosis.preparation.base_load import BaseLoad
from gaspath.diagnosis.preparation.boundary import LIQUID, inlet_heating, with_total_fuel
from gaspath.diagnosis.preparation.sampling import Condensed, Sampler, Samples
from gaspath.diagnosis.preparation.wiring import INJECTIONS, VANES, Wiring, wire
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import HOUR
from gaspath.domain.errors import InputError
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.domain.signals import label
from gaspath.domain.unit import PlantUnit, Unit
from gaspath.engine.inputs import INPUTS
from gaspath.engine.model import Engine
from gaspath.engine.tuning import tune

FEWEST_SAMPLES = 48
_LEAST_COVERAGE = 0.2
_IMPLAUSIBLE = 0.3  # no engine differs from its data sheet by this share
_CONTROLLED = ("exhaust_temperature", "turbine_inlet_temperature")  # guide vanes can hold these constant
_MAY_BE_OFF = (*INJECTIONS, LIQUID)
_LONG_MEAN = 0.2  # hours; a row that is a mean over longer than this can hide a start or a stop
_HEATED_SHARE = 0.02  # of the baseline's samples, to tell what heats the inlet
_ALWAYS_MOVING = ("ambient_temperature", "ambient_pressure", "compressor_inlet_pressure")


@dataclass(frozen=True)
class Calibration:
    plant: MeasurementModel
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
    left_out = {name: reason for name, values in usable.items() if (reason := _silent(name, values))}
    sparse = {name for name in left_out if np.unique(usable[name][~np.isnan(usable[name])]).size > 1}

    def connect() -> MeasurementModel:
        try:
            return MeasurementModel(*wire(unit, {name: v for name, v in usable.items() if name not in left_out}))
        except InputError as error:
            raise InputError(" ".join([str(error), *_notes(left_out)])) from None

    def sample(plant: MeasurementModel, least_fall: float | None = None) -> Condensed:
        condensed = Sampler.start(plant.wiring, usual_step, least_fall).step(plant.engine, plant.wiring, rows, status)
        _check_length(unit, len(condensed.samples), len(rows))
        return condensed

    generic = connect()
    if unsound := _unsound(unit, generic, samples := sample(generic).samples):
        left_out |= unsound
        samples = sample(generic := connect()).samples
    plant, mode = _fitted(generic, samples)

    condensed = sample(plant, np.inf)
    least_fall = plausibility.least_fall(plant.wiring, condensed.residuals) if usual_step > _LONG_MEAN else np.inf
    if mode:  # readings that are impossible may have cost some samples
        mode = mode._replace(
            on=mode.on[np.searchsorted(samples.time, condensed.samples.time).clip(max=len(samples) - 1)]
        )
    base_load = BaseLoad.calibrate(plant.engine, plant.wiring, condensed.samples)
    samples = deepcopy(base_load).step(plant.engine, plant.wiring, condensed.samples)
    steady_samples = without_mode(plant, samples, mode)
    linear = plant.linearise(steady_samples, np.zeros(len(plant.causes)))
    left, kept = scatter(plant, linear, samples.since_start)
    noise = estimate_noise(plant, samples, linear, np.where(kept[:, None], left, np.nan))
    count = len(plant.wiring.drivers)
    offsets = np.concatenate([np.zeros(count), np.nanmean(linear.residual[kept], axis=0)]) * plant.scales
    readings = samples.readings.copy()
    readings[~kept, count:] = np.nan
    notes = _notes(left_out)
    if (~kept).mean() > 0.02:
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


def _fitted(generic: MeasurementModel, samples: Samples) -> tuple[MeasurementModel, Mode | None]:
    """The tuned engine on its own control curve, and any unlogged mode."""
    plant, wiring = _tuned(generic, samples), generic.wiring
    if np.mean(inlet_heating(plant.engine, wiring.given(samples.drivers)) > 0.01) > _HEATED_SHARE:
        heated = _tuned(MeasurementModel(generic.engine, replace(wiring, bleed_heat=True)), samples)
        plant = min(plant, heated, key=lambda each: _misfit(each, samples))
        generic = MeasurementModel(generic.engine, plant.wiring)

    base_load = BaseLoad.calibrate(plant.engine, plant.wiring, samples)
    marked = deepcopy(base_load).step(plant.engine, plant.wiring, samples)
    has_base_load = marked.base_load.sum() >= FEWEST_AT_BASE_LOAD
    if has_base_load and wiring.hidden_vanes:
        plant = _tuned(generic, marked)
    if mode := find_mode(plant, marked):  # it has bent the maps that were tuned without it
        plant = _tuned(generic, without_mode(plant, marked, mode))
    return _on_curve(plant, marked, base_load, mode) if has_base_load else plant, mode


def _on_curve(plant: MeasurementModel, samples: Samples, base_load: BaseLoad, mode: Mode | None) -> MeasurementModel:
    """With the control curve that passes through those of the samples that are at base load."""
    engine, wiring, drivers = plant.engine, plant.wiring, plant.wiring.with_open_vanes(samples.drivers)
    if mode:
        drivers[:, wiring.drivers.index(mode.switch)] = mode.size * mode.on
    learnt = base_load.curve_slope * (base_load.limited == engine.control.output)
    engine = replace(engine, control=engine.control._replace(slope=engine.control.slope + learnt))
    inputs = wiring.conditions(engine, drivers[samples.base_load > 0])
    temperature = float(np.nanmedian(engine.curve_temperature(engine.predict(inputs), inputs)))
    return MeasurementModel(replace(engine, control=engine.control._replace(temperature=temperature)), wiring)


def _misfit(plant: MeasurementModel, samples: Samples) -> float:
    """How much of the residuals is more than an offset, as the logarithm of their volume."""
    residual = plant.linearise(samples, np.zeros(len(plant.causes))).residual
    return float(np.log(np.nanmean(np.abs(residual - np.nanmedian(residual, axis=0)), axis=0) + 1e-9).sum())


def _check_length(unit: Unit, steady: int, rows: int) -> None:
    if steady < FEWEST_SAMPLES:
        raise InputError(
            f"{unit.name}: baseline: too few running rows from {unit.baseline.start:%Y-%m-%d} to "
            f"{unit.baseline.end:%Y-%m-%d}. Its {rows} rows give {steady} at steady load, counting at most one an "
            f"hour; {FEWEST_SAMPLES} are needed, and four weeks are better. Move or lengthen [baseline], and check "
            "the units of power and of the data sheet."
        )


def _notes(left_out: dict[str, str]) -> list[str]:
    return [f"The {label(name)} is left out: in the baseline it {reason}." for name, reason in left_out.items()]


def _silent(name: str, values: FloatArray) -> str | None:
    seen = values[~np.isnan(values)]
    if len(seen) < max(_LEAST_COVERAGE * len(values), FEWEST_SAMPLES / 2):
        return f"has a value in only {len(seen)} of {len(values)} running rows"
    if np.ptp(seen) == 0 and name not in _MAY_BE_OFF and (name in _ALWAYS_MOVING or seen[0] == 0):
        return "never changes"
    return None


def _unsound(unit: Unit, plant: MeasurementModel, samples: Samples) -> dict[str, str]:
    """Measured signals that no engine with this data sheet would show."""
    wiring, engine = plant.wiring, plant.engine
    outputs = engine.predict(wiring.conditions(engine, samples.drivers))
    if np.isnan(outputs).any(axis=1).mean() > 0.5:
        raise InputError(
            f"{unit.name}: an engine with this data sheet cannot run as the baseline shows. Check [engine] and the "
            f"units of {wiring.drivers[-1]} and {wiring.inlet_temperature}."
        )
    reasons = {}
    for name, readings in zip(wiring.measured, samples.readings.T[len(wiring.drivers) :], strict=True):
        modelled = outputs[:, engine.outputs.index(name)]
        gap = np.nanmedian(readings / modelled) - 1
        should_move = np.nanstd(modelled) > INSTRUMENTS[name].tolerance * np.nanmean(modelled)
        controlled = VANES in wiring.drivers and name in _CONTROLLED
        if not abs(gap) < _IMPLAUSIBLE:
            reasons[name] = f"reads {abs(gap):.0%} {'above' if gap > 0 else 'below'} what the data sheet implies"
        elif np.nanstd(readings) < 1e-3 * np.nanstd(modelled) and should_move and not controlled:
            reasons[name] = "never changes"
    return reasons


def _tuned(plant: MeasurementModel, samples: Samples) -> MeasurementModel:
    engine, wiring, count = plant.engine, plant.wiring, len(plant.wiring.drivers)
    known = [name in wiring.logged and INSTRUMENTS[name].swing > 0.02 for name in wiring.drivers]
    samples = samples[np.isnan(samples.readings[:, :count][:, known]).sum(axis=1) == 0]
    inputs = wiring.conditions(engine, samples.drivers)
    if wiring.hidden_vanes:
        inputs[samples.base_load != 1, INPUTS.index("guide_vanes")] = np.nan
    measured = np.full((len(samples), len(engine.outputs)), np.nan)
    measured[:, [engine.outputs.index(name) for name in wiring.measured]] = samples.readings[:, count:]
    noise = np.array([INSTRUMENTS[name].noise for name in engine.outputs])
    return MeasurementModel(tune(engine, inputs, measured, noise), wiring)
