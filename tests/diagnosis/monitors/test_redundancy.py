from dataclasses import replace

import numpy as np
import pytest

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.redundancy import Redundancy
from gaspath.diagnosis.preparation.exclusions import without_exclusions
from gaspath.domain.clock import HOUR, to_datetime, to_micros
from gaspath.domain.findings import Kind
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.domain.statistics import row_medians
from gaspath.domain.unit import Exclusion, Maintenance, Period, PlantUnit, Unit

SIGNAL, HOURS, FAULT = "compressor_exit_temperature", 720, slice(400, 560)
UNIT = Unit("GT", None, None, None, (SIGNAL,), plant_units={SIGNAL: PlantUnit("degF", 5 / 9)})
TRUE = 650 + 20 * np.sin(np.arange(HOURS) / 4)


def channels(count, change=None):
    offsets = np.linspace(-12, 12, count)
    readings = TRUE[:, None] + offsets + np.random.default_rng(2).normal(0, 1, (HOURS, count))
    if change:
        readings[FAULT, 0] = change(readings[FAULT, 0])
    return readings


def validate(readings, piece=HOURS, unit=UNIT):
    columns = {f"TC{number}": column for number, column in enumerate(readings.T)}
    rows = Rows(np.arange(HOURS) * HOUR, {SIGNAL: row_medians(readings)}, np.zeros(HOURS, bool), {SIGNAL: columns})
    rows, status = without_exclusions(unit, rows)[0], np.full(HOURS, Status.OK)
    validator, ledger, votes = Redundancy.calibrate(unit, rows[:240], status[:240]), Ledger(), []
    for start in range(0, HOURS, piece):
        for work in unit.maintenance:
            if to_micros(work.time) == rows.time[start]:
                validator.maintain(work, ledger)
        part = slice(start, start + piece)
        votes.append(validator.step(unit, rows[part], status[part], ledger)[f"{SIGNAL}_voted"])
    return np.concatenate(votes), ledger.drain()


def test_sound_columns_give_their_mean_and_no_finding():
    voted, findings = validate(channels(5))
    assert np.sqrt(np.mean((voted - TRUE) ** 2)) < 0.6
    assert findings == []


FAILURES = {
    "bias": (lambda values: values + 30, Kind.SENSOR_BIAS),
    "small bias": (lambda values: values - 9, Kind.SENSOR_BIAS),
    "stuck": (lambda values: values[0], Kind.SENSOR_STUCK),
    "open circuit": (lambda values: np.nan, Kind.SENSOR_STUCK),
    "erratic": (lambda values: values + np.random.default_rng(3).normal(0, 40, len(values)), Kind.SENSOR_ERRATIC),
}


@pytest.mark.parametrize("count", [3, 5])
@pytest.mark.parametrize("failure", FAILURES)
def test_one_failure_is_named_and_changes_nothing(failure, count):
    change, kind = FAILURES[failure]
    voted, (finding,) = validate(channels(count, change))
    assert abs((voted - TRUE)[FAULT].mean()) < 0.2  # a plain mean of the others would move by 3 K or more
    assert (finding.kind, finding.signal, finding.column) == (kind, SIGNAL, "TC0")
    assert "was left out" in finding.message
    assert abs(to_micros(finding.start) / HOUR - FAULT.start) <= 3
    assert abs(to_micros(finding.end) / HOUR - FAULT.stop) <= 3
    assert validate(channels(count, change), piece=7)[1] == [finding]


def test_a_bias_is_given_in_the_plants_unit():
    _, (finding,) = validate(channels(5, lambda values: values + 50))
    assert finding.size_k == pytest.approx(50, abs=1.5)
    assert f"read {finding.size_k * 1.8:.0f} degF above" in finding.message


def test_an_intermittent_column_is_one_finding():
    readings = channels(3)
    for start in (300, 400, 500):
        readings[start : start + 20, 1] += 30
    (finding,) = validate(readings)[1]
    assert len(finding.episodes) == 3


def test_two_columns_that_differ_give_no_value():
    voted, findings = validate(channels(2, lambda values: values + 30))
    assert np.isnan(voted[FAULT]).all()
    assert ["cannot outvote" in finding.message for finding in findings] == [True, True]


def test_sensors_changed_at_declared_work_are_learnt_anew_and_still_watched():
    readings = channels(5)
    readings[300:] += [10, -10, 0, 9, -9]
    readings[600:, 2] += 15
    unit = replace(UNIT, maintenance=(Maintenance(to_datetime(300 * HOUR), "overhaul"),))
    voted, findings = validate(readings, 300, unit)
    assert [finding.column for finding in findings] == ["TC2"]
    np.testing.assert_array_equal(validate(readings, 5, unit)[0], voted)
    assert len(validate(readings)[1]) >= 4


def test_excluding_the_signal_closes_its_finding():
    period = Period(to_datetime(450 * HOUR), to_datetime(HOURS * HOUR))
    unit = replace(UNIT, exclusions=(Exclusion(period, SIGNAL),))
    voted, (finding,) = validate(channels(3, lambda values: values + 30), unit=unit)
    assert finding.end == period.start
    assert np.isnan(voted[450:]).all()
