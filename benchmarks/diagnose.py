"""`gaspath diagnose` as a whole process with its report: the first run, and up to ten years of one-minute rows.

The histories are simulated, with wear, washes, leaks and sensor faults in every year. The peer is TESPy, solving one
health match a row. The first run gets an empty cache on Linux and macOS.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.cycle_points import METHANE, SHEETS
from benchmarks.engine import tespy_rates
from benchmarks.inputs import write_unit
from benchmarks.measuring import parser_for, print_table
from benchmarks.processes import COLUMNS, Run, run_gaspath
from gaspath.engine.model import size_engine


def diagnose(folder: Path, env: dict[str, str] | None = None) -> Run:
    return run_gaspath("diagnose", "data.csv", "--unit", "unit.toml", "--out", "out", folder=folder, env=env)


def runs(scratch: Path, step: int, years: int, first: bool):
    hourly, fine, long = (scratch / name for name in ("hourly", "fine", "long"))
    rows = write_unit(hourly, 60)
    if first and sys.platform != "win32":
        empty = {"XDG_CACHE_HOME": str(scratch / "cache"), "HOME": str(scratch / "cache")}
        yield "A year, hourly: first run, empty cache", rows, diagnose(hourly, empty), "under 60 s"
    yield "A year, hourly", rows, min(diagnose(hourly) for _ in range(3)), "about 4 s"
    rows, spacing = write_unit(fine, step), f"{step}-minute rows"
    year = diagnose(fine)
    yield f"A year, {spacing}", rows, year, "3,000 times TESPy; 1,000 MB" * (step == 1)
    if years > 1:
        rows = write_unit(long, step, years)
        run = diagnose(long)
        growth = f"{run.seconds / year.seconds:.1f} times one year"
        yield f"{years} years, {spacing}: {growth}", rows, run, "11 times; 3,000 MB" * ((step, years) == (1, 10))


def main() -> None:
    parser = parser_for(__doc__, "no first run, and two years of ten-minute rows")
    parser.add_argument("--years", type=int, help="of the longest history; by default 10")
    parser.add_argument("--no-first-run", action="store_true")
    options = parser.parse_args()
    step, years = (10, 2) if options.quick else (1, 10)
    peer = max(tespy_rates(size_engine(SHEETS["single"], METHANE), 5 if options.quick else 15).values())
    with tempfile.TemporaryDirectory() as folder:
        found = runs(Path(folder), step, options.years or years, not (options.quick or options.no_first_run))
        print_table(
            f"Diagnosing one unit, beside TESPy's {peer:.1f} points a second (the faster of its cycle and its match)",
            ("History", "Rows", *COLUMNS, "Rows a second", "Times TESPy", "Goal"),
            ((name, n, *run, n / run.seconds, n / run.seconds / peer, goal) for name, n, run, goal in found),
        )


if __name__ == "__main__":
    main()
