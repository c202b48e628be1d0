"""A page's long series, packed so that the browser can draw any part of them in full detail (templates/series.js).

Rows are kept one by one while the page stays small. Beyond that, neighbours are joined into stretches, each with its
lowest and highest value. Series with the same x are joined alike, so that they stay comparable.
"""

import base64
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import DAY, HOUR
from gaspath.report.local_time import wall_clock

MOST_BYTES = 4_300_000  # with plotly.js and the text, a page then stays under 10 MB
_MOST_ROWS = 60_000  # that are kept one by one; a browser slows beyond
_STRETCHES = 30_000  # where rows are joined evenly
_YEAR = 366 * DAY
# Where that is too large, in turn: how far back hours are kept, and the length of the stretches before that.
_COARSER = ((3 * _YEAR, DAY), (_YEAR, DAY), (_YEAR // 4, DAY), (0, 7 * DAY))
_LEVELS = 1000  # at least, across a series' usual range: finer than a screen shows
_HOLE = 3  # usual steps; a line drawn across a longer one would pass for data


class PlotSeries(NamedTuple):
    """For a band, `low` and `high` differ. Joined rows show their range, their first value or their mean."""

    x: NDArray[Any]  # rising; with a zone, microseconds since 1970 UTC
    low: FloatArray
    high: FloatArray
    joined: Literal["range", "first", "mean"]
    zone: str | None

    @property
    def axis(self) -> tuple[int, str | None]:
        """Equal for series that share their x, which is then packed once."""
        return id(self.x), self.zone


@dataclass
class SeriesPack:
    series: list[PlotSeries] = field(default_factory=list)
    focus: set[tuple[int, int]] = field(default_factory=set)  # periods that keep their hours however old they are

    def add(self, series: PlotSeries) -> int:
        self.series.append(series)
        return len(self.series) - 1

    def packed(self) -> dict[str, Any]:
        """As JSON, at the finest grain that fits."""
        axes = {series.axis: series for series in self.series}
        places = {key: place for place, key in enumerate(axes)}
        found: dict[str, Any] = {"axes": [], "series": []}
        for grain in zip(*(self._grains(series) for series in axes.values()), strict=True):
            found = {
                "axes": [_axis(series, firsts) for series, firsts in zip(axes.values(), grain, strict=True)],
                "series": [_values(s, grain[places[s.axis]]) | {"axis": places[s.axis]} for s in self.series],
            }
            if sum(len(str(text)) for part in found.values() for each in part for text in each.values()) <= MOST_BYTES:
                break
        return found

    def _grains(self, series: PlotSeries) -> Iterator[IntArray]:
        """The first row of each stretch, for ever longer stretches."""
        x, holes = series.x, _holes(series.x)
        even = (x - x[0]) // ((x[-1] - x[0]) / _STRETCHES or 1)

        def firsts(stretch: NDArray[Any]) -> IntArray:
            return np.flatnonzero(np.r_[True, np.diff(stretch) != 0] | holes)

        if len(x) <= _MOST_ROWS:
            yield np.arange(len(x))
        else:
            yield firsts(x // HOUR if series.zone and x[-1] - x[0] > _STRETCHES * HOUR else even)
        wanted = np.zeros(len(x), bool)
        for start, end in self.focus:
            wanted[slice(*np.searchsorted(x, [start, end]))] = True
        for recent, length in _COARSER:
            hourly = (wanted & (recent > 0)) | (x > x[-1] - recent)
            yield firsts(np.where(hourly, x // HOUR, -(x // length)) if series.zone else even)


def _holes(x: NDArray[Any]) -> BoolArray:
    """Which rows follow a hole."""
    steps = np.diff(x)
    return np.r_[False, steps > _HOLE * np.median(steps)] if len(steps) else np.zeros(1, bool)


def _axis(series: PlotSeries, firsts: IntArray) -> dict[str, str]:
    x, lasts = series.x, np.r_[firsts[1:], len(series.x)] - 1
    start, end = (wall_clock(x[rows], series.zone) // 1000 if series.zone else x[rows] for rows in (firsts, lasts))
    return {
        "steps": deflated(np.diff(start, prepend=0).astype("<f8")),
        "lengths": deflated(np.maximum(end - start, 0).astype("<f8")),
        "holes": deflated(_holes(x)[firsts].astype(np.uint8)),
    }


def _values(series: PlotSeries, firsts: IntArray) -> dict[str, Any]:
    known = np.isfinite(series.low) & np.isfinite(series.high)
    low = np.where(known, series.low, np.nan)
    high = low if series.high is series.low else np.where(known, series.high, np.nan)
    if series.joined == "range":
        low, high = np.fmin.reduceat(low, firsts), np.fmax.reduceat(high, firsts)
    elif series.joined == "mean":
        counts = np.add.reduceat(known, firsts, dtype=float)
        low = high = np.add.reduceat(np.nan_to_num(low), firsts) / np.where(counts > 0, counts, np.nan)
    else:
        first_known = np.minimum.reduceat(np.where(known, np.arange(len(low)), len(low)), firsts)
        low = high = np.r_[low, np.nan][first_known]
    decimals = _decimals(np.r_[low, high])
    packed = {"decimals": decimals, "low": _coded(low, decimals)}
    return packed if np.array_equal(low, high, equal_nan=True) else packed | {"range": _coded(high - low, decimals)}


def _decimals(values: FloatArray) -> int:
    """Set by the usual range, so that a spike costs the other values no digits."""
    values = np.sort(values[np.isfinite(values)])  # which is quick, and makes the percentiles so
    if not len(values):
        return 0
    extent = max(np.ptp(np.percentile(values, [1, 99])) or np.ptp(values), 1e-4 * np.abs(np.median(values))) or 1.0
    return int(np.clip(np.ceil(np.log10(_LEVELS / extent)), -12, 12))


def _coded(values: FloatArray, decimals: int) -> str:
    """Zero for NaN, else one more than the zigzag code of the change since the last value. Like bytes lie together."""
    known, codes = np.isfinite(values), np.zeros(len(values), "<u4")
    changes = np.diff(np.clip(np.round(values[known] * 10.0**decimals), -1e9, 1e9).astype(np.int64), prepend=0)
    codes[known] = 1 + 2 * np.abs(changes) - (changes < 0)
    return deflated(codes.view(np.uint8).reshape(-1, 4).T)


def deflated(data: bytes | NDArray[Any]) -> str:
    """As `inflate` in series.js reads it."""
    return base64.b64encode(zlib.compress(data if isinstance(data, bytes) else data.tobytes(), 3)).decode()
