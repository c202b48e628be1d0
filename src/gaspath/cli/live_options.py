"""What `watch` and `serve` share."""

import logging
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaspath.cli.options import time_span

if TYPE_CHECKING:
    from gaspath.live.timing import WatchTiming


def _timing(text: str, default: str) -> Any:
    return typer.Option(help=text, parser=time_span, metavar="TIME", show_default=default, rich_help_panel="Timing")


Every = Annotated[timedelta | None, _timing("The time between polls.", "1min")]
Wait = Annotated[timedelta | None, _timing("Hold rows this long, for any that come out of order.", "0")]
Silence = Annotated[timedelta | None, _timing('Say "no data" after this long.', "3 rows or polls, at least 15min")]
LookBack = Annotated[timedelta | None, _timing("Ask a server for late rows this far back.", "7d")]
Webhook = Annotated[
    str | None, typer.Option(help="Send alerts here: Teams, Slack, e-mail or a webhook.", envvar="GASPATH_WEBHOOK")
]


def timing_from(every: Every, wait: Wait, silence: Silence, look_back: LookBack) -> "WatchTiming":
    from gaspath.live.timing import WatchTiming

    usual = WatchTiming()
    return WatchTiming(every or usual.every, wait or usual.wait, silence, look_back or usual.look_back)


def stamp_log() -> None:
    """Begin each line of the log with its time."""
    for handler in logging.getLogger("gaspath").handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
