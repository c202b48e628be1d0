"""`gaspath serve`."""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gaspath.cli.live_options import Every, LookBack, Silence, Wait, Webhook, stamp_log, timing_from
from gaspath.cli.options import Method
from gaspath.cli.stopping import run_until_stopped
from gaspath.cli.terminal import say

app = typer.Typer()
_M_ARENA_MAX = -8  # of glibc's mallopt


def _share_one_heap() -> None:
    """glibc gives each thread a heap that keeps up to 64 MB once it has been used. Ours take turns, and can share."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


@app.command()
def serve(
    folder: Annotated[Path, typer.Argument(help="Holds one sub-folder for each unit, with its unit.toml.")],
    port: Annotated[int, typer.Option(help="The port to listen on; 0 takes a free one.")] = 8350,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs GASPATH_PASSWORD.")
    ] = "127.0.0.1",
    store: Annotated[
        str | None, typer.Option(help="A PostgreSQL or SQLite URL.", show_default="SQLite in FOLDER/.gaspath")
    ] = None,
    webhook: Webhook = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name by which browsers reach the pages.", metavar="NAME")
    ] = None,
    user_header: Annotated[
        str | None, typer.Option(help="The header in which a reverse proxy names the user.", metavar="NAME")
    ] = None,
    method: Method = "tracker",
    every: Every = None,
    wait: Wait = None,
    silence: Silence = None,
    look_back: LookBack = None,
) -> None:
    """Follow every unit under a folder, and work its findings in a browser."""
    _share_one_heap()
    from gaspath.web import serve as runner

    stamp_log()
    run = partial(
        runner.serve,
        folder,
        port=port,
        host=host,
        store=store,
        webhook=webhook,
        method=method,
        timing=timing_from(every, wait, silence, look_back),
        allowed_hosts=allow_host or (),
        user_header=user_header,
        ready=lambda address: say(f"The inbox is at {address}", "bold"),
    )
    run_until_stopped(lambda stop: run(stop=stop), lambda: None, is_endless=True)
