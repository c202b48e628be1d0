"""The answers that isolation can give."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.tracker.hypotheses import Hypothesis
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind


class Nature(Enum):
    NOTHING = auto()
    GLITCH = auto()  # a few samples that say nothing of the engine
    SHIFT = auto()  # of everything; it lasts, but is too small to report
    STEP = auto()  # one or two hypotheses
    ERRATIC = auto()
    UNEXPLAINED = auto()


class Change(NamedTuple):
    """As a finding would call it."""

    kind: Kind
    subject: str | None = None
    is_end: bool = False


class Explanation(NamedTuple):
    nature: Nature
    log_weight: float  # its prior odds and its Bayes factor, against no change
    onset: int = 0  # index into the window
    changes: tuple[Change, ...] = ()
    length: int = 0  # of a glitch
    steps: tuple[tuple[Hypothesis, float], ...] = ()  # each with its size
    fit: float = -np.inf  # of steps: the log weight without their rarity or their least size
    shift: FloatArray | None = None  # by cause: the spread of a shift, or the size of what is unexplained


Ranking = list[tuple[Explanation, float]]  # with probabilities, best first
