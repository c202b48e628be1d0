"""A served fleet under one-minute rows, and how soon a wash that is logged a year back shows its effect.

The real command runs in a process of its own and is measured from outside. To fit in five minutes, one unit's history
is read and then copied within the store; what a first reading costs is measured by the part `history`.
"""

import math
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import numpy as np
import psutil
import requests

from benchmarks.measuring import parser_for, print_table
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.live.store.schema import HISTORY, SERVED
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.named import worn_year

PAST_WEEKS, PAST_MINUTES = 8, 360  # of each unit of the fleet: hourly rows, and then one-minute rows
BASELINE_HOURS = 336
SETTLED_SECONDS = 70  # since any unit's last poll: the interval, and a little
MINUTE = timedelta(minutes=1)


class Effect(NamedTuple):
    """Of logging a wash. Seconds count from the post."""

    first_page: float
    is_shown: str  # whether that page has the wash, and the week after it as the whole replay leaves it
    whole: float  # until a page that holds the whole replay
    cpu: float


EFFECT = ("First page, s", "It has the wash and its week", "Whole replay shown, s", "The same, s of CPU")


class Server:
    def __init__(self, process, address, root):
        self.process, self.address, self.store = process, address, root / ".gaspath" / "gaspath.sqlite"
        self.client, self.peak_mb = requests.Session(), 0.0
        self.client.trust_env, self.log = False, root.parent / "serve.log"

    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    def memory_mb(self):
        return self.process.memory_info().rss / 1e6

    def get(self, path):
        """The page, and the seconds that it took."""
        start = time.perf_counter()
        reply = self.client.get(self.address + path, timeout=300)
        reply.raise_for_status()
        return reply.text, time.perf_counter() - start

    def query(self, text):
        with closing(sqlite3.connect(f"{self.store.as_uri()}?mode=ro", uri=True, timeout=60)) as connection:
            return connection.execute(text).fetchone()

    def until_diagnosed(self, units):
        while self.query("SELECT count(*) FROM gaspath_served WHERE json_extract(overview, '$.rows') > 0")[0] < units:
            assert self.process.poll() is None, "the server has ended"
            time.sleep(0.25)

    def log_wash(self, when):
        """On the unit "year", as its page does it: post, load the page, and load it again when there is news."""
        week = "SELECT total(fouling_sd_pct) FROM gaspath_health WHERE unit = 'year' AND time BETWEEN '{}' AND '{}'"
        week = week.format(when.date(), when.date() + timedelta(days=7))
        before, start, cpu = self.query(week), time.perf_counter(), self.cpu_seconds()
        form = {"kind": "wash", "time": when.isoformat()}
        self.client.post(f"{self.address}units/year/maintenance", form, allow_redirects=False).raise_for_status()
        meanwhile, state, page = self.query(week), self.get("units/year/state")[0], self.get("units/year/")[0]
        first, is_marked = time.perf_counter() - start, "(logged" in page
        while 'id="behind"' in page or 'id="cause"' in page:
            while (news := self.get("units/year/state")[0]) == state:
                time.sleep(0.5)
            state, page = news, self.get("units/year/")[0]
        is_shown = is_marked and before != meanwhile == self.query(week)
        return Effect(first, "yes" if is_shown else "no", time.perf_counter() - start, self.cpu_seconds() - cpu)


@contextmanager
def serving(root):
    command = [sys.executable, "-m", "gaspath", "serve", str(root), "--port", "0"]
    with (root.parent / "serve.log").open("w") as log:
        process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        server, done = Server(process, re.search(r"http://\S+", process.stdout.readline())[0], root), Event()

        def watch_memory():
            while not done.wait(0.05):
                server.peak_mb = max(server.peak_mb, server.memory_mb())

        (watcher := Thread(target=watch_memory)).start()
        try:
            yield server
        finally:
            done.set()
            watcher.join()
            process.terminate()
            process.wait()


def write_year(folder, step_minutes):
    """A baseline, and a year after it that ends now. Returns a time just after the baseline."""
    hours = BASELINE_HOURS + 8760
    start = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(hours=hours)
    scenario = replace(worn_year(0), start=start, hours=hours, step_minutes=step_minutes, baseline_h=BASELINE_HOURS)
    history = simulate(scenario, 0)
    write_unit_and_data(folder, replace(history.unit, name=folder.name), history.rows)
    return start + timedelta(hours=BASELINE_HOURS + 1)


def write_model(folder):
    """The unit that the fleet is copied from. Returns the time of its next row, and the rows that are to come."""
    now, hourly = datetime.now(UTC).replace(second=0, microsecond=0), 60 * 168 * PAST_WEEKS
    past = hourly + PAST_MINUTES
    scenario = replace(worn_year(0), start=now - past * MINUTE, hours=past / 60 + 3, step_minutes=1)
    history = simulate(replace(scenario, baseline_h=BASELINE_HOURS), 0)
    write_unit_and_data(folder, history.unit, history.rows)
    header, *lines = (folder / "data.csv").read_bytes().splitlines(keepends=True)
    (folder / "data.csv").write_bytes(b"".join([header, *lines[:hourly:60], *lines[hourly:past]]))
    return now, lines[past:]


def copy_model(root, store, folders):
    """Units of one name are kept in the store as "name (folder)"."""
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        (name,) = connection.execute("SELECT unit FROM gaspath_served WHERE folder = ?", folders[:1]).fetchone()
        for table in (*HISTORY, SERVED):
            names = [row[1] for row in connection.execute(f"PRAGMA table_info({table.name})")]
            own = {"unit": ":unit", "folder": ":folder", "page": "NULL"}
            columns = ", ".join(own.get(column, f'"{column}"') for column in names)
            connection.execute(f"CREATE TEMP TABLE model AS SELECT * FROM {table.name} WHERE unit = ?", [name])
            copies = ({"unit": f"{name} ({folder})", "folder": folder} for folder in folders[1:])
            connection.executemany(f"INSERT INTO {table.name} SELECT {columns} FROM model", copies)
            connection.execute("DROP TABLE model")
        connection.commit()
    for folder in folders[1:]:
        shutil.copytree(root / folders[0], root / folder)


class Plant(Thread):
    """Appends a row a minute to each unit's file, the units in turn throughout the minute."""

    def __init__(self, files, first, lines):
        super().__init__(daemon=True)
        self.files, self.first, self.lines, self.written = files, first.timestamp(), lines, 0
        self.stop = Event()

    def run(self):
        while not self.stop.wait(self.first + 60 * self.written / len(self.files) - time.time()):
            minute, unit = divmod(self.written, len(self.files))
            with self.files[unit].open("ab") as file:
                file.write(self.lines[minute])
            self.written += 1


def oldest(server, times):
    """The age in seconds of the oldest of the fleet's units' times."""
    (text,) = server.query(f"SELECT min({times}) FROM gaspath_units u WHERE unit <> 'year'")
    return (datetime.now(UTC) - datetime.fromisoformat(text).replace(tzinfo=UTC)).total_seconds()


def measure_start(server, began):
    """Until every unit has been taken up from the store, and the polls that fell due meanwhile are done."""
    inbox, settled_by = [], math.inf
    while (age := oldest(server, "checked")) > (passed := time.time() - began) or age > SETTLED_SECONDS:
        settled_by = settled_by if age > passed else min(settled_by, passed + 60)  # a busy machine may never settle
        if passed > settled_by:
            break
        inbox.append(server.get("")[1])
        time.sleep(1)
    return [
        ("Start, until every unit is up to date: s, and s of CPU", f"{passed:.0f}, {server.cpu_seconds():.0f}"),
        ("Inbox during the start: longest, s", max(inbox, default=math.nan)),
    ]


def measure_running(server, plant, minutes):
    stored = "SELECT sum(strftime('%s', last_data)) / 60 FROM gaspath_units WHERE unit <> 'year'"
    began, cpu, rows, written = time.perf_counter(), server.cpu_seconds(), server.query(stored)[0], plant.written
    inbox, polls, diagnoses = [], [], []
    while (seconds := time.perf_counter() - began) < 60 * minutes:
        inbox.append(server.get("")[1])
        polls.append(oldest(server, "checked"))
        diagnoses.append(oldest(server, "(SELECT max(time) FROM gaspath_health WHERE unit = u.unit)"))
        time.sleep(1)
    cpu, rows, written = server.cpu_seconds() - cpu, server.query(stored)[0] - rows, plant.written - written
    return [
        (f"Rows written in {seconds:.0f} s, and rows stored meanwhile", f"{written:,}, {rows:,}"),
        ("CPU, cores", cpu / seconds),
        ("CPU for each row stored, with the inbox asked for each second, ms", 1e3 * cpu / max(rows, 1)),
        ("Longest time since any unit's last poll, s", max(polls)),
        ("Greatest age of any unit's newest diagnosed row, s", max(diagnoses)),
        ("Inbox: median and longest, s", f"{np.median(inbox):.3f}, {max(inbox):.3f}"),
    ]


def fleet(root, units, minutes):
    folders = [f"unit-{number:05}" for number in range(units)]
    wash, (first, lines) = write_year(root / "year", 60), write_model(root / folders[0])
    with serving(root) as server:
        server.until_diagnosed(2)
    copy_model(root, server.store, folders)
    plant, began = Plant([root / folder / "data.csv" for folder in folders], first, lines), time.time()
    plant.start()
    with serving(root) as server:
        figures = [*measure_start(server, began), *measure_running(server, plant, minutes)]
        effect = zip(EFFECT, server.log_wash(wash), strict=True)
        figures += [
            *((f"A wash a year of hourly rows back. {name}", value) for name, value in effect),
            ("A unit's page, s", server.get(f"units/{folders[-1]}/")[1]),
            ("Units not `watching`", server.query("SELECT count(*) FROM gaspath_units WHERE status <> 'watching'")[0]),
            ("Memory at the end, and its peak, MB", f"{server.memory_mb():,.0f}, {server.peak_mb:,.0f}"),
            ("The server had to compile", "yes" if "Compiling" in server.log.read_text() else "no"),
        ]
    plant.stop.set()
    print_table(f"{units:,} units, each with a row a minute", ("", "Measured"), figures)


def history(root, step_minutes):
    wash = write_year(root / "year", step_minutes)
    with serving(root) as server:
        cpu = server.cpu_seconds()
        server.until_diagnosed(1)
        reading, rows = server.cpu_seconds() - cpu, server.query("SELECT rows_diagnosed FROM gaspath_units")[0]
        page = min(server.get("units/year/")[1] for _ in range(2))
        day = 1000 * (wash.timestamp() + 100 * 86_400)
        zoom = server.get(f"units/year/detail?from={day}&to={day + 86_400_000}")[1]
        effect = server.log_wash(wash)
    return step_minutes, rows, reading, server.store.stat().st_size / 1e6, page, zoom, *effect, server.peak_mb


def main():
    parser = parser_for(__doc__, "50 units for one minute; rows every ten minutes")
    parser.add_argument("--part", choices=("fleet", "history"), help="by default both")
    parser.add_argument("--units", type=int, default=1000)
    parser.add_argument("--minutes", type=int, default=2, help="of measuring; whole ones, as polls come in bursts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.part != "history":
            fleet(Path(scratch, "fleet"), *((50, 1) if options.quick else (options.units, options.minutes)))
        if options.part != "fleet":
            header = (
                "Step, min", "Rows", "First reading, s of CPU", "Store, MB", "Page, s", "Zoom to a day, s",
                *EFFECT, "Peak, MB",
            )  # fmt: skip
            steps = (60, 10) if options.quick else (60, 10, 1)
            print_table(
                "One unit with a year of rows, and a wash logged at their start",
                header,
                (history(Path(scratch, str(n)), n) for n in steps),
            )


if __name__ == "__main__":
    main()
