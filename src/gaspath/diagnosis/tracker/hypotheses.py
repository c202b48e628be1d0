"""The abrupt changes that compete to explain a step in the innovations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.boundary import RESISTANCE, SWITCHES
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.diagnosis.tracker.faults import Fault
from gaspath.diagnosis.tracker.filter_state import BOUNDARY, WEAR, FilterState
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind

_PRIOR = SETTINGS.hypotheses
_Open = set[tuple[Kind, str | None]]  # each open fault's kind and subject


class Hypothesis(NamedTuple):
    """The causes step by an unknown multiple of a direction."""

    kind: Kind
    subject: str | None  # a signal, a component or a switch
    direction: FloatArray
    log_chance: float  # that it begins in a given hour
    mean: float  # of the size
    sd: float
    least: float  # a smaller size is not this kind of change
    slack: float  # each factor may also move by this share of the size
    either_sign: bool = False
    cauchy: float = 0.0  # if not 0, sizes are mostly about this, and now and then huge
    ends: int = 0  # the serial number of the fault that this change ends


def hypotheses(
    calibration: Calibration, kf: FilterState, faults: Sequence[Fault], read: Sequence[str], recurring: bool
) -> list[Hypothesis]:
    """`read` are the watched signals that have a reading; `recurring`, whether a brief change has just ended."""
    plant, known = calibration.plant, {(fault.kind, fault.subject) for fault in faults}
    found = [*_engine_faults(plant, known), wash(plant, kf), *_offsets(calibration, known, read)]
    found += [_back_pressure(plant, kf)] if "exhaust_pressure" in read else []
    return [*found, *_modes(plant, kf, recurring), *_ends(plant, kf, faults)]


def wash(plant: MeasurementModel, kf: FilterState) -> Hypothesis:
    """A wash takes back most of the fouling that is there, and may leave the compressor better than its baseline."""
    usual, prior = plant.wear_axes[0, 0], SETTINGS.wash
    fouling = np.where(usual != 0, kf.mean @ kf.levels(WEAR, len(plant.causes)), 0.0)
    severity = max(float(fouling @ usual), 0.0)
    direction = -(fouling * (severity > 0) + prior.usual_direction * usual)
    sizes = prior.share * severity, prior.spread + prior.spread_share * severity, prior.least
    return Hypothesis(Kind.WASH, None, direction / np.linalg.norm(direction), _PRIOR.wash, *sizes, _PRIOR.slack)


def _engine_faults(plant: MeasurementModel, known: _Open) -> Iterator[Hypothesis]:
    """A leak, or one that changes; and damage, which costs efficiency, and blocks or opens the passages, or neither."""
    sizes, is_leaking = (0.0, _PRIOR.engine_step, _PRIOR.least_leak, _PRIOR.slack), (Kind.BLEED_LEAK, None) in known
    yield Hypothesis(Kind.BLEED_LEAK, None, plant.unit_cause("bleed_leak"), _PRIOR.leak, *sizes, is_leaking)
    sizes = (0.0, _PRIOR.engine_step, _PRIOR.least_damage, _PRIOR.slack)
    for wear in plant.wear:
        efficiency, flow = (plant.unit_cause(name) for name in wear.factors)
        log_chance = _PRIOR.again if (Kind.COMPONENT_STEP, wear.component) in known else _PRIOR.damage
        ratios = np.array(_PRIOR.damage_ratios + _PRIOR.opening_ratios * (wear.flow_sign > 0))[:, None]
        for direction in (ratios * flow - efficiency) / np.hypot(1.0, ratios):
            yield Hypothesis(Kind.COMPONENT_STEP, wear.component, direction, log_chance, *sizes)


def _offsets(calibration: Calibration, known: _Open, read: Sequence[str]) -> Iterator[Hypothesis]:
    plant = calibration.plant
    for name in read:
        is_input, usual = name in plant.wiring.drivers, INSTRUMENTS[name].tolerance
        tolerance = calibration.noise.tolerance[plant.wiring.signals.index(name)]
        log_chance = _PRIOR.again if known & {(Kind.SENSOR_BIAS, name), (Kind.SENSOR_DRIFT, name)} else _PRIOR.sensor
        log_chance += _PRIOR.vanes * (name == VANES)
        sizes = 0.0, _PRIOR.offset, _PRIOR.least_offset * tolerance, _PRIOR.input_slack * is_input
        bias = Hypothesis(
            Kind.SENSOR_BIAS, name, plant.unit_cause(name), log_chance, *sizes, True, _PRIOR.usual_offset * usual
        )
        yield bias
        if (shared := plant.inherited(name)) is not None:  # the controller may read the same sensor, or another
            yield bias._replace(direction=shared)


def _back_pressure(plant: MeasurementModel, kf: FilterState) -> Hypothesis:
    """The cause is the error of the assumed resistance, so more resistance is less of it."""
    direction = -plant.unit_cause(RESISTANCE)
    rise = float(kf.mean @ kf.levels(BOUNDARY, len(direction)) @ direction)
    sizes = 0.0, _PRIOR.resistance_step * (1 + abs(rise)), _PRIOR.least_resistance_step, SETTINGS.model_error.resistance
    return Hypothesis(Kind.BACK_PRESSURE, None, direction, _PRIOR.back_pressure, *sizes, either_sign=True)


def _modes(plant: MeasurementModel, kf: FilterState, recurring: bool) -> Iterator[Hypothesis]:
    """Those that the filter does not have yet."""
    for place, name in enumerate(plant.wiring.switches):
        if place in kf.model.switch:
            continue
        switch = SWITCHES[name]
        sizes = switch.usual, switch.sd, INSTRUMENTS[name].tolerance, SETTINGS.modes.shape / switch.usual
        mode = Hypothesis(Kind.OPERATING_MODE, name, -plant.unit_cause(name), _PRIOR.mode, *sizes)
        # Going off, a mode looks like damage or a leak. It is believed only if the like has just come and gone.
        if recurring:
            yield mode._replace(log_chance=_PRIOR.again, mean=0.0, sd=switch.usual, either_sign=True)
        else:
            yield mode


def _ends(plant: MeasurementModel, kf: FilterState, faults: Sequence[Fault]) -> Iterator[Hypothesis]:
    for fault in faults:
        levels = kf.levels(fault.serial, len(plant.causes))
        if (size := float(np.linalg.norm(now := kf.mean @ levels))) > 0:
            along = levels @ now / size
            share = _PRIOR.input_end_spread if fault.signal in plant.wiring.drivers else _PRIOR.end_spread
            sd = float(np.hypot(np.sqrt(abs(along @ kf.belief.covariance @ along)), share * size))
            sizes = size, sd, _PRIOR.least_end * size, _PRIOR.end_slack * share
            yield Hypothesis(fault.kind, fault.subject, -now / size, _PRIOR.end, *sizes, ends=fault.serial)
