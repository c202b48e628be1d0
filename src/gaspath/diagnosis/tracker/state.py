"""What the tracker believes at one moment: the filter with its open faults. Each change returns a new state."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.tracker import prior
from gaspath.diagnosis.tracker.basis import LOAD_TERM
from gaspath.diagnosis.tracker.faults import LEFT_OUT, Fault, states_for
from gaspath.diagnosis.tracker.filter_state import BOUNDARY, MODE, MODEL_ERROR, WANDER, WEAR, FilterState
from gaspath.diagnosis.tracker.linearisation import Linearisation
from gaspath.diagnosis.tracker.settings import LONG_RUN, SETTINGS
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import HOUR
from gaspath.domain.findings import Kind
from gaspath.inference.kalman import Belief


@dataclass(frozen=True)
class TrackerState:
    filter: FilterState
    linearisation: Linearisation
    faults: tuple[Fault, ...] = ()
    last_serial: int = 0
    wander: float = 1.0  # the variance of the sensors' wander, over the prior's
    own_wanders: dict[str, float] = field(default_factory=dict)  # of each restless signal, as a share in a month
    least_wanders: dict[str, float] = field(default_factory=dict)  # the baseline's
    past_offsets: tuple[Fault, ...] = ()  # the last few sensor offsets that came and went
    cycle: tuple[int, float] = (0, 0.0)  # when the present cycle of fouling began, and from what level
    cleanest: float = -SETTINGS.bounds.cleanest  # the least fouling that there can be without another wash
    recurs_until: int = 0  # until when a new change may be the return of one that was brief

    def with_filter(self, plant: MeasurementModel, kf: FilterState) -> Self:
        """With this filter, and the engine linearised around it."""
        left_out = {fault.signal for fault in self.faults if fault.kind in LEFT_OUT}
        linearisation = replace(self.linearisation, left_out=np.array([n in left_out for n in plant.wiring.signals]))
        return replace(self, filter=kf, linearisation=linearisation.around(plant, kf))

    def fault_of(self, kind: Kind, subject: str | None) -> Fault | None:
        """A sensor has one fault at a time, whatever its kind."""
        return next((f for f in self.faults if f.subject == subject and (subject or f.kind == kind)), None)

    def updating(self, fault: Fault) -> Self:
        return replace(self, faults=tuple(fault if old.serial == fault.serial else old for old in self.faults))

    def opening(self, plant: MeasurementModel, fault: Fault, shift: FloatArray) -> Self:
        """With a new fault whose causes are about `shift`, or a new size or kind for the one that is open."""
        known, kf = self.fault_of(fault.kind, fault.subject), self.filter
        if known is None:
            fault = replace(fault, serial=self.last_serial + 1)
            state = replace(self, faults=(*self.faults, fault), last_serial=fault.serial)
            return state.with_filter(
                plant, kf if fault.kind in LEFT_OUT else kf.adding(states_for(plant, fault, shift))
            )
        if fault.kind in LEFT_OUT:
            state = self.updating(replace(known, kind=fault.kind, reported=known.reported or fault.reported))
            return state.with_filter(plant, kf.without(known.serial))
        levels = kf.levels(known.serial, len(plant.causes)).T
        spreads = np.diag(np.abs(shift) + SETTINGS.hypotheses.slack * np.linalg.norm(shift)) @ levels
        return self.updating(replace(known, readings=0)).with_filter(plant, kf.jumping(shift @ levels, spreads))

    def closing(self, plant: MeasurementModel, serial: int) -> Self:
        gone = [f for f in self.faults if f.serial == serial and f.kind is Kind.SENSOR_BIAS and f.reported]
        faults = tuple(fault for fault in self.faults if fault.serial != serial)
        state = replace(
            self, faults=faults, past_offsets=(*self.past_offsets, *gone)[-SETTINGS.adaptation.remembered :]
        )
        return state.with_filter(plant, self.filter.without(serial))

    def ending(self, plant: MeasurementModel, serial: int, time: int) -> Self:
        """A fault has gone as suddenly as it came."""
        fault, modes = next(fault for fault in self.faults if fault.serial == serial), SETTINGS.modes
        if fault.signal in (None, plant.wiring.inlet_temperature) and time - fault.start < modes.brief * HOUR:
            return replace(self, recurs_until=time + int(modes.recurrence * HOUR)).closing(plant, serial)
        return self.closing(plant, serial)

    def absorbing(self, plant: MeasurementModel, serial: int) -> Self:
        """An offset that stayed too small to report becomes part of its sensor's wander."""
        kf, causes = self.filter, len(plant.causes)
        move = np.eye(len(kf.role)) + kf.levels(WANDER, causes) @ kf.levels(serial, causes).T
        belief = Belief(move @ kf.belief.mean, move @ kf.belief.covariance @ move.T)
        return replace(self, filter=kf._replace(belief=belief)).closing(plant, serial)

    def with_boundary_step(self, plant: MeasurementModel, shift: FloatArray) -> Self:
        step = self.filter.levels(BOUNDARY, len(shift)) @ shift
        return self.with_filter(plant, self.filter.jumping(step, step[None]))

    def with_mode(self, plant: MeasurementModel, switch: str, size: float) -> Self:
        return self.with_filter(plant, self.filter.adding(prior.mode_states(plant, switch, size)))

    def shifted(self, plant: MeasurementModel, spread: FloatArray) -> Self:
        """The wear, and each sensor's zero and gain, have stepped by unknown amounts with these spreads, by cause."""
        kf, causes = self.filter, len(spread)
        levels = kf.levels(WEAR, causes) + kf.levels(MODEL_ERROR, causes)
        spans = SETTINGS.sensors.span * kf.levels(MODEL_ERROR, causes, LOAD_TERM)
        spans[:, plant.factors] = 0.0
        return self.with_filter(plant, kf.jumping(0.0, np.vstack([(levels * spread).T, (spans * spread).T])))

    def after_outage(self, plant: MeasurementModel) -> Self:
        """Sensors have been disturbed, and the size of a mode may have been changed."""
        kf, spread = self.filter, np.zeros(len(plant.causes))
        sizes = kf.mean * (kf.role == MODE) * (kf.model.term == 0)
        spread[plant.signals] = SETTINGS.sensors.disturbed * plant.tolerances * plant.is_watched
        return replace(self, filter=kf.jumping(0.0, np.diag(SETTINGS.modes.retuning * sizes))).shifted(plant, spread)

    def with_cycle_from(self, plant: MeasurementModel, time: int) -> Self:
        return replace(self, cycle=(time, fouling(plant, self.filter)))

    def washed(self, plant: MeasurementModel, shift: FloatArray, sd: float, time: int) -> Self:
        """Fouling jumps by about `shift` and starts again, at its first pace if it had been slowing down."""
        kf, wash, causes = self.filter, SETTINGS.wash, len(shift)
        levels, rates = kf.levels(WEAR, causes).T, kf.rates(WEAR, causes).T
        (usual, across), along, level = plant.wear_axes[0], shift / np.linalg.norm(shift), fouling(plant, kf)
        mean_rate = (level - self.cycle[1]) / max((time - self.cycle[0]) / HOUR, wash.shortest_cycle)
        rise = wash.first_pace * max(mean_rate - float(usual @ rates @ kf.mean), 0.0)
        pace = np.linalg.norm(np.multiply(wash.pace_spreads, [rise, SETTINGS.wear.fouling.rate])) * along
        # The deposit that goes is a share of the one that is there, so what is not known of it goes too.
        share = min(max(-float(usual @ shift) / level, 0.0), wash.most_scaled) if level > 0 else wash.most_scaled
        compressor = levels[:2].sum(axis=0)
        rest = shift @ levels + share * compressor * kf.mean
        spreads = np.vstack([sd * along, wash.across * np.linalg.norm(shift) * across])
        kf = kf.scaling(1 - share * compressor)
        kf = kf.jumping(rest - rise * along @ rates, np.vstack([spreads @ levels, pace @ rates]))
        cleanest = min(self.cleanest, fouling(plant, kf) - SETTINGS.bounds.cleanest_z * sd)
        return replace(self, cleanest=cleanest).with_filter(plant, kf).with_cycle_from(plant, time)

    def overhauled(self, calibration: Calibration) -> Self:
        """The engine as it now is becomes the reference: no wear, and each sensor's level is learnt again."""
        plant, error = calibration.plant, SETTINGS.model_error
        kf, causes = self.filter.scaling((self.filter.role != WEAR) * 1.0), len(plant.causes)
        levels = error.level * kf.levels(MODEL_ERROR, causes).T[plant.measured]
        pace = prior.wear_spreads(calibration, "rate") @ kf.rates(WEAR, causes).T
        first_spreads = np.sqrt(kf.model.diffusion * LONG_RUN) / error.ageing * (kf.role == MODEL_ERROR)
        return self.with_filter(
            plant, kf.jumping(0.0, np.vstack([levels, pace, np.diag(error.overhaul * first_spreads)]))
        )


def fouling(plant: MeasurementModel, kf: FilterState) -> float:
    """Along its usual direction, so that a gain over the baseline counts."""
    return float(kf.mean[:2] @ plant.wear[0].direction)
