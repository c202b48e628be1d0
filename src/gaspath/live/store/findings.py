"""The findings that stand, and what has been announced of every finding that there has been."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from gaspath.domain.findings import Finding
from gaspath.live.events import Announced
from gaspath.live.store.schema import ANNOUNCED, FINDINGS
from gaspath.live.store.session import Scope

_COLUMNS = {"start": "started", "end": "ended", "column": "sensor_column"}  # END and COLUMN are words of SQL


class FindingTable:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        with scope.transaction() as connection:
            rows = connection.execute(ANNOUNCED.select().where(ANNOUNCED.c.unit == scope.unit).order_by(ANNOUNCED.c.id))
            self.announced = {row.id: known for row in rows if (known := Announced.from_data(row._asdict()))}

    @property
    def standing(self) -> list[Finding]:
        """Those that are not withdrawn, by id."""
        return [known.finding for _, known in sorted(self.announced.items()) if not known.withdrawn]

    def save(self, changed: Iterable[Announced]) -> None:
        """A finding that is withdrawn leaves gaspath_findings, so that no query has to know of withdrawals."""
        unit = self._scope.unit
        for known in changed:
            identity, data = known.finding.id, known.to_data()
            with self._scope.transaction() as connection:
                for table in (ANNOUNCED, FINDINGS):
                    connection.execute(table.delete().where(table.c.unit == unit, table.c.id == identity))
                connection.execute(ANNOUNCED.insert(), {"unit": unit, "id": identity, **data})
                if not known.withdrawn:
                    connection.execute(FINDINGS.insert(), {"unit": unit, **_row(known, data["finding"])})
            self.announced[identity] = known


def _row(known: Announced, as_json: dict[str, Any]) -> dict[str, Any]:
    times = {name: value for name, value in asdict(known.finding).items() if name in ("start", "raised", "end")}
    row = {_COLUMNS.get(name, name): value for name, value in (as_json | times).items()}
    return {name: value for name, value in row.items() if name in FINDINGS.c}
