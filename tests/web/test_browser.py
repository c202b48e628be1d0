"""An engineer's jobs in Chromium, against the command itself."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from gaspath.io.unit_file.reader import read_unit
from gaspath.runner.diagnose import diagnose
from tests.web.conftest import COMMENT

expect = pytest.importorskip("playwright.sync_api").expect
PATIENCE_MS = 180_000
# With so few rows to a page, this short history is thinned as one of years is.
COMMAND = (
    "from gaspath.live import stored_diagnosis as s; s.REPORT_ROWS = 350; from gaspath.cli.main import main; main()"
)


@contextmanager
def killed_afterwards(root, port=0):
    command = [sys.executable, "-c", COMMAND, "serve", root, "--port", str(port), "--every", "1s"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+:(\d+)/", server.stdout.readline())
        finally:
            server.kill()


@pytest.fixture
def visitor(chromium):
    """Opens the pages as someone. Plots are slow to draw, so they are left out until a job needs them."""
    errors = []
    expect.set_options(timeout=PATIENCE_MS)

    def visit(address, name, width):
        page = chromium.new_page(viewport={"width": width, "height": 800})
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on(
            "request", lambda request: request.url.startswith((address, "data:", "blob:")) or errors.append(request.url)
        )
        stand_in = "Plotly = { react(element) { element.on = () => {}; }, purge() {} }"
        page.route("**/plotly.js", lambda route: route.fulfill(body=stand_in, content_type="text/javascript"))
        page.goto(address)
        page.get_by_label("Your name").fill(name)
        return page

    yield visit
    assert errors == []


def finding(page, name):
    return page.locator(".finding", has=page.locator("summary b", has_text=name))


def forms_of(page, name):
    return finding(page, name).locator("+ .review")


def submit(page, button):
    with page.expect_navigation():
        button.click()


def fill_in(page, job, button, **fields):
    page.get_by_role("button", name=job).click()
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    submit(page, dialog.get_by_role("button", name=button))


def test_what_two_people_do_is_there_after_a_kill(troubled, tmp_path, visitor):
    unit = shutil.copytree(troubled, tmp_path / "fleet" / "GT1") / "unit.toml"
    lines = unit.with_name("data.csv").read_text().splitlines(keepends=True)
    unit.with_name("data.csv").write_text("".join(lines[:560]))
    with killed_afterwards(tmp_path / "fleet") as address:
        asha, bo = visitor(address[0], "Asha", 1280), visitor(address[0], "Bo", 360)

        # The inbox fills by itself. These rows are old, so the unit is silent, and its findings still show.
        expect(bo.locator(".item")).to_contain_text("No data since")
        bo.get_by_role("button", name="Acknowledge compressor fouling").press("Enter")
        expect(bo.locator(".item")).to_contain_text("Acknowledged by Bo")
        assert bo.evaluate("document.activeElement.textContent") == "Compressor fouling"
        assert bo.evaluate("document.documentElement.scrollWidth") <= 360

        # An open page shows a new finding, but not while something is being written on it.
        asha.get_by_role("link", name="GT1").click()
        forms_of(asha, "Sensor").get_by_label("Note").fill("The <i>barometer</i> agrees")
        unit.with_name("data.csv").write_text("".join(lines))
        expect(asha.get_by_role("button", name="Show newer results")).to_be_visible()
        expect(bo.get_by_role("link", name="Bleed leak")).to_be_visible()

        # Bo works by keyboard on a phone, and somebody edits the file by hand, while Asha's form is open.
        bo.get_by_role("link", name="Bleed leak").press("Enter")
        expect(forms_of(bo, "Bleed leak").get_by_label("Note")).to_be_focused()
        assert bo.evaluate("document.documentElement.scrollWidth") <= 360
        with bo.expect_navigation():
            bo.keyboard.type("The valve's line is hot\n")
        submit(bo, forms_of(bo, "Bleed leak").get_by_role("button", name="Confirm"))
        bo.close()
        unit.write_text(unit.read_text() + "# Typed meanwhile.\n")
        forms = forms_of(asha, "Sensor")
        forms.get_by_role("button", name="Dismiss…").click()
        forms.get_by_role("button", name="Dismiss", exact=True).click()
        expect(forms.get_by_role("alert")).to_have_text("Choose the reason.")
        forms.get_by_label("Because").select_option("not_real")
        submit(asha, forms.get_by_role("button", name="Dismiss", exact=True))

        fill_in(asha, "Log maintenance", "Log it", time="2025-01-19T06:00", note="Offline")
        fill_in(asha, "Exclude a period", "Exclude it", start="2025-01-16T00:00", end="2025-01-17T00:00")
        fill_in(asha, "Move the baseline", "Move it", start="2025-01-01T00:00", end="2025-01-14T00:00")

    expect(asha.locator("#lost")).to_be_visible()
    asha.goto("about:blank")
    with killed_afterwards(tmp_path / "fleet", address[1]):
        asha.goto(address[0])
        expect(asha.locator("#totals")).to_contain_text("1 confirmed, 1 dismissed")
        asha.get_by_role("link", name="GT1").click()
        expect(asha.locator("#log")).to_contain_text(
            re.compile("Wash.*19 Jan 2025.*Offline.*Asha.*Excluded.*14 Jan", re.S)
        )
        expect(asha.locator("#behind")).to_have_count(0)
        expect(finding(asha, "Bleed leak")).to_contain_text(re.compile("line is hot.*Confirmed by Bo", re.S))
        expect(asha.locator("#dismissed")).to_contain_text("The <i>barometer</i> agrees")
        assert "sensor" not in asha.locator("main > div.verdict").inner_text()

        # The page has every second row, and on zoom every row.
        asha.unroute("**/plotly.js")
        asha.reload()
        for label in ("From", "To"):
            asha.locator("#period").get_by_label(label).fill("2025-01-22")
        asha.wait_for_selector("body[data-detail]", state="attached")
        assert asha.evaluate("plots.find(plot => plot.spec.key === 'power').data[0].x.length") == 24
        fill_in(asha, "Run a performance test", "Run it")
        expect(asha.locator(".verdict:visible")).to_contain_text("From 22 Jan 2025 00:00 to 23 Jan 2025 00:00")
        asha.close()

    assert unit.read_text().startswith(COMMENT) and "# Typed meanwhile.\n" in unit.read_text()
    assert [entry.by for entry in read_unit(unit).keys.review] == ["Bo", "Bo", "Bo", "Asha"]
    summary = diagnose(unit.with_name("data.csv"), unit).summary
    assert (summary.confirmed_findings, summary.dismissed_findings) == (1, 1)
