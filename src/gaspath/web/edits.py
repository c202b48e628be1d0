"""The forms that write to a unit file. None of them can touch its source, or any other of its settings."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar, get_args

from flask import Blueprint, g, redirect, request, url_for
from werkzeug import Response
from werkzeug.exceptions import Conflict

from gaspath.domain.errors import InputError
from gaspath.domain.findings import Action, Reason
from gaspath.domain.unit import Exclusion, MaintenanceKind
from gaspath.io.unit_file import entries
from gaspath.web.pages import fleet, served, viewing

Choice = TypeVar("Choice", bound=str)

routes = Blueprint("edits", __name__, url_prefix="/units/<folder>")
MAINTENANCE: dict[MaintenanceKind, str] = {
    "wash": "Wash",
    "filter_change": "Filter change",
    "overhaul": "Overhaul",
    "sensor_replaced": "Sensor replaced",
}
_REPLAY_SECONDS = 3.0  # for which the answer waits, so that the next page usually shows the effect


@routes.post("/review")
def review(folder: str) -> Response:
    action: Action = _choice("action", get_args(Action))
    reason: Reason | None = _choice("reason", get_args(Reason)) if action == "dismiss" else None
    with viewing(folder) as view:
        finding = next((finding for finding in view.findings if finding.id == request.form["finding"]), None)
        last_row = view.last_diagnosed
    if finding is None:
        raise Conflict(
            "That finding is no longer found, since the rows or the unit file have changed. Reload the page."
        )
    replaced = request.form.get("replaced") if reason == "sensor_replaced" else None
    entries.review_finding(
        view.unit_file.path,
        finding,
        action,
        reason=reason,
        note=_note(),
        by=_who(),
        last_row=last_row,
        replaced=replaced or None,
    )
    return _shown(folder)


@routes.post("/maintenance")
def maintenance(folder: str) -> Response:
    kind = _choice("kind", MAINTENANCE)
    signal = request.form.get("signal") if kind == "sensor_replaced" else None
    path = fleet().unit_path(served(folder))
    entries.log_maintenance(path, kind, request.form["time"], signal=signal, note=_note(), by=_who())
    return _shown(folder)


@routes.post("/exclusion")
def exclusion(folder: str) -> Response:
    start, end, signals = request.form["start"], request.form["end"], list(filter(None, request.form.getlist("signal")))
    with viewing(folder) as view:
        unit, period = view.unit_file.unit, view.unit_file.period(start, end, "period")
        if period.start < unit.baseline.end and unit.baseline.start < period.end:
            more = [Exclusion(period, signal) for signal in signals if signal in unit.signals] or [Exclusion(period)]
            view.check_baseline(replace(unit, exclusions=(*unit.exclusions, *more)))
    entries.exclude_period(view.unit_file.path, start, end, signals=signals, reason=_note(), by=_who())
    return _shown(folder)


@routes.post("/baseline")
def baseline(folder: str) -> Response:
    start, end = request.form["start"], request.form["end"]
    with viewing(folder) as view:
        view.check_baseline(replace(view.unit_file.unit, baseline=view.unit_file.period(start, end, "baseline")))
    entries.move_baseline(view.unit_file.path, start, end, note=_note(), by=_who())
    return _shown(folder)


def _choice(name: str, choices: Collection[Choice]) -> Choice:
    for choice in choices:
        if request.form.get(name) == choice:
            return choice
    raise InputError(f"Choose the {name}.")


def _note() -> str:
    return request.form.get("note", "").replace("\r\n", "\n").strip()


def _who() -> str | None:
    """Without logins, the name that was typed; or else, as None, that of whoever runs the server."""
    user: str | None = g.user
    return user or request.form.get("by", "").strip() or None


def _shown(folder: str) -> Response:
    fleet().take_up_edit(folder, _REPLAY_SECONDS)
    if request.accept_mimetypes.best == "application/json":  # the page reloads itself
        return Response(status=204)
    return redirect(url_for("unit.report", folder=folder), 303)
