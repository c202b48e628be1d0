"""The records that the compiled loop shares with the code that decides. Times are microseconds.

Deviations and sizes are scaled to the baseline's usual temperature rise: divided by an hour's `gain`.
"""

import numpy as np

from gaspath.diagnosis.monitors.ring.swirl import BUMPS
from gaspath.diagnosis.preparation.voting import middle
from gaspath.domain.arrays import FloatArray, Records


def hour_type(probes: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("time", np.int64),
            ("load", float),  # share of the rating
            ("inlet", float),  # K
            ("gain", float),  # the ring's rise over the inlet, as a share of the usual one
            ("limit", float),  # of the spread, K
            ("chart_angle", float),
            ("terms", float, 2 + BUMPS),  # of the swirl
            ("readings", float, probes),  # K
            # The loop fills in the rest.
            ("angle", float),
            ("correction", float),  # which makes that angle the true one
            ("is_learnt", bool),  # the pattern is known at this operating point
            ("threshold", float),  # the least size of a fault that could be told in this hour
            ("spread", float),  # K, without faulty thermocouples
            ("residual", float, probes),  # against the reference pattern, and centred on the sound readings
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
    return np.asarray((hours["readings"] - middle(hours["readings"])[:, None]) / hours["gain"][:, None])


STREAK = -1  # in place of a probe
FAULT = np.dtype(
    [
        ("serial", np.int64),  # names its finding
        ("fuel", np.int64),  # on which it was found
        ("probe", np.int64),  # the one thermocouple that shows it, or STREAK
        ("centre", float),  # of a streak, before the swirl turns it
        ("width", float),
        ("shift", float),  # of its centre of late, which makes up for errors of the swirl
        ("spot_chance", float),  # as against a thermocouple's own fault
        ("on_all_fuels", bool),  # so surely the thermocouple's that it is followed on every fuel
        ("erratic", bool),  # it comes and goes
        ("gradual", bool),  # it grew after it was found
        ("from_start", bool),  # the healthy pattern under it was never seen
        ("start", np.int64),
        ("hours", np.int64),  # for which it has been followed
        ("due", np.int64),  # the hours at which it is next reviewed
        ("fitted", np.int64),  # the hours at which its shape was last fitted
        ("threshold", float),  # when it was found
        ("first_size", float),  # likewise
        ("reviewed_size", float),  # at its last review
        ("size", float),  # of late
        ("size_k", float),  # the same, not scaled
        ("peak_k", float),
        ("mean_k", float),
        ("load", float),  # its mean
        ("mean_hours", np.int64),  # that are in those means
        ("surge", np.int64),  # hours in a row in which it has been far larger
        ("end_level", float),  # below which an hour counts towards its end
        ("calm", float),  # such hours, less a penalty for the others
        ("calm_since", np.int64),
    ],
    align=True,
)
LIKELY_SPOT = 0.5  # from this `spot_chance`, a fault is treated as the combustor's and not the thermocouple's

# A cumulative sum, with the time at which it left zero and the hours since.
CUSUM = np.dtype([("total", float), ("start", np.int64), ("hours", np.int64)])
# That of the whole pattern's misfit, with its last such hour and its scatter round the ring in K.
MISFIT = np.dtype([*CUSUM.descr, ("last", np.int64), ("scatter", float), ("is_reported", bool)], align=True)
