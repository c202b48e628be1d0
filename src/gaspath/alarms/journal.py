"""An alarm journal, and the episodes cut from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.clock import DAY, SECOND

NEVER = np.iinfo(np.int64).max


class Window(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: int
    end: int


@dataclass(frozen=True)
class Episode:
    """The activations in one window, in order, in seconds from the first of them."""

    names: tuple[str, ...]
    tag: IntArray  # index into names
    on: FloatArray
    off: FloatArray  # infinite while the alarm stands
    now: float
    has_returns: bool = True
    standing: tuple[int, ...] = ()  # alarms that were active throughout, so that their silence says nothing

    def select(self, keep: BoolArray) -> Self:
        return replace(self, tag=self.tag[keep], on=self.on[keep], off=self.off[keep])

    def until(self, now: float) -> Self:
        """What was known just before `now`."""
        early = self.select(self.on < now)
        return replace(early, off=np.where(early.off < now, early.off, np.inf), now=now)

    def rebased(self) -> Self:
        """In order again, and timed from the first activation."""
        order = np.argsort(self.on, kind="stable")
        zero = float(self.on.min()) if len(order) else 0.0
        on, off = self.on[order] - zero, self.off[order] - zero
        return replace(self, tag=self.tag[order], on=on, off=off, now=self.now - zero)

    def firsts(self) -> IntArray:
        """Where each alarm first appears, in order of time."""
        return np.sort(np.unique(self.tag, return_index=True)[1])

    def alarms(self) -> tuple[str, ...]:
        """In order of appearance; ties by name, since their order in the file means nothing."""
        rows = self.firsts()
        names = [self.names[tag] for tag in self.tag[rows].tolist()]
        return tuple(name for _, name in sorted(zip(self.on[rows].tolist(), names, strict=True)))


@dataclass(frozen=True)
class Journal:
    """One row an activation, in order of time."""

    names: tuple[str, ...]
    tag: IntArray  # index into names
    on: IntArray
    off: IntArray  # NEVER where no return was logged
    span: Window  # the time that the journal covers
    has_returns: bool = True
    descriptions: dict[str, str] = field(default_factory=dict)
    zone: str = "UTC"
    notes: tuple[str, ...] = ()  # on how it was read

    def rows(self, window: Window) -> slice:
        return slice(*np.searchsorted(self.on, window).tolist())

    def origin(self, window: Window) -> int:
        """The time of the window's first activation, or its start if it has none."""
        on = self.on[self.rows(window)]
        return int(on[0]) if len(on) else window.start

    def episode(self, window: Window) -> Episode:
        rows, zero = self.rows(window), self.origin(window)
        off = np.where(self.off[rows] < window.end, (self.off[rows].astype(np.float64) - zero) / SECOND, np.inf)
        on, now = (self.on[rows] - zero) / SECOND, (window.end - zero) / SECOND
        return Episode(self.names, self.tag[rows], on, off, now, self.has_returns, self._standing(window))

    def _standing(self, window: Window) -> tuple[int, ...]:
        if not self.has_returns or not len(self.on):
            return ()
        tags = np.arange(len(self.names))
        before = np.searchsorted(self._by_tag, tags * len(self.on) + self.rows(window).start) - 1
        rows = self._by_tag[before] % len(self.on)
        return tuple(
            tags[(self.tag[rows] == tags) & (self.on[rows] < window.start) & (self.off[rows] >= window.end)].tolist()
        )

    @cached_property
    def _by_tag(self) -> IntArray:
        """Tag and row in one sorted key, to find every tag's last activation before a row at once."""
        return np.sort(self.tag * len(self.on) + np.arange(len(self.on)))


def resolution(time: IntArray) -> int:
    """The coarsest step, up to a day, on which all these stamps lie."""
    return int(np.gcd.reduce(time, initial=DAY))


def pair_up(tag: IntArray, time: IntArray, active: BoolArray) -> tuple[IntArray, IntArray, IntArray]:
    """Tag, on and off time of each activation, from changes of state in the order logged.

    An activation ends at its tag's next change: if that is another activation, the return was lost.
    """
    order = np.lexsort((time, tag))
    ends = np.full(len(tag), NEVER)
    followed = tag[order[1:]] == tag[order[:-1]]
    ends[order[:-1][followed]] = time[order[1:][followed]]
    rows = np.flatnonzero(active)
    rows = rows[np.argsort(time[rows], kind="stable")]
    return tag[rows], time[rows], ends[rows]
