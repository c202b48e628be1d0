"""A unit's diagnosis as the store has it, at a cost that does not grow with the history."""

import math
from collections import Counter, defaultdict
from itertools import count

from gaspath.advice.record import Record
from gaspath.io.ingest.reading import Reading
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.wording import rejection_notes
from gaspath.live.outlet import Showing
from gaspath.live.standing import Contact, Standing
from gaspath.live.store.health import split_table
from gaspath.live.store.store import Store
from gaspath.runner.diagnose import Diagnosis

REPORT_ROWS = 10_000  # a year of hourly rows is taken whole


def stored_diagnosis(
    store: Store, unit_file: UnitFile, method: str, showing: Showing, standing: Standing, numbers: range | None = None
) -> Diagnosis:
    """Of a unit that has diagnosed rows. Its record holds the rows with these numbers, or evenly spaced ones."""
    head, notes = showing.head, reading_notes(store, showing, standing)
    assert head is not None
    numbers = numbers or evenly_spaced(range(head.rows), REPORT_ROWS)
    if numbers.step > 1:
        notes.append(
            f"Plots and totals here use one row in {numbers.step} of the {head.rows:,} that were "
            "diagnosed. The findings use them all."
        )
    rows, health = split_table(store.health.read(head.quantities, numbers))
    record = Record(unit_file.unit, head.state.calibration, rows, health, showing.findings)
    rejected = _rejected(store, unit_file)
    reading = Reading((*notes, *rejection_notes(rejected)), rejected, grid=head.reader_state.grid)
    silence = standing.cannot_tell if standing.status is Contact.NO_DATA else None
    return Diagnosis(unit_file, record, reading, method, silence, head.row_counts)


def reading_notes(store: Store, showing: Showing, standing: Standing) -> list[str]:
    notes = [*(trouble for trouble in showing.troubles if showing.head), *store.position.notes]
    if standing.rows_ignored:
        notes.append(f"{standing.rows_ignored:,} rows are stamped far from the rest, and are set aside.")
    return notes


def evenly_spaced(rows: range, most: int) -> range:
    """Up to the last, by a step that does not keep hitting the same few times of day."""
    step = next(step for step in count(math.ceil(len(rows) / most) or 1) if step < 7 or math.gcd(step, 30) == 1)
    return rows[(len(rows) - 1) % step :: step]


def _rejected(store: Store, unit_file: UnitFile) -> dict[str, dict[str, int]]:
    signals = {column: name for name, channel in unit_file.channels.items() for column in channel.columns}
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for origin in store.samples.origins.values():
        for column, reasons in origin.rejected.items():
            totals[signals.get(column, column)].update(reasons)
    return {name: dict(reasons) for name, reasons in totals.items()}
