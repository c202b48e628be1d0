import numpy as np
import pytest

from gaspath.advice.estimate import SIGMAS
from gaspath.domain.clock import HOUR
from gaspath.performance.kriging import PastResiduals, ResidualModel

TIME, SPREADS = np.arange(424) * HOUR, np.array([0.1, 0.01])


def planted(seed, lasting=0.004):
    """A constant, a slope in the weather, white noise, and a part that lasts three days."""
    rng, kept, slow = np.random.default_rng(seed), np.exp(-1 / 72), np.zeros(len(TIME))
    for hour, shock in enumerate(rng.normal(size=len(TIME))):
        slow[hour] = kept * slow[hour - 1] + np.sqrt(1 - kept**2) * shock if hour else shock
    terms = np.column_stack([np.ones(len(TIME)), np.sin(TIME / HOUR * np.pi / 12) + rng.normal(0, 0.3, len(TIME))])
    return terms @ [0.03, -0.008] + lasting * slow + rng.normal(0, 0.002, len(TIME)), terms


def fitted(values, terms, hindsight=0.0):
    past = PastResiduals(TIME[:400], values[:400], terms[:400], np.broadcast_to(hindsight, 400))
    return ResidualModel.fit(past, SPREADS, 0.003)


def test_the_next_day_is_forecast_better_than_by_regression_and_within_its_band():
    errors, plain, inside = [], [], []
    for seed in range(30):
        values, terms = planted(seed)
        model = fitted(values, terms)
        assert model.coefficients[1] == pytest.approx(-0.008, abs=0.001)
        mean, sd = model.predict(TIME[400:], terms[400:])
        errors.extend(values[400:] - mean)
        plain.extend(values[400:] - terms[400:] @ np.linalg.lstsq(terms[:400], values[:400])[0])
        inside.extend(np.abs(values[400:] - mean) < SIGMAS * sd)
    assert np.std(errors) < 0.85 * np.std(plain)
    assert 0.85 < np.mean(inside) < 0.96


def test_what_only_hindsight_explained_widens_the_band():
    values, terms = planted(0, lasting=0.0)
    hindsight = np.random.default_rng(1).normal(0, 0.004, 400)
    sds = [fitted(values, terms, each).predict(TIME[400:], terms[400:])[1].mean() for each in (0.0, hindsight)]
    assert sds == pytest.approx([0.002, np.hypot(0.002, 0.004)], rel=0.15)
