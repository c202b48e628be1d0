import numpy as np
import pytest

from gaspath.domain.kernel import kernel
from gaspath.domain.simd import LANES, aligned_zeros, any_lane, exp, load, log, pack, sqrt, store, where


@kernel
def _apply(table):
    """The first row is x, and each other one becomes a function of it."""
    for column in range(0, table.shape[1], LANES):
        x = load(table, 0, column)
        total = pack(1.0)
        total -= abs(-x) / 2
        chosen = where((x > 1) & ~(x >= 3.0) | (x <= -4), x, 0.5)
        for row, value in enumerate((exp(x), log(x), sqrt(x), total, chosen, pack(1.0 * any_lane(x < 0)))):
            store(table, row + 1, column, value)


def applied(x):
    table = aligned_zeros(7, len(x))
    table[0, : len(x)] = x
    _apply(table)
    return table[1:, : len(x)]


def test_exp_and_log_agree_with_numpy_to_rounding():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(-700, 700, 20_000), random.normal(0, 1, 20_000), 0.0]
    assert applied(x)[0] == pytest.approx(np.exp(x), rel=1e-15, abs=0)
    x = np.r_[np.exp(x), 1 + random.normal(0, 1e-9, 100)]
    assert applied(x)[1] == pytest.approx(np.log(x), rel=1e-15, abs=0)


def test_what_has_no_value_is_nan():
    assert np.isnan(applied([np.nan, np.inf, -np.inf, 701, -701])[0]).all()
    assert np.isnan(applied([np.nan, np.inf, 0.0, -0.0, -1.0])[1]).all()


def test_operators_work_lane_by_lane():
    x = np.r_[np.arange(-5.0, 11), np.nan]
    root, total, chosen, negative = applied(x)[2:]
    np.testing.assert_array_equal(root, np.sqrt(np.where(x < 0, np.nan, x)))
    np.testing.assert_array_equal(total, 1 - abs(x) / 2)
    np.testing.assert_array_equal(chosen, np.where((x == 2) | (x <= -4), x, 0.5))
    np.testing.assert_array_equal(negative, np.arange(len(x)) < LANES)


@pytest.mark.parametrize("width", [1, LANES, 100])
def test_rows_start_on_a_cache_line(width):
    table = aligned_zeros(3, width)
    assert table.shape[1] >= width
    assert [row.ctypes.data % 64 for row in table] == [0, 0, 0]
