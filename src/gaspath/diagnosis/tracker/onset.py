"""A sample is mostly a mean over an hour, so the one in which a step begins shows only a part of it.

No lasting step fits that sample and the later ones alike, and a rival with more freedom would win by fitting both: an
offset would pass for scatter, and the end of a leak for something unexplained.
"""

import numpy as np

from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.diagnosis.tracker.window import InnovationWindow
from gaspath.inference.evidence import weigh

_RULES = SETTINGS.rivals
_ANY_SIZE = np.ones(1)  # a prior standard deviation that leaves a size to the data


def partial_sample(window: InnovationWindow, onset: int) -> int | None:
    """The sample at this onset, or the one before, if it lies clearly between the levels before and after it."""
    samples = range(max(onset - 1, 0), onset + 1)
    if not all(window.pulses[sample].any() for sample in samples):  # one is left out already
        return None
    last = len(window.pulses) - _RULES.fewest_after_partial - 1
    return next((sample for sample in samples if sample <= last and _is_partial(window, sample)), None)


def _is_partial(window: InnovationWindow, sample: int) -> bool:
    """Whatever the cause: each measured signal may step by itself."""
    pulses = window.pulses[sample:, :, window.plant.measured]
    own, later = pulses[0], pulses[1:].sum(axis=0)
    both = np.hstack([later, own])
    step = weigh(both.T @ both, window.data @ both, 0.0, _ANY_SIZE).mean[: later.shape[1]]
    # The step as two parts: one that begins in this sample, and one that begins in the next.
    parts = np.column_stack([(own + later) @ step, later @ step])
    shares = weigh(parts.T @ parts, window.data @ parts, 0.0, _ANY_SIZE)
    return bool((shares.mean > _RULES.partial_z * shares.sd).all())
