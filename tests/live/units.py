"""A short simulated history in which findings open, worsen and close, and a watcher to run on it."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from gaspath.domain.unit import Costs
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.live.watch import WatchTiming, watch
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.scenario import Leak, Scenario, Stop, Wash, Wear

HEALTHY = Scenario(name="GT1", hours=900, baseline_h=336)
EVENTFUL = replace(HEALTHY, fouling=Wear(5.0), washes=(Wash(790),), stops=(Stop(780, 12),), leaks=(Leak(520, 60, 3.0),))


def write_unit(folder, scenario=EVENTFUL, fuel_price=8.0, seed=1):
    """Write unit.toml and data.csv."""
    history = simulate(scenario, seed)
    write_unit_and_data(folder, replace(history.unit, costs=Costs("USD", fuel_price)), history.rows)
    return folder


ANY_AGE = WatchTiming(timedelta(milliseconds=200), silence=timedelta(days=36_500))


def eventually(found):
    """Wait until a function gives something true, and return that."""
    deadline = time.monotonic() + 180
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def watching(source, unit, out, **options):
    """Run a watcher in a thread. Yields a function that waits until watch.json shows the given values."""
    stop, timing = threading.Event(), WatchTiming(timedelta(milliseconds=50), silence=timedelta(days=36_500))

    def until(detail="", **wanted):
        deadline, standing = time.monotonic() + 90, {}
        while not (wanted.items() <= standing.items() and detail in standing.get("detail", "")):
            assert not running.done(), running.result()
            assert time.monotonic() < deadline, standing
            time.sleep(0.02)
            standing = json.loads((out / "watch.json").read_text()) if (out / "watch.json").exists() else {}
        return standing

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(watch, source, unit, out, timing=timing, stop=stop, **options)
        try:
            yield until
        finally:
            stop.set()
        running.result()
