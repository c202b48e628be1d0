"""What people say about a finding does the same in `diagnose`, `fleet` and `watch`."""

import json
import shutil
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

import gaspath
from gaspath.domain.clock import to_micros
from gaspath.domain.findings import Kind
from gaspath.io.unit_file.reader import read_unit
from gaspath.live.digests import state_digests
from gaspath.simulation.histories.scenario import Leak, SensorFault, Wear
from tests.live.test_events import told
from tests.live.units import HEALTHY, write_unit


@pytest.fixture(scope="module")
def leaking(tmp_path_factory):
    folder = write_unit(tmp_path_factory.mktemp("leaking"), replace(HEALTHY, leaks=(Leak(700, 500, 3.0),)))
    return folder, gaspath.diagnose(folder / "data.csv", folder / "unit.toml")


@pytest.fixture
def site(leaking, tmp_path):
    return shutil.copytree(leaking[0], tmp_path / "fleet" / "GT1")


def again(folder, out=None):
    return gaspath.diagnose(folder / "data.csv", folder / "unit.toml", out)


@pytest.mark.parametrize(("reason", "cause"), [("new_normal", "leak"), ("not_real", "dismissed")])
def test_a_dismissed_leak_leaves_the_verdict_and_its_loss_stays_measured(leaking, site, reason, cause):
    before = leaking[1]
    gaspath.review_finding(site / "unit.toml", before.findings[0], "dismiss", reason=reason)
    after = again(site)
    assert (before.summary.verdict.tone, after.summary.verdict.tone) == ("bad", "good")
    assert "heat rate up" in after.summary.verdict.details[0] and "baseline" not in after.summary.verdict.headline
    assert (after.summary.open_findings, after.summary.dismissed_findings) == (0, 1)
    assert after.health.equals(before.health) and after.summary.performance == before.summary.performance
    costs = after.summary.per_running_day
    assert costs.total.cost.value == pytest.approx(before.summary.per_running_day.total.cost.value)
    assert max(costs.parts, key=lambda part: part.cost.value).cause == cause
    assert "(repair)" in before.html() and "(repair)" not in after.html()


def test_fleet_and_watch_agree_and_nothing_is_replayed(leaking, site, tmp_path):
    unit, (leak,) = site / "unit.toml", leaking[1].findings
    digest = state_digests(read_unit(unit), "tracker")(2**60)

    def watched():
        timing = gaspath.WatchTiming(silence=timedelta(days=36_500))
        result = gaspath.watch(site / "data.csv", unit, tmp_path / "live", once=True, timing=timing)
        return len(result.open_findings), json.loads((tmp_path / "live" / "summary.json").read_text())["verdict"][
            "tone"
        ]

    assert watched() == (1, "bad")
    gaspath.review_finding(unit, leak, "comment", note="Is the valve passing?")
    gaspath.review_finding(unit, leak, "dismiss", reason="not_real")
    assert state_digests(read_unit(unit), "tracker")(2**60) == digest
    assert watched() == (0, "good")
    table = gaspath.diagnose_fleet(site.parent, tmp_path / "out", workers=1).table
    assert table.select("status", "confirmed_findings", "dismissed_findings").row(0) == ("ok", 0, 1)
    assert "0 confirmed, 1 dismissed" in (tmp_path / "out" / "index.html").read_text("utf-8")


def test_alerts_end_with_a_dismissal_and_start_again_once_with_growth(leaking, site):
    (leak,) = leaking[1].findings
    gaspath.review_finding(site / "unit.toml", leak, "dismiss", reason="new_normal")
    unit = read_unit(site / "unit.toml").unit
    sizes = (3.0, 4.0, 5.0, 4.0, 5.0)
    later = [replace(leaking[1].record, unit=unit, findings=[replace(leak, size_pct=s)]).findings for s in sizes]
    assert [body["event"] for body in told([leak, *later])] == ["opened", "dismissed", "reopened"]
    assert told(later[:2]) == []


def test_the_entry_that_the_report_offers_works_as_typed(leaking, site, tmp_path, browser):
    leaking[1].write(tmp_path / "before")
    entry = browser(tmp_path / "before" / "report.html").locator("#open .entry pre").text_content()
    entry = entry.replace('"acknowledge"', '"dismiss"').replace('# reason = "not_real"', 'reason = "not_real"')
    entry = entry.replace('note = ""', 'note = "<img src=x> is shut"').replace("YYYY-MM-DD", "2025-03-01")
    with (site / "unit.toml").open("a") as file:
        file.write(entry)
    again(site, tmp_path / "after")
    page = browser(tmp_path / "after" / "report.html", width=390)
    assert page.locator("#open").count() == 0 and "0 confirmed, 1 dismissed" in page.inner_text(".subtitle")
    assert "Dismissed (not real), 1 Mar 2025 00:00: <img src=x> is shut" in page.inner_text("#dismissed")


def test_a_replaced_sensor_is_learnt_afresh_and_earlier_rows_stay(tmp_path):
    swap = SensorFault(Kind.SENSOR_BIAS, "compressor_exit_temperature", 600, 500, 1.5)
    before = again(write_unit(tmp_path, replace(HEALTHY, sensor_faults=(swap,))))
    (bias,) = before.findings
    gaspath.review_finding(tmp_path / "unit.toml", bias, "dismiss", reason="sensor_replaced", replaced=bias.start)
    after = again(tmp_path)
    old, new = (state_digests(each.unit_file, "tracker") for each in (before, after))
    assert [old(time) == new(time) for time in (to_micros(bias.start) - 1, to_micros(bias.start))] == [True, False]
    assert (after.findings, after.summary.verdict.tone, after.summary.dismissed_findings) == ([], "good", 1)
    assert after.summary.wear["erosion"].pct < 0.5
    assert after.health.filter(pl.col("time") < bias.start).equals(before.health.filter(pl.col("time") < bias.start))


def test_dismissed_fouling_gets_no_wash_date_but_a_limit_still_warns(tmp_path):
    unit = write_unit(tmp_path, replace(HEALTHY, fouling=Wear(3.0))) / "unit.toml"
    unit.write_text(unit.read_text() + "wash = 1000\n[limits]\nfouling_pct = 1.4\n")
    before = again(tmp_path)
    (fouling,) = before.findings
    assert before.summary.next_wash and fouling.size_pct == pytest.approx(1.7, abs=0.2)
    gaspath.review_finding(unit, replace(fouling, size_pct=1.3), "dismiss", reason="new_normal")
    after = again(tmp_path).summary
    assert (after.next_wash, after.verdict.headline) == (None, "Act on: fouling above your limit.")
    gaspath.review_finding(unit, fouling, "dismiss", reason="new_normal")
    assert again(tmp_path).summary.verdict.tone == "good"
