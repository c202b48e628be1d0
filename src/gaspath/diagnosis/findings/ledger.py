"""Keeps one finding for each problem: it is updated in place, and a problem that soon comes back is a new episode."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from gaspath.domain.clock import to_datetime
from gaspath.domain.findings import KINDS, Cause, Evidence, Finding, FindingSpell, Group, Kind, Wording

RETURN_TIME = timedelta(days=14)  # a problem that comes back within this is the same one
_MOST_EPISODES = 200  # beyond this the oldest are joined, so that the state stays bounded


class Assessment(NamedTuple):
    """What is believed about a problem now. The fields are a Finding's."""

    kind: Kind
    signal: str | None
    size_pct: float | None
    wording: Wording
    probability: float = 1.0
    alternatives: tuple[Cause, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    column: str | None = None
    size_k: float | None = None
    combustor: int | None = None
    subject: str = ""  # tells two problems of one kind apart, such as the component that is damaged

    @property
    def problem(self) -> tuple[str, str | None, str | None, str]:
        """Equal for two assessments of one problem. A failing sensor shows itself in many ways."""
        is_sensor = KINDS[self.kind].group is Group.SENSOR
        return "sensor" if is_sensor else self.kind, self.signal, self.column if is_sensor else None, self.subject


@dataclass(frozen=True)
class _Problem:
    """All that is kept of one finding."""

    raised: datetime
    episodes: tuple[FindingSpell, ...]
    latest: Assessment
    longest: Assessment  # of the longest episode that has ended, which a closed finding describes
    longest_time: timedelta = timedelta(0)
    last_end: datetime | None = None  # of any episode so far

    def finding(self, identity: str) -> Finding:
        end = self.episodes[-1].end
        seen = self.latest if end is None else self.longest
        message = seen.wording.present if end is None else seen.wording.past
        if len(self.episodes) > 1:
            message += f" There {'have been' if end is None else 'were'} {len(self.episodes)} episodes."
        shared = {name: value for name, value in seen._asdict().items() if name not in ("wording", "subject")}
        start = self.episodes[0].start
        return Finding(
            identity, start=start, raised=self.raised, end=end, message=message, episodes=self.episodes, **shared
        )

    def may_return(self, start: datetime) -> bool:
        """Whether an episode that starts then belongs to this finding."""
        last = self.episodes[-1]
        if last.end is None:
            return True
        if self.latest.kind is Kind.BLEED_LEAK:
            # A leak is acted on at once. One that lasted for days and then stayed away for a week was repaired.
            return start <= max(last.start + RETURN_TIME, last.end + RETURN_TIME / 2)
        return KINDS[self.latest.kind].group is not Group.UPKEEP and start <= last.end + RETURN_TIME


class _Notice(NamedTuple):
    """A caller's report, or without an assessment its closing."""

    time: int  # by which it takes its turn
    key: str
    moment: int  # the episode's start, or its end
    now: int = 0
    seen: Assessment | None = None


@dataclass
class Ledger:
    """Callers name each episode by a key of their own. Times are microseconds.

    Each caller goes through a whole batch of rows in turn, and several may speak of one sensor. So their notices wait
    until the findings are asked for, and are then entered in order of time, as they would be from a live feed.
    """

    open: dict[str, str] = field(default_factory=dict)  # the finding's id, by key
    entries: dict[str, _Problem] = field(default_factory=dict)  # by id: those that are open, and each problem's last
    changed: dict[str, Finding] = field(default_factory=dict)
    waiting: list[_Notice] = field(default_factory=list)
    latest: dict[str, int] = field(default_factory=dict)  # the time of each key's last waiting notice

    def report(self, key: str, seen: Assessment, start: int, now: int) -> None:
        """Open an episode under this key, or update the one that is open. Upkeep ends as it starts."""
        self.waiting.append(_Notice(self._turn(key, now), key, start, now, seen))

    def close(self, key: str, end: int) -> None:
        self.waiting.append(_Notice(self._turn(key, end), key, end))

    def drain(self) -> list[Finding]:
        """The findings that were opened, updated or closed since the last call, oldest first."""
        self._enter_waiting()
        findings = sorted(self.changed.values(), key=lambda finding: finding.id)
        self.changed = {}
        return findings

    def _turn(self, key: str, time: int) -> int:
        """One key's notices keep their order, though an end is often dated back."""
        self.latest[key] = max(self.latest.get(key, time), time)
        return self.latest[key]

    def _enter_waiting(self) -> None:
        for _, key, moment, now, seen in sorted(self.waiting, key=lambda notice: notice.time):
            if seen is None:
                self._close(key, moment)
            else:
                self._report(key, seen, moment, now)
        self.waiting, self.latest = [], {}

    def _report(self, key: str, seen: Assessment, start: int, now: int) -> None:
        onset = to_datetime(start)
        if key not in self.open:
            self.open[key] = self._begin(key, seen, onset, to_datetime(now))
        identity = self.open[key]
        entry = self.entries[identity]
        *earlier, last = entry.episodes
        if entry.latest.kind is Kind.SENSOR_STUCK and list(self.open.values()).count(identity) > 1:
            seen = entry.latest  # a stuck reading looks biased, or impossible, as the engine moves away from it
        if KINDS[seen.kind].group is Group.UPKEEP:
            entry = replace(entry, episodes=(FindingSpell(onset, onset),), longest=seen)
        elif onset < last.start and not earlier:
            entry = replace(entry, episodes=(FindingSpell(onset, None),))
        self._keep(identity, replace(entry, latest=seen))

    def _close(self, key: str, end: int) -> None:
        identity = self.open.pop(key, None)
        if identity is None or identity in self.open.values():
            return
        entry = self.entries[identity]
        *earlier, last = entry.episodes
        ended = last.end or max(to_datetime(end), last.start)
        # An end may be dated back to within another caller's spell, which has ended since.
        if entry.last_end and ended < entry.last_end:
            ended = entry.last_end
        elif ended - last.start >= entry.longest_time:
            entry = replace(entry, longest=entry.latest, longest_time=ended - last.start)
        self._keep(identity, replace(entry, episodes=(*earlier, FindingSpell(last.start, ended)), last_end=ended))

    def _begin(self, key: str, seen: Assessment, onset: datetime, now: datetime) -> str:
        """The id of the finding to which a new episode belongs, which is a new one if none may return."""
        for identity, entry in list(self.entries.items()):
            if entry.latest.problem != seen.problem:
                continue
            if entry.may_return(onset):
                self.entries[identity] = replace(entry, episodes=_resumed(entry.episodes, onset))
                return identity
            if identity not in self.open.values():
                del self.entries[identity]
        # An id made of the key and the time does not depend on how the rows were split.
        identity = f"{now:%Y%m%dT%H%M%S}-{key}"
        self.entries[identity] = _Problem(now, (FindingSpell(onset, None),), seen, seen)
        self.changed[identity] = self.entries[identity].finding(identity)
        return identity

    def _keep(self, identity: str, entry: _Problem) -> None:
        self.entries[identity] = entry
        self.changed[identity] = entry.finding(identity)


def _resumed(episodes: tuple[FindingSpell, ...], onset: datetime) -> tuple[FindingSpell, ...]:
    *earlier, last = episodes
    if last.end is None or onset <= last.end:
        return (*earlier, FindingSpell(last.start, None))
    if len(episodes) >= _MOST_EPISODES:
        episodes = (FindingSpell(episodes[0].start, episodes[1].end), *episodes[2:])
    return (*episodes, FindingSpell(onset, None))
