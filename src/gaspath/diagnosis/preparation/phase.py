"""Where a time lies against the baseline period."""

from enum import Enum

from gaspath.domain.clock import to_micros
from gaspath.domain.unit import Period


class Phase(Enum):
    BEFORE = "before"  # the engine may have been better or worse than its baseline
    BASELINE = "baseline"  # it is healthy by definition
    AFTER = "after"


def phase_at(baseline: Period, time: int) -> Phase:
    if time < to_micros(baseline.start):
        return Phase.BEFORE
    return Phase.BASELINE if time < to_micros(baseline.end) else Phase.AFTER
