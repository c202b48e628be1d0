from datetime import UTC, datetime, timedelta

import gaspath
from gaspath.domain.unit import Costs
from gaspath.runner.fleet_demo import fleet_demo


def test_the_demo_fleet_ends_now_shows_its_faults_and_keeps_what_people_said(tmp_path):
    fleet_demo(tmp_path, Costs(), "")
    found = {unit.name: gaspath.diagnose(unit, unit / "unit.toml") for unit in tmp_path.glob("*-?")}
    assert {name: [f.kind for f in each.findings if not f.end] for name, each in found.items()} == {
        "north-1": ["bleed_leak"],
        "north-2": ["fouling"],
        "south-1": ["sensor_bias"],
        "south-2": [],
        "west-1": [],
    }
    late = [name for name, each in found.items() if datetime.now(UTC) - each.summary.last_row > timedelta(days=1)]
    assert late == ["west-1"]

    unit = tmp_path / "north-1" / "unit.toml"
    gaspath.review_finding(unit, found["north-1"].findings[0], "confirm")
    fleet_demo(tmp_path, Costs(), "")
    assert "[[review]]" in unit.read_text()
