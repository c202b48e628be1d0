"""For kernels, in which `np.linalg` takes seconds to compile: a Kalman update with one measurement, and an inverse."""

import math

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


@inlined
def invert(matrix: FloatArray, size: int) -> float:
    """The first rows and columns of a positive definite matrix, by Gauss-Jordan. Returns their log determinant."""
    log_determinant = 0.0
    for k in range(size):
        scale, matrix[k, k] = 1.0 / matrix[k, k], 1.0
        log_determinant -= math.log(abs(scale))
        for j in range(size):
            matrix[k, j] *= scale
        for i in range(size):
            if i != k:
                multiple, matrix[i, k] = matrix[i, k], 0.0
                for j in range(size):
                    matrix[i, j] -= multiple * matrix[k, j]
    return log_determinant
