"""Numbers as they were loaded, and what can be judged only from all the files together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.errors import InputError
from gaspath.io.tables.engine_column import EngineFilter
from gaspath.io.tables.layouts import Column
from gaspath.io.tables.numbers import reject
from gaspath.io.tables.quality import BAD_QUALITY, coding_of, heading_key
from gaspath.io.tables.sheets import naming
from gaspath.io.tables.strays import find_strays, stray_note
from gaspath.io.tables.times import order_column, to_utc
from gaspath.io.wording import quoted

_SUMMARY_STEPS = 4  # a sheet with so many times another's step, such as daily beside hourly, sums it up


@dataclass
class Tally:
    """What was met on the way, over all sheets."""

    rejected: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    notes: list[str] = field(default_factory=list)
    seen: dict[str, Column] = field(default_factory=dict)  # all columns and tags, wanted or not
    good_codes: dict[str, float] = field(default_factory=dict)  # by the heading of the quality marks
    decimal: str | None = None
    engines: EngineFilter = field(default_factory=lambda: EngineFilter({}))


class QualityMarks(NamedTuple):
    """Quality codes whose heading does not tell their system."""

    column: str
    heading: str
    first_row: int
    codes: FloatArray


@dataclass
class Block:
    """Values that share their times, in the file's order, under the names that were asked for."""

    origin: str
    wall: pl.DataFrame | None  # as `wall_times` gives it
    values: dict[str, FloatArray]
    columns: dict[str, Column]  # where each came from
    time_columns: tuple[str, ...]
    units: dict[str, set[str]] = field(default_factory=dict)  # that stand in each column's cells
    marks: list[QualityMarks] = field(default_factory=list)  # that `apply_marks` has yet to judge
    sheet: str = ""  # its title, in a workbook

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def settle_times(self, day_first: bool | None, zone: str | None, after: int | None = None) -> IntArray:
        """The times in UTC. Rows whose date is none in this order are dropped."""
        assert self.wall is not None
        dated = self.wall[order_column(day_first)].is_not_null()
        if not dated.all():
            self.keep(dated.to_numpy())
        return to_utc(self.wall, day_first, zone, after)

    def keep(self, rows: BoolArray) -> None:
        assert self.wall is not None
        self.wall = self.wall.filter(rows)
        self.values = {name: values[rows] for name, values in self.values.items()}


def apply_marks(blocks: Sequence[Block], tally: Tally) -> None:
    """Reject values by their quality codes. A dead tag's alone may not tell the system, so all are taken together."""
    by_heading = defaultdict(list)
    for block in blocks:
        for marks in block.marks:
            by_heading[heading_key(marks.heading)].append((block, marks))
        block.marks = []
    for key, found in by_heading.items():
        earlier = [code for heading, code in tally.good_codes.items() if heading_key(heading) == key]
        distinct = [pl.Series(codes).unique() for codes in {id(m.codes): m.codes for _, m in found}.values()]
        codes = np.unique(np.concatenate([earlier, *distinct]))
        heading = found[0][1].heading
        with naming(found[0][0].origin):
            coding = coding_of(heading, codes[~np.isnan(codes)])
        tally.good_codes = {name: code for name, code in tally.good_codes.items() if heading_key(name) != key}
        tally.good_codes[heading] = float(coding.good)
        tally.notes.append(f"In {quoted(heading)}, {coding.good:g} was taken to mean good ({coding.name}).")
        for block, marks in found:
            values = block.values[marks.column][marks.first_row : marks.first_row + len(marks.codes)]
            condemned = ~coding.is_good(marks.codes) & ~np.isnan(marks.codes) & np.isfinite(values)
            reject(values, condemned, BAD_QUALITY, tally.rejected[marks.column])


def without_strays(
    blocks: Sequence[Block], clocks: Sequence[IntArray], notes: list[str], trusted: tuple[int, int] | None = None
) -> list[IntArray]:
    """Take the rows with stray stamps out of the blocks, and give what is left of each block's times."""
    strays = find_strays(clocks, trusted)
    notes += stray_note(clocks, strays)
    for block, stray in zip(blocks, strays, strict=True):
        if stray.any():
            block.keep(~stray)
    return [time[~stray] if stray.any() else time for time, stray in zip(clocks, strays, strict=True)]


class RivalSheetsError(InputError):
    """Sheets that hold the same tags for the same times, as those of two engines do."""

    sheets: tuple[str, ...] = ()


def of_data_sheets(blocks: Sequence[Block], origin: str, notes: list[str]) -> list[Block]:
    """One file's blocks, without those of a workbook's cover, tag list or summary, which may name the columns too."""
    blocks = list(filter(len, blocks))
    blocks = [block for block in blocks if block.wall is not None] or blocks
    if len({block.sheet for block in blocks}) < 2:
        return blocks
    stamped = [(block, block.wall["day_first"].drop_nulls()) for block in blocks if block.wall is not None]
    rivals, summaries = [], dict[str, str]()
    for (longer, times), (shorter, others) in combinations(sorted(stamped, key=lambda pair: -len(pair[1])), 2):
        if longer.values.keys() & shorter.values.keys() and others.is_in(times.implode()).sum() > len(others) / 2:
            if _usual_step(others) >= _SUMMARY_STEPS * _usual_step(times):
                summaries[shorter.sheet] = longer.sheet
            else:
                rivals.append((longer.sheet, shorter.sheet))
    if names := tuple(dict.fromkeys(name for pair in rivals if not summaries.keys() & pair for name in pair)):
        error = RivalSheetsError(
            f"{origin}: sheets {quoted(names[0])} and {quoted(names[1])} cover the same times. "
            'Choose one with sheet = "..." in [export].'
        )
        error.sheets = names
        raise error
    notes += [
        f"{origin}: sheet {quoted(one)} was left out as a summary of {quoted(of)}." for one, of in summaries.items()
    ]
    return [block for block in blocks if block.sheet not in summaries]


def _usual_step(times: pl.Series) -> float:
    steps = np.diff(np.unique(times.to_numpy()))
    return float(np.median(steps)) if len(steps) else np.inf
