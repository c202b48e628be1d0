"""Every command as a whole process, and its Python function, on a small input and on 10 and 100 times as much.

The function is timed in a process of its own, after one call on the small input, so it shows the work without the
start-up. Its peak memory is that whole process's. All inputs are generated.
"""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import gaspath
from benchmarks.measuring import parser_for, print_table
from benchmarks.processes import COLUMNS, Worker, run_gaspath


class Job(NamedTuple):
    arguments: str  # {size} is the size, and {step} and {days} the minutes between so many rows and their span
    function: Callable[[int], object]  # of the size
    source: str | None = None  # which input it reads
    size: int = 1
    what: str = ""  # that the size counts; a job without it has one size


def _step(rows: int) -> float:
    """Minutes. A history of up to 87,600 rows spans a year, and one with more is longer."""
    return max(525_600 / rows, 6)


def _days(rows: int) -> int:
    return round(rows * _step(rows) / 1440)


def _simulate(rows: int) -> None:
    from dataclasses import replace

    from gaspath.runner.simulate import named_scenario

    gaspath.simulate_history(replace(named_scenario("faulty"), step_minutes=_step(rows), hours=24 * _days(rows)), "out")


def _dynamics(name: str) -> Callable[[int], object]:
    def job(seconds: int) -> None:
        from gaspath.simulation.dynamics import scenarios

        gaspath.simulate_dynamics(getattr(scenarios, name)(duration=seconds), out="out")

    return job


_UNIT, _TABLE = ("unit", 8760, "rows"), ("table", 10_000, "rows")
_JOURNAL, _FLOODS = ("journal", 10_000, "lines"), ("floods", 50, "floods")
_PERIOD, _AGAINST = ("2025-11-01", "2025-11-08"), ("2025-02-01", "2025-02-08")
_DATABASE, _QUERY = "sqlite:///data.sqlite", "SELECT * FROM historian"
JOBS = {
    "--help": Job("--help", lambda _: dir(gaspath)),
    "demo": Job("demo --out out", lambda _: gaspath.demo("out")),
    "init": Job("init data.csv --out out/unit.toml", lambda _: gaspath.init("data.csv", "out/unit.toml"), *_UNIT),
    "diagnose": Job(
        "diagnose data.csv --unit unit.toml --out out",
        lambda _: gaspath.diagnose("data.csv", "unit.toml", "out"),
        *_UNIT,
    ),
    "diagnose --method networks": Job(
        "diagnose data.csv --unit unit.toml --out out --method networks",
        lambda _: gaspath.diagnose("data.csv", "unit.toml", "out", "networks"),
        *_UNIT,
    ),
    "diagnose --workbook": Job(
        "diagnose data.csv --unit unit.toml --out out --workbook",
        lambda _: gaspath.diagnose("data.csv", "unit.toml", "out", workbook=True),
        *_UNIT,
    ),
    "watch --once": Job(
        "watch --source data.csv --unit unit.toml --out out --once",
        lambda _: gaspath.watch("data.csv", "unit.toml", "out", once=True),
        *_UNIT,
    ),
    "performance": Job(
        "performance data.csv --unit unit.toml --out out --period {} {} --against {} {}".format(*_PERIOD, *_AGAINST),
        lambda _: gaspath.measure_performance("data.csv", "unit.toml", _PERIOD, _AGAINST, "out"),
        *_UNIT,
    ),
    "capacity": Job(
        "capacity data.csv --unit unit.toml --weather weather.csv --out out/capacity.csv",
        lambda _: gaspath.capacity("data.csv", "unit.toml", "weather.csv", "out/capacity.csv"),
        *_UNIT,
    ),
    "export": Job(
        f"export --source {_DATABASE} --query '{_QUERY}' --unit unit.toml --out out/data.parquet",
        lambda _: gaspath.export_history(gaspath.SqlSource(_DATABASE, _QUERY), "unit.toml", "out/data.parquet"),
        "database",
        *_UNIT[1:],
    ),
    "fleet": Job("fleet units --out out", lambda _: gaspath.diagnose_fleet("units", "out"), "fleet", 1, "units"),
    "simulate": Job(
        "simulate --scenario faulty --step-minutes {step} --days {days} --out out", _simulate, None, 8760, "rows"
    ),
    "simulate day": Job("simulate day --out out", lambda _: gaspath.simulate_dynamics("day", out="out")),
    "simulate load-step": Job("simulate load-step --duration {size} --out out", _dynamics("load_step"), None, 120, "s"),
    "simulate load-rejection": Job(
        "simulate load-rejection --duration {size} --out out", _dynamics("load_rejection"), None, 60, "s"
    ),
    "sensor fit": Job(
        "sensor fit table.csv --target target --out out/sensor.npz",
        lambda _: gaspath.fit_sensor("table.csv", "target", out="out/sensor.npz"),
        *_TABLE,
    ),
    "sensor predict": Job(
        "sensor predict sensor.npz table.csv --out out/estimates.csv",
        lambda _: gaspath.predict_sensor("sensor.npz", "table.csv", out="out/estimates.csv"),
        *_TABLE,
    ),
    "sensor compare": Job(
        "sensor compare table.csv --target target --out out",
        lambda _: gaspath.compare_sensors("table.csv", "target", out="out"),
        *_TABLE,
    ),
    "alarms stats": Job(
        "alarms stats journal.csv --out out", lambda _: gaspath.alarm_stats("journal.csv", "out"), *_JOURNAL
    ),
    "alarms explain": Job(
        "alarms explain journal.csv --out out", lambda _: gaspath.explain_alarms("journal.csv", out="out"), *_JOURNAL
    ),
    "alarms learn": Job(
        "alarms learn floods.csv --episodes labels.csv --out out/network.toml",
        lambda _: gaspath.learn_alarms("floods.csv", "labels.csv", "out/network.toml"),
        *_FLOODS,
    ),
    "alarms explain --network": Job(
        "alarms explain floods.csv --network network.toml --episodes labels.csv --out out",
        lambda _: gaspath.explain_alarms("floods.csv", "network.toml", "labels.csv", "out"),
        *_FLOODS,
    ),
    "alarms ask": Job("alarms ask drum FWF=0 DRL=90", lambda _: gaspath.ask_network("drum", {"FWF": 0, "DRL": 90})),
    "alarms export": Job(
        "alarms export drum --out out/drum.bif", lambda _: gaspath.export_network("drum", "out/drum.bif")
    ),
}


def prepared(scratch: Path, job: Job, size: int) -> Path:
    """A folder with the job's input, and no results that it could reuse."""
    from benchmarks import inputs  # here, to keep its libraries out of the measured process

    folder = scratch / f"{job.source}-{size}"
    shutil.rmtree(folder / "out", ignore_errors=True)
    if folder.exists():
        return folder
    folder.mkdir()
    match job.source:
        case "unit":
            inputs.write_unit(folder, _step(size), _days(size) / 365)
            inputs.write_weather(folder, size // 100)
        case "database":
            inputs.write_unit(folder, _step(size), _days(size) / 365)
            inputs.write_database(folder)
        case "fleet":  # of 91 days each
            inputs.write_fleet(folder / "units", size, years=0.25)
        case "table":
            table = inputs.emissions_table(size)
            table.write_csv(folder / "table.csv")
            gaspath.fit_sensor(table[: job.size], "target", model="gaussian-process", out=folder / "sensor.npz")
        case "journal":
            inputs.write_journal(folder / "journal.csv", size)
        case "floods":
            inputs.write_floods(folder, job.size)
            gaspath.learn_alarms(folder / "floods.csv", folder / "labels.csv", folder / "network.toml")
            inputs.write_floods(folder, size)
    return folder


def call(name: str, folder: Path, size: int) -> None:
    os.chdir(folder)
    JOBS[name].function(size)


def measured(name: str, scratch: Path, scales: Sequence[int]) -> Iterator[tuple[object, ...]]:
    job = JOBS[name]
    with Worker() as worker:
        worker.run(call, name, prepared(scratch, job, job.size), job.size)  # imports and compiles
        for size in (job.size * scale for scale in (scales if job.what else [1])):
            arguments = shlex.split(job.arguments.format(size=size, step=_step(size), days=_days(size)))
            command = run_gaspath(*arguments, folder=prepared(scratch, job, size))
            function = worker.run(call, name, prepared(scratch, job, size), size)
            used = ("",) * 3 if name == "--help" else (round(function.seconds, 3), *function[1:])
            yield f"`{name}`", f"{size:,} {job.what}" if job.what else "", *command, *used


def main() -> None:
    parser = parser_for(__doc__, "the small inputs only")
    parser.add_argument("--only", nargs="+", default=[""], metavar="START", help="such as: sensor 'alarms learn'")
    parser.add_argument("--scales", nargs="+", type=int, help="multiples of the small input; by default 1 10 100")
    options = parser.parse_args()
    names = [name for name in JOBS if name.startswith(tuple(options.only))]
    if not names:
        parser.error(f"--only takes the starts of: {', '.join(JOBS)}")
    scales = options.scales or ([1] if options.quick else [1, 10, 100])
    header = ("Command", "Input", *COLUMNS, "Function: wall, s", *COLUMNS[1:])
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row for name in names for row in measured(name, Path(scratch), scales))
        print_table("Every command and its function", header, rows)


if __name__ == "__main__":
    main()
