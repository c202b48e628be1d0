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
    causes, terms = kf.model.cause[shape], steps.basis[:, kf.model.term[shape]]
    effect = signature[:, :, causes] * terms[:, None]
    leverage = min(np.vecdot(effect @ unlearnt, effect).sum(axis=1).max() / prior.unfamiliar_leverage, 1.0)
    # Far out the polynomial would allow any error, and a wrong input that leads there would so excuse itself.
    of_one_factor = terms * (causes == 0)  # all factors have the same prior
    spread = np.sqrt(np.abs(np.vecdot(of_one_factor @ unlearnt, of_one_factor)).max())
    inflation = prior.most_inflated / max(spread, prior.most_inflated / prior.unfamiliar_inflation)
    covariance[shape[:, None] & shape] += max(inflation**2 - 1, 0.0) * leverage**2 * unlearnt.ravel()
    return covariance
