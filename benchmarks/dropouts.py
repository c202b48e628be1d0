"""Counts the findings after one to three wrong readings of a signal, alone or beside a gap in it.

A failing transmitter often reads wrong just before it drops out, or as it comes back. Only `sensor_dead` is then right.
"""

from dataclasses import replace

import numpy as np

from benchmarks.gross_errors import EARLIEST, ENGINES, clean_run
from benchmarks.measuring import parser_for, print_table
from benchmarks.scoring import describe, for_seeds, print_list
from gaspath.diagnosis import fold
from gaspath.domain.findings import WEAR, Kind

GAPS = {"None": (), "Before": (-1,), "After": (1,), "Both": (-1, 1)}
_ERRORS = (0.02, 0.05, 0.1)  # shares of the reading in SI units; larger ones are mostly dropped as impossible
_FAIR = (*WEAR, Kind.SENSOR_DEAD, Kind.DATA_LEFT_OUT)


def case(seed: int, gap: str) -> list[str]:
    rng, (history, state, _) = np.random.default_rng([seed, 15]), clean_run(seed % ENGINES)
    name, first = str(rng.choice(history.unit.signals)), int(rng.integers(800, 1100))
    values, end, hours = history.rows.values[name].copy(), first + int(rng.integers(1, 4)), int(rng.integers(4, 60))
    values[first:end] *= 1 + rng.choice([-1, 1]) * rng.choice(_ERRORS)
    for side in GAPS[gap]:
        values[slice(first - hours, first) if side < 0 else slice(end, end + hours)] = np.nan
    findings = fold.step(state, replace(history.rows, values=history.rows.values | {name: values})[EARLIEST:])[2]
    return [f"{gap}, {seed}, {name}: {describe(one, history)}" for one in findings if one.kind not in _FAIR]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first case's seed")
    options = parser.parse_args()
    seeds, table, listed = range(options.first, options.first + (20 if options.quick else options.cases)), [], []
    for gap in GAPS:
        cases = for_seeds(case, seeds, 2, gap)
        listed += [line for lines in cases for line in lines]
        table.append((gap, len(cases), sum(map(bool, cases))))
    print_table("Wrong readings beside a gap", ("Gap", "Cases", "With a finding"), table)
    print_list("Those findings", listed)


if __name__ == "__main__":
    main()
