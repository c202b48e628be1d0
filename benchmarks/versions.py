"""This version beside another, as whole processes that take turns: a year of one-minute rows, a fleet, and a study.

Get the other with `git worktree add FOLDER COMMIT`. It writes the inputs, since a later version reads an earlier one's
files. Each version first runs every job once at a small size, which fills its caches of compiled code.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import parser_for, print_table
from benchmarks.processes import COLUMNS, Run, run_python

JOBS = ("minutes", "fleet", "study")


class Version(NamedTuple):
    checkout: Path
    python: str

    def run(self, *arguments: object) -> Run:
        # An installed package has its bytecode, so let this one keep it too.
        env = {"PYTHONPATH": str(self.checkout / "src"), "PYTHONDONTWRITEBYTECODE": ""}
        return run_python(*arguments, folder=self.checkout, env=env, python=self.python)


class Job(NamedTuple):
    title: str
    warm_up: tuple[object, ...]
    arguments: tuple[object, ...]


def jobs_in(scratch: Path, writer: Version, wanted: list[str], quick: bool) -> Iterator[Job]:
    def write(function: str, name: str, size: int) -> Path:
        call = f"inputs.{function}(Path(sys.argv[1]), {size})"
        writer.run("-c", f"import sys; from pathlib import Path; from benchmarks import inputs; {call}", scratch / name)
        return scratch / name

    def diagnose(folder: Path) -> tuple[object, ...]:
        return (
            "-m",
            "gaspath",
            "diagnose",
            folder / "data.csv",
            "--unit",
            folder / "unit.toml",
            "--out",
            scratch / "out",
        )

    def fleet(folder: Path) -> tuple[object, ...]:
        return "-m", "gaspath", "fleet", folder, "--out", scratch / "out"

    step, units, engines = (10, 4, 4) if quick else (1, 24, 40)
    small = write("write_fleet", "small", 1)
    if "minutes" in wanted:
        year = write("write_unit", "year", step)
        yield Job(f"A year of {step}-minute rows", diagnose(small / "unit-0"), diagnose(year))
    if "fleet" in wanted:
        yield Job(f"`fleet` on {units} hourly years", fleet(small), fleet(write("write_fleet", "fleet", units)))
    if "study" in wanted:
        study = ("-m", "benchmarks.studies", "--study", "fleet", "--engines")
        yield Job(
            f"The paper's fleet study: {engines} engines, both methods", (*study, 1, "--jobs", 1), (*study, engines)
        )


def compare(job: Job, versions: dict[str, Version], out: Path, repeats: int) -> Iterator[tuple[object, ...]]:
    """Each version's fastest run: other programs only ever add to the time."""
    runs: dict[str, list[Run]] = {name: [] for name in versions}
    for arguments in (job.warm_up, *[job.arguments] * repeats):
        for name, version in versions.items():
            shutil.rmtree(out, ignore_errors=True)
            runs[name].append(version.run(*arguments))
    other, this = (min(each[1:]) for each in runs.values())
    yield job.title, "Other", *other
    yield "", "This", *this
    yield "", "This over other", *(f"{ours / theirs:.2f}" for ours, theirs in zip(this, other, strict=True))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("checkout", type=Path, help="the other version's folder, which holds src and benchmarks")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has its dependencies")
    parser.add_argument("--job", choices=JOBS, action="append", help="may be repeated; by default all")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    other = Version(options.checkout.resolve(), options.python)
    if not (other.checkout / "src" / "gaspath").is_dir():
        parser.error(f"{options.checkout} holds no src/gaspath")
    versions = {"other": other, "this": Version(Path(__file__).parents[1], sys.executable)}
    with tempfile.TemporaryDirectory() as scratch:
        jobs = jobs_in(Path(scratch), other, options.job or list(JOBS), options.quick)
        rows = (row for job in jobs for row in compare(job, versions, Path(scratch) / "out", options.repeats))
        print_table("Side by side", ("Job", "Version", *COLUMNS), rows)


if __name__ == "__main__":
    main()
