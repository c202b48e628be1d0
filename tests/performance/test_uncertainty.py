import numpy as np
import pytest
from scipy.optimize import nnls

from gaspath.domain.clock import HOUR
from gaspath.performance.uncertainty import _not_negative, learn


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_error_and_scatter_are_recovered_beside_wear_that_follows_the_season(seed):
    random, hours = np.random.default_rng(seed), np.arange(1000)
    warmth = 0.25 * np.sin(2 * np.pi * hours / 24) + hours / 1000
    wear = -2e-5 * hours + 0.02 * (hours >= 500)
    values = wear + 0.015 * warmth + random.normal(0, 0.002, len(hours))
    learnt = learn(hours * HOUR, np.array([500 * HOUR]), values, warmth[:, None], np.array([0.02]), usual=0.005)
    assert learnt.coefficients[0] == pytest.approx(0.015, abs=0.0015)
    assert learnt.scatter(hours[:1] * HOUR, np.ones(1)) == pytest.approx(0.002, rel=0.25)


def test_least_squares_without_negative_coefficients_agrees_with_scipy():
    random = np.random.default_rng(0)
    for terms, values in zip(random.normal(size=(50, 20, 3)), random.normal(size=(50, 20)), strict=True):
        assert _not_negative(terms, values) == pytest.approx(nnls(terms, values)[0], abs=1e-12)
