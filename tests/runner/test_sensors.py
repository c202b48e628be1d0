import json
import os
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from gaspath.cli.main import app
from gaspath.domain.errors import InputError
from gaspath.io.sensor_file import load_sensor
from gaspath.regression.sensor import MODELS
from gaspath.runner.diagnose import diagnose
from gaspath.runner.sensors import compare_sensors, fit_sensor, predict_sensor


def log(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(0, 4, (2, rows))
    time = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(rows)]
    return pl.DataFrame({"time": time, "a": a, "b": b, "y": 20 + np.sin(a) + b + rng.normal(0, 0.1, rows)})


def coverage(frame, actual):
    return ((frame["low"] <= actual) & (actual <= frame["high"])).mean()


@pytest.fixture
def saved(tmp_path):
    fit_sensor(log(100), "y", ["a", "b"], model="gaussian-process", out=tmp_path / "y.npz")
    return tmp_path / "y.npz"


@pytest.mark.parametrize("model", MODELS)
def test_each_model_has_an_honest_interval_and_survives_saving(model, tmp_path):
    sensor, later = fit_sensor(log(400), "y", ["a", "b"], model=model, out=tmp_path / "model"), log(1000, 1)
    frame = predict_sensor(sensor, later).frame
    assert 0.91 < coverage(frame, later["y"]) < 0.99
    assert predict_sensor(tmp_path / "model", later).frame.equals(frame)


def test_interval_is_wider_where_the_errors_are_larger():
    def stop_and_go(seed):
        rng = np.random.default_rng(seed)
        load = rng.uniform(0.5, 1, 6000) * (rng.random(6000) < 0.5)
        return pl.DataFrame({"load": load, "y": 100 * load + rng.normal(0, np.where(load > 0, 3, 0.1))})

    sensor, running = fit_sensor(stop_and_go(0), "y", model="linear"), stop_and_go(1).filter(pl.col("load") > 0)
    assert coverage(predict_sensor(sensor, running).frame, running["y"]) > 0.93


def test_interval_holds_a_drift_like_that_in_the_training_rows():
    """The target's offset is a random walk. One walk may go anywhere, so the coverage is that of many."""
    covered = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, offset = rng.uniform(0, 4, 2000), np.cumsum(rng.normal(0, 0.005, 2000))
        frame = pl.DataFrame({"x": x, "y": x + offset + rng.normal(0, 0.1, 2000)})
        sensor = fit_sensor(frame[:1000], "y", ["x"], model="linear")
        covered.append(coverage(predict_sensor(sensor, frame[1000:]).frame, frame["y"][1000:]))
    assert 0.9 < np.mean(covered) < 0.99


def test_models_that_validation_cannot_separate_are_averaged_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (60, 4))
    frame = pl.DataFrame(x, list("abcd")).with_columns(y=x.sum(axis=1) + 0.4 * x[:, 0] * x[:, 1] + rng.normal(0, 1, 60))
    sensor = fit_sensor(frame, "y", list("abcd"), out=tmp_path / "y.npz")
    alone = [fit_sensor(frame, "y", list("abcd"), model=model).estimate(x).value for model in sensor.models]
    assert len(alone) > 1
    np.testing.assert_allclose(sensor.estimate(x).value, np.mean(alone, axis=0))
    np.testing.assert_array_equal(load_sensor(tmp_path / "y.npz").estimate(x), sensor.estimate(x))


def test_missing_input_gets_no_number_and_a_strange_row_a_flag(saved, tmp_path):
    (tmp_path / "new.csv").write_text("b,a\n1,2\n,2\n1,Bad Input\n40,2\n")
    predict_sensor(saved, tmp_path / "new.csv", out=tmp_path / "out.csv")
    frame = pl.read_csv(tmp_path / "out.csv")
    assert frame["estimate"][0] == pytest.approx(21 + np.sin(2), abs=0.1)
    assert frame["low"].is_null().to_list() == [False, True, True, False]
    assert frame["outside_envelope"].to_list() == [False, None, None, True]


def test_shuffled_rows_and_pandas_give_the_same_sensor():
    frame = log()
    ordered = fit_sensor(frame, "y", model="linear")
    shuffled = fit_sensor(frame.sample(fraction=1, shuffle=True, seed=0).to_pandas(), "y", model="linear")
    assert shuffled.scores == pytest.approx(ordered.scores)


def test_one_wild_value_does_not_bend_the_fit():
    frame = log()
    spoilt = frame.with_columns(frame["y"].clone().scatter(7, 5432.1))
    sensor = fit_sensor(spoilt, "y", model="linear")
    assert sensor.scores["linear"] < 0.5
    assert "far beyond" in " ".join(sensor.notes)


def test_a_peaking_units_few_running_rows_are_not_taken_for_wild_values():
    rng = np.random.default_rng(0)
    load = np.where(np.arange(3000) % 100 == 0, rng.uniform(30, 50, 3000), rng.normal(0, 0.01, 3000))
    sensor = fit_sensor(pl.DataFrame({"load": load, "y": 2 * load + rng.normal(0, 0.01, 3000)}), "y", model="linear")
    assert sensor.rows == 3000


@pytest.mark.parametrize(
    ("target", "inputs", "message"),
    [
        ("flat", [], '"flat" is constant'),
        ("y", ["a", "flat"], '"flat" is constant'),
        ("mode", [], '"mode".*text'),
        ("y", ["mode"], '"mode".*text'),
        ("yy", [], '"yy".*Did you mean "y"'),
        ("y", ["a", "bb"], '"bb".*Did you mean "b"'),
        ("y", ["y"], "cannot also be an input"),
    ],
)
def test_a_bad_column_is_named(target, inputs, message, tmp_path):
    log().with_columns(flat=1.5, mode=pl.lit("premix")).write_csv(tmp_path / "log.csv")
    with pytest.raises(InputError, match=message):
        fit_sensor(tmp_path / "log.csv", target, inputs)


def test_too_few_rows_and_an_unknown_model_are_refused():
    with pytest.raises(InputError, match="At least 20"):
        fit_sensor(log(10), "y")
    with pytest.raises(InputError, match="gaussian-process"):
        fit_sensor(log(), "y", model="forest")


def test_an_input_file_is_never_overwritten(saved, tmp_path):
    log().write_csv(data := tmp_path / "log.csv")
    for out in (data, saved):
        with pytest.raises(InputError, match="overwritten"):
            predict_sensor(saved, [data], out=out)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("member", ["header", "weights_0"])
def test_loading_runs_no_code(member, saved, tmp_path):
    with np.load(saved) as archive:
        arrays = dict(archive)
    np.savez(saved, **arrays | {member: np.array([Trap(tmp_path / "sprung")])})
    with pytest.raises(InputError, match="not a virtual sensor"):
        load_sensor(saved)
    assert not (tmp_path / "sprung").exists()


def test_damaged_absent_and_newer_files_are_refused(saved):
    whole = saved.read_bytes()
    with np.load(saved) as archive:
        arrays = dict(archive)
    for damaged in (b"", b"a,b\n1,2\n", whole[: len(whole) // 2], whole[:900] + bytes(50) + whole[950:]):
        saved.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load_sensor(saved)
    np.savez(saved, **arrays | {"weights_0": arrays["weights_0"][1:]})
    with pytest.raises(InputError, match="damaged"):
        load_sensor(saved)
    np.savez(saved, **arrays | {"header": np.frombuffer(json.dumps({"format": 3}).encode(), np.uint8)})
    with pytest.raises(InputError, match="up to format 2"):
        load_sensor(saved)
    with pytest.raises(InputError, match="cannot read"):
        load_sensor(saved.with_name("absent.npz"))


def test_a_saved_sensor_needs_no_scikit_learn(saved):
    script = (
        "import sys, numpy; from gaspath.io.sensor_file import load_sensor;"
        "load_sensor(sys.argv[1]).estimate(numpy.ones((1, 2))); sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, os.fspath(saved)], check=True)


def test_comparison_learns_nothing_from_its_test_rows():
    frame = log(100)
    shifted = frame.with_columns(y=pl.col("y") + 10 * (pl.int_range(100) >= 70))
    plain, spoilt = compare_sensors(frame, "y"), compare_sensors(shifted, "y")
    for model in MODELS:
        np.testing.assert_array_equal(plain.estimates[model].value, spoilt.estimates[model].value)
    assert all(score.rows == 30 and score.mae == pytest.approx(10, abs=0.3) for score in spoilt.scores)


def test_commands_fit_predict_and_compare(tmp_path, browser):
    target = "<b>NOx</b>"
    frame = log(200).with_columns(run=(pl.int_range(200) % 20 < 12).cast(int))
    frame.select("time", "a", "b", "run", (pl.col("y") * pl.col("run")).alias(target)).write_csv(tmp_path / "log.csv")
    data, model = str(tmp_path / "log.csv"), str(tmp_path / "model")
    for arguments in (
        ["fit", data, "--target", target, "--inputs", "a, b,run", "--out", model],
        ["predict", model, data, "--out", str(tmp_path / "out.csv")],
        ["compare", data, "--target", target, "--running", "run", "--out", str(tmp_path)],
    ):
        assert CliRunner().invoke(app, ["sensor", *arguments], catch_exceptions=False).exit_code == 0
    assert (tmp_path / "out.csv").read_text().startswith("time,estimate,low,high,outside_envelope\n2024-01-01")
    scores = pl.read_csv(tmp_path / "scores.csv").filter(model="linear")
    assert dict(scores["regime", "rows"].rows()) == {"all": 60, "running": 30, "stopped": 19, "changeover": 11}
    assert target in browser(tmp_path / "report.html", width=390, plots=13).inner_text("h1")


@pytest.mark.parametrize(
    ("target", "inputs", "most"),
    [("CDP", "AT AP AH TIT TAT TEY", 0.0570), ("NOX", "AT AP AH AFDP GTEP TIT TAT TEY CDP", 7.8)],
)
def test_real_plant_a_year_later(target, inputs, most, shared_data):
    *years, last = (shared_data / "plant" / f"gt_{year}.csv" for year in (2011, 2012, 2013))
    frame, actual = predict_sensor(fit_sensor(years, target, inputs.split()), last).frame, pl.read_csv(last)[target]
    assert ((frame["estimate"] - actual) ** 2).mean() ** 0.5 <= most
    assert 0.9 <= coverage(frame, actual) <= 0.98


def test_a_unit_file_takes_sensors_as_a_source_and_as_a_check(shared_data, tmp_path):
    year = pl.read_csv(shared_data / "plant" / "gt_2011.csv")
    fit_sensor(year, "CDP", ["AT", "AP", "TIT", "TAT", "TEY"], model="linear", out=tmp_path / "cdp.npz")
    fit_sensor(year, "NOX", ["AT", "AH", "TIT", "TAT", "TEY"], model="linear", out=tmp_path / "nox.npz")
    unit = (shared_data / "plant" / "unit.toml").read_text().replace('column = "CDP"', 'source = "cdp.npz"')
    (tmp_path / "unit.toml").write_text(unit + 'nox = { column = "NOX", check = "nox.npz" }\n')
    year = year[:2000]
    result = diagnose(year.drop("CDP"), tmp_path / "unit.toml")
    assert (result.health["compressor_exit_pressure_expected"] - year["CDP"]).abs().median() < 0.1
    assert (result.health["nox_expected"] - year["NOX"]).abs().median() < 6
    # The plant's own file holds NOX at 60.38 for 101 hours.
    assert "sensor_stuck" in [finding.kind for finding in result.findings if finding.signal == "nox"]


def test_a_fit_replaces_a_sensor_but_no_other_file(tmp_path):
    log = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), ["x", "y"])
    for _ in range(2):
        fit_sensor(log, "y", ["x"], model="linear", out=tmp_path / "y.npz")
    (tmp_path / "unit.toml").write_text("name = 'GT1'")
    with pytest.raises(InputError, match="would be lost"):
        fit_sensor(log, "y", ["x"], model="linear", out=tmp_path / "unit.toml")
    assert (tmp_path / "unit.toml").read_text() == "name = 'GT1'"
