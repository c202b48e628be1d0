"""Reads alarm journals: with a state column, with on and off times, or with a suffix for a return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import polars as pl

from gaspath.alarms.journal import Journal
from gaspath.domain.clock import DAY, HOUR
from gaspath.domain.errors import InputError
from gaspath.io.alarms.journal.columns import column_named, find_roles, holds_clocks
from gaspath.io.alarms.journal.headers import CODES, ROLES, TEXTS, plain_header
from gaspath.io.alarms.journal.identity import spelt_alike, told_apart
from gaspath.io.alarms.journal.pairing import early_returns_note, joined_files, journal_of
from gaspath.io.alarms.journal.states import (
    AlarmChange,
    check_ones_and_zeros,
    ends_cut_short,
    matching,
    with_states,
    with_suffixes,
)
from gaspath.io.alarms.journal.systems import is_no_alarm, system_of
from gaspath.io.source import PathName, Source, pieces
from gaspath.io.tables.sheets import naming, origin_of
from gaspath.io.tables.strays import find_strays, stray_note
from gaspath.io.tables.table import read_cells
from gaspath.io.tables.times import AmbiguousDatesError, joined_stamps, parse_times
from gaspath.io.wording import quoted, suggestion
from gaspath.io.zones import zone_label

_LONGEST_WAIT = 300 * DAY  # for a return after a journal's last alarm; a later one has a wrong year


@dataclass(frozen=True)
class JournalOptions:
    """How to read a journal that is not understood as it is."""

    columns: Mapping[str, str] = field(default_factory=dict)  # by role; "" says that no column has the role
    active: Sequence[str] = ()  # more states that raise an alarm
    cleared: Sequence[str] = ()  # and that end one
    leave_out: Sequence[str] = ()  # patterns for tags or states, or COLUMN=pattern
    unit: str | None = None  # keep only this one
    zone: str | None = None  # of stamps without an offset
    time_format: str | None = None
    limits: PathName | None = None  # the source is then signals, and this file says when each is in alarm


def read_journals(source: Source, options: JournalOptions) -> dict[str, Journal]:
    """One journal for each unit; the only key is "" if the source does not tell units apart."""
    notes = list[str]()
    tables = [(origin_of(piece), read_cells(piece, notes)) for piece in pieces(source)]
    files, layouts = [], dict[tuple[str, ...], dict[str, str]]()
    for origin, cells in tables:
        with naming(origin):
            # What a column holds is judged from all the files that have it, so that they are read alike.
            if (header := tuple(cells.columns)) not in layouts:
                alike = pl.concat([other for _, other in tables if other.columns == cells.columns])
                layouts[header] = find_roles(alike, options.columns, options.unit is not None)
                notes += _role_notes(alike, layouts[header], options)
            files.append((origin, _lines(cells, layouts[header], options, notes)))
    if not (filled := [(origin, lines) for origin, lines in files if len(lines)]):
        raise InputError(f"{files[0][0]}: it holds no alarms.")
    with naming(filled[0][0]):
        times = stamps([lines[column] for _, lines in filled for column in ("time", "off")], options)
    timed = []
    for (origin, lines), on, off in zip(filled, times[::2], times[1::2], strict=True):
        with naming(origin):
            timed.append(_timed(lines.with_columns(at=on, until=off), notes))
    clocks = [lines["at"].to_numpy() for lines in timed]
    strays = find_strays(clocks, events=True)
    notes += stray_note(clocks, strays)
    timed = [lines.filter(~stray) for lines, stray in zip(timed, strays, strict=True)]
    last = max(int(lines["at"].to_numpy().max()) for lines in timed if len(lines))
    parts = [_changes(lines, last, notes).with_columns(file=number) for number, lines in enumerate(timed)]
    with naming(filled[0][0]):
        check_ones_and_zeros(changes := pl.concat(parts))
    if changes["presumed"].any():
        notes.append("The state 1 was taken to mean active, since most alarms begin with it.")
    changes = told_apart(spelt_alike(changes, notes), notes)
    changes = changes if len(parts) == 1 else joined_files(changes.partition_by("file"))
    notes = list(dict.fromkeys(notes))
    units = {str(key[0]): part for key, part in sorted(changes.partition_by("unit", as_dict=True).items())}
    if options.unit is not None:
        if options.unit not in units:
            cure = "Name its column with --column unit=NAME." if "" in units else suggestion(options.unit, units)
            raise InputError(f"The journal has no unit {quoted(options.unit)}. {cure}")
        units = {options.unit: units[options.unit]}
    return {unit: journal_of(part, zone_label(options.zone), notes) for unit, part in units.items()}


def stamps(columns: list[pl.Series], options: JournalOptions) -> list[pl.Series]:
    """Each column's times. Where one alone cannot tell day from month, the others may."""

    def parse(cells: pl.Series) -> pl.Series:
        blank = cells.is_null().all()
        return cells.cast(pl.Int64) if blank else parse_times(cells, options.zone, options.time_format)

    try:
        return [parse(column) for column in columns]
    except AmbiguousDatesError:
        try:
            times = parse(pl.concat([column.rename("time") for column in columns]))
        except AmbiguousDatesError as error:
            raise InputError(f"{error} Here that is the option --time-format.") from error
    return [times[start:end] for start, end in pairwise(accumulate(map(len, columns), initial=0))]


def _role_notes(cells: pl.DataFrame, roles: dict[str, str], options: JournalOptions) -> list[str]:
    """The choices that another journal of the same system might have made otherwise."""
    headers = set(map(plain_header, cells.columns))
    if (
        "tag" not in options.columns
        and plain_header(roles["tag"]) not in ROLES["tag"]
        and headers & set(CODES)
        and headers & set(TEXTS)
    ):
        return [f"Alarms are named by the column {quoted(roles['tag'])}. Choose another with --column tag=NAME."]
    return []


def _lines(cells: pl.DataFrame, roles: dict[str, str], options: JournalOptions, notes: list[str]) -> pl.DataFrame:
    """A column for every role, times still as text, and the change that each line stands for."""
    text = {role: cells[column] for role, column in roles.items()}
    # An end that has only a time of day lies within a day of its start.
    same_day = "off" in text and "off_date" not in text and holds_clocks(text["off"])
    if same_day:
        text["off_date"] = text.get("date", text["time"].str.replace(r"[ T]+\d\d?:\d\d.*", ""))
    for clock, date in (("time", "date"), ("off", "off_date")):
        if date in text and clock in text:
            text[clock] = joined_stamps(text[date], text[clock])
    lines = pl.DataFrame(text).with_columns(**{role: pl.lit(None, pl.String) for role in ROLES if role not in text})
    lines = lines.with_columns(pl.exclude("time", "off").fill_null(""))
    # Tags that look alike must be alike, here and in a network file.
    lines = lines.with_columns(pl.col("tag").str.normalize("NFC").str.replace_all("\xa0", " ", literal=True))
    lines = lines.with_columns(pl.col("state", "code", "unit").str.replace(r"^(\d+)[.,]0+$", "${1}"))
    lines = lines.with_columns(
        content=_contents(cells), no_alarm=is_no_alarm(lines, cells), same_day=same_day, presumed=False
    )
    left_out = _left_out(cells, lines, options.leave_out)
    for count, why in ((left_out.sum(), "as asked"), ((~left_out & (lines["tag"] == "")).sum(), "as they have no tag")):
        notes += [f"{count:,} lines were left out, {why}."] if count else []
    lines = lines.filter(~left_out & (lines["tag"] != ""))
    if "state" not in roles or lines.is_empty():
        lines = with_suffixes(lines)
    else:
        system = system_of(cells.columns, roles["state"], lines["state"])
        known = dict(system.changes) if system else {}
        if system:
            notes.append(f"The states in {quoted(roles['state'])} were read as those of {system.name}.")
        if lines["state"][-1] not in known and ends_cut_short(lines["state"]):
            notes.append("The last line was cut short, and was left out.")
            lines = lines[:-1]
        # What is no alarm needs no state that is understood.
        lines = lines.with_columns(state=pl.when("no_alarm").then(pl.lit("comment")).otherwise("state"))
        lines = with_states(lines, options.active, options.cleared, known)
    return lines.with_columns(
        change=pl.when("no_alarm").then(pl.lit(AlarmChange.OTHER.value, pl.Int8)).otherwise("change")
    )


def _contents(cells: pl.DataFrame) -> pl.Series:
    """A number that two lines share if they say the same. A column that merely counts the lines says nothing."""

    def counts_lines(column: pl.Series) -> bool:
        numbers = column.cast(pl.Int64, strict=False)
        return not numbers.null_count() and numbers.diff().abs().drop_nulls().eq(1).all()

    telling = [column for column in cells if len(cells) < 2 or not counts_lines(column)]
    return pl.DataFrame(telling or cells).hash_rows()


def _timed(lines: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    if len(untimed := lines.filter(pl.col("at").is_null())["time"].fill_null("")):
        if len(untimed) > max(1, len(lines) // 20) or len(untimed) == len(lines):
            raise InputError(
                f"{len(untimed):,} lines hold no time, but {quoted(untimed[0])} or the like. "
                "Give --time-format, or name another column with --column time=NAME."
            )
        notes.append(f"{len(untimed):,} lines without a time, such as {quoted(untimed[0])}, were left out.")
        lines = lines.drop_nulls("at")
    if len(unread := lines.filter(pl.col("until").is_null() & pl.col("off").str.contains(r"[1-9].*:"))["off"]):
        notes.append(
            f"{len(unread):,} ends, such as {quoted(unread[0])}, are no times. Those alarms count as standing."
        )
    return lines


def _changes(lines: pl.DataFrame, last: int, notes: list[str]) -> pl.DataFrame:
    """One row for each change of state, oldest first. `last` is the time of the journal's last line."""
    step = lines["at"].diff()
    if (step < 0).sum() > (step > 0).sum():
        lines = lines.reverse()
    if lines["until"].is_not_null().any():
        lines = _with_returns(lines, last, notes)
    return lines.select("unit", "tag", "condition", "code", "description", "content", "presumed", "change", time="at")


def _left_out(cells: pl.DataFrame, lines: pl.DataFrame, patterns: Sequence[str]) -> pl.Series:
    found = pl.repeat(False, len(cells), eager=True)
    for pattern in patterns:
        name, _, wanted = pattern.partition("=")
        # KKS tags start with "=".
        columns = [cells[column_named(cells, name)]] if name and wanted else [lines["tag"], lines["state"]]
        for column in columns:
            values = matching(wanted if name and wanted else pattern, column.drop_nulls().unique().to_list())
            found |= column.is_in(values).fill_null(False)
    return found


def _with_returns(lines: pl.DataFrame, last: int, notes: list[str]) -> pl.DataFrame:
    """A line with on and off times becomes two."""
    on, off = pl.col("at"), pl.col("until")
    lines = lines.with_row_index("line")
    returns = lines.filter(off.is_not_null() & (pl.col("change") == AlarmChange.ACTIVE.value))
    returns = returns.with_columns(until=off + DAY * (pl.col("same_day") & (off < on - HOUR)).cast(pl.Int64))
    is_filler = (off < on - DAY) | (off > last + _LONGEST_WAIT)
    if fillers := len(returns.filter(is_filler)):
        notes.append(f"{fillers:,} ends lie far from their alarms, as 1900-01-01 does. Those alarms count as standing.")
    returns = returns.filter(~is_filler)
    if early := len(returns.filter(off < on)):
        notes.append(early_returns_note(early))
    returns = returns.with_columns(until=pl.max_horizontal(on, off))
    returns = returns.with_columns(at="until", change=pl.lit(AlarmChange.CLEARED.value, pl.Int8))
    return pl.concat([lines, returns]).sort("line", maintain_order=True)
