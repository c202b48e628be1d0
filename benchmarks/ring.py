"""The ring of thermocouples, on simulated rings: what it finds, how much sooner than GE's rules, and its cost."""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measuring import cpu_seconds, parser_for, print_table, timed
from gaspath.advice.record import Record
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.fold import calibrate
from gaspath.diagnosis.monitors.ring.monitor import RingMonitor
from gaspath.domain.clock import DAY, HOUR, to_micros
from gaspath.domain.findings import LARGE_SPOT, SENSOR_FAULTS, SPOTS, Finding
from gaspath.domain.health import Status
from gaspath.io.ingest.exports import read_rows
from gaspath.io.unit_file.reader import read_unit
from gaspath.runner.diagnose import Diagnosis, baseline_rows, fold
from gaspath.runner.simulate import simulate_history
from gaspath.simulation.histories.effects import Cycling
from gaspath.simulation.histories.history import History, simulate
from gaspath.simulation.histories.named import ring_year
from gaspath.simulation.histories.scenario import Load
from gaspath.simulation.histories.thermocouples import Spot, Thermocouples

BASE_LOAD = Load(mean=2.0)
# Changes to the ring, and to the rest of the scenario.
CASES = {
    "24 behind 14": ({}, {}),
    "13 behind 10": ({"count": 13, "combustors": 10}, {}),
    "16 behind 16": ({"count": 16, "combustors": 16}, {}),
    "18 behind 6": ({"count": 18, "combustors": 6}, {}),
    "36 behind 12": ({"count": 36, "combustors": 12}, {}),
    "8 behind 8": ({"count": 8, "combustors": 8}, {}),
    "Narrow streaks": ({"streak_width": 0.7}, {}),
    "Wide streaks": ({"streak_width": 2.0}, {}),
    "No chart": ({"chart_error": None}, {}),
    "No chart, turning the other way": ({"chart_error": None, "swirl_degrees": (-120.0, 0.0)}, {}),
    "Noise of 2 K": ({"noise_k": 2.0}, {}),
    "Base load only": ({}, {"load": BASE_LOAD}),
    "Base load only, no chart": ({"chart_error": None}, {"load": BASE_LOAD}),
    "Daily starts": ({}, {"cycling": Cycling()}),
}
GROWTH_START_H = 2000.0


def watch(history: History) -> tuple[list[Finding], dict[str, np.ndarray]]:
    """The ring's validator alone, which is told the steady rows."""
    unit, rows = history.unit, history.rows
    status = np.where(history.truth["steady"] == 1, Status.OK, Status.STOPPED)
    baseline, ledger = baseline_rows(unit, rows), Ledger()
    columns = RingMonitor.calibrate(unit, baseline, status[: len(baseline)]).step(unit, rows, status, ledger)
    return ledger.drain(), columns


def year(seed: int, ring_changes: dict, changes: dict) -> History:
    scenario = ring_year(seed)
    ring = replace(scenario.ring, **ring_changes)
    spots = tuple(replace(spot, combustor=1 + spot.combustor % ring.combustors) for spot in ring.spots)
    faults = tuple(replace(fault, number=1 + fault.number % ring.count) for fault in ring.faults)
    return simulate(replace(scenario, ring=replace(ring, spots=spots, faults=faults), **changes), seed)


def score(history: History, tally: Counter, delays: list[float]) -> None:
    left, _ = watch(history)
    for event in history.events:
        group = SPOTS if event.kind in SPOTS else SENSOR_FAULTS
        during = [found for found in left if event.start <= found.raised <= event.end]
        fitting = [found for found in during if found.kind in group and event.column in (None, found.column)]
        if not fitting:
            tally["mistaken" if during else "missed"] += 1
            left = [found for found in left if found not in during[:1]]
            continue
        left.remove(found := fitting[0])
        tally["wrong combustor"] += found.combustor not in (None, event.combustor)
        if found.size_k:
            tally["wrong size"] += abs(found.size_k - event.size_k) > max(2, 0.2 * abs(event.size_k))
        if event.size_k == -6:
            delays.append((found.raised - event.start).total_seconds() / 3600)
    tally["other"] += len(left)


def accuracy(name: str, seeds: range) -> tuple[object, ...]:
    tally, delays = Counter(), []
    for seed in seeds:
        score(year(seed, *CASES[name]), tally, delays)
    counts = (tally[key] for key in ("missed", "mistaken", "wrong combustor", "wrong size", "other"))
    return name, *counts, f"{np.median(delays):.0f}, {max(delays):.0f}" if delays else ""


def days_to_find(seed: int, sign: int) -> list[float]:
    """A spot that grows by 1 K a day: the days until gaspath, the rule of 35 degF and the allowable spread see it."""
    ring = Thermocouples(spots=(Spot(1 + seed % 14, GROWTH_START_H, sign * 200.0, growth_h=200 * 24),))
    history = simulate(replace(ring_year(seed), ring=ring), seed)
    (findings, columns), time = watch(history), history.rows.time
    start, spread = time[0] + GROWTH_START_H * HOUR, columns["spread_1_k"]
    usual = np.nanmedian(spread[time < to_micros(history.unit.baseline.end)])
    raised = min(
        to_micros(found.raised) for found in findings if found.kind in SPOTS and to_micros(found.raised) > start
    )
    alarms = [
        time[(time > start) & (spread > limit)][0] for limit in (usual + LARGE_SPOT, columns["allowable_spread_k"])
    ]
    return [(moment - start) / DAY for moment in (raised, *alarms)]


def growth(sign: int, seeds: range) -> tuple[object, ...]:
    days = np.array([days_to_find(seed, sign) for seed in seeds])
    figures = (*days.T, days[:, 1] - days[:, 0], days[:, 2] - days[:, 0])
    return "Cold" if sign < 0 else "Hot", *(f"{np.median(d):.1f} ({d.min():.1f} to {d.max():.1f})" for d in figures)


def diagnosis_seconds(folder: Path) -> tuple[float, float]:
    """From the rows as read to the findings and the summary; and on to the files."""
    unit_file = read_unit(folder / "unit.toml")
    (rows, reading), unit = read_rows(folder / "data.csv", unit_file), unit_file.unit

    def analyse() -> Diagnosis:
        state, health, findings = fold(calibrate(unit, baseline_rows(unit, rows)), rows)
        result = Diagnosis(unit_file, Record(unit, state.calibration, rows, health, findings), reading)
        assert result.summary
        return result

    result, seconds = timed(analyse)
    return seconds, seconds + cpu_seconds(lambda: result.write(folder / "out"))


def cost(step_minutes: int, days: int, repeats: int) -> tuple[object, ...]:
    """The same history with a ring of 31, and with its mean alone."""
    scenario = replace(ring_year(0), step_minutes=step_minutes, hours=24.0 * days)
    with tempfile.TemporaryDirectory() as name:
        folders = Path(name, "without"), Path(name, "with")
        for folder, ring in zip(folders, (None, replace(scenario.ring, count=31, combustors=18)), strict=True):
            simulate_history(replace(scenario, ring=ring), folder)
        # In turns, so that a busy spell of the machine slows both alike.
        seconds = np.median([[diagnosis_seconds(folder) for folder in folders] for _ in range(repeats)], axis=0)
    pairs = (
        f"{without:.2f}, {with_ring:.2f} ({with_ring / without - 1:+.0%})"
        for without, with_ring in zip(*seconds, strict=True)
    )
    return f"{days} days of {step_minutes}-minute rows", *pairs


def print_accuracy(seeds: range) -> None:
    print_table(
        f"{len(seeds)} years of each ring, with three spots and three faulty thermocouples a year",
        (
            "Ring",
            "Missed",
            "Spot and sensor mistaken",
            "Wrong combustor",
            "Wrong size",
            "Other findings",
            "Hours to find 6 K: median, most",
        ),
        (accuracy(name, seeds) for name in CASES),
    )
    print_table(
        "Days to find a spot that grows by 1 K a day: median (least to most)",
        ("Spot", "gaspath", "Spread up by 35 degF", "Allowable spread", "Sooner than 35 degF", "Sooner than allowable"),
        (growth(sign, seeds) for sign in (-1, 1)),
    )


def main() -> None:
    parser = parser_for(__doc__, "one year of each case")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cost-only", action="store_true")
    options = parser.parse_args()
    if not options.cost_only:
        print_accuracy(range(options.first_seed, options.first_seed + (1 if options.quick else 8)))
    sizes = ((60, 365, 3),) if options.quick else ((60, 365, 9), (1, 120, 5))
    print_table(
        "CPU seconds without and with a ring of 31, reading aside",
        ("History", "Diagnosis", "With its files and report"),
        (cost(*size) for size in sizes),
    )


if __name__ == "__main__":
    main()
