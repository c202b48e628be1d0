"""workbook.xlsx: a diagnosis as sheets of real dates and numbers (docs/outputs.md)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl
from xlsxwriter import Workbook

from gaspath.advice.estimate import Estimate
from gaspath.advice.pricing import Amounts
from gaspath.advice.record import Record
from gaspath.domain.clock import HOUR
from gaspath.domain.health import Status
from gaspath.io.results.diagnosis import health_frame
from gaspath.io.unit_file.reader import UnitFile
from gaspath.performance.months import Month
from gaspath.performance.work import WorkTest
from gaspath.report.local_time import wall_clock

_Sheet = tuple[Sequence[str], Iterable[Sequence[object]]]  # its header and its rows
_FINDING = ("id", "kind", "signal", "column", "start", "raised", "end", "size_pct", "probability", "message", "state")
_TOTALS = ("fuel_gj", "co2_tonnes", "lost_mwh", "cost")
_FIGURES = r"^(base_load|(corrected_.*|fouling|.*erosion|bleed_leak|extra_fuel)_(pct|mw|kj_per_kwh))$"


def write_workbook(
    path: Path, record: Record, unit_file: UnitFile, months: Sequence[Month], tests: Sequence[WorkTest]
) -> None:
    """Times are on the plant's clock, since a spreadsheet knows no zones."""
    unit = record.unit
    findings = sorted(record.findings, key=lambda finding: (finding.start, finding.id))
    about = {"unit": unit.name, "times": unit.zone, "currency": unit.costs.currency, "intervals": "90 %"}
    sheets: dict[str, _Sheet] = {
        "Months": _months(months),
        "Losses": _losses(months),
        "Findings": (_FINDING, ([getattr(finding, name) for name in _FINDING] for finding in findings)),
        "Work": _work(tests),
        "Hourly": _hourly(record, unit_file),
        "About": (("key", "value"), about.items()),
    }
    with Workbook(path, {"constant_memory": True}) as book:
        head = book.add_format({"bold": True, "text_wrap": True, "valign": "top"})
        minute, month = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd hh:mm", "mmm yyyy"))
        for name, (header, rows) in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 1)
            for column, title in enumerate(header):
                sheet.set_column(column, column, 100 if title == "message" else max(len(title) + 2, 17))
                sheet.write_string(0, column, title, head)
            for row, cells in enumerate(rows, 1):
                for column, cell in enumerate(cells):
                    if isinstance(cell, float | int):
                        if math.isfinite(cell):
                            sheet.write_number(row, column, round(cell, 4))
                    elif isinstance(cell, datetime):
                        local = unit.local(cell).replace(tzinfo=None) if cell.tzinfo else cell
                        sheet.write_datetime(row, column, local, minute)
                    elif isinstance(cell, date):
                        sheet.write_datetime(row, column, cell, month)
                    elif cell:
                        sheet.write_string(row, column, str(cell))  # never a formula, a link or a number


def _months(months: Sequence[Month]) -> _Sheet:
    names = [part.name for part in fields(Month) if part.name != "losses"]
    return [*names, "extra_fuel_gj", *_TOTALS[1:]], (
        [
            *(getattr(month, name) for name in names),
            *(_parts(getattr(month.losses.total, name))[0] for name in _TOTALS if month.losses),
        ]
        for month in months
    )


def _losses(months: Sequence[Month]) -> _Sheet:
    """One row for each month and cause, as a pivot table wants."""
    return ["month", "cause", "remedy", *(name + end for name in Amounts._fields for end in ("", "_margin"))], (
        [month.month, loss.cause, loss.remedy, *(x for name in Amounts._fields for x in _parts(getattr(loss, name)))]
        for month in months
        if month.losses
        for loss in month.losses.parts
    )


def _work(tests: Sequence[WorkTest]) -> _Sheet:
    header = [
        f"{name}_{side}" for name in ("hours", "output_mw", "heat_rate_kj_per_kwh") for side in ("before", "after")
    ]
    header += [f"{name}_{part}_pct" for name in ("output", "heat_rate") for part in ("change", "margin")]
    return ["time", "work", *header], (
        [
            test.time, ", ".join(test.kinds), *test.hours, *test.output_mw, *test.heat_rate_kj_per_kwh,
            *_parts(test.output_change_pct), *_parts(test.heat_rate_change_pct),
        ]
        for test in tests
    )  # fmt: skip


def _hourly(record: Record, unit_file: UnitFile) -> _Sheet:
    """Each hour's mean: of its diagnosed rows if it has any, so that a reading and its expected value are alike."""
    health, time = health_frame(record.health, unit_file), record.health.time
    columns = list(health.select(pl.col(_FIGURES)))
    barometer = record.rows.values.get("ambient_pressure")
    for signal, values in record.rows.values.items():
        name = unit_file.unit_name(signal)
        unit = f" [{name}]" if name else ""
        columns.append(pl.Series(signal + unit, unit_file.from_si(signal, values, barometer), nan_to_null=True))
        if (expected := f"{signal}_expected") in health.columns:
            columns.append(health[expected].alias(expected + unit))
    local = wall_clock(time, record.unit.zone)
    # By the hour's start in UTC, which keeps the two halves of a repeated autumn hour apart.
    starts, hour = np.unique(time - local % HOUR, return_inverse=True)
    kept = record.ok | (np.bincount(hour, record.ok) == 0)[hour]
    status = pl.Series("status", [each.name.lower() for each in Status]).gather(record.health.status)
    stamps = pl.Series("time", wall_clock(starts, record.unit.zone)[hour]).cast(pl.Datetime("us"))
    frame = pl.DataFrame([stamps, status, *columns]).filter(kept)
    frame = frame.group_by(pl.Series("_hour", hour[kept]), maintain_order=True).agg(
        pl.col("time", "status").first(), pl.exclude("time", "status").mean()
    )
    return frame.columns[1:], frame.drop("_hour").iter_rows()


def _parts(estimate: Estimate | None) -> tuple[float | None, float | None]:
    return (estimate.value, estimate.margin) if estimate else (None, None)
