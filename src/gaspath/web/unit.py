"""A unit's page: its report, live, with the forms that act on it."""

from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Blueprint, Response, jsonify, request
from markupsafe import Markup
from werkzeug.exceptions import BadRequest

from gaspath.domain.clock import HOUR, time_zone, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Finding
from gaspath.domain.reviews import REASONS, reasons_for
from gaspath.domain.signals import label
from gaspath.live.serving.overview import ServedUnit
from gaspath.live.serving.views import UnitView
from gaspath.web.edits import MAINTENANCE
from gaspath.web.pages import fleet, page, served, template, turn, viewing

routes = Blueprint("unit", __name__, url_prefix="/units/<folder>")


@routes.get("/")
def report(folder: str) -> str:
    with turn():
        unit = served(folder)
        try:
            view = UnitView(fleet(), unit)
        except InputError as error:
            return page(
                "unit_waiting.html", served=unit, state=_state(unit), view=None, headline=unit.failure or str(error)
            )
        context = {"served": unit, "state": _state(unit), "view": view, "maintenance": MAINTENANCE}
        if (diagnosis := view.diagnosis()) is None:
            headline = unit.silence(datetime.now(UTC)) or "Its rows are being diagnosed."
            return page("unit_waiting.html", headline=headline, label=label, **context)
        return diagnosis.html(
            template("unit_live.html"),
            finding_forms=lambda finding: _forms(view, finding),
            is_thinned=len(diagnosis.record.health) < sum(diagnosis.summary.rows.values()),
            **context,
        )


@routes.get("/state")
def state(folder: str) -> Response:
    """What an open page asks every few seconds."""
    return jsonify(_state(served(folder)))


@routes.get("/detail")
def detail(folder: str) -> Response | str:
    """The report of a period, from which an open page takes the series when it is zoomed."""
    with viewing(folder) as view:
        start, end = (_moment(name, view.unit_file.unit.zone) for name in ("from", "to"))
        diagnosis = view.diagnosis((start - HOUR, end + HOUR))  # the clocks may have changed at either end
        return Response(status=204) if diagnosis is None else diagnosis.html(template("unit_detail.html"))


def _state(unit: ServedUnit) -> dict[str, Any]:
    """`news` changes with all that a page must show at once, and `figures` whenever it has newer ones to show."""
    overview, silence = unit.overview, unit.silence(datetime.now(UTC))
    return {
        "news": f"{overview.settings} {overview.news} {overview.troubles} {bool(overview.line)} {bool(silence)}"
        if overview
        else silence,
        "figures": overview.made.isoformat() if overview else "",
        "contact": silence or (unit.standing.detail if unit.standing else ""),
    }


def _forms(view: UnitView, finding: Finding) -> Markup:
    reasons = {reason: REASONS[reason] for reason in reasons_for(finding)}
    return Markup(template("finding_forms.html").render(folder=view.unit.folder, finding=finding, reasons=reasons))


def _moment(name: str, zone: str) -> int:
    """Plots count milliseconds on the plant's wall clock."""
    try:
        wall = datetime(1970, 1, 1) + timedelta(milliseconds=float(request.args[name]))
    except (ValueError, OverflowError):
        raise BadRequest(f'"{name}" must be a time in milliseconds.') from None
    return to_micros(min(max(wall, datetime(1900, 1, 1)), datetime(2200, 1, 1)).replace(tzinfo=time_zone(zone)))
