"""Splits in time order, and the paper's measures of error."""

from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray

_WORTHWHILE_GAIN = 0.005  # of the RMSE; for less, the simpler model is kept
_FIFTHS = 5  # of the rows, of which validation predicts one at a time
_PERIODS, _PERIOD_ROWS = 12, 10  # the validation rows are cut into at most so many periods, of at least so many rows

Choice = TypeVar("Choice")


class Errors(NamedTuple):
    mae: float
    rmse: float
    r2: float  # 1 - SSE/SST; NaN where the target does not vary


def errors(actual: FloatArray, estimate: FloatArray) -> Errors:
    """Omar et al., eqs. 8 to 12, except that their R² is SSR/SST, which a bad model can push above 1."""
    residual = actual - estimate
    mean_square = float(np.mean(residual**2))
    r2 = 1 - mean_square / float(actual.var()) if np.ptp(actual) > 0 else np.nan
    return Errors(float(np.abs(residual).mean()), mean_square**0.5, r2)


def preferred(scores: dict[Choice, float], y: FloatArray) -> Choice:
    """The first model whose RMSE no other beats by enough to matter."""
    good_enough = min(scores.values()) * (1 + _WORTHWHILE_GAIN) + 1e-9 * y.std()
    return next(name for name, score in scores.items() if score <= good_enough)


def inseparable(misses: dict[str, FloatArray]) -> list[str]:
    """The models whose mean square error is within one standard error of the best one's.

    Neighbouring rows share their errors, so the standard error comes from the scatter between periods.
    """
    squares = {name: np.array([np.mean(part**2) for part in _periods(miss)]) for name, miss in misses.items()}
    best = min(squares.values(), key=np.sum)
    excess = {name: square - best for name, square in squares.items()}
    return [name for name, more in excess.items() if more.mean() <= more.std(ddof=1) / np.sqrt(len(more))]


def drift_factor(scaled_misses: FloatArray) -> float:
    """How much larger errors will be over a time as long as the training data, than they were in validation.

    `scaled_misses` have unit variance. The part of them that lasts through a period is taken for a random walk, whose
    variance grows in step with the time ahead; and validation looked only a fifth as far ahead.
    """
    lasting = np.mean([part.mean() ** 2 - part.var(ddof=1) / len(part) for part in _periods(scaled_misses)])
    return float(np.sqrt(1 + (_FIFTHS - 1) * max(lasting, 0.0)))


def _periods(values: FloatArray) -> list[FloatArray]:
    return np.array_split(values, np.clip(len(values) // _PERIOD_ROWS, 2, _PERIODS))


def forward_folds(rows: int, most: int, rng: np.random.Generator) -> list[tuple[IntArray, IntArray]]:
    """Each of the last three fifths of the rows, with all before it to learn from; of at most `most` rows in all."""
    kept = sample(rows, most, rng)
    edges = [len(kept) * fifth // _FIFTHS for fifth in range(2, _FIFTHS + 1)]
    return [(kept[:start], kept[start:end]) for start, end in pairwise(edges) if 0 < start < end]


def sample(rows: int, most: int, rng: np.random.Generator) -> IntArray:
    """At most so many rows, in order. They are drawn at random, as a fixed stride can lock onto the time of day."""
    return np.arange(rows) if rows <= most else np.sort(rng.choice(rows, most, replace=False))
