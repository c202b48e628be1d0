"""Tunes the generic engine to a baseline, with its control curve and what switches on and off in it."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.calibration.modes import Mode, find_mode, without_mode
from gaspath.diagnosis.calibration.observability import FEWEST_AT_BASE_LOAD
from gaspath.diagnosis.preparation.base_load import BaseLoad
from gaspath.diagnosis.preparation.boundary import inlet_heating
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.engine.inputs import INPUTS
from gaspath.engine.tuning import tune

_LEAST_HEATING = 0.01  # share of the air: a sample with less may only have two thermometers that disagree
_HEATED_SHARE = 0.02  # of the baseline's samples, to tell what heats the inlet
_NEEDED_SWING = 0.02  # a sample is not tuned to if it lacks an input that can move further than this
_NO_MISFIT = 1e-9  # keeps the logarithm finite for a signal that fits exactly


def fitted(generic: MeasurementModel, samples: Samples) -> tuple[MeasurementModel, Mode | None]:
    """The tuned engine on its own control curve, and any unlogged mode."""
    plant, wiring = _tuned(generic, samples), generic.wiring
    if np.mean(inlet_heating(plant.engine, wiring.given(samples.drivers)) > _LEAST_HEATING) > _HEATED_SHARE:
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
    residual = plant.linearise(samples).residual
    return float(np.log(np.nanmean(np.abs(residual - np.nanmedian(residual, axis=0)), axis=0) + _NO_MISFIT).sum())


def _tuned(plant: MeasurementModel, samples: Samples) -> MeasurementModel:
    engine, wiring, count = plant.engine, plant.wiring, len(plant.wiring.drivers)
    known = [name in wiring.logged and INSTRUMENTS[name].swing > _NEEDED_SWING for name in wiring.drivers]
    samples = samples[np.isnan(samples.readings[:, :count][:, known]).sum(axis=1) == 0]
    inputs = wiring.conditions(engine, samples.drivers)
    if wiring.hidden_vanes:
        inputs[samples.base_load != 1, INPUTS.index("guide_vanes")] = np.nan
    measured = np.full((len(samples), len(engine.outputs)), np.nan)
    measured[:, [engine.outputs.index(name) for name in wiring.measured]] = samples.readings[:, count:]
    noise = np.array([INSTRUMENTS[name].noise for name in engine.outputs])
    return MeasurementModel(tune(engine, inputs, measured, noise), wiring)
