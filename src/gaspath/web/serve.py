"""Follows a fleet and serves its pages."""

import ipaddress
import logging
import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from gaspath.diagnosis.fold import Method
from gaspath.domain.errors import InputError
from gaspath.io.source import PathName
from gaspath.live.secrets import PAGES_PASSWORD, secret
from gaspath.live.serving.fleet import LiveFleet
from gaspath.live.timing import WatchTiming
from gaspath.runner.compiling import compile_notice
from gaspath.web.access import Access, host_names
from gaspath.web.app import MOST_POSTED_BYTES, create_app

log = logging.getLogger("gaspath")
_THREADS = 16  # most of them wait for a turn or for a replay, and the inbox must still find one free
_TICK_SECONDS = 0.2


def serve(
    folder: PathName,
    *,
    port: int = 8350,
    host: str = "127.0.0.1",
    store: str | None = None,
    webhook: str | None = None,
    method: Method = "tracker",
    timing: WatchTiming | None = None,
    allowed_hosts: Sequence[str] = (),
    user_header: str | None = None,
    stop: Event | None = None,
    ready: Callable[[str], None] | None = None,
) -> None:
    """Follow every unit under a folder, and serve an inbox and the units' pages, until `stop` is set.

    Parameters
    ----------
    folder
        Holds one sub-folder for each unit, with unit.toml, and its data files unless that has a `[source]`.
    port, host
        Where to listen; port 0 takes a free one. Beyond loopback, GASPATH_PASSWORD must be set.
    store
        A PostgreSQL or SQLite URL; by default .gaspath/gaspath.sqlite in the folder.
    webhook, method, timing, stop
        As for `watch`.
    allowed_hosts
        Further names by which browsers reach the pages, such as a reverse proxy's.
    user_header
        The header in which a reverse proxy names the user who has logged in.
    ready
        Called with the pages' address once they answer.
    """
    if method not in ("tracker", "networks"):
        raise InputError(f'The method must be "tracker" or "networks", not {method!r}.')
    password = secret(PAGES_PASSWORD)
    with closing(_listener(host, port, has_password=bool(password))) as listener, compile_notice():
        address, port = listener.getsockname()[:2]
        access = Access(host_names(host, address, allowed_hosts), password, user_header)
        with closing(LiveFleet(Path(folder), store, webhook, method, timing or WatchTiming())) as fleet:
            fleet.start()
            if ready:
                ready(f"http://{access.hosts[0]}:{port}/")
            _answer(create_app(fleet, access), listener, stop or Event())


def _listener(host: str, port: int, *, has_password: bool) -> socket.socket:
    """The address is judged as it will be bound, whatever name it was given by."""
    if not 0 <= port < 2**16:
        raise InputError(f"There is no port {port}. Give one from 1 to 65535.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise InputError(f'"{host}" is not an address of this machine. Give one such as 127.0.0.1.') from None
    family, *_, address = min(found, key=lambda each: each[0])  # IPv4, if the name has both
    if not ipaddress.ip_address(address[0]).is_loopback:
        if not has_password:
            raise InputError(
                f"On {host}, anyone on the network could read and edit the units. Set {PAGES_PASSWORD}; "
                "or leave --host out, and put a reverse proxy with TLS and logins in front."
            )
        log.warning("The pages and their password cross the network unencrypted, unless a reverse proxy adds TLS.")
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Give another --port or --host.") from None


def _answer(app: Flask, listener: socket.socket, stop: Event) -> None:
    """Waitress's own loop cannot be stopped from another thread."""
    channels: dict[int, Any] = {}
    server = create_server(
        app, channels, sockets=[listener], threads=_THREADS, max_request_body_size=MOST_POSTED_BYTES, ident="gaspath"
    )
    try:
        while not stop.is_set():
            wasyncore.loop(_TICK_SECONDS, use_poll=True, map=channels, count=1)
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        wasyncore.close_all(channels)
