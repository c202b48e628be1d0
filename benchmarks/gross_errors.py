"""Puts gross errors into one or two signals, and compares the wear a week after they end with the clean run's."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import parser_for, print_table
from gaspath.diagnosis import fold
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import WEAR, Finding, Kind, title
from gaspath.domain.health import Health
from gaspath.domain.rows import Rows
from gaspath.domain.signals import SIGNALS
from gaspath.simulation.histories.history import History, simulate
from gaspath.simulation.histories.named import plant_year, worn_year

TOLERANCE = 0.3  # points of wear
_WEEK, _LONGEST, _WATCHED = 168, 336, 48  # hours
EARLIEST, _LATEST = 700, 1100  # onsets; the baseline ends at 672
ENGINES = 6
_KINDS = ("zero", "full scale", "wrong unit", "spikes", "freeze")
# What a value is multiplied by when it is logged in another unit than the declared one, or the other way round.
_UNIT_RATIOS = {
    "pressure": (1.01325, 0.980665, 14.5038, 100.0),  # atm, kgf/cm2, psi and kPa against bar
    "mass_flow": (2.20462, 3.6),
    "power": (1000.0, 1.34102),
    "fraction": (100.0,),
    "position": (100 / 86, 57.2958),
}


class Trouble(NamedTuple):
    kind: str
    signal: str
    start: int  # rows are hours
    hours: int


class Outcome(NamedTuple):
    engine: str
    troubles: list[Trouble]
    error: float  # the largest difference of a severity, in points, over two days that begin a week after the end
    findings: list[Finding]  # abrupt ones

    @property
    def false(self) -> list[Finding]:
        """Those that blame the engine or a sound sensor. An unexplained change blames neither."""
        signals = [one.signal for one in self.troubles]
        fair = {Kind.UNEXPLAINED, Kind.DATA_LEFT_OUT, *[Kind.FUEL_QUALITY] * ("fuel_flow" in signals)}
        fair |= {Kind.BACK_PRESSURE} if "exhaust_pressure" in signals else set()
        return [one for one in self.findings if one.signal not in signals and one.kind not in fair]

    @property
    def left_open(self) -> list[Finding]:
        return [one for one in self.findings if one.end is None]


@cache
def clean_run(engine: int) -> tuple[History, fold.FoldState, Health]:
    """A history, the state at its baseline's end, and its health from there on."""
    year = (plant_year, worn_year)[engine % 2](engine)
    history = simulate(replace(year, hours=_LATEST + _LONGEST + _WEEK + _WATCHED, stops=(), washes=()), engine)
    state = fold.step(fold.calibrate(history.unit, history.rows), history.rows[:EARLIEST])[0]
    return history, state, fold.step(state, history.rows[EARLIEST:])[1]


def spoiled(rows: Rows, troubles: list[Trouble], rng: np.random.Generator) -> Rows:
    values = dict(rows.values)
    for kind, name, start, hours in troubles:
        signal, series, span = SIGNALS[name], values[name].copy(), slice(start, start + hours)
        zero = 273.15 if signal.quantity == "temperature" else 101_325.0 * (name.endswith("_exit_pressure"))
        top = zero + rng.uniform(1.05, 1.6) * (series.max() - zero)
        if kind == "zero":
            series[span] = zero
        elif kind == "full scale":
            series[span] = top
        elif kind == "freeze":
            series[span] = series[start - 1]
        elif kind == "spikes":
            hit = (rng.random(hours) < 0.2) | (np.arange(hours) == 0)
            series[span] += hit * rng.uniform(-1, 1, hours) * rng.choice([0.05, 0.15, 0.5]) * series[span]
        else:
            series[span] = _in_wrong_unit(series[span], signal.quantity, rng)
        # Reading a file drops what no sensor can show.
        values[name] = np.where((series < signal.lowest) | (series > signal.highest), np.nan, series)
    return replace(rows, values=values)


def _in_wrong_unit(values: FloatArray, quantity: str, rng: np.random.Generator) -> FloatArray:
    way = rng.choice([-1, 1])
    if quantity == "temperature":  # degF for degC
        return 273.15 + ((values - 273.15) * 1.8 + 32 if way > 0 else (values - 273.15 - 32) / 1.8)
    return np.asarray(values * rng.choice(_UNIT_RATIOS[quantity]) ** way)


def case(seed: int) -> Outcome:
    rng = np.random.default_rng([seed, 14])
    history, state, clean = clean_run(seed % ENGINES)
    start, hours = int(rng.integers(EARLIEST, _LATEST)), round(_LONGEST ** np.sqrt(rng.random()))
    signals = rng.choice(history.unit.signals, rng.integers(1, 3), replace=False)
    troubles = [Trouble(str(rng.choice(_KINDS)), str(name), start, hours) for name in signals]
    first = start + hours + _WEEK
    _, health, findings = fold.step(state, spoiled(history.rows, troubles, rng)[EARLIEST : first + _WATCHED])
    judged = slice(first - EARLIEST, first + _WATCHED - EARLIEST)
    errors = [health.columns[name][judged] - clean.columns[name][judged] for name in ("fouling_pct", "erosion_pct")]
    abrupt = [finding for finding in findings if finding.kind not in WEAR]
    return Outcome(history.unit.name, troubles, float(np.abs(errors).max()), abrupt)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first case's seed")
    options = parser.parse_args()
    outcomes = {
        seed: case(seed) for seed in range(options.first, options.first + (20 if options.quick else options.cases))
    }
    errors = np.array([one.error for one in outcomes.values()])
    counts = [sum(bool(getattr(one, part)) for one in outcomes.values()) for part in ("false", "left_open")]
    counts.append(sum(any(f.kind is Kind.DATA_LEFT_OUT for f in one.findings) for one in outcomes.values()))
    print_table(
        "Gross errors",
        ("Cases", f"Within {TOLERANCE} points", "Median", "Worst", "False finding", "Left open", "Went back"),
        [(len(errors), int(np.sum(errors <= TOLERANCE)), f"{np.median(errors):.2f}", f"{errors.max():.2f}", *counts)],
    )
    for seed, one in outcomes.items():
        if not one.error <= TOLERANCE or one.false or one.left_open:
            false, left = ([title(f.kind, f.signal) for f in part] for part in (one.false, one.left_open))
            print(
                f"- {seed}: {one.error:.2f} after {[tuple(each) for each in one.troubles]}; false {false}; open {left}"
            )


if __name__ == "__main__":
    main()
