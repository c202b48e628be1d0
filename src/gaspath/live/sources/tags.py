"""Follows a server that keeps a history for each tag, such as PI or OPC UA.

The server gives a page of one tag at a time. Pages are merged into portions that follow one another in time, so that
memory does not grow with the history, and a tag that cannot be read holds up no other.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, Protocol, Self

import numpy as np
import polars as pl

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import to_micros
from gaspath.domain.errors import GaspathError, InputError
from gaspath.io.tables.numbers import REJECTED
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.wording import listed
from gaspath.live.login import Login
from gaspath.live.sources.feed import Marks, Portion, SourceUnavailableError

_VALUES_AT_ONCE = 250_000  # about 10 MB, or two weeks of a dozen tags logged each minute
_SCHEMA = pl.Schema({"time": pl.Int64, "tag": pl.String, "value": pl.Float64})


class TagError(GaspathError):
    """One tag cannot be read just now. The text completes "tag X ...", as in "is not known to the server"."""


class UnknownTagError(TagError):
    """Most likely its name is misspelt; but a server that is starting up may say the same."""


class TagPage(NamedTuple):
    """Some values of one tag, in time order. Times are microseconds."""

    time: IntArray
    value: FloatArray  # REJECTED where it is not of good quality
    until: int  # all that is stamped before this has been given
    is_current: bool = False  # the tag has no history, and this is its value now

    @classmethod
    def of(cls, time: IntArray, value: FloatArray, start: int, end: int, *, is_cut: bool) -> Self:
        """The reply to a request from `start` to `end`, which the server may have cut short at some count.

        Values that share the last stamp of a cut reply may lie on both sides of the cut, so they are left to the next
        page. Were the whole reply of one stamp, there would be no progress: it is then taken as it is.
        """
        if is_cut and len(time):
            end = min(end, max(int(time.max()), start + 1))
        order = np.argsort(time, kind="stable")
        kept = order[(time[order] >= start) & (time[order] < end)]
        return cls(time[kept], value[kept], end)

    def opening_with(self, value: float | None, start: int) -> Self:
        if value is None or start in self.time[:1]:
            return self
        return self._replace(time=np.append(start, self.time), value=np.append(value, self.value))


class TagSession(Protocol):
    def page(self, tag: str, start: int, end: int) -> TagPage:
        """The first values from `start`, and before `end`. Raises TagError if only this tag is at fault."""

    def value_before(self, tag: str, time: int) -> float | None:
        """The last value that was logged before a time, if there is one."""


class TagServer(Protocol):
    name: str  # without secrets
    identity: str
    tags: Sequence[str]

    def session(self) -> AbstractContextManager[TagSession]:
        """It lasts one poll, so there is never a broken one to mend."""


class TagFeed:
    """Gives frames of time, tag and value, from `start` on.

    `flags` are the tags that are logged only when they switch, which may last have been long before the start.
    """

    def __init__(self, server: TagServer, start: int, flags: Collection[str] = (), login: Login | None = None) -> None:
        self._server, self._start, self._flags, self._login = server, start, flags, login or Login()
        self.name, self.identity = server.name, server.identity
        self.is_fleeting = False
        self.troubles: list[str] = []  # names each tag that the last read had to leave out
        self._stood_in: set[str] = set()
        self._current: dict[str, pl.DataFrame] = {}  # cannot be asked for again, so kept until they are stored

    @classmethod
    def of(cls, server: TagServer, unit_file: UnitFile, login: Login) -> Self:
        if unit_file.keys.time.step:
            raise InputError(f"{unit_file.path}: time: {server.name} stamps its values. Remove start and step.")
        return cls(server, to_micros(unit_file.unit.baseline.start), unit_file.state_columns, login)

    def read(self, marks: Marks, since: int | None = None) -> Iterator[Portion]:
        now, tags = to_micros(datetime.now(UTC)), self._server.tags
        reached = {tag: marks.nodes.get(tag, self._start - 1) + 1 for tag in tags}
        if since is not None:  # a tag that has fallen behind that time must still catch up
            reached = {tag: max(0, min(since, reached[tag]) if marks.nodes else since) for tag in tags}
        is_look_back, unset = since is not None and bool(marks.nodes), set(self._flags) - marks.nodes.keys()
        failed, fleeting = dict[str, TagError](), list[str]()
        held, fresh = pl.DataFrame(schema=_SCHEMA), 0
        with self._login.attempt(), self._server.session() as session:
            while waiting := [tag for tag in tags if tag not in failed and reached[tag] < now]:
                tag = min(waiting, key=reached.__getitem__)  # all that is older than where it stands has come
                if fresh >= _VALUES_AT_ONCE and (is_older := held["time"] < reached[tag]).any():
                    older, held, fresh = held.filter(is_older), held.filter(~is_older), 0
                    marks = _after(older, marks)
                    self._take_stock(failed, fleeting, marks)  # the reader may stop here
                    yield _portion(older, marks)
                try:
                    page = session.page(tag, reached[tag], now)
                    if tag in unset and not page.is_current:
                        unset.remove(tag)
                        page = page.opening_with(session.value_before(tag, reached[tag]), reached[tag])
                except TagError as error:
                    failed[tag] = error
                    continue
                frame = pl.DataFrame({"time": page.time, "tag": [tag] * len(page.time), "value": page.value}, _SCHEMA)
                if page.is_current:
                    fleeting.append(tag)
                    frame = frame.clear() if is_look_back else self._unstored(tag, frame, marks)
                held, fresh, reached[tag] = held.vstack(frame), fresh + len(frame), page.until
        marks = _after(held, marks)
        self._take_stock(failed, fleeting, marks)
        if len(held):
            yield _portion(held.vstack(self._stand_ins(failed, marks, held["time"][0])), marks)
        if len(failed) == len(tags):
            raise SourceUnavailableError(f"{self.name}: {' '.join(self.troubles)}")

    def _take_stock(self, failed: dict[str, TagError], fleeting: list[str], marks: Marks) -> None:
        tags, self.is_fleeting = self._server.tags, bool(fleeting)
        causes = {tag: "has given no values" for tag in tags if marks.nodes and tag not in marks.nodes}
        if len(fleeting) < len(tags):
            causes |= dict.fromkeys(fleeting, "has no history, so its value is taken at each poll")
        self.troubles = _named(causes | {tag: str(error) for tag, error in failed.items()})

    def _stand_ins(self, failed: dict[str, TagError], marks: Marks, time: int) -> pl.DataFrame:
        """One rejected value for each tag that exists and has given none.

        It is then a dead sensor, which the diagnosis goes on without, and not a missing column, which stops it.
        """
        unknown = {tag for tag, error in failed.items() if isinstance(error, UnknownTagError)}
        silent = [
            tag for tag in self._server.tags if tag not in {*marks.nodes, *unknown, *self._flags, *self._stood_in}
        ]
        self._stood_in.update(silent)
        return pl.DataFrame([(time, tag, REJECTED) for tag in silent], _SCHEMA, orient="row")

    def _unstored(self, tag: str, current: pl.DataFrame, marks: Marks) -> pl.DataFrame:
        earlier = self._current.get(tag, current.clear()).filter(pl.col("time") > marks.nodes.get(tag, 0))
        self._current[tag] = earlier.vstack(current)
        return self._current[tag]


def _after(values: pl.DataFrame, marks: Marks) -> Marks:
    newest = values.group_by("tag", maintain_order=True).agg(pl.max("time"))
    last = {tag: max(time, marks.nodes.get(tag, time)) for tag, time in newest.iter_rows()}
    return replace(marks, nodes=marks.nodes | last)


def _portion(values: pl.DataFrame, marks: Marks) -> Portion:
    return Portion([values.sort("time", maintain_order=True).cast({"time": pl.Datetime("us", "UTC")})], marks)


def _named(causes: dict[str, str]) -> list[str]:
    """A sentence for each cause."""
    tags = {cause: [tag for tag in causes if causes[tag] == cause] for cause in causes.values()}
    return [f"{'Each of' if len(names) > 1 else 'Tag'} {listed(names)} {cause}." for cause, names in tags.items()]
