"""The cache: the method's state as it was after a few of the rows. Losing any of it costs only a replay."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from gaspath.domain.clock import HOUR
from gaspath.live.store.schema import ARRAYS, CHECKPOINTS
from gaspath.live.store.session import Scope
from gaspath.live.store.trees import Packed

SPACING = 6 * HOUR  # of the newest checkpoints. It doubles with age, so that five years need about 15


class _Checkpoint(NamedTuple):
    digest: str
    arrays: frozenset[str]


class Checkpoints:
    """Each is known by the time of its last row. Arrays that several have in common are stored once."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        listing = sa.select(CHECKPOINTS.c.last_row, CHECKPOINTS.c.digest, CHECKPOINTS.c.arrays)
        with scope.transaction() as connection:
            rows = connection.execute(listing.where(CHECKPOINTS.c.unit == scope.unit))
            self._entries = {row.last_row: _Checkpoint(row.digest, frozenset(row.arrays)) for row in rows}
            self._arrays = set(connection.scalars(sa.select(ARRAYS.c.name).where(ARRAYS.c.unit == scope.unit)))

    @property
    def newest(self) -> int | None:
        return max(self._entries, default=None)

    def matching(self, digest_at: Callable[[int], str]) -> Iterator[Packed]:
        """Those that were saved under the digest that holds for their time, newest first."""
        for time, entry in sorted(self._entries.items(), reverse=True):
            if entry.digest == digest_at(time):
                tree = sa.select(CHECKPOINTS.c.tree).where(*self._at([time]))
                arrays = sa.select(ARRAYS.c.name, ARRAYS.c.content).where(*self._named(entry.arrays))
                with self._scope.transaction() as connection:
                    contents = {row.name: row.content for row in connection.execute(arrays)}
                    packed = Packed(connection.scalar(tree) or "", contents)
                yield packed

    def save(self, time: int, digest: str, packed: Packed) -> None:
        """Add a checkpoint that is newer than all others, and keep of those the oldest in each octave of age."""
        unit = self._scope.unit
        oldest = {((time - other) // SPACING).bit_length(): other for other in sorted(self._entries, reverse=True)}
        row = {"unit": unit, "last_row": time, "digest": digest, "arrays": list(packed.arrays), "tree": packed.text}
        with self._scope.transaction() as connection:
            connection.execute(CHECKPOINTS.insert(), row)
            if new := packed.arrays.keys() - self._arrays:
                connection.execute(
                    ARRAYS.insert(), [{"unit": unit, "name": n, "content": packed.arrays[n]} for n in new]
                )
            self._arrays |= new
            self._entries[time] = _Checkpoint(digest, frozenset(packed.arrays))
            self._drop(self._entries.keys() - {time, *oldest.values()})

    def drop_from(self, start: int | None) -> None:
        """Drop those whose last row is at this time or later; with None, all."""
        self._drop([time for time in self._entries if start is None or time >= start])

    def _drop(self, times: Collection[int]) -> None:
        for time in times:
            del self._entries[time]
        unused = self._arrays.difference(*(entry.arrays for entry in self._entries.values()))
        if times or unused:
            with self._scope.transaction() as connection:
                connection.execute(CHECKPOINTS.delete().where(*self._at(times)))
                connection.execute(ARRAYS.delete().where(*self._named(unused)))
            self._arrays -= unused

    def _at(self, times: Collection[int]) -> list[sa.ColumnElement[bool]]:
        return [CHECKPOINTS.c.unit == self._scope.unit, CHECKPOINTS.c.last_row.in_(times)]

    def _named(self, names: Collection[str]) -> list[sa.ColumnElement[bool]]:
        return [ARRAYS.c.unit == self._scope.unit, ARRAYS.c.name.in_(names)]
