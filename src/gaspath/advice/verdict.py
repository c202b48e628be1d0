"""The verdict in plain words. It is "good" only when recent rows were diagnosed and all wear could be measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gaspath.advice.causes import CAUSES
from gaspath.advice.costs import Breakdown
from gaspath.advice.estimate import Estimate
from gaspath.advice.performance import Corrected
from gaspath.advice.record import Record
from gaspath.diagnosis.estimates import wear_of
from gaspath.domain.clock import DAY, HOUR, to_micros
from gaspath.domain.findings import KINDS, LARGE_SPOT, SENSOR_FAULTS, SPOTS, UPKEEP, WEAR, Finding, Kind, amount
from gaspath.domain.health import LEVEL_EDGES_PCT, LEVELS, Status
from gaspath.domain.signals import label

Tone = Literal["good", "warn", "bad", "unknown"]
LEVEL_NAMES = dict(zip(LEVELS, ("normal", "very low", "low", "medium", "high"), strict=True))
_LONGEST_BLIND = DAY  # without a diagnosed row, unless the unit is stopped
_LONGEST_STOP = 7 * DAY
_LEAST_DIAGNOSED = 0.5  # of the last week's running rows
_NOTABLE_PCT = 1.0  # of output or fuel; meters and gas quality move by less than this all the time
_CHECK_ROWS = "Check the export's last rows: the status in health.csv says why each was left out."


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    details: tuple[str, ...] = ()
    current: bool = True  # False where the latest figures say nothing of the present


def tone_of(record: Record, finding: Finding) -> str:
    high = finding.kind in WEAR and level_of(record, finding.kind) == LEVELS[-1]
    large = finding.kind in SPOTS and abs(finding.size_k or 0) >= LARGE_SPOT
    return "bad" if high or large else KINDS[finding.kind].tone


def level_of(record: Record, wear: str) -> str | None:
    index = record.latest(f"{wear}_level")
    return None if index is None else LEVELS[int(index)]


def level_name(level: str, size_pct: float) -> str:
    """A level is given only once it is sure, so a size just past an edge reads as "medium to high"."""
    by_size = LEVELS[int(np.digitize(round(size_pct, 1), LEVEL_EDGES_PCT))]
    return " to ".join(LEVEL_NAMES[each] for each in sorted({level, by_size}, key=LEVELS.index))


def open_findings(record: Record) -> list[Finding]:
    """The most urgent first, and none that is dismissed."""
    found = [f for f in record.findings if f.end is None and f.kind not in UPKEEP and not f.dismissal]

    def urgency(finding: Finding) -> tuple[bool, bool, bool, bool, float]:
        kind, severity = finding.kind, record.latest(f"{finding.kind}_pct") or 0.0
        tone = tone_of(record, finding)
        return KINDS[kind].tone == "bad", tone == "bad", tone != "note", kind not in SENSOR_FAULTS, severity

    return sorted(found, key=urgency, reverse=True)


def judge(
    record: Record, silence: str | None = None, performance: Corrected | None = None, costs: Breakdown | None = None
) -> Verdict:
    """As of the last row. `silence` is a sentence that says that a live feed has stopped."""
    found = open_findings(record)
    dead = [_subject(finding) for finding in found if finding.kind is Kind.SENSOR_DEAD]
    no_reading = f"no usable reading of {_listed(dead, 'or')}" if dead else ""
    mend = ("Check each such sensor, its historian tag, and its column and unit in the unit file.",) * bool(dead)
    notes = tuple(f"Note: {finding.message}" for finding in found if tone_of(record, finding) == "note")
    found = [
        finding for finding in found if finding.kind is not Kind.SENSOR_DEAD and tone_of(record, finding) != "note"
    ]
    dismissed = _dismissed(record, performance)
    notes += dismissed

    wear = [each.kind for each in wear_of(record.calibration.engine.factors)]
    unseen = _listed((KINDS[kind].name for kind in wear if record.latest(f"{kind}_pct") is None), "or")
    best = record.calibration.observability.best_added_sensor
    add = (f"To tell more, add {best} to the export and the unit file.",) * bool(unseen and best and not dead)
    blind = (f"These sensors cannot measure {unseen}.", *add) if unseen and len(record.diagnosed) else ()

    limits = _limits_passed(record)
    problems = [*(_described(record, finding) for finding in found), *limits]
    grave = bool(limits) or any(tone_of(record, finding) == "bad" for finding in found)
    gap, step = (silence, "") if silence else _why_not_current(record)
    if gap:
        last = f"When last diagnosed: {_listed(problems, 'and')}."
        last = last if problems else "No fault of the engine was open when it was last diagnosed."
        details = (*(last,) * bool(len(record.diagnosed)), *(mend or (step,) * bool(step)), *blind)
        return Verdict("bad" if grave else "unknown", gap + f" There is {no_reading}." * bool(dead), details, False)

    # Where no cause is known to account for it, the loss itself is the problem.
    if unseen or all(finding.kind in SENSOR_FAULTS for finding in found):
        problems += _measured_losses(performance, *_settled(record, costs))
    rests, checks = _unexplained(costs) if not unseen else ([], ())
    if problems := [*problems, *(rests if not problems else ()), *[no_reading] * bool(dead)]:
        also = tuple(f"There is also {rest}." for rest in rests if rest not in problems)
        headline = f"{'Act on' if grave else 'Watch'}: {_listed(problems, 'and')}."
        return Verdict("bad" if grave else "warn", headline, (*mend, *also, *checks, *blind, *notes))
    if unseen:
        seen = _measured_state(performance) or "No open finding"
        return Verdict("unknown", f"{seen}, but these sensors cannot measure {unseen}.", (*add, *notes))
    wear = [kind for kind in wear if not record.dismissed(kind)]
    if slight := _listed((KINDS[kind].name for kind in wear if level_of(record, kind) != LEVELS[0]), "and"):
        return Verdict("good", f"No fault found, but there are first signs of {slight}.", notes)
    if dismissed:
        return Verdict("good", "No fault is open.", notes)
    return Verdict("good", "No fault found: the engine runs as it did in its baseline.", notes)


def _subject(finding: Finding) -> str:
    return finding.column or label(finding.signal or "")


def _described(record: Record, finding: Finding) -> str:
    """A problem's name, with where it is and its size in the plant's units."""
    kind, name, sized_as = finding.kind, KINDS[finding.kind].name, KINDS[finding.kind].sized_as
    if kind in WEAR and (size := record.latest(f"{kind}_pct")) is not None:
        level = level_of(record, kind)
        return f"{level_name(level, size) + ' ' if level and level != LEVELS[0] else ''}{name} ({size:.1f} %)"
    if kind in SPOTS:
        place = f"from combustor {finding.combustor}" if finding.combustor else f'near "{finding.column}"'
        return f"{name} {place} ({amount(*record.unit.in_plant_units(finding.signal or '', abs(finding.size_k or 0)))})"
    facts = [_subject(finding)] if finding.signal and kind not in WEAR else []
    if finding.size_k is not None and finding.signal:
        facts.append(_signed(*record.unit.in_plant_units(finding.signal, finding.size_k)))
    elif finding.evidence and (kind in SENSOR_FAULTS or sized_as == "signal"):
        facts.append(_signed(finding.evidence[0].change, finding.evidence[0].unit))
    elif finding.size_pct is not None and kind not in SENSOR_FAULTS:
        facts.append(_signed(finding.size_pct, "%").removeprefix("+" * (sized_as != "signed_pct")))
    if kind is Kind.CONTROL_CHANGE and finding.size_pct is not None:
        facts.append(f"{_signed(finding.size_pct, '%')} of output")
    return f"{name} ({', '.join(facts)})" if facts else name


def _signed(size: float, unit: str) -> str:
    return ("+" if size > 0 else "-") + amount(abs(size), unit)


def _dismissed(record: Record, now: Corrected | None) -> tuple[str, ...]:
    """A dismissal takes a finding out of the verdict, but hides no loss."""
    count = sum(finding.end is None and finding.dismissal is not None for finding in record.findings)
    losses = _listed(_measured_losses(now), "and")
    said = f"This leaves out {count} dismissed {'finding that has' if count == 1 else 'findings that have'} not ended."
    return (said + f" Against the baseline: {losses}." * bool(losses),) * bool(count)


def _settled(record: Record, costs: Breakdown | None) -> tuple[float, float]:
    """The points of output and of heat rate that dismissed findings account for."""
    parts = [
        p for p in (costs.parts if costs else ()) if p.cause == "dismissed" or record.dismissed(CAUSES[p.cause].kind)
    ]
    output = sum(part.lost_output_pct.value for part in parts if part.lost_output_pct)
    return max(output, 0.0), max(sum(part.heat_rate_pct.value for part in parts), 0.0)


def _measured_losses(now: Corrected | None, settled_output: float = 0.0, settled_heat_rate: float = 0.0) -> list[str]:
    """Those that are notable beyond the points that are settled."""
    if now is None:
        return []
    losses = []
    if (
        (output := now.power_change_pct)
        and output.high < -settled_output
        and output.value + settled_output <= -_NOTABLE_PCT
    ):
        size = f" ({-output.value / 100 * now.baseline_power_mw:.1f} MW)" if now.baseline_power_mw else ""
        losses.append(f"{'modelled ' * (not now.power_measured)}base-load output down {-output.value:.1f} %{size}")
    # Gas quality alone moves the metered heat rate by about a point.
    if (
        (heat_rate := now.heat_rate_change_pct)
        and now.fuel_measured
        and heat_rate.low - settled_heat_rate >= _NOTABLE_PCT
    ):
        losses.append(f"heat rate up {heat_rate.value:.1f} %")
    return losses


def _measured_state(now: Corrected | None) -> str:
    figures: dict[str, Estimate | None] = {}
    if now and now.power_measured:
        figures["base-load output"] = now.power_change_pct
    if now and now.fuel_measured:
        figures["heat rate"] = now.heat_rate_change_pct
    said = _listed((f"{name} is {x.value:+z.1f} ± {x.margin:.1f} %" for name, x in figures.items() if x), "and")
    return said and f"Measured {said} against the baseline"


def _unexplained(costs: Breakdown | None) -> tuple[list[str], tuple[str, ...]]:
    """Where the meters disagree with the gas path: what is seen, and what to check."""
    rest, seen, checks = costs and costs.rest, [], []
    if rest and (output := rest.lost_output_pct) and output.low >= _NOTABLE_PCT:
        seen.append(f"{output.value:.1f} % less output than the engine's condition explains")
        checks.append("Check the load limits, the guide vanes' calibration and the power meter.")
    if rest and abs((fuel := rest.heat_rate_pct).value) - fuel.margin >= _NOTABLE_PCT:
        side = "more" if fuel.value > 0 else "less"
        seen.append(f"{abs(fuel.value):.1f} % {side} fuel metered than the engine's condition explains")
        checks.append("Check the fuel's heating value, and the fuel and power meters.")
    return seen, tuple(checks)


def _limits_passed(record: Record) -> list[str]:
    limits = record.unit.limits
    checks = {
        "fouling above your limit": (record.latest("fouling_pct"), limits.fouling_pct),
        "a filter drop above your limit": (record.latest("filter_drop_corrected_pa"), limits.filter_pressure_drop),
    }
    # A limit still warns of a dismissed finding that grows past it, but not of one that was dismissed above it.
    fouling = record.dismissed(Kind.FOULING)
    sizes = [review.size_pct for review in record.unit.reviews if fouling and review.remark is fouling.dismissal]
    if any((size or 0.0) >= (limits.fouling_pct or 0.0) for size in sizes):
        del checks["fouling above your limit"]
    return [text for text, (value, limit) in checks.items() if value and limit and value >= limit]


def _why_not_current(record: Record) -> tuple[str, str]:
    """The reason and the next step; empty if the figures are current."""
    if len(record.diagnosed) == 0:
        return "Cannot tell: no row could be diagnosed.", _CHECK_ROWS
    time, status, last = record.health.time, record.health.status, record.diagnosed[-1]
    if time[last] < to_micros(record.unit.baseline.end):
        step = "Add later rows, or end the baseline earlier in the unit file."
        return "Cannot tell yet: no row after the baseline has been diagnosed.", step
    running = status != Status.STOPPED
    idle = int(time[-1] - time[last])
    if record.hours[last + 1 :][running[last + 1 :]].sum() * HOUR > _LONGEST_BLIND:
        return f"Cannot tell: no row has been diagnosed for {_duration(idle)}.", _CHECK_ROWS
    # Some plants log a stop as blanks, but so does a logger that has failed.
    driver = record.rows.values.get(record.calibration.engine.set_by)
    if idle > _LONGEST_BLIND and driver is not None and np.isnan(driver[-1]):
        step = "If it has been running, check the logger and the export."
        return f"Cannot tell: the unit has been stopped, or its load not logged, for {_duration(idle)}.", step
    if idle > _LONGEST_STOP:
        step = "Diagnose it again after a day of running."
        return f"Cannot tell: the unit has not been seen running for {_duration(idle)}.", step
    week = slice(int(record.running_days.searchsorted(record.running_days[-1] - 7)), None)
    share = record.ok[week].sum() / running[week].sum()
    if share < _LEAST_DIAGNOSED:
        return f"Cannot tell: only {100 * share:.0f} % of the last week's running rows could be diagnosed.", _CHECK_ROWS
    return "", ""


def _duration(micros: int) -> str:
    return f"{micros / DAY:.0f} days" if micros >= 2 * DAY else f"{micros / HOUR:.0f} hours"


def _listed(items: Iterable[str], joint: str) -> str:
    *others, last = list(items) or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last
