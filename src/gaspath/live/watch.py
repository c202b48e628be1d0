"""Follows one unit live."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from time import monotonic

import sqlalchemy as sa

from gaspath.diagnosis.fold import Method
from gaspath.domain.findings import Finding
from gaspath.io.output import make_folder
from gaspath.io.source import PathName
from gaspath.io.unit_file.reader import UnitFile, read_unit
from gaspath.live.database import parse_url
from gaspath.live.delivery import Dispatcher
from gaspath.live.out_folder import OutFolder
from gaspath.live.publisher import Publisher
from gaspath.live.secrets import STORE_PASSWORD
from gaspath.live.sources.feed import Feed
from gaspath.live.sources.files import Files
from gaspath.live.sources.kinds import LiveSource, OpcUaSource, ServerSource, SqlSource, source_at
from gaspath.live.sources.table import source_of, timing_of
from gaspath.live.standing import Standing
from gaspath.live.store.session import lock_file
from gaspath.live.store.store import Store
from gaspath.live.timing import WatchTiming, micros
from gaspath.live.watcher import Watcher
from gaspath.live.webhook import receiver_at
from gaspath.runner.compiling import compile_notice

__all__ = ["OpcUaSource", "SqlSource", "WatchResult", "WatchTiming", "watch"]


@dataclass(frozen=True)
class WatchResult:
    """Where a watcher stood when it ended."""

    standing: Standing
    open_findings: list[Finding]
    unsent: int  # events that the webhook has not taken yet
    troubles: tuple[str, ...] = ()  # for each file or tag that had to be left out, why


def watch(
    source: LiveSource | None,
    unit: PathName,
    out: PathName,
    *,
    once: bool = False,
    store: str | None = None,
    webhook: str | None = None,
    method: Method = "tracker",
    timing: WatchTiming | None = None,
    restart: bool = False,
    reread: bool = False,
    stop: Event | None = None,
) -> WatchResult:
    """Diagnose a unit's rows as they come, going on from where the last watcher stopped.

    Parameters
    ----------
    source
        A file, a folder or a pattern such as "logs/*.csv"; a `PiSource`, `SqlSource` or `OpcUaSource`.
        None stands for the unit file's `[source]`, or else its folder.
    unit
        The unit file.
    out
        A folder for the files that `diagnose` writes, for watch.json, and by default for the store.
    once
        Take what is new and return. A source or store that cannot be read is then an error, and is not waited for.
    store
        A PostgreSQL or SQLite URL.
    webhook
        Where to send news of findings: the address of a webhook, of Teams or Slack, or for e-mail (docs/alerts.md).
    method
        As for `diagnose`.
    timing
        How often to poll, how long to wait for late rows, when to say "no data", and how far to look back.
    restart
        Set the stored history aside and read the source from its start.
    reread
        Read the source again from its start, for rows that were added or changed beyond the look-back's reach.
    stop
        Set it, from another thread or a signal handler, to make the watcher return.
    """
    unit_file, out, timing, stop = read_unit(unit), Path(out), timing or WatchTiming(), stop or Event()
    feed_for, hook = partial(open_feed, source, timing=timing), Dispatcher(receiver_at(webhook)) if webhook else None
    feed_for(unit_file)  # so that a mistake in the source leaves no folder behind
    url = parse_url(store, STORE_PASSWORD) if store else sa.URL.create("sqlite", database=str(out / "gaspath.sqlite"))
    kept = Store(url, unit_file.unit.name)
    make_folder(out)
    refusal = f"{out}: another watcher is writing to this folder. Stop it, or give another --out."
    with lock_file(out / ".watch.lock", refusal), closing(kept), compile_notice():
        outlet = Publisher(OutFolder(out, unit_file))
        watcher = Watcher(unit_file, feed_for, kept, outlet, method, timing, hook, restart, reread, stop)
        while not (once or stop.is_set()):
            began = monotonic()
            watcher.poll()
            stop.wait(watcher.pause_after(monotonic() - began))
        standing = watcher.poll(final=True) if once else watcher.finish()
        if once and watcher.trouble:
            raise watcher.trouble
        return WatchResult(standing, watcher.open_findings, watcher.unsent, tuple(watcher.troubles))


def open_feed(source: LiveSource | None, unit_file: UnitFile, timing: WatchTiming) -> Feed:
    """Without a source, the unit file's own."""
    source = source_of(unit_file) if source is None else source_at(source) if isinstance(source, str) else source
    if isinstance(source, ServerSource):
        return source.open(unit_file, micros(timing_of(unit_file, timing).wait))
    return Files(Path(source).absolute(), unit_file)
