"""The periods and signals that the user has excluded in the unit file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gaspath.diagnosis.preparation.screening import within
from gaspath.domain.arrays import BoolArray, IntArray
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Unit


def is_excluded(unit: Unit, signal: str | None, time: IntArray) -> BoolArray:
    """The times at which this signal is excluded by name; for None, those at which whole rows are."""
    excluded = np.zeros(len(time), bool)
    for exclusion in unit.exclusions:
        if exclusion.signal == signal:
            excluded |= within(exclusion.period, time)
    return excluded


def without_exclusions(unit: Unit, rows: Rows) -> tuple[Rows, BoolArray]:
    """Blank the excluded signals, and mark the rows that are excluded whole."""
    named = {exclusion.signal for exclusion in unit.exclusions}
    values = {
        name: np.where(is_excluded(unit, name, rows.time), np.nan, column) if name in named else column
        for name, column in rows.values.items()
    }
    return replace(rows, values=values), is_excluded(unit, None, rows.time)


def exclusion_spans(unit: Unit, signal: str, time: IntArray) -> Iterator[tuple[slice, bool]]:
    """Splits the rows where the signal's exclusion starts or ends, and says of each span whether it is excluded."""
    excluded = is_excluded(unit, signal, time)
    changes = (np.flatnonzero(np.diff(excluded)) + 1).tolist() if unit.exclusions else []
    for first, end in pairwise([0, *changes, len(time)]):
        yield slice(first, end), bool(excluded[first])
