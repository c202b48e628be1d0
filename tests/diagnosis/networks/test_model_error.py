import numpy as np
import pytest

from gaspath.diagnosis.networks.model_error import WEEK, ModelError
from gaspath.domain.clock import HOUR


def test_a_planted_error_is_learnt_and_wear_that_follows_the_season_is_not():
    rng, hours = np.random.default_rng(0), np.arange(26 * 168)
    temperature = 275 + 20 * hours / hours[-1] + 5 * np.sin(2 * np.pi * hours / 24) + rng.normal(0, 2, len(hours))
    per_kelvin = np.array([0.0, 2e-4, 0.0, 0.0])
    wear = np.outer(hours / hours[-1], [-0.02, -0.03, 0.0, 0.0])
    factors = np.outer(temperature, per_kelvin) + wear + rng.normal(0, 0.003, wear.shape)
    model = ModelError.start(temperature[:672], 0.003**2 * np.eye(4))
    for week in np.split(hours, 26):
        model.enter_week(week[0] * HOUR // WEEK)
        model.add(week * HOUR, temperature[week], factors[week])
    error, covariance = model.predict(np.array([295.0]))
    assert error[0] == pytest.approx(per_kelvin * (295 - temperature[:672].mean()), abs=5e-4)
    assert np.sqrt(covariance[0].diagonal()).max() < 5e-4
