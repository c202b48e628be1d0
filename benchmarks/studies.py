"""The studies of Zaccaria et al. 2021, with both methods on the same data.

All histories come from gaspath's own simulator. The study "plant" adds biases to a real unit's rows.
"""

import argparse
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import DATA, print_table
from benchmarks.scoring import (
    METHODS,
    describe,
    diagnose,
    false_findings,
    finding_for,
    for_seeds,
    print_list,
)
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Kind
from gaspath.domain.health import LEVEL_EDGES_PCT, Health
from gaspath.simulation.histories.history import Event, History, simulate
from gaspath.simulation.histories.named import fleet_member, paper_scenario, sensor_scenario
from gaspath.simulation.histories.scenario import TWO_SHAFT

STUDIES = ("scenario-1", "scenario-3", "plant", "fleet")
FAULTS = ("fouling", "erosion", "bleed_leak")
PUBLISHED_FALSE_POSITIVES = {"fouling": 4, "erosion": 3.5, "bleed_leak": 0}
_ERROR_BINS = np.arange(0, 10, 0.002)
_CDP = "compressor_exit_pressure"
_BIAS_ROWS = 168


class Tally(NamedTuple):
    """One fault's rows after the baseline. Tallies add up over a fleet."""

    counts: np.ndarray  # (truly faulty, called faulty)
    errors: np.ndarray  # histogram of the size's error; a missing estimate is in the last bin
    right_level: int

    def rates(self) -> list[float]:
        cumulative = np.cumsum(self.errors) / self.errors.sum()
        return [
            f"{100 * self.counts[1, 1] / self.counts[1].sum():.2f}",
            f"{100 * self.counts[0, 1] / self.counts[0].sum():.3f}",
            f"{100 * self.right_level / self.counts.sum():.1f}",
            f"{100 * cumulative[np.searchsorted(_ERROR_BINS, 0.3 - 1e-9)]:.2f}",
            float(_ERROR_BINS[np.searchsorted(cumulative, 0.99)]),
        ]


RATES = ("True positives %", "False positives %", "Right level %", "Errors within 0.3 %", "99th percentile error")


def tally(history: History, health: Health, fault: str) -> Tally:
    scored = history.rows.time >= to_micros(history.unit.baseline.end)
    true = history.truth[f"{fault}_pct"][scored]
    if fault == "bleed_leak":
        true_level = np.digitize(true, (0, 1, 2, 3), right=True)
    else:
        true_level = np.digitize(true, LEVEL_EDGES_PCT)
    level = health.columns[f"{fault}_level"][scored]
    counts = np.bincount(2 * (true_level > 0) + (level > 0), minlength=4).reshape(2, 2)
    error = np.nan_to_num(np.abs(health.columns[f"{fault}_pct"][scored] - true), nan=np.inf)
    bins = np.minimum(np.searchsorted(_ERROR_BINS, error), len(_ERROR_BINS) - 1)
    return Tally(counts, np.bincount(bins, minlength=len(_ERROR_BINS)), int((level == true_level).sum()))


class Outcome(NamedTuple):
    tallies: list[Tally]
    false: list[str]
    missed: list[str]


def assess(history: History, method: str) -> Outcome:
    health, findings = diagnose(history.unit, history.rows, method)
    name, missed = history.unit.name, [event for event in history.events if not finding_for(event, findings)]
    return Outcome(
        [tally(history, health, fault) for fault in FAULTS],
        [f"{name}: {describe(finding, history)}" for finding in false_findings(history, findings)],
        [f"{name}: {event.kind} {event.size_pct or ''} of {event.start:%Y-%m-%d %H:%M}" for event in missed],
    )


def report(title: str, outcomes: dict[str, list[Outcome]], published: list[list[object]]) -> None:
    rows = []
    for method, engines in outcomes.items():
        for index, fault in enumerate(FAULTS):
            total = Tally(*(sum(parts) for parts in zip(*(one.tallies[index] for one in engines), strict=True)))
            rows.append([fault, method, *total.rates()])
    print_table(title, ("Fault", "Method", *RATES), sorted(rows + published, key=lambda row: FAULTS.index(row[0])))
    for method, engines in outcomes.items():
        print_list(f"False or repeated findings, {method}", [line for one in engines for line in one.false])
        print_list(f"Missed events, {method}", [line for one in engines for line in one.missed])


def scenario_1(methods: list[str]) -> None:
    history = simulate(paper_scenario())
    report("Scenario 1", {method: [assess(history, method)] for method in methods}, [])


def scenario_3(methods: list[str]) -> None:
    history, rows, false = simulate(sensor_scenario()), [], []
    for method in methods:
        health, findings = diagnose(history.unit, history.rows, method)
        false += [f"{method}: {describe(finding, history)}" for finding in false_findings(history, findings)]
        for event in history.events:
            scale, unit = (1e3, "kPa") if event.signal == _CDP else (1.0, "K")
            figures = substitution(event, health, findings, history.truth[event.signal], scale)
            rows.append([f"{event.signal}, {unit}", method, *figures])
    header = ("Signal", "Method", "Named in row", "Size found %", "Substitute: rms error", "Largest error")
    print_table("Scenario 3: 12.5 % low (published: largest errors of 2 K and 15 kPa)", header, rows)
    print_list("False findings", false)


def substitution(event: Event, health: Health, findings: list, true: np.ndarray, scale: float) -> list[object]:
    """Rows are counted from the first faulty one, which is row 1."""
    if (found := finding_for(event, findings)) is None:
        return ["missed", "", "", ""]
    onset, raised, end = np.searchsorted(health.time, [to_micros(t) for t in (event.start, found.raised, event.end)])
    errors = (health.columns[f"{event.signal}_expected"] - true)[raised:end] / scale
    if not len(errors):
        return ["after its end", "", "", ""]
    return [raised - onset + 1, found.size_pct, float(np.sqrt(np.nanmean(errors**2))), float(np.nanmax(abs(errors)))]


def plant(methods: list[str], folder: Path, places: int) -> None:
    from gaspath.io.ingest.exports import read_rows
    from gaspath.io.unit_file.reader import read_unit

    if not folder.is_dir():
        print(f"\nThe real unit is not at {folder}; name its folder with --plant.")
        return
    unit_file = read_unit(folder / "unit.toml")
    rows, _ = read_rows(sorted(folder.glob("gt_*.csv")), unit_file)
    true, table, refusals = rows.values[_CDP], [], {}
    for method in methods:
        for onset in np.linspace(3000, len(rows) - 1000, places + 2)[1:-1].astype(int):
            for size_pct in (2, -2, 12.5, -12.5):
                biased = true.copy()
                biased[onset : onset + _BIAS_ROWS] += size_pct / 100 * np.nanmean(true)
                changed = replace(rows, values=rows.values | {_CDP: biased})[: onset + 2 * _BIAS_ROWS]
                try:
                    health, findings = diagnose(unit_file.unit, changed, method)
                except InputError as error:
                    refusals[method] = str(error)
                    break
                start = to_datetime(rows.time[onset])
                event = Event(Kind.SENSOR_BIAS, start, start + timedelta(hours=_BIAS_ROWS), _CDP)
                table.append(
                    [method, onset, size_pct, *substitution(event, health, findings, true[: len(changed)], 1e5)]
                )
    header = ("Method", "From row", "Bias %", "Named in row", "Size found %", "Substitute: rms error, bar", "Largest")
    print_table(f"The real unit, with a bias added to CDP for {_BIAS_ROWS} rows", header, table)
    print_list("Cannot run", list(refusals.values()))


def member(seed: int, method: str, options: argparse.Namespace) -> Outcome:
    scenario = fleet_member(seed)
    fouling, erosion = (
        replace(wear, pct_per_1000h=options.wear_rate * wear.pct_per_1000h)
        for wear in (scenario.fouling, scenario.erosion)
    )
    sheet = TWO_SHAFT if options.two_shaft else scenario.sheet
    scenario = replace(scenario, sheet=sheet, map_scatter=options.map_scatter, fouling=fouling, erosion=erosion)
    return assess(simulate(scenario, seed), method)


def fleet(methods: list[str], options: argparse.Namespace) -> None:
    outcomes, seconds = {}, {}
    seeds = range(options.first_seed, options.first_seed + options.engines)
    for method in methods:
        start = time.perf_counter()
        outcomes[method] = for_seeds(member, seeds, options.jobs, method, options)
        seconds[method] = time.perf_counter() - start
    published = [[fault, "published", 99, rate, "", "", "up to 1"] for fault, rate in PUBLISHED_FALSE_POSITIVES.items()]
    report(f"Table 4: {options.engines} engines", outcomes, published)
    times = ", ".join(f"{method} {taken:.0f} s" for method, taken in seconds.items())
    print(f"\nWall time with {options.jobs} processes, simulation included: {times}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="10 engines, and one place in the real unit's rows")
    parser.add_argument("--study", choices=STUDIES, action="append", help="may be repeated; by default all")
    parser.add_argument("--method", choices=METHODS, action="append", help="by default both")
    parser.add_argument("--engines", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--map-scatter", type=float, default=0.0, help="1 gives each engine other maps, too")
    parser.add_argument("--wear-rate", type=float, default=1.0, help="a multiple of the paper's rates of wear")
    parser.add_argument("--two-shaft", action="store_true", help="a fleet of two-shaft engines")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--plant", type=Path, default=DATA / "plant")
    options = parser.parse_args()
    options.engines = options.engines or (10 if options.quick else 2000)
    methods = options.method or list(METHODS)
    studies = {
        "scenario-1": lambda: scenario_1(methods),
        "scenario-3": lambda: scenario_3(methods),
        "plant": lambda: plant(methods, options.plant, 1 if options.quick else 5),
        "fleet": lambda: fleet(methods, options),
    }
    for study in options.study or STUDIES:
        studies[study]()


if __name__ == "__main__":
    main()
