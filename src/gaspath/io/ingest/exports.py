"""Exports as the rows that the diagnosis takes: on one clock, in SI units, with absolute pressures."""

from collections import Counter

import numpy as np

from gaspath.diagnosis.preparation.running import activity
from gaspath.domain.errors import InputError
from gaspath.domain.rows import Rows
from gaspath.domain.signals import SIGNALS
from gaspath.io.ingest.conversion import Converter
from gaspath.io.ingest.reading import ReaderState, Reading
from gaspath.io.ingest.samples import SampleReader
from gaspath.io.ingest.settling import settled
from gaspath.io.ingest.unit_checks.contradictions import check_units
from gaspath.io.source import Source
from gaspath.io.tables.numbers import is_no_value
from gaspath.io.tables.series import SeriesSet
from gaspath.io.tables.sheets import naming
from gaspath.io.unit_file.flags import is_on
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.wording import duration, listed, nearest, quoted, rejection_notes


def read_rows(source: Source, unit_file: UnitFile) -> tuple[Rows, Reading]:
    """Read a unit's exports (docs/exports.md), and say what was done with them."""
    reader = SampleReader(unit_file, ReaderState())
    samples = reader.read(source)
    place = reader.origins[0] if len(reader.origins) == 1 else f"{reader.origins[0]} and {len(reader.origins) - 1} more"
    with naming(place):
        reader.tally.engines.check(has_rows=bool(samples.tracks))
    _check_columns(samples, unit_file, place, list(reader.tally.seen))
    _check_values(samples, unit_file, place, reader.tally.rejected)
    reader_state = settled(samples, unit_file, reader.reader_state)
    unseen = _unseen_states(samples, unit_file)
    converter = Converter(samples, unit_file, reader_state)
    del samples  # so that each column's memory is freed as it is converted
    rows = converter.rows()
    rejected: dict[str, dict[str, int]] = {}
    for name, columns in _columns_by_use(unit_file).items():
        reasons = sum((reader.tally.rejected[column] for column in columns), converter.rejected.get(name, Counter()))
        rejected |= {name: dict(+reasons)} if +reasons else {}
    notes = (*dict.fromkeys(reader.tally.notes), *reader.repeats.notes(), *unseen, *_notes(reader_state, unit_file))
    notes += rejection_notes(rejected)
    return rows, Reading(notes, rejected, reader.duplicates, reader_state.grid, _coverage(rows, unit_file))


def to_rows(samples: SeriesSet, unit_file: UnitFile, reader_state: ReaderState) -> tuple[Rows, ReaderState]:
    """Align and convert samples. The first call settles the reader_state, and must have the whole baseline."""
    reader_state = reader_state if reader_state.settled else settled(samples, unit_file, reader_state)
    return Converter(samples, unit_file, reader_state).rows(), reader_state


def check_samples(samples: SeriesSet, unit_file: UnitFile, place: str = "The data") -> None:
    """Refuse samples that lack a column, or that contradict a declared unit."""
    _check_columns(samples, unit_file, place, [])
    _check_values(samples, unit_file, place, {})


def _columns_by_use(unit_file: UnitFile) -> dict[str, tuple[str, ...]]:
    uses = {signal: channel.columns for signal, channel in unit_file.channels.items()}
    taken = {column for columns in uses.values() for column in columns}
    return {column: (column,) for column in unit_file.columns if column not in taken} | uses


def _check_columns(samples: SeriesSet, unit_file: UnitFile, place: str, seen: list[str]) -> None:
    missing = [column for column in unit_file.columns if column not in samples.tracks]
    if not samples.tracks and (not seen or set(missing) & set(seen)):
        raise InputError(f"{place}: there are no rows of data.")
    if not missing:
        return
    signals = {column: signal for signal, channel in unit_file.channels.items() for column in channel.columns}
    names = ", ".join(
        quoted(name) + (f" ({signals[name]})" if signals.get(name, name) != name else "") for name in missing
    )
    spare = [name for name in seen if name not in samples.tracks]
    match = nearest(missing[0], spare)
    hint = f" Did you mean {quoted(match)}?" if match else f" It also has {listed(spare)}." if spare else ""
    raise InputError(f"{place}: there is no column {names}.{hint} Mend the name in {unit_file.path}, or remove it.")


def _check_values(samples: SeriesSet, unit_file: UnitFile, place: str, rejected: dict[str, Counter[str]]) -> None:
    if not any(np.isfinite(track.value).any() for track in samples.tracks.values()):
        reasons = sum(rejected.values(), Counter[str]())
        cause = f" (mostly {reasons.most_common(1)[0][0]})" if reasons else ""
        cause += ". List the marks that mean good as good_quality in [export]" * cause.endswith("quality)")
        raise InputError(f"{place}: none of the unit's columns holds a usable number{cause}.")
    for key, column, _ in unit_file.switches:
        values = samples.tracks[column].value
        words = [why.removeprefix("text ") for why in rejected.get(column, ()) if why.startswith("text ")]
        states = [word for word in words if not is_no_value(word.strip('"'))]
        if np.isinf(values).any() and (len(states) > 1 or not np.isfinite(values).any()):
            raise InputError(
                f"{place}: {quoted(column)} ({key}) holds neither numbers nor On and Off"
                f"{', but ' + ', '.join(states[:8]) if states else ''}. "
                f'List the states that mean on in {unit_file.path}, as in values = ["Wash"].'
            )
    check_units(samples, unit_file)


def _unseen_states(samples: SeriesSet, unit_file: UnitFile) -> list[str]:
    """A misspelt state or an empty column would silently flag nothing."""
    empty = [column for column in unit_file.state_columns if np.isnan(samples.tracks[column].value).all()]
    return [f"{quoted(column)} is empty, so it flags nothing." for column in empty] + [
        f"{quoted(column)} never reads {quoted(value)} ({key}). Check the spelling."
        for key, column, values in unit_file.switches
        for value in values
        if isinstance(value, str) and column not in empty and not is_on(samples.tracks[column].value, [value]).any()
    ]


def _notes(reader_state: ReaderState, unit_file: UnitFile) -> list[str]:
    notes = []
    if reader_state.grid:
        notes.append(f"The columns were aligned on a grid of {duration(reader_state.grid)}, each by its last value.")
    flags = unit_file.state_columns
    ages = {
        name: age for name in unit_file.columns if name not in flags and (age := reader_state.max_ages.get(name, 1)) > 1
    }
    if ages:
        held = ", ".join(f"{quoted(name)} {duration(age)}" for name, age in ages.items())
        notes.append(f"A value stands for at most: {held}.")
    for signal, sign in reader_state.signs.items():
        if sign < 0 and unit_file.channels[signal].sign is None:
            notes.append(f"The {SIGNALS[signal].label} is logged with the opposite sign, which was turned.")
    return notes


def _coverage(rows: Rows, unit_file: UnitFile) -> dict[str, float]:
    running = activity(unit_file.unit, rows).running
    total = max(1, int(np.count_nonzero(running)))
    return {name: float(np.count_nonzero(running & ~np.isnan(values)) / total) for name, values in rows.values.items()}
