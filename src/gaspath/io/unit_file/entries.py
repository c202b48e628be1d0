"""Writes what people say about a unit into its unit file, with who and when.

Each function raises InputError, and changes nothing, if the result would not be a valid unit file.
A time without an offset is in the unit file's zone, and `by` is the login name unless it is given.
"""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import TypeAlias

from gaspath.domain.errors import InputError
from gaspath.domain.findings import Action, Finding, Reason
from gaspath.domain.reviews import naming_keys, reasons_for, suspect_sensor
from gaspath.domain.unit import Exclusion, Maintenance, MaintenanceKind, Unit
from gaspath.io.source import PathName
from gaspath.io.toml import toml_value
from gaspath.io.unit_file.editing import Keys, edit_unit, with_entry, with_keys, with_lines
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.unit_file.schema import needs_size
from gaspath.io.wording import quoted

When: TypeAlias = str | date  # or a datetime
_LONGEST = {"by": 200, "note": 4000, "reason": 4000}  # characters, so that the file stays one to read


def review_finding(
    unit: PathName,
    finding: Finding,
    action: Action,
    *,
    reason: Reason | None = None,
    note: str = "",
    by: str | None = None,
    last_row: datetime | None = None,
    replaced: When | None = None,
) -> None:
    """Acknowledge, comment on, confirm or dismiss a finding, or undo the last such decision.

    Parameters
    ----------
    unit
        The unit file.
    finding
        As the latest diagnosis gives it. Its growth is counted from the size that it has there.
    action
        "acknowledge", "comment", "confirm", "dismiss" or "reopen".
    reason
        For a dismissal: "sensor_replaced", "new_normal" or "not_real".
    last_row
        Of that diagnosis. With it, an open finding is found again however far a replay moves its start.
    replaced
        When the sensor was replaced; by default at the finding's end, or now.
    """
    if action == "dismiss" and reason not in (reasons := reasons_for(finding)):
        raise InputError(f"To dismiss this finding, give one of these reasons: {', '.join(map(quoted, reasons))}.")

    def change(text: str, unit_file: UnitFile) -> str:
        keys = naming_keys(finding, last_row) | {"id": finding.id}
        if action == "dismiss" and needs_size(finding.kind) and not keys.keys() & {"size_pct", "size_k"}:
            keys["size_pct"] = 0.0
        keys |= {"action": action, "reason": reason}
        if reason == "sensor_replaced":
            keys["sensor"] = None if finding.signal else suspect_sensor(finding)
        when = replaced or (finding.end if reason == "sensor_replaced" else None)
        keys |= {"replaced": when and unit_file.instant(when, "replaced"), "note": note}
        return with_entry(text, "review", _written(unit_file.unit, keys | {"by": _who(by), "time": _now()}))

    edit_unit(unit, change)


def log_maintenance(
    unit: PathName,
    kind: MaintenanceKind,
    time: When,
    *,
    signal: str | None = None,
    note: str = "",
    by: str | None = None,
) -> None:
    """Log a "wash", "filter_change", "overhaul", or "sensor_replaced" with its `signal`, unless it is logged."""

    def change(text: str, unit_file: UnitFile) -> str:
        job = Maintenance(unit_file.instant(time, "time"), kind, signal or None)
        if job in unit_file.unit.maintenance:
            return text
        keys = {"time": job.time, "kind": kind, "signal": signal, "note": note, **_signed(by)}
        return with_entry(text, "maintenance", _written(unit_file.unit, keys))

    edit_unit(unit, change)


def exclude_period(
    unit: PathName, start: When, end: When, *, signals: Sequence[str] = (), reason: str = "", by: str | None = None
) -> None:
    """Leave some signals, or by default all, out of the diagnosis from `start` up to `end`, unless they are."""
    names = [signals] if isinstance(signals, str) else list(signals)

    def change(text: str, unit_file: UnitFile) -> str:
        period = unit_file.period(start, end, "period")
        if ({Exclusion(period, name) for name in names} or {Exclusion(period)}) <= set(unit_file.unit.exclusions):
            return text
        keys = {"start": period.start, "end": period.end, "signal": names or None, "reason": reason, **_signed(by)}
        return with_entry(text, "exclude", _written(unit_file.unit, keys))

    edit_unit(unit, change)


def move_baseline(unit: PathName, start: When, end: When, *, note: str = "", by: str | None = None) -> None:
    """Measure wear against another period. The one before is kept in a comment at the file's end."""

    def change(text: str, unit_file: UnitFile) -> str:
        period, before = unit_file.period(start, end, "baseline"), unit_file.unit.baseline
        if period == before:
            return text
        keys = {"start": period.start, "end": period.end, "note": note, **_signed(by)}
        text = with_keys(text, "baseline", dict.fromkeys(keys) | dict(_written(unit_file.unit, keys)))
        times = (toml_value(unit_file.unit.local(time)) for time in (_now(), before.start, before.end))
        return (
            with_lines(text, "# Until {}, the baseline was {} to {}.".format(*times))
            if unit_file.keys.baseline
            else text
        )

    edit_unit(unit, change)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _who(by: str | None) -> str:
    if by is None:
        with suppress(KeyError, OSError, ImportError):  # a container's user may have no name
            return getpass.getuser()
    return by or ""


def _signed(by: str | None) -> Keys:
    return {"by": _who(by), "logged": _now()}


def _written(unit: Unit, keys: Keys) -> Keys:
    """Without the keys that are empty, and with times on the plant's clock."""
    written: dict[str, object] = {}
    for key, value in keys.items():
        if isinstance(value, str):
            value = value.strip().replace("\r\n", "\n").encode(errors="replace").decode()
            if len(value) > _LONGEST.get(key, len(value)):
                raise InputError(f"{key}: this is too long. Keep it to {_LONGEST[key]:,} characters.")
        if value not in (None, ""):
            written[key] = unit.local(value) if isinstance(value, datetime) else value
    return written
