"""What lets an engineer check a finding: the days around it, the plots that bear on it, and the signals that moved."""

from typing import NamedTuple

import numpy as np

from gaspath.advice.record import Record
from gaspath.advice.signatures import Signature, signatures
from gaspath.domain.clock import DAY, to_micros
from gaspath.domain.findings import KINDS, SENSOR_FAULTS, WEAR, Finding, Kind
from gaspath.report.local_time import wall_clock

SPREAD_PLOT, RING_PLOT = "plot:spread", "plot:ring"
_AROUND = 4 * DAY  # on each side, to see how things were
_LONGEST = 14 * DAY  # of an abrupt fault that is shown; its onset tells most
_MOST_SIGNALS = 4
_GRADUAL = WEAR | {Kind.SENSOR_DRIFT}


class Case(NamedTuple):
    period: list[int]  # milliseconds on the plant's clock
    plots: list[str]  # their keys; a signal's plot has the signal's name
    moved: Signature | None  # what was seen, or for wear what its size amounts to
    rivals: list[Signature]  # what each other cause would have done to the same signals


def period_of(record: Record, finding: Finding) -> tuple[int, int]:
    """The days around a finding, or around its latest episode if it has had many."""
    first, last = record.health.time[[0, -1]].tolist()
    spell = finding.spells[-1]
    start, end = to_micros(finding.start), to_micros(finding.end) if finding.end else last
    if finding.kind not in _GRADUAL and end - start > _LONGEST:
        start = to_micros(spell.start)
        end = min(end, start + _LONGEST)
    return max(start - _AROUND, first), min(end + _AROUND, last)


def case_of(record: Record, finding: Finding) -> Case:
    moved, rivals = signatures(record, finding)
    own = [finding.signal] if finding.signal else []
    # Wear is part of what is expected, so the signals' plots do not show it.
    others = [each.signal for each in finding.evidence[: 1 if finding.kind in SENSOR_FAULTS else _MOST_SIGNALS]]
    own = [RING_PLOT, SPREAD_PLOT] if finding.column and record.unit.ring and record.unit.ring.signal in own else own
    period = wall_clock(np.array(period_of(record, finding)), record.unit.zone) // 1000
    info = KINDS[finding.kind]
    plots = [*own, *others, *[f"plot:{finding.kind}"] * bool(info.own_plot), *info.plots]
    return Case(period.tolist(), list(dict.fromkeys(plots)), moved, rivals)
