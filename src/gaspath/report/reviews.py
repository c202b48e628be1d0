"""What people have said about findings, in words; and the entry with which to say more."""

import json
from datetime import datetime
from typing import TYPE_CHECKING

from gaspath.domain.findings import Action, Finding, Remark, ReviewState
from gaspath.domain.reviews import REASONS, naming_keys, reasons_for, suspect_sensor
from gaspath.report.local_time import minute

if TYPE_CHECKING:  # the fleet's page need not load the engine
    from gaspath.advice.record import Record

BADGES: dict[ReviewState, str] = {
    "acknowledged": "acknowledged",
    "confirmed": "confirmed",
    "dismissed": "dismissed",
    "returned": "back since its dismissal",
}
_DONE: dict[Action, str] = {
    "acknowledge": "Acknowledged",
    "comment": "Comment",
    "confirm": "Confirmed",
    "dismiss": "Dismissed",
    "reopen": "Last decision undone",
}


def heading(remark: Remark, zone: str) -> str:
    """All but its note. People write on the calendar, also where the rows have no stamps."""
    reason = f" ({REASONS[remark.reason]})" if remark.reason else ""
    return f"{_DONE[remark.action]}{reason}{f' by {remark.by}' * bool(remark.by)}, {minute(remark.time, zone)}"


def tally(confirmed: int | None, dismissed: int | None) -> str:
    """Empty until a finding has been confirmed or dismissed."""
    return f"{confirmed:,} confirmed, {dismissed:,} dismissed" if confirmed or dismissed else ""


def entry_for(record: "Record", finding: Finding) -> str:
    """To copy into the unit file."""

    def written(value: object) -> str:
        return (
            record.unit.local(value).isoformat()
            if isinstance(value, datetime)
            else json.dumps(value, ensure_ascii=False)
        )

    lines = [f"{key} = {written(value)}" for key, value in naming_keys(finding, record.last_diagnosed).items()]
    lines += ['action = "acknowledge"  # or comment, confirm, dismiss']
    lines += [f'# reason = "{reason}"' for reason in reasons_for(finding)]
    if not finding.signal and (sensor := suspect_sensor(finding)):
        lines += [f"# sensor = {written(sensor)}  # if it was replaced"]
    return "\n".join(["[[review]]", *lines, 'note = ""', 'by = ""', "time = YYYY-MM-DD"])
