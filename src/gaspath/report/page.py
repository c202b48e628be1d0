"""Renders a report as one HTML file that opens offline."""

import math
from functools import cache
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from gaspath.report.local_time import day, minute
from gaspath.report.plots import Plot
from gaspath.report.series import SeriesPack, deflated

# Stands for plotly.js until the page is bytes, since each copy of its 5 MB as text is dear. Escaped text has no "<".
_PLOTLY = Markup("<plotly.js>")


def render(template: str | jinja2.Template, origin: int | None = None, **context: Any) -> str:
    """As `render_bytes`, as text."""
    return render_bytes(template, origin, **context).decode()


def render_bytes(template: str | jinja2.Template, origin: int | None = None, **context: Any) -> bytes:
    """Fill a template that extends base.html. All text is escaped, and plotly.js goes in only if a plot is drawn.

    Templates have `plot(chart)`, and the filters `number(decimals, signed)`, `day(zone)`, `minute(zone)` and
    `deflated`.
    With an `origin`, in milliseconds on the plant's clock, time plots count hours from it.
    """
    pack, drawn = SeriesPack(), False

    def plot(chart: Plot) -> Markup:
        nonlocal drawn
        drawn = True
        return Markup(environment().get_template("figure.html").render(chart=chart, spec=chart.spec(pack)))

    def plotly() -> Markup:
        return _PLOTLY if drawn else Markup()

    def series() -> dict[str, Any]:
        return pack.packed() | {"origin": origin}

    page = environment().get_template(template)
    page_kind = (page.name or "").removesuffix(".html")  # by which no other command's report is replaced
    text = page.render(plot=plot, plotly=plotly, series=series, page_kind=page_kind, **context)
    before, place, after = text.encode().partition(_PLOTLY.encode())
    return b"".join([before, place and _plotly_source(), after])


def number(value: float | None, decimals: int = 0, signed: bool = False) -> str:
    """With thousands marked, and a dash for what is not known."""
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:{'+' if signed and round(value, decimals) else ''}z,.{decimals}f}"


@cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("gaspath.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(number=number, day=day, minute=minute, deflated=lambda text: deflated(text.encode()))
    made.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return made


@cache
def _plotly_source() -> bytes:
    return (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()
