"""Robust statistics, which a few wild readings do not move."""

from collections.abc import Sequence

import numpy as np

from gaspath.domain.arrays import FloatArray

SD_PER_MAD = 1.4826  # a normal variable's standard deviation over its median absolute deviation


def sorted_quantiles(values: FloatArray, shares: Sequence[float]) -> FloatArray:
    """As `np.quantile` along the last axis, which is already sorted. Sorting is quicker than NumPy's own selection."""
    places = np.multiply(shares, values.shape[-1] - 1)
    below, above = (values[..., side(places).astype(np.int64)] for side in (np.floor, np.ceil))
    return np.asarray(np.moveaxis(below + (above - below) * (places % 1), -1, 0))


def row_medians(columns: FloatArray) -> FloatArray:
    """Each row's median without its NaNs. Quicker than nanmedian, and silent where a row has none."""
    ordered = np.sort(columns, axis=1)
    count, rows = np.count_nonzero(~np.isnan(columns), axis=1), np.arange(len(columns))
    median: FloatArray = (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
    return median
