"""Feeds a history to a watcher in every wrong way at once, and compares the result with one `diagnose`.

Files come in any order, overlap, are newest-first or shuffled, are caught half-written, are corrected, rotated and
deleted. Meanwhile the unit file is edited, and the watcher is killed at a random statement of SQL or write of a file.
"""

import json
import os
import re
import tempfile
from collections import Counter
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import sqlalchemy as sa

from benchmarks.live_kills import check_same
from benchmarks.measuring import parser_for, print_table
from gaspath.domain.errors import InputError
from gaspath.io.unit_file.reader import read_unit
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.live.database import parse_url
from gaspath.live.out_folder import OutFolder
from gaspath.live.publisher import Publisher
from gaspath.live.sources.files import Files
from gaspath.live.store.store import Store
from gaspath.live.timing import WatchTiming
from gaspath.live.watcher import Watcher
from gaspath.runner.diagnose import diagnose
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.scenario import Leak, Scenario, Wash, Wear

SCENARIO = Scenario(
    name="GT1", hours=600, baseline_h=192, fouling=Wear(7.0), washes=(Wash(520),), leaks=(Leak(330, 60, 3.0),)
)
TIMING = WatchTiming(silence=timedelta(days=36_500))
# Each replaces a pattern of the unit file.
EDITS = {
    "wash": (r"\Z", '\n[[maintenance]]\ntime = 2025-01-22T16:00:00Z\nkind = "wash"\n'),
    "exclusion": (r"\Z", "\n[[exclude]]\nstart = 2025-01-14T00:00:00Z\nend = 2025-01-18T00:00:00Z\n"),
    "costs": (r"\Z", "\n[costs]\nfuel_per_gj = 9\n"),
    "baseline": (r"end = 2025-01-09", "end = 2025-01-10"),
    "engine": (r"pressure_ratio = 21", "pressure_ratio = 22"),
    "zone": (r"\[time\]", '[time]\nzone = "+03:00"'),
    "signal": (r"(?m)^air_flow.*", ""),
}
ROTATED = ("{}.1.csv", "{}.csv.1", "{}.csv-20250131", "{}_old.bak")


class Killed(BaseException):
    pass


class Inbox:
    """Stands for a webhook."""

    def __init__(self):
        self.events = {}

    def deliver(self, outbox, _):
        for event in outbox.unsent():
            self.events[event.id] = json.loads(event.body)
            outbox.mark_sent(event)
        return 0, []


@contextmanager
def killing(steps):
    """Raise at so many statements of SQL or writes of a receipt from now, and at all that follow."""

    def count(*_):
        nonlocal steps
        if (steps := steps - 1) < 0:
            raise Killed

    save = OutFolder._save
    sa.event.listen(sa.Engine, "before_cursor_execute", count)
    try:
        with mock.patch.object(OutFolder, "_save", lambda *given: (count(), save(*given))):
            yield
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", count)


class Trial:
    def __init__(self, history, folder, store, seed):
        self.rng, self.folder, self.url = np.random.default_rng(seed), folder, parse_url(store, "")
        self.header, *self.lines = (history / "data.csv").read_text().replace("Z,", ",").splitlines(keepends=True)
        self.source, self.out, self.unit = folder / "exports", folder / "watched", folder / "unit.toml"
        self.text, self.edits = (history / "unit.toml").read_text(), set()
        self.watcher, self.inbox, self.done = None, Inbox(), Counter()
        self.source.mkdir(parents=True)
        self.out.mkdir()
        self.unit.write_text(self.text)

    def run(self, files=6):
        edges = [0, *np.sort(self.rng.choice(np.arange(1, len(self.lines)), files - 1, False)), len(self.lines)]
        order = self.rng.permutation(files)
        if self.rng.random() < 0.7:  # else little is diagnosed before the end
            order = sorted(order, key=lambda number: edges[number] > 216)
        pending = [self.deliver(f"part{n}", max(0, edges[n] - self.rng.integers(30)), edges[n + 1]) for n in order]
        with mock.patch.object(Publisher, "_report"):  # which takes longer than all the rest
            while pending:
                if next(pending[place := self.rng.integers(min(len(pending), 2))], "over") == "over":
                    del pending[place]
                if self.rng.random() < 0.2:
                    self.edit()
                self.poll(kill=self.rng.random() < 0.3)
        self.close()
        assert self.poll() and self.watcher.finish().status == "watching", self.watcher.trouble
        self.check()
        self.close()
        return self.done

    def deliver(self, name, first, end):
        """A file's life, a step at a time."""
        rng, path = self.rng, self.source / f"{name}.csv"
        rows = rng.choice([np.arange(first, end), np.arange(first, end)[::-1], rng.permutation(range(first, end))])
        lines = [self.lines[row] for row in rows]
        if rng.random() < 0.4:  # stamped in advance, or with slips that are put right later
            slip = r"\1" + "," * self.header.count(",") if rng.random() < 0.5 else r"\1\g<2>1"
            path.write_text(self.header + "".join(re.sub("([^,]*)(.*)", slip, line, count=1) for line in lines))
            self.done["corrected"] += 1
            yield
        data = (self.header + "".join(lines + lines[: rng.integers(3)])).encode()
        for cut in (*np.sort(rng.integers(0, len(data), rng.integers(3))), len(data)):
            path.write_bytes(data[:cut])
            if cut < len(data) and rng.random() < 0.5:  # as a copy that keeps the file's date
                os.utime(path, (1e9, 1e9 + cut))
            self.done["half-written"] += int(cut < len(data))
            if cut < len(data) or rng.random() < 0.5:
                yield
        is_read = self.poll() and "signal" not in self.edits
        if is_read and rng.random() < 0.3:
            path.unlink()
            self.done["deleted"] += 1
        elif rng.random() < 0.4:
            path.rename(path.with_name(rng.choice(ROTATED).format(name)))
            self.done["rotated"] += 1

    def edit(self):
        self.edits ^= {str(self.rng.choice(list(EDITS)))}
        text = self.text
        for name in sorted(self.edits):
            text, found = re.subn(*EDITS[name], text, count=1)
            assert found, name
        self.unit.write_text(text)
        self.done["edits"] += 1

    def poll(self, kill=False):
        """Whether the source was read to its end."""
        if self.watcher is None:
            unit_file = read_unit(self.unit)
            store, folder = Store(self.url, unit_file.unit.name), Publisher(OutFolder(self.out, unit_file))
            self.watcher = Watcher(unit_file, partial(Files, self.source), store, folder, "tracker", TIMING, self.inbox)
        with suppress(InputError, Killed), killing(self.rng.integers(45) if kill else np.inf):
            self.watcher.poll()
            return not self.watcher.troubles
        self.done["kills"] += int(kill)
        self.close()
        return False

    def close(self):
        if self.watcher:
            self.watcher.store.close()
        self.watcher = None

    def check(self):
        (self.folder / "all.csv").write_text(self.header + "".join(self.lines))
        whole = diagnose(self.folder / "all.csv", self.unit, self.folder / "diagnosed")
        check_same(self.out, self.folder / "diagnosed", ids=False)
        health = whole.record.health
        stored = self.watcher.store.health.read(list(health.columns), range(2 * len(health)))
        np.testing.assert_array_equal([stored.time, stored.status], [health.time, health.status])
        np.testing.assert_allclose(*(list(h.columns.values()) for h in (stored, health)), rtol=1e-9, atol=1e-9)

        # A receiver that follows the events knows what is open, and hears nothing twice.
        is_open = {}
        for body in self.inbox.events.values():
            identity, event = body["finding"]["id"], body["event"]
            allowed = {None: ["opened"], True: ["worsened", "closed", "withdrawn"], False: ["reopened", "withdrawn"]}
            assert event in allowed[is_open.get(identity)], (identity, event)
            is_open[identity] = event in ("opened", "reopened", "worsened")
            self.done["withdrawn"] += event == "withdrawn"
        assert {name for name in is_open if is_open[name]} == {finding.id for finding in self.watcher.open_findings}


def write_history(folder):
    history = simulate(SCENARIO, 1)
    write_unit_and_data(folder, history.unit, history.rows)
    return folder


def main():
    parser = parser_for(__doc__, "5 trials, not 100")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--seed", type=int, default=100, help="of the first trial")
    parser.add_argument("--store", help="the URL of a database that holds none of the units trial-SEED")
    given = parser.parse_args()
    trials, done = given.trials or (5 if given.quick else 100), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        history = write_history(Path(scratch, "history"))
        for seed in range(given.seed, given.seed + trials):
            trial = Trial(history, Path(scratch, str(seed)), given.store or f"sqlite:///{scratch}/store.sqlite", seed)
            trial.unit.write_text(text := trial.text.replace('"GT1"', f'"trial-{seed}"'))
            trial.text = text
            with closing(trial):
                try:
                    done += trial.run()
                except AssertionError as error:
                    error.add_note(f"The seed was {seed}.")
                    raise
    header = ("Trials", *map(str.capitalize, sorted(done)), "Same as `diagnose`")
    print_table("A history that comes in disorder", header, [(trials, *(done[name] for name in sorted(done)), "yes")])


if __name__ == "__main__":
    main()
