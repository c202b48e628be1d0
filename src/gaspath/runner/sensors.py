"""Fits, applies and compares virtual sensors on plain tables."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import MINUTE
from gaspath.domain.errors import InputError
from gaspath.io.output import replacing, write_csv, write_text
from gaspath.io.sensor_file import load_sensor, save_sensor
from gaspath.io.source import PathName, Source, files_of
from gaspath.io.tables.table import AS_IT_IS, ExportOptions, Table, read_table
from gaspath.io.wording import quoted, rejection_notes, suggestion
from gaspath.regression.sensor import VirtualSensor

if TYPE_CHECKING:
    from gaspath.regression.comparison import SensorComparison
    from gaspath.regression.training import Recipe

_CHANGEOVER = 15 * MINUTE
_CHANGEOVER_ROWS = 3  # without a time column


@dataclass(frozen=True)
class SensorPrediction:
    frame: pl.DataFrame  # time (if the data has it), estimate, low, high, outside_envelope; a row for each input row
    notes: tuple[str, ...]


def fit_sensor(
    data: Source,
    target: str,
    inputs: Sequence[str] = (),
    *,
    also: Sequence[str] = (),
    model: str = "auto",
    seed: int = 0,
    out: PathName | None = None,
    options: ExportOptions = AS_IT_IS,
) -> VirtualSensor:
    """Learn to estimate the column `target` from others.

    Parameters
    ----------
    inputs
        Use exactly these columns. By default they are selected by correlation, or else by validation.
    also
        Use these columns beside those that are selected.
    model
        "linear", "quadratic-svm", "cubic-svm", "gaussian-svm" or "gaussian-process"; "auto" picks by validation,
        and averages those that it cannot separate.
    out
        Where to save the sensor, for `load_sensor`.
    options
        How to read an export that is not understood as it is.
    """
    from gaspath.regression.training import Recipe, prepare, train

    recipe = Recipe(target, _names(inputs), _names(also), model, seed)
    table = _read(data, recipe, options)
    columns, _ = _in_time_order(table)
    with _naming(data), _one_blas_thread():
        sensor = train(prepare(columns, recipe), model)
    sensor = replace(sensor, notes=(*_reading_notes(table, [target, *sensor.inputs]), *sensor.notes))
    if out is not None:
        save_sensor(sensor, out)
    return sensor


def predict_sensor(
    sensor: VirtualSensor | PathName, data: Source, *, out: PathName | None = None, options: ExportOptions = AS_IT_IS
) -> SensorPrediction:
    """Estimate each row, with a 95 % interval. A row with a missing input gets no number."""
    input_files = files_of(data, sensor)
    if not isinstance(sensor, VirtualSensor):
        sensor = load_sensor(sensor)
    table = read_table(data, sensor.inputs, options)
    _require(table, sensor.inputs, data)
    with _one_blas_thread():
        estimate = sensor.estimate(table.frame.select(table.frame[name] for name in sensor.inputs).to_numpy())
    missing = np.isnan(estimate.value)
    numbers = {"estimate": estimate.value, "low": estimate.low, "high": estimate.high}
    frame = pl.DataFrame(
        _time_column(None if table.dates_in_doubt else table.time) | numbers, nan_to_null=True
    ).with_columns(outside_envelope=pl.when(pl.Series(~missing)).then(pl.Series(estimate.outside)))
    notes = _reading_notes(table, sensor.inputs)
    if table.dates_in_doubt:
        notes += ("As the dates are in doubt, the estimates carry no time.",)
    if missing.any():
        notes += (f"Rows without an estimate, as an input is missing: {missing.sum():,}.",)
    if estimate.outside.any():
        notes += (f"Rows outside the training envelope, whose intervals do not hold: {estimate.outside.sum():,}.",)
    if out is not None:
        write_csv(out, _for_csv(frame), input_files)
    return SensorPrediction(frame, notes)


def compare_sensors(
    data: Source,
    target: str,
    inputs: Sequence[str] = (),
    *,
    also: Sequence[str] = (),
    running: str | None = None,
    seed: int = 0,
    out: PathName | None = None,
    options: ExportOptions = AS_IT_IS,
) -> "SensorComparison":
    """Fit the five models on the first 70 % of the rows, and score them on the rest.

    `running` names a flag, a speed or a load, by which running, stopped and changeover rows are scored apart.
    The folder `out` gets scores.csv, estimates.csv and report.html. The rest is as for `fit_sensor`.
    """
    from gaspath.regression.comparison import compare
    from gaspath.regression.training import Recipe
    from gaspath.report.sensors import comparison_page

    recipe = Recipe(target, _names(inputs), _names(also), seed=seed)
    table = _read(data, recipe, options, running)
    columns, time = _in_time_order(table)
    with _naming(data), _one_blas_thread():
        result = compare(columns, recipe, _regimes(columns[running], time) if running else {})
    result = replace(result, notes=(*_reading_notes(table, [target, *result.inputs]), *result.notes))
    if out is not None:
        time = None if table.dates_in_doubt else time
        tested = _time_column(None if time is None else time[result.split :]) | {"actual": result.actual}
        estimates = pl.DataFrame(tested | {model: estimate.value for model, estimate in result.estimates.items()})
        with replacing(out, files_of(data)) as folder:
            write_csv(folder / "scores.csv", pl.DataFrame([score._asdict() for score in result.scores]))
            write_csv(folder / "estimates.csv", _for_csv(estimates))
            write_text(folder / "report.html", comparison_page(result, columns, time))
    return result


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _read(data: Source, recipe: "Recipe", options: ExportOptions, running: str | None = None) -> Table:
    needed = list(dict.fromkeys([recipe.target, *recipe.named, *([running] if running else [])]))
    table = read_table(data, needed if recipe.inputs else None, options)
    _require(table, needed, data)
    return table


def _require(table: Table, names: Sequence[str], data: Source) -> None:
    with _naming(data):
        for name in names:
            if name not in table.frame.columns:
                cure = suggestion(name, table.frame.columns)
                raise InputError(f"Column {quoted(name)} is absent, or holds text and no numbers. {cure}")
            if table.frame[name].null_count() == table.frame.height:
                raise InputError(f"Column {quoted(name)} holds text or is empty, and a virtual sensor needs numbers.")


def _reading_notes(table: Table, used: Sequence[str]) -> tuple[str, ...]:
    return (*table.notes, *rejection_notes({name: table.rejected[name] for name in used if name in table.rejected}))


def _in_time_order(table: Table) -> tuple[dict[str, FloatArray], IntArray | None]:
    """Validation on shuffled rows would flatter every model, and some exports are sorted by something else."""
    columns = {column.name: column.to_numpy() for column in table.frame}
    if table.time is None or (np.diff(table.time) >= 0).all():
        return columns, table.time
    order = np.argsort(table.time, kind="stable")
    return {name: column[order] for name, column in columns.items()}, table.time[order]


def _regimes(signal: FloatArray, time: IntArray | None) -> dict[str, BoolArray]:
    from gaspath.regression.comparison import split_regimes

    step = 0.0 if time is None or len(time) < 2 else float(np.median(np.diff(time)))
    return split_regimes(signal, max(1, round(_CHANGEOVER / step)) if step else _CHANGEOVER_ROWS)


def _time_column(time: IntArray | None) -> dict[str, pl.Series]:
    return {} if time is None else {"time": pl.Series(time).cast(pl.Datetime("us", "UTC"))}


def _for_csv(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Datetime("us", "UTC")).dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z"))


def _one_blas_thread() -> AbstractContextManager[object]:
    """The models multiply small blocks. More threads gain nothing there, and on a busy machine lose severalfold."""
    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


@contextmanager
def _naming(data: Source) -> Iterator[None]:
    """Put the file's name before a message from a layer that knows no files."""
    try:
        yield
    except InputError as error:
        if files := files_of(data):
            raise InputError(f"{files[0]}{' and others' if len(files) > 1 else ''}: {error}") from None
        raise
