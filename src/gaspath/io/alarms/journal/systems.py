"""States that only the system that wrote a journal explains: numbers, and Experion's blank."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import polars as pl

from gaspath.io.alarms.journal.headers import plain_header
from gaspath.io.alarms.journal.states import AlarmChange

_ACTIVE, _CLEARED, _OTHER = AlarmChange.ACTIVE, AlarmChange.CLEARED, AlarmChange.OTHER


class AlarmSystem(NamedTuple):
    name: str
    state: str  # the heading of its states
    companions: tuple[str, ...]  # headings, of which one must be there too
    changes: Mapping[str, AlarmChange]


_SYSTEMS = (
    AlarmSystem(
        "Ignition",
        "eventtype",
        ("eventid", "eventflags", "displaypath"),
        {"0": _ACTIVE, "1": _CLEARED, "2": _OTHER, "4": _OTHER, "5": _OTHER},  # acknowledged, enabled, disabled
    ),
    AlarmSystem(
        "WinCC flexible",
        "stateafter",
        ("msgnumber", "msgproc", "msgclass", "timems", "timestring"),
        # 2 went after its acknowledgement; 3 and 6 were acknowledged before and after they went.
        {"1": _ACTIVE, "0": _CLEARED, "2": _CLEARED, "3": _OTHER, "6": _OTHER},
    ),
    AlarmSystem(
        "WinCC",
        "state",
        ("msgnr",),
        {"1": _ACTIVE, "2": _CLEARED} | dict.fromkeys(("3", "4", "5", "16"), _OTHER),  # acknowledged, or (un)locked
    ),
    AlarmSystem("Experion", "action", ("condition",), {"": _ACTIVE, "MESSAGE": _OTHER}),
    AlarmSystem("a flag", "active", ("active",), {"1": _ACTIVE, "0": _CLEARED}),
)
# Conditions under which systems log what operators do.
_OPERATORS = r"(?i)^(change|(operator|config\w*|mode|sp|op)[ _]?change|log[ _]?(in|on|out|off)|message|comment)$"


def system_of(headers: Collection[str], state: str, states: pl.Series) -> AlarmSystem | None:
    """The system with these headings, if it has every number among these states."""
    plain = set(map(plain_header, headers))
    numbers = set(states.filter(states.str.contains(r"^\d+$")).unique())
    for system in _SYSTEMS:
        if plain_header(state) == system.state and plain & set(system.companions) and numbers <= set(system.changes):
            return system if (states.is_in(list(system.changes))).any() else None
    return None


def is_no_alarm(lines: pl.DataFrame, cells: pl.DataFrame) -> pl.Series:
    """Lines that a journal holds beside its alarms: operators' actions, and Ignition's own starts and stops."""
    other = lines["condition"].str.contains(_OPERATORS) | lines["tag"].str.starts_with("evt:")
    for column in (column for column in cells if plain_header(column.name) in ("category", "eventcategory")):
        if column.str.contains(r"(?i)^(process|system) alarm$").any():
            other |= column.str.contains(r"(?i)change|event|message|security|operator").fill_null(False)
    return other
