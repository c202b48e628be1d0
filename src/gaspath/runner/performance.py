"""Tests a unit's performance in one period."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from gaspath.advice.record import Record
from gaspath.diagnosis.fold import calibrate
from gaspath.diagnosis.preparation.screening import within
from gaspath.domain.clock import HOUR, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Period, Unit
from gaspath.io.ingest.exports import read_rows
from gaspath.io.output import replacing, write_text
from gaspath.io.results.performance import points_frame, write_comparison, write_timed
from gaspath.io.source import PathName, Source, files_of
from gaspath.io.unit_file.reader import read_unit
from gaspath.performance.comparison import compare
from gaspath.performance.readings import NEIGHBOURHOOD, Readings, bare_readings, diagnosed_readings
from gaspath.performance.results import Comparison
from gaspath.report.performance import performance_page
from gaspath.runner.compiling import compile_notice
from gaspath.runner.diagnose import Progress, When, baseline_rows, fold

_STAND_IN = timedelta(days=14)  # on either side of the first period's start, for a unit without a baseline
_FEWEST_HOURS = 120  # in which a unit's control limits show


@dataclass(frozen=True, repr=False)
class PerformanceTest:
    """A period's corrected performance, against another period, the guarantee or the data sheet."""

    unit: Unit
    result: Comparison
    inputs: tuple[Path, ...] = ()  # the files that were read, which no result may replace
    origin: datetime | None = None  # for rows without stamps: hour 0

    @property
    def points(self) -> pl.DataFrame:
        """The table of points.csv, with times in UTC."""
        return points_frame(self.result)

    def html(self) -> str:
        return performance_page(self.unit, self.result, origin=self.origin)

    def write(self, out: PathName) -> None:
        """Replace performance.json, points.csv and report.html in a folder: all of them, or none."""
        with replacing(out, self.inputs) as folder:
            write_comparison(folder / "performance.json", self.unit, self.result)
            write_timed(folder / "points.csv", self.points, self.unit.zone)
            write_text(folder / "report.html", self.html())

    def __repr__(self) -> str:
        return f"<PerformanceTest of {self.unit.name} against the {self.result.compared_with}>"


def measure_performance(
    data: Source,
    unit: PathName,
    period: tuple[When, When],
    against: tuple[When, When] | None = None,
    out: PathName | None = None,
    *,
    progress: Progress | None = None,
) -> PerformanceTest:
    """Correct a period's stable base-load rows to stated conditions, and compare them.

    Parameters
    ----------
    data, unit, progress
        As for `diagnose`. A handful of rows will do, and the unit file needs no baseline.
    period
        From its start up to its end. A time without an offset is in the unit file's zone, and a date is its midnight.
    against
        Another period. Without it, the unit file's guarantee is taken, or else its data sheet.
    out
        A folder for performance.json, points.csv and report.html. Without it nothing is written.
    """
    unit_file = read_unit(unit, needs_baseline=False)
    tested, other = unit_file.period(*period, "period"), against and unit_file.period(*against, "against")
    with compile_notice():
        rows, reading = read_rows(data, unit_file)
        result = compare_periods(unit_file.unit, rows, tested, other, progress, reading.notes)
    test = PerformanceTest(unit_file.unit, result, tuple(files_of(data, unit)), unit_file.hour_zero(int(rows.time[0])))
    if out is not None:
        test.write(out)
    return test


def compare_periods(
    unit: Unit, rows: Rows, tested: Period, other: Period | None, progress: Progress | None, notes: Sequence[str] = ()
) -> Comparison:
    """The test itself, on rows that have been read. `notes` are those of the reading."""
    readings, more = _readings(unit, rows, [tested, *([other] if other else [])], progress)
    result = compare(unit, readings, rows.time, tested, other)
    return replace(result, notes=[*result.notes, *notes, *more])


def last_needed(baseline: Period, periods: Sequence[Period]) -> int:
    """No row from this time on bears on a test of these periods."""
    return max(to_micros(baseline.end), *(to_micros(period.end) + NEIGHBOURHOOD for period in periods))


def _readings(
    unit: Unit, rows: Rows, periods: Sequence[Period], progress: Progress | None
) -> tuple[Readings, tuple[str, ...]]:
    """From a diagnosis, with the unit's baseline or else the weeks round the test. Failing both, from the bare rows."""
    if "power" not in unit.signals:
        raise InputError(f"{unit.name}: a performance test needs the power. Add it to [signals].")
    first = min(period.start for period in periods)
    for baseline in (unit.baseline, Period(first - _STAND_IN, first + _STAND_IN)):
        trial = replace(unit, baseline=baseline)
        if (
            baseline is not unit.baseline
            and len(np.unique(rows.time[within(baseline, rows.time)] // HOUR)) < _FEWEST_HOURS
        ):
            continue
        with suppress(InputError):  # too few of its rows are steady
            state = calibrate(trial, baseline_rows(trial, rows))
            needed = rows[: int(np.searchsorted(rows.time, last_needed(baseline, periods)))]
            _, health, findings = fold(state, needed, progress)
            record = Record(trial, state.calibration, needed, health, findings)
            return diagnosed_readings(record, periods), state.calibration.notes
    return bare_readings(unit, rows), ()
