"""The reference histories (from pyCycle) and the real units, judged by their own scorer."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import gaspath
from gaspath.diagnosis import fold
from gaspath.domain.findings import WEAR, Kind
from gaspath.io.ingest.exports import read_rows
from gaspath.io.unit_file.reader import read_unit

CDP = "compressor_exit_pressure"


def data_files(case):
    return sorted(case.glob("gt_*.csv")) or [case / "data.csv"]


def assert_scored(shared_data, *arguments):
    command = [sys.executable, shared_data.parent / "score.py", *arguments]
    scored = subprocess.run(command, capture_output=True, text=True, check=False)
    assert scored.returncode == 0, scored.stdout + scored.stderr


def load(case):
    unit_file = read_unit(case / "unit.toml")
    return unit_file.unit, read_rows(data_files(case), unit_file)[0]


@pytest.mark.parametrize("name", ["healthy", "wear", "faults", "faults-no-air-flow", "two-shaft", "plant"])
def test_every_figure_of_the_scorer_is_met(shared_data, tmp_path, name):
    scorer, case = ("plant", shared_data / name) if name == "plant" else ("history", shared_data / "histories" / name)
    gaspath.diagnose(data_files(case), case / "unit.toml", tmp_path)
    for each in (scorer, "losses") if name == "plant" else (scorer,):
        assert_scored(shared_data, each, tmp_path, case)


@pytest.mark.parametrize("size", ["large", "small"])
def test_the_other_real_units_meet_the_scorers_figures(shared_data, tmp_path, size):
    """The small one's hand-written readings often repeat, so it also tests the wait for a stuck sensor."""
    case = shared_data / f"{size}-unit"
    gaspath.diagnose(sorted(case.glob("*.csv")), case / "unit.toml", tmp_path)
    assert_scored(shared_data, size, tmp_path)


@pytest.mark.parametrize("absent", [("power",), ("interturbine_temperature", "interturbine_pressure")])
def test_two_shafts_with_fewer_sensors_raise_no_false_finding(shared_data, absent):
    unit, rows = load(shared_data / "histories" / "two-shaft")
    _, _, known = fold.step(fold.calibrate(unit, rows), rows)
    unit = replace(unit, signals=tuple(name for name in unit.signals if name not in absent))
    rows = replace(rows, values={name: rows.values[name] for name in unit.signals})
    state, _, findings = fold.step(fold.calibrate(unit, rows), rows)
    assert [(f.kind, f.signal) for f in findings if f.kind not in WEAR] == [
        (f.kind, f.signal) for f in known if f.kind not in WEAR
    ]
    assert Kind.POWER_TURBINE_EROSION not in [finding.kind for finding in findings]
    assert state.calibration.observability.limits


def test_a_bias_added_to_the_real_discharge_pressure_is_named_and_replaced(shared_data):
    unit, rows = load(shared_data / "plant")
    state, rows = fold.step(fold.calibrate(unit, rows), rows[:16_000])[0], rows[16_000:16_150]
    true = rows.values[CDP]
    for size in (0.02, -0.125):
        _, health, findings = fold.step(state, replace(rows, values=rows.values | {CDP: true + size * true.mean()}))
        (found,) = findings
        assert (found.kind, found.signal) == (Kind.SENSOR_BIAS, CDP)
        assert found.raised.timestamp() * 1e6 <= rows.time[5]
        errors = (health.columns[f"{CDP}_expected"] - true)[6:]
        assert np.isnan(errors).mean() < 0.02 and np.sqrt(np.nanmean(errors**2)) < 0.08e5
