"""One poll of a live source: read, diagnose, announce, publish, notify."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from threading import Event

from gaspath.diagnosis.fold import Method
from gaspath.domain.clock import MINUTE, to_datetime, to_micros
from gaspath.domain.errors import GaspathError, InputError
from gaspath.domain.findings import Finding
from gaspath.domain.reviews import reviewed
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.wording import listed
from gaspath.live.delivery import Deliverer
from gaspath.live.digests import reading_digest
from gaspath.live.events import NEVER, news
from gaspath.live.intake import Intake
from gaspath.live.opening import open_unit
from gaspath.live.outlet import Outlet, Showing
from gaspath.live.reloading import UnitFileReloader
from gaspath.live.replay import BaselineError, Replay
from gaspath.live.sources.feed import Feed, SourceUnavailableError
from gaspath.live.sources.table import timing_of
from gaspath.live.standing import Contact, Standing
from gaspath.live.store.samples import LAST
from gaspath.live.store.session import StoreUnavailableError, TakenError
from gaspath.live.store.store import Store
from gaspath.live.timing import WatchTiming, micros
from gaspath.live.turns import Turn
from gaspath.report.local_time import minute
from gaspath.runner.program import program_digest

log = logging.getLogger("gaspath")
_FIRST_RETRY_SECONDS = 1.0
_LEAST_SILENCE = 15 * MINUTE
_LOOK_BACK_POLLS, _LOOK_BACK_INTERVAL = 60, timedelta(hours=1)  # a look-back is due after the sooner of these


@dataclass
class Watcher:
    """Follows one unit. It sleeps only between two alerts, so one process can poll many in turn."""

    unit_file: UnitFile
    open_feed: Callable[[UnitFile], Feed]  # called again when the unit file asks for other columns
    store: Store
    outlet: Outlet
    method: Method = "tracker"
    timing: WatchTiming = field(default_factory=WatchTiming)  # where the unit file gives no times of its own
    webhook: Deliverer | None = None
    restart: bool = False
    reread: bool = False
    stop: Event = field(default_factory=Event)  # once set, a poll ends as soon as it can

    def __post_init__(self) -> None:
        self._usual_timing = self.timing
        self.feed, self.timing = self.open_feed(self.unit_file), timing_of(self.unit_file, self.timing)
        self.trouble: GaspathError | None = None  # what kept the last poll from diagnosing the newest rows
        self.unsent = 0
        self._reloader = UnitFileReloader(self.unit_file)
        self._replay = Replay(self.store, self.unit_file, self.method, self.feed.name)
        self._connected = self._has_polled = False
        self._turn, self._retry = Turn(), _FIRST_RETRY_SECONDS
        self._findings: list[Finding] = []
        self._changes = 0  # how often a finding has been announced, withdrawn or found without a word
        self._polls, self._looked_back = _LOOK_BACK_POLLS, datetime.now(UTC)
        self._said: dict[str, str] = {}

    @property
    def open_findings(self) -> list[Finding]:
        """Oldest first, and none that is dismissed."""
        return [finding for finding in self._findings if finding.end is None and not finding.dismissal]

    @property
    def troubles(self) -> list[str]:
        """What was left out of the last poll, although the rest went on."""
        return [*getattr(self.feed, "troubles", ()), *filter(None, [self._reloader.trouble])]

    @property
    def is_connected(self) -> bool:
        """Whether it holds the unit's claim and state, so that the next poll has only new rows to deal with."""
        return self._connected

    def poll(self, *, final: bool = False, turn: Turn | None = None, may_defer: bool = False) -> Standing:
        """Raises only what waiting cannot cure. After a failure, the next poll starts from the store.

        With `may_defer`, rows that only follow the diagnosed ones are stored, and left for a later poll to diagnose.
        """
        self._turn = turn or self._turn
        try:
            self._reload()
            if not self._connected:
                self._resume()
            self.trouble = self._update(may_defer)
            try:
                standing = self._conclude(final)
            finally:  # a file that cannot be written must not hold back an alert
                self._deliver()
        except StoreUnavailableError as error:
            if self._has_polled and self.feed.is_fleeting:
                with suppress(GaspathError):
                    list(self._turn.awaiting(self.feed.read(self.store.position.marks)))
            standing = self._disconnect(error)
        except BaseException:
            self._connected = False  # what is in memory may be ahead of the store
            raise
        self._say(
            "standing",
            " ".join(["Watching.", *self.troubles]) if standing.status is Contact.WATCHING else standing.detail,
        )
        return standing

    def pause_after(self, poll_seconds: float) -> float:
        """Seconds until the next poll: the rest of the usual interval; after a failure less, and then ever more."""
        every, has_failed = self.timing.every.total_seconds(), self.trouble is not None or self.unsent > 0
        pause = min(self._retry, every) if has_failed else max(every - poll_seconds, 0.0)
        self._retry = min(2 * self._retry, every) if has_failed else _FIRST_RETRY_SECONDS
        return pause

    def unload(self) -> None:
        """Free most of its memory until rows are next diagnosed, which then takes a little longer."""
        self._replay.unload()

    def finish(self) -> Standing:
        """Bring the files and the cache up to date with the last poll, and ask the source for nothing."""
        try:
            return self._conclude(final=True) if self._connected else self._standing()
        except StoreUnavailableError as error:
            return self._disconnect(error)

    def _reload(self) -> None:
        """Go on under a unit file that has been edited."""
        with self._turn.waiting():
            edited = self._reloader.edited()
        if edited is None:
            return
        try:
            timing = timing_of(edited, self._usual_timing)
            if (
                reading_digest(edited) != reading_digest(self.unit_file)
                or edited.keys.source != self.unit_file.keys.source
            ):
                self.feed = self.open_feed(edited)
        except InputError as error:
            self._reloader.refuse(error)
            return
        self.unit_file, self.timing, self._connected = edited, timing, False
        log.info("%s", printable(f"{edited.unit.name}: {edited.path} has changed."))

    def _resume(self) -> None:
        """A commit may have taken effect although it seemed to fail, so only the store can say where we are."""
        open_unit(self.store, self.unit_file, self.feed, self.outlet, restart=self.restart)
        self._replay = Replay(self.store, self.unit_file, self.method, self.feed.name)
        self.outlet.begin(self.store, self.unit_file, self.method)
        self.restart, self._connected = False, True
        self._findings = self.store.findings.standing

    def _disconnect(self, error: StoreUnavailableError) -> Standing:
        self._connected, self.trouble = False, error
        standing = self._standing()
        with suppress(PermissionError):  # held open on Windows; the next poll writes it again
            self.outlet.show_standing(standing)
        return standing

    def _update(self, may_defer: bool) -> GaspathError | None:
        """Store and diagnose what is new. Returns what stood in the way, if anything did."""
        before, now, trouble = self.store.position, datetime.now(UTC), None
        is_new, self._has_polled = not self._has_polled and not before.rows, True
        intake = Intake(
            self.store,
            self.unit_file,
            self.feed,
            to_micros(now),
            micros(self.timing.wait),
            self._is_stopped,
            self._turn,
        )
        is_due = self._polls >= _LOOK_BACK_POLLS or now - self._looked_back >= _LOOK_BACK_INTERVAL
        try:
            reread, self.reread = self.reread, False
            intake.take(micros(self.timing.look_back) if is_due else None, reread)
            self._polls, self._looked_back = (1, now) if is_due else (self._polls + 1, self._looked_back)
            if self.troubles and self.store.samples.latest() is None:
                raise InputError(" ".join(self.troubles))
        except (SourceUnavailableError, InputError) as error:
            # Once a source has been read, a bad file is more likely half copied than wrongly described.
            if isinstance(error, TakenError) or (isinstance(error, InputError) and is_new and not before.latest):
                raise
            trouble = error
        finally:
            if intake.changed < LAST:
                self._replay.invalidate(intake.changed)
        for note in (note for note in self.store.position.notes if note not in before.notes):
            log.info("%s", printable(note))
        if self.store.position.rereading and trouble:  # half a history would withdraw findings that the rest shows
            return trouble
        if may_defer and self._replay.has_only_new_rows:
            return trouble
        try:
            self._diagnose(to_micros(now))
        except InputError as error:
            # A baseline may yet arrive, and a watcher that has been running must go on recording.
            if isinstance(error, TakenError) or (is_new and not isinstance(error, BaselineError)):
                raise
            return error
        return trouble

    def _is_stopped(self) -> bool:
        """Asked between the steps of long work, which is also where other units get their turn."""
        self._turn.let_others_in()
        return self.stop.is_set()

    def _diagnose(self, now: int) -> None:
        replay, set_aside = self._replay, self._replay.set_aside
        is_brief = replay.head is not None and not self.store.position.rereading  # so it is finished before a stop
        if (is_brief or not self.stop.is_set()) and replay.advance(now, self._is_stopped):
            self._announce()
        if replay.set_aside > set_aside:
            log.warning("%s rows are stamped far from the rest, and are set aside.", f"{replay.set_aside:,}")

    def _announce(self) -> None:
        """Compare the findings of the whole history with what has been said of them."""
        store, head, position = self.store, self._replay.head, self.store.position
        if head is None or head.last_row is None:
            if not store.findings.announced:
                return
            found, last_row = [], position.announced_to
        else:
            latest = None if head.last_diagnosed is None else to_datetime(head.last_diagnosed)
            found, last_row = reviewed(head.findings.values(), self.unit_file.unit.reviews, latest), head.last_row
        # What was over before the first run, or what only a new version finds in old rows, is no news.
        is_upgraded = position.announced_by != program_digest()
        stale = NEVER if position.announced_to is None else to_datetime(position.announced_to) if is_upgraded else None
        changed, events = news(store.unit, found, store.findings.announced, stale)
        if not changed and (last_row, False) == (position.announced_to, is_upgraded):
            return
        self._changes += len(events) + sum(known.finding.id not in store.findings.announced for known in changed)
        with store.transaction():
            store.findings.save(changed)
            store.queue(events if self.webhook else ())
            store.save(replace(position, announced_to=last_row, announced_by=program_digest()))
        self._findings = self.store.findings.standing
        bodies = (json.loads(event.body) for event in events)
        for text in {body["finding"]["id"]: body["text"] for body in bodies}.values():  # the last news of each
            log.info("%s", printable(text))

    def _conclude(self, final: bool) -> Standing:
        standing = self._standing()
        self.store.record(standing)
        if final:
            self._replay.save()
        if self.stop.is_set() and not self._replay.is_current:  # the files stay as they were before the replay
            self.outlet.show_standing(standing)
        else:
            self._publish(standing, final)
        return standing

    def _standing(self) -> Standing:
        now, position, unit = datetime.now(UTC), self.store.position, self.unit_file.unit
        last = None if position.last_value is None else to_datetime(position.last_value)
        usual = max(_LEAST_SILENCE, 3 * position.usual_step, 3 * micros(self.timing.every))
        silence = timedelta(microseconds=usual) if self.timing.silence is None else self.timing.silence
        if self.trouble and self.trouble is self._replay.refusal:
            status, detail = Contact.NO_DATA, f"Rows are stored, but cannot be diagnosed. {self.trouble}"
        elif self.trouble or last is None or now - last > silence:
            since = f"No data since {minute(last, unit.zone)}." if last else "No data yet."
            status, detail = Contact.NO_DATA, f"{since} {self.trouble or ''}".strip()
        elif self.stop.is_set() and not self._replay.is_current:
            status, detail = Contact.NO_DATA, "The watcher was stopped before it had caught up."
        elif not position.rows:
            status, detail = Contact.COLLECTING_BASELINE, f"The baseline ends {minute(unit.baseline.end, unit.zone)}."
        else:
            status, detail = Contact.WATCHING, f"The newest value is of {minute(last, unit.zone)}."
        if position.latest and (missing := [c for c in self.unit_file.columns if c not in position.latest]):
            detail += f" Nothing has come for {listed(missing)}."
        detail = " ".join([detail, *(trouble for trouble in self.troubles if trouble not in detail)])
        return Standing(status, detail, now, last, position.rows, self._replay.set_aside)

    def _deliver(self) -> None:
        if self.webhook is not None:
            self.unsent, troubles = self.webhook.deliver(self.store, self.stop)
            if troubles:
                self._say("webhook", " ".join(troubles))
            else:
                self._said.pop("webhook", None)

    def _publish(self, standing: Standing, final: bool) -> None:
        head = self._replay.head if self._replay.is_current or self._replay.has_only_new_rows else None
        try:
            self.outlet.publish(Showing(head, self._findings, self._changes, self.troubles), standing, final=final)
        except (OSError, InputError) as error:  # as when another program holds a file open on Windows
            if final or not isinstance(error.__cause__ or error, OSError):
                raise
            self._say("files", f"The output files are behind the store: {error}")
            with suppress(OSError):
                self.outlet.show_standing(standing)
        finally:
            self.store.health.forget()

    def _say(self, topic: str, text: str) -> None:
        """Log a change of affairs once, and not at every poll."""
        if self._said.get(topic) != text:
            self._said[topic] = text
            log.info("%s", printable(f"{self.unit_file.unit.name}: {text}"))


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)
