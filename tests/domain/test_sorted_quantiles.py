import numpy as np
import pytest

from gaspath.domain.statistics import sorted_quantiles


@pytest.mark.parametrize("shape", [(1,), (2,), (101,), (7, 40)])
def test_they_are_numpys(shape):
    values, shares = np.sort(np.random.default_rng(0).normal(size=shape)), [0, 0.05, 0.5, 0.99, 1]
    assert sorted_quantiles(values, shares) == pytest.approx(np.quantile(values, shares, axis=-1))
