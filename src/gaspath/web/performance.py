"""A performance test on a unit's stored rows. It changes nothing, so its address can be passed on."""

from threading import Lock

from flask import Blueprint, Response, request

from gaspath.domain.errors import InputError
from gaspath.io.output import spreadsheet_safe
from gaspath.io.results.performance import timed_frame
from gaspath.live.serving.views import UnitView
from gaspath.report.performance import performance_page
from gaspath.runner.performance import PerformanceTest, compare_periods, last_needed
from gaspath.web.pages import fleet, served, template, turn

routes = Blueprint("performance", __name__, url_prefix="/units/<folder>")
_ONE_AT_A_TIME = Lock()  # a test holds all of a unit's rows in memory


@routes.get("/performance")
def report(folder: str) -> str:
    test = _run(folder)
    return performance_page(test.unit, test.result, template("performance_live.html"), folder=folder)


@routes.get("/points.csv")
def points(folder: str) -> Response:
    test = _run(folder)
    return Response(spreadsheet_safe(timed_frame(test.points, test.unit.zone)).write_csv(), mimetype="text/csv")


def _run(folder: str) -> PerformanceTest:
    given = request.args
    against = given.get("against_start"), given.get("against_end")
    if any(against) and not all(against):
        raise InputError("Give both ends of the other period, or neither.")
    with _ONE_AT_A_TIME, turn() as taken:
        view = UnitView(fleet(), served(folder))
        unit, tested = view.unit_file.unit, view.unit_file.period(given["start"], given["end"], "period")
        other = view.unit_file.period(*against, "other period") if all(against) else None
        rows = view.rows(None, last_needed(unit.baseline, [tested, other or tested]))
        return PerformanceTest(unit, compare_periods(unit, rows, tested, other, lambda *_: taken.let_others_in()))
