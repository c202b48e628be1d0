"""Reads an OPC UA server: a variable's history where it keeps one, else its current value. Nothing is ever written."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

import numpy as np

from gaspath.domain.clock import SECOND, to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.io.tables.numbers import REJECTED
from gaspath.io.wording import quoted
from gaspath.live.secrets import public
from gaspath.live.sources.kinds import OpcUaSource
from gaspath.live.sources.opcua_connection import BlockingPortal, check_options, connect, ua
from gaspath.live.sources.tags import TagError, TagPage, UnknownTagError

PAGE_VALUES = 10_000  # about 250 kB, well under the usual limits on a message
_FEWEST_VALUES = 100  # a server that cannot send these is not helped by a smaller count
_MOST_EMPTY_REPLIES = 100  # a slow server may answer "not yet" with an empty reply and a continuation point

# Statuses of a history read (OPC 10000-11, 6.2).
_EMPTY = ("GoodNoData", "BadNoData")
_NO_HISTORY = ("BadHistoryOperationUnsupported", "BadServiceUnsupported", "BadNotImplemented", "BadNotSupported")
_OTHER_STAMPS = ("BadTimestampNotSupported", "BadTimestampsToReturnInvalid", "BadInvalidTimestampArgument")
_TOO_LARGE = ("BadResponseTooLarge", "BadEncodingLimitsExceeded", "BadTcpMessageTooLarge", "BadOutOfMemory")
_UNKNOWN = ("BadNodeIdUnknown", "BadNodeIdInvalid", "BadAttributeIdInvalid")


@dataclass
class _Request:
    """What the server has been found to answer for one variable."""

    count: int
    stamps: Any = ua.TimestampsToReturn.Source
    span: int = 2**62  # microseconds; for a server that ignores the count


class OpcUaServer:
    """`tags` are a unit file's columns: node ids after the source's prefix."""

    def __init__(self, source: OpcUaSource, tags: Sequence[str]) -> None:
        check_options(source)
        self.name, self.tags, self._source = public(source.url), tags, source
        self.identity = " ".join([self.name, *sorted(source.node_prefix + tag for tag in tags)])
        self._ids = {tag: _node_id(source.node_prefix + tag) for tag in tags}
        self._requests = {tag: _Request(PAGE_VALUES) for tag in tags}

    @contextmanager
    def session(self) -> Iterator["_Session"]:
        with connect(self._source) as (portal, client):
            session = _Session(portal, client, self._requests)
            portal.call(session.find, self._ids)
            yield session


class _Session:
    def __init__(self, portal: BlockingPortal, client: Any, requests: dict[str, _Request]) -> None:
        self._portal, self._client, self._requests = portal, client, requests

    async def find(self, ids: dict[str, Any]) -> None:
        """Look the variables up, with their values now. A namespace's index can change when the server restarts."""
        self._ids, has_uris = ids, any(node.NamespaceUri for node in ids.values())
        namespaces = await self._client.get_namespace_array() if has_uris else []
        self._nodes = {
            tag: self._client.get_node(local) for tag, node in ids.items() if (local := _local(node, namespaces))
        }
        self._values, self._levels = [
            dict(zip(self._nodes, await self._read(attribute), strict=True))
            for attribute in (ua.AttributeIds.Value, ua.AttributeIds.UserAccessLevel)
        ]

    async def _read(self, attribute: Any) -> list[Any]:
        return await self._client.read_attributes(list(self._nodes.values()), attribute) if self._nodes else []

    def page(self, tag: str, start: int, end: int) -> TagPage:
        if tag not in self._nodes:
            raise UnknownTagError(f"is in the namespace {quoted(self._ids[tag].NamespaceUri)}, which the server lacks")
        if self._values[tag].StatusCode.name in _UNKNOWN:
            raise UnknownTagError("is not a variable of the server")
        level = self._levels[tag].Value
        if ((level and level.Value) or 0) & ua.AccessLevel.HistoryRead.mask and (
            page := self._history(tag, start, end)
        ):
            return page
        return TagPage(np.array([end - 1]), np.array([_number(self._values[tag])]), end, is_current=True)

    def value_before(self, tag: str, time: int) -> float | None:
        one = replace(self._requests[tag], count=1)
        try:
            values, _ = self._portal.call(self._read_raw, self._nodes[tag].nodeid, one, time, 0)
        except ua.UaStatusCodeError:  # not every server reads backwards
            return None
        return _number(values[0]) if values and (_time(values[0]) or time) < time else None

    def _history(self, tag: str, start: int, end: int) -> TagPage | None:
        """None if there is none: some servers grant a right that they cannot serve."""
        request = self._requests[tag]
        while True:
            stop = min(end, start + request.span)
            try:
                values, is_cut = self._portal.call(self._read_raw, self._nodes[tag].nodeid, request, start, stop)
                break
            except ua.UaStatusCodeError as error:
                status = ua.StatusCode(error.code).name
            if status in _NO_HISTORY:
                return None
            if status in _OTHER_STAMPS and request.stamps == ua.TimestampsToReturn.Source:
                request.stamps = ua.TimestampsToReturn.Server
            elif status in _TOO_LARGE and stop - start > SECOND:
                request.count, request.span = max(request.count // 2, _FEWEST_VALUES), (stop - start) // 2
            else:
                raise TagError(f"cannot be read ({status})")
        if len(values) < request.count // 2:
            request.span = min(2 * request.span, _Request.span)
        stamped = [(stamp, _number(value)) for value in values if (stamp := _time(value)) is not None]
        if values and not stamped:
            raise TagError("has a history without time stamps")
        time, number = np.array([t for t, _ in stamped], np.int64), np.array([n for _, n in stamped], np.float64)
        return TagPage.of(time, number, start, stop, is_cut=is_cut)

    async def _read_raw(self, node: Any, request: _Request, start: int, stop: int) -> tuple[list[Any], bool]:
        """About `request.count` values, and whether there may be more.

        A continuation point is opaque, and a server may hand out the same one each time. A session has only a few, so
        none is kept between pages.
        """
        details = ua.ReadRawModifiedDetails(False, to_datetime(start), to_datetime(stop), request.count, False)

        async def ask(point: bytes | None, *, release: bool = False) -> Any:
            wanted = ua.HistoryReadValueId(node, ContinuationPoint=point)
            parameters = ua.HistoryReadParameters(details, request.stamps, release, [wanted])
            return (await self._client.uaclient.history_read(parameters))[0]

        values, point, empty = list[Any](), None, 0
        while empty < _MOST_EMPTY_REPLIES:
            result = await ask(point)
            if result.StatusCode.is_bad() and result.StatusCode.name not in _EMPTY:
                result.StatusCode.check()
            more = getattr(result.HistoryData, "DataValues", None) or []  # the body may be null
            values, point, empty = values + more, result.ContinuationPoint, 0 if more else empty + 1
            # Some servers stop at the count without a continuation point.
            if (is_full := len(values) >= request.count) and point:
                with suppress(ua.UaStatusCodeError, IndexError):
                    await ask(point, release=True)
            if is_full or not point:
                return values, is_full
        raise TagError("cannot be read (the server keeps answering with no values)")


def _time(reading: Any) -> int | None:
    """OPC UA's null date is in 1601."""
    stamps = (reading.SourceTimestamp, reading.ServerTimestamp)
    return next((to_micros(stamp) for stamp in stamps if stamp and stamp.year > 1601), None)


def _number(reading: Any) -> float:
    value = reading.Value.Value if reading.Value else None
    is_good = reading.StatusCode is None or reading.StatusCode.is_good()
    return float(value) if is_good and isinstance(value, int | float) and math.isfinite(value) else REJECTED


def _local(node: Any, namespaces: list[str]) -> Any:
    """The id by which this session knows a node; None if its namespace is unknown."""
    index = node.NamespaceIndex
    if uri := node.NamespaceUri:  # asyncua has decoded its percent signs
        index = next((index for index, known in enumerate(namespaces) if uri in (known, unquote(known))), None)
    return None if index is None else ua.NodeId(node.Identifier, index, node.NodeIdType)


def _node_id(text: str) -> Any:
    try:
        return ua.ExpandedNodeId.from_string(text)
    except ua.UaError:
        raise InputError(
            f'{quoted(text)} is not an OPC UA node id. Write columns as "ns=2;s=NAME" or "nsu=URI;s=NAME", '
            'or give --node-prefix "ns=2;s=".'
        ) from None
