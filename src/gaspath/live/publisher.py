"""Keeps a watcher's output files up to date, at a cost that does not grow with the history."""

import math
import time

from gaspath.io.output import replacing
from gaspath.io.unit_file.reader import UnitFile
from gaspath.live.out_folder import OutFolder
from gaspath.live.outlet import Names, Showing
from gaspath.live.standing import Contact, Standing
from gaspath.live.store.health import split_table
from gaspath.live.store.store import Store
from gaspath.live.stored_diagnosis import reading_notes, stored_diagnosis
from gaspath.report.page import render

_REPORT_SECONDS = 600


class Publisher:
    """The `Outlet` of `watch`."""

    def __init__(self, folder: OutFolder) -> None:
        self._folder, self.place = folder, str(folder.path)

    def names(self, unit_file: UnitFile) -> Names:
        return Names(unit_file.unit.name, self._folder.receipt.unit)

    def begin(self, store: Store, unit_file: UnitFile, method: str) -> None:
        self._folder.sign(unit_file)
        self._store, self._unit_file, self._method = store, unit_file, method
        self._shown: tuple[object, ...] = ()  # what the report would change for at once
        self._shown_rows: tuple[int, ...] = ()
        self._shown_at = -math.inf

    def publish(self, showing: Showing, standing: Standing, *, final: bool = False) -> None:
        """The report is dear, so while nothing opens, worsens or closes it is made only now and then."""
        head, position, health = showing.head, self._store.position, self._store.health
        if head and head.rows:
            self._folder.extend_health(position, lambda numbers: split_table(health.read(head.quantities, numbers))[1])
        trouble = standing.detail if standing.status is Contact.NO_DATA else ""
        shown, rows = (standing.status, trouble, showing.changes, *showing.troubles), (position.rows, position.edition)
        due = final or time.monotonic() - self._shown_at >= _REPORT_SECONDS
        if shown != self._shown or (due and rows != self._shown_rows):
            self._report(showing, standing)
            self._shown, self._shown_rows, self._shown_at = shown, rows, time.monotonic()
        self.show_standing(standing)

    def show_standing(self, standing: Standing) -> None:
        self._folder.write_standing(standing)

    def _report(self, showing: Showing, standing: Standing) -> None:
        store, headline = self._store, standing.cannot_tell
        if showing.head and showing.head.rows:
            diagnosis = stored_diagnosis(store, self._unit_file, self._method, showing, standing)
            with replacing(self._folder.path) as staging:
                diagnosis.write_reports(staging)
        else:
            notes = reading_notes(store, showing, standing)
            page = render("waiting.html", name=self._unit_file.unit.name, headline=headline, notes=notes)
            self._folder.write_undiagnosed(headline, page, showing.findings, keep_health=bool(store.position.rows))
