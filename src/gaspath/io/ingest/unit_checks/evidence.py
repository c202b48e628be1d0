"""What each column read under load and at rest, as evidence of its unit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gaspath.diagnosis.preparation.running import loaded_and_resting
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import to_micros
from gaspath.domain.signals import SIGNALS
from gaspath.domain.units import ATMOSPHERE, find_measure, measures
from gaspath.io.ingest.samples import gauge_track
from gaspath.io.ingest.unit_checks.expectations import Band, expected_band
from gaspath.io.tables.series import Series, SeriesSet
from gaspath.io.unit_file.channels import Channel
from gaspath.io.unit_file.reader import UnitFile

_MOST_SAMPLES = 20_000
FEWEST_SAMPLES = 24


@dataclass(frozen=True)
class ColumnEvidence:
    """A column's readings while the engine ran."""

    channel: Channel
    column: str
    time: IntArray
    logged: FloatArray
    at_rest: FloatArray
    band: Band
    barometer: float

    def si(self, channel: Channel, logged: FloatArray) -> FloatArray:
        values = logged * channel.scale + channel.offset
        if channel.is_depression:
            values = np.abs(values) if channel.signal == "filter_pressure_drop" else -np.abs(values)
        return values + channel.gauge * self.barometer

    def fits(self, channel: Channel, logged: FloatArray) -> bool:
        return self.band.holds(self.si(channel, logged))


def gather_evidence(samples: SeriesSet, unit_file: UnitFile) -> Iterator[ColumnEvidence]:
    channels = [channel for channel in unit_file.channels.values() if channel.signal in SIGNALS and channel.columns]
    time, logged = _thinned(samples, [column for channel in channels for column in channel.columns], unit_file)
    declared = {each.signal: logged[each.columns[0]] * each.scale + each.offset for each in channels}
    loaded, resting = loaded_and_resting(unit_file.unit, declared, len(time))
    barometer = unit_file.unit.constants.get("ambient_pressure", ATMOSPHERE)
    if ambient := unit_file.channels.get("ambient_pressure"):
        readings = logged[ambient.columns[0]] * ambient.scale if ambient.columns else np.zeros(0)
        readings = readings[(readings > SIGNALS["ambient_pressure"].lowest) & (readings < 1.1 * ATMOSPHERE)]
        barometer = float(np.median(readings)) if len(readings) else barometer
    for channel in channels:
        band = expected_band(channel.signal, unit_file.unit, barometer)
        for column in channel.columns:
            usable = loaded & ~np.isnan(logged[column])
            if band and usable.sum() >= FEWEST_SAMPLES and gauge_track(column) not in samples.tracks:
                at_rest = logged[column][resting & ~np.isnan(logged[column])]
                yield ColumnEvidence(channel, column, time[usable], logged[column][usable], at_rest, band, barometer)


def _thinned(samples: SeriesSet, columns: list[str], unit_file: UnitFile) -> tuple[IntArray, dict[str, FloatArray]]:
    """Each column's last value at some thousands of times, without the periods that the user excludes."""
    longest = max((samples.tracks[column].time for column in columns), key=len, default=np.zeros(0, np.int64))
    time = longest[:: 1 + len(longest) // _MOST_SAMPLES]
    logged = {column: _last_values(samples.tracks[column], time) for column in columns}
    for exclusion in unit_file.unit.exclusions:
        within = (time >= to_micros(exclusion.period.start)) & (time < to_micros(exclusion.period.end))
        channel = unit_file.channels.get(exclusion.signal or "")
        for column in logged if exclusion.signal is None else channel.columns if channel else ():
            if column in logged:
                logged[column][within] = np.nan
    return time, logged


def _last_values(track: Series, time: IntArray) -> FloatArray:
    if not len(track.time):
        return np.full(len(time), np.nan)
    rows = slice(None) if np.array_equal(track.time, time) else np.searchsorted(track.time[1:], time, side="right")
    values = track.value[rows]
    return np.where(np.isinf(values), np.nan, values)


def is_alive(logged: FloatArray) -> bool:
    """A dead sensor holds one value, or hovers round zero."""
    low, middle, high = np.quantile(logged, [0.1, 0.5, 0.9])
    return bool(low < high and not (low <= 0 <= high and abs(middle) < 1))


def other_units(channel: Channel) -> Iterator[tuple[str, Channel]]:
    quantity = SIGNALS[channel.signal].quantity
    declared = find_measure(quantity, channel.unit)
    if declared is None:
        return
    both = quantity == "pressure" and channel.signal != "ambient_pressure"
    for measure in sorted(measures(quantity), key=lambda measure: measure.scale != declared.scale):
        if measure.amount == declared.amount:
            for gauge in (channel.gauge, not channel.gauge) if both else (False,):
                name = measure.name + ((" gauge" if gauge else " absolute") if both else "")
                scale = channel.scale * measure.scale / declared.scale
                yield name, replace(channel, scale=scale, offset=measure.offset, gauge=gauge)
