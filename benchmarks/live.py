"""The cost of a new row, a late one and a replay against the history's length, and `--once` for 10,000 units."""

import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from benchmarks.fleet import FLEET
from benchmarks.measuring import cpu_seconds, parser_for, print_table
from benchmarks.processes import run_gaspath
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.live.out_folder import OutFolder
from gaspath.live.publisher import Publisher
from gaspath.live.sources.files import Files
from gaspath.live.store.store import Store
from gaspath.live.watch import WatchTiming, watch
from gaspath.live.watcher import Watcher
from gaspath.runner.diagnose import diagnose
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.named import worn_year

TIMING = WatchTiming(silence=timedelta(days=36_500))
DAY_ROWS, YEAR_ROWS = 1440, 525_600


class Cost(NamedTuple):
    update: float  # CPU seconds for one new row: read, store, diagnose, append
    report: float
    row_bytes: float


@contextmanager
def watcher_of(unit_file, feed, out):
    """One that has been polled once."""
    with closing(Store(sa.URL.create("sqlite", database=str(out / "gaspath.sqlite")), unit_file.unit.name)) as store:
        watcher = Watcher(unit_file, partial(Files, feed), store, Publisher(OutFolder(out, unit_file)), timing=TIMING)
        watcher.poll()
        yield watcher


def update_cost(unit_file, feed, out, lines):
    """The mean over these lines, fed one at a time to a watcher that is up to date."""
    with watcher_of(unit_file, feed, out) as watcher, feed.open("ab", buffering=0) as file:
        before, updates = watcher.store.position.rows, []
        for line in lines:
            file.write(line)
            updates.append(cpu_seconds(watcher.poll))
        assert watcher.store.position.rows == before + len(lines)
        report = cpu_seconds(watcher.finish)
    return Cost(np.mean(updates), report, (out / "gaspath.sqlite").stat().st_size / (before + len(lines)))


def replay_costs(weeks, repeats):
    """CPU seconds, for so many weeks of hourly rows: a row that is a day late, a whole replay, and `diagnose`."""
    history = simulate(replace(worn_year(0), hours=168 * weeks, baseline_h=336), 0)
    with tempfile.TemporaryDirectory() as scratch:
        feed, out, late = Path(scratch, "feed.csv"), Path(scratch, "out"), []
        unit_file = write_unit_and_data(scratch, history.unit, history.rows)
        lines = Path(scratch, "data.csv").read_bytes().splitlines(keepends=True)
        feed.write_bytes(b"".join(lines[: -25 * repeats]))
        watch(feed, unit_file.path, out, once=True, timing=TIMING)
        with watcher_of(unit_file, feed, out) as watcher, feed.open("ab", buffering=0) as file:
            for start in range(len(lines) - 25 * repeats, len(lines), 25):
                for line in lines[start + 1 : start + 25]:
                    file.write(line)
                    watcher.poll()
                file.write(lines[start])
                late.append(cpu_seconds(watcher.poll))
            assert watcher.store.position.rows == len(history.rows)
        replays, wholes, text = [], [], unit_file.path.read_text()
        for number in range(1, repeats + 1):  # in turn, so that both meet the same load
            unit_file.path.write_text(text.replace("pressure_ratio = 21.0", f"pressure_ratio = 21.{number}"))
            replays.append(cpu_seconds(lambda: watch(feed, unit_file.path, out, once=True, timing=TIMING)))
            wholes.append(cpu_seconds(lambda: diagnose(feed, unit_file.path, Path(scratch, "whole"))))
    return weeks, len(history.rows), 1e3 * np.median(late), min(replays), min(wholes), min(replays) / min(wholes)


def print_sizing(cost, once, csv_bytes):
    cores = once.cpu_seconds * FLEET / 3600
    rows = [
        ("`--once` each hour: CPU", f"{once.cpu_seconds:.1f} s an hour", f"{cores:.0f} cores"),
        ("`--once` each hour: memory", f"{once.peak_mb:.0f} MB", f"{cores * once.peak_mb / 1e3:.0f} GB"),
    ]
    for name, size in (("Store (SQLite)", cost.row_bytes * YEAR_ROWS), ("health.csv", csv_bytes * YEAR_ROWS)):
        rows.append((name, f"{size / 1e6:.0f} MB a year", f"{size * FLEET / 1e12:.1f} TB a year"))
    print_table("Following one-minute rows", ("", "One unit", f"{FLEET:,} units"), rows)


def main():
    quick = parser_for(__doc__).parse_args().quick
    header = ("History, weeks", "Rows", "A row a day late, ms", "Replay of all, s", "`diagnose`, s", "Ratio")
    costs = (replay_costs(weeks, 3 if quick else 7) for weeks in ((5, 52) if quick else (5, 261)))
    print_table("Late rows and replays of hourly rows, in CPU time", header, costs)
    days, updates = ((10, 40), 60) if quick else ((10, 40, 120, 360), 120)
    history = simulate(replace(worn_year(0), step_minutes=1, baseline_h=168, hours=24 * (days[-1] + 1)), 0)
    with tempfile.TemporaryDirectory() as scratch:
        feed, out = Path(scratch, "feed.csv"), Path(scratch, "out")
        unit_file = write_unit_and_data(scratch, history.unit, history.rows)
        lines, fed = Path(scratch, "data.csv").read_bytes().splitlines(keepends=True), 0
        table = []
        for length in days:
            end = length * DAY_ROWS + 1
            with feed.open("ab") as file:
                file.writelines(lines[fed:end])
            watch(feed, unit_file.path, out, once=True, timing=TIMING)
            cost, fed = update_cost(unit_file, feed, out, lines[end : end + updates]), end + updates
            table.append((length, end - 1, 1e3 * cost.update, 1e3 * cost.report))
        header = ("History, days", "Rows", "Update, ms of CPU", "Report, ms of CPU")
        print_table("The cost of one new row", header, table)
        with feed.open("ab") as file:
            file.writelines(lines[fed : fed + 60])
        once = run_gaspath("watch", "--unit", unit_file.path, "--source", feed, "--out", out, "--once")
        print_sizing(cost, once, (out / "health.csv").stat().st_size / fed)


if __name__ == "__main__":
    main()
