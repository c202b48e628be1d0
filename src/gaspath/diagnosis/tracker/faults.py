"""Abrupt faults that are open: what is known of them, and their states in the filter."""

from dataclasses import dataclass

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.tracker.basis import LOAD_TERM, WEATHER_TERM
from gaspath.diagnosis.tracker.filter_state import FilterState, NewState
from gaspath.diagnosis.tracker.settings import SETTINGS, SHORT_RUN
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import HOUR
from gaspath.domain.findings import SENSOR_FAULTS, Cause, Kind
from gaspath.inference.kalman import NONE

LEFT_OUT = (Kind.SENSOR_STUCK, Kind.SENSOR_ERRATIC)  # these have no states: their readings are not used at all
_PRIOR = SETTINGS.faults


@dataclass(frozen=True)
class Fault:
    kind: Kind
    subject: str | None  # a signal or a component
    start: int
    probability: float
    alternatives: tuple[Cause, ...] = ()
    serial: int = 0  # given when it is opened
    size: float = 0.0
    reported: bool = True  # a sensor's offset is only followed until it is clearly beyond the tolerance
    readings: int = 0  # over which the size is a mean

    @property
    def key(self) -> str:
        return f"{self.subject or self.kind}-{self.serial}"

    @property
    def signal(self) -> str | None:
        return self.subject if self.kind in SENSOR_FAULTS else None

    @property
    def is_out(self) -> bool:
        """Whether its sensor is not to be relied on."""
        return self.reported or self.kind in LEFT_OUT

    def age(self, now: int) -> float:
        """In hours."""
        return (now - self.start) / HOUR

    def needs_watching(self, now: int) -> bool:
        """Whether it may soon recover, or turn out to be worth reporting."""
        return self.kind in LEFT_OUT or (not self.reported and self.age(now) < SETTINGS.adaptation.watched)


def states_for(plant: MeasurementModel, fault: Fault, shift: FloatArray) -> list[NewState]:
    """The states that carry a fault, given a first guess at its causes."""
    size, serial, main = float(np.linalg.norm(shift)), fault.serial, int(np.abs(shift).argmax())
    main = plant.causes.index(fault.signal) if fault.signal else main
    wander = (_PRIOR.wander * size) ** 2 / SHORT_RUN
    if fault.kind in plant.causes:  # it is a factor of the engine, as a leak is
        own = NewState(serial, main, size, size, diffusion=wander)
        return [own, *(NewState(serial, factor, _PRIOR.shape * size) for factor in range(2 * len(plant.wear)))]
    if fault.signal:
        # The offset may wander, drift and be an error of gain, so the reading says next to nothing about wear.
        offset = NewState(serial, main, size, shift[main], diffusion=_PRIOR.offset_wander**2 / SHORT_RUN)
        rate = NewState(serial, NONE, _PRIOR.offset_rate, feeds=0, memory=_PRIOR.offset_rate_memory)
        rate = rate._replace(diffusion=_PRIOR.offset_rate_change**2 / SHORT_RUN)
        computed = [offset._replace(cause=at, mean=shift[at]) for at in np.flatnonzero(shift).tolist() if at != main]
        follows = WEATHER_TERM if fault.signal == plant.wiring.inlet_temperature else LOAD_TERM
        return [offset, rate, NewState(serial, main, _PRIOR.offset_gain * size, term=follows), *computed]
    if fault.kind is Kind.COMPONENT_STEP:
        pair = range(main - main % 2, main - main % 2 + 2)
        return [
            NewState(serial, f, size if f in pair else _PRIOR.shape * size, shift[f])
            for f in range(2 * len(plant.wear))
        ]
    if fault.kind is not Kind.UNEXPLAINED:
        raise ValueError(f"The tracker has no states for a fault of the kind {fault.kind}.")
    sensors = range(plant.measured.start, len(plant.causes))
    return [NewState(serial, cause, size, shift[cause], diffusion=wander) for cause in sensors]


def measure(plant: MeasurementModel, kf: FilterState, fault: Fault) -> tuple[float, float]:
    """The fault's size now, and its standard deviation."""
    levels = kf.levels(fault.serial, len(plant.causes))
    causes = kf.mean @ levels
    if fault.kind is Kind.COMPONENT_STEP:
        direction = causes * [name.removeprefix(f"{fault.subject}_") in ("efficiency", "flow") for name in plant.causes]
        direction /= float(np.linalg.norm(direction)) or 1.0
    elif fault.kind is Kind.UNEXPLAINED:
        direction = np.sign(causes) * (np.arange(len(causes)) == np.abs(causes).argmax())
    else:
        direction = plant.unit_cause(fault.signal or fault.kind)
    along = levels @ direction
    return float(causes @ direction), float(np.sqrt(abs(along @ kf.belief.covariance @ along)))


def tolerance(calibration: Calibration, fault: Fault) -> float:
    """The size below which such a fault is not worth a finding."""
    if fault.signal:
        return float(calibration.noise.tolerance[calibration.wiring.signals.index(fault.signal)])
    return SETTINGS.hypotheses.least_leak
