"""What a fault does to the readings: its signature, and those of its rivals, for telling them apart by eye."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from gaspath.advice.causes import CAUSES, effects, effects_by_kind
from gaspath.advice.condition import Condition, by_cause
from gaspath.advice.record import Record, take
from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.operating import conditions
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.findings import Finding, Kind
from gaspath.engine.inputs import add_to_inputs

_LEAST_SIGMAS = 1.0  # a smaller move is lost in a signal's hourly noise


class Signature(NamedTuple):
    kind: Kind
    signal: str | None
    probability: float
    changes: dict[str, float] | None  # by signal, in SI units; None for a cause that has no set pattern


def signatures(record: Record, finding: Finding) -> tuple[Signature | None, list[Signature]]:
    """The finding's own, and each alternative's at the size that would come nearest to it.

    All list the same signals: those that any of them moves, at the baseline's usual operating point.
    """
    calibration, signals = record.calibration, record.calibration.wiring.signals
    noise = calibration.noise.total * calibration.scales
    seen = np.zeros(len(signals))
    for each in finding.evidence:
        if each.signal in signals:
            seen[signals.index(each.signal)] = each.change * record.unit.plant_unit(each.signal).scale
    wear = {each.kind for each in calibration.plant.wear}
    if not seen.any() and finding.size_pct and (finding.kind in wear or finding.kind is Kind.WASH):
        kind, sign = (Kind.FOULING, -1) if finding.kind is Kind.WASH else (finding.kind, 1)
        seen = _moves(calibration, _patterns(calibration, kind)[0][:, 0] * sign * finding.size_pct / 100)
    if finding.column or not seen.any():
        return None, []
    rivals = [_nearest(calibration, cause.kind, cause.signal, seen) for cause in finding.alternatives]
    sigmas = np.abs([seen, *(moves for moves in rivals if moves is not None)]) / noise
    order = np.lexsort((-sigmas.max(axis=0), -sigmas[0]))
    listed = [i for i in order if sigmas[:, i].max() >= _LEAST_SIGMAS or i == order[0]]

    def changes(moves: FloatArray | None) -> dict[str, float] | None:
        return None if moves is None else {signals[i]: float(moves[i]) for i in listed}

    return Signature(finding.kind, finding.signal, finding.probability, changes(seen)), [
        Signature(cause.kind, cause.signal, cause.probability, changes(moves))
        for cause, moves in zip(finding.alternatives, rivals, strict=True)
    ]


def shifts_without_faults(record: Record) -> tuple[IntArray, dict[str, FloatArray]]:
    """The rows that have damage or a fault with an `Effect`, and by signal what takes it out of the expected values.

    The health's own include these, so against them a fault that has been recognised seems to move nothing.
    """
    engine, measured = record.calibration.engine, record.calibration.wiring.measured
    found = {cause: record.of_kind(CAUSES[cause].kind) for cause in ("damage", *effects())}
    rows = record.diagnosed[record.during(chain(*found.values()), record.diagnosed)]
    if not len(rows):
        return rows, {}
    health, faults = take(record.health, rows), [Condition.healthy(engine, len(rows))]
    for cause, share in by_cause(record, rows).items():
        if share and cause in found:
            faults.append(share.condition.within(record.during(found[cause], rows)))
    fault, factors = Condition.total(faults), Condition.of(engine, health).factors
    inputs = conditions(record.calibration, health)
    faulty = engine.predict(inputs, factors)
    add_to_inputs(inputs, fault.inputs, -1)
    change = np.nan_to_num(engine.predict(inputs, factors - fault.factors) - faulty)
    return rows, {name: change[:, engine.outputs.index(name)] for name in measured}


def _nearest(calibration: Calibration, kind: Kind, signal: str | None, seen: FloatArray) -> FloatArray | None:
    """Least squares, in standard deviations of what the measured signals would show against the model."""
    plant, signals = calibration.plant, calibration.wiring.signals
    if signal is not None and signal not in signals:
        return None
    weighted = calibration.slopes / calibration.noise.total[len(plant.swings) :, None]
    target = weighted[:, plant.signals] @ (seen / calibration.scales)
    patterns = [plant.unit_cause(signal)[:, None]] if signal else _patterns(calibration, kind)
    fits = [pattern @ np.linalg.lstsq(weighted @ pattern, target, rcond=None)[0] for pattern in patterns]
    if not fits:
        return None
    best = min(fits, key=lambda causes: float(np.linalg.norm(weighted @ causes - target)))
    return best[plant.signals] * calibration.scales if signal else _moves(calibration, best)


def _patterns(calibration: Calibration, kind: Kind) -> list[FloatArray]:
    """The ways in which a cause may show, each shaped (causes, sizes that are free)."""
    plant = calibration.plant
    pairs = [np.column_stack([plant.unit_cause(name) for name in wear.factors]) for wear in plant.wear]
    if kind is Kind.COMPONENT_STEP:
        return pairs
    if effect := effects_by_kind().get(kind):
        return [plant.unit_cause(effect.target)[:, None]] if effect.target in plant.causes else []
    kind = Kind.FOULING if kind is Kind.WASH else kind
    return [(pair @ wear.direction)[:, None] for pair, wear in zip(pairs, plant.wear, strict=True) if wear.kind is kind]


def _moves(calibration: Calibration, causes: FloatArray) -> FloatArray:
    """Of every signal, in SI units, for a change of the engine."""
    return np.asarray(np.r_[np.zeros(len(calibration.plant.swings)), calibration.slopes @ causes] * calibration.scales)
