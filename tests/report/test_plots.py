from datetime import UTC, datetime

import jinja2
import numpy as np
import pytest

from gaspath.domain.clock import DAY, HOUR, MINUTE, to_micros
from gaspath.report import page, series
from gaspath.report.plots import Plot

HOSTILE = '</script><a href="#x">tag</a> & <b>'
START = to_micros(datetime(2020, 1, 1, tzinfo=UTC))


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page of some plots."""

    def open_page(*charts, width=1280):
        source = (
            '{% extends "base.html" %}{% block content %}{% for c in charts %}{{ plot(c) }}{% endfor %}{% endblock %}'
        )
        template: jinja2.Template = page.environment().from_string(source)
        (tmp_path / "page.html").write_text(page.render(template, charts=charts), "utf-8")
        return browser(tmp_path / "page.html", width, plots=len(charts))

    return open_page


def drawn(shown, plot=0):
    """The times in microseconds and the values of a plot's first trace, and whether it is an envelope."""
    x, y, fill = shown.evaluate(f"(({{x, y, fill}}) => [x, y, fill])(plots[{plot}].data[0])")
    known = [value is not None for value in y]
    return np.array(x)[known].astype("datetime64[us]").astype(np.int64), np.array(y)[known].astype(float), bool(fill)


def zoom(shown, start, end):
    dates = [str(np.datetime64(int(time), "us")).replace("T", " ") for time in (start, end)]
    shown.evaluate("async range => { await Plotly.relayout(plots[0], {'xaxis.range': range}) }", dates)
    shown.wait_for_selector("body[data-drawn]")
    assert shown.evaluate("period[0]") == start // 1000


def test_zooming_one_plot_shows_every_row_in_all_with_their_axes_refitted(opened):
    random = np.random.default_rng(0)
    time = START + HOUR * np.arange(26_000)
    values = np.arange(26_000) / 260 + random.normal(size=26_000)
    values[random.random(26_000) < 0.1], values[20_000] = np.nan, 5000
    shown = opened(Plot(zone="UTC").line(time, values, "a"), Plot(zone="UTC").points(time, values, "b"))
    _, everything, is_envelope = drawn(shown)
    assert is_envelope and everything.max() == drawn(shown, 1)[1].max() == 5000
    zoom(shown, time[1000], time[1167])
    week = 1000 + np.flatnonzero(np.isfinite(values[1000:1168]))
    for plot in (0, 1):
        at, seen, is_envelope = drawn(shown, plot)
        assert not is_envelope and at.tolist() == time[week].tolist()
        assert seen == pytest.approx(values[week], abs=0.006)
        assert shown.evaluate(f"plots[{plot}].layout.yaxis.range[1]") < 10
    shown.click("#period button")
    shown.wait_for_selector("body[data-drawn]")
    assert drawn(shown)[1].max() == 5000


def test_a_page_that_would_be_too_large_keeps_hours_where_they_matter(opened, monkeypatch):
    time = START + HOUR * np.arange(6 * 8760)
    values = np.random.default_rng(0).normal(size=len(time))
    pack = series.SeriesPack()
    pack.add(series.PlotSeries(time, values, values, "range", "UTC"))
    whole = pack.packed()
    monkeypatch.setattr(series, "MOST_BYTES", 0.9 * len(str(whole)))
    shown = opened(Plot(zone="UTC", focus=[(time[2400], time[2600])]).line(time, values, "a"))
    for first in (2400, len(time) - 3 * 8760):
        zoom(shown, time[first], time[first + 167])
        assert drawn(shown)[1] == pytest.approx(values[first : first + 168], abs=0.001)
    zoom(shown, time[4800], time[4800] + DAY - HOUR)
    _, seen, is_envelope = drawn(shown)
    assert is_envelope and np.unique(seen) == pytest.approx(np.sort(values[4800:4824])[[0, -1]], abs=0.002)


def test_joined_points_are_a_fair_sample(opened):
    time, errors = START + MINUTE * np.arange(200_000), np.random.default_rng(0).normal(size=200_000)
    shown = opened(Plot(zone="UTC").points(time, errors, "a"))
    assert drawn(shown)[1].std() == pytest.approx(1, abs=0.1)
    zoom(shown, time[0], time[3000])
    assert drawn(shown)[1].std() == pytest.approx(1, abs=0.1)


def test_a_hole_in_the_log_breaks_the_line(opened):
    shown = opened(Plot(zone="UTC").line(START + np.r_[0:100, 900:1000] * HOUR, np.ones(200), "a"))
    assert shown.evaluate("plots[0].data[0].y") == [1] * 100 + [None] + [1] * 100


def test_times_are_on_the_plants_clock(opened):
    time = np.array([to_micros(datetime(2025, month, 1, tzinfo=UTC)) for month in (1, 7)])
    shown = opened(*(Plot(zone=zone).line(time, [1, 2], "a") for zone in ("+05:30", "Europe/Berlin")))
    assert [((drawn(shown, plot)[0] - time) / HOUR).tolist() for plot in (0, 1)] == [[5.5, 5.5], [1, 2]]


def test_on_a_phone_no_label_overprints_and_no_toolbar_covers_the_plot(opened):
    time = START + DAY * np.arange(100)
    plot = Plot(zone="UTC").line(time, np.ones(100), "a")
    for at in time[::4]:
        plot.mark(at, "a wash")
    shown = opened(plot, width=390)
    boxes = shown.evaluate(
        "[...document.querySelectorAll('.shape-label-text')].map(x => x.getBoundingClientRect().toJSON())"
    )
    boxes = sorted((box["left"], box["right"]) for box in boxes if box["width"])
    assert len(boxes) > 2 and (np.diff(np.ravel(boxes)) > 0).all()
    assert shown.locator(".modebar-btn").count() == 0


def test_users_text_stays_text_in_chromium(opened):
    time = to_micros(datetime(2025, 1, 1, tzinfo=UTC)) + np.arange(5) * HOUR
    curve = Plot(HOSTILE, HOSTILE, zone="+03:00").line(time, np.arange(5), HOSTILE).mark(time[1], HOSTILE)
    curve.band(time, np.zeros(5), np.ones(5), "band").span(time[2], time[3], HOSTILE).level(2, HOSTILE)
    shown = opened(curve, Plot().ranking([HOSTILE], [1]))
    assert shown.locator("main svg a, main b").count() == 0
    assert shown.locator("svg text").all_text_contents().count(HOSTILE) >= 5


def test_plots_over_rows_or_seconds_share_their_range_too(opened):
    seconds = np.arange(0, 60, 0.1)
    charts = [Plot(name, "", "Seconds", linked=True).line(seconds, seconds**2, name) for name in "ab"]
    shown = opened(*charts)
    shown.evaluate("async () => { await Plotly.relayout(plots[0], {'xaxis.range': [4.95, 7.55]}) }")
    shown.wait_for_selector("body[data-drawn]")
    assert shown.evaluate("plots[1].layout.xaxis.range") == [4.95, 7.55]
    assert 50 < shown.evaluate("plots[1].layout.yaxis.range[1]") < 70
    assert (shown.inner_text("#period span"), shown.input_value("[aria-label=To]")) == ("Seconds", "7.55")
    shown.click("#period button")
    shown.wait_for_selector("body[data-drawn]")
    assert shown.evaluate("plots[1].layout.xaxis.range") == pytest.approx([0, 59.9])
