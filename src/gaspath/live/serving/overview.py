"""What the inbox knows of a unit. It is kept in the store, for other processes and for the next start."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

from gaspath.advice.ranking import Attention, FleetUnit
from gaspath.advice.verdict import open_findings, tone_of
from gaspath.domain.findings import Finding
from gaspath.live.serving.pacing import OVERVIEW
from gaspath.live.standing import Contact, Standing
from gaspath.report.local_time import minute
from gaspath.runner.diagnose import Diagnosis

_MISSED_POLLS, _LEAST_LAPSE = 3, timedelta(minutes=5)  # after which nobody is taken to be following a unit


@dataclass(frozen=True)
class Overview:
    """A diagnosis in brief, as of `made`."""

    name: str
    zone: str
    every: timedelta  # between the unit's polls
    settings: str  # a digest of the program and of the unit file that it was made under
    made: datetime
    rows: int = 0
    line: FleetUnit | None = None  # None until rows are diagnosed
    findings: tuple[Finding, ...] = ()  # those that are open, the most urgent first
    tones: dict[str, str] = field(default_factory=dict)  # by their ids
    troubles: tuple[str, ...] = ()  # what is being left out, such as a file that cannot be read
    news: str = ""  # a digest of which findings there are, and how far each has been announced

    def with_diagnosis(self, folder: str, diagnosis: Diagnosis) -> Self:
        record, findings = diagnosis.record, tuple(open_findings(diagnosis.record))
        line = FleetUnit.of(folder, diagnosis.summary, record.unit, diagnosis.clock.origin)
        return replace(self, line=line, findings=findings, tones={f.id: tone_of(record, f) for f in findings})


@dataclass(frozen=True)
class ServedUnit:
    folder: str  # the name of its sub-folder
    key: str = ""  # its name in the store; empty until it has been opened
    overview: Overview | None = None
    standing: Standing | None = None
    failure: str = ""  # why it cannot be followed at all

    @property
    def name(self) -> str:
        return self.overview.name if self.overview else self.folder

    @property
    def troubles(self) -> tuple[str, ...]:
        return self.overview.troubles if self.overview else ()

    def silence(self, now: datetime) -> str:
        """Why the diagnosis says nothing of the present; empty if it does."""
        overview, standing = self.overview, self.standing
        if self.failure or overview is None or standing is None:
            return self.failure or "Its rows are waiting to be read."
        if since := self._lapse(now):
            return (
                f"Not brought up to date since {minute(since, overview.zone)}: its source does not answer, "
                "its rows are being replayed, or no server is following it."
            )
        return "" if standing.status is Contact.WATCHING else standing.detail

    def is_silent(self, now: datetime) -> bool:
        """It has been followed, and no rows are coming."""
        return self.standing is not None and (self.standing.status is Contact.NO_DATA or bool(self._lapse(now)))

    def line(self, now: datetime) -> FleetUnit:
        """Silence never shows as health, and never hides a grave finding."""
        last, silence = self.overview.line if self.overview else None, self.silence(now)
        attention = Attention.FAILED if self.failure else Attention.CANNOT_TELL
        if last is None:
            return FleetUnit(self.folder, self.name, attention, silence or "Its rows are being diagnosed.")
        if not silence:
            return replace(last, folder=self.folder)
        return replace(
            last,
            folder=self.folder,
            attention=min(last.attention, attention, key=list(Attention).index),
            verdict=f"{silence} At its last row: {last.verdict}",
            last_row=None,  # or the ranking would say once more that it lags
        )

    def _lapse(self, now: datetime) -> datetime | None:
        """When it was last brought up to date, if that is too long ago."""
        overview, standing = self.overview, self.standing
        if overview is None or standing is None:
            return None
        limit = max(_MISSED_POLLS * overview.every, _LEAST_LAPSE)
        # `watch` may have taken the unit over. It keeps the standing fresh, and not the overview.
        is_left_behind = standing.status is Contact.WATCHING and standing.rows_diagnosed != overview.rows
        if is_left_behind and standing.checked - overview.made > limit + timedelta(seconds=OVERVIEW.longest_seconds):
            return overview.made
        return standing.checked if now - standing.checked > limit else None
