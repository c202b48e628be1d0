"""Which signals a baseline shows to be of no use, and why."""

import numpy as np

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.boundary import LIQUID
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import INJECTIONS, VANES
from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.signals import label
from gaspath.domain.unit import Unit

_LEAST_COVERAGE, _FEWEST_VALUES = 0.2, 24  # share and number of the running rows, to learn a signal's level and noise
_IMPLAUSIBLE = 0.3  # no engine differs from its data sheet by this share
_STILL = 1e-3  # of the model's scatter: a reading that moves less is a constant with rounding
_MOST_UNSOLVED = 0.5  # share of the samples; with more, the fault is the data sheet's
_CONTROLLED = ("exhaust_temperature", "turbine_inlet_temperature")  # guide vanes can hold these constant
_MAY_BE_OFF = (*INJECTIONS, LIQUID)
_ALWAYS_MOVING = ("ambient_temperature", "ambient_pressure", "compressor_inlet_pressure")


def left_out_notes(left_out: dict[str, str]) -> list[str]:
    return [f"The {label(name)} is left out: in the baseline it {reason}." for name, reason in left_out.items()]


def why_silent(name: str, values: FloatArray) -> str | None:
    seen = values[~np.isnan(values)]
    if len(seen) < max(_LEAST_COVERAGE * len(values), _FEWEST_VALUES):
        return f"has a value in only {len(seen)} of {len(values)} running rows"
    if np.ptp(seen) == 0 and name not in _MAY_BE_OFF and (name in _ALWAYS_MOVING or seen[0] == 0):
        return "never changes"
    return None


def unsound(unit: Unit, plant: MeasurementModel, samples: Samples) -> dict[str, str]:
    """Measured signals that no engine with this data sheet would show."""
    wiring, engine = plant.wiring, plant.engine
    outputs = engine.predict(wiring.conditions(engine, samples.drivers))
    if np.isnan(outputs).any(axis=1).mean() > _MOST_UNSOLVED:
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
        elif np.nanstd(readings) < _STILL * np.nanstd(modelled) and should_move and not controlled:
            reasons[name] = "never changes"
    return reasons
