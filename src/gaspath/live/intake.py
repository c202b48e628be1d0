"""Reads a source into the record. Whatever comes is stored, in any order; what it changes is replayed afterwards."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple

import numpy as np

from gaspath.domain.clock import DAY
from gaspath.domain.errors import InputError
from gaspath.io.ingest.reading import ReaderState
from gaspath.io.ingest.samples import SampleReader
from gaspath.io.tables.series import SeriesSet, merge
from gaspath.io.unit_file.reader import UnitFile
from gaspath.live.digests import reading_digest, stamping_digest
from gaspath.live.sources.feed import Feed, Marks, Portion, SourceUnavailableError
from gaspath.live.sources.files import Files
from gaspath.live.stamping import counting_of, reader_from, restamp, row_step
from gaspath.live.store.pages import count
from gaspath.live.store.position import Position
from gaspath.live.store.samples import DOUBTFUL, EARLIER, LAST, MIGRATED, SERVER, Addition, Origin, Span
from gaspath.live.store.session import TakenError
from gaspath.live.store.store import Store
from gaspath.live.turns import Turn
from gaspath.live.waiting import arrived, first_future, waited

_BATCH_SAMPLES, _BATCH_SECONDS = 1_000_000, 1.0  # small files are committed together
_MOST_NOTES = 12


class _Entry(NamedTuple):
    """A portion that has been parsed and waits to be stored."""

    addition: Addition
    origin: Origin  # as it is with this portion
    outdated: dict[str, Span]  # its samples that were read by other settings


@dataclass
class Intake:
    """One poll's reading. Times are microseconds."""

    store: Store
    unit_file: UnitFile
    feed: Feed
    now: int
    wait: int = 0
    stopped: Callable[[], bool] = bool
    turn: Turn = field(default_factory=Turn)
    changed: int = LAST  # the time of the first sample that the poll has changed
    _entries: list[_Entry] = field(default_factory=list)
    _came: dict[str, int] = field(default_factory=dict)  # by column, the newest stamp that the poll has brought

    def __post_init__(self) -> None:
        self._position, self._record = self.store.position, self.store.samples
        self._origins = ChainMap(dict[str, Origin](), self._record.origins)  # as they will be after the next commit
        self._is_server = not isinstance(self.feed, Files)
        self._stamping = stamping_digest(self.unit_file, self._is_server)

    def take(self, look_back: int | None = None, reread: bool = False) -> None:
        """Store what is new; with `look_back`, also what has changed within so long before the newest row."""
        if reread or self._position.reading != reading_digest(self.unit_file):
            self._begin_again(None if reread else self._position.floor)
        try:
            if isinstance(self.feed, Files):
                self._read_files(self.feed, look_back)
            else:
                self._read_server(look_back)
        except (SourceUnavailableError, InputError) as error:
            if not isinstance(error, TakenError):  # what came before the failure is kept
                self._commit()
            raise
        if not self.stopped() and (self._position.rereading or self._position.source != self.feed.identity):
            self._position = replace(self._position, source=self.feed.identity, rereading=False)
        self._commit()

    def _read_files(self, files: Files, look_back: int | None) -> None:
        before = self._position.reader_state
        self._read(None if look_back is None else 0)
        if files.troubles and self._position.reader_state != before:
            files.retry()  # one file may settle what another left open, such as whether its days come first
            self._read(None)

    def _read_server(self, look_back: int | None) -> None:
        before = self._position
        is_new = before.source != self.feed.identity
        if is_new and before.marks.files and before.latest and SERVER not in self._record.origins:
            self._position = replace(before, floor=None if before.rereading else max(before.latest.values()) + 1)
        if is_new or before.rereading:
            self._read(self._position.floor)
            return
        self._read(None)
        if look_back and before.last_value and not self.stopped():
            self._read(max(self._reach(look_back), before.floor or 0), is_repeat=True)

    def _reach(self, look_back: int) -> int:
        """A hole in the log does not count against it, since that is where rows are most likely to be filled in."""
        position = self.store.position
        row = max(0, position.rows - 1 - look_back // (position.usual_step or DAY))
        times = self.store.health.read((), range(row, min(row + 1, position.rows))).time.tolist()
        return int(min([(position.announced_to or position.last_value or 0) - look_back, *times]))

    def _begin_again(self, floor: int | None) -> None:
        """Have the source read from its start. Rows that have left it stay."""
        position = self._position
        # Without a checksum it is a file without stamps from format 1, whose first row's time is not known.
        files = {name: replace(mark, again=mark.checksum is not None) for name, mark in position.marks.files.items()}
        with self.store.transaction():
            if (moved := restamp(self._record, self.unit_file, position.counting)) < LAST:
                self._note_change(moved)
                position = _without_times(position)
            self._position = replace(
                position,
                marks=Marks(files),
                reading=reading_digest(self.unit_file),
                rereading=bool(self._record.origins),
                floor=floor,
                reader_state=ReaderState(),
                counting=counting_of(self.unit_file),
                notes=(),
            )
            self.store.save(self._position)
        if isinstance(self.feed, Files):
            self.feed.retry()

    def _read(self, since: int | None, is_repeat: bool = False) -> None:
        began = monotonic()
        for portion in self.turn.awaiting(self.feed.read(self._position.marks, since)):
            try:
                if portion.pieces or portion.anew:
                    self._parse(portion, is_repeat)
            except InputError as error:
                if not isinstance(self.feed, Files) or isinstance(error, TakenError):
                    raise
                self.feed.set_aside(error)
                continue
            self._position = replace(self._position, source=self.feed.identity, marks=portion.marks)
            held = sum(count(entry.addition.samples) for entry in self._entries)
            if held > _BATCH_SAMPLES or monotonic() - began > _BATCH_SECONDS:
                self._commit()
                began = monotonic()
            if self.stopped():
                return

    def _parse(self, portion: Portion, is_repeat: bool) -> None:
        name, origin, step = portion.origin, self._origin(portion.origin), row_step(self.unit_file)
        is_restamped = bool(origin.spans) and origin.stamping != self._stamping
        outdated = origin.spans if portion.anew and (is_restamped or step) else {}
        if portion.anew:
            start, next_row = LAST if outdated else origin.start, self._end_before(portion) if step else None
            origin = Origin(start, is_rewritten=origin.start < LAST, zone=origin.zone, next_row=next_row)
        state = replace(
            self._position.reader_state, latest={column: span.last for column, span in origin.spans.items()}
        )
        reader = reader_from(self.unit_file, state, origin.next_row, anew=not origin.spans)
        samples = reader.read(portion.pieces) if portion.pieces else SeriesSet({})
        if self._is_server and is_restamped:
            if samples.first is None:
                return
            outdated = {column: Span(samples.first, LAST) for column in origin.spans}
            origin = replace(origin, spans={})

        zone = self.unit_file.unit.zone if reader.in_unit_zone else origin.zone
        # What is stray in a portion may not be so in the whole, which is judged when it is played back.
        doubtful = SeriesSet(merge(reader.strays)[0])
        future = None if step else first_future(samples, self._newest(), self.now)
        if future is not None:
            samples, doubtful = samples.between(None, future), SeriesSet.join([doubtful, samples.between(future, None)])
        self._check_rivals(portion, samples)
        if count(doubtful):
            self._add(_Entry(Addition(DOUBTFUL, doubtful), Origin(zone=zone), {}))
        end = samples.last + step if step and samples.last is not None else origin.next_row
        after = replace(
            origin,
            start=min(origin.start, LAST if samples.first is None else samples.first),
            spans=origin.spans if portion.provisional else _widened(origin.spans, samples),
            unfinished=samples.last if portion.provisional else origin.unfinished if samples.last is None else None,
            stamping=self._stamping,
            zone=zone,
            next_row=origin.next_row if portion.provisional else end,
            end=end,
            rejected=origin.rejected if is_repeat else _added(origin.rejected, reader.tally.rejected.items()),
        )
        repeats = {} if self._is_server else origin.spans
        self._add(_Entry(Addition(name, samples, repeats, not self._is_server, origin.unfinished), after, outdated))
        self._position = _without_times(self._position) if outdated and is_restamped else self._position
        self._learn(reader, samples, is_news=bool(samples.tracks) and not is_repeat)

    def _learn(self, reader: SampleReader, samples: SeriesSet, is_news: bool) -> None:
        """Keep what holds beyond this portion."""
        position = self._position
        notes = [*reader.tally.notes, *reader.repeats.notes()] if is_news else []
        notes = [note for note in notes if not note.startswith("Stray stamps")]  # the playback counts those
        for column, (time, _) in samples.tracks.items():
            if len(time):
                self._came[column] = max(int(time[-1]), self._came.get(column, -LAST))
        usable = [int(last) for time, value in samples.tracks.values() for last in time[np.isfinite(value)][-1:]]
        usable += [] if position.last_value is None else [position.last_value]
        self._position = replace(
            position,
            reader_state=replace(reader.reader_state, latest={}, rows_counted={}),
            notes=tuple(dict.fromkeys([*position.notes, *notes]))[-_MOST_NOTES:],
            last_value=max(usable, default=None),
        )

    def _check_rivals(self, portion: Portion, samples: SeriesSet) -> None:
        """Refuse a file whose values differ throughout from another's at the same times, as a second engine's do."""
        if self._is_server or samples.first is None or samples.last is None or self.unit_file.keys.time.step:
            return
        if samples.first > (self._newest() or 0):
            return
        own = _widened({}, samples)
        for name, mark in portion.marks.files.items():
            spans = self._origin(mark.origin).spans
            if mark.origin == portion.origin or mark.gone or mark.again or not _overlap(own, spans):
                continue
            self._commit()
            theirs = self._record.given_by(mark.origin, samples.first, samples.last + 1)
            repeats = merge([dict(theirs.tracks), dict(samples.tracks)])[1]
            if repeats.conflicts:  # their share is of all the stamps, not of those at hand
                stamps = self._record.size(None) // len(self.unit_file.columns)
                repeats.conflicts = [found._replace(stamps=max(stamps, found.stamps)) for found in repeats.conflicts]
                ours = next(other for other, mark in portion.marks.files.items() if mark.origin == portion.origin)
                repeats.check([(file, found.time) for file in (ours, name) for found in repeats.conflicts])

    def _add(self, entry: _Entry) -> None:
        self._entries.append(entry)
        self._origins[entry.addition.origin] = entry.origin

    def _origin(self, name: str) -> Origin:
        return self._origins.get(name) or Origin()

    def _newest(self) -> int | None:
        return max([*self._position.latest.values(), *self._came.values()], default=None)

    def _end_before(self, portion: Portion) -> int | None:
        """A file without stamps goes on from the end of the one before it."""
        origins = [mark.origin for mark in portion.marks.files.values()]
        earlier = (self._origin(name).end for name in reversed(origins[: origins.index(portion.origin)]))
        return next((end for end in earlier if end is not None), None)

    def _commit(self) -> None:
        entries, self._entries, position = self._entries, [], self._position
        if self._came:
            position = arrived(position, self._came, self.unit_file.columns, self.now, self.wait)
        position = waited(position, self.now, self.wait)
        if entries or position is not self.store.position:
            gone = {mark.origin for mark in position.marks.files.values() if mark.gone}
            gone |= {MIGRATED, DOUBTFUL, *(name for name in self._record.origins if name.endswith(EARLIER))}
            grid = position.alignment.grid if position.alignment else None
            with self.store.transaction():
                for addition, origin, outdated in entries:
                    name, start = addition.origin, self._record.origins.get(addition.origin, origin).start
                    self._note_change(self._record.remove(name, outdated) if outdated else LAST)
                    self._record.describe(name, origin)
                    if origin.is_rewritten:
                        self._record.set_apart(addition)
                        gone.add(name + EARLIER)
                    self._note_change(self._record.add(addition, () if name == DOUBTFUL else gone, grid or 1))
                    if origin.start < start < LAST:  # it may now come before a file that it overlaps
                        self._note_change(origin.start)
                self.store.save(self._with_usual_step(position))
        self._position = self.store.position
        self._origins.maps[0].clear()

    def _note_change(self, time: int) -> None:
        """In the transaction that changes a sample, so that no checkpoint ever outlives its samples."""
        if time < self.changed:
            self.changed = time
            is_early = time < self.unit_file.moment(self.unit_file.unit.baseline.end)  # all is learnt from those
            self.store.checkpoints.drop_from(None if is_early else time)

    def _with_usual_step(self, position: Position) -> Position:
        """It is settled once rows are being diagnosed."""
        if position.last_value is None or self.changed == LAST or (position.usual_step and position.rows):
            return position
        for days in (2, 60):
            recent = self._record.between(position.last_value - days * DAY, position.last_value + 1)
            longest = max((time for time, _ in recent.tracks.values()), key=len, default=np.empty(0))
            if len(longest) > 10:
                break
        return replace(position, usual_step=int(np.median(np.diff(longest))) if len(longest) > 1 else 0)


def _without_times(position: Position) -> Position:
    """For when the stamps have moved."""
    return replace(position, latest={}, last_value=None, arrivals=(), limit=None, checked=None)


def _widened(spans: dict[str, Span], samples: SeriesSet) -> dict[str, Span]:
    new = {column: Span(int(time[0]), int(time[-1])) for column, (time, _) in samples.tracks.items() if len(time)}
    both = {name: (span, spans.get(name, span)) for name, span in new.items()}
    return spans | {name: Span(min(a.first, b.first), max(a.last, b.last)) for name, (a, b) in both.items()}


def _overlap(one: dict[str, Span], other: dict[str, Span]) -> bool:
    return any(a.first <= b.last and b.first <= a.last for name, a in one.items() if (b := other.get(name)))


def _added(counts: dict[str, dict[str, int]], more: Iterable[tuple[str, Counter[str]]]) -> dict[str, dict[str, int]]:
    return counts | {name: dict(Counter(counts.get(name, {})) + reasons) for name, reasons in more if +reasons}
