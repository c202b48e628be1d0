"""Which columns tell one alarm from another, judged by what they hold."""

import polars as pl

from gaspath.io.alarms.journal.headers import CODES, NAMES, TEXTS, plain_header
from gaspath.io.alarms.journal.states import AlarmChange
from gaspath.io.tables.headings import plain_name
from gaspath.io.wording import listed

_LINES_OF_ONE_ALARM = 3  # its activation, acknowledgement and return
_AGREEING = 0.8  # of the returns; the others may end alarms from before the journal starts
_READING = r"[-+]?\d+[.,]\d+"  # within a message, as in "Exhaust hot: 612.4"


def identifying_column(cells: pl.DataFrame, free: dict[str, str]) -> str | None:
    """Of the free columns, by plain heading, the one that names each line's alarm."""
    names, texts, codes = (
        [free[word] for word in words if word in free and (cells[free[word]].count() or cells.is_empty())]
        for words in (NAMES, TEXTS, CODES)
    )
    if (
        texts
        and codes
        and not (determines(cells[texts[0]], cells[codes[0]]) and determines(cells[codes[0]], cells[texts[0]]))
    ):
        texts, codes = codes, texts  # where they say the same, the text reads better
    names.sort(key=lambda column: cells[column].n_unique() == 1)  # Ignition calls every alarm "Alarm"
    # A serial number is the last resort.
    return min([*names, *texts, *codes], key=lambda column: counts_occurrences(cells[column]), default=None)


def determines(key: pl.Series, other: pl.Series) -> bool:
    pairs = pl.DataFrame({"key": key, "other": other}).drop_nulls().unique()
    return pairs["key"].n_unique() == len(pairs)


def counts_occurrences(column: pl.Series) -> bool:
    """Whether an "Alarm ID" is new each time that an alarm comes."""
    if not plain_header(column.name).endswith("id"):
        return False
    counts = column.drop_nulls().unique_counts()
    return len(counts) > 10 and bool((counts <= _LINES_OF_ONE_ALARM).all())


def spelt_alike(changes: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Names that differ only in letter case, spaces or a last full stop get the commonest of their spellings."""
    for role in ("unit", "tag", "condition"):
        counts = changes[role].value_counts().sort("count", role, descending=[True, False])
        usual = dict[str, str]()
        spellings = {
            name: usual.setdefault(plain_name(name.replace("_", "\0")).rstrip("."), name) for name in counts[role]
        }
        if others := {name: spelling for name, spelling in spellings.items() if name != spelling}:
            changes = changes.with_columns(pl.col(role).replace(others))
            notes.append(f"Taken as other spellings of a {role}: {listed(others, most=3)}.")
    return changes


def told_apart(changes: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Add to the condition a code or message in which alarms of one tag differ, if their returns repeat it."""
    key, is_active = ["tag", "condition"], pl.col("change") == AlarmChange.ACTIVE.value
    for role in ("code", "description"):
        kinds = changes.filter(is_active).group_by(*key, role).len()
        if len(kinds) == len(kinds.select(key).unique()):
            continue
        detail = pl.col(role).str.replace_all(_READING, "").str.strip_chars()
        several = detail.filter(is_active & (detail != "")).n_unique().over(key) > 1
        marked = changes.with_columns(detail=pl.when(several).then(detail).otherwise(pl.lit("")))
        shared = marked.filter(several)
        raised, returns = shared.filter(is_active), shared.filter(pl.col("change") == AlarmChange.CLEARED.value)
        if raised.is_empty() or not _names_alarms(raised, returns, [*key, "detail"], role):
            continue
        condition = (pl.col("condition") + " " + pl.col("detail")).str.strip_chars()
        changes = marked.with_columns(condition=condition).drop("detail")
        notes.append(f"Alarms that share a tag were told apart by their {role}.")
    return changes


def _names_alarms(raised: pl.DataFrame, returns: pl.DataFrame, key: list[str], role: str) -> bool:
    if len(returns.join(raised, on=key, how="semi")) < _AGREEING * len(returns):
        return False
    # A text that is new each time is a comment, unless two come at once.
    at_once = len(raised.unique([*key, "time"])) > len(raised.unique([*key[:-1], "time"]))
    return role == "code" or at_once or 2 * len(raised.unique(key)) <= len(raised)
