"""What a unit's pages show, read from the store. Any process can do so, whichever owns the unit."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from gaspath.diagnosis.fold import calibrate
from gaspath.domain.clock import to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Finding
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Unit
from gaspath.io.ingest.exports import to_rows
from gaspath.io.ingest.reading import ReaderState
from gaspath.io.ingest.settling import settled
from gaspath.io.tables.series import SeriesSet
from gaspath.io.unit_file.reader import read_unit
from gaspath.live.digests import settings_digest, state_digests
from gaspath.live.outlet import Showing
from gaspath.live.playback import Playback
from gaspath.live.reloading import REFUSAL
from gaspath.live.replay import Checkpoint, newest_checkpoint
from gaspath.live.serving.fleet import LiveFleet
from gaspath.live.serving.overview import ServedUnit
from gaspath.live.standing import Contact, Standing
from gaspath.live.store.store import Store
from gaspath.live.stored_diagnosis import evenly_spaced, stored_diagnosis
from gaspath.runner.diagnose import Diagnosis, baseline_rows

DETAIL_ROWS = 21_000  # two weeks of one-minute rows


class UnitView:
    """One request's look at a unit. Raises InputError if its unit file has never been without a mistake."""

    def __init__(self, fleet: LiveFleet, unit: ServedUnit) -> None:
        self.unit, self._method = unit, fleet.method
        # Why the unit file cannot be used as it is now. Only the unit's owner finds a mistake in its source.
        self.mistake = next((trouble for trouble in unit.troubles if trouble.startswith(REFUSAL)), "")
        try:
            self.unit_file = read_unit(fleet.unit_path(unit))
        except InputError as error:
            follower = fleet.followers.get(unit.folder)
            if (earlier := follower.unit_file if follower else None) is None:
                raise
            self.unit_file, self.mistake = earlier, f"{REFUSAL} {error}"
        self._store = Store(fleet.session, unit.key)
        self._store.look()

    @property
    def is_behind(self) -> bool:
        """The stored results are on their way to being those of the unit file as it is now."""
        overview = self.unit.overview
        if overview is None or self.mistake or self.unit.failure:
            return False
        return overview.settings != settings_digest(self.unit_file, self._method)

    @property
    def findings(self) -> list[Finding]:
        return self._store.findings.standing

    @property
    def last_diagnosed(self) -> datetime | None:
        return self._store.health.last_diagnosed()

    def diagnosis(self, period: tuple[int, int] | None = None) -> Diagnosis | None:
        """Of the whole history, or in more detail of a period. None where no row has been diagnosed."""
        head, now = self._head(), datetime.now(UTC)
        numbers = self._store.health.numbers_between(*period) if period else None
        if head is None or numbers == range(0):
            return None
        silence, ignored = self.unit.silence(now), self.unit.standing.rows_ignored if self.unit.standing else 0
        standing = Standing(Contact.NO_DATA if silence else Contact.WATCHING, silence, now, None, head.rows, ignored)
        findings = [finding for finding in self.findings if period is None or _reaches_into(finding, *period)]
        showing = Showing(head, findings, 0, [])
        numbers = numbers and evenly_spaced(numbers, DETAIL_ROWS)
        return stored_diagnosis(self._store, self.unit_file, self._method, showing, standing, numbers)

    def rows(self, start: int | None, until: int) -> Rows:
        """As `diagnose` would read them, from a time and at least up to another."""
        playback, windows = Playback(self._store, self.unit_file, to_micros(datetime.now(UTC)), self.unit.name), []
        for window in playback.windows(start):
            windows.append(window)
            if (window.last or 0) >= until:
                break
        samples = SeriesSet.join(windows)
        if samples.last is None:
            raise InputError(f"{self.unit.name}: no rows have been stored for that time. Check the dates.")
        return to_rows(samples, self.unit_file, settled(samples, self.unit_file, ReaderState()))[0]

    def check_baseline(self, unit: Unit) -> None:
        """Refuse a changed unit whose baseline cannot be learnt. One whose rows are still coming cannot be judged."""
        start, end = to_micros(unit.baseline.start), to_micros(unit.baseline.end)
        rows = self.rows(start, end)
        if rows.time[-1] >= end or unit.baseline.end < datetime.now(UTC):
            calibrate(unit, baseline_rows(unit, rows), self._method)

    def _head(self) -> Checkpoint | None:
        """The newest checkpoint, for what it knows of the unit, with the rows that have been diagnosed since."""
        saved = newest_checkpoint(self._store, self.unit_file, state_digests(self.unit_file, self._method))
        if saved is None or not self._store.position.rows:
            return None
        counts = Counter(saved.row_counts)
        counts.update(self._store.health.counts(range(saved.rows, self._store.position.rows)))
        return replace(saved, row_counts=dict(counts))


def _reaches_into(finding: Finding, start: int, end: int) -> bool:
    return to_micros(finding.start) <= end and (finding.end is None or to_micros(finding.end) >= start)
