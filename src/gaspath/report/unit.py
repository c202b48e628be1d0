"""A unit's report."""

from typing import Any

import jinja2

from gaspath.advice.causes import CAUSES
from gaspath.advice.record import Record
from gaspath.advice.summary import Advice
from gaspath.advice.verdict import open_findings, tone_of
from gaspath.domain.findings import amount, title
from gaspath.domain.signals import label
from gaspath.report import answers, reviews
from gaspath.report.evidence import case_of
from gaspath.report.local_time import Clock
from gaspath.report.page import render_bytes
from gaspath.report.ring_plots import RingPlots
from gaspath.report.unit_plots import UnitPlots
from gaspath.report.work import FEWEST_HOURS, check_of


def unit_page(
    record: Record,
    advice: Advice,
    units: answers.PlantUnits,
    clock: Clock,
    account: dict[str, Any],
    fleet_link: str = "",
    template: str | jinja2.Template = "unit.html",
    **more: Any,
) -> bytes:
    """`account` has the entries `method`, `work_tests`, `months`, `sensors` and `data` of summary.json.

    A `template` that extends unit.html is also given `more`.
    """
    current = open_findings(record)
    others = sorted(set(record.findings) - set(current), key=lambda finding: (finding.start, finding.id), reverse=True)

    def change(signal: str, size: float) -> str:
        size, unit = record.unit.in_plant_units(signal, size)
        return f"{'+' if size > 0 else '-'}{amount(abs(size), unit)}" if size else "no change"

    return render_bytes(
        template,
        clock.plot_origin,
        clock=clock,
        fleet_link=fleet_link,
        causes=CAUSES,
        case_of=lambda finding: case_of(record, finding),
        change=change,
        unit=record.unit,
        zone=record.unit.zone,
        summary=advice.summary,
        answers=answers.answers(record, advice.summary, units, clock),
        current=current,
        dismissed=[finding for finding in others if finding.dismissal],
        earlier=[finding for finding in others if not finding.dismissal],
        stray_reviews=record.stray_reviews,
        reviews=reviews,
        entry_for=lambda finding: reviews.entry_for(record, finding),
        is_dismissed=record.dismissed,
        open_kinds={finding.kind for finding in current},
        check_of=lambda job: check_of(job, account["work_tests"]),
        plots=UnitPlots(record, advice, units),
        ring=RingPlots.of(record),
        fewest_hours=FEWEST_HOURS,
        words=answers,
        drop=lambda pascals: answers.drop_text(units, pascals),
        has_filter=record.latest("filter_drop_corrected_pa") is not None,
        tone_of=lambda finding: tone_of(record, finding),
        name_of=title,
        label=label,
        **account,
        **more,
    )
