import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator

from gaspath.regression.estimators import GaussianProcessSensor, LinearSensor, SupportVectorSensor, ValidatedSensor
from gaspath.regression.hyperparameters import misfit
from gaspath.regression.validation import drift_factor, errors, forward_folds, inseparable


def wavy(rows, seed=0):
    """The third input is idle."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 3))
    return x * [1, 100, 0.01] + [0, 1000, 5], 50 + np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2 + rng.normal(0, 0.1, rows)


def peer_process(x, y, lengths, signal, noise, optimizer=None):
    kernel = ConstantKernel(signal) * RBF(lengths, (0.05, 1e3)) + WhiteKernel(noise)
    peer = GaussianProcessRegressor(kernel, alpha=0, optimizer=optimizer, normalize_y=True)
    return peer.fit(StandardScaler().fit_transform(x), y)


@pytest.mark.parametrize(
    "estimator",
    [LinearSensor(), SupportVectorSensor(), GaussianProcessSensor(), ValidatedSensor(("linear", "quadratic-svm"))],
    ids=lambda estimator: type(estimator).__name__,
)
def test_follows_scikit_learns_conventions(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("seed", range(3))
def test_exact_process_equals_scikit_learns(seed):
    (x, y), (new, _) = wavy(150, seed), wavy(50, 9)
    ours = GaussianProcessSensor().fit(x, y)
    mean, sd = peer_process(x, y, *ours.hyperparameters_).predict(StandardScaler().fit(x).transform(new), True)
    our_mean, our_sd = ours.predict(new, return_std=True)
    np.testing.assert_allclose(our_mean, mean, rtol=0, atol=1e-6)
    np.testing.assert_allclose(our_sd**2, sd**2, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_hyperparameters_are_as_likely_as_scikit_learns():
    x, y = wavy(150)
    learnt = GaussianProcessSensor().fit(x, y).hyperparameters_
    best = peer_process(x, y, np.ones(3), 1.0, 0.1, "fmin_l_bfgs_b").log_marginal_likelihood_value_
    assert peer_process(x, y, *learnt).log_marginal_likelihood_value_ > best - 1
    assert learnt.length_scales[2] > 10 * learnt.length_scales[0]


def test_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    batches, at = [(rng.normal(size=(30, 2)), rng.normal(size=30)) for _ in range(2)], np.array([0.3, -0.2, -1.0])
    numeric = approx_fprime(at, lambda logs: misfit(logs, batches)[0], 1e-7)
    np.testing.assert_allclose(misfit(at, batches)[1], numeric, atol=1e-5)


def test_sparse_process_is_close_to_the_exact_one():
    (x, y), (new, _), given = wavy(600), wavy(100, 1), ([1.0, 3.0, 50.0], 5.0, 0.01)
    exact = GaussianProcessSensor(given).fit(x, y)
    sparse = GaussianProcessSensor(given, exact_rows=0).fit(x, y)
    assert len(sparse.surface_.centres) <= 200
    np.testing.assert_allclose(sparse.predict(new, True), exact.predict(new, True), rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    ("kernel", "peer"),
    [
        ("quadratic", {"kernel": "poly", "degree": 2, "gamma": 1 / 3, "coef0": 1}),
        ("cubic", {"kernel": "poly", "degree": 3, "gamma": 1 / 3, "coef0": 1}),
        ("gaussian", {"gamma": 1 / 6}),
    ],
)
def test_saved_vectors_predict_as_scikit_learn_does(kernel, peer):
    x, y = wavy(150)
    z = StandardScaler().fit_transform(x)
    expected = SVR(epsilon=0.1, **peer).fit(z, (y - y.mean()) / y.std()).predict(z) * y.std() + y.mean()
    np.testing.assert_allclose(SupportVectorSensor(kernel, epsilon=0.1).fit(x, y).predict(x), expected, atol=0.01)


def test_linear_is_least_squares():
    x, y = wavy(100)
    np.testing.assert_allclose(LinearSensor().fit(x, y).predict(x), LinearRegression().fit(x, y).predict(x))


def test_validation_takes_the_model_that_the_data_needs():
    x, y = wavy(300)
    assert ValidatedSensor().fit(x, y).model_ == "gaussian-process"
    assert ValidatedSensor().fit(x, x @ [1, 0.02, 30]).model_ == "linear"


def test_a_model_that_wins_by_one_period_alone_is_not_separated():
    noise = np.random.default_rng(0).normal(size=1200)
    lucky = noise * np.repeat([0.5, *[1.02] * 11], 100)
    assert inseparable({"steady": noise, "lucky": lucky, "worse": 1.2 * noise}) == ["steady", "lucky"]


def test_independent_errors_are_no_drift():
    assert drift_factor(np.random.default_rng(0).normal(size=5000)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rows", [3, 20, 1000])
def test_validation_never_sees_the_future(rows):
    folds = forward_folds(rows, 100, np.random.default_rng(0))
    assert folds
    assert all(past.max() < after.min() for past, after in folds)


def test_measures_of_error_are_scikit_learns():
    actual, wild = np.arange(10.0), np.arange(10.0) * 3  # the paper's SSR/SST would be far above 1 here
    peers = [measure(actual, wild) for measure in (mean_absolute_error, root_mean_squared_error, r2_score)]
    assert list(errors(actual, wild)) == pytest.approx(peers)
