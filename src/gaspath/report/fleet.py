"""The fleet's index page."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from gaspath.advice.ranking import Attention, FleetUnit, daily_costs
from gaspath.report.local_time import Clock
from gaspath.report.page import render
from gaspath.report.reviews import tally

# Each class's name and tone.
LOOKS = {
    Attention.ACT: ("Act", "bad"),
    Attention.FAILED: ("Failed", "unknown"),
    Attention.CANNOT_TELL: ("Cannot tell", "unknown"),
    Attention.WATCH: ("Watch", "warn"),
    Attention.OK: ("No fault", "good"),
}


def fleet_page(name: str, units: Sequence[FleetUnit]) -> str:
    """`units` are in order of rank, and each one's report is in a folder beside the page."""
    return render(
        "fleet.html",
        name=name,
        units=units,
        measured=sorted(
            (unit for unit in units if unit.iso_output_mw or unit.iso_heat_rate_kj_per_kwh),
            key=lambda unit: (unit.family, unit.folder),
        ),
        tally=tally,
        looks=LOOKS,
        clock=Clock,
        counts=Counter(unit.attention for unit in units),
        costs=daily_costs(units),
        confirmed=sum(unit.confirmed_findings or 0 for unit in units),
        dismissed=sum(unit.dismissed_findings or 0 for unit in units),
        priced=sum(unit.cost_per_day is not None for unit in units),
        link=lambda unit: f"{quote(unit.folder, safe='')}/report.html",
    )
