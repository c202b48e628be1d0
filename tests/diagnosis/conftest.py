from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest

from gaspath.diagnosis import fold
from gaspath.domain.clock import to_micros
from gaspath.domain.findings import WEAR
from gaspath.domain.health import Health
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.named import plant_year, worn_year


class Run(NamedTuple):
    history: object
    state: fold.FoldState
    health: object
    findings: list

    @property
    def abrupt(self):
        return [finding for finding in self.findings if finding.kind not in WEAR]

    @property
    def named(self):
        return sorted((finding.kind, finding.signal) for finding in self.abrupt)

    def hour(self, moment):
        return (moment - self.history.unit.baseline.start) / timedelta(hours=1)

    def wear_error(self):
        """The 99th percentile, in points."""
        errors = [self.health.columns[name] - self.history.truth[name] for name in ("fouling_pct", "erosion_pct")]
        return np.percentile(np.abs(errors)[:, self.health.status == 0], 99)

    def error(self, name):
        """Of a column in per cent, in the diagnosed rows after the baseline, and its standard deviation there."""
        judged = (self.health.status == 0) & (self.health.time >= to_micros(self.state.unit.baseline.end))
        error = self.health.columns[f"{name}_pct"] - self.history.truth[f"{name}_pct"]
        return error[judged], self.health.columns[f"{name}_sd_pct"][judged]

    def rms(self, name):
        return float(np.sqrt(np.mean(self.error(name)[0] ** 2)))

    def outside(self, name):
        """The share of those rows in which the truth is not within two standard deviations."""
        error, sd = self.error(name)
        return float(np.mean(~(np.abs(error) <= 2 * sd)))


@pytest.fixture(scope="session")
def worn():
    """Makes 1,800 hours of a wearing engine whose maps are not the diagnosing model's, with any changes."""

    def make(seed=1, without=(), **changes):
        scenario = replace(worn_year(seed), **({"hours": 1800, "stops": (), "washes": ()} | changes))
        return simulate(scenario.without(*without), seed)

    return make


@pytest.fixture(scope="session")
def track():
    """Diagnoses a history, with other values for some signals or other parts of its unit."""

    def run(history, values=None, **unit_changes):
        rows = replace(history.rows, values=history.rows.values | (values or {}))
        state = fold.calibrate(replace(history.unit, **unit_changes), rows)
        return Run(history, *fold.step(state, rows))

    return run


@pytest.fixture(scope="session")
def plant():
    """Makes 1,600 hours of a wearing heavy-duty unit under its controller, with any changes."""

    def make(seed=1, without=(), also=(), **changes):
        scenario = replace(plant_year(seed), **({"hours": 1600, "stops": (), "washes": ()} | changes))
        return simulate(scenario.with_signals(*also).without(*without), seed)

    return make


@pytest.fixture(scope="session")
def same_in_pieces():
    """Checks that a run's health and findings come out the same when its rows are given in pieces.

    A last bit can cost the engine's solver one more pass, which moves a percentage by about 1e-8.
    """

    def check(whole, rows, cuts):
        state, pieces, findings = fold.calibrate(whole.state.unit, rows), [], {}
        for first, end in pairwise([0, *cuts, len(rows)]):
            state, health, changed = fold.step(state, rows[first:end])
            pieces.append(health)
            findings |= {finding.id: finding for finding in changed}
        health = Health.join(pieces)
        np.testing.assert_array_equal(health.status, whole.health.status)
        for name, values in whole.health.columns.items():
            np.testing.assert_allclose(health.columns[name], values, rtol=1e-7, atol=1e-7, err_msg=name)
        assert findings == {finding.id: finding for finding in whole.findings}

    return check
