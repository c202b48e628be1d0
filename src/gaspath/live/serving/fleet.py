"""Follows every unit under a folder: finds them, shares them with other processes, and starts their polls."""

import logging
import math
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic

import sqlalchemy as sa

from gaspath.diagnosis.fold import Method
from gaspath.io.results.fleet_files import UNIT_FILE
from gaspath.live.database import parse_url
from gaspath.live.delivery import Dispatcher
from gaspath.live.secrets import STORE_PASSWORD
from gaspath.live.serving.courier import Courier
from gaspath.live.serving.folders import OWN_FOLDER, fleet_id, unit_versions
from gaspath.live.serving.follower import Follower, Shared
from gaspath.live.serving.overview import ServedUnit
from gaspath.live.serving.roster import Roster
from gaspath.live.store.session import StoreUnavailableError
from gaspath.live.store.sharing import FleetSession
from gaspath.live.timing import WatchTiming
from gaspath.live.turns import Turn, Turns
from gaspath.live.webhook import receiver_at

log = logging.getLogger("gaspath")
_SCAN_SECONDS = 3.0
_TICK_SECONDS = 0.25
_MOST_LOADING = 3  # units that are read and replayed at once; each may hold some 200 MB meanwhile
_LAST_POLLS_SECONDS = 2.0  # for which the polls in hand are waited for at the end


class LiveFleet:
    """It works in threads of its own from `start` until `close`."""

    def __init__(self, root: Path, store: str | None, webhook: str | None, method: Method, timing: WatchTiming) -> None:
        self.root, self.method, self.turns = root.resolve(), method, Turns()
        dispatcher = Dispatcher(receiver_at(webhook)) if webhook else None
        default = sa.URL.create("sqlite", database=str(self.root / OWN_FOLDER / "gaspath.sqlite"))
        self.session = FleetSession(parse_url(store, STORE_PASSWORD) if store else default, fleet_id(self.root))
        self.session.connect()
        self.roster, self._stop, self._polled = Roster(self.root, self.session), Event(), Event()
        courier = Courier(dispatcher, self._stop) if dispatcher else None
        self._shared = Shared(
            self.session, self.roster, self.turns, method, timing, courier, self._stop, self._polled.set
        )
        self.followers: dict[str, Follower] = {}  # replaced and never changed, so that any thread may go through it
        self._versions: dict[str, object] = {}
        self._scan_seconds = min(_SCAN_SECONDS, max(timing.every.total_seconds(), _TICK_SECONDS))

    def start(self) -> None:
        self._scan()
        for job in (self._keep_scanning, self._keep_polling):  # apart, since a scan may hang on a share
            Thread(target=job, name=job.__name__, daemon=True).start()

    def close(self) -> None:
        """No state is saved: the next start replays each unit's last few hours."""
        self._stop.set()
        deadline = monotonic() + _LAST_POLLS_SECONDS
        for follower in self.followers.values():
            follower.wait(max(deadline - monotonic(), 0.0))
        self.session.leave()

    def unit_path(self, unit: ServedUnit) -> Path:
        return self.root / unit.folder / UNIT_FILE

    def take_up_edit(self, folder: str, seconds: float) -> None:
        """Replay what an edit has changed, and wait so long for that. Another owner sees the edit for itself."""
        if (follower := self.followers.get(folder)) and not follower.is_elsewhere:
            follower.hurry()
            follower.wait(seconds)

    def _keep_polling(self) -> None:
        loading: list[Turn] = []
        while not self._stop.is_set():
            self._polled.clear()
            now, followers = monotonic(), self.followers.values()
            due = (f for f in followers if f.due <= now and f.turn is None and not f.is_elsewhere)
            for follower in sorted(due, key=lambda follower: follower.due):
                if self._stop.is_set() or follower.due > now or follower.folder.name not in self.followers:
                    continue
                loading = [turn for turn in loading if not turn.is_over]
                must_load = follower.must_load
                if must_load and sum(not turn.is_stalled for turn in loading) >= _MOST_LOADING:
                    continue
                begun = follower.start()
                if must_load and (turn := follower.turn):
                    loading.append(turn)
                begun.wait()  # so that polls wait here, and not each in a thread
            self._polled.wait(_TICK_SECONDS)

    def _keep_scanning(self) -> None:
        said = ""
        while not self._stop.wait(self._scan_seconds):
            try:
                self._scan()
                said = ""
            except Exception as error:  # a share that is briefly away is no reason to drop its units
                if str(error) != said and not self._stop.is_set():
                    log.warning("The units cannot be listed just now: %s", said := str(error))

    def _scan(self) -> None:
        with Turn(self.turns) as turn:
            with turn.waiting():
                versions = unit_versions(self.root)
            new = self._take_up(versions)
            self.session.connect()
            self._share_out(new)

    def _take_up(self, versions: dict[str, object]) -> set[str]:
        """Follow the units that have come, gone or been edited. Returns those that have come."""
        before, known = self.followers, self._versions
        for name in versions.keys() - before.keys():
            self.roster.add(name)
        self.followers = {
            name: before.get(name) or Follower(self.root / name, self._shared) for name in sorted(versions)
        }
        self._versions = versions
        for name, follower in before.items():
            if name not in versions:
                follower.release()
                with suppress(StoreUnavailableError):
                    self.roster.remove(name)
            elif versions[name] != known[name]:
                follower.make_due()
        return versions.keys() - before.keys()

    def _share_out(self, new: set[str]) -> None:
        """Each process owns no more than an equal share of the units, and shows the others' from the store."""
        keys = {unit.folder: unit.key for unit in self.roster.all()}
        peers, theirs = self.session.others(filter(None, keys.values()))
        quota = math.ceil(len(keys) / (1 + peers)) if peers else math.inf
        has_room, self._shared.quota = quota > self._shared.quota, quota
        for name, follower in self.followers.items():
            was_elsewhere, follower.is_elsewhere = follower.is_elsewhere, peers > 0 and keys[name] in theirs
            if follower.is_elsewhere:
                self.roster.update(name, failure="")
            elif (was_elsewhere or has_room) and not follower.is_connected:
                follower.make_due()
        owned = [follower for follower in self.followers.values() if follower.is_connected]
        for follower in owned[int(min(quota, len(owned))) :]:
            follower.release()
        if unowned := {name for name, f in self.followers.items() if name in new or (peers and not f.is_connected)}:
            self.roster.load(unowned)
