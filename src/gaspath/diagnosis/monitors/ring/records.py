"""The records that the compiled loop shares with the code that decides. Times are microseconds.

Deviations and sizes are scaled to the baseline's usual temperature rise: divided by an hour's `relative_rise`.
Angles are in radians.
"""

import numpy as np

from gaspath.diagnosis.monitors.ring.swirl import BUMPS
from gaspath.domain.arrays import FloatArray, Records, RecordView
from gaspath.domain.kernel import inlined
from gaspath.domain.statistics import row_medians


def hour_type(probes: int) -> np.dtype[np.void]:
    """The record of one steady hour."""
    return np.dtype(
        [
            ("time", np.int64),
            ("load", float),  # share of the rating
            ("inlet", float),  # K
            ("relative_rise", float),  # the ring's rise over the inlet, as a share of the usual one
            ("limit", float),  # of the spread, K
            ("chart_angle", float),  # the swirl by the chart
            ("terms", float, 2 + BUMPS),  # see Chart.terms
            ("readings", float, probes),  # K
            # The loop fills in the rest.
            ("angle", float),  # the swirl by the pattern filter
            ("correction", float),  # to add to that angle, for the true one; see swirl_angle
            ("is_learnt", bool),  # the pattern is known at this operating point
            ("threshold", float),  # the least size of a fault that could be told in this hour
            ("spread", float),  # K, without faulty thermocouples
            ("residual", float, probes),  # against the reference pattern, and centred on the healthy readings
            ("expected", float, probes),  # the pattern with its wander and its spots; its mean is zero
            ("unexplained", float, probes),  # the residual less the open faults
        ],
        align=True,
    )


def joined(first: Records, second: Records) -> Records:
    """As bytes, which is many times quicker than NumPy's way of copying field by field."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(first.dtype)


def deviations(hours: Records) -> FloatArray:
    """Of each reading from the ring's median, whatever the healthy pattern."""
    return np.asarray((hours["readings"] - row_medians(hours["readings"])[:, None]) / hours["relative_rise"][:, None])


STREAK = -1  # in place of a probe
# An open fault. One with a `probe` may still be a spot, too narrow for the ring to resolve.
FAULT = np.dtype(
    [
        ("serial", np.int64),  # names its finding
        ("fuel", np.int64),  # on which it was found
        ("probe", np.int64),  # the one thermocouple that shows it, or STREAK
        ("centre", float),  # of a streak, before the swirl turns it
        ("width", float),  # its standard deviation
        ("shift", float),  # of its centre of late, which makes up for errors of the swirl
        ("spot_chance", float),  # the probability of a spot, as against a thermocouple's own fault
        ("on_all_fuels", bool),  # so surely the thermocouple's that it is followed on every fuel
        ("erratic", bool),  # it comes and goes
        ("gradual", bool),  # it grew after it was found
        ("from_start", bool),  # it was there before the pattern was learnt, so the healthy one is unknown
        ("start", np.int64),
        ("hours", np.int64),  # for which it has been followed
        ("review_at", np.int64),  # the hours at which its finding is next brought up to date
        ("fitted_at", np.int64),  # the hours at which its shape was last fitted
        ("threshold", float),  # when it was found
        ("first_size", float),  # likewise
        ("reviewed_size", float),  # at its last review
        ("size", float),  # a running mean
        ("size_k", float),  # the same, not scaled
        ("peak_k", float),  # the largest of those
        ("mean_k", float),  # and their mean
        ("load", float),  # its mean
        ("mean_hours", np.int64),  # that are in those means
        ("jump_hours", np.int64),  # hours in a row in which it has been far larger
        ("end_level", float),  # the size below which an hour is normal
        ("normal_hours", float),  # towards its end, less a penalty for the others
        ("normal_since", np.int64),
    ],
    align=True,
)
LIKELY_SPOT = 0.5  # from this `spot_chance`, a fault is treated as the combustor's and not the thermocouple's
_EXPLAINS_SPREAD = 0.25  # a spot of this share of the spread accounts for that being beyond its limit


@inlined
def is_spot(fault: RecordView) -> bool:
    return bool(fault["spot_chance"] >= LIKELY_SPOT)


@inlined
def explains_spread(fault: RecordView, size_k: float, spread: float) -> bool:
    """Whether the fault, at this size, is the reason for a spread beyond its limit."""
    return is_spot(fault) and bool(fault["from_start"] or abs(size_k) > _EXPLAINS_SPREAD * spread)
