"""The decision rule: when isolation's best explanation is acted on, and how it changes the tracker's state."""

from dataclasses import replace

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.monitors.stuck import LONGEST_WAIT
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.tracker.explanation import Explanation, Nature, Ranking
from gaspath.diagnosis.tracker.faults import Fault
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.state import TrackerState
from gaspath.domain.clock import HOUR
from gaspath.domain.findings import SENSOR_FAULTS, Cause, Kind

_RULES = SETTINGS.decision


def decide(plant: MeasurementModel, ranking: Ranking, window: Samples, age: int) -> tuple[Ranking, bool]:
    """The ranking to go by, and whether that is final. `age` is the number of samples that isolation has taken."""
    if _is_settled(plant, ranking, window, age):
        return ranking, True
    if age < _RULES.patience:
        return ranking, False
    has_lasted = _seen(plant, window, ranking[0][0]) > SETTINGS.rivals.longest_glitch
    return ranking if has_lasted and _is_sure(ranking) else [pair for pair in ranking if not pair[0].changes], True


def chance_of(ranking: Ranking, one: Explanation) -> float:
    """Explanations that would be reported in the same words count together."""
    return sum(chance for other, chance in ranking if other.nature is one.nature and other.changes == one.changes)


def is_idle(ranking: Ranking) -> bool:
    """Whether nothing need be done yet. The change is detected again if its evidence grows."""
    best, nothing = ranking[0][0], sum(chance for one, chance in ranking if one.nature is Nature.NOTHING)
    return best.nature is Nature.NOTHING or (not best.changes and nothing > _RULES.idle)


def apply(calibration: Calibration, state: TrackerState, ranking: Ranking, window: Samples) -> TrackerState:
    """The state just before the onset, changed by the best explanation."""
    plant, best = calibration.plant, ranking[0][0]
    if best.nature is Nature.SHIFT and best.shift is not None:
        return state.shifted(plant, best.shift)
    start, chance = int(window.time[best.onset]), chance_of(ranking, best)

    def fault(kind: Kind, subject: str | None) -> Fault:
        repeats = _repeats(plant, window, subject)
        if repeats >= max(len(window) - best.onset - 1, SETTINGS.rivals.longest_glitch):
            return Fault(Kind.SENSOR_STUCK, subject, min(start, int(window.time[-1] - (repeats - 1) * HOUR)), chance)
        rivals = _alternatives(calibration, ranking, kind)
        return Fault(kind, subject, start, chance, rivals, reported=kind not in (Kind.SENSOR_BIAS, Kind.SENSOR_ERRATIC))

    if best.nature is Nature.ERRATIC:
        return state.opening(plant, fault(Kind.SENSOR_ERRATIC, best.changes[0].subject), np.zeros(len(plant.causes)))
    if best.shift is not None:
        return state.opening(plant, fault(Kind.UNEXPLAINED, None), best.shift)
    for step, size in best.steps:
        known = state.fault_of(step.kind, step.subject) if step.kind in (Kind.BLEED_LEAK, Kind.SENSOR_BIAS) else None
        if step.ends:
            state = state.ending(plant, step.ends, start)
        elif known and -size * known.size > SETTINGS.hypotheses.least_end * known.size**2:
            state = state.ending(plant, known.serial, start)  # what is left, if any, is found anew
        elif step.kind is Kind.BACK_PRESSURE:
            state = state.with_boundary_step(plant, step.direction * size)
        elif step.kind is Kind.OPERATING_MODE:
            state = state.with_mode(plant, step.subject or "", size)
        elif step.kind is Kind.WASH:
            state = state.washed(plant, step.direction * max(size, step.least), step.sd, start)
        else:
            state = state.opening(plant, replace(fault(step.kind, step.subject), size=size), step.direction * size)
    return state


def _is_settled(plant: MeasurementModel, ranking: Ranking, window: Samples, age: int) -> bool:
    best = ranking[0][0]
    seen, chance = _seen(plant, window, best), chance_of(ranking, best)

    def reaches(rule: tuple[tuple[float, int], ...]) -> bool:
        return any(chance >= probability and seen >= samples for probability, samples in rule)

    if best.nature is Nature.GLITCH:
        return seen > best.length and reaches(_RULES.glitch)
    if best.nature is Nature.SHIFT:
        return reaches(_RULES.shift) or age >= _RULES.shift_patience
    may_be_stuck = any(0 < _repeats(plant, window, c.subject) <= LONGEST_WAIT for c in best.changes if not c.is_end)
    return _is_sure(ranking) and not may_be_stuck and reaches(_RULES.step if best.steps else _RULES.scatter)


def _seen(plant: MeasurementModel, window: Samples, one: Explanation) -> int:
    """The samples since the onset. A sensor's offset shows only in those that have its reading."""
    sensors = {step.subject for step, _ in one.steps if step.kind in SENSOR_FAULTS}
    readings = window.readings[one.onset :, [name in sensors for name in plant.wiring.signals]]
    return int((~np.isnan(readings)).all(axis=1).sum())


def _is_sure(ranking: Ranking) -> bool:
    """Whether something lasting has happened, whatever it is."""
    changes, lasting = ranking[0][0].changes, sum(chance for one, chance in ranking if one.changes)
    if all(change.is_end for change in changes):
        return lasting > _RULES.sure_of_end
    if all(change.kind is Kind.SENSOR_BIAS for change in changes):
        # An offset is not reported until it has passed its tolerance, so taking a shift for one does no harm.
        return lasting + sum(chance for one, chance in ranking if one.nature is Nature.SHIFT) > _RULES.sure_of_offset
    return lasting > _RULES.sure


def _repeats(plant: MeasurementModel, window: Samples, subject: str | None) -> int:
    signals = plant.wiring.signals
    return int(window.repeats[-1, signals.index(subject)]) if subject in signals else 0


def _alternatives(calibration: Calibration, ranking: Ranking, kind: Kind) -> tuple[Cause, ...]:
    """Rivals that are still probable, and those that fit as well and only lost for being rarer."""
    best = ranking[0][0]
    chances: dict[tuple[Kind, str | None], float] = {}
    named = set()
    for one, chance in ranking:
        rivals = [change for change in one.changes if change not in best.changes and not change.is_end]
        if len(rivals) != 1 or len(one.changes) != len(best.changes):
            continue
        name = (rivals[0].kind, rivals[0].subject if rivals[0].kind in SENSOR_FAULTS else None)
        chances[name] = chances.get(name, 0.0) + chance
        fits = one.fit > best.fit - _RULES.fits_as_well and one.log_weight > best.log_weight - _RULES.rarest
        if chances[name] > _RULES.probable or (best.steps and fits):
            named.add(name)
    if kind is Kind.BLEED_LEAK:
        if calibration.engine.sheet.layout == "single-shaft":  # with one turbine, its damage always looks much the same
            named.add((Kind.COMPONENT_STEP, None))
        twins = calibration.observability.leak_twins
        for signal in twins:  # small errors of the model decide between these, not the data
            named.add(twin := (Kind.SENSOR_BIAS, signal))
            chances[twin] = max(chances.get(twin, 0.0), _RULES.twins / (1 + len(twins)))
    causes = [Cause(*name, round(max(chances.get(name, 0.0), _RULES.least_shown), 3)) for name in named]
    causes.sort(key=lambda cause: (-cause.probability, cause.kind, cause.signal or ""))
    return tuple(causes[: _RULES.most_rivals])
