"""A worked example, from a simulated unit whose faults are known."""

from dataclasses import replace
from pathlib import Path

from gaspath.domain.unit import Costs
from gaspath.io.results.history import write_history
from gaspath.io.source import PathName
from gaspath.runner.compiling import compile_notice
from gaspath.runner.diagnose import Diagnosis, Progress, diagnose
from gaspath.runner.fleet_demo import fleet_demo
from gaspath.runner.simulate import simulate_history
from gaspath.runner.trip_demo import trip_demo
from gaspath.simulation.histories.named import demo_scenario

_PRICES = Costs("USD", fuel_per_gj=8.0, power_per_mwh=110.0, wash=15_000.0, wash_outage_hours=12.0)
_HEADING = "# A simulated unit. The prices are examples.\n"


def demo(out: PathName = "demo", progress: Progress | None = None) -> Diagnosis:
    """Simulate Scenario 1 of Zaccaria et al. 2021 with a sensor fault added, and diagnose it.

    The folder gets the unit's data.csv and unit.toml, the truth (truth.csv, events.json), the results with
    report.html, in `trip` a simulated trip that is explained from its alarms, and in `fleet` five more units.
    """
    folder = Path(out)
    with compile_notice():
        history = simulate_history(replace(demo_scenario(), name="Demo unit (simulated)"))
        write_history(folder, replace(history, unit=replace(history.unit, costs=_PRICES)), _HEADING)
        diagnosis = diagnose(folder / "data.csv", folder / "unit.toml", folder, progress=progress)
        trip_demo(folder / "trip")
        fleet_demo(folder / "fleet", _PRICES, _HEADING)
    return diagnosis
