"""The files that a diagnosis writes: health.csv, findings.json and summary.json (docs/outputs.md)."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import date, datetime, time, timedelta, timezone
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from gaspath.advice.record import take
from gaspath.advice.summary import Summary
from gaspath.domain.arrays import IntArray
from gaspath.domain.clock import DAY
from gaspath.domain.findings import Finding
from gaspath.domain.health import LEVELS, VOTED, Health, Status
from gaspath.io.output import spreadsheet_safe, write_json
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.zones import zone_named
from gaspath.report.local_time import wall_clock

FORMAT = 1
_STATUSES = pl.Enum([status.name.lower() for status in Status])
_ROWS_AT_ONCE = 100_000
_FEWEST_ROWS = 20_000  # that repay the search for repeats
_SELDOM = 0.1  # share of the rows in which a column changes


def health_frame(health: Health, unit_file: UnitFile) -> pl.DataFrame:
    """The columns of health.csv, with times in UTC, expected values in the plant's units, and null for unknown."""
    columns = [
        pl.Series("time", health.time).cast(pl.Datetime("us", "UTC")),
        pl.Series("status", _STATUSES.categories, _STATUSES).gather(health.status),
    ]
    barometer = health.columns.get("ambient_pressure_expected")
    for name in sorted(health.columns, key=_place):
        values, signal = health.columns[name], name.removesuffix("_expected").removesuffix(VOTED)
        if signal != name:
            if signal not in unit_file.unit.signals:
                continue
            values = unit_file.from_si(signal, values, barometer)
        column = pl.Series(name, values, nan_to_null=True)
        if name.endswith("_level"):
            column = pl.Series(name, LEVELS, pl.Enum(LEVELS)).gather(column.cast(pl.UInt8))
        columns.append(column)
    return pl.DataFrame(columns)


def append_health(file: BinaryIO, health: Health, unit_file: UnitFile, header: bool = True) -> None:
    """Some rows of health.csv."""
    frame = health_frame(health, unit_file).drop("time")
    if header:
        spreadsheet_safe(pl.DataFrame(schema=["time", *frame.columns])).write_csv(file)
    cells = _with_repeats_spelt(frame).insert_column(0, stamps(health.time, unit_file.unit.zone))
    _shortened(cells).write_csv(file, include_header=False, quote_style="never")  # no cell holds a user's text


def _shortened(frame: pl.DataFrame) -> pl.DataFrame:
    """Single precision holds more digits than any sensor has, and is written in half the time."""
    fine = pl.selectors.float() & pl.selectors.matches("_pct$|^network_")
    return frame.with_columns(fine.round(4).replace(-0.0, 0.0)).cast({pl.Float64: pl.Float32})


def _with_repeats_spelt(frame: pl.DataFrame) -> pl.DataFrame:
    """Neighbouring columns that seldom change become one column of CSV text, which is spelt once for each change.

    Most estimates hold for an hour, and spelling numbers is most of the work of writing them.
    """
    if len(frame) < _FEWEST_ROWS:
        return frame
    changes = frame.select(pl.all().ne_missing(pl.all().shift()))
    parts = []
    for seldom, group in groupby(frame.columns, lambda name: changes[name].sum() < _SELDOM * len(frame)):
        part = frame[list(group)]
        if seldom and part.width > 1:
            firsts = changes[part.columns].max_horizontal().scatter(0, True)
            text = _shortened(part.filter(firsts)).write_csv(include_header=False)
            part = pl.Series(part.columns[0], text.splitlines()).gather(firsts.cum_sum() - 1).to_frame()
        parts += part.get_columns()
    return pl.DataFrame(parts)


def write_health(path: Path, health: Health, unit_file: UnitFile) -> None:
    """A piece at a time, so that years of rows need no second copy in memory."""
    with path.open("wb") as file:
        for start in range(0, len(health), _ROWS_AT_ONCE):
            append_health(file, take(health, slice(start, start + _ROWS_AT_ONCE)), unit_file, header=start == 0)


def write_findings(path: Path, findings: Iterable[Finding], unit_file: UnitFile) -> None:
    listed = [finding_data(finding, unit_file.unit.zone) for finding in findings]
    write_json(path, {"format": FORMAT, "unit": unit_file.unit.name, "findings": listed})


def write_summary(path: Path, summary: Summary, data: dict[str, Any], zone: str) -> None:
    write_json(path, plain_data({"format": FORMAT, **asdict(summary), **data}, zone))


def finding_data(finding: Finding, zone: str = "UTC") -> dict[str, Any]:
    """One entry of findings.json."""
    return {key: plain_data(value, zone) for key, value in asdict(finding).items()}


def _place(column: str) -> int:
    """What an engineer looks for comes first."""
    starts = ("fouling", "erosion", "power_turbine_erosion", "bleed_leak", "extra_fuel", "corrected", "base_load")
    first = next((place for place, start in enumerate(starts) if column.startswith(start)), len(starts))
    return first + 10 * column.endswith("_expected") + 20 * column.startswith("network_")


def stamps(moments: IntArray, zone: str) -> pl.Series:
    local = wall_clock(moments, zone)
    days, times = np.divmod(local, DAY)
    dates = _spelt(days, lambda day: day.cast(pl.Date).cast(pl.String))
    clocks = _spelt(times, lambda since: since.cast(pl.Datetime("us")).dt.strftime("T%H:%M:%S%.f"))
    return (dates + clocks + _spelt(local - moments, _offset_labels)).alias("time")


def _spelt(values: IntArray, spell: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Each distinct value is spelt only once."""
    distinct = pl.Series(values).unique().sort()
    return spell(distinct).gather(distinct.to_numpy().searchsorted(values))


def _offset_labels(offsets: pl.Series) -> pl.Series:
    labels = [time(tzinfo=timezone(timedelta(microseconds=offset))).isoformat()[8:] for offset in offsets]
    return pl.Series(labels, dtype=pl.String)


def plain_data(value: Any, zone: str) -> Any:
    """As JSON holds it: times in the plant's zone, six digits, and null for what is not a number."""
    if isinstance(value, dict):
        return {key: plain_data(item, zone) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item, zone) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(zone_named(zone)).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return str(value) if isinstance(value, str) else value
