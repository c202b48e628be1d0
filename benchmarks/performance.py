"""Scores performance tests and capacity forecasts, and sets the model's corrections beside GE's.

Each history is a folder with data.csv, unit.toml and truth.csv, as another simulator writes them; truth.csv has
`corrected_output_pct`, `base_load` and `power` in MW.
"""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from benchmarks.measuring import DATA, NO_DATA, parser_for, print_table
from gaspath.advice.record import Record
from gaspath.diagnosis.fold import calibrate
from gaspath.diagnosis.preparation.screening import within
from gaspath.domain.clock import DAY, to_datetime, to_micros
from gaspath.domain.health import Health
from gaspath.domain.rows import Rows
from gaspath.domain.sheet import DataSheet, Fuel
from gaspath.domain.unit import Guarantee, Period, Unit
from gaspath.engine.model import size_engine
from gaspath.io.ingest.exports import read_rows
from gaspath.io.unit_file.reader import read_unit
from gaspath.performance.analogues import INLET, OUTSIDE, WEATHER
from gaspath.performance.capacity import outlook
from gaspath.performance.comparison import NoRowsError, compare
from gaspath.performance.readings import bare_readings, diagnosed_readings
from gaspath.runner.diagnose import baseline_rows, fold

ONE_DAY = timedelta(days=1)
# A 7EA, about as its maker rates it. The figures are GER-3567's, at second hand.
FRAME_7EA = DataSheet("single-shaft", 85e6, 0.327, 12.6, 810.0, 299.0, guide_vanes=True)
PUBLISHED = {"inlet_loss": "1.42", "exhaust_loss": "0.42, and 0.42 of heat rate", "temperature": "0.5 to 0.9"}


def read(folder: Path, pattern: str = "data.csv") -> tuple[Unit, Rows]:
    unit_file = read_unit(folder / "unit.toml")
    return unit_file.unit, read_rows(sorted(folder.glob(pattern)), unit_file)[0]


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def scored(name: str, table: list) -> tuple:
    """Each entry is the truth, the value, and the interval's ends."""
    truth, value, low, high = np.array(table).T
    return (
        name,
        len(truth),
        rms(value - truth),
        float(np.mean(high - low) / 2),
        100 * float(np.mean((low <= truth) & (truth <= high))),
    )


def changes(folder: Path, unit: Unit, rows: Rows, found: dict[str, list]) -> None:
    """The last day before each wash against the first after it; and the same of days without a wash between them."""
    state, health, findings = fold(calibrate(unit, baseline_rows(unit, rows)), rows)
    record, truth = (
        Record(unit, state.calibration, rows, health, findings),
        pl.read_csv(folder / "truth.csv", infer_schema_length=None),
    )
    output, base = truth["corrected_output_pct"].to_numpy(), truth["base_load"].to_numpy() > 0
    washes = [work.time for work in unit.maintenance if work.kind == "wash"]
    ends = [to_datetime(rows.time[base & (rows.time < to_micros(wash))][-1]) + timedelta(hours=1) for wash in washes]
    pairs = [("A wash", end, wash) for end, wash in zip(ends, washes, strict=True)]
    pairs += [
        ("No wash", day, day + 2 * ONE_DAY) for day in (unit.baseline.end + n * ONE_DAY for n in range(9, 330, 40))
    ]
    for name, end, start in pairs:
        periods = Period(start, start + ONE_DAY), Period(end - ONE_DAY, end)
        inside = [within(period, rows.time) for period in periods]
        if not all((each & base).any() for each in inside):
            continue
        after, before = (100 + output[each & base].mean() for each in inside)
        ways = {name: diagnosed_readings(record, periods)}
        if name == "A wash":
            ways["A wash, from those two days' rows alone"] = bare_readings(unit, rows[inside[0] | inside[1]])
        for way, readings in ways.items():
            try:
                change = compare(unit, readings, rows.time, *periods).output_change_pct
            except NoRowsError:
                change = None
            if change:
                found.setdefault(way, []).append((100 * (after / before - 1), change.value, change.low, change.high))
            else:
                print(f"{folder.name}: no figure for {start:%Y-%m-%d}")


def forecasts(unit: Unit, rows: Rows, cuts: list[int], ahead: int) -> Iterator[tuple[slice, np.ndarray]]:
    """From the rows before each cut, the capacity in MW with the logged weather of the rows after it."""
    state, parts, done, findings = calibrate(unit, baseline_rows(unit, rows)), [], 0, {}
    names = [name for name in WEATHER if name in rows.values and not (name == INLET and OUTSIDE in rows.values)]
    for cut in cuts:
        state, health, changed = fold(state, rows[done:cut])
        parts, done, coming = [Health.join([*parts, health])], cut, slice(cut, cut + ahead)
        findings |= {finding.id: finding for finding in changed}
        record = Record(unit, state.calibration, rows[:cut], parts[0], list(findings.values()))
        yield coming, 1e-6 * outlook(state, record, rows.time[coming], {n: rows.values[n][coming] for n in names}).power


def capacities(folder: Path, unit: Unit, rows: Rows, found: dict[str, list]) -> None:
    truth = pl.read_csv(folder / "truth.csv", infer_schema_length=None)
    washes = np.array([to_micros(work.time) for work in unit.maintenance])
    cuts = [
        cut
        for cut in range(24 * 40, len(rows) - 48, 24 * 17)
        if not (np.abs(washes - rows.time[cut] - DAY) <= DAY).any()
    ]
    for coming, power in forecasts(unit, rows, cuts, 48):
        base = (truth["base_load"].to_numpy()[coming] > 0) & ~np.isnan(power[:, 0])
        for name, actual in (("metered", 1e-6 * rows.values["power"]), ("noise-free", truth["power"].to_numpy())):
            table = 100 * np.column_stack([actual[coming], power])[base] / actual[coming][base, None]
            found.setdefault(f"Two days' capacity, against the {name} power", []).extend(table.tolist())


def advantage(days: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> str:
    """By how much their rms error is the larger, with its 90 % interval from a bootstrap of whole days."""
    _, day = np.unique(days, return_inverse=True)
    sums = np.array([np.bincount(day, errors**2) for errors in (ours, theirs)])
    draws = np.random.default_rng(0).integers(sums.shape[1], size=(2000, sums.shape[1]))
    gaps = np.diff(np.sqrt(sums[:, draws].sum(axis=2) / np.bincount(day)[draws].sum(axis=1)), axis=0)
    low, high = np.quantile(gaps, [0.05, 0.95])
    return f"{rms(theirs) - rms(ours):.3f} ({low:.3f} to {high:.3f})"


def real_plant(folder: Path, every: int) -> Iterator[tuple]:
    """Base load is where the data set's own limits show it. The rivals are told so, for the past as well.

    On the firing limit the vanes may still be partly closed, which heats the exhaust. So the rows whose exhaust is no
    hotter than usual for the weather are scored apart.
    """
    unit, rows = read(folder, "gt_*.csv")
    values, power, exhaust = rows.values, 1e-6 * rows.values["power"], rows.values["exhaust_temperature"]
    limited = (values["turbine_inlet_temperature"] >= 1099.5 + 273.15) & (exhaust < 549 + 273.15)
    usual = pl.DataFrame({"weather": values[OUTSIDE] // 2, "exhaust": np.where(limited, exhaust, np.nan)})
    usual = usual.select(pl.col("exhaust").fill_nan(None).median().over("weather")).to_series().to_numpy()
    weather = np.column_stack([values[name] for name in WEATHER if name in values])
    timed = np.column_stack([weather, np.arange(len(rows))])
    cuts = [cut for cut in range(24 * 90, len(rows) - 24, 24 * every) if limited[cut : cut + 24].any()]
    days = list(forecasts(unit, rows, cuts, 24))
    recognised = fold(calibrate(unit, baseline_rows(unit, rows)), rows)[1].columns["base_load"] > 0
    for title, base in (("On the firing limit", limited), ("With open vanes too", limited & (exhaust < usual + 2))):
        errors: dict[str, list] = {}
        inside, hours = [], []
        for coming, found in (day for day in days if base[day[0]].any()):
            past, now = np.flatnonzero(base[: coming.start]), coming.start + np.flatnonzero(base[coming])
            guesses = {"gaspath": found[base[coming], 0]}
            for count in (50, 100, 300):
                fit = LinearRegression().fit(weather[past[-count:]], power[past[-count:]])
                guesses[f"Linear regression on the last {count} such hours"] = fit.predict(weather[now])
            fit = HistGradientBoostingRegressor(early_stopping=False).fit(timed[past], power[past])
            guesses["Gradient boosting on all past ones, with the time as an input"] = fit.predict(timed[now])
            for name, guess in guesses.items():
                errors.setdefault(name, []).extend(100 * (guess / power[now] - 1))
            hours.extend(now)
            inside.extend((found[base[coming], 1] <= power[now]) & (power[now] <= found[base[coming], 2]))
        hours, inside = np.array(hours), np.array(inside)
        for name, each in errors.items():
            gap = advantage(hours // 24, np.array(errors["gaspath"]), np.array(each)) if name != "gaspath" else ""
            shares = (inside, inside[recognised[hours]])
            covered = [100 * float(np.mean(share)) if name == "gaspath" else "" for share in shares]
            yield title, name, len(each), rms(np.array(each)), float(np.mean(np.abs(each))), gap, *covered


def sensitivities() -> Iterator[tuple]:
    """What a test applies to one reading that is 10 mbar or one kelvin from its guarantee's conditions."""
    engine = size_engine(FRAME_7EA, Fuel(48e6))
    inputs = engine.conditions(289.15, 101_325.0, 0.6, 0.0)
    shown = ("power", "fuel_flow", "exhaust_temperature", "exhaust_pressure", "compressor_exit_pressure")
    values = {name: engine.base_load(inputs)[:, engine.outputs.index(name)] for name in shown}
    values |= {
        OUTSIDE: np.full(1, 289.15),
        "ambient_pressure": np.full(1, 101_325.0),
        "filter_pressure_drop": np.full(1, 1e3),
    }
    rows, period = Rows(np.zeros(1, np.int64), values, np.zeros(1, bool)), Period(to_datetime(0), to_datetime(DAY))
    promise = Guarantee(power=85e6, inlet_loss=0.0, exhaust_loss=float(values["exhaust_pressure"][0]) - 102_325.0)
    unit = Unit("7EA", FRAME_7EA, Fuel(48e6), period, tuple(values), guarantee=promise)
    for step in compare(unit, bare_readings(unit, rows), rows.time, period, None).period.corrections:
        if step.condition in PUBLISHED:
            yield step.condition, step.output_pct, -step.heat_rate_pct, PUBLISHED[step.condition]


@threadpool_limits.wrap(1)  # the rival's many small fits take minutes if its threads must wait for a busy core
def main() -> None:
    parser = parser_for(__doc__, "every fifth day of the real unit")
    parser.add_argument("histories", nargs="*", type=Path)
    parser.add_argument("--simulated-only", action="store_true")
    options = parser.parse_args()
    print_table(
        "What 10 mbar or 1 K costs, %", ("Condition", "Output", "Heat rate", "GE's, of output"), sensitivities()
    )
    found: dict[str, list] = {}
    for folder in options.histories:
        unit, rows = read(folder)
        changes(folder, unit, rows, found)
        capacities(folder, unit, rows, found)
    if found:
        header = ("Figure", "Cases", "Error, rms %", "Half-width", "Covered, %")
        print_table("Simulated years", header, (scored(name, table) for name, table in found.items()))
    if not DATA.is_dir():
        print(f"\nThe real unit is left out: {NO_DATA}.")
    elif not options.simulated_only:
        header = ("Rows", "Method", "Hours", "Error, rms %", "Mean absolute, %", "Rms above gaspath's")
        header += ("Covered, %", "Of those later found at base load, %")
        print_table(
            "The next day's capacity of a real unit", header, real_plant(DATA / "plant", 5 if options.quick else 1)
        )


if __name__ == "__main__":
    main()
