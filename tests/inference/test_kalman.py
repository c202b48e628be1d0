import numpy as np
import pytest
from scipy import stats

from gaspath.inference import kalman
from gaspath.inference.evidence import log_share_above, weigh


def random_problem(seed, count=12, measurements=5, causes=7):
    rng = np.random.default_rng(seed)
    cause = np.array([0, 1, kalman.NONE, 2, 3, 4, 5, 6])
    joint = rng.normal(size=(3, 3))
    model = kalman.Model(
        cause,
        np.array([0, 0, 0, 1, 2, 0, 1, 0]),
        np.array([-1, -1, 0, -1, -1, -1, -1, -1]),
        np.array([np.inf, np.inf, 50.0, np.inf, np.inf, 3.0, np.inf, np.inf]),
        rng.uniform(0, 0.1, 8),
        np.full(8, kalman.NONE),
        0.01 * joint @ joint.T,
    )
    measured = rng.normal(size=(count, measurements, 1))
    measured[rng.random(measured.shape) < 0.2] = np.nan
    worked = rng.uniform(0.5, 2, count)
    steps = kalman.Steps(
        worked + rng.uniform(0, 2, count),
        worked,
        np.column_stack([np.ones(count), rng.normal(size=(count, 2))]),
        rng.normal(size=(count, measurements, causes)),
        rng.uniform(0.5, 1, (count, causes)),
        measured,
        np.empty((count, 0)),
    )
    return model, kalman.Belief(rng.normal(size=(8, 1)), np.eye(8)), steps


def textbook(model, belief, steps):
    mean, covariance, surprise = belief.mean[:, 0], belief.covariance, 0.0
    for elapsed, worked, basis, jacobian, noise, measured, _ in zip(*steps, strict=True):
        kept = np.exp(-np.where(model.feeds >= 0, worked, elapsed) / model.memory)
        transition, hours = np.diag(kept), np.full(len(kept), worked)
        rates = np.flatnonzero(model.feeds >= 0)
        transition[model.feeds[rates], rates] = worked
        fading = np.isfinite(model.memory)
        hours[fading] = model.memory[fading] / 2 * (1 - kept[fading] ** 2)
        mean, covariance = transition @ mean, transition @ covariance @ transition.T
        added = np.diag(model.diffusion * hours)
        covariance = covariance + added + np.pad(model.joint_diffusion * worked, (0, len(kept) - 3))
        seen = ~np.isnan(measured[:, 0])
        sight = jacobian[seen][:, model.cause] * basis[model.term] * (model.cause >= 0)
        spread = sight @ covariance @ sight.T + jacobian[seen] * noise @ jacobian[seen].T
        innovation, gain = measured[seen, 0] - sight @ mean, covariance @ sight.T @ np.linalg.inv(spread)
        surprise += innovation @ np.linalg.solve(spread, innovation)
        mean, covariance = mean + gain @ innovation, covariance - gain @ sight @ covariance
    return mean, covariance, surprise


def with_more_states(model, more, rng):
    """In any order of their causes. Some decay, and some are rates of the first states."""
    feeds = np.where(rng.random(more) < 0.1, rng.integers(2, size=more), kalman.NONE)
    added = (
        np.where(feeds >= 0, kalman.NONE, rng.integers(7, size=more)),
        rng.integers(3, size=more),
        feeds,
        np.where(rng.random(more) < 0.2, rng.uniform(2, 50, more), np.inf),
        rng.uniform(0, 0.1, more),
        np.full(more, kalman.NONE),
    )
    model = kalman.Model(*map(np.concatenate, zip(model[:-1], added, strict=True)), model.joint_diffusion)
    return model, kalman.Belief(rng.normal(size=(8 + more, 1)), np.eye(8 + more))


@pytest.mark.parametrize(("seed", "more", "measurements"), [(0, 0, 5), (1, 15, 6), (2, 16, 7), (3, 67, 1)])
def test_the_filter_equals_the_dense_textbook_one(seed, more, measurements):
    model, _, steps = random_problem(seed, measurements=measurements)
    model, belief = with_more_states(model, more, np.random.default_rng(seed))
    after, trace = kalman.run(model, belief, steps)
    mean, covariance, surprise = textbook(model, belief, steps)
    np.testing.assert_allclose(after.mean[:, 0], mean, atol=1e-10)
    np.testing.assert_allclose(after.covariance, covariance, atol=1e-10)
    assert (trace.innovation**2).sum() == pytest.approx(surprise)


def test_a_further_column_gives_what_a_change_of_the_data_would_do():
    model, belief, steps = random_problem(9)
    change = np.random.default_rng(0).normal(size=steps.measured.shape)
    both = steps._replace(measured=np.concatenate([steps.measured, change], axis=2))
    columns = kalman.run(model, belief._replace(mean=np.pad(belief.mean, ((0, 0), (0, 1)))), both)[1].innovation
    changed = kalman.run(model, belief, steps._replace(measured=steps.measured + change))[1].innovation
    np.testing.assert_allclose(columns.sum(axis=2), changed[:, :, 0], atol=1e-10)


def test_a_bayes_factor_is_the_ratio_of_two_normal_densities():
    rng = np.random.default_rng(1)
    regressors, data, mean, sd = rng.normal(size=(9, 3)), rng.normal(size=9), rng.normal(size=3), np.array([2, 0.5, 0])
    wider = stats.multivariate_normal(regressors @ mean, np.eye(9) + regressors * sd**2 @ regressors.T)
    found = weigh(regressors.T @ regressors, regressors.T @ data, mean, sd)
    assert found.log_factor == pytest.approx(wider.logpdf(data) - stats.norm.logpdf(data).sum())


def test_the_normal_tail_stays_finite_far_out():
    edges = np.array([-3.0, 0.0, 8.0, 29.0, 45.0])
    np.testing.assert_allclose(log_share_above(edges, 0 * edges, 1 + 0 * edges), stats.norm.logsf(edges), rtol=1e-3)
