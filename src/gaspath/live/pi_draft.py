"""Drafts unit files from the PI points whose names fit a pattern."""

import csv
import io
import re
from datetime import UTC, datetime

import numpy as np
import polars as pl

from gaspath.domain.arrays import IntArray
from gaspath.domain.clock import DAY, HOUR, to_micros
from gaspath.domain.errors import InputError
from gaspath.io.source import Excerpt, PathName
from gaspath.io.tables.layouts import Column
from gaspath.io.unit_file.drafting.tags import engines_in
from gaspath.io.wording import listed, quoted
from gaspath.live.sources.kinds import PiSource
from gaspath.live.sources.pi import PiPoint, PiServer
from gaspath.runner.init import DraftedUnit, init

_SPAN = 365 * DAY  # every season, so that the draft sees the unit at its full load
_HOURS_AT_ONCE = 1_000  # the API's own page size


def init_from_pi(
    source: PiSource | str,
    tags: str,
    out: PathName | None = None,
    *,
    start: datetime | None = None,
    force: bool = False,
    model: str | None = None,
) -> list[DraftedUnit]:
    """Draft a commented unit file for each engine among some PI points, as `init` does from an export.

    Signals are recognised by the points' names and descriptions. Only those points are read, at one value an hour.

    Parameters
    ----------
    tags
        A pattern of names, such as "GT1.*".
    start
        Where the year of values that the draft is made from begins, and so the baseline; by default a year ago.
    out, force, model
        As for `init`.
    """
    source = PiSource(source) if isinstance(source, str) else source
    now = to_micros(datetime.now(UTC))
    first = now - _SPAN if start is None else to_micros(start if start.tzinfo else start.replace(tzinfo=UTC))
    hours = np.arange(first // HOUR * HOUR, min(first + _SPAN, now), HOUR)
    with PiServer(source, ()).session() as server:
        found = {point.name[len(source.tag_prefix) :]: point for point in server.search(source.tag_prefix + tags)}
        if not found:
            raise InputError(f"{server.name}: no point's name fits {quoted(tags)}. Use * for any text, as in GT1*.")
        engines = engines_in(Column(name, (name, point.description)) for name, point in found.items())
        known = {c.name: found[c.name] for signals in engines.values() for twins in signals.values() for c in twins}
        if not known:
            raise InputError(
                f"{server.name}: no signal was recognised among {listed(found)}. Widen the pattern, or write the unit "
                "file from docs/unit-file.md."
            )
        values = [_hourly(server, point, hours).alias(name) for name, point in known.items()]
    table = pl.DataFrame([pl.Series("time", hours).cast(pl.Datetime("us", "UTC")), *values])
    table = table.filter(pl.any_horizontal(pl.exclude("time").is_not_null()))
    if table.is_empty():
        raise InputError(f"{server.name}: {listed(known)} have no values in that year. Give another with --from.")
    text = io.StringIO()
    heading = [("time", "", ""), *((name, point.description, point.unit) for name, point in known.items())]
    csv.writer(text, lineterminator="\n").writerows(row for row in zip(*heading, strict=True) if any(row))
    table.write_csv(text, include_header=False)
    name = re.search(r"[^\W_]+", source.tag_prefix + tags)  # "GT1" of "GT1.*"
    return init(Excerpt(f"{name[0] if name else 'unit'}.csv", text.getvalue().encode()), out, force=force, model=model)


def _hourly(server: PiServer, point: PiPoint, hours: IntArray) -> pl.Series:
    values = np.full(len(hours), np.nan)
    for first in range(0, len(hours), _HOURS_AT_ONCE):
        time, value = server.hourly(point, int(hours[first]), int(hours[first : first + _HOURS_AT_ONCE][-1]))
        values[np.isin(hours, time)] = value[np.isin(time, hours)]
    return pl.Series(np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
