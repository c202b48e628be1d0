"""Compares units of one model, which shows what no unit's own baseline can: that it has always been worse."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from gaspath.advice.ranking import Attention, FleetUnit

# More than usual meters part two units by: their standard deviations are 0.6 % of output and 1.2 % of heat rate.
_NOTABLE_OUTPUT_PCT, _NOTABLE_HEAT_RATE_PCT = 2.5, 3.5


def with_sisters(units: Sequence[FleetUnit]) -> list[FleetUnit]:
    """Each against the median of its model; of two, each against the other."""
    families = defaultdict(list)
    for unit in units:
        families[unit.family].append(unit)
    return [_compared(unit, families[unit.family]) if unit.family else unit for unit in units]


def _compared(unit: FleetUnit, family: Sequence[FleetUnit]) -> FleetUnit:
    output = _lead_pct(unit.iso_output_mw, [each.iso_output_mw for each in family])
    heat_rate = _lead_pct(unit.iso_heat_rate_kj_per_kwh, [each.iso_heat_rate_kj_per_kwh for each in family])
    unit = replace(unit, sisters=len(family) - 1, output_vs_sisters_pct=output, heat_rate_vs_sisters_pct=heat_rate)
    gaps = [f"makes {-output:.1f} % less power"] if output and -output > _NOTABLE_OUTPUT_PCT else []
    gaps += [f"burns {heat_rate:.1f} % more fuel a MWh"] if heat_rate and heat_rate > _NOTABLE_HEAT_RATE_PCT else []
    if not gaps:
        return unit
    sisters = "its sister" if len(family) == 2 else "its model's median"
    said = f"It {' and '.join(gaps)} than {sisters}, or its meters read so."
    # A fault that needs action comes first.
    said = (
        f"{unit.verdict} {said}"
        if unit.attention is Attention.ACT
        else f"{said} Against its own baseline: {unit.verdict}"
    )
    return replace(unit, attention=min(unit.attention, Attention.WATCH, key=list(Attention).index), verdict=said)


def _lead_pct(own: float | None, family: Sequence[float | None]) -> float | None:
    known = [value for value in family if value is not None]
    if own is None or len(known) < 2:
        return None
    return 100 * (own / (sum(known) - own if len(known) == 2 else median(known)) - 1)
