"""Reads the recorded values of PI points, through the PI Web API."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import count
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import numpy as np
import polars as pl

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import to_datetime
from gaspath.domain.errors import InputError
from gaspath.io.tables.numbers import REJECTED, States, is_state, state_code
from gaspath.io.wording import listed, quoted
from gaspath.live.sources.kinds import PiSource
from gaspath.live.sources.pi_api import PiReplyError, PiWebApi, errors_in
from gaspath.live.sources.tags import TagError, TagPage, UnknownTagError

PAGE_VALUES = 20_000  # about 2 MB of JSON; a server allows 150,000 unless its administrator has lowered that
_DEFAULT_COUNT = 1_000  # the API's own page size, which any server allows
_FEWEST_VALUES = 100  # a server that cannot send these is not helped by a smaller count
_TOO_MANY = re.compile(r"maxCount|maximum|-11091", re.IGNORECASE)  # the last is the Data Archive's own limit
_POINT_FIELDS = ("WebId", "Name", "Descriptor", "EngineeringUnits", "PointType")
_VALUE_FIELDS = ";".join(f"Items.{name}" for name in ("Timestamp", "Value", "Good", "Questionable", "Errors"))


class PiPoint(NamedTuple):
    stream: str  # its path in the API
    name: str
    description: str
    unit: str
    is_digital: bool  # its values are named states
    by_name: bool = False  # the unit file names those states, rather than giving their numbers

    @classmethod
    def of(cls, item: dict[str, Any]) -> Self:
        web_id, name, description, unit, kind = (str(item.get(field) or "") for field in _POINT_FIELDS)
        # An AF attribute has no PointType, and its states are those of an enumeration set.
        return cls(f"streams/{quote(web_id, safe='')}", name, description, unit, kind in ("Digital", ""))


class PiServer:
    """`tags` are a unit file's columns: points' names after the source's prefix, or whole paths."""

    def __init__(self, source: PiSource, tags: Sequence[str], states: Mapping[str, States] | None = None) -> None:
        self._states = states or {}
        self._api, self._source, self.tags = PiWebApi(source), source, tags
        self.name = self._api.name
        self.identity = " ".join([self.name, source.data_server or "", *sorted(source.tag_prefix + t for t in tags)])
        self._archive: dict[str, Any] | None = None
        self._points: dict[str, PiPoint] = {}
        self._count = PAGE_VALUES

    @contextmanager
    def session(self) -> Iterator[Self]:
        with closing(self._api):
            yield self

    def page(self, tag: str, start: int, end: int) -> TagPage:
        try:
            return self._recorded(self._point(tag), start, end)
        except PiReplyError as error:
            if error.status in (429, 503) or not self._is_sound():
                raise
            if self._count > _FEWEST_VALUES and _TOO_MANY.search(error.cause):
                self._count //= 2
                return self.page(tag, start, end)
            self._points.pop(tag, None)  # a point that was deleted and made again has another WebId
            if error.status == 404:
                raise UnknownTagError("is not known to the server, by that name and any --tag-prefix") from None
            raise TagError(f"cannot be read ({error.cause})") from None

    def value_before(self, tag: str, time: int) -> float | None:
        point, backwards = self._point(tag), {"startTime": _stamp(time), "endTime": _stamp(0)}
        items = self._api.get(f"{point.stream}/recorded", _VALUE_FIELDS, maxCount=1, **backwards).get("Items")
        return _number(items[0], point) if items else None

    def search(self, pattern: str) -> list[PiPoint]:
        """The points whose names fit a pattern, in which * and ? are wild."""
        path = f"dataservers/{quote(self._data_server()['WebId'], safe='')}/points"
        fields, points = ";".join(f"Items.{name}" for name in _POINT_FIELDS), []
        for first in count(0, _DEFAULT_COUNT):
            reply = self._api.get(path, fields, nameFilter=pattern, startIndex=first, maxCount=_DEFAULT_COUNT)
            points += [PiPoint.of(item) for item in reply.get("Items") or []]
            if len(points) < first + _DEFAULT_COUNT:
                break
        return points

    def hourly(self, point: PiPoint, start: int, end: int) -> tuple[IntArray, FloatArray]:
        """A point's values as the server interpolates them, for at most 1,000 hours."""
        span = {"startTime": _stamp(start), "endTime": _stamp(end), "interval": "1h"}
        items = self._api.get(f"{point.stream}/interpolated", _VALUE_FIELDS, **span).get("Items") or []
        return self._samples([item for item in items if not item.get("Errors")], point)

    def _recorded(self, point: PiPoint, start: int, end: int) -> TagPage:
        span = {"startTime": _stamp(start), "endTime": _stamp(end), "boundaryType": "Inside"}
        items = self._api.get(f"{point.stream}/recorded", _VALUE_FIELDS, maxCount=self._count, **span).get("Items")
        if not isinstance(items, list):
            raise PiReplyError(self.name, 200, "without values")
        # No link leads to the rest of a reply, and nothing but its length says that it was cut.
        is_cut, failure = len(items) >= min(self._count, _DEFAULT_COUNT), None
        # An error among values spoils one value. At the end, it may stand for all that the server could not read.
        while items and items[-1].get("Errors"):
            failure = items.pop()
        time, value = self._samples([item for item in items if item.get("Timestamp")], point)
        if failure and not (time > start).any():
            raise PiReplyError(self.name, 200, errors_in(failure))
        return TagPage.of(time, value, start, end, is_cut=is_cut or failure is not None)

    def _samples(self, items: list[dict[str, Any]], point: PiPoint) -> tuple[IntArray, FloatArray]:
        stamps = pl.Series([item.get("Timestamp") for item in items], dtype=pl.String)
        time = stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False)
        if time.null_count():
            raise PiReplyError(self.name, 200, f"with the stamp {quoted(str(stamps.filter(time.is_null())[0]))}")
        return time.cast(pl.Int64).to_numpy(), np.array([_number(item, point) for item in items], np.float64)

    def _point(self, tag: str) -> PiPoint:
        if tag not in self._points:
            path = tag if tag.startswith("\\\\") else self._source.tag_prefix + tag
            if not path.startswith("\\\\"):
                path = f"\\\\{self._data_server()['Name']}\\{path}"
            found = self._api.get("attributes" if "|" in path else "points", ";".join(_POINT_FIELDS), path=path)
            self._points[tag] = PiPoint.of(found)._replace(by_name=self._states.get(tag) is States.WORDS)
        return self._points[tag]

    def _data_server(self) -> dict[str, Any]:
        if self._archive is None:
            wanted, servers = self._source.data_server, self._data_servers()
            fitting = [server for server in servers if not wanted or server["Name"].lower() == wanted.lower()]
            if len(fitting) != 1:
                names = listed([server["Name"] for server in servers]) if servers else "no Data Archive"
                raise InputError(f"{self.name} serves {names}. Say which has your tags with --data-server.")
            [self._archive] = fitting
        return self._archive

    def _data_servers(self) -> list[dict[str, Any]]:
        try:
            return self._api.get("dataservers", "Items.WebId;Items.Name").get("Items") or []
        except PiReplyError as error:
            if error.status == 404:
                raise InputError(f"{self.name} is not a PI Web API (404). Its address ends in /piwebapi.") from None
            raise

    def _is_sound(self) -> bool:
        """Tells a tag's failure from the server's, or from a wrong address, where everything is "not found"."""
        return bool(self._points or self._archive or self._data_servers())


def _stamp(time: int) -> str:
    """Always in UTC: a time without a zone would be the server's own."""
    return f"{to_datetime(time):%Y-%m-%dT%H:%M:%S.%fZ}"


def _number(item: dict[str, Any], point: PiPoint) -> float:
    value = item.get("Value")
    if not item.get("Good", True) or item.get("Questionable") or item.get("Errors"):
        return REJECTED
    if isinstance(value, dict):
        # A system state such as "I/O Timeout" has a number too (246), which is no reading.
        if value.get("IsSystem") or not point.is_digital:
            return REJECTED
        name = str(value.get("Name"))
        value = state_code(name) if point.by_name or is_state(name) else value.get("Value")
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return REJECTED
    return number if math.isfinite(number) else REJECTED
