"""What people have said about findings, and what follows. This step comes after the diagnosis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from gaspath.domain.findings import (
    LARGE_SPOT,
    SENSOR_FAULTS,
    SPOTS,
    UPKEEP,
    WEAR,
    Finding,
    Kind,
    Reason,
    Remark,
    ReviewState,
)

REASONS: dict[Reason, str] = {
    "sensor_replaced": "the sensor was replaced",
    "new_normal": "this is the new normal",
    "not_real": "not real",
}
GROWTH = 1.5  # a finding has grown at this many times the size that was judged; its estimate wanders by less
_WEAR_GROWTH_PCT = 1.0  # or, for wear of the gas path, by a whole level
_SLACK = timedelta(days=2)  # by which other rows may move an estimated onset
# What an entry without an end covers. With the slack it is the week that at least parts two findings of one problem.
_FIRST_DAYS = timedelta(days=5)
_SETTLING = timedelta(days=1)  # for a new sensor to be wired in
_NEVER = datetime(9999, 1, 1, tzinfo=UTC)
_STATES: dict[str, ReviewState] = {"acknowledge": "acknowledged", "confirm": "confirmed", "dismiss": "dismissed"}


@dataclass(frozen=True)
class Review:
    """A remark, with the finding as its author saw it. A replay may since have changed that finding's id and dates."""

    remark: Remark
    kind: Kind
    start: datetime
    end: datetime | None = None  # the finding's, or the last row while it was open
    signal: str | None = None
    column: str | None = None
    combustor: int | None = None
    id: str | None = None
    size_pct: float | None = None
    size_k: float | None = None
    sensor: str | None = None  # the signal whose sensor was replaced
    replaced: datetime | None = None

    @property
    def last(self) -> datetime:
        return self.end or self.start + _FIRST_DAYS * (self.kind not in UPKEEP)

    def concerns(self, other: "Finding | Review") -> bool:
        """Whether it is the same problem at the same time."""
        end = other.last if isinstance(other, Review) else other.end or _NEVER
        return _is_same_problem(self, other) and other.start <= self.last + _SLACK and self.start - _SLACK <= end


def reviewed(findings: Iterable[Finding], reviews: Sequence[Review], last_diagnosed: datetime | None) -> list[Finding]:
    """The findings, each with its remarks and its state. `reviews` are oldest first."""
    findings = list(findings)
    threads: dict[str, list[Review]] = {finding.id: [] for finding in findings}
    for review in reviews:
        for finding in _subjects(review, findings):
            threads[finding.id].append(review)
    return [_with_remarks(finding, threads[finding.id], last_diagnosed) for finding in findings]


def without_finding(reviews: Sequence[Review], findings: Sequence[Finding]) -> list[list[Review]]:
    """The reviews of each finding that is no longer found, as after its sensor's level was learnt afresh."""
    return by_finding(review for review in reviews if not _subjects(review, findings))


def by_finding(reviews: Iterable[Review]) -> list[list[Review]]:
    """In groups that are about the same finding."""
    threads: list[list[Review]] = []
    for review in reviews:
        if thread := next((thread for thread in threads if thread[-1].concerns(review)), None):
            thread.append(review)
        else:
            threads.append([review])
    return threads


def decisions(thread: Iterable[Review]) -> list[Review]:
    """Of one finding's reviews, those that are no comments and were not undone. The last one holds."""
    kept: list[Review] = []
    for review in thread:
        if review.remark.action == "reopen":
            del kept[-1:]
        elif review.remark.action != "comment":
            kept.append(review)
    return kept


def state_of(thread: Iterable[Review]) -> ReviewState:
    """As its reviews left a finding. An acknowledgement takes nothing from a confirmation."""
    actions = [review.remark.action for review in decisions(thread)]
    judged = [action for action in actions if action != "acknowledge"]
    return "confirmed" if judged[-1:] == ["confirm"] else _STATES[actions[-1]] if actions else "new"


def suspect_sensor(finding: Finding) -> str | None:
    """The signal whose sensor is, or may be, the cause."""
    return finding.signal or next((cause.signal for cause in finding.alternatives if cause.signal), None)


def reasons_for(finding: Finding) -> tuple[Reason, ...]:
    """Those for which it can be dismissed."""
    if finding.kind in UPKEEP:
        return ("not_real",)
    return tuple(reason for reason in REASONS if reason != "sensor_replaced" or suspect_sensor(finding))


def naming_keys(finding: Finding, last_row: datetime | None) -> dict[str, object]:
    """The keys by which an entry of the unit file names this finding and its present size."""
    keys: dict[str, object] = {
        "finding": finding.kind.value,
        "signal": finding.signal,
        "column": finding.column,
        "combustor": finding.combustor,
        "start": finding.start,
        "end": finding.end or (last_row and max(last_row, finding.start)),
    }
    size = {"size_pct": finding.size_pct} if finding.size_k is None else {"size_k": finding.size_k}
    keys |= {name: round(float(value), 2) for name, value in size.items() if value is not None}
    return {key: value for key, value in keys.items() if value is not None}


def _is_same_problem(review: Review, other: Finding | Review) -> bool:
    # A failing sensor shows itself in many ways.
    if review.signal != other.signal or not (review.kind == other.kind or {review.kind, other.kind} <= SENSOR_FAULTS):
        return False
    if review.combustor and other.combustor:  # its streak turns with the load, from one thermocouple to the next
        return review.combustor == other.combustor
    return review.column == other.column


def _subjects(review: Review, findings: Sequence[Finding]) -> list[Finding]:
    """Several where a replay has split one. The id only tells apart those that run together, such as two modes."""
    found = [finding for finding in findings if review.concerns(finding)]
    named = next((finding for finding in found if finding.id == review.id), None)
    return [finding for finding in found if named in (None, finding) or finding.start > (named.end or _NEVER)]


def _with_remarks(finding: Finding, thread: Sequence[Review], last_diagnosed: datetime | None) -> Finding:
    if not (thread or finding.remarks):
        return finding
    state = _state(finding, thread, last_diagnosed)
    dismissal = decisions(thread)[-1].remark if state == "dismissed" else None
    return replace(finding, state=state, remarks=tuple(review.remark for review in thread), dismissal=dismissal)


def _state(finding: Finding, thread: Sequence[Review], last_diagnosed: datetime | None) -> ReviewState:
    state = state_of(thread)
    if state in ("new", "confirmed"):
        return state
    last = decisions(thread)[-1]
    if state == "acknowledged":
        return "new" if _has_grown(finding, last) else state
    return "returned" if _has_grown(finding, last) or _is_back(finding, last, last_diagnosed) else state


def _has_grown(finding: Finding, review: Review) -> bool:
    now, then = (finding.size_pct, review.size_pct) if review.size_k is None else (finding.size_k, review.size_k)
    if now is None or then is None:
        return False
    limit = GROWTH * abs(then)
    if finding.kind in WEAR - {Kind.FILTER_CLOGGING}:
        limit = min(limit, abs(then) + _WEAR_GROWTH_PCT)
    elif finding.kind in SPOTS and abs(then) < LARGE_SPOT:
        limit = min(limit, LARGE_SPOT)
    return abs(now) > limit


def _is_back(finding: Finding, dismissal: Review, last_diagnosed: datetime | None) -> bool:
    """Whether it is now another matter than the one that was dismissed, whatever its size."""
    is_sized = finding.size_pct is not None or finding.size_k is not None
    was_sized = dismissal.size_pct is not None or dismissal.size_k is not None
    onset, is_open = finding.spells[-1].start, finding.end is None
    if dismissal.replaced is not None:
        settled = dismissal.replaced + _SETTLING
        # A new sensor may have a level of its own, but it may not be stuck, dead or erratic.
        return onset > settled or (is_open and not is_sized and (last_diagnosed or onset) > settled)
    if finding.kind in SENSOR_FAULTS and is_open and is_sized != was_sized:
        return True  # as when a biased sensor dies
    return finding.kind in WEAR and onset > dismissal.last + _SLACK  # it was cleaned, and has built up again
