"""Polls one unit of a fleet, each time in a new thread, and keeps whatever goes wrong to that unit."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Condition, Event, Thread

import polars as pl

from gaspath.diagnosis.fold import Method
from gaspath.domain.errors import GaspathError
from gaspath.io.results.fleet_files import UNIT_FILE
from gaspath.io.unit_file.reader import UnitFile, read_unit
from gaspath.live.delivery import Deliverer
from gaspath.live.serving.pacing import DIAGNOSIS, MOST_LOADED
from gaspath.live.serving.reporter import ServedOutlet
from gaspath.live.serving.roster import Roster
from gaspath.live.store.session import TakenError
from gaspath.live.store.sharing import FleetSession
from gaspath.live.store.store import Store
from gaspath.live.timing import WatchTiming
from gaspath.live.turns import Turn, Turns
from gaspath.live.watch import open_feed
from gaspath.live.watcher import Watcher, printable

log = logging.getLogger("gaspath")
_EDIT_HEAD_START_SECONDS = 30.0  # somebody is waiting to see the effect
_TAKEN_SECONDS = 2.0  # before a unit that had another owner is tried again


@dataclass
class Shared:
    """What the followers of one process have in common."""

    session: FleetSession
    roster: Roster
    turns: Turns
    method: Method
    timing: WatchTiming
    webhook: Deliverer | None
    stop: Event
    on_polled: Callable[[], None]
    quota: float = float("inf")  # of units that this process may own


class Follower:
    """Its methods may be called from any thread."""

    def __init__(self, folder: Path, shared: Shared) -> None:
        self.folder, self._shared = folder, shared
        self.due = 0.0  # by the monotonic clock
        self.is_elsewhere = False  # another process owns the unit
        self.turn: Turn | None = None  # of the poll in hand
        self._watcher: Watcher | None = None
        self._polled_at = 0.0
        # What was asked for during the poll in hand, by `hurry`, `make_due` and `release`.
        self._is_edited = self._is_wanted = self._is_leaving = False
        self._state = Condition()

    @property
    def is_connected(self) -> bool:
        return self._watcher is not None and self._watcher.is_connected

    @property
    def must_load(self) -> bool:
        """Its next poll may have a whole history to read or replay."""
        return not self.is_connected or self._is_wanted

    @property
    def unit_file(self) -> UnitFile | None:
        """The last one without a mistake, if this process follows the unit."""
        watcher = self._watcher
        return watcher.unit_file if watcher else None

    def start(self) -> Event:
        """Begin a poll, unless one is in hand. The event is set when it has got its turn."""
        begun = Event()
        with self._state:
            if self.turn is not None:
                begun.set()
                return begun
            is_urgent, self._is_edited, self._is_wanted = self._is_edited, False, False
            self.turn = Turn(self._shared.turns, _EDIT_HEAD_START_SECONDS if is_urgent else 0.0)
            Thread(target=self._run, args=(self.turn, is_urgent, begun), name=self.folder.name, daemon=True).start()
        return begun

    def make_due(self) -> None:
        """Have it polled in its turn, without waiting for the interval to pass."""
        with self._state:
            self.due, self._is_wanted = 0.0, True

    def hurry(self) -> None:
        """The unit file has been edited: poll now, or straight after the poll in hand."""
        with self._state:
            self._is_edited = True
            self.start()

    def wait(self, seconds: float) -> None:
        """Until no poll is in hand."""
        with self._state:
            self._state.wait_for(lambda: self.turn is None, seconds)

    def release(self) -> None:
        """Give the unit up: now, or when the poll in hand ends."""
        with self._state:
            self._is_leaving = self.turn is not None
            if not self._is_leaving:
                self._close()

    def _run(self, turn: Turn, is_urgent: bool, begun: Event) -> None:
        began, pause = time.monotonic(), self._shared.timing.every.total_seconds()
        try:
            with turn:
                begun.set()
                pause = self._poll(turn, is_urgent, began)
        except TakenError as error:
            self._close()
            pause = min(pause, _TAKEN_SECONDS)
            self._fail(str(error))
        except GaspathError as error:
            self._fail(str(error))
        except OSError as error:
            self._fail(f"{error.filename or self.folder}: {error.strerror or error}.")
        except (Exception, pl.exceptions.PanicException) as error:
            if self._fail(f"An error in gaspath: {type(error).__name__}. The server's log has the details."):
                log.exception("%r failed", self.folder.name)
        finally:
            self._end(pause)

    def _poll(self, turn: Turn, is_urgent: bool, began: float) -> float:
        """Returns the seconds until the next."""
        shared, before, self._polled_at = self._shared, self._polled_at, time.time()
        if self._watcher is None:
            with turn.waiting():
                unit_file = read_unit(self.folder / UNIT_FILE)
            if self.is_elsewhere or shared.session.claimed >= shared.quota:
                shared.roster.update(self.folder.name, failure="")
                return shared.timing.every.total_seconds()
            self._watcher = self._open(unit_file)
        is_due = is_urgent or DIAGNOSIS.has_come(self.folder.name, shared.session.claimed, before, self._polled_at)
        self._watcher.poll(turn=turn, may_defer=not is_due)
        if shared.session.claimed > MOST_LOADED:
            self._watcher.unload()
        return self._watcher.pause_after(time.monotonic() - began)

    def _open(self, unit_file: UnitFile) -> Watcher:
        shared = self._shared
        return Watcher(
            unit_file,
            partial(open_feed, None, timing=shared.timing),
            Store(shared.session, unit_file.unit.name),
            ServedOutlet(self.folder.name, shared.roster, shared.timing, lambda: shared.session.claimed),
            shared.method,
            shared.timing,
            shared.webhook,
            stop=shared.stop,
        )

    def _fail(self, cause: str) -> bool:
        """Says whether the cause is a new one."""
        name, cause = self.folder.name, cause.replace(str(self.folder), self.folder.name)
        unit = self._shared.roster.get(name)
        if unit is None or unit.failure == cause:
            return False
        self._shared.roster.update(name, failure=cause)
        log.warning("%s", printable(" ".join([f"{name} cannot be followed.", *cause.splitlines()])))
        return True

    def _end(self, pause: float) -> None:
        with self._state:
            self.due, self.turn = 0.0 if self._is_wanted else time.monotonic() + pause, None
            if self._is_leaving:
                self.release()
            elif self._is_edited and not self._shared.stop.is_set():
                self.start()
            self._state.notify_all()
        self._shared.on_polled()

    def _close(self) -> None:
        if self._watcher is not None:
            self._watcher.store.close()
        self._watcher = None
