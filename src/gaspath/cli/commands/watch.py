"""`gaspath watch`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gaspath.cli.live_options import Every, LookBack, Silence, Wait, Webhook, stamp_log, timing_from
from gaspath.cli.options import Method
from gaspath.cli.source_options import SERVERS, with_source_options
from gaspath.cli.stopping import run_until_stopped
from gaspath.cli.terminal import say
from gaspath.domain.errors import InputError
from gaspath.live.sources.kinds import source_at

app = typer.Typer()


@app.command()
@with_source_options()
def watch(
    unit: Annotated[Path, typer.Option(help="The unit file.")],
    out: Annotated[Path, typer.Option(help="The folder for the report, the tables and the default store.")],
    source: Annotated[
        str | None, typer.Option(help=f"A file, a folder, {SERVERS}.", show_default="the unit file's, or its folder")
    ] = None,
    store: Annotated[
        str | None, typer.Option(help="A PostgreSQL or SQLite URL.", show_default="SQLite in --out")
    ] = None,
    webhook: Webhook = None,
    once: Annotated[bool, typer.Option("--once", help="Take what is new, refresh the files and exit.")] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Set the stored history aside and begin again.")] = False,
    reread: Annotated[bool, typer.Option("--reread", help="Read all of the source again, for old rows.")] = False,
    method: Method = "tracker",
    every: Every = None,
    wait: Wait = None,
    silence: Silence = None,
    look_back: LookBack = None,
    **options: Any,
) -> None:
    """Follow a unit live, from a growing file or folder, PI, OPC UA or a SQL query."""
    from gaspath.live import watch as runner
    from gaspath.runner.leftovers import remove_leftovers

    stamp_log()
    if options and source is None:
        raise InputError(
            f"--{next(iter(options)).replace('_', '-')} needs --source. Or put both in the unit file's [source]."
        )
    follow = partial(
        runner.watch,
        None if source is None else source_at(source, **options),
        unit,
        out,
        once=once,
        store=store,
        webhook=webhook,
        method=method,
        timing=timing_from(every, wait, silence, look_back),
        restart=restart,
        reread=reread,
    )
    result = run_until_stopped(lambda stop: follow(stop=stop), lambda: remove_leftovers(out), is_endless=not once)
    say(f"{result.standing.rows_diagnosed:,} rows diagnosed; open findings: {len(result.open_findings)}.")
    if result.unsent:
        say(f"{result.unsent} events are waiting for the webhook, and will be sent by the next run.", "warn")
    say(f"Report: {out / 'report.html'}", "bold")
    if once and result.troubles:
        raise InputError("\n".join(result.troubles))
