"""The files of a performance test and of a capacity forecast (docs/performance.md)."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path

import polars as pl

from gaspath.domain.arrays import IntArray
from gaspath.domain.unit import Unit
from gaspath.io.output import write_csv, write_json
from gaspath.io.results.diagnosis import FORMAT, plain_data, stamps
from gaspath.io.source import PathName
from gaspath.performance.capacity import CapacityOutlook
from gaspath.performance.results import Comparison, Point

_HEADLINES = ("output_mw", "heat_rate_kj_per_kwh", "exhaust_temperature_c", "compressor_efficiency_pct")


def write_comparison(path: Path, unit: Unit, result: Comparison) -> None:
    data = asdict(result)
    headlines = {name: data["period"][name] for name in _HEADLINES}
    write_json(path, plain_data({"format": FORMAT, "unit": unit.name, **headlines, **data}, unit.zone))


def points_frame(result: Comparison) -> pl.DataFrame:
    periods = {"period": result.period, "against": result.against}
    rows = [vars(point) | {"period": name} for name, period in periods.items() if period for point in period.points]
    figures = dict.fromkeys((part.name for part in fields(Point)[2:]), pl.Float64())
    return pl.DataFrame(rows, {"time": pl.Datetime("us", "UTC"), "period": pl.String(), "rows": pl.Int64(), **figures})


def capacity_frame(time: IntArray, found: CapacityOutlook) -> pl.DataFrame:
    names = ("power_mw", "low", "high", "heat_rate_kj_per_kwh", "heat_rate_low", "heat_rate_high")
    figures = zip(names, [*(found.power.T * 1e-6), *(found.heat_rate.T * 3600)], strict=True)
    columns = [pl.Series(name, values, nan_to_null=True) for name, values in figures]
    return pl.DataFrame([pl.Series("time", time).cast(pl.Datetime("us", "UTC")), *columns])


def write_timed(path: PathName, frame: pl.DataFrame, zone: str, inputs: Sequence[Path] = ()) -> None:
    write_csv(path, timed_frame(frame, zone), inputs)


def timed_frame(frame: pl.DataFrame, zone: str) -> pl.DataFrame:
    """With times in the plant's zone, as in health.csv."""
    local = stamps(frame["time"].to_physical().to_numpy(), zone)
    return frame.with_columns(local, pl.col(pl.Float64).round(4).replace(-0.0, 0.0))
