"""`gaspath diagnose` and `gaspath demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gaspath.cli.options import Method
from gaspath.cli.terminal import progress, say

if TYPE_CHECKING:
    from gaspath.runner.diagnose import Diagnosis

app = typer.Typer()
_MOST_LISTED = 6


@app.command()
def demo(out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("demo")) -> None:
    """Simulate a unit with known faults, diagnose it and write its report."""
    from gaspath.runner import demo as runner

    with progress("Simulating and diagnosing") as advance:
        diagnosis = runner.demo(out, advance)
    _show(diagnosis, out)
    say(f"A trip, explained from its alarms: {out / 'trip' / 'report.html'}")
    say(f"A fleet, for gaspath fleet or gaspath serve: {out / 'fleet'}")


@app.command()
def diagnose(
    data: Annotated[
        list[Path], typer.Argument(help="Exports: CSV, Excel or Parquet files, or folders of them.", show_default=False)
    ],
    unit: Annotated[Path, typer.Option(help="The unit file; gaspath init drafts one.")],
    out: Annotated[Path, typer.Option(help="The folder for the report and the tables.")],
    start: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="Report from here, such as 2025-03-01.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="Report up to, but not including, this.")
    ] = None,
    workbook: Annotated[
        bool, typer.Option("--workbook", help="Add a table by month and an Excel workbook, as a period does.")
    ] = False,
    method: Method = "tracker",
    save_networks: Annotated[
        Literal["bif", "net", "xmlbif"] | None,
        typer.Option(help="With --method networks, save them. Needs the extra bif."),
    ] = None,
) -> None:
    """Find a unit's wear and faults, what they cost, and when to act."""
    from gaspath.runner import diagnose as runner

    with progress("Diagnosing") as advance:
        diagnosis = runner.diagnose(
            data,
            unit,
            out,
            method,
            start=start,
            end=end,
            workbook=workbook,
            save_networks=save_networks,
            progress=advance,
        )
    _show(diagnosis, out)


def _show(diagnosis: "Diagnosis", out: Path) -> None:
    from gaspath.advice.verdict import open_findings
    from gaspath.report.answers import extent
    from gaspath.report.reviews import tally

    summary = diagnosis.summary
    say(f"{summary.unit}: {summary.verdict.headline}", summary.verdict.tone)
    notes = (*diagnosis.reading.notes, *diagnosis.record.calibration.notes)
    for line in (*summary.verdict.details, extent(summary, diagnosis.clock), *notes):
        say(line)
    say()
    answers = diagnosis.answers()
    for answer in answers:
        say(f"  {answer.label:<{max(len(each.label) for each in answers)}}  {answer.value}  ({answer.detail})")
    found = open_findings(diagnosis.record)
    earlier = sum(finding.end is not None and not finding.dismissal for finding in diagnosis.findings)
    reviewed = tally(summary.confirmed_findings, summary.dismissed_findings)
    say(f"\nFindings: {len(found)} open, {earlier} earlier" + f"; {reviewed}" * bool(reviewed), "bold")
    for finding in found[:_MOST_LISTED]:
        say(f"  - {finding.message}")
    if diagnosis.workbook:
        say(f"\nWorkbook: {out / 'workbook.xlsx'}")
    say(f"\nReport: {out / 'report.html'}", "bold")
