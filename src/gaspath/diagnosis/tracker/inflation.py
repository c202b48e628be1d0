"""Covariance inflation: in unfamiliar weather or load, a real engine may leave the model by far more than usual."""

import numpy as np

from gaspath.diagnosis.tracker.filter_state import MODEL_ERROR, FilterState
from gaspath.diagnosis.tracker.settings import SETTINGS
from gaspath.domain.arrays import FloatArray
from gaspath.inference import kalman

_REGULARISATION = 1e-9  # share of each variance; some states only ever act together


def inflated(kf: FilterState, steps: kalman.Steps) -> FloatArray:
    """The filter's covariance, widened as far as these steps lie where the model's error has not been learnt."""
    covariance, prior = kf.belief.covariance.copy(), SETTINGS.model_error
    shape = (kf.role == MODEL_ERROR) & (kf.model.term != 0)
    others = ~shape & (covariance.diagonal() > 0)
    rows = covariance[others]
    cross, inner = rows[:, shape], rows[:, others]
    # Only what wear and the sensors' levels could not take up counts.
    taken_up = cross.T @ np.linalg.solve(inner + _REGULARISATION * np.diag(inner.diagonal()), cross)
    unlearnt = covariance[shape][:, shape] - taken_up

    signature = kalman.run(kf.model, kalman.Belief(kf.belief.mean[:, :1], covariance), steps)[1].signature
    effect = signature[:, :, kf.model.cause[shape]] * steps.basis[:, None, kf.model.term[shape]]
    leverage = min(np.vecdot(effect @ unlearnt, effect).sum(axis=1).max() / prior.unfamiliar_leverage, 1.0)
    covariance[shape[:, None] & shape] += (prior.unfamiliar_inflation**2 - 1) * leverage**2 * unlearnt.ravel()
    return covariance
