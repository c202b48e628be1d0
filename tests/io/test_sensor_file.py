"""The files in formats/ were written by gaspath 0.1.0, and so were their estimates."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from gaspath.io.sensor_file import load_sensor, save_sensor
from gaspath.runner.sensors import predict_sensor

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("model", ["linear", "gaussian-process", "cubic-svm"])
def test_format_1_opens_whole_and_predicts_as_it_did(model, tmp_path):
    expected = pl.read_csv(FORMATS / "sensor-estimates.csv").filter(model=model)
    sensor = load_sensor(FORMATS / f"{model}.npz")
    assert (sensor.target, sensor.inputs, sensor.model, sensor.rows) == ("y", ("a", "b"), model, 30)
    assert sensor.scores == {model: expected["rmse"][0]}
    save_sensor(sensor, tmp_path / "again.npz")
    for version in (sensor, tmp_path / "again.npz"):
        frame = predict_sensor(version, expected["a", "b"]).frame
        assert_frame_equal(frame, expected[frame.columns], rel_tol=1e-9)
