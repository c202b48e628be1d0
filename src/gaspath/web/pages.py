"""What the routes share: the templates, which extend the report's, and the unit that a request is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import jinja2
from flask import g, request, url_for
from werkzeug.exceptions import NotFound

from gaspath.live.serving.fleet import LiveFleet
from gaspath.live.serving.overview import ServedUnit
from gaspath.live.serving.views import UnitView
from gaspath.live.turns import Turn
from gaspath.report.page import environment, render

_HEAD_START_SECONDS = 60.0  # before polls, and before the replay of an edit


def page(name: str, /, **context: Any) -> str:
    return render(template(name), **context)


def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


def fleet() -> LiveFleet:
    found: LiveFleet = g.fleet
    return found


def served(folder: str) -> ServedUnit:
    """A request's text is only ever looked up among the units, and never made into a path."""
    if (unit := fleet().roster.get(folder)) is None:
        raise NotFound("There is no such unit. Its folder may have been moved or renamed.")
    return unit


def turn() -> Turn:
    return Turn(fleet().turns, _HEAD_START_SECONDS)


@contextmanager
def viewing(folder: str) -> Iterator[UnitView]:
    with turn():
        yield UnitView(fleet(), served(folder))


@cache
def _environment() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader("gaspath.web"), jinja2.PackageLoader("gaspath.report")]
    made = environment().overlay(loader=jinja2.ChoiceLoader(loaders), cache_size=400)
    made.globals = made.globals | {"url_for": url_for, "g": g, "request": request}
    return made
