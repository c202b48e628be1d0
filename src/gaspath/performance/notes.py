"""What a test must say beside its figures."""

from collections.abc import Sequence

import numpy as np

from gaspath.advice.estimate import Estimate
from gaspath.diagnosis.preparation.screening import within
from gaspath.domain.arrays import IntArray
from gaspath.domain.clock import to_datetime
from gaspath.domain.signals import label
from gaspath.domain.unit import Guarantee, Period, Unit
from gaspath.performance.corrections import CorrectionStep, measured_losses
from gaspath.performance.readings import Readings

_UNLIKELY_PCT = 10.0  # neither wear nor a maker's margin takes an engine so far from its rating
_FLOWS = ("fuel_flow", "power", "air_flow", "exhaust_flow")  # whose plant units have no offset


def source_of(step: CorrectionStep) -> str:
    return {
        (False, False): "model",
        (True, True): "maker",
        (True, False): "maker for output, model for heat rate",
        (False, True): "model for output, maker for heat rate",
    }[step.by_maker]


def no_rows(unit: Unit, readings: Readings, logged: IntArray, period: Period) -> str:
    if count := int(within(period, logged).sum()):
        cause = f"none of its {count:,} rows shows a steady, loaded engine with its power and its weather"
    else:
        cause = f"it holds no row. The data runs from {_moment(unit, logged[0])} to {_moment(unit, logged[-1])}"
    span = f"{unit.local(period.start):%Y-%m-%d %H:%M} to {unit.local(period.end):%Y-%m-%d %H:%M}"
    return " ".join([f"{unit.name}: {span}: {cause}.", *_set_aside(unit, readings, [period]), "Choose another period."])


def nothing_measured(unit: Unit, readings: Readings, periods: Sequence[Period], part_load: bool) -> str:
    cause = (
        "a period has no row at base load, and no fuel flow to measure heat rate by"
        if part_load
        else "an engine with this data sheet cannot run as a period's rows show"
    )
    cure = "Choose a period at base load." if part_load else "Check [engine] and the signals' units."
    return " ".join([f"{unit.name}: {cause}.", *_set_aside(unit, readings, periods), cure])


def of_test(
    unit: Unit,
    readings: Readings,
    periods: Sequence[Period],
    stated: Guarantee,
    steps: Sequence[CorrectionStep],
    part_load: bool,
) -> list[str]:
    wiring, said = readings.plant.wiring, _set_aside(unit, readings, periods)
    if part_load:
        said.append("A period has no row at base load, so output cannot be told. Heat rate is corrected for the load.")
    elif readings.presumed:
        said.append(
            "The rows are too few to show the control limit. Those at their day's highest load, with the guide vanes "
            "no less open than in the others, are taken to be at base load. A base_load signal would settle it."
        )
    if not {"ambient_pressure", "compressor_inlet_pressure"} & {*wiring.logged, *unit.constants}:
        said.append(
            "No barometer is given, so the site is taken to be at sea level. Add ambient_pressure to [signals]."
        )
    for name in sorted({"inlet_loss", "exhaust_loss"} - measured_losses(readings).keys()):
        if getattr(stated, name) is not None:
            said.append(
                f"The guarantee states an {name.replace('_', ' ')}, which is not logged and so is not corrected."
            )
    applied = {step.condition: step for step in steps}
    for name in unit.curves:
        if name in applied and applied[name].beyond_curve:
            said.append(f"The test lies beyond the ends of [curves.{name}], whose last piece was carried on.")
        elif name.endswith("_loss") and getattr(stated, name) is None:
            said.append(f"[curves.{name}] is used only against a guarantee that states {name}.")
    return said


def far_from_rating(rating: str, output: Estimate | None, heat_rate: Estimate | None) -> list[str]:
    doubts = (("Output", output, "the power's unit"), ("Heat rate", heat_rate, "the fuel flow's unit, [fuel]"))
    return [
        f"{name} is {abs(change.value):.0f} % from the {rating}'s, which is seldom real. Check {what} and the {rating}."
        for name, change, what in doubts
        if change and abs(change.value) > _UNLIKELY_PCT
    ]


def _set_aside(unit: Unit, readings: Readings, periods: Sequence[Period]) -> list[str]:
    said = []
    for signal, reason, time, values in readings.set_aside:
        inside = np.flatnonzero(np.any([within(period, time) for period in periods], axis=0))
        if len(inside) == 1:
            size, name = unit.in_plant_units(signal, float(values[inside[0]]))
            value = f" of {size:.5g} {name}" * (signal in _FLOWS)
            said.append(f"The {label(signal)}{value} at {_moment(unit, time[inside[0]])} is not used: {reason}.")
        elif len(inside):
            span = f"from {_moment(unit, time[inside[0]])} to {_moment(unit, time[inside[-1]])}"
            said.append(f"The {label(signal)} is not used in {len(inside):,} rows {span}: {reason}.")
    return sorted(said)


def _moment(unit: Unit, time: int) -> str:
    return f"{unit.local(to_datetime(time)):%Y-%m-%d %H:%M}"
