"""Brings the health up to date with the record: from the last checkpoint that still holds, or from the first row."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic

import numpy as np

from gaspath.diagnosis.fold import FoldState, Method, calibrate
from gaspath.domain.clock import to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Finding
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.io.ingest.exports import to_rows
from gaspath.io.ingest.reading import ReaderState
from gaspath.io.ingest.settling import settled
from gaspath.io.tables.series import SeriesSet
from gaspath.io.unit_file.reader import UnitFile
from gaspath.live.digests import state_digests
from gaspath.live.playback import Playback
from gaspath.live.store.checkpoints import SPACING
from gaspath.live.store.health import with_readings
from gaspath.live.store.store import Store
from gaspath.live.store.trees import MisfitError, pack, unpack
from gaspath.runner.diagnose import baseline_rows, fold

_ROWS_AT_ONCE = 8_000  # under a second's work, after which a watcher can stop and other units can write
_SAVE_SECONDS = 20  # of a long replay, which is all that a kill can cost


class BaselineError(InputError):
    """The healthy unit cannot be learnt from the baseline's rows, or from those that have come so far."""


@dataclass(frozen=True)
class Checkpoint:
    """All that follows from the rows up to one of them. Its shape is free to change with any version."""

    reader_state: ReaderState
    state: FoldState
    strays: int = 0  # rows before the first
    last_row: int | None = None
    findings: dict[str, Finding] = field(default_factory=dict)  # by the diagnosis's own ids
    row_counts: dict[str, int] = field(default_factory=dict)  # by status
    quantities: tuple[str, ...] = ()  # the health table's columns for this unit
    last_diagnosed: int | None = None

    @property
    def rows(self) -> int:
        return sum(self.row_counts.values())


def newest_checkpoint(store: Store, unit_file: UnitFile, digest_at: Callable[[int], str]) -> Checkpoint | None:
    """Of those that fit the program and the unit file."""
    for packed in store.checkpoints.matching(digest_at):
        with suppress(MisfitError):  # a damaged one is passed over
            saved = unpack(packed, Checkpoint)
            return replace(saved, state=replace(saved.state, unit=unit_file.unit))
    return None


class Replay:
    def __init__(self, store: Store, unit_file: UnitFile, method: Method, place: str) -> None:
        self.head: Checkpoint | None = (
            None  # the state that the stored health leads up to; None before the baseline's end
        )
        self.set_aside = 0  # rows whose stamps are stray or in the future
        self.is_current = False  # every row that is due has been diagnosed
        self.refusal: InputError | None = None  # why they could not be
        self._has_caught_up = False  # by the last pass over the record, whatever has come since
        self._unloaded_at: int | None = None  # the last row of a head that was dropped only to free its memory
        self._is_waiting = False  # some rows will become due without anything arriving
        self._limit: int | None = None
        self._saved_at = monotonic()
        self._store, self._unit_file, self._method, self._place = store, unit_file, method, place
        self._digest_at = state_digests(unit_file, method)

    @property
    def has_only_new_rows(self) -> bool:
        """The stored health is right as far as it goes."""
        return self._has_caught_up and self._last_row is not None

    @property
    def _last_row(self) -> int | None:
        return self.head.last_row if self.head else self._unloaded_at

    def unload(self) -> None:
        """Free the state's memory. The next pass takes it up from the newest checkpoint, a few hours back."""
        if self.has_only_new_rows:
            self._unloaded_at, self.head, self.is_current = self._last_row, None, False

    def invalidate(self, time: int) -> None:
        """Samples have changed from this time on."""
        self.is_current, self.refusal = False, None
        if time <= max(self._last_row or 0, to_micros(self._unit_file.unit.baseline.end) - 1):
            self.head = self._unloaded_at = None

    def advance(self, now: int, stopped: Callable[[], bool]) -> bool:
        """Diagnose the rows that are due, and say whether the findings may have changed and are complete.

        Raises InputError where `diagnose` would refuse the rows.
        """
        if self._limit == self._store.position.limit:
            if self.refusal:
                raise self.refusal.with_traceback(None)
            if self.is_current and not self._is_waiting:
                return False
        self.is_current, self.refusal, self._limit = False, None, self._store.position.limit
        self._has_caught_up, self._unloaded_at = False, None
        try:
            self._catch_up(now, stopped)
        except InputError as error:
            self.refusal = error
            raise
        self._has_caught_up = self.is_current
        return self.is_current

    def _catch_up(self, now: int, stopped: Callable[[], bool]) -> None:
        store, self._saved_at = self._store, monotonic()
        self.head = self.head or newest_checkpoint(store, self._unit_file, self._digest_at)
        playback = Playback(store, self._unit_file, now, self._place)
        for rows in self._due_rows(playback):
            while len(rows):
                count = self._next_count(rows, playback.newest)
                self._diagnose(rows[:count], playback.newest)
                rows = rows[count:]
                if len(rows) and stopped():
                    return
        done = self.head.rows if self.head else 0
        if store.position.rows > done:
            with store.transaction():
                self._drop_later_checkpoints()
                store.health.truncate(done)
                store.save(replace(store.position.revised(done), rows=done))
        self.is_current, self._is_waiting = True, playback.is_waiting
        self.set_aside = playback.set_aside + (self.head.strays if self.head else 0)

    def save(self) -> None:
        """Make a checkpoint of the state in hand, so that the next run need not repeat any row."""
        head, checkpoints = self.head, self._store.checkpoints
        if head is None or head.last_row is None or head.last_row <= (checkpoints.newest or -(2**62)):
            return
        try:
            packed = pack(head)
        except TypeError as error:  # a fault of gaspath's, which makes it slower but no less right
            logging.getLogger("gaspath").warning("The state cannot be cached: %s", error)
        else:
            self._saved_at = monotonic()
            checkpoints.save(head.last_row, self._digest_at(head.last_row), packed)

    def _due_rows(self, playback: Playback) -> Iterator[Rows]:
        """Each lot must have been diagnosed before the next is asked for."""
        baseline_end, limit = to_micros(self._unit_file.unit.baseline.end), self._limit
        if self.head is None and min(playback.latest, baseline_end if limit is None else limit) < baseline_end:
            return
        last_row = self.head.last_row if self.head else None
        start = None if self.head is None or last_row is None else last_row - self.head.reader_state.look_back
        playback.check_units(last_row)
        held = SeriesSet({})
        for window in playback.windows(start):
            held = SeriesSet.join([held, window])
            if self.head is None and (held.last or 0) < baseline_end:
                continue
            reader_state = self.head.reader_state if self.head else self._settled(held)
            rows = to_rows(held, self._unit_file, reader_state)[0]
            if self.head is None:
                self.head = Checkpoint(reader_state, self._calibrated(rows), playback.passed_over)
            rows = rows[0 if self.head.last_row is None else np.searchsorted(rows.time, self.head.last_row, "right") :]
            yield rows if limit is None else rows[: np.searchsorted(rows.time, limit, "right")]
            if self.head.last_row is not None:
                held = held.between(self.head.last_row - reader_state.look_back, None)

    def _calibrated(self, rows: Rows) -> FoldState:
        unit = self._unit_file.unit
        try:
            return calibrate(unit, baseline_rows(unit, rows), self._method)
        except InputError as error:
            raise BaselineError(str(error)) from error

    def _settled(self, samples: SeriesSet) -> ReaderState:
        reader_state, clock = settled(samples, self._unit_file, ReaderState()), self._unit_file.keys.time
        alignment = self._store.position.alignment
        if alignment is None or clock.grid or clock.max_age:
            return reader_state
        return replace(reader_state, grid=alignment.grid, max_ages=reader_state.max_ages | alignment.max_ages)

    def _next_count(self, rows: Rows, newest: int) -> int:
        """Two thirds of the way to the newest row, so that the newer checkpoints lie the closer together."""
        first = int(rows.time[0])
        until = first + max(SPACING, 2 * (newest - first) // 3)
        return min(int(np.searchsorted(rows.time, until, "right")), _ROWS_AT_ONCE)

    def _diagnose(self, rows: Rows, newest: int) -> None:
        store, before = self._store, self.head
        assert before is not None
        state, health, changed = fold(before.state, rows)
        table = with_readings(health, rows)
        counts = Counter({status.name.lower(): int((health.status == status).sum()) for status in Status})
        counts.update(before.row_counts)
        findings = before.findings | {finding.id: finding for finding in changed}
        diagnosed = health.time[health.status == Status.OK]
        after = replace(
            before,
            state=state,
            last_row=int(rows.time[-1]),
            findings=findings,
            row_counts=dict(counts),
            quantities=tuple(table.columns),
            last_diagnosed=int(diagnosed[-1]) if len(diagnosed) else before.last_diagnosed,
        )
        store.health.make_room(after.quantities)
        with store.transaction():
            self._drop_later_checkpoints()
            store.health.write(table, before.rows, before.last_row)
            position = store.position.revised(before.rows) if before.rows < store.position.rows else store.position
            store.save(replace(position, rows=max(position.rows, after.rows)))
            self.head, saved = after, store.checkpoints.newest
            is_lasting = saved is None or rows.time[-1] - saved >= max(SPACING, (newest - saved) // 2)
            if is_lasting or monotonic() - self._saved_at > _SAVE_SECONDS:
                self.save()

    def _drop_later_checkpoints(self) -> None:
        """They are of another unit file or program, and the health that led up to them is about to be replaced."""
        last_row = self.head.last_row if self.head else None
        self._store.checkpoints.drop_from(None if last_row is None else last_row + 1)
