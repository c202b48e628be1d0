"""From changes of state to a journal: lines that repeat are dropped, and each alarm gets its return."""

import numpy as np
import polars as pl

from gaspath.alarms.journal import Journal, Window, pair_up, resolution
from gaspath.domain.clock import MINUTE
from gaspath.io.alarms.journal.states import AlarmChange

_CLOCK_SKEW = MINUTE  # between two devices that stamp an alarm and its return


def joined_files(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Files in order of time, without the lines that overlapping ones repeat."""
    key = ["unit", "tag", "condition", "change", "time"]
    numbered = [part.with_columns(repeat=pl.int_range(pl.len()).over(key)) for part in parts]
    # Of two that start at one stamp, the one with more lines at it comes first.
    numbered.sort(key=lambda part: np.sort(part["time"].to_numpy())[:100].tolist())
    return pl.concat(numbered).unique([*key, "repeat"], keep="first", maintain_order=True)


def journal_of(changes: pl.DataFrame, zone: str, notes: list[str]) -> Journal:
    every_time = changes["time"].to_numpy()
    span = Window(int(every_time.min()), int(every_time.max()) + 1)
    others = int((changes["change"] == AlarmChange.OTHER.value).sum())
    notes = [*notes, *([f"{others:,} acknowledgements and the like are not counted as alarms."] if others else [])]
    active = changes.filter(pl.col("change") == AlarmChange.ACTIVE.value)
    alarms = active.unique(["tag", "condition"], keep="first").select("tag", "condition", "description")
    alarms = alarms.with_columns(name=(pl.col("tag") + " " + pl.col("condition")).str.strip_chars())
    alarms = alarms.with_columns(index=pl.col("name").rank("dense").cast(pl.Int64) - 1).sort("index")
    lines = changes.filter(pl.col("change") != AlarmChange.OTHER.value).select(
        "tag", "condition", "change", "time", "content"
    )
    lines = lines.with_row_index("line")
    named = lines.join(alarms.select("tag", "condition", "index"), on=["tag", "condition"], how="left")
    # A return that names no condition, such as a bare "OK", ends all of its tag's alarms.
    general = named.filter(
        pl.col("index").is_null() & (pl.col("condition").str.to_uppercase().is_in(["", "OK", "RTN", "NORMAL"]))
    )
    general = general.drop("index").join(alarms.select("tag", "index"), on="tag")
    lines = pl.concat([named.drop_nulls("index"), general]).sort("index", "time", "line")
    has_returns = bool((changes["change"] == AlarmChange.CLEARED.value).any())
    # With coarse stamps and no returns between them, equal lines are what an alarm that repeats looks like.
    if has_returns or resolution(every_time) < MINUTE:
        lines = _without_repeats(lines, notes)
    lines = _early_returns_mended(lines, notes).sort("line")
    is_active = (lines["change"] == AlarmChange.ACTIVE.value).to_numpy()
    if not has_returns:
        notes.append("The journal holds no returns to normal, so it cannot tell how long an alarm stood.")
    descriptions = dict(alarms.select("name", "description").iter_rows())
    tag, on, off = pair_up(lines["index"].to_numpy().astype(np.int64), lines["time"].to_numpy(), is_active)
    return Journal(tuple(descriptions), tag, on, off, span, has_returns, descriptions, zone, tuple(notes))


def _without_repeats(lines: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Of lines in order of alarm and time, drop those that say again just what the one before them said."""
    follows = pl.all_horizontal(pl.col("index", "time", "change").diff() == 0).fill_null(False)
    lines = lines.with_columns(follows=follows, run=(~follows).cum_sum())
    if not lines["follows"].any():
        return lines
    kept = lines.unique(["run", "content"], keep="first", maintain_order=True)
    before, after = (
        int((part["follows"] & (part["change"] == AlarmChange.ACTIVE.value)).sum()) for part in (lines, kept)
    )
    if before > after:
        notes.append(f"{before - after:,} alarms were logged twice with the same stamp, and are counted once.")
    if after:
        notes.append(
            f"{after:,} alarms have another's tag and stamp but differ from it, and are counted. "
            "Name what tells them apart with --column code=NAME or --column unit=NAME."
        )
    return kept


def _early_returns_mended(lines: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A return that ends nothing, just before an alarm that nothing ends, is that alarm's."""

    def has(change: AlarmChange, shift: int) -> pl.Expr:
        same = pl.col("index").shift(shift) == pl.col("index")
        return (same & (pl.col("change").shift(shift) == change.value)).fill_null(False)

    time, line = pl.col("time"), pl.col("line")
    # A tag's first line may well end an alarm from before the journal, unless it was logged after the next.
    ends_nothing = has(AlarmChange.CLEARED, 1) | (~has(AlarmChange.ACTIVE, 1) & (line > line.shift(-1)))
    is_early = has(AlarmChange.CLEARED, 0) & ends_nothing & has(AlarmChange.ACTIVE, -1) & ~has(AlarmChange.CLEARED, -2)
    lines = lines.with_columns(early=(is_early & (time.shift(-1) - time <= _CLOCK_SKEW)).fill_null(False))
    if not (count := int(lines["early"].sum())):
        return lines
    notes.append(early_returns_note(count))
    moved = {"time": time.shift(-1), "line": line.shift(-1) + 0.5}
    return lines.with_columns(pl.when("early").then(new).otherwise(name).alias(name) for name, new in moved.items())


def early_returns_note(count: int) -> str:
    return f"Returns stamped before their alarms were taken to follow them at once: {count:,}."
