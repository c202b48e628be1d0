"""How soon a five-year report can be used in Chromium: hourly rows of a simulated unit with wear, washes and faults.

CPU time is that of the page's main thread, which other programs do not add to.
"""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import gaspath
from benchmarks.inputs import write_unit
from benchmarks.measuring import parser_for, print_table

# Each step: what is done, and what is then waited for.
STEPS = {
    "The verdict and the findings are shown": ("", "document.querySelector('.finding')"),
    "The first plot is drawn": ("", "document.querySelector('.plot .trace')"),
    "Every plot is drawn": ("", "document.body.dataset.drawn"),
    "A click on a finding shows its first plot": (
        "document.querySelector('#earlier .finding summary').click()",
        "document.querySelector('.copies .trace')",
    ),
}


def opened(browser: Browser, report: Path) -> list[tuple[float, float]]:
    """CPU and wall seconds for each step, since the opening or the click."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    session, start, times = page.context.new_cdp_session(page), (0.0, time.perf_counter()), []
    page.goto(report.as_uri(), wait_until="commit")
    session.send("Performance.enable")

    def now() -> tuple[float, float]:
        metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
        return metrics["ThreadTime"], time.perf_counter()

    for action, done in STEPS.values():
        if action:
            start = now()
            page.evaluate(action)
        page.wait_for_function(f"() => {done}", timeout=300_000)
        times.append(tuple(end - first for first, end in zip(start, now(), strict=True)))
    page.close()
    return times


def main() -> None:
    parser = parser_for(__doc__, "one year")
    parser.add_argument("--report", type=Path, help="time this unit's report instead")
    options = parser.parse_args()
    if (program := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        print("Skipped: there is no Chromium on the PATH.")
        return
    with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
        folder, report = Path(name), options.report
        if report is None:
            write_unit(folder, 60, 1 if options.quick else 5)
            gaspath.diagnose(folder / "data.csv", folder / "unit.toml", folder / "out")
            report = folder / "out" / "report.html"
        with driver.chromium.launch(executable_path=program) as browser:
            runs = [opened(browser, report.resolve()) for _ in range(3)]
        rows = [(step, *map(min, zip(*times, strict=True))) for step, *times in zip(STEPS, *runs, strict=True)]
        print_table(
            f"A report of {report.stat().st_size / 1e6:.1f} MB, best of three", ("Step", "CPU, s", "Wall, s"), rows
        )


if __name__ == "__main__":
    main()
