"""A small simulated fleet, for trying `fleet` and `serve`."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gaspath.domain.clock import HOUR, to_micros
from gaspath.domain.findings import Kind
from gaspath.domain.unit import Costs, Period
from gaspath.io.output import replacing
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.scenario import SINGLE_SHAFT_WITH_VANES, Leak, Scenario, SensorFault, Stop, Wash, Wear

_HEALTHY = Scenario(sheet=SINGLE_SHAFT_WITH_VANES, hours=2400)
# Each unit, and the hours for which it has sent nothing.
_UNITS = (
    (replace(_HEALTHY, name="North 1", leaks=(Leak(2330, 70, 2.5),)), 0),
    (replace(_HEALTHY, name="North 2", fouling=Wear(2.0), washes=(Wash(1500),), stops=(Stop(1480, 20),)), 0),
    (
        replace(
            _HEALTHY,
            name="South 1",
            sensor_faults=(SensorFault(Kind.SENSOR_BIAS, "compressor_exit_temperature", 2200, 200, 1.5),),
        ),
        0,
    ),
    (replace(_HEALTHY, name="South 2"), 0),
    (replace(_HEALTHY, name="West 1"), 240),
)


def fleet_demo(out: Path, prices: Costs, heading: str) -> None:
    """Write a folder for each unit, with unit.toml and rows up to the present hour.

    A fleet that is there already is left alone, since people may have worked its findings.
    """
    if any(out.glob("*/unit.toml")):
        return
    now = to_micros(datetime.now(UTC)) // HOUR * HOUR
    with replacing(out) as staging:
        for seed, (scenario, silent_hours) in enumerate(_UNITS):
            # Moved afterwards, so that the weather and the findings do not depend on today's date.
            history = simulate(scenario, seed)
            shift = now - silent_hours * HOUR - int(history.rows.time[-1])
            later, baseline = timedelta(microseconds=shift), history.unit.baseline
            unit = replace(history.unit, baseline=Period(baseline.start + later, baseline.end + later), costs=prices)
            rows = replace(history.rows, time=history.rows.time + shift)
            write_unit_and_data(staging / scenario.name.lower().replace(" ", "-"), unit, rows, heading)
