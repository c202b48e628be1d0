"""Finds a unit's history in the store: under its name or a former one, in this format or the first."""

from contextlib import suppress
from datetime import UTC, datetime

from gaspath.domain.errors import InputError
from gaspath.io.unit_file.reader import UnitFile
from gaspath.live import format1
from gaspath.live.outlet import Outlet
from gaspath.live.sources.feed import Feed
from gaspath.live.sources.files import Files
from gaspath.live.store.position import Position
from gaspath.live.store.store import Store
from gaspath.live.store.trees import MisfitError, from_text


def open_unit(store: Store, unit_file: UnitFile, feed: Feed, outlet: Outlet, *, restart: bool = False) -> None:
    """Connect, and refuse to mix two units. A new name on the same source and folder is the same unit."""
    name, former = outlet.names(unit_file)
    store.connect(name)
    if former not in ("", name) and (theirs := store.tree_of(former)):
        if store.tree_of(name) or (not restart and _source(theirs) not in ("", feed.identity)):
            raise InputError(f'{outlet.place} holds the results of "{former}". Give each unit a folder of its own.')
        store.take_over(former)
    if restart and store.tree_of(name):
        store.retire(f"{name} (until {datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f})")
    saved = store.tree_of(name)
    if saved and former != name and _source(saved) not in ("", feed.identity):
        raise InputError(
            f'{store.where} already holds "{name}", from another source. If this is another unit, give it '
            "another name. If it is the same, use the folder that it had before."
        )
    if saved and format1.is_format_1(saved):
        format1.migrate(store, saved, unit_file, feed.folder if isinstance(feed, Files) else None)


def _source(tree: str) -> str:
    """Empty if nothing has been read."""
    with suppress(MisfitError, ValueError, KeyError):
        return format1.source_of(tree) if format1.is_format_1(tree) else from_text(tree, Position).source
    return ""
