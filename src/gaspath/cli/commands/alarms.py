"""`gaspath alarms`: journal statistics, and what started a trip or a flood."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaspath.cli.export_options import pairs
from gaspath.cli.terminal import say, table, wrote

if TYPE_CHECKING:
    from gaspath.alarms.journal import Journal
    from gaspath.io.alarms.journal.reader import JournalOptions

app = typer.Typer()
alarms = typer.Typer(help="Measure an alarm journal, and explain its trips and floods.", no_args_is_help=True)
app.add_typer(alarms, name="alarms")

_SHOWN = 10


def _reading(help: str, metavar: str) -> object:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading the journal", show_default=False)


Files = Annotated[list[Path], typer.Argument(help="One or more exports of the alarm journal.")]
Folder = Annotated[Path, typer.Option(help="The folder for the results.", metavar="DIR")]
NetworkName = Annotated[str, typer.Argument(help='A network file, or "drum" for the example.')]
Column = Annotated[
    list[str] | None,
    _reading("Roles: time, date, off, off_date, tag, code, state, condition, description, unit.", "ROLE=NAME"),
]
Active = Annotated[list[str] | None, _reading("A state that raises an alarm.", "STATE")]
Cleared = Annotated[list[str] | None, _reading("A state that ends an alarm.", "STATE")]
LeaveOut = Annotated[
    list[str] | None, _reading('Drop lines by tag or state ("*_STATUS"), or as COLUMN=PATTERN.', "PATTERN")
]
Unit = Annotated[str | None, _reading("Keep only this unit's lines.", "NAME")]
Zone = Annotated[str | None, _reading("The zone of stamps without an offset, such as Europe/Berlin.", "ZONE")]
TimeFormat = Annotated[str | None, _reading('Such as "%d/%m/%Y %H:%M:%S".', "FORMAT")]
Limits = Annotated[Path | None, _reading("Read signals instead, and raise alarms at these limits.", "FILE")]


@alarms.command()
def stats(
    context: typer.Context,
    journal: Files,
    out: Folder,
    column: Column = None,
    active: Active = None,
    cleared: Cleared = None,
    leave_out: LeaveOut = None,
    unit: Unit = None,
    zone: Zone = None,
    time_format: TimeFormat = None,
    limits: Limits = None,
) -> None:
    """Report the ISA-18.2 figures: rate, floods, the ten worst, chattering and stale alarms."""
    from gaspath.runner.alarms import alarm_stats

    for log, folder, options in _each_unit(journal, out, context):
        found = alarm_stats(log, folder, options=options)
        say(f"{found.alarms:,} alarms, {found.per_ten_minutes:.2f} in ten minutes, peak {found.peak_ten_minutes:,}.")
        say(f"In flood {found.time_in_flood_pct:.1f} % of the time. Floods: {found.floods:,}.")
        chattering, stale = (
            "cannot tell" if names is None else len(names) for names in (found.chattering, found.stale)
        )
        say(f"Chattering: {chattering}{' from stamps without seconds' * (found.chattering is None)}. Stale: {stale}.")
        rows = [(t.alarm, t.activations, f"{t.share_pct:.1f} %", t.description) for t in found.tags[:_SHOWN]]
        width = 4 if any(row[-1] for row in rows) else 3
        table(("Alarm", "Count", "Share", "Description")[:width], [row[:width] for row in rows])
        wrote(folder / "report.html", found.notes)


@alarms.command()
def learn(
    context: typer.Context,
    journal: Files,
    episodes: Annotated[Path, typer.Option(help="A table with columns start, end and cause.", metavar="LABELS")],
    out: Annotated[Path, typer.Option(help="The network file to write (TOML).", metavar="NETWORK")],
    structure: Annotated[Path | None, typer.Option(help="Nodes, edges and advice to keep.", metavar="FILE")] = None,
    column: Column = None,
    active: Active = None,
    cleared: Cleared = None,
    leave_out: LeaveOut = None,
    unit: Unit = None,
    zone: Zone = None,
    time_format: TimeFormat = None,
    limits: Limits = None,
) -> None:
    """Learn a temporal network from episodes whose causes are known."""
    from gaspath.runner.alarms import learn_alarms

    learnt = learn_alarms(journal, episodes, out, structure=structure, options=_options(context))
    network, count = learnt.network, sum(learnt.episodes.values())
    say(f"{count:,} episodes of {len(network.causes)} causes: {len(network.nodes)} alarms, {len(network.edges)} edges.")
    if learnt.trials:
        rows = [(t.condition, f"{100 * t.accuracy:.1f} %", f"{100 * t.called_unknown:.1f} %") for t in learnt.trials]
        table(("Episodes left out of training", "Right cause", "Called unknown"), rows)
    wrote(out, learnt.notes)


@alarms.command()
def explain(
    context: typer.Context,
    journal: Files,
    out: Folder,
    network: Annotated[str | None, typer.Option(help="A network, learnt or written.", metavar="FILE")] = None,
    episodes: Annotated[
        Path | None, typer.Option(help="A table with columns start and end.", metavar="WINDOWS")
    ] = None,
    trip: Annotated[
        list[str] | None, typer.Option(help="An alarm that marks a trip; * matches anything.", metavar="PATTERN")
    ] = None,
    flood: Annotated[int, typer.Option(help="More alarms than this in ten minutes are a flood.")] = 10,
    signals: Annotated[
        Path | None, typer.Option(help="Process signals to draw around each episode.", metavar="EXPORT")
    ] = None,
    column: Column = None,
    active: Active = None,
    cleared: Cleared = None,
    leave_out: LeaveOut = None,
    unit: Unit = None,
    zone: Zone = None,
    time_format: TimeFormat = None,
    limits: Limits = None,
) -> None:
    """Find the floods and trips, and say what started each."""
    from gaspath.report.alarm_pages import percent
    from gaspath.report.local_time import minute
    from gaspath.runner.alarms import explain_alarms

    for log, folder, options in _each_unit(journal, out, context):
        result = explain_alarms(
            log, network, episodes, folder, trips=trip or (), flood=flood, signals=signals, options=options
        )
        rows = [
            (
                minute(told.first_time, log.zone),
                len(told.episode.on),
                ", ".join(told.first_out[:3]) + ", ..." * (len(told.first_out) > 3),
            )
            + ((f"{told.cause} ({percent(told.causes[told.cause])})",) if network else ())
            for told in result.episodes[-_SHOWN:]
        ]
        if rows:
            say(
                f"Episodes: {len(result.episodes):,}."
                + (f" The last {_SHOWN}:" if len(result.episodes) > _SHOWN else "")
            )
            table((f"First alarm ({log.zone})", "Alarms", "First out", "Cause")[: len(rows[0])], rows)
        else:
            say("No flood or trip was found. Name trips with --trip, lower --flood, or give --episodes.")
        wrote(folder / "report.html", result.notes)


@alarms.command()
def ask(
    network: NetworkName,
    evidence: Annotated[list[str] | None, typer.Argument(help="EVENT=SECONDS on any clock, or NODE=STATE.")] = None,
    now: Annotated[float | None, typer.Option(help="On the same clock: no other alarm has come by then.")] = None,
) -> None:
    """Put a question to a network, as in: gaspath alarms ask drum FWF=0 DRL=90"""
    from gaspath.report.alarm_pages import percent
    from gaspath.report.alarm_plots import duration
    from gaspath.runner.alarms import ask_network

    given = {name: _number_or_text(value) for name, value in pairs(evidence, "EVENT=SECONDS").items()}
    answer = ask_network(network, given, now)
    say(f"Most likely cause: {next(iter(answer.causes))}. {answer.advice}".strip(), "bold")
    rows = [(cause, f"{p:.3f}", "yes" if cause in answer.shortlist else "") for cause, p in answer.causes.items()]
    table(("Cause", "Probability", "Fits the order"), rows[:_SHOWN])
    for event, probability, earliest, latest in answer.expected_next:
        say(f"Expect {event} in {duration(earliest)} to {duration(latest)} ({percent(probability)}).")
    if len(answer.states) <= _SHOWN:
        states = [
            (node, ", ".join(f"{state} {p:.3f}" for state, p in row.items())) for node, row in answer.states.items()
        ]
        table(("Node", "States"), states)


@alarms.command()
def export(
    network: NetworkName,
    out: Annotated[Path, typer.Option(help="A name that ends in .bif, .net or .xmlbif.", metavar="FILE")],
) -> None:
    """Save a network for other Bayesian network programs. Needs the extra bif."""
    from gaspath.runner.alarms import export_network

    export_network(network, out)
    wrote(out)


def _options(context: typer.Context) -> "JournalOptions":
    """The reading options that three commands share."""
    from gaspath.io.alarms.journal.reader import JournalOptions

    given = context.params
    lists = {name: tuple(given[name] or ()) for name in ("active", "cleared", "leave_out")}
    return JournalOptions(
        pairs(given["column"], "--column ROLE=NAME"),
        unit=given["unit"],
        zone=given["zone"],
        time_format=given["time_format"],
        limits=given["limits"],
        **lists,
    )


def _each_unit(
    files: list[Path], out: Path, context: typer.Context
) -> Iterator[tuple["Journal", Path, "JournalOptions"]]:
    from dataclasses import replace

    from gaspath.runner.alarms import read_alarms, unit_folders

    options = _options(context)
    journals = read_alarms(files, options)
    for (unit, journal), folder in zip(journals.items(), unit_folders(list(journals), out), strict=True):
        if unit:
            say(f"Unit {unit}", "bold")
        yield journal, folder, replace(options, unit=unit or None)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
