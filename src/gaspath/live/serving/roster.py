"""The units of a served folder: in memory for the inbox, and in the store's table `gaspath_served`."""

from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from threading import Lock
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from gaspath.io.results.fleet_files import UNIT_FILE
from gaspath.live.outlet import Names
from gaspath.live.serving.overview import Overview, ServedUnit
from gaspath.live.standing import Contact, Standing
from gaspath.live.store.schema import SERVED, UNITS, add_served_table
from gaspath.live.store.sharing import FleetSession

_OVERVIEWS = TypeAdapter(Overview)
_STANDING = [UNITS.c[part.name] for part in fields(Standing)]


class Roster:
    """Units are known here by their sub-folders' names."""

    def __init__(self, root: Path, session: FleetSession) -> None:
        self._root, self._session, self._ours = root, session, SERVED.c.fleet == session.fleet
        self._units: dict[str, ServedUnit] = {}
        self._lock = Lock()
        with session.transaction() as connection:
            add_served_table(connection)

    def all(self) -> list[ServedUnit]:
        with self._lock:
            return list(self._units.values())

    def get(self, folder: str) -> ServedUnit | None:
        return self._units.get(folder)

    def add(self, folder: str) -> None:
        with self._lock:
            self._units[folder] = ServedUnit(folder)

    def update(self, folder: str, **changes: Any) -> None:
        """In memory. A unit that has left stays away."""
        with self._lock:
            if folder in self._units:
                self._units[folder] = replace(self._units[folder], **changes)

    def remove(self, folder: str) -> None:
        """Its history stays under its name, for whichever folder next holds a unit of that name."""
        with self._lock:
            del self._units[folder]
        with self._session.transaction() as connection:
            connection.execute(SERVED.update().where(self._ours, SERVED.c.folder == folder).values(folder=""))

    def names(self, folder: str, name: str) -> Names:
        """A history follows a change of the unit's name or of its folder's. Units of one name are kept apart."""
        concerned = sa.select(SERVED.c.unit, SERVED.c.folder).where(
            self._ours, (SERVED.c.folder == folder) | (SERVED.c.unit == name)
        )
        with self._session.transaction() as connection:
            folders = {row.unit: row.folder for row in connection.execute(concerned)}
        former, apart = next((key for key in folders if folders[key] == folder), ""), f"{name} ({folder})"
        if former in (name, apart):
            return Names(former, former)
        if name not in folders:
            return Names(name, former)
        has_moved_here = not former and not (self._root / folders[name] / UNIT_FILE).exists()
        return Names(name, name) if has_moved_here else Names(apart, former)

    def save(self, folder: str, key: str, overview: Overview | None) -> None:
        row = {"unit": key, "fleet": self._session.fleet, "folder": folder}
        if overview:
            row |= {"made": overview.made.isoformat(), "overview": _OVERVIEWS.dump_json(overview).decode()}
        with self._session.transaction() as connection:
            connection.execute(SERVED.delete().where((SERVED.c.unit == key) | self._ours & (SERVED.c.folder == folder)))
            connection.execute(SERVED.insert(), row)
        self.update(folder, key=key, overview=overview)

    def load(self, folders: set[str]) -> None:
        """Take up what the store has of these units, as another process or an earlier run left it."""
        listing = sa.select(SERVED.c.unit, SERVED.c.folder, SERVED.c.made, *_STANDING).where(self._ours)
        with self._session.transaction() as connection:
            for key, folder, made, status, *rest in connection.execute(
                listing.outerjoin(UNITS, UNITS.c.unit == SERVED.c.unit)
            ).all():
                if folder not in folders or (unit := self.get(folder)) is None:
                    continue
                overview = unit.overview
                if made and not (overview and overview.made.isoformat() == made):
                    text = connection.scalar(sa.select(SERVED.c.overview).where(SERVED.c.unit == key))
                    with suppress(ValidationError):  # of another version, and soon made again
                        overview = _OVERVIEWS.validate_json(text or "")
                standing = Standing(Contact(status), *rest) if status in list(Contact) else None
                self.update(folder, key=key, overview=overview, standing=standing)
