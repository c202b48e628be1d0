"""Lets many threads compute one at a time, earliest deadline first, without letting one that hangs hold up the rest.

Python runs one thread at a time anyway. Left to itself it switches at every call into the database, so that a page
of ten thousand rows would wait for a busy neighbour ten thousand times. A turn is only a lease: it guards no data.
"""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from threading import Condition
from time import monotonic
from typing import Self, TypeVar

Item = TypeVar("Item")

_LEASE_SECONDS = 5.0  # longer than any step of a poll; after it, the holder is taken to hang
_GRACE_SECONDS = 0.02  # of waiting for a source. A local file answers sooner, and so costs no change of thread
_SLICE_SECONDS = 0.2  # of long work, before it lets others in
_LONG_WORK_SECONDS = 1.0  # by which long work then puts off its deadline
_STALLED_SECONDS = 1.0


class Turns:
    """The queue that the threads share."""

    def __init__(self) -> None:
        self._changed, self._tickets = Condition(), count()
        self._queue: list[tuple[float, int]] = []
        self._holder: object = None
        self._lease_end = 0.0

    def take(self, holder: object, deadline: float) -> None:
        with self._changed:
            if self._holder is not holder:
                heapq.heappush(self._queue, place := (deadline, next(self._tickets)))
                while (is_behind := self._queue[0] != place) or self._lease_end > monotonic():
                    self._changed.wait(None if is_behind else self._lease_end - monotonic())
                heapq.heappop(self._queue)
                self._changed.notify_all()
            self._holder, self._lease_end = holder, monotonic() + _LEASE_SECONDS

    def end_lease(self, holder: object, after: float = 0.0) -> None:
        with self._changed:
            if self._holder is holder:
                self._holder, self._lease_end = holder if after else None, monotonic() + after
                self._changed.notify_all()


class Turn:
    """One job's place in the queue, held within a `with` block. Alone, it never waits.

    `head_start` is how many seconds overdue another job must be to go before this one.
    """

    def __init__(self, turns: Turns | None = None, head_start: float = 0.0) -> None:
        self._turns, self._head_start = turns or Turns(), head_start
        self._deadline = monotonic() - head_start
        self._began = 0.0  # of the present slice
        self._stalls_at = float("inf")
        self.is_over = False

    def __enter__(self) -> Self:
        self._take()
        self._began = monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_over = True
        self._turns.end_lease(self)

    @property
    def is_stalled(self) -> bool:
        """It has been waiting for its source for some time, or has outlived its lease."""
        return monotonic() > self._stalls_at

    def let_others_in(self) -> None:
        """Between two steps of long work, outside any transaction."""
        if monotonic() - self._began > _SLICE_SECONDS:
            self._deadline = monotonic() + _LONG_WORK_SECONDS - self._head_start
            self._turns.end_lease(self)
            self.__enter__()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """For a call that may wait for a disk or a server. Others go on meanwhile."""
        self._turns.end_lease(self, _GRACE_SECONDS)
        self._stalls_at = monotonic() + _STALLED_SECONDS
        try:
            yield
        finally:
            self._take()

    def awaiting(self, items: Iterable[Item]) -> Iterator[Item]:
        """The same items, each fetched within `waiting`."""
        rest = iter(items)
        while True:
            with self.waiting():
                item = next(rest, None)
            if item is None:
                return
            yield item

    def _take(self) -> None:
        self._stalls_at = float("inf")
        self._turns.take(self, self._deadline)
        self._stalls_at = monotonic() + _LEASE_SECONDS
