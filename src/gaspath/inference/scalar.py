"""Kalman's update for one measurement at a time, in place, for small filters that are written as kernels."""

from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import inlined


@inlined
def predict(mean: FloatArray, row: FloatArray) -> float:
    """`row @ mean`, without the call of BLAS that costs a kernel more than the sum."""
    total = 0.0
    for i in range(len(mean)):
        total += row[i] * mean[i]
    return total


@inlined
def innovate(mean: FloatArray, covariance: FloatArray, row: FloatArray, gain: FloatArray) -> tuple[float, float]:
    """The mean and variance of `row @ state`. `gain` is filled with its covariance with the state."""
    gain.fill(0.0)
    for i in range(len(mean)):
        weight = row[i]
        for j in range(len(mean) if weight else 0):
            gain[j] += weight * covariance[i, j]
    return predict(mean, row), predict(gain, row)


@inlined
def update(mean: FloatArray, covariance: FloatArray, gain: FloatArray, innovation: float, variance: float) -> None:
    """`variance` is the innovation's: that from `innovate`, plus the measurement's own."""
    precision = 1.0 / variance
    for i in range(len(mean)):
        own = gain[i]
        mean[i] += own * innovation * precision
        for j in range(len(mean)):
            covariance[i, j] -= own * gain[j] * precision
