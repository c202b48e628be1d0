import numpy as np
import polars as pl
import pytest

from gaspath.domain.clock import MINUTE
from gaspath.domain.health import Health
from gaspath.io.results import diagnosis
from gaspath.io.unit_file.reader import read_unit
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.scenario import Scenario


@pytest.mark.parametrize("held", [1, 60, 600])
def test_every_cell_reads_back_however_long_its_value_holds(tmp_path, monkeypatch, held):
    monkeypatch.setattr(diagnosis, "_FEWEST_ROWS", 1)
    history = simulate(Scenario(hours=700))
    write_unit_and_data(tmp_path, history.unit, history.rows)
    random = np.random.default_rng(held)
    names = ("a_pct", "b_pct", "c_pct", "=d, e", "f_pct", "g_pct")
    columns = {name: random.integers(-99, 99, 600 // held).repeat(held) / 4 for name in names}
    columns["c_pct"] = random.integers(0, 99, 600) / 4
    for name in ("a_pct", "f_pct", "g_pct"):
        columns[name][:60] = columns[name][300:330] = np.nan
    health = Health(MINUTE * np.arange(600), np.arange(600) // 400, columns)
    diagnosis.write_health(tmp_path / "health.csv", health, read_unit(tmp_path / "unit.toml"))
    read = pl.read_csv(tmp_path / "health.csv", infer_schema_length=None)
    assert read.columns == ["time", "status", *names[:3], "'" + names[3], *names[4:]]
    assert read["status"].to_list() == ["ok"] * 400 + ["stopped"] * 200
    np.testing.assert_array_equal(read[:, 2:].to_numpy().T, list(columns.values()))
