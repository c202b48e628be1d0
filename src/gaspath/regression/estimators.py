"""The five regression models of Omar et al., and a choice among them, as scikit-learn estimators.

Each scales its own inputs and target, and takes the rows to be in time order.
"""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.regression.hyperparameters import Hyperparameters, learn
from gaspath.regression.process import exact, inducing_points, sparse
from gaspath.regression.sensor import MODELS
from gaspath.regression.surfaces import Ensemble, Scaling, Surface
from gaspath.regression.validation import errors, forward_folds, inseparable, preferred, sample

_DEGREES = {"quadratic": 2, "cubic": 3, "gaussian": 0}
_VALIDATION_ROWS = 40_000
_TRIAL_VECTOR_ROWS = 1200


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    surface_: Surface | Ensemble

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, target = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=3)
        self.surface_ = self._fit(x, target.astype(float))
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        x = self._checked(X)
        return self.surface_.mean(x)

    def _checked(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False, dtype=np.float64))

    def _fit(self, x: FloatArray, y: FloatArray) -> Surface | Ensemble:
        raise NotImplementedError


class LinearSensor(_Regressor):
    """Least squares."""

    def _fit(self, x: FloatArray, y: FloatArray) -> Surface:
        inputs, target = Scaling.of(x), Scaling.of(y)
        slopes = LinearRegression(copy_X=False).fit(inputs.apply(x), target.apply(y)).coef_
        return Surface(inputs, target, 1, slopes[None, :], np.ones(1), offset=-1.0)


class SupportVectorSensor(_Regressor):
    """Support vector regression.

    Parameters
    ----------
    kernel
        "quadratic", "cubic" or "gaussian".
    C, epsilon
        As in scikit-learn, for a target of unit spread. By default the tube is half as wide as a plane's error.
    max_rows
        The fit grows with the square of the rows, so beyond this many it takes a sample.
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        *,
        C: float = 1.0,
        epsilon: float | None = None,
        max_rows: int = 5000,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.max_rows = max_rows
        self.random_state = random_state

    def _fit(self, x: FloatArray, y: FloatArray) -> Surface:
        if self.kernel not in _DEGREES:
            raise InputError(f"kernel must be one of {', '.join(_DEGREES)}, not {self.kernel!r}.")
        check_scalar(self.max_rows, "max_rows", Integral, min_val=3)
        inputs, target = Scaling.of(x), Scaling.of(y)
        inputs = inputs._replace(spread=inputs.spread * np.sqrt(x.shape[1]))
        rows = sample(len(y), self.max_rows, _generator(self.random_state))
        z, scaled = inputs.apply(x[rows]), target.apply(y[rows])
        epsilon = self.epsilon
        if epsilon is None:
            epsilon = 0.5 * errors(scaled, LinearSensor().fit(z, scaled).predict(z)).rmse
        degree = _DEGREES[self.kernel]
        shape = {"kernel": "poly", "degree": degree, "gamma": 1.0, "coef0": 1.0} if degree else {"gamma": 0.5}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the last digits can take minutes
            fit = SVR(C=self.C, epsilon=epsilon, max_iter=max(30 * len(rows), 20_000), **shape).fit(z, scaled)
        return Surface(inputs, target, degree, fit.support_vectors_, fit.dual_coef_[0], float(fit.intercept_[0]))


class GaussianProcessSensor(_Regressor):
    """A Gaussian process with a squared-exponential kernel and a length scale for each input.

    Parameters
    ----------
    hyperparameters
        Length scales, signal variance and noise variance, for inputs and a target of unit spread. Learnt if None.
    exact_rows
        Up to this many rows the process is exact, and beyond it sparse.
    max_centres
        The most inducing points of the sparse process.
    """

    def __init__(
        self,
        hyperparameters: tuple[ArrayLike, float, float] | None = None,
        *,
        exact_rows: int = 1000,
        max_centres: int = 200,
        random_state: Any = 0,
    ) -> None:
        self.hyperparameters = hyperparameters
        self.exact_rows = exact_rows
        self.max_centres = max_centres
        self.random_state = random_state

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean, and if asked the standard deviation of a new reading, noise included."""
        x = self._checked(X)
        if not return_std:
            return self.surface_.mean(x)
        mean, variance = self.surface_.mean_and_variance(x)
        return mean, np.sqrt(variance)

    def _fit(self, x: FloatArray, y: FloatArray) -> Surface:
        check_scalar(self.max_centres, "max_centres", Integral, min_val=1)
        rng, inputs, target = _generator(self.random_state), Scaling.of(x), Scaling.of(y)
        z, scaled = inputs.apply(x), target.apply(y)
        lengths, signal, noise = self.hyperparameters_ = self._given() or learn(z, scaled, rng)
        z /= lengths
        if len(y) <= self.exact_rows:
            centres, weights, explained = exact(z, scaled, noise / signal)
        else:
            chosen = inducing_points(z, self.max_centres, rng)
            centres, weights, explained = sparse(z, scaled, chosen, noise / signal, self.hyperparameters is None)
        inputs = inputs._replace(spread=inputs.spread * lengths)
        return Surface(inputs, target, 0, centres, weights, prior=signal, noise=noise, explained=explained)

    def _given(self) -> Hyperparameters | None:
        if self.hyperparameters is None:
            return None
        lengths, signal, noise = self.hyperparameters
        given = Hyperparameters(np.asarray(lengths, dtype=float), float(signal), float(noise))
        if not all(np.all(np.greater(part, 0)) for part in given):
            raise InputError("The length scales and both variances must be above zero.")
        return given


class Trial(NamedTuple):
    """A model's estimates of rows that came after those it learnt from."""

    actual: FloatArray
    estimate: FloatArray
    variance: FloatArray

    @property
    def misses(self) -> FloatArray:
        return self.actual - self.estimate

    @property
    def rmse(self) -> float:
        return errors(self.actual, self.estimate).rmse


class ValidatedSensor(_Regressor):
    """Whichever of `models` best predicts later rows from earlier ones, fitted again on all the rows.

    Where validation cannot separate several, and their mean does better than any one, it is their mean.

    After fitting, `model_` names the best single model, `models_` those that are used, and `scores_` holds each
    model's validation RMSE.
    """

    surface_: Ensemble

    def __init__(self, models: Sequence[str] = tuple(MODELS), *, random_state: Any = 0) -> None:
        self.models = models
        self.random_state = random_state

    def _fit(self, x: FloatArray, y: FloatArray) -> Ensemble:
        if not self.models or not set(self.models) <= set(MODELS):
            raise InputError(f"models must be a list of names from {', '.join(MODELS)}, not {self.models!r}.")
        trials = {name: self._trial(name, x, y) for name in MODELS if name in self.models}
        self.scores_ = {name: trial.rmse for name, trial in trials.items()}
        self.model_ = preferred(self.scores_, y)
        tied = inseparable({name: trial.misses for name, trial in trials.items()})
        tied.sort(key=lambda name: name != "gaussian-process")  # see Ensemble
        averaged = trials[tied[0]]._replace(estimate=np.mean([trials[name].estimate for name in tied], axis=0))
        choices = {(self.model_,): trials[self.model_], tuple(tied): averaged}
        self.models_ = preferred({names: trial.rmse for names, trial in choices.items()}, y)
        self.trial_ = choices[self.models_]
        return Ensemble(tuple(self._estimator(name)._fit(x, y) for name in self.models_))

    def _trial(self, name: str, x: FloatArray, y: FloatArray) -> Trial:
        estimator = self._estimator(name)
        if isinstance(estimator, SupportVectorSensor):
            estimator.max_rows = _TRIAL_VECTOR_ROWS
        folds = forward_folds(len(y), _VALIDATION_ROWS, np.random.default_rng(0))
        parts = [(y[after], *estimator._fit(x[past], y[past]).mean_and_variance(x[after])) for past, after in folds]
        return Trial(*map(np.concatenate, zip(*parts, strict=True)))

    def _estimator(self, name: str) -> LinearSensor | GaussianProcessSensor | SupportVectorSensor:
        if name == "linear":
            return LinearSensor()
        if name == "gaussian-process":
            return GaussianProcessSensor(random_state=self.random_state)
        return SupportVectorSensor(name.removesuffix("-svm"), random_state=self.random_state)


def _generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
