"""What the store keeps of one unit: the record of its samples and announcements, its results, and the cache."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from gaspath.live.delivery import Alert
from gaspath.live.standing import Standing
from gaspath.live.store.checkpoints import Checkpoints
from gaspath.live.store.findings import FindingTable
from gaspath.live.store.health import HealthTable
from gaspath.live.store.marks import FileMarks
from gaspath.live.store.position import Position
from gaspath.live.store.samples import SampleRecord
from gaspath.live.store.schema import HISTORY, OUTBOX, STATE, UNITS
from gaspath.live.store.session import Scope, Session, TakenError
from gaspath.live.store.trees import MisfitError, from_text, to_text


class Store:
    """Its parts keep some of their tables in memory, so after any failure `connect` must be called again."""

    samples: SampleRecord
    checkpoints: Checkpoints
    health: HealthTable
    findings: FindingTable

    def __init__(self, database: sa.URL | Session, unit: str) -> None:
        """Give a session, not a URL, to follow many units over one connection."""
        self._is_shared = isinstance(database, Session)
        self._session = database if isinstance(database, Session) else Session(database)
        self._unit, self._is_claimed, self._revision = unit, False, 0
        self.where = self._session.where
        self.position = Position()  # as last saved

    def connect(self, unit: str | None = None) -> None:
        """Become the only watcher of this unit, or of another one, and load what is kept in memory."""
        self.close()
        self._unit = unit or self._unit
        self._session.connect()
        self._session.claim(self._unit)
        self._is_claimed = True
        self._load(Scope(self._session, self._unit))

    def look(self) -> None:
        """Load the unit as it now stands in a connected session, only to read it, whoever its watcher is."""
        self._load(Scope(self._session, self._unit, is_claimed=False))

    def _load(self, scope: Scope) -> None:
        with scope.transaction() as connection:
            row = connection.execute(STATE.select().where(STATE.c.unit == self._unit)).first()
            self.samples, self.checkpoints = SampleRecord(scope), Checkpoints(scope)
            self.health, self.findings = HealthTable(scope), FindingTable(scope)
            self._files = FileMarks(scope)
        self._revision, self.position = row.revision if row else 0, Position()
        if row:
            with suppress(MisfitError):  # as in format 1; the source is then read again
                self.position = from_text(row.tree, Position)
        files = self._files.in_order(self.position.file_order)
        self.position = replace(self.position, marks=replace(self.position.marks, files=files))

    def close(self) -> None:
        if self._is_claimed:
            self._session.release(self._unit)
        if not self._is_shared:
            self._session.close()
        self._is_claimed = False

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """All that is done within it is stored whole or not at all."""
        return self._session.transaction(self._unit)

    @property
    def unit(self) -> str:
        return self._unit

    def tree_of(self, unit: str) -> str | None:
        """Any unit's position as it is stored; None for a unit that the store does not hold."""
        with self.transaction() as connection:
            tree: str | None = connection.scalar(sa.select(STATE.c.tree).where(STATE.c.unit == unit))
        return tree

    def save(self, position: Position) -> None:
        names = list(position.marks.files)
        order = () if names == sorted(names) else tuple(names)
        tree = to_text(replace(position, marks=replace(position.marks, files={}), file_order=order))
        values = {"revision": self._revision + 1, "tree": tree}
        # The revision stops a second writer even where the lock fails to, as behind a connection pooler.
        ours = STATE.update().where(STATE.c.unit == self._unit, STATE.c.revision == self._revision)
        with self.transaction() as connection:
            if not self._revision:
                connection.execute(STATE.insert(), {"unit": self._unit, **values})
            elif connection.execute(ours, values).rowcount != 1:
                raise TakenError(f'{self.where}: another watcher has written to "{self._unit}". Run only one.')
            self._files.save(position.marks.files)
        self._revision, self.position = self._revision + 1, position

    def record(self, standing: Standing) -> None:
        with self.transaction() as connection:
            connection.execute(UNITS.delete().where(UNITS.c.unit == self._unit))
            connection.execute(UNITS.insert(), {"unit": self._unit, **asdict(standing)})

    def take_over(self, former_name: str) -> None:
        """Go on with a history that was kept under another name."""
        self._session.claim(former_name)
        try:
            with self.transaction() as connection:
                connection.execute(UNITS.delete().where(UNITS.c.unit == self._unit))
                for table in (*HISTORY, OUTBOX):
                    connection.execute(table.update().where(table.c.unit == former_name).values(unit=self._unit))
        finally:
            self._session.release(former_name)
        self.connect()

    def retire(self, new_name: str) -> None:
        """Set this unit's history aside under another name. Its unsent events are still sent."""
        with self.transaction() as connection:
            if self.checkpoints.newest is not None:  # in format 1 the arrays are no cache
                self.checkpoints.drop_from(None)
            connection.execute(UNITS.update().where(UNITS.c.unit == self._unit).values(status="retired", detail=""))
            for table in HISTORY:
                connection.execute(table.update().where(table.c.unit == self._unit).values(unit=new_name))
        self.connect()

    def queue(self, events: Iterable[Alert]) -> None:
        """Put in the outbox those that have never been in it."""
        with self.transaction() as connection:
            for event in events:
                if not connection.scalar(sa.select(OUTBOX.c.id).where(OUTBOX.c.id == event.id)):
                    connection.execute(OUTBOX.insert(), {"unit": self._unit, **event._asdict()})

    def unsent(self) -> list[Alert]:
        waiting = self._of_unsent(OUTBOX.c.id, OUTBOX.c.body)
        with self._session.transaction() as connection:
            return [Alert._make(row) for row in connection.execute(waiting.order_by(OUTBOX.c.position))]

    def deferred_until(self) -> datetime | None:
        with self._session.transaction() as connection:
            return max(filter(None, connection.scalars(self._of_unsent(OUTBOX.c.not_before))), default=None)

    def _of_unsent(self, *columns: sa.Column[Any]) -> sa.Select[Any]:
        is_unsent = OUTBOX.c.delivered.is_(None) & OUTBOX.c.refused.is_(None)
        return sa.select(*columns).where(OUTBOX.c.unit == self._unit, is_unsent)

    def mark_sent(self, event: Alert) -> None:
        self._note(event, delivered=datetime.now(UTC))

    def set_aside(self, event: Alert, cause: str) -> None:
        self._note(event, refused=cause)

    def defer(self, event: Alert, until: datetime) -> None:
        self._note(event, not_before=until)

    def _note(self, event: Alert, **facts: object) -> None:
        with self._session.transaction() as connection:
            connection.execute(OUTBOX.update().where(OUTBOX.c.id == event.id).values(facts))
