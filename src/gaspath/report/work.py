"""Checks a job's gain against the short test of its outage, so that the page leads with one figure and not two."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from gaspath.advice.upkeep import UpkeepGain

FEWEST_HOURS = 6  # on each side of a test; fewer share the weather of one afternoon
_GAIN_ERROR_PCT = 0.5  # the weather's correction can be off by this for days
_SAME_OUTAGE = timedelta(days=3)  # by which a job's finding may lie before its entry in the log


def check_of(job: UpkeepGain, tests: Sequence[Mapping[str, Any]]) -> str:
    """In a few words. `tests` are the `work_tests` of summary.json, oldest first."""
    own = [test for test in tests if job.kind in test["kinds"] and test["time"] <= job.time + _SAME_OUTAGE]
    if not own or min(own[-1]["hours"]) < FEWEST_HOURS:
        return "too few hours"
    test = own[-1]
    if len(test["kinds"]) > 1:
        return "shared with other work"
    figures = (("output_change_pct", 1, job.output_gained_pct), ("heat_rate_change_pct", -1, job.heat_rate_gained_pct))
    for name, sign, gain in figures:
        if (change := test[name]) and gain is not None:
            excess = sign * change["value"] - gain
            agrees = abs(excess) <= (change["high"] - change["low"]) / 2 + _GAIN_ERROR_PCT
            return "agrees" if agrees else f"shows {'more' if excess > 0 else 'less'}"
    return "–"
