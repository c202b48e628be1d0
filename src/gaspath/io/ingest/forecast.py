"""A weather forecast, in the unit file's own columns and units."""

from dataclasses import dataclass

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import SECOND
from gaspath.domain.errors import InputError
from gaspath.domain.signals import SIGNALS
from gaspath.domain.statistics import row_medians
from gaspath.io.source import Source, pieces
from gaspath.io.tables.sheets import origin_of
from gaspath.io.tables.table import ExportOptions, read_table, survey
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.wording import listed, quoted, rejection_notes
from gaspath.performance.analogues import INLET, OUTSIDE, WEATHER

MOST_ROWS = 20_000  # over two years of hours


@dataclass(frozen=True)
class WeatherForecast:
    time: IntArray  # strictly rising
    weather: dict[str, FloatArray]  # by signal, in SI units
    notes: tuple[str, ...]


def read_forecast(source: Source, unit_file: UnitFile, last_row: int) -> WeatherForecast:
    """Where the unit's rows have no stamps, neither need the forecast's: they follow `last_row`."""
    channels = {name: unit_file.channels[name] for name in WEATHER if name in unit_file.channels}
    thermometers = [column for name in (OUTSIDE, INLET) if name in channels for column in channels[name].columns]
    if not thermometers:
        raise InputError(f"{unit_file.path}: a forecast is read by the column of {OUTSIDE} or {INLET}. Add one.")
    place, clock = origin_of(pieces(source)[0]), unit_file.keys.time
    options = ExportOptions(zone=clock.zone, time_format=clock.format)
    present = {column.name for column in survey(source, options)[0]}
    wanted = [column for channel in channels.values() for column in channel.columns]
    try:
        table = read_table(source, wanted, options, all_needed=False)
    except InputError:
        if present & set(thermometers):
            raise
        table = None
    if table is None or not set(thermometers) & set(table.frame.columns):
        raise InputError(
            f"{place}: there is no column of temperature. Head it as in the exports: {listed(thermometers)}."
        )
    if len(table.frame) > MOST_ROWS:
        raise InputError(
            f"{place}: a forecast may have {MOST_ROWS:,} rows, and this has {len(table.frame):,}. Split it."
        )
    if table.time is None and clock.step is None:
        raise InputError(f"{place}: there is no column of times. Add one, as in the exports.")
    counted = last_row + round((clock.step or 0) * SECOND) * np.arange(1, len(table.frame) + 1)
    time, rows = np.unique(counted if table.time is None else table.time, return_index=True)
    if len(time) < len(table.frame):
        raise InputError(
            f"{place}: {len(table.frame) - len(time):,} of its times come twice. Give one forecast for each."
        )

    weather = {}
    for name, channel in channels.items():
        if columns := [column for column in channel.columns if column in table.frame.columns]:
            logged = table.frame.select(columns).to_numpy()[rows]
            logged = row_medians(np.where(np.isin(logged, unit_file.keys.export.fillers), np.nan, logged))
            weather[name] = logged * channel.scale + channel.offset
            if (wrong := (weather[name] < SIGNALS[name].lowest) | (weather[name] > SIGNALS[name].highest)).any():
                raise InputError(
                    f"{place}: {quoted(columns[0])} reads {logged[wrong][0]:g}, which no {SIGNALS[name].label} does "
                    f"in {channel.unit}. Give it in that unit, as in the exports."
                )
    if np.isnan([weather[name] for name in (OUTSIDE, INLET) if name in weather]).all():
        raise InputError(f"{place}: no row has a temperature.")
    return WeatherForecast(time, weather, (*table.notes, *rejection_notes(table.rejected)))
