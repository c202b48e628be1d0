from itertools import pairwise

import numpy as np
import pytest

from gaspath.inference.edge import EdgeFilter, EdgeModel

MODEL = EdgeModel(noise=0.002, wander=1e-4, largest_fall=0.15, jump_run=6, run_per_fall=300.0, overshoot=0.0, gain=1.0)
HOURS = np.arange(1500.0)


def planted(limit, seed=0):
    """A daily demand, cut off at a limit that depends on the weather, and an excitation that moves on it too."""
    rng = np.random.default_rng(seed)
    weather = np.sin(HOURS / 70) + 0.3 * np.sin(2 * np.pi * HOURS / 24 + 1)
    room = np.minimum(0.2 * np.sin(2 * np.pi * HOURS / 24) - 0.03 + 0.03 * rng.normal(size=len(HOURS)), 0.0)
    values = limit + 0.004 * weather + room + MODEL.noise * rng.normal(size=len(HOURS))
    return values, weather[:, None], room + 0.03 * rng.normal(size=len(HOURS)), room == 0


def follow(values, terms, excitation, model=MODEL):
    edge = EdgeFilter.start(model, 0.0, np.array([0.005]))
    return edge, edge.follow(values, terms, excitation, np.ones(len(values)))


@pytest.mark.parametrize("seed", range(3))
def test_a_sinking_edge_and_its_slope_are_found(seed):
    *series, on_edge = planted(0.02 - 1e-5 * HOURS, seed)
    edge, trace = follow(*series)
    assert edge.mean == pytest.approx([0.005, 0.004], abs=0.0015)
    assert trace.on_edge[300:][on_edge[300:]].mean() > 0.9
    assert on_edge[trace.on_edge].mean() > 0.93


@pytest.mark.parametrize("jump", [0.03, -0.02])
def test_the_edge_is_found_again_after_a_jump(jump):
    *series, on_edge = planted(jump * (HOURS >= 600))
    edge, trace = follow(*series, MODEL._replace(run_per_fall=30.0))
    assert edge.mean[0] == pytest.approx(jump, abs=0.002)
    assert trace.on_edge[1100:][on_edge[1100:]].mean() > 0.9


def test_an_edge_that_is_touched_only_now_and_then_is_not_lost():
    values, terms, excitation, on_edge = planted(0 * HOURS)
    rare = (HOURS >= 1200) & (HOURS % 24 == 6)  # single hours, after a month without
    values[(HOURS >= 400) & ~rare] -= 0.05 + 0.02 * (HOURS[(HOURS >= 400) & ~rare] % 2)
    trace = follow(values, terms, excitation, MODEL._replace(wander=4e-4))[1]
    assert trace.on_edge[rare & on_edge].mean() > 0.9
    assert not trace.on_edge[(HOURS >= 400) & ~rare].any()


def test_a_level_that_leaves_the_excitation_still_is_no_edge():
    values = MODEL.noise * np.random.default_rng(0).normal(size=len(HOURS))
    assert not follow(values, 0 * HOURS[:, None], values)[1].on_edge.any()


def test_missing_values_are_passed_over_and_any_split_gives_the_same():
    values, terms, excitation, _ = planted(0.03 * (HOURS >= 600))
    values[100:130], terms[700:705], excitation[900] = np.nan, np.nan, np.nan
    whole = follow(values, terms, excitation)[1]
    assert whole.on_edge.sum() > 300
    assert not whole.on_edge[np.r_[100:130, 700:705, 900]].any()
    edge = EdgeFilter.start(MODEL, 0.0, np.array([0.005]))
    spans = [slice(*span) for span in pairwise([0, 1, 110, 603, 604, 1500])]
    parts = [edge.follow(values[at], terms[at], excitation[at], np.ones(1500)[at]) for at in spans]
    for pieces, column in zip(zip(*parts, strict=True), whole, strict=True):
        np.testing.assert_array_equal(np.concatenate(pieces), column)
