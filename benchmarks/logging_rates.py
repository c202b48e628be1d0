"""Whether faults are named alike however the rows are logged: on the hour, as hourly means, or every minute.

Each year is our own simulator's, with two washes, three leaks, three biased sensors and a stuck one. An event is right
if a finding of its kind starts near it, and ends within two days of it.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from benchmarks.measuring import parser_for, print_table
from benchmarks.scoring import METHODS, describe, diagnose, false_findings, finding_for, for_seeds, print_list
from gaspath.diagnosis.preparation.averaging import means_of
from gaspath.domain.findings import Kind
from gaspath.domain.rows import Rows
from gaspath.simulation.histories.history import Event, simulate
from gaspath.simulation.histories.named import faulty_year

MEANS = "Hourly means"
STEP_MINUTES = {"On the hour": 60, MEANS: 10, "Every minute": 1}
_END_SLACK = timedelta(days=2)


def hourly_means(rows: Rows, skipped: int) -> Rows:
    """Events begin on the hour, so skipping some rows puts them within a mean."""
    count = 60 // STEP_MINUTES[MEANS]
    first = np.arange(skipped, len(rows) - count, count)
    last = first + count - 1
    means = means_of(np.column_stack(list(rows.values.values())), first, last)
    return replace(rows[last], values=dict(zip(rows.values, means.T.copy(), strict=True)))


def as_named(event: Event) -> Event:
    """Without a logged heating value, a small offset of the fuel flow is reported as the gas."""
    is_gas = (event.kind, event.signal) == (Kind.SENSOR_BIAS, "fuel_flow") and abs(event.size_pct) < 8
    return replace(event, kind=Kind.FUEL_QUALITY, signal=None) if is_gas else event


def year(seed: int, logging: str, method: str) -> tuple[int, int, list[str]]:
    history = simulate(replace(faulty_year(seed), step_minutes=STEP_MINUTES[logging]), seed)
    history = replace(history, events=tuple(as_named(event) for event in history.events))
    rows = hourly_means(history.rows, 1 + seed % 5) if logging == MEANS else history.rows
    findings, right = diagnose(history.unit, rows, method)[1], 0
    for event in history.events:
        found = finding_for(event, findings)
        right += bool(found and found.end and abs(found.end - event.end) <= _END_SLACK)
    others = [f"{logging}, {seed}: {describe(each, history)}" for each in false_findings(history, findings)]
    return len(history.events), right, others


def main() -> None:
    parser = parser_for(__doc__, "two years of each")
    parser.add_argument("--years", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--method", choices=METHODS, default="tracker")
    options = parser.parse_args()
    seeds, table, listed = (
        range(options.first_seed, options.first_seed + (2 if options.quick else options.years)),
        [],
        [],
    )
    for logging in STEP_MINUTES:
        events, right, others = zip(*for_seeds(year, seeds, 2, logging, options.method), strict=True)
        listed += (lines := [line for each in others for line in each])
        table.append((logging, sum(events), sum(right), len(lines)))
    print_table(f"{len(seeds)} years", ("Rows", "Events", "Right", "Misnamed or false findings"), table)
    print_list("Those findings", listed)


if __name__ == "__main__":
    main()
