"""A page's long series, packed so that the browser can draw any part of them in full detail (templates/series.js).

Rows are kept one by one while the page stays small. Beyond that, neighbours are joined into stretches, each with its
lowest and highest value. Series with the same x are joined alike, so that they stay comparable.
"""

import base64
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import DAY, HOUR
from gaspath.domain.statistics import sorted_quantiles
from gaspath.report.local_time import wall_clock

MOST_BYTES = 4_300_000  # with plotly.js and the text, a page then stays under 10 MB
_MOST_ROWS = 60_000  # that are kept one by one; a browser slows beyond
_STRETCHES = 30_000  # where rows are joined evenly
_YEAR = 366 * DAY
# Where that is too large, in turn: how far back hours are kept, and the length of the stretches before that.
_COARSER = ((3 * _YEAR, DAY), (_YEAR, DAY), (_YEAR // 4, DAY), (0, 7 * DAY))
_LEVELS = 1000  # at least, across a series' usual range: finer than a screen shows
_HOLE = 3  # usual steps; a line drawn across a longer one would pass for data

Joined = Literal["range", "first", "mean"]


class PlotSeries(NamedTuple):
    """For a band, `low` and `high` differ. Joined rows show their range, their first value or their mean."""

    x: NDArray[Any]  # rising; with a zone, microseconds since 1970 UTC
    low: FloatArray
    high: FloatArray
    joined: Joined
    zone: str | None


@dataclass(frozen=True)
class _PackAxis:
    """An x that is packed once for all the series that share it."""

    x: NDArray[Any]
    zone: str | None
    holes: BoolArray  # which rows follow one
    finest: IntArray  # the first row of each of the shortest stretches

    @classmethod
    def of(cls, x: NDArray[Any], zone: str | None) -> Self:
        holes = _holes(x)
        if len(x) <= _MOST_ROWS:
            return cls(x, zone, holes, np.arange(len(x)))
        return cls(x, zone, holes, _firsts(x // HOUR if zone and x[-1] - x[0] > _STRETCHES * HOUR else _even(x), holes))

    def grains(self, focus: Iterable[tuple[int, int]]) -> Iterator[IntArray]:
        """For ever longer stretches: with which of the finest each begins."""
        yield np.arange(len(self.finest))
        x, wanted = self.x[self.finest], np.zeros(len(self.finest), bool)
        for start, end in focus:
            wanted[slice(*np.searchsorted(x, [start, end]))] = True
        for recent, length in _COARSER:
            hourly = (wanted & (recent > 0)) | (x > x[-1] - recent)
            stretch = np.where(hourly, x // HOUR, -(x // length)) if self.zone else _even(x)
            yield _firsts(stretch, self.holes[self.finest])

    def packed(self, grain: IntArray) -> dict[str, str]:
        x, firsts = self.x, self.finest[grain]
        lasts = np.r_[firsts[1:], len(x)] - 1
        start, end = (wall_clock(x[rows], self.zone) // 1000 if self.zone else x[rows] for rows in (firsts, lasts))
        return {
            "steps": deflated(np.diff(start, prepend=0).astype("<f8")),
            "lengths": deflated(np.maximum(end - start, 0).astype("<f8")),
            "holes": deflated(self.holes[firsts].astype(np.uint8)),
        }


class _Stretches(NamedTuple):
    """A series with one entry for each stretch. Both values are NaN where either is not known."""

    axis: int
    low: FloatArray
    high: FloatArray
    how: Joined

    def joined(self, firsts: IntArray) -> Self:
        """Into longer stretches, which begin with these."""
        if len(firsts) == len(self.low):
            return self
        if self.how == "range":
            return self._replace(low=np.fmin.reduceat(self.low, firsts), high=np.fmax.reduceat(self.high, firsts))
        known = ~np.isnan(self.low)
        if self.how == "mean":
            counts = np.add.reduceat(known, firsts, dtype=float)
            value = np.add.reduceat(np.nan_to_num(self.low), firsts) / np.where(counts > 0, counts, np.nan)
        else:
            rows, value = np.flatnonzero(known), np.full(len(firsts), np.nan)
            places = np.searchsorted(rows, firsts)
            has_any = np.diff(places, append=len(rows)) > 0
            value[has_any] = self.low[rows[places[has_any]]]
        return self._replace(low=value, high=value)

    def packed(self) -> dict[str, Any]:
        is_line = np.array_equal(self.low, self.high, equal_nan=True)
        decimals = _decimals(self.low if is_line else np.concatenate([self.low, self.high]))
        width = {} if is_line else {"range": _coded(self.high - self.low, decimals)}
        return {"decimals": decimals, "low": _coded(self.low, decimals), **width, "axis": self.axis}


@dataclass
class SeriesPack:
    focus: set[tuple[int, int]] = field(default_factory=set)  # periods that keep their hours however old they are
    _axes: list[_PackAxis] = field(default_factory=list)
    _series: list[_Stretches] = field(default_factory=list)

    def add(self, series: PlotSeries) -> int:
        """Its rows are joined at once, so that a page never holds all of its series in full."""
        x, low, high, how, zone = series
        place = next((n for n, axis in enumerate(self._axes) if axis.x is x and axis.zone == zone), len(self._axes))
        if place == len(self._axes):
            self._axes.append(_PackAxis.of(x, zone))
        if high is not low or np.isinf(low).any():
            known = np.isfinite(low) & np.isfinite(high)
            low, high = np.where(known, low, np.nan), np.where(known, high, np.nan)
        self._series.append(_Stretches(place, low, high, how).joined(self._axes[place].finest))
        return len(self._series) - 1

    def packed(self) -> dict[str, Any]:
        """As JSON, at the finest grain that fits."""
        found: dict[str, Any] = {"axes": [], "series": []}
        for grains in zip(*(axis.grains(self.focus) for axis in self._axes), strict=True):
            found = {
                "axes": [axis.packed(grain) for axis, grain in zip(self._axes, grains, strict=True)],
                "series": [series.joined(grains[series.axis]).packed() for series in self._series],
            }
            if sum(len(str(text)) for part in found.values() for each in part for text in each.values()) <= MOST_BYTES:
                break
        return found


def _even(x: NDArray[Any]) -> NDArray[Any]:
    """Each row's stretch, if all are of one length."""
    return np.asarray((x - x[0]) // ((x[-1] - x[0]) / _STRETCHES or 1))


def _firsts(stretch: NDArray[Any], holes: BoolArray) -> IntArray:
    """The first row of each stretch. A hole also begins one."""
    return np.flatnonzero(np.r_[True, np.diff(stretch) != 0] | holes)


def _holes(x: NDArray[Any]) -> BoolArray:
    """Which rows follow a hole."""
    steps = np.diff(x)
    return np.r_[False, steps > _HOLE * np.median(steps)] if len(steps) else np.zeros(1, bool)


def _decimals(values: FloatArray) -> int:
    """Set by the usual range, so that a spike costs the other values no digits."""
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        return 0
    least, low, middle, high, most = sorted_quantiles(values, [0, 0.01, 0.5, 0.99, 1])
    extent = max(high - low or most - least, 1e-4 * abs(middle)) or 1.0
    return int(np.clip(np.ceil(np.log10(_LEVELS / extent)), -12, 12))


def _coded(values: FloatArray, decimals: int) -> str:
    """Zero for NaN, else one more than the zigzag code of the change since the last value. Like bytes lie together."""
    known, codes = np.isfinite(values), np.zeros(len(values), "<u4")
    changes = np.diff(np.clip(np.round(values[known] * 10.0**decimals), -1e9, 1e9).astype(np.int64), prepend=0)
    codes[known] = 1 + 2 * np.abs(changes) - (changes < 0)
    return deflated(codes.view(np.uint8).reshape(-1, 4).T)


def deflated(data: bytes | NDArray[Any]) -> str:
    """As `inflate` in series.js reads it."""
    return base64.b64encode(zlib.compress(data if isinstance(data, bytes) else data.tobytes(), 1)).decode()
