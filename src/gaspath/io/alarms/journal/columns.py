"""Which column of a journal holds what."""

from collections.abc import Mapping

import polars as pl

from gaspath.domain.errors import InputError
from gaspath.domain.units import is_unit
from gaspath.io.alarms.journal.headers import ROLES, plain_header
from gaspath.io.alarms.journal.identity import counts_occurrences, determines, identifying_column
from gaspath.io.alarms.journal.states import AlarmChange, is_code, is_condition, read_state
from gaspath.io.tables.stamp_formats import EXCEL_DAY_ZERO
from gaspath.io.wording import listed, quoted, suggestion

_CLOCK_ONLY = rf"^({EXCEL_DAY_ZERO})?\d{{1,2}}[:.]\d\d([:.,]\d+){{0,2}}\s*([AaPp][Mm])?$"
_RETURN_IN_WORDS = r"(?i)\b(nr|rtn|recovered|cleared|returned|to normal)\W*$"
_MAX_STATES = 50


def column_named(cells: pl.DataFrame, name: str) -> str:
    found = [column for column in cells.columns if column.strip().casefold() == name.strip().casefold()]
    if not found:
        raise InputError(f"there is no column {quoted(name)}. {suggestion(name, cells.columns)}")
    return found[0]


def find_roles(cells: pl.DataFrame, named: Mapping[str, str], has_units: bool) -> dict[str, str]:
    """The column for each role that has one. `named` are the user's, and "" there means that none has the role."""
    if stray := [role for role in named if role not in ROLES]:
        raise InputError(f"{quoted(stray[0])} is not a column's role. {suggestion(stray[0], ROLES)}")
    roles = {role: column_named(cells, column) for role, column in named.items() if column}
    headers = {plain_header(column): column for column in reversed(cells.columns)}
    for role in (role for role in ROLES if role not in named):
        free = [headers[word] for word in ROLES[role] if word in headers and headers[word] not in roles.values()]
        if role == "tag":
            unused = {word: column for word, column in headers.items() if column not in roles.values()}
            free = [found] if (found := identifying_column(cells, unused)) else free
        if role == "state":
            free = [] if "off" in roles else _state_columns(cells, free, roles)
        if fitting := [
            column for column in free if (role == "unit" and has_units) or _fits(role, cells, column, roles)
        ]:
            roles[role] = fitting[0]
        elif role in ("time", "tag"):
            raise InputError(f"which column is the {role}? It has {listed(cells.columns)}. Add --column {role}=NAME.")
    if not {"time", "tag"} <= set(roles):
        raise InputError("a journal needs a time column and a tag column.")
    if not {"state", "off"} & {*roles, *named}:
        _check_stateless(cells, roles)
    return roles


def holds_clocks(column: pl.Series) -> bool:
    """Times of day, whose dates are in another column."""
    return bool(column.drop_nulls().head(100).str.contains(_CLOCK_ONLY).any())


def _fits(role: str, cells: pl.DataFrame, column: str, roles: dict[str, str]) -> bool:
    """Whether the cells bear out a header that can mean several things."""
    if role == "date":
        return "time" in roles and holds_clocks(cells[roles["time"]])
    if role == "off_date":
        return "off" in roles and holds_clocks(cells[roles["off"]])
    if role == "code":
        return "tag" in roles and not (
            determines(cells[roles["tag"]], cells[column]) or counts_occurrences(cells[column])
        )
    if role == "off":  # and not a flag or a time-out
        return bool(cells[column].drop_nulls().head(100).str.contains(r"\d\D+\d+\D+\d|\d{5}|\d:\d\d").any())
    if role == "condition" and "type" in plain_header(column):  # and not "Process" or "System"
        return any(map(is_condition, cells[column].drop_nulls().unique(maintain_order=True).head(100)))
    if role == "unit":  # and not "bar" or "degC"
        values = cells[column].drop_nulls().unique().head(_MAX_STATES)
        if any(is_unit(value) and not value.isdigit() and len(value) > 1 for value in values):
            return False
        return "tag" in roles and _share_varying(cells[roles["tag"]], cells[column]) > 0
    return True


def _state_columns(cells: pl.DataFrame, by_header: list[str], roles: dict[str, str]) -> list[str]:
    """First those that name returns, whatever their header: a "Status" may hold only acknowledgements."""
    others = [column for column in cells.columns if column not in (*by_header, *roles.values())]
    with_returns, numbered = [], []
    for column in (*by_header, *others):
        values = cells[column].drop_nulls().head(10_000).unique()
        if column in others:  # where 0 and 1, "OK" or "False" are more likely something else
            values = values.filter(~values.str.contains(r"(?i)^([^a-z]*|ok|true|false|on|off)$"))
        changes = {read_state(value)[0] for value in values} if len(values) <= _MAX_STATES else set()
        if column in by_header and 1 < len(values) <= _MAX_STATES and all(map(is_code, values)):
            numbered.append(column)
        raises = column in by_header or (AlarmChange.ACTIVE in changes and AlarmChange.UNSAID not in changes)
        if AlarmChange.CLEARED in changes and raises and plain_header(column) not in ROLES["description"]:
            with_returns.append(column)
    return with_returns + numbered + by_header


def _check_stateless(cells: pl.DataFrame, roles: dict[str, str]) -> None:
    """Every line is about to count as an alarm, which would be wrong if some column marks returns in other words."""
    for column in cells.head(10_000):
        if column.name == roles.get("description"):
            suspect = column.str.contains(_RETURN_IN_WORDS).any()
        else:
            few = column.name not in roles.values() and column.n_unique() <= 6
            suspect = few and len(column) > 12 and _share_varying(cells[roles["tag"]].head(10_000), column) > 0.5
        if suspect:
            raise InputError(
                f"does the column {quoted(column.name)} tell alarms from returns? If so, add --column "
                f"state={quoted(column.name)} with --active and --cleared. If not, add --column state= with no name."
            )


def _share_varying(tags: pl.Series, column: pl.Series) -> float:
    """Of the tags that repeat, the share that come with more than one value."""
    by_tag = (
        pl.DataFrame({"tag": tags, "value": column}).drop_nulls().group_by("tag").agg(pl.n_unique("value"), pl.len())
    )
    return int((by_tag["value"] > 1).sum()) / max(int((by_tag["len"] > 1).sum()), 1)
