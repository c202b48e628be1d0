"""`gaspath performance`."""

from pathlib import Path
from typing import Annotated

import typer

from gaspath.cli.terminal import progress, say, table

app = typer.Typer()
_MOST_POINTS = 12


@app.command()
def performance(
    data: Annotated[list[Path], typer.Argument(help="Exports; a handful of readings will do.", show_default=False)],
    unit: Annotated[Path, typer.Option(help="The unit file, which needs no baseline here.")],
    period: Annotated[
        tuple[str, str], typer.Option(metavar="START END", help="Such as 2025-03-01 2025-03-02, which is one day.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the report and the tables.")],
    against: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="START END", help="Another period.", show_default="the guarantee, or the data sheet"),
    ] = None,
) -> None:
    """Test a period's corrected output and heat rate."""
    from gaspath.report import performance as words
    from gaspath.report.local_time import Clock
    from gaspath.runner.performance import measure_performance

    with progress("Diagnosing") as advance:
        test = measure_performance(data, unit, period, against, out, progress=advance)
    result, clock = test.result, Clock(test.unit.zone, test.origin)
    say(f"{test.unit.name}: {words.headline(result)}", "bold")
    for line in (*words.extents(result, clock), words.conditions(result), ""):
        say(line)
    table(*words.figure_table(result))
    if 1 < len(result.period.points) <= _MOST_POINTS:
        say()
        table(*words.point_table(result.period, clock))
    say()
    for note in result.notes:
        say(note)
    say(f"Report: {out / 'report.html'}", "bold")
