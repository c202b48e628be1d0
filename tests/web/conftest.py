from dataclasses import replace

import pytest

from gaspath.domain.findings import Kind
from gaspath.simulation.histories.scenario import Leak, SensorFault, Wear
from tests.live.units import HEALTHY, write_unit

COMMENT = "# Ask Asha before changing the baseline.\n"


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    """A unit's folder. At its last row it is fouled, and has a leak and a biased sensor."""
    bias = SensorFault(Kind.SENSOR_BIAS, "compressor_exit_temperature", 480, size_pct=2.0)
    scenario = replace(HEALTHY, hours=700, fouling=Wear(5.0), leaks=(Leak(600, 500, 3.0),), sensor_faults=(bias,))
    folder = write_unit(tmp_path_factory.mktemp("troubled"), scenario)
    (folder / "unit.toml").write_text(COMMENT + (folder / "unit.toml").read_text())
    return folder
