"""The filter's states and their priors, before it has seen a sample."""

from typing import Literal

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.preparation.boundary import RECIRCULATION, RESISTANCE
from gaspath.diagnosis.preparation.wiring import FIRING, VANES
from gaspath.diagnosis.tracker.basis import (
    HEATING_TERM,
    LAG_TERMS,
    LOAD_TERM,
    POWERS,
    RESISTANCE_TERM,
    SOAK_TERM,
    WATER_TERM,
    map_spreads,
)
from gaspath.diagnosis.tracker.filter_state import (
    BOUNDARY,
    MODE,
    MODEL_ERROR,
    NOISE,
    WANDER,
    WEAR,
    FilterState,
    NewState,
)
from gaspath.diagnosis.tracker.settings import LONG_RUN, MONTH, SETTINGS
from gaspath.domain.arrays import FloatArray
from gaspath.inference.kalman import NONE

_WEAR, _ERROR, _SENSORS, _MODES = SETTINGS.wear, SETTINGS.model_error, SETTINGS.sensors, SETTINGS.modes


def unworn(calibration: Calibration) -> FilterState:
    """Every state, with the wear and its rates known to be zero."""
    plant = calibration.plant
    count = 2 * len(plant.wear)
    memories = [_WEAR.rate_memory if plant.is_metered else _WEAR.unmetered_fouling_memory] * 2
    memories += [_WEAR.rate_memory] * (count - 2)
    states = [NewState(WEAR, factor, 0.0) for factor in range(count)]
    states += [NewState(WEAR, NONE, 0.0, feeds=factor, memory=memory) for factor, memory in enumerate(memories)]
    states += [state for switch, size in calibration.modes.items() for state in mode_states(plant, switch, size)]
    states += [*_model_errors(calibration), *_sensor_noise(calibration), *_boundary_conditions(plant)]
    return FilterState.empty(2 * count, len(plant.ramp_directions)).adding(states)


def wear_spreads(
    calibration: Calibration, part: Literal["rate", "rate_change", "jitter"], steady_gas: bool = True
) -> FloatArray:
    """Two rows of causes for each kind of wear: one part of its Pace, along and across the usual direction."""
    plant, determined = calibration.plant, calibration.observability.determined
    freedom = _WEAR.with_flow_meter if plant.is_metered else _WEAR.with_steady_gas if steady_gas else _WEAR.with_neither
    shares = [freedom.turbine if wear.kind in determined else _WEAR.unobservable for wear in plant.wear[1:]]
    sizes = np.array([getattr(getattr(_WEAR, wear.kind), part) for wear in plant.wear]) * [1.0, *shares]
    sizes[0] *= _WEAR.unmetered_jitter if part == "jitter" and not plant.is_metered else 1.0
    spreads: FloatArray = np.outer(sizes, [1.0, freedom.across])[:, :, None] * plant.wear_axes
    return spreads.reshape(2 * len(sizes), -1)


def wearing(kf: FilterState, jitter: FloatArray, rate_change: FloatArray, rate: FloatArray) -> FilterState:
    """With wear that moves as these rows of causes allow; see wear_spreads."""
    causes, joint = jitter.shape[1], len(kf.model.joint_diffusion)
    levels, rates = kf.levels(WEAR, causes).T, kf.rates(WEAR, causes).T
    moves = np.vstack([jitter @ levels, rate_change @ rates])[:, :joint]
    return kf.with_model(joint_diffusion=moves.T @ moves / LONG_RUN).jumping(0.0, rate @ rates)


def mode_states(plant: MeasurementModel, switch: str, size: float) -> list[NewState]:
    """An unlogged mode's size, how that follows load and humidity, and the error of the model's picture of it."""
    cause, place = plant.causes.index(switch), plant.wiring.switches.index(switch)
    states = [NewState(MODE, cause, _MODES.size * abs(size), -size, diffusion=(_MODES.wander * size) ** 2 / MONTH)]
    states += [NewState(MODE, cause, _MODES.schedule * abs(size), term=term) for term in (LOAD_TERM, WATER_TERM)]
    states += [NewState(MODE, factor, _MODES.shape) for factor in range(2 * len(plant.wear))]
    return [state._replace(switch=place) for state in states]


def with_own_wanders(plant: MeasurementModel, kf: FilterState, wanders: dict[str, float]) -> FilterState:
    """Each of these restless signals moves by so much in a month."""
    diffusion = kf.model.diffusion.copy()
    for signal, wander in wanders.items():
        diffusion[(kf.role == BOUNDARY) & (kf.model.cause == plant.causes.index(signal))] = wander**2 / MONTH
    return kf.with_model(diffusion=diffusion)


def _model_errors(calibration: Calibration) -> list[NewState]:
    def error(cause: int, term: int, sd: float) -> NewState:
        return NewState(MODEL_ERROR, cause, sd, term=term, diffusion=(_ERROR.ageing * sd) ** 2 / LONG_RUN)

    plant, spreads = calibration.plant, map_spreads(calibration.plant)
    # Vanes that are never known take up any error of the compressor's flow.
    factors = range(2 * len(plant.wear))
    mapped = [f for f in factors if calibration.observability.sees_flow or plant.causes[f] != "compressor_flow"]
    states = [error(cause, term, sd) for cause in mapped for term, sd in enumerate(spreads) if sd]
    states += [NewState(MODEL_ERROR, cause, _ERROR.soak, term=SOAK_TERM) for cause in mapped]  # clearances are wide
    if "exhaust_pressure" in plant.wiring.measured:  # what a back pressure costs depends on the last stage's design
        states.append(NewState(MODEL_ERROR, 2 * len(plant.wear) - 2, _ERROR.resistance, term=RESISTANCE_TERM))
    for cause, name in enumerate(plant.wiring.measured, plant.measured.start):
        states.append(NewState(MODEL_ERROR, cause, _ERROR.level))
        states += [error(cause, POWERS.index((weather, load)), sd) for weather, load, sd in _ERROR.sensors]
        if name != "exhaust_pressure":  # which wear and weather hardly move
            states += [error(cause, len(spreads) + kind, _ERROR.sensitivity) for kind in range(len(plant.wear))]
            states += [error(cause, term, _ERROR.lag) for term in LAG_TERMS]
        if name.endswith("temperature"):  # cold metal takes heat from the gas
            states.append(NewState(MODEL_ERROR, cause, _ERROR.soak, term=SOAK_TERM))
    # The inputs' levels in the baseline are right by definition, but may step later; so may the load meter's gain.
    states += [NewState(MODEL_ERROR, plant.causes.index(n), 0.0) for n in plant.watched if n in plant.wiring.drivers]
    states.append(NewState(MODEL_ERROR, plant.drivers.stop - 1, 0.0, term=LOAD_TERM))
    if plant.wiring.shows_heating:  # by recirculated air, or by something that costs none
        sd = _ERROR.known_heating if plant.wiring.bleed_heat else _ERROR.unknown_heating
        states.append(NewState(MODEL_ERROR, plant.causes.index(RECIRCULATION), sd, term=HEATING_TERM))
    return states


def _sensor_noise(calibration: Calibration) -> list[NewState]:
    def correlated(name: str, variance: float, memory: float) -> NewState:
        return NewState(NOISE, plant.causes.index(name), variance**0.5, memory=memory, diffusion=2 * variance / memory)

    plant, noise, states = calibration.plant, calibration.noise, []
    for name in plant.watched:
        index = plant.wiring.signals.index(name)
        variance, memory = noise.lasting[index] * noise.total[index] ** 2, noise.memory[index]
        wander = (_SENSORS.wander * INSTRUMENTS[name].noise) ** 2
        wander += variance * min(memory / _SENSORS.lasting_hours, 1) ** 2
        cause = plant.causes.index(name)
        states.append(NewState(WANDER, cause, 0.0, memory=_SENSORS.wander_memory, diffusion=wander / MONTH))
        if noise.lasting[index] > _SENSORS.least_lasting:
            is_gas = name == "fuel_flow" and plant.has_unlogged_gas
            states.append(correlated(name, variance, min(memory, _SENSORS.gas_noise_memory) if is_gas else memory))
    if plant.wiring.hidden_vanes and calibration.observability.sees_flow:
        # What passes for their stop varies from day to day.
        states.append(correlated(VANES, noise.total[plant.wiring.signals.index(VANES)] ** 2, _SENSORS.stop_memory))
    return states


def _boundary_conditions(plant: MeasurementModel) -> list[NewState]:
    memories = {"fuel_flow": _SENSORS.gas_memory, FIRING: _SENSORS.formula_memory}
    states = [
        NewState(BOUNDARY, plant.causes.index(name), 0.0, memory=memories.get(name, _SENSORS.pattern_memory))
        for name in plant.restless
    ]
    is_seen = "exhaust_pressure" in plant.wiring.measured
    wander = _SENSORS.resistance_wander if is_seen else _SENSORS.hidden_resistance_wander
    return [*states, NewState(BOUNDARY, plant.causes.index(RESISTANCE), 0.0, diffusion=wander**2 / MONTH)]
