import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaspath.inference.bayes_net import BayesNet, Node
from gaspath.inference.discrete import UNSEEN, Chain, normal_table, two_slices
from tests.agrum import posterior

STATES, READINGS = tuple("abcde"), tuple("wxyz")


def random_chain(rng, children=3):
    return Chain(rng.dirichlet([1] * 5), rng.dirichlet([1] * 5, 5), rng.dirichlet([1] * 4, (children, 5)))


def unrolled(chain, steps):
    nodes = [Node("s0", STATES, (), chain.prior)]
    for step in range(1, steps + 1):
        nodes.append(Node(f"s{step}", STATES, (f"s{step - 1}",), chain.transition))
        nodes += [Node(f"c{step}_{i}", READINGS, (f"s{step}",), table) for i, table in enumerate(chain.emission)]
    return BayesNet("unrolled", tuple(nodes))


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_equals_pyagrum_on_the_unrolled_network(seed):
    rng = np.random.default_rng(seed)
    chain, readings = random_chain(rng), rng.integers(UNSEEN, 4, (2, 8, 3))
    network = unrolled(chain, 8)
    for sequence, beliefs in zip(readings, chain.filter(readings), strict=True):
        evidence = {}
        for step, (seen, belief) in enumerate(zip(sequence, beliefs, strict=True), start=1):
            evidence |= {f"c{step}_{i}": READINGS[reading] for i, reading in enumerate(seen) if reading != UNSEEN}
            assert belief == pytest.approx(posterior(network, evidence, f"s{step}"), abs=1e-12)


@given(st.integers(1, 49))
def test_any_split_gives_the_same_beliefs(cut):
    rng = np.random.default_rng(cut)
    chain, readings = random_chain(rng), rng.integers(UNSEEN, 4, (2, 50, 3))
    whole = chain.filter(readings)
    assert np.array_equal(chain.filter(readings[:, cut:], whole[:, cut - 1]), whole[:, cut:])


@pytest.mark.parametrize("share_of_moves", [0.05, 1.0])
def test_a_chain_of_many_states_follows_the_forward_equation(share_of_moves):
    """Such a chain applies its transition table in parts."""
    rng, states = np.random.default_rng(0), 100
    moves = rng.random((states, states)) * (rng.random((states, states)) < share_of_moves)
    moves += np.eye(states) + 0.01 * np.tri(states, k=-1) + 1e-8
    moves /= moves.sum(axis=1, keepdims=True)
    chain = Chain(np.eye(states)[0], moves, rng.dirichlet([1] * 4, (1, states)))
    readings, expected = rng.integers(4, size=(1, 20, 1)), chain.prior
    for reading, belief in zip(readings.ravel(), chain.filter(readings)[0], strict=True):
        expected = expected @ moves * chain.emission[0, :, reading]
        expected /= expected.sum()
        np.testing.assert_allclose(belief, expected, rtol=1e-12)


def test_thousands_of_children_do_not_underflow():
    emission = np.tile([[0.01, 0.99], [0.01, 0.99]], (5000, 1, 1))
    emission[0] = [[0.3, 0.7], [0.1, 0.9]]
    beliefs = Chain.static(np.array([0.5, 0.5]), emission).filter(np.zeros((1, 2, 5000), dtype=np.int64))
    assert beliefs[0, -1] == pytest.approx([0.75, 0.25])


def test_impossible_readings_leave_the_prediction():
    chain = Chain.static(np.array([0.2, 0.8]), np.array([[[1.0, 0.0], [1.0, 0.0]]]))
    assert chain.filter(np.array([[[1]]]))[0, 0] == pytest.approx([0.2, 0.8])


def test_a_reading_outside_the_table_is_refused():
    with pytest.raises(ValueError, match="between"):
        random_chain(np.random.default_rng(0), 1).filter(np.array([[[4]]]))


def test_a_normal_table_is_what_counting_noisy_readings_gives():
    means, edges = np.array([[0.0, 1.0, np.nan], [2.0, 2.0, 2.5]]), np.array([-0.5, 0.5, 2.0])
    noise = np.random.default_rng(0).normal(0, 0.7, (100_000, 1))
    for row, found in zip(means, normal_table(means, 0.7, edges), strict=True):
        readings = np.searchsorted(edges, row[~np.isnan(row)] + noise).ravel()
        assert found == pytest.approx(np.bincount(readings) / len(readings), abs=0.005)


def test_the_two_slice_network_is_one_step_of_the_filter():
    chain = random_chain(np.random.default_rng(1), 2)
    network = two_slices(chain, "wear", STATES, {"p": READINGS, "q": READINGS})
    assert posterior(network, {"p": "x", "q": "z"}, "wear") == pytest.approx(chain.filter(np.array([[[1, 3]]]))[0, 0])
