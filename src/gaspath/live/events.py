"""Matches the findings of a diagnosis to those that were announced before it, and decides what is news."""

import json
import uuid
from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter, ValidationError

from gaspath.domain.findings import SENSOR_FAULTS, WEAR, Finding, Kind, title
from gaspath.domain.health import LEVEL_EDGES_PCT
from gaspath.io.results.diagnosis import finding_data
from gaspath.live.delivery import Alert
from gaspath.report.reviews import heading

NEVER = datetime(9999, 1, 1, tzinfo=UTC)
FINDING_AS_JSON = TypeAdapter(Finding)
_GROWTH = 1.5  # a finding without levels has worsened when it is this many times the size last announced
_SLACK = timedelta(days=2)  # by which other rows may move an estimated onset, or the moment of a wash
_WITHDRAWAL = "With the rows and the unit file as they are now, it is no longer found."


@dataclass(frozen=True)
class Announced:
    """A finding as it was last seen, under the id that it was first given, and what has been said of it."""

    finding: Finding
    found_as: str  # its id in the last diagnosis, which a replay may change
    size_pct: float = 0.0  # as last announced
    events: dict[str, int] = field(default_factory=dict)  # how many of each; none for one that was over long before
    withdrawn: bool = False
    fixed: bool = False  # the record lacks the readings that showed it, so no replay withdraws it
    dismissed: bool = False  # that is the last thing that was announced of it

    def to_data(self) -> dict[str, Any]:
        return vars(self) | {"finding": FINDING_AS_JSON.dump_python(self.finding, mode="json")}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self | None:
        """None for a finding of a kind that this version does not know."""
        try:
            finding = FINDING_AS_JSON.validate_python(data["finding"])
        except ValidationError:
            return None
        return cls(
            finding,
            data["found_as"],
            data["size_pct"],
            data["events"],
            data["withdrawn"],
            data["fixed"],
            data.get("dismissed", False),
        )


class News(NamedTuple):
    changed: list[Announced]
    events: list[Alert]


def news(
    unit: str, found: Collection[Finding], announced: Mapping[str, Announced], stale: datetime | None = None
) -> News:
    """What follows from all the findings of a whole history. One not seen before that ended by `stale` is no news."""
    matches, taken, result = _match(found, announced), set(announced), News([], [])
    for finding in sorted(found, key=lambda finding: (finding.raised, finding.id)):
        if known := matches.get(finding.id):
            seen = finding if finding.id == known.finding.id else replace(finding, id=known.finding.id)
            if (seen, finding.id, False) == (known.finding, known.found_as, known.withdrawn):
                continue
            now = replace(known, finding=seen, found_as=finding.id, withdrawn=False)
        else:
            identity = finding.id
            while identity in taken:
                identity += "+"
            taken.add(identity)
            now = Announced(replace(finding, id=identity), finding.id)
        for what in _changes(known, now.finding, stale):
            now = _tell(unit, now, what, result.events)
        result.changed.append(now)
    matched = {known.finding.id for known in matches.values()}
    for identity, known in announced.items():
        if not (identity in matched or known.withdrawn or known.fixed):
            known = replace(known, withdrawn=True)
            result.changed.append(
                _tell(unit, known, "withdrawn", result.events) if known.events and not known.dismissed else known
            )
    return result


def _match(found: Collection[Finding], announced: Mapping[str, Announced]) -> dict[str, Announced]:
    """By the id of each finding. The diagnosis's own ids decide where they have lasted; then the closest pairs do."""
    by_alias = {known.found_as: known for known in sorted(announced.values(), key=lambda known: not known.withdrawn)}
    matches = {finding.id: by_alias[finding.id] for finding in found if finding.id in by_alias}
    used = {known.finding.id for known in matches.values()}
    free = [known for identity, known in announced.items() if identity not in used]
    pairs = [
        (known.withdrawn, -overlap, abs(finding.start - known.finding.start), finding.id, known.finding.id)
        for finding in found
        if finding.id not in matches
        for known in free
        if _is_same_problem(finding, known.finding) and (overlap := _overlap(finding, known.finding)) >= -_SLACK
    ]
    for *_, alias, identity in sorted(pairs):
        if alias not in matches and identity not in used:
            matches[alias] = announced[identity]
            used.add(identity)
    return matches


def _is_same_problem(one: Finding, other: Finding) -> bool:
    if one.kind in SENSOR_FAULTS and other.kind in SENSOR_FAULTS:  # a failing sensor shows itself in many ways
        return one.signal == other.signal and (one.column == other.column or None in (one.column, other.column))
    return (one.kind, one.signal) == (other.kind, other.signal)


def _overlap(one: Finding, other: Finding) -> timedelta:
    """Below zero, the gap between them."""
    return min(one.end or NEVER, other.end or NEVER) - max(one.start, other.start)


def _changes(known: Announced | None, finding: Finding, stale: datetime | None) -> list[str]:
    closed = [] if finding.end is None else ["closed"]
    if finding.dismissal:
        if known is None or not known.events or known.dismissed or known.withdrawn or known.finding.end:
            return []
        # Without a new remark it has only shrunk again, and may waver about the size at which it comes back.
        return closed if finding.remarks == known.finding.remarks else ["dismissed"]
    if known and known.dismissed:
        return [] if finding.end else ["reopened"]
    if known is None or not known.events:
        is_over = finding.end and ((stale and finding.end <= stale) or (known and not _is_back(finding, known.finding)))
        return [] if is_over else ["opened", *closed]
    if known.withdrawn or _is_back(finding, known.finding):
        return ["reopened", *closed]
    if known.finding.end is not None:
        return []
    return closed or (["worsened"] if _is_worse(finding.kind, abs(finding.size_pct or 0.0), known.size_pct) else [])


def _is_back(finding: Finding, before: Finding) -> bool:
    """It may have come and gone again between two polls."""
    if before.end is None or finding.end is None:
        return before.end is not None
    return len(finding.spells) > max(len(before.episodes), 1) and finding.spells[-1].start > before.end


def _is_worse(kind: Kind, size: float, before: float) -> bool:
    if kind in WEAR - {Kind.FILTER_CLOGGING} and before < LEVEL_EDGES_PCT[-1]:
        return bisect_right(LEVEL_EDGES_PCT, size) > bisect_right(LEVEL_EDGES_PCT, before)
    return size > _GROWTH * before


def _tell(unit: str, known: Announced, what: str, events: list[Alert]) -> Announced:
    """Add an event to the list. Its id is the same if the history is read again, so that it is not sent twice."""
    finding, count = known.finding, known.events.get(what, 0)
    seed = ["gaspath", unit, finding.id, what, count + (what == "worsened")]
    if what in ("reopened", "closed") and len(finding.episodes) > 1:
        seed.append(len(finding.episodes))
    identity = str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(seed)))
    message = _WITHDRAWAL if what == "withdrawn" else finding.message
    if finding.dismissal and what == "dismissed":
        message = f"{heading(finding.dismissal, 'UTC')} UTC. {finding.dismissal.note}".strip()
    body = {
        "format": 1,
        "id": identity,
        "event": what,
        "unit": unit,
        "text": f"{unit}: finding {what}: {title(finding.kind, finding.signal)}. {message}",
        "finding": finding_data(finding),
    }
    events.append(Alert(identity, json.dumps(body)))
    return replace(
        known,
        size_pct=abs(finding.size_pct or 0.0),
        events=known.events | {what: count + 1},
        dismissed=what == "dismissed",
    )
