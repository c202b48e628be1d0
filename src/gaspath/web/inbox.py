"""The inbox: what needs attention across the fleet, worst first. It is made from memory, and waits for no turn."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from flask import Blueprint, request

from gaspath.advice.ranking import Attention, FleetUnit, daily_costs, rank
from gaspath.domain.findings import title
from gaspath.live.serving.overview import ServedUnit
from gaspath.report import reviews
from gaspath.report.fleet import LOOKS
from gaspath.report.local_time import Clock
from gaspath.web.pages import fleet, page

routes = Blueprint("inbox", __name__)
_UNITS_A_PAGE = 50


class Item(NamedTuple):
    line: FleetUnit
    unit: ServedUnit
    is_silent: bool


class InboxSelection(NamedTuple):
    label: str
    tone: str
    holds: Callable[[Item], bool]


def _with(attention: Attention) -> InboxSelection:
    return InboxSelection(*LOOKS[attention], lambda item: item.line.attention is attention)


def _needs_attention(item: Item) -> bool:
    return item.line.attention is not Attention.OK or bool(item.line.unreviewed_findings or item.unit.troubles)


SELECTIONS = {
    "attention": InboxSelection("Need attention", "", _needs_attention),
    "unreviewed": InboxSelection("To review", "", lambda item: bool(item.line.unreviewed_findings)),
    **{attention.value: _with(attention) for attention in Attention},
    "silent": InboxSelection("Silent", "unknown", lambda item: item.is_silent),
    "all": InboxSelection("All", "", lambda _: True),
}


@routes.get("/")
def inbox() -> str:
    now, units = datetime.now(UTC), {unit.folder: unit for unit in fleet().roster.all()}
    lines = rank(unit.line(now) for unit in units.values())
    items = [Item(line, unit := units[line.folder], unit.is_silent(now)) for line in lines]
    search = request.args.get("q", "").strip()
    show = request.args.get("show", "")
    show = show if show in SELECTIONS else "all" if search else "attention"
    found = [
        item
        for item in filter(SELECTIONS[show].holds, items)
        if search.casefold() in f"{item.line.name} {item.line.folder} {item.line.verdict}".casefold()
    ]
    pages = math.ceil(len(found) / _UNITS_A_PAGE)
    number = max(min(request.args.get("page", 1, int), pages), 1)
    return page(
        "inbox.html",
        name=fleet().root.name,
        items=found[(number - 1) * _UNITS_A_PAGE : number * _UNITS_A_PAGE],
        selections=SELECTIONS,
        counts=Counter(key for key, selection in SELECTIONS.items() for item in items if selection.holds(item)),
        confirmed=sum(line.confirmed_findings or 0 for line in lines),
        dismissed=sum(line.dismissed_findings or 0 for line in lines),
        costs=daily_costs(lines),
        show=show,
        search=search,
        page_number=number,
        pages=pages,
        looks=LOOKS,
        name_of=title,
        reviews=reviews,
        clock=Clock,
    )
