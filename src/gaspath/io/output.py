"""Writes files so that a failure leaves the earlier ones as they were, and no file of the user's is replaced."""

import json
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter, ValidationError

from gaspath.domain.errors import InputError
from gaspath.io.ownership import check_not_input, check_ours, checksum, kind_of
from gaspath.io.source import PathName

# A spreadsheet runs a cell that starts with one of these, unless it is just a number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d*)?([eE][+-]?\d+)?$"
_LEDGER = ".gaspath.json"  # checksums of a folder's files whose content does not show that they are gaspath's


def write_bytes(path: PathName, data: bytes, inputs: Sequence[Path] = (), force: bool = False) -> None:
    with replacing_file(path, inputs, force) as staged:
        staged.write_bytes(data)


def write_text(path: PathName, text: str, inputs: Sequence[Path] = (), force: bool = False) -> None:
    write_bytes(path, text.encode("utf-8"), inputs, force)


def write_json(path: PathName, data: object) -> None:
    """Write strict JSON: NaN is refused, so give None for what is not known."""
    write_text(path, json.dumps(data, indent=2, allow_nan=False) + "\n")


def write_csv(path: PathName, frame: pl.DataFrame, inputs: Sequence[Path] = ()) -> None:
    """Write NaN as an empty cell, and text so that a spreadsheet shows it and does not run it."""
    with replacing_file(path, inputs) as staged, staged.open("wb") as file:
        spreadsheet_safe(frame).write_csv(file)


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    columns = []
    for name, column in zip(_defused(pl.Series(frame.columns, dtype=pl.String)), frame, strict=True):
        if column.dtype.is_float():
            column = column.fill_nan(None) if column.is_nan().any() else column
        elif isinstance(column.dtype, pl.Enum):
            column = _defused(column.dtype.categories).gather(column.to_physical())
        elif column.dtype in (pl.String, pl.Categorical):
            column = _defused(column.cast(pl.String))
        columns.append(column.alias(name))
    return pl.DataFrame(columns)


def _defused(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return pl.select(pl.when(risky & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)).to_series()


@contextmanager
def replacing_file(path: PathName, inputs: Sequence[Path] = (), force: bool = False) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds.

    Only an earlier result of the same kind is replaced (see `ownership`), or with `force` any file; but never one of
    the `inputs`.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target}: this is a folder. Name a file to write.")
    check_not_input(target, inputs)
    make_folder(target.parent)
    staged = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield staged
        if not force:
            check_ours(target, staged)
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def replacing(folder: PathName, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a staging folder whose files replace those of the same names in `folder` if the block succeeds.

    If any of those is one of the `inputs`, or is not an earlier result of the same kind, none is replaced.
    """
    target = Path(folder)
    existed = target.exists()
    staging = target / f".staging-{uuid.uuid4().hex[:8]}"
    make_folder(staging, shown=target)
    try:
        yield staging
        _move_in(staging, target, inputs)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if not existed and not any(target.iterdir()):
            target.rmdir()


def _move_in(staging: Path, target: Path, inputs: Sequence[Path]) -> None:
    files = sorted(path for path in staging.rglob("*") if path.is_file() and path.name != _LEDGER)
    names = [path.relative_to(staging).as_posix() for path in files]
    ledger = _read_ledger(target / _LEDGER)
    for name in names:
        if (target / name).exists():
            check_not_input(target / name, inputs)
            _check_replaceable(target / name)
            check_ours(target / name, staging / name, ledger.get(name, ()))
    # TOML is there to be edited, so its kind does not show that nothing would be lost.
    if unsigned := [name for name in names if name.endswith(".toml") or not kind_of(staging / name)]:
        # With the checksum of what is there now, in case this run is killed before it has replaced that.
        for name in unsigned:
            ledger[name] = [checksum(path) for path in (staging / name, target / name) if path.exists()]
        write_json(target / _LEDGER, ledger)
    for name in names:
        make_folder((target / name).parent)
        (staging / name).replace(target / name)


def _read_ledger(path: Path) -> dict[str, list[str]]:
    if not path.is_file():
        return {}
    try:
        return TypeAdapter(dict[str, list[str]]).validate_json(path.read_bytes())
    except ValidationError:
        return {}


def _check_replaceable(final: Path) -> None:
    """Before any file is replaced, so that the folder never holds parts of two runs."""
    if final.is_dir():
        raise InputError(f"{final}: this is a folder, where a file has to go. Move it, or name another folder.")
    try:
        final.rename(final)  # changes nothing, but Windows refuses it while Excel has the file open
    except PermissionError as error:
        raise InputError(f"{final}: this cannot be replaced. Close it if another program has it open.") from error


def make_folder(folder: Path, shown: Path | None = None) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{shown or folder}: cannot write here ({error.strerror}). Name another folder.") from error
