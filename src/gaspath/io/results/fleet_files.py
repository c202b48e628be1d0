"""A fleet's folders, the record by which an unchanged unit is skipped, and fleet.csv."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter, ValidationError

from gaspath.advice.ranking import FleetUnit
from gaspath.domain.errors import InputError
from gaspath.io.output import write_bytes, write_csv
from gaspath.io.source import data_files
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.zones import zone_named

UNIT_FILE = "unit.toml"
_RECEIPT = ".fleet.json"
_OUTPUTS = ("health.csv", "findings.json", "summary.json", "report.html")
_WEAR = ("fouling", "erosion", "power_turbine_erosion")
_SISTERS = (
    "model",
    "iso_output_mw",
    "iso_heat_rate_kj_per_kwh",
    "sisters",
    "output_vs_sisters_pct",
    "heat_rate_vs_sisters_pct",
)
_REVIEWED = ("confirmed_findings", "dismissed_findings", "unreviewed_findings")
_CORRECTED = tuple(
    f"{figure}_{part}" for figure in ("output", "heat_rate") for part in ("change_pct", "margin_pct", "measured")
)


@dataclass(frozen=True)
class _Receipt:
    inputs: str
    unit: FleetUnit
    format: int = 1


_RECEIPTS = TypeAdapter(_Receipt)


def unit_folders(fleet: Path, out: Path) -> list[Path]:
    """Each sub-folder that holds a unit file or data. One with only one of the two is a unit that will fail."""
    if not fleet.is_dir():
        raise InputError(f"{fleet}: no such folder.")
    if out == fleet:
        raise InputError(f"{out}: the results would be mixed with the data. Give --out another folder.")
    folders = [path for path in sorted(fleet.iterdir()) if path != out and is_unit_folder(path)]
    if not folders:
        hint = " This folder is itself a unit: name its parent." if (fleet / UNIT_FILE).exists() else ""
        raise InputError(f"{fleet}: no units. Give each a sub-folder with {UNIT_FILE} and its data files.{hint}")
    return folders


def is_unit_folder(folder: Path) -> bool:
    if not folder.is_dir() or folder.name.startswith(".") or (folder / "fleet.csv").exists():
        return False
    try:
        return any(folder.glob("*.toml")) or bool(data_files(folder))
    except OSError:
        return True  # so that it is listed as failed, with the cause


def models_of(unit_file: UnitFile) -> list[Path]:
    """The saved virtual sensors that a unit file names."""
    return [path for channel in unit_file.channels.values() for path in (channel.source, channel.check) if path]


def digest(files: Iterable[Path], *words: str) -> str:
    """Of the files' names and contents; their dates change with every copy."""
    total = hashlib.sha256(repr(words).encode())
    for path in files:
        with path.open("rb") as file:
            total.update(repr(path.name).encode() + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def earlier_result(out: Path, inputs: str) -> FleetUnit | None:
    """What a run on the same inputs found, if its files are still there."""
    try:
        receipt = _RECEIPTS.validate_json((out / _RECEIPT).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return receipt.unit if receipt.inputs == inputs and all((out / name).is_file() for name in _OUTPUTS) else None


def forget_result(out: Path) -> None:
    (out / _RECEIPT).unlink(missing_ok=True)


def remember_result(out: Path, inputs: str, unit: FleetUnit) -> None:
    write_bytes(out / _RECEIPT, _RECEIPTS.dump_json(_Receipt(inputs, unit)))


def fleet_frame(units: Sequence[FleetUnit]) -> pl.DataFrame:
    rows = [
        {
            "rank": place,
            "unit": unit.name,
            "folder": unit.folder,
            "status": unit.attention.value,
            "verdict": unit.verdict,
            "open_findings": unit.open_findings,
            **{f"{kind}_pct": unit.wear_pct.get(kind) for kind in _WEAR},
            "extra_fuel_pct": unit.extra_fuel_pct,
            "lost_capacity_mw": unit.lost_capacity_mw,
            "cost_per_day": unit.cost_per_day,
            "currency": unit.currency or None,
            "partial": unit.partial,
            "next_wash": unit.next_wash and unit.next_wash.astimezone(zone_named(unit.zone)).date().isoformat(),
            "last_row": unit.last_row and unit.last_row.astimezone(zone_named(unit.zone)).isoformat(),
            **{name: getattr(unit, name) for name in (*_CORRECTED, *_SISTERS, *_REVIEWED)},
        }
        for place, unit in enumerate(units, 1)
    ]
    numbers = pl.col("^.*_pct$", "^iso_.*$", "lost_capacity_mw", "cost_per_day")
    frame = pl.DataFrame(rows, infer_schema_length=None).with_columns(
        numbers.cast(pl.Float64).round(3).replace(-0.0, 0.0)
    )
    return frame.cast(
        {pl.selectors.ends_with("_findings"): pl.Int64, "output_measured": pl.Boolean, "heat_rate_measured": pl.Boolean}
    ).cast({pl.Null: pl.String})


def write_fleet(path: Path, units: Sequence[FleetUnit]) -> None:
    write_csv(path, fleet_frame(units))
