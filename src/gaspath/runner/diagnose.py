"""Diagnoses one unit from its exports."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl

from gaspath.advice.losses import with_extra_fuel
from gaspath.advice.record import Record, take
from gaspath.advice.summary import Advice, Summary, advise
from gaspath.diagnosis.fold import FoldState, Method, calibrate, step
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Finding
from gaspath.domain.health import Health, Status
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Unit
from gaspath.io.ingest.exports import read_rows
from gaspath.io.ingest.reading import Reading
from gaspath.io.output import replacing, write_bytes
from gaspath.io.results.diagnosis import health_frame, write_findings, write_health, write_summary
from gaspath.io.source import PathName, Source, files_of
from gaspath.io.unit_file.reader import UnitFile, read_unit
from gaspath.performance.months import Month, by_month
from gaspath.performance.work import WorkTest, work_tests
from gaspath.report.answers import Answer, answers
from gaspath.report.local_time import Clock, wall_clock
from gaspath.report.unit import unit_page
from gaspath.runner.compiling import compile_notice

Progress = Callable[[int, int], None]
When = str | date  # or a datetime
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What was found in one unit's rows."""

    unit_file: UnitFile
    record: Record
    reading: Reading = field(default_factory=Reading)
    method: str = "tracker"
    silence: str | None = None  # a sentence that says that a live feed has stopped
    row_counts: dict[str, int] | None = None  # by status, where the record holds only some of the rows
    inputs: tuple[Path, ...] = ()  # the files that were read, which no result may replace
    fleet_link: str = ""  # from the report to its fleet's index
    whole: Record | None = None  # for a report on a period: the record with the rows before it too
    workbook: bool = False  # whether `write` adds workbook.xlsx, and the report a table by month

    @cached_property
    def health(self) -> pl.DataFrame:
        """The table of health.csv, with times in UTC."""
        return health_frame(self.record.health, self.unit_file)

    @property
    def findings(self) -> list[Finding]:
        """Oldest first."""
        return sorted(self.record.findings, key=lambda finding: (finding.start, finding.id))

    @property
    def summary(self) -> Summary:
        return self._advice.summary

    @cached_property
    def months(self) -> list[Month]:
        """By the calendar of the unit's zone."""
        whole, time = self.whole or self.record, self.record.health.time
        before = whole.health.status[: whole.index(int(time[0]))][-1:]
        return by_month(self.record, wall_clock(time, self.record.unit.zone), Status.STOPPED not in before)

    @cached_property
    def work_tests(self) -> list[WorkTest]:
        """Performance before and after each wash, filter change and overhaul."""
        return work_tests(self.whole or self.record, self.summary.upkeep, int(self.record.health.time[0]))

    @property
    def clock(self) -> Clock:
        """How the report and the terminal say times."""
        return Clock(self.record.unit.zone, self.unit_file.hour_zero(int((self.whole or self.record).health.time[0])))

    def answers(self) -> list[Answer]:
        """The summary in words, as at the top of the report."""
        return answers(self.record, self.summary, self.unit_file, self.clock)

    def html(self, template: str | jinja2.Template = "unit.html", **more: Any) -> str:
        """The report; or a template that extends it, with `more` in its context."""
        return self._page(template, **more).decode()

    def write(self, out: PathName) -> None:
        """Replace health.csv, findings.json, summary.json and report.html in a folder: all of them, or none."""
        with replacing(out, self.inputs) as folder, ThreadPoolExecutor(1) as beside:
            table = beside.submit(write_health, folder / "health.csv", self.record.health, self.unit_file)
            self.write_reports(folder)
            if self.workbook:
                from gaspath.io.results.workbook import write_workbook  # XlsxWriter is slow to import

                write_workbook(folder / "workbook.xlsx", self.record, self.unit_file, self.months, self.work_tests)
            table.result()

    def write_reports(self, folder: Path) -> None:
        """All but health.csv, to which a live feed appends."""
        write_findings(folder / "findings.json", self.findings, self.unit_file)
        write_summary(folder / "summary.json", self.summary, self._account(), self.record.unit.zone)
        write_bytes(folder / "report.html", self._page("unit.html"))

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.record.unit.name}: {self.summary.verdict.headline}>"

    @cached_property
    def _advice(self) -> Advice:
        advice = advise(self.record, self.silence)
        return replace(advice, summary=replace(advice.summary, rows=self.row_counts or advice.summary.rows))

    def _page(self, template: str | jinja2.Template, **more: Any) -> bytes:
        return unit_page(
            self.record, self._advice, self.unit_file, self.clock, self._account(), self.fleet_link, template, **more
        )

    def _account(self) -> dict[str, Any]:
        """How the answers were reached, for the report and summary.json."""
        calibration = self.record.calibration
        return {
            "method": self.method,
            "work_tests": [asdict(test) for test in self.work_tests],
            "months": [asdict(month) for month in self.months] if self.workbook else None,
            "sensors": {
                "limits": calibration.observability.limits,
                "best_added": calibration.observability.best_added_sensor,
            },
            "data": {
                **asdict(self.reading),
                "notes": (*self.reading.notes, *calibration.notes),
                "coverage": self.record.coverage,
            },
        }


def diagnose(
    data: Source,
    unit: PathName,
    out: PathName | None = None,
    method: Method = "tracker",
    *,
    start: When | None = None,
    end: When | None = None,
    workbook: bool = False,
    save_networks: str | None = None,
    progress: Progress | None = None,
) -> Diagnosis:
    """Find the wear and the faults in a unit's logged data.

    Parameters
    ----------
    data
        An export, several exports, or a pandas or Polars frame.
    unit
        The unit file.
    out
        A folder for health.csv, findings.json, summary.json and report.html. Without it nothing is written.
    method
        "tracker", or "networks" for the method of Zaccaria et al. 2021.
    start, end
        Report on this period only, up to but not including its end; the baseline may lie outside it. A time without
        an offset is in the unit file's zone, and a date is its midnight.
    workbook
        Also give a table by month, and write workbook.xlsx. A period implies it.
    save_networks
        "bif", "net" or "xmlbif": also write the networks that the method "networks" has learnt into `out`.
    progress
        Called with the rows done and the rows in all.
    """
    if save_networks and (method != "networks" or out is None):
        raise InputError('Saving the networks needs the method "networks" and a folder for the output.')
    if save_networks:
        from gaspath.runner import networks  # names a missing extra before the work is done
    unit_file = read_unit(unit)
    has_period = start is not None or end is not None
    period = unit_file.period(
        date(1900, 1, 1) if start is None else start, date(2200, 1, 1) if end is None else end, "period"
    )
    with compile_notice():
        rows, reading = read_rows(data, unit_file)
        first, last = np.searchsorted(rows.time, [to_micros(period.start), to_micros(period.end)]).tolist()
        if first == last:
            span = " to ".join(f"{unit_file.unit.local(to_datetime(time)):%Y-%m-%d}" for time in rows.time[[0, -1]])
            raise InputError(f"{unit_file.unit.name}: the period holds no row. The data runs from {span}.")
        state = calibrate(unit_file.unit, baseline_rows(unit_file.unit, rows), method)
        state, health, findings = fold(state, rows[:last], progress)
        record = Record(unit_file.unit, state.calibration, rows[:last], health, findings)
        diagnosis = Diagnosis(unit_file, record, reading, method, inputs=tuple(files_of(data, unit)), workbook=workbook)
        if has_period:
            diagnosis = replace(diagnosis, record=_from_row(record, first), whole=record, workbook=True)
        if out is not None:
            diagnosis.write(out)
        if save_networks and out is not None:
            networks.save_networks(state, out, save_networks)
    return diagnosis


def _from_row(record: Record, first: int) -> Record:
    start = to_datetime(record.health.time[first])
    findings = [finding for finding in record.findings if finding.end is None or finding.end >= start]
    return replace(record, rows=record.rows[first:], health=take(record.health, slice(first, None)), findings=findings)


def baseline_rows(unit: Unit, rows: Rows) -> Rows:
    first, end = np.searchsorted(rows.time, [to_micros(unit.baseline.start), to_micros(unit.baseline.end)])
    return rows[first:end]


def fold(state: FoldState, rows: Rows, progress: Progress | None = None) -> tuple[FoldState, Health, list[Finding]]:
    """`step` over one row or more, in pieces that bound the memory, with `extra_fuel_pct` added."""
    # One block for all columns is much quicker to get from the system than one for each.
    names = (*state.columns, "extra_fuel_pct")
    table = np.empty((len(names), len(rows)))
    health = Health(rows.time, np.empty(len(rows), dtype=np.int64), dict(zip(names, table, strict=True)))
    calibration, findings = state.calibration, dict[str, Finding]()

    def keep(part: Health, piece: slice) -> None:
        health.status[piece], columns = part.status, with_extra_fuel(calibration, part).columns
        for name, values in health.columns.items():
            values[piece] = columns[name]

    with ThreadPoolExecutor(1) as beside:  # keeps each piece while the next is diagnosed
        kept = beside.submit(lambda: None)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            piece = slice(start, start + _ROWS_AT_ONCE)
            state, part, changed = step(state, rows[piece])
            kept.result()
            kept = beside.submit(keep, part, piece)
            findings |= {finding.id: finding for finding in changed}
            if progress:
                progress(start + len(part), len(rows))
        kept.result()
    return state, health, list(findings.values())
