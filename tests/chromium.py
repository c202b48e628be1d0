"""The `browser` fixture, which opens a report in real Chromium."""

import shutil

import pytest


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("there is no Chromium on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program) as launched:
        yield launched


@pytest.fixture(scope="module")
def browser(chromium):
    """A function that opens an HTML file, checks what every report must do, and returns Playwright's page."""
    return lambda path, width=1280, plots=1: _open(chromium, path, width, plots)


def _open(chromium, path, width, plots):
    # A far-off zone shows up any time that is drawn in the reader's zone, not the plant's.
    page = chromium.new_page(viewport={"width": width, "height": 800}, timezone_id="Pacific/Auckland")
    errors, requests = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    address = path.resolve().as_uri()
    page.goto(address, timeout=120_000)
    page.wait_for_selector("body[data-drawn]", timeout=120_000)
    assert errors == []
    assert [url for url in requests if url != address and not url.startswith(("data:", "blob:"))] == []
    assert page.locator(".plot").count() >= plots
    assert page.locator(".plot:not(:has(*:is(.cartesianlayer, .polarlayer) :is(.trace, .hm)))").count() == 0, (
        "a plot is empty"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width, "the page scrolls sideways"
    return page
