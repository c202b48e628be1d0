"""Cells to numbers. A bad value becomes missing, never zero, and is counted by its reason."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from enum import Enum

import numpy as np
import polars as pl

from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.units import find_measure, is_unit
from gaspath.io.wording import quoted

# A blank cell is NaN: nothing was logged. This stands where something was logged and is of no use,
# so that the value before it is not held on.
REJECTED = np.inf

FILLERS = (-999.0, -999.9, -999.99, -999.25, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0, -32767.0, -32768.0)
_HUGE = 1e29
_MOST_REASONS = 20

_NUMBER = re.compile(r"""[\s'"=(]*[-+−]?(?:\d[\d.,'’\s]*|[.,]\d+)(?:[eE][-+]?\d+)?[\s"%)-]*""")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234 can each be read in two ways
_MARKS = {
    ",": re.compile(r"[-+]?(\d*|\d{1,3}([.\s'’]\d{3})+),\d+([eE][-+]?\d+)?|[-+]?\d{1,3}(\.\d{3}){2,}"),
    ".": re.compile(r"[-+]?(\d*|\d{1,3}([,\s'’]\d{3})+)\.\d+([eE][-+]?\d+)?|[-+]?\d{1,3}(,\d{3}){2,}"),
}
_STATES = dict.fromkeys(("true", "on", "yes", "y", "active", "running", "run", "open", "wahr", "ein"), "1")
_STATES |= dict.fromkeys(("false", "off", "no", "n", "inactive", "stopped", "stop", "closed", "falsch", "aus"), "0")
# What historians write in place of a value, so that it is not taken for one of a flag's states.
_NO_VALUE = re.compile(
    r"bad\b.*|.*\b(timeout|not found|no (good )?data|fail(ed|ure)?)\b.*|pt created|not connect(ed)?|configure|"
    r"scan off|intf shut|(over|under) range|[#?].*|n/?a|nan|null|none|-+"
)
_WITH_UNIT = r"^([-+−]?(?:\d[\d.,'’\s]*\d|\d|[.,]\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,+-].{0,15})$"
# Of signals outside the gas path, which have no table of units.
_OTHER_UNITS = re.compile(r"pp[mb]v?d?|[mµu]g/N?m[3³]|(mm|in|m)/s|[µum]m|mils?|[km]?[AV]|[kM]VA[rR]?|[kM]Wh")


class States(Enum):
    """Which words in a column are values."""

    NONE = 0
    ON_OFF = 1  # On and False and their like, as 1 and 0
    WORDS = 2  # any, each as its `state_code`


def is_number(cell: str) -> bool:
    """With or without a unit after it."""
    return len(cell) < 50 and _NUMBER.fullmatch(_without_unit(cell)) is not None


def _without_unit(cell: str) -> str:
    match = re.match(_WITH_UNIT, cell)
    return match[1] if match and _is_any_unit(match[2]) else cell


def _is_any_unit(text: str) -> bool:
    return is_unit(text) or _OTHER_UNITS.fullmatch(text) is not None


def is_same_unit(one: str, other: str) -> bool:
    quantities = ("temperature", "pressure", "power", "speed", "mass_flow", "heating_value")
    measures = [(find_measure(quantity, one), find_measure(quantity, other)) for quantity in quantities]
    return one.casefold() == other.casefold() or any(ours and ours == theirs for ours, theirs in measures)


def state_code(word: str) -> float:
    """The number that stands for a state: 1 and 0 for On and Off and their like, and else one that no tag logs."""
    plain = " ".join(re.split(r"[\s_-]+", word.strip().casefold()))
    return float(_STATES.get(plain) or -(2**32) - zlib.crc32(plain.encode(errors="replace")))


def is_no_value(cell: str) -> bool:
    return _NO_VALUE.fullmatch(cell.lower()) is not None


def is_state(cell: str) -> bool:
    return cell.lower() in _STATES


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the cells that can be read in only one way, if there are any."""
    cells = list(cells)
    clear = (cell for cell in map(_without_unit, cells) if len(cell) < 50 and not _EITHER.fullmatch(cell))
    if not any("," in cell for cell in cells):  # then the first point decides
        return "." if any(map(_MARKS["."].fullmatch, clear)) else None
    lead = sum(bool(_MARKS[","].fullmatch(cell)) - bool(_MARKS["."].fullmatch(cell)) for cell in clear)
    return None if lead == 0 else "," if lead > 0 else "."


def to_numbers(
    cells: pl.Series,
    decimal: str | None,
    reasons: Counter[str],
    states: States = States.NONE,
    units: set[str] | None = None,
) -> FloatArray:
    """Numbers, with NaN for a blank and REJECTED for anything else, which is added to `reasons`.

    The units that stand after numbers, as in "12.5 °C", are added to `units`.
    """
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values: FloatArray = cells.cast(pl.Float64).to_numpy(writable=True)
        reject(values, np.isinf(values), "infinite", reasons)
        return values
    text = unpadded(cells.cast(pl.String))
    if decimal == ",":
        plain = text.set(text.str.contains(".", literal=True).fill_null(False), None).str.replace(
            ",", ".", literal=True
        )
    values = (plain if decimal == "," else text).cast(pl.Float64, strict=False).to_numpy(writable=True)
    unread = ~np.isfinite(values)
    if np.count_nonzero(unread) > text.null_count():
        odd = np.flatnonzero(unread & text.is_not_null().to_numpy())
        bare = _split_off_units(
            text.gather(odd).str.normalize("NFKC").str.strip_chars(), set() if units is None else units
        )
        values[odd] = _odd_numbers(bare, decimal, reasons, states)
    return values


def unpadded(text: pl.Series) -> pl.Series:
    """Strip a column whose first cells are padded, which keeps all its cells off the slow path."""
    return text.str.strip_chars() if any(cell and cell != cell.strip() for cell in text.head(20)) else text


def reject(values: FloatArray, which: BoolArray, reason: str, reasons: Counter[str]) -> None:
    if count := int(np.count_nonzero(which)):
        values[which] = REJECTED
        reasons[reason] += count


def reject_fillers(values: FloatArray, fillers: Iterable[float], reasons: Counter[str]) -> None:
    """Reject the usual stand-ins for "no value", and any others that are given."""
    lowest, highest = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    for filler in (*FILLERS, *fillers):
        if lowest <= filler <= highest:
            reject(values, values == filler, f"filler {filler:g}", reasons)
    if max(-lowest, highest) > _HUGE:
        reject(values, np.isfinite(values) & (np.abs(values) > _HUGE), "overflow", reasons)


def _split_off_units(text: pl.Series, units: set[str]) -> pl.Series:
    number, unit = text.str.extract_groups(_WITH_UNIT).struct.unnest()
    known = list(filter(_is_any_unit, unit.drop_nulls().unique(maintain_order=True).head(_MOST_REASONS)))
    units.update(known)
    return number.zip_with(unit.is_in(known).fill_null(False), text) if known else text


def _odd_numbers(text: pl.Series, decimal: str | None, reasons: Counter[str], states: States) -> FloatArray:
    """Cells that are not plain numbers: padded, grouped in thousands, or text."""
    bare = text.str.replace_all(r"""^['"=]+|["%\s]+$""", "").str.replace("−", "-", literal=True)
    bare = bare.str.replace(r"^\((.*)\)$|^([\d.,]+)-$", "-${1}${2}")
    if states is States.ON_OFF:
        bare = bare.str.to_lowercase().replace(_STATES)
    elif states is States.WORDS:
        named = [word for word in bare.unique() if word and not (is_number(word) or is_no_value(word))]
        bare = bare.replace({word: f"{state_code(word):.0f}" for word in named})
    decimal = decimal or decimal_mark(bare.drop_nulls().head(1000))
    if decimal is None and len(doubtful := bare.filter(bare.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$"))):
        raise InputError(
            f"is the comma in {quoted(doubtful[0])} a decimal mark? Save the numbers without thousands separators, "
            'or add decimal = "," or "." to [export] in the unit file.'
        )
    mark, separator = (",", r"\.") if decimal == "," else (r"\.", ",")
    grouped = bare.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{separator}\s'’]\d{{3}})+({mark}\d*)?$")
    bare = bare.str.replace_all(rf"[{separator}\s'’]", "").zip_with(grouped, bare)
    if decimal == ",":
        bare = bare.str.replace(",", ".", literal=True)
    values: FloatArray = bare.cast(pl.Float64, strict=False).to_numpy(writable=True)
    bad = ~np.isfinite(values) & (text != "").to_numpy()
    values[bad] = REJECTED
    words = text.filter(bad).rename("word").value_counts().sort("count", "word", descending=True)
    for word, count in words.head(_MOST_REASONS).iter_rows():
        reason = f"text {quoted(word)}"
        reasons[reason if reason in reasons or len(reasons) < _MOST_REASONS else "other text"] += count
    if others := int(words["count"][_MOST_REASONS:].sum()):
        reasons["other text"] += others
    return values
