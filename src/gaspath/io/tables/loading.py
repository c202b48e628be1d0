"""Reads sheets into blocks of numbers with their wall-clock times."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import DAY
from gaspath.domain.errors import InputError
from gaspath.io.tables.blocks import Block, QualityMarks, Tally
from gaspath.io.tables.delimited import OVERFLOW
from gaspath.io.tables.headings import Holds, closeness
from gaspath.io.tables.layouts import Column, ColumnGroup, groups_of
from gaspath.io.tables.numbers import States, is_state, reject, reject_fillers, to_numbers
from gaspath.io.tables.quality import BAD_QUALITY, read_marks
from gaspath.io.tables.sheets import Sheet
from gaspath.io.tables.times import joined_stamps, wall_times
from gaspath.io.wording import listed, quoted

_SUMMARY = r"(?i)^(grand )?(totals?|sum|summe|average|avg|mean|min(imum)?|max(imum)?|count):?$"
_WINCC_DAYS = "Time_ms"  # in spite of its name, Excel's days times a million


@dataclass(frozen=True)
class Request:
    """What to take from a sheet, and what the user has said about it."""

    columns: Sequence[str] | None = None  # None takes all
    states: Mapping[str, States] | None = None  # where words are values; None for any column of only On and Off
    time: Sequence[str] = ()
    stamped: bool = True
    format: str | None = None
    decimal: str | None = None
    fillers: Sequence[float] = ()
    good_quality: Sequence[str | int] = ()


def load_sheet(sheet: Sheet, request: Request, tally: Tally) -> list[Block]:
    groups = groups_of(sheet, request.time, request.columns or ())
    if not request.stamped:
        groups = [ColumnGroup((), [column for group in groups for column in group.columns])]
    tally.notes += sheet.notes
    tally.decimal = sheet.decimal or tally.decimal
    tally.seen |= {column.labels[0]: column for group in groups if not group.tag for column in group.columns}
    chosen = _choose([column for group in groups for column in group.columns], request.columns)
    if len(groups) == 1 and request.columns:
        _check_unrepeated(sheet, chosen)
    loaders = [
        _Loader(sheet, request, tally, group, {name: c for name, c in chosen.items() if c in group.columns})
        for group in groups
    ]
    loaders = [loader for loader in loaders if loader.chosen or loader.group.tag]
    needed = [name for loader in loaders for name in loader.needs]
    needed = list(dict.fromkeys(needed + tally.engines.needs(sheet)))
    for batch in whole_batches(sheet, [*needed, OVERFLOW], tally.notes) if needed else ():
        rows = tally.engines.apply(sheet, batch)
        for loader in loaders:
            loader.take(rows)
    return [block for loader in loaders for block in loader.finish()]


def whole_batches(sheet: Sheet, names: Sequence[str], notes: list[str]) -> Iterator[pl.DataFrame]:
    """A sheet's batches, without a last line that was cut short."""
    held = None
    for batch in sheet.batches(names):
        if held is not None:
            yield held
        held = batch
    if held is not None:
        if sheet.cut_short:
            notes.append(f"{sheet.origin}: the last line is cut short and was left out.")
        yield held.head(-1) if sheet.cut_short else held


def _check_unrepeated(sheet: Sheet, chosen: dict[str, Column]) -> None:
    header = dict(zip(sheet.names, sheet.heading.header, strict=True))
    for name, column in chosen.items():
        twins = [other for other in sheet.names if header[other] == header[column.name] == name]
        if any(sheet.head[twin] != sheet.head[column.name] for twin in twins):
            raise InputError(f"{quoted(name)} heads {len(twins)} columns that differ. Rename all but one.")


def _choose(columns: Sequence[Column], wanted: Sequence[str] | None) -> dict[str, Column]:
    """The column that answers best to each wanted name."""
    if wanted is None:
        return {column.labels[0]: column for column in columns}
    chosen = {}
    for name in wanted:
        best = [column for column in columns if column.labels[0] == name]
        if not best:
            scores = [closeness(name, column.labels) for column in columns]
            top = max(scores, default=0)
            best = [column for column, score in zip(columns, scores, strict=True) if score == top > 0]
        if len(best) > 1:
            raise InputError(f"{quoted(name)} could be {listed(column.labels[0] for column in best)}. Name it in full.")
        if best:
            chosen[name] = best[0]
    return chosen


@dataclass
class _Loader:
    """Gathers one group's blocks, batch by batch."""

    sheet: Sheet
    request: Request
    tally: Tally
    group: ColumnGroup
    chosen: dict[str, Column]
    walls: defaultdict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))  # by tag, or ""
    parts: defaultdict[str, list[FloatArray]] = field(default_factory=lambda: defaultdict(list))
    tags: dict[str, Column | None] = field(default_factory=dict)  # None for those not wanted
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    units: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    marks: defaultdict[str, list[QualityMarks]] = field(default_factory=lambda: defaultdict(list))
    untimed: Counter[str] = field(default_factory=Counter)

    @property
    def needs(self) -> list[str]:
        columns = self.group.columns if self.group.tag else self.chosen.values()
        first = None if self.group.time else self.sheet.names[0]  # which may label a row of totals
        names = [first, *self.group.time, self.group.tag, self.group.unit, *{_WINCC_DAYS} & set(self.sheet.names)]
        names += [name for column in columns for name in (column.name, *(judge.name for judge in column.quality))]
        return [name for name in names if name is not None]

    def take(self, batch: pl.DataFrame) -> None:
        if self.group.tag:
            for tag, rows in self._by_tag(batch, self.group.tag):
                self._take_rows(rows, tag, {tag: self.group.columns[0]})
        else:
            self._take_rows(batch, "", self.chosen)

    def finish(self) -> Iterator[Block]:
        origin = self.sheet.origin
        self._check_times()
        if self.untimed:
            rows, examples = self.untimed.total(), listed(self.untimed, most=3)
            self.tally.notes.append(f"{origin}: {rows:,} rows have no time and were left out ({examples}).")
        if self.group.tag:
            found = _choose([column for column in self.tags.values() if column], self.request.columns)
            shares = [(column.labels[0], {name: column}) for name, column in found.items()]
        else:
            shares = [("", self.chosen)]
        for key, columns in shares:
            if not self.parts[key or next(iter(columns))]:
                continue
            wall = pl.concat(self.walls[key]) if self.group.time else None
            values = {name: np.concatenate(self.parts[key] if key else self.parts.pop(name)) for name in columns}
            for name in columns:
                self.tally.rejected[name] += self.counts[key or name]
            units = {name: self.units[key or name] for name in columns}
            marks = [found._replace(column=name) for name in columns for found in self.marks[key or name]]
            yield Block(origin, wall, values, columns, self.group.time, units, marks, self.sheet.title)

    def _check_times(self) -> None:
        """Footers and markers have no time, but many stamps that cannot be read mean that the rest may be misread."""
        timed = sum(len(wall) for walls in self.walls.values() for wall in walls)
        unread = Counter({text: count for text, count in self.untimed.items() if re.search(r"\d", text)})
        if unread.total() > max(min(timed, 3), 0.01 * timed, 1):
            example, format = quoted(next(iter(unread))), self.request.format
            cause = f"does not fit the format {quoted(format)}" if format else "is not a known time. Give its format"
            raise InputError(f"{example} in {listed(self.group.time)} {cause} in [time].")

    def _by_tag(self, batch: pl.DataFrame, name: str) -> Iterator[tuple[str, pl.DataFrame]]:
        batch = batch.with_columns(batch[name].cast(pl.String).str.strip_chars())
        for tag in batch[name].drop_nulls().unique(maintain_order=True):
            if tag not in self.tags:
                self.tags[tag] = self._tag_column(tag, batch, name)
        wanted = [tag for tag, column in self.tags.items() if column]
        for (tag,), rows in batch.filter(batch[name].is_in(wanted)).partition_by(name, as_dict=True).items():
            yield str(tag), rows

    def _tag_column(self, tag: str, batch: pl.DataFrame, tags: str) -> Column | None:
        if not tag or tag == self.group.tag or (tag.startswith("$") and tag.endswith("$")):
            self.tally.notes.append(f"{self.sheet.origin}: marker rows {quoted(tag)} were left out.")
            return None
        self.tally.seen[tag] = Column(tag, (tag,))
        if self.request.columns is not None and not any(closeness(name, [tag]) for name in self.request.columns):
            return None
        unit = batch[self.group.unit].filter(batch[tags] == tag)[0] if self.group.unit else None
        return Column(tag, (tag,), unit if isinstance(unit, str) else None)

    def _take_rows(self, batch: pl.DataFrame, key: str, columns: dict[str, Column]) -> None:
        if self.group.time:
            batch, wall = self._timed(batch, columns)
            self.walls[key].append(wall)
        elif not self.sheet.is_frame:
            batch = _only_readings(batch, [column.name for column in columns.values()], self.sheet.names[0])
        shifted = batch[OVERFLOW].str.strip_chars().fill_null("") != "" if _overflows(batch) else None
        verdicts = {}
        for name, column in columns.items():
            reasons = self.counts[name]
            decimal = self.request.decimal or self.tally.decimal
            values = to_numbers(batch[column.name], decimal, reasons, self._states(name, column), self.units[name])
            if shifted is not None:
                reject(values, shifted.to_numpy() & np.isfinite(values), "row with too many cells", reasons)
            for judge in column.quality:
                if judge not in verdicts:
                    verdicts[judge] = read_marks(batch[judge.name], judge.heading, self.request.good_quality)
                condemned, codes = verdicts[judge]
                reject(values, condemned & np.isfinite(values), BAD_QUALITY, reasons)
                if codes is not None:
                    self.marks[name].append(QualityMarks(name, judge.heading, sum(map(len, self.parts[name])), codes))
            reject_fillers(values, self.request.fillers, reasons)
            self.parts[name].append(values)

    def _states(self, name: str, column: Column) -> States:
        if self.request.states is not None:
            return next((kind for flag, kind in self.request.states.items() if closeness(flag, [name])), States.NONE)
        cells = self.sheet.head[column.name]
        is_flag = self.sheet.kinds[column.name] is Holds.TEXT and all(is_state(cell) for cell in cells if cell)
        return States.ON_OFF if is_flag else States.NONE

    def _timed(self, batch: pl.DataFrame, columns: dict[str, Column]) -> tuple[pl.DataFrame, pl.DataFrame]:
        cells = [batch[name] for name in self.group.time]
        stamps = joined_stamps(*cells) if len(cells) == 2 else cells[0]
        wall = wall_times(stamps, self.request.format)
        if _WINCC_DAYS in batch.columns:
            wall = _settled_by_days(wall, to_numbers(batch[_WINCC_DAYS], self.tally.decimal, Counter()) / 1e6)
        if not (wall["day_first"].null_count() and wall["month_first"].null_count()):
            return batch, wall
        timed = wall["day_first"].is_not_null() | wall["month_first"].is_not_null()
        lost = ~timed & ~_blank(batch, [*self.group.time, *(column.name for column in columns.values())])
        self.untimed.update(stamps.filter(lost).cast(pl.String).fill_null(""))
        for name, column in columns.items():
            numbers = to_numbers(batch[column.name].filter(lost), self.tally.decimal or ".", Counter())
            self.counts[name]["no time"] += int(np.isfinite(numbers).sum())
        return batch.filter(timed), wall.filter(timed)


def _settled_by_days(wall: pl.DataFrame, days: FloatArray) -> pl.DataFrame:
    """Take the reading of each date that a count of Excel's days beside it confirms."""
    counted = wall_times(pl.Series(days))["day_first"]
    orders = ("day_first", "month_first")
    confirmed = [pl.when((pl.col(order) - counted).abs() < DAY).then(order) for order in orders]
    return wall.with_columns(pl.coalesce(*confirmed, order).alias(order) for order in orders)


def _overflows(batch: pl.DataFrame) -> bool:
    return OVERFLOW in batch.columns and batch[OVERFLOW].null_count() < len(batch)


def _blank(batch: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    blanks = [batch[name].cast(pl.String).str.strip_chars().fill_null("") == "" for name in dict.fromkeys(names)]
    return pl.select(pl.all_horizontal(blanks)).to_series()


def _only_readings(batch: pl.DataFrame, names: Sequence[str], first: str) -> pl.DataFrame:
    """Without stamps a row's place is its time, so empty rows, repeated headers and footers must not count."""
    if batch[first].dtype != pl.String:
        return batch
    label = batch[first].str.strip_chars(" \ufeff").fill_null("")
    footer = label.str.contains(_SUMMARY)
    if others := [name for name in names if name != first]:
        footer |= _blank(batch, others) & label.str.contains(r"^\D*$")
    return batch.filter(~(_blank(batch, [first, *names]) | footer | (label == first)))
