"""Keeps one unit's overview in the roster up to date."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from gaspath.io.unit_file.reader import UnitFile
from gaspath.live.digests import news_digest, settings_digest
from gaspath.live.outlet import Names, Showing
from gaspath.live.serving.overview import Overview, ServedUnit
from gaspath.live.serving.pacing import OVERVIEW
from gaspath.live.serving.roster import Roster
from gaspath.live.sources.table import timing_of
from gaspath.live.standing import Contact, Standing
from gaspath.live.store.store import Store
from gaspath.live.stored_diagnosis import stored_diagnosis
from gaspath.live.timing import WatchTiming


class ServedOutlet:
    """The `Outlet` of a served unit. `fleet_size` gives the number of units that this process owns."""

    def __init__(self, folder: str, roster: Roster, timing: WatchTiming, fleet_size: Callable[[], int]) -> None:
        self.place = self._folder = folder
        self._roster, self._timing, self._fleet_size = roster, timing, fleet_size

    def names(self, unit_file: UnitFile) -> Names:
        return self._roster.names(self._folder, unit_file.unit.name)

    def begin(self, store: Store, unit_file: UnitFile, method: str) -> None:
        self._store, self._unit_file, self._method = store, unit_file, method
        self._settings, self._edition = settings_digest(unit_file, method), store.position.edition
        self._roster.save(self._folder, store.unit, self._unit.overview)

    def publish(self, showing: Showing, standing: Standing, *, final: bool = False) -> None:
        last, position, unit = self._unit.overview, self._store.position, self._unit_file.unit
        news, is_diagnosed = news_digest(self._store.findings.announced), bool(showing.head and showing.head.rows)
        troubles = tuple(showing.troubles)
        if (
            last is None
            or (last.settings, last.news, last.troubles) != (self._settings, news, troubles)
            or (is_diagnosed and self._is_old(last))
        ):
            every = timing_of(self._unit_file, self._timing).every
            overview = Overview(
                unit.name, unit.zone, every, self._settings, datetime.now(UTC), troubles=troubles, news=news
            )
            if is_diagnosed:
                # Whether the unit is silent is judged when the overview is shown.
                present = replace(standing, status=Contact.WATCHING)
                diagnosis = stored_diagnosis(self._store, self._unit_file, self._method, showing, present)
                overview = replace(overview.with_diagnosis(self._folder, diagnosis), rows=position.rows)
            elif last and position.rows:  # its rows are refused just now; what they last showed is still of use
                overview = replace(overview, line=last.line, findings=last.findings, tones=last.tones)
            self._roster.save(self._folder, self._store.unit, overview)
            self._edition = position.edition
        self.show_standing(standing)

    def show_standing(self, standing: Standing) -> None:
        self._roster.update(self._folder, standing=standing, failure="")

    @property
    def _unit(self) -> ServedUnit:
        return self._roster.get(self._folder) or ServedUnit(self._folder)

    def _is_old(self, overview: Overview) -> bool:
        position = self._store.position
        if (position.rows, position.edition) == (overview.rows, self._edition):
            return False
        return not overview.rows or OVERVIEW.has_come(
            self._folder, self._fleet_size(), overview.made.timestamp(), time.time()
        )
