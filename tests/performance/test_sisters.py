import polars as pl
import pytest

import gaspath
from gaspath.advice.ranking import Attention, FleetUnit
from gaspath.performance.sisters import with_sisters


def line(name, family, output, heat_rate, attention=Attention.OK):
    return FleetUnit(
        name, name, attention, "No fault.", family=family, iso_output_mw=output, iso_heat_rate_kj_per_kwh=heat_rate
    )


def test_each_unit_is_set_against_the_median_of_its_own_model():
    units = [line("a", "x", 100, 10_000), line("b", "x", 101, 10_100), line("c", "x", 96, None, Attention.ACT)]
    a, b, c, other = with_sisters([*units, line("d", "y", 40, 12_000)])
    assert [unit.output_vs_sisters_pct for unit in (a, b, c)] == pytest.approx([0, 1, -4])
    assert [unit.attention for unit in (a, b, c, other)] == ["ok", "ok", "act", "ok"]
    assert c.verdict.startswith(f"{units[2].verdict} It makes 4.0 % less power than its model's median")
    assert (other.sisters, other.output_vs_sisters_pct, c.heat_rate_vs_sisters_pct) == (0, None, None)


def test_a_twin_that_has_always_burnt_more_is_named_whatever_its_reference(washed, tmp_path):
    rows, unit = pl.read_csv(washed[0] / "data.csv")[: 30 * 24], (washed[0] / "unit.toml").read_text()
    for name, share, extra in (("sound", 1.0, '\n[reference]\ntemperature = "25 degC"\n'), ("thirsty", 1.05, "")):
        (tmp_path / "fleet" / name).mkdir(parents=True)
        rows.with_columns(pl.col("fuel_flow") * share).write_csv(tmp_path / "fleet" / name / "data.csv")
        (tmp_path / "fleet" / name / "unit.toml").write_text(unit + extra)
    thirsty, sound = gaspath.diagnose_fleet(tmp_path / "fleet", tmp_path / "out", workers=1).table.to_dicts()
    assert (thirsty["folder"], thirsty["status"], sound["status"]) == ("thirsty", "watch", "ok")
    assert thirsty["heat_rate_vs_sisters_pct"] == pytest.approx(5, abs=0.4)
    assert thirsty["output_vs_sisters_pct"] == pytest.approx(0, abs=0.5)
    assert "more fuel a MWh than its sister" in (tmp_path / "out" / "index.html").read_text("utf-8")
