"""Aligned columns to signals: SI units, absolute pressures and virtual sensors."""

from collections import Counter

import numpy as np

from gaspath.diagnosis.preparation.virtual import trusted_estimate
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.rows import Rows
from gaspath.domain.signals import SIGNALS
from gaspath.domain.statistics import row_medians
from gaspath.domain.units import ATMOSPHERE
from gaspath.io.ingest.reading import ReaderState
from gaspath.io.ingest.samples import gauge_track
from gaspath.io.tables.series import SeriesSet, align
from gaspath.io.unit_file.channels import Channel
from gaspath.io.unit_file.flags import is_on
from gaspath.io.unit_file.reader import UnitFile

# So far above the barometer that its usual reading will do while it is down.
_HIGH_PRESSURES = ("compressor_exit_pressure", "interturbine_pressure")
_IMPOSSIBLE = "impossible value"
_SORTED_AT_ONCE = 100_000  # rows, which bounds the memory that a median takes


class Converter:
    """Turns aligned columns into signals. Each row is converted by itself."""

    def __init__(self, samples: SeriesSet, unit_file: UnitFile, reader_state: ReaderState) -> None:
        self.unit_file, self.reader_state = unit_file, reader_state
        flags = unit_file.state_columns
        self.time, self.logged = align(samples, reader_state.grid, reader_state.max_ages, followers=flags)
        self.values: dict[str, FloatArray] = {}
        self.redundant: dict[str, dict[str, FloatArray]] = {}
        self.checks: dict[str, FloatArray] = {}
        self.rejected: dict[str, Counter[str]] = {}

    def rows(self) -> Rows:
        channels = self.unit_file.channels
        flagged = self._flagged()
        estimates = {name: trusted_estimate(sensor, self._column) for name, sensor in self.unit_file.sensors.items()}
        uses = Counter(column for channel in channels.values() for column in channel.columns)
        # The barometer comes first, since gauge pressures need it.
        for signal in sorted(channels, key=lambda name: name != "ambient_pressure"):
            channel = channels[signal]
            self.values[signal] = self._si(channel, estimates[signal][0]) if channel.source else self._measured(channel)
            if channel.check:
                estimate, deviation = estimates[signal]
                self.checks[signal] = np.column_stack([self._si(channel, estimate), deviation * channel.scale])
            for column in channel.columns:
                uses[column] -= 1
                if not uses[column]:
                    self.logged.pop(column, None)
        if self.unit_file.heating_values:
            self.values["fuel_heating_value"] = _dated(self.unit_file, self.time)
        values = {name: self.values[name] for name in self.unit_file.unit.signals}
        return Rows(self.time, values, flagged, self.redundant, self.checks)

    def _column(self, name: str) -> FloatArray:
        return self.logged[name] if name in self.logged else np.full(len(self.time), np.nan)

    def _flagged(self) -> BoolArray:
        flagged = np.zeros(len(self.time), bool)
        for flag in self.unit_file.keys.flags.values():
            flagged |= is_on(self._column(flag.column), flag.values)
        return flagged

    def _measured(self, channel: Channel) -> FloatArray:
        if channel.is_flag:
            logged = np.column_stack([self._column(name) for name in channel.columns])
            return np.where(np.isnan(logged).all(axis=1), np.nan, is_on(logged, channel.states).any(axis=1))
        columns = [self._possible(channel, self._si(channel, self._column(name), name)) for name in channel.columns]
        if len(columns) == 1:
            return columns[0]
        self.redundant[channel.signal] = dict(zip(channel.columns, columns, strict=True))
        parts = [slice(start, start + _SORTED_AT_ONCE) for start in range(0, len(self.time) + 1, _SORTED_AT_ONCE)]
        return np.concatenate([row_medians(np.column_stack([column[part] for column in columns])) for part in parts])

    def _si(self, channel: Channel, logged: FloatArray, column: str = "") -> FloatArray:
        values = logged * (channel.scale * self.reader_state.signs.get(channel.signal, channel.sign or 1))
        values += channel.offset
        if gauge_track(column) in self.logged:
            return np.where(self.logged[gauge_track(column)] == 1, values + self._barometer(channel), values)
        return values + self._barometer(channel) if channel.gauge else values

    def _barometer(self, channel: Channel) -> FloatArray | float:
        if "ambient_pressure" not in self.values:
            return self.unit_file.unit.constants.get("ambient_pressure", ATMOSPHERE)
        readings = self.values["ambient_pressure"]
        if channel.signal in _HIGH_PRESSURES:
            return np.where(np.isnan(readings), self.reader_state.barometer or ATMOSPHERE, readings)
        return readings

    def _possible(self, channel: Channel, values: FloatArray) -> FloatArray:
        if known := SIGNALS.get(channel.signal):
            impossible = (values < known.lowest) | (values > known.highest)
            values[impossible] = np.nan
            self.rejected.setdefault(channel.signal, Counter())[_IMPOSSIBLE] += int(np.count_nonzero(impossible))
        return values


def _dated(unit_file: UnitFile, time: IntArray) -> FloatArray:
    """Each heating value holds from its date to the next. Before the first, [fuel]'s own does."""
    from gaspath.engine.fuel import lower_heating_value

    values = np.array([lower_heating_value(unit_file.unit.fuel), *unit_file.heating_values.values()])
    return values[np.searchsorted(list(unit_file.heating_values), time, side="right")]
