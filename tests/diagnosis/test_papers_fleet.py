"""Table 4 of Zaccaria et al. 2021, on a few engines of our own simulator."""

import numpy as np
import pytest

from benchmarks.scoring import METHODS, diagnose
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.named import fleet_member

SEEDS = range(5000, 5006)
# Each fault's share of the fleet's rows; then the table's missed and false positives, at their upper rounding.
TABLE = {"fouling": (0.85, 0.015, 0.045), "erosion": (0.83, 0.015, 0.0355), "bleed_leak": (0.06, 0.015, 0.0005)}


@pytest.mark.parametrize("method", METHODS)
def test_a_small_fleet_is_wrong_no_more_often_than_the_papers(method):
    """As a share of all rows. Each rate alone needs hundreds of engines."""
    wrong = dict.fromkeys(TABLE, 0.0)
    for seed in SEEDS:
        history = simulate(fleet_member(seed), seed)
        health, _ = diagnose(history.unit, history.rows, method)
        for fault in wrong:
            faulty = history.truth[f"{fault}_pct"] > (0 if fault == "bleed_leak" else 0.5)
            wrong[fault] += np.mean((faulty != (health.columns[f"{fault}_level"] > 0))[672:]) / len(SEEDS)
    for fault, (share, missed, false) in TABLE.items():
        assert wrong[fault] < share * missed + (1 - share) * false, fault
