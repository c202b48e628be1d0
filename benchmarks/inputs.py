"""Generated inputs of any size. Their seed is one that no test or study uses, so nothing was tuned to them."""

import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from gaspath.domain.clock import DAY, SECOND
from gaspath.io.unit_file.writer import write_unit_and_data
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.named import faulty_year
from gaspath.simulation.histories.scenario import Scenario

SEED = 90_210
_YEAR_H = 8760
_START = 1_735_689_600 * SECOND
_DISTINCT_UNITS = 10


def faulty_years(years: int, seed: int = SEED) -> Scenario:
    """Each year has its own stops, washes, leaks and sensor faults. One year's erosion is spread over them all."""
    each = [faulty_year(seed + year) for year in range(years)]

    def joined(events: str, time: str) -> tuple:
        return tuple(
            replace(event, **{time: getattr(event, time) + year * _YEAR_H})
            for year, scenario in enumerate(each)
            for event in getattr(scenario, events)
        )

    times = {"stops": "start_h", "washes": "at_h", "leaks": "start_h", "sensor_faults": "start_h"}
    # At its own pace it would pass 20 % in ten years, with which no engine is run.
    erosion = replace(each[0].erosion, pct_per_1000h=each[0].erosion.pct_per_1000h / years)
    return replace(
        each[0],
        hours=years * _YEAR_H,
        erosion=erosion,
        **{events: joined(events, time) for events, time in times.items()},
    )


def write_unit(folder: Path, step_minutes: float, years: float = 1, seed: int = SEED) -> int:
    """Write data.csv and unit.toml, and count the rows."""
    scenario = replace(faulty_years(math.ceil(years), seed), hours=years * _YEAR_H, step_minutes=step_minutes)
    history = simulate(scenario, seed)
    write_unit_and_data(folder, history.unit, history.rows)
    return len(history.rows)


def write_weather(folder: Path, rows: int) -> None:
    """weather.csv: the weather of the last rows of data.csv, as a forecast of the time that follows them."""
    columns = ["time", "ambient_temperature", "ambient_pressure", "relative_humidity"]
    weather = pl.read_csv(folder / "data.csv", columns=columns, try_parse_dates=True).tail(rows + 1)
    later = pl.col("time") + (pl.col("time").last() - pl.col("time").first())
    weather.with_columns(later).tail(rows).write_csv(folder / "weather.csv")


def write_database(folder: Path) -> None:
    """data.sqlite: data.csv as the table `historian`, with an index on its times."""
    rows = pl.read_csv(folder / "data.csv")
    with closing(sqlite3.connect(folder / "data.sqlite")) as database, database:
        database.execute(f"CREATE TABLE historian ({', '.join(rows.columns)}, PRIMARY KEY (time))")
        database.executemany(f"INSERT INTO historian VALUES ({', '.join('?' * rows.width)})", rows.iter_rows())


def write_fleet(folder: Path, units: int, step_minutes: float = 60, years: float = 1) -> Path:
    """Units beyond the first ten are copies."""
    for number in range(units):
        if number < _DISTINCT_UNITS:
            write_unit(folder / f"unit-{number}", step_minutes, years, SEED + number)
        else:
            shutil.copytree(folder / f"unit-{number % _DISTINCT_UNITS}", folder / f"unit-{number}")
    return folder


def emissions_table(rows: int) -> pl.DataFrame:
    """Nine related columns, and a `target` that is a noisy, curved function of what drives them."""
    random = np.random.default_rng(SEED)
    mixing, drivers = random.normal(size=(4, 9)), random.normal(size=(rows, 4))
    inputs = drivers @ mixing + random.normal(0, 0.1, (rows, 9))
    load, heat, damp, _ = drivers.T
    target = 60 + 8 * np.tanh(load) + 3 * np.sin(1.5 * heat) + 2 * load * damp + random.normal(0, 1, rows)
    return pl.DataFrame(inputs.round(4), [f"x{number}" for number in range(9)]).with_columns(target=target.round(3))


def write_journal(path: Path, lines: int) -> None:
    """Some 2,000 alarms, a few far commoner than the rest, that come in bursts."""
    random, count = np.random.default_rng(SEED), lines // 2
    on = _START + np.cumsum(random.lognormal(3.2, 2, count) * SECOND).astype(np.int64)
    _write_alarms(path, on, random.zipf(1.3, count) % 2000, random.lognormal(3, 1.5, count))


def write_floods(folder: Path, count: int) -> None:
    """floods.csv and labels.csv: a flood a day from 10 causes, each with 20 of 60 alarms at its own delays."""
    random = np.random.default_rng(SEED)
    alarms = np.array([random.permutation(60)[:20] for _ in range(10)])
    delays = np.cumsum(random.exponential(20, alarms.shape), axis=1)
    cause, start = np.arange(count) % 10, _START + DAY * np.arange(count)
    on = start[:, None] + (delays[cause] * random.lognormal(0, 0.2, (count, 20)) * SECOND).astype(np.int64)
    comes = random.random(on.shape) < 0.85
    _write_alarms(folder / "floods.csv", on[comes], alarms[cause][comes], np.full(comes.sum(), 3600.0))
    labels = pl.DataFrame({"start": start, "end": start + 1800 * SECOND, "cause": [f"cause {c}" for c in cause]})
    labels.with_columns(pl.col("start", "end").cast(pl.Datetime("us", "UTC"))).write_csv(folder / "labels.csv")


def _write_alarms(path: Path, on: np.ndarray, tags: np.ndarray, seconds: np.ndarray) -> None:
    time, states = np.r_[on, on + (seconds * SECOND).astype(np.int64)], ["active"] * len(on) + ["cleared"] * len(on)
    pl.DataFrame({"time": time, "tag": np.tile(tags, 2), "state": states}).sort("time").with_columns(
        time=pl.col("time").cast(pl.Datetime("us", "UTC")),
        tag=pl.format("GT1.PT{}_HI", "tag"),
        description=pl.format("Pressure transmitter {} above its limit", "tag"),
    ).write_csv(path)
