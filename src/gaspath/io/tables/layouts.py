"""Recognises how a sheet is laid out: wide, long, one tag with a preamble, or pairs of time and value."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from gaspath.domain.units import is_unit
from gaspath.io.tables.headings import TIME_WORD, Holds, closeness, plain_name, split_unit
from gaspath.io.tables.quality import coding_named, heading_key, is_quality_heading, is_quality_word
from gaspath.io.tables.sheets import Sheet
from gaspath.io.tables.stamp_formats import MIDNIGHT
from gaspath.io.tables.times import wall_times

_TAG = re.compile(
    r"(pi |historian )?(tag|var|variable|point|item|signal|sensor|parameter|channel|node|metric|kks|attribute|field)"
    r" ?(name|id|path)?|name"
)
_VALUE = re.compile(
    r"(var|tag|point|num|numeric|float|real|process|raw|v)? ?(value|val)s?"
    r"|av(era)?ge?|mean|reading|wert|valor|valeur|pv"
)
_VAGUE = re.compile(r"q|status(code|flag|id)?")
_VERDICT = re.compile(r"(good|bad|uncertain)\b", re.IGNORECASE)
_UNIT = re.compile(r"(eng(ineering)?\.? ?)?units?|uom|eu|einheit")


class Judge(NamedTuple):
    """A column of quality marks."""

    name: str
    heading: str  # without the tag: "quality" for "CPD quality"


class Column(NamedTuple):
    name: str  # in the sheet
    labels: tuple[str, ...]  # what a user may call it, its tag first
    unit: str | None = None  # as the heading gives it
    quality: tuple[Judge, ...] = ()


class ColumnGroup(NamedTuple):
    """Columns that share their times."""

    time: tuple[str, ...]  # none, one, or a date and a clock
    columns: list[Column]
    tag: str | None = None  # in a long sheet, the column that says whose each value is
    unit: str | None = None  # and the one that gives its unit


def groups_of(sheet: Sheet, time: Sequence[str] = (), wanted: Sequence[str] = ()) -> list[ColumnGroup]:
    """The sheet's layout. `time` and `wanted` are the names that the user gave, if any."""
    stamps = [name for name in sheet.names if _holds_times(sheet, name)]
    if pairs := _pairs(sheet, stamps):
        return pairs
    clock = _declared(sheet, time) or tuple(sorted(stamps, key=lambda name: _time_rank(sheet, name))[:1])
    clock = _with_clock(sheet, clock)
    rest = [name for name in sheet.names if name not in clock and name not in stamps]
    if clock and (long := _long(sheet, clock, rest, wanted)):
        return [long]
    return [ColumnGroup(clock, _wide(sheet, rest, wanted))]


def _written(sheet: Sheet, name: str) -> str:
    """A column's header, which unlike its name may be blank or repeated."""
    return sheet.heading.header[sheet.names.index(name)]


def _called(sheet: Sheet, names: Sequence[str], pattern: re.Pattern[str]) -> list[str]:
    header = dict(zip(sheet.names, sheet.heading.header, strict=True))
    return [name for name in names if pattern.fullmatch(plain_name(split_unit(header[name])[0]))]


def _holds_times(sheet: Sheet, name: str) -> bool:
    if sheet.kinds[name] is not Holds.NUMBERS:
        return sheet.kinds[name] is Holds.STAMPS
    # Numbers are times only if the header says so and they rise or fall like a clock, not like an hour meter.
    if not TIME_WORD.search(name) or re.search("run|operat|fired|up ?time|total|elapsed", name, re.IGNORECASE):
        return False
    times = wall_times(pl.Series([cell or None for cell in sheet.head[name][:30]], dtype=pl.String))["day_first"]
    return times.count() > 0.8 * sum(map(bool, sheet.head[name][:30]))


def _time_rank(sheet: Sheet, name: str) -> tuple[bool, bool, bool]:
    """Of several time columns, take one that varies, that is written out, and that has a time of day."""
    cells = sheet.head[name]
    return len(set(cells)) < 2, sheet.kinds[name] is Holds.NUMBERS, not any(":" in cell for cell in cells)


def _declared(sheet: Sheet, time: Sequence[str]) -> tuple[str, ...]:
    found = [max(sheet.names, key=lambda name: closeness(wanted, [name])) for wanted in time]
    return tuple(found) if all(closeness(wanted, [name]) for wanted, name in zip(time, found, strict=True)) else ()


def _with_clock(sheet: Sheet, time: tuple[str, ...]) -> tuple[str, ...]:
    """Complete a column of dates by the column of clock times beside it, or the other way round."""
    if len(time) != 1:
        return time
    clocks = [name for name in sheet.names if sheet.kinds[name] is Holds.CLOCKS]
    dates = [
        name
        for name in sheet.names
        if sheet.kinds[name] is Holds.STAMPS and not any(re.search(r"\d:\d", _dated(cell)) for cell in sheet.head[name])
    ]
    if time[0] in clocks and dates:
        return dates[0], time[0]
    return (time[0], clocks[0]) if time[0] in dates and clocks else time


def _dated(cell: str) -> str:
    return re.sub(MIDNIGHT, "", cell)


def _pairs(sheet: Sheet, stamps: list[str]) -> list[ColumnGroup]:
    places = [sheet.names.index(name) for name in stamps]
    groups = []
    for start, end in pairwise([*places, len(sheet.names)] if len(places) > 1 else []):
        time = _with_clock(sheet, (sheet.names[start],))
        time = (time[0], sheet.names[start + 1]) if len(time) == 2 and start + 1 < end else time[:1]
        names = [name for name in sheet.names[start:end] if name not in time]
        columns = [c for c in _wide(sheet, names, alone=False) if any(sheet.head[c.name]) or _written(sheet, c.name)]
        if not columns:
            return []
        if len(columns) == 1:
            columns = [_named_by_time(sheet, columns[0], time[0])]
        groups.append(ColumnGroup(time, columns))
    return groups


def _named_by_time(sheet: Sheet, column: Column, time: str) -> Column:
    """A pair's tag may stand above its time column, and then its value column is just "Value" or blank."""
    above_time = [re.sub(r"(?i)[\s._-]*(date ?)?time ?(stamp)?$", "", label) for label in _labels(sheet, time)]
    labels = [*_labels(sheet, column.name), *above_time]
    telling = [label for label in labels if label and not _VALUE.fullmatch(plain_name(split_unit(label)[0]))]
    telling += [re.sub(r"(?i)[\s._-]+value[ y]*$", "", label) for label in telling]
    return column._replace(labels=(*telling, column.name))


def _long(sheet: Sheet, time: tuple[str, ...], names: list[str], wanted: Sequence[str]) -> ColumnGroup | None:
    if set(wanted) & set(names) or any(closeness(tag, [name]) > 1 for tag in wanted for name in names):
        return None
    qualities = _qualities(sheet, names)
    # Here, unlike in a wide sheet, a column of "Bad" cannot be a dead sensor's own.
    others = [name for name in names if name not in qualities and name not in _called(sheet, names, _VALUE)]
    qualities += [name for name in others if all(map(_VERDICT.match, sheet.head[name] or [""]))]
    units = _called(sheet, names, _UNIT)
    words = [name for name in names if sheet.kinds[name] is Holds.TEXT and name not in qualities + units]
    numbers = [name for name in names if sheet.kinds[name] is Holds.NUMBERS and name not in qualities]
    values = _called(sheet, names, _VALUE)
    tags = [name for name in words if any(closeness(tag, [cell]) for cell in set(sheet.head[name]) for tag in wanted)]
    tags += sorted(_called(sheet, names, _TAG), key=lambda name: name not in words)
    if len(numbers) == 1:
        values += numbers
        tags += [name for name in words if name not in values and _share_stamps(sheet, time)]
    if not tags or not values:
        return None
    column = Column(values[0], (values[0],), None, _most_telling(sheet, qualities))
    return ColumnGroup(time, [column], tags[0], next(iter(units), None))


def _most_telling(sheet: Sheet, qualities: list[str]) -> tuple[Judge, ...]:
    """Of several quality columns: those whose heading tells their codes, and else the first."""
    # PI's Questionable adds to another column, where Wonderware's OPCQuality says more than its Quality.
    told = [name for name in qualities if coding_named(name)]
    general = [name for name in qualities if name not in told][:1]
    if any(heading_key(name) != "questionable" for name in told):
        general = [name for name in general if _holds_quality(sheet, name)]
    return tuple(Judge(name, name) for name in told + general)


def _share_stamps(sheet: Sheet, time: tuple[str, ...]) -> bool:
    stamps = list(zip(*(sheet.head[name] for name in time), strict=True))
    return len(set(stamps)) <= 0.7 * len(stamps)


def _qualities(sheet: Sheet, names: Sequence[str]) -> list[str]:
    header = dict(zip(sheet.names, sheet.heading.header, strict=True))
    named = [name for name in names if is_quality_heading(header[name]) and _could_be_flags(sheet, name)]
    return named + [name for name in names if name not in named and _holds_quality(sheet, name)]


def _could_be_flags(sheet: Sheet, name: str) -> bool:
    """Q is reactive power too, and steam has a quality."""
    cells = set(sheet.head[name]) - {""}
    whole = all(re.fullmatch(r"-?\d+([.,]0+)?|true|false", cell) for cell in cells)
    return sheet.kinds[name] is not Holds.NUMBERS or (whole and len(cells) <= 10)


def _holds_quality(sheet: Sheet, name: str) -> bool:
    cells = [cell for cell in sheet.head[name] if cell]
    return sheet.kinds[name] is Holds.TEXT and 2 * sum(map(is_quality_word, cells)) > len(cells)


def _wide(sheet: Sheet, names: list[str], wanted: Sequence[str] = (), alone: bool = True) -> list[Column]:
    asked = set(map(plain_name, wanted))
    judges = {
        name: tuple(judge for judge in found if plain_name(judge.name) not in asked)
        for name, found in _judges(sheet, names).items()
    }
    marks = {judge.name for found in judges.values() for judge in found}
    columns = [
        Column(name, (name, *_labels(sheet, name)), _unit(sheet, name), judges.get(name, ()))
        for name in names
        if name not in marks
    ]
    filled = [c for c in columns if sheet.kinds[c.name] is Holds.NUMBERS or _called(sheet, [c.name], _VALUE)]
    if alone and len(filled) == 1 and not sheet.is_frame:
        return [_named_by_preamble(sheet, column) if column in filled else column for column in columns]
    return columns


def _judges(sheet: Sheet, names: list[str]) -> dict[str, tuple[Judge, ...]]:
    """Each column's quality columns: "CPD quality" for "CPD", or a bare "Quality" after it or for the whole row."""
    by_plain = {re.sub(r"[ .:]value$", "", plain_name(split_unit(name)[0])): name for name in names}
    judges: dict[str, tuple[Judge, ...]] = {}
    for name in names:
        for judged, heading in _tag_and_heading(name):
            if (tag := by_plain.get(judged)) and is_quality_heading(heading) and _could_be_flags(sheet, name):
                judges[tag] = (*judges.get(tag, ()), Judge(name, heading))
    taken = {judge.name for found in judges.values() for judge in found}
    bare = [name for name in _qualities(sheet, names) if name not in taken]
    others = [name for name in names if name not in bare and name not in taken]
    pairs = [(name, after) for name, after in pairwise(names) if after in bare and name not in bare]
    if len(pairs) > 1:
        return {name: (Judge(after, _written(sheet, after)),) for name, after in pairs} | judges
    # A lone "Status" among many columns is more likely the engine's than the data's, and Q its reactive power.
    bare = [n for n in bare if len(others) <= 2 or _holds_quality(sheet, n) or not _VAGUE.fullmatch(heading_key(n))]
    return dict.fromkeys(others, _most_telling(sheet, bare)) | judges


def _tag_and_heading(name: str) -> list[tuple[str, str]]:
    """The ways to part a name such as "CPD (quality)", Quality_CPD or CPDQuality."""
    plain = plain_name(re.sub(r"(?<=[A-Za-z\d])(?=Quality$|Status$)", " ", name)).rstrip(")]")
    halves = [(plain[: cut.start()], plain[cut.end() :]) for cut in re.finditer(r"[ .:(\[-]+", plain)]
    return halves + [(after, before) for before, after in halves if before != "q"]  # Q before a name is often a flow


def _labels(sheet: Sheet, name: str) -> list[str]:
    number = sheet.names.index(name)
    return [cell for row in (sheet.heading.header, *sheet.heading.others) if (cell := row[number])]


def _unit(sheet: Sheet, name: str) -> str | None:
    header, *others = [name, *_labels(sheet, name)[bool(_written(sheet, name)) :]]
    bare = (re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", cell) for cell in others)
    return split_unit(header)[1] or next((cell for cell in bare if is_unit(cell) and not cell.isdigit()), None)


def _named_by_preamble(sheet: Sheet, column: Column) -> Column:
    """In a file of one tag, the tag may be given only above the table, or by the file's name."""
    if _written(sheet, column.name) and not _called(sheet, [column.name], _VALUE):
        return column
    lines = [" = ".join(filter(None, row)) for row in sheet.heading.others]
    entries = [re.split(r"\s*[:=][\s=]*", line.lstrip("#; "), maxsplit=1) for line in lines if line]
    facts = [(plain_name(entry[0]) if len(entry) == 2 else "", entry[-1]) for entry in entries]
    tags = [value for key, value in facts if _TAG.fullmatch(key)]
    units = [value for key, value in facts if _UNIT.fullmatch(key) and is_unit(value) and not value.isdigit()]
    sheet_name = re.search(r', sheet "(.*)"$', sheet.origin)
    stem = sheet_name[1] if sheet_name else PurePath(sheet.origin).stem
    labels = (*(tags or [stem]), *(value for _, value in facts), column.name)
    return column._replace(labels=labels, unit=next(iter(units), column.unit))
