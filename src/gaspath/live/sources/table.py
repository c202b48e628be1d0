"""The `[source]` table of a unit file: where the unit's rows come from, and how they are timed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, fields, replace
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from pydantic import TypeAdapter, ValidationError

from gaspath.domain.errors import InputError
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.unit_file.schema import Seconds
from gaspath.io.wording import quoted, suggestion
from gaspath.live.address import parse_address, split_address
from gaspath.live.secrets import SOURCE_PASSWORD, account_name, secret
from gaspath.live.sources.kinds import KINDS, LiveSource, ServerSource, SqlSource, source_at
from gaspath.live.timing import WatchTiming

_OPTIONS = {option.name: option for kind in KINDS for option in fields(kind) if option.metadata}
_TIMES = [option.name for option in fields(WatchTiming)]
_SECONDS: TypeAdapter[float] = TypeAdapter(Seconds)
# Of a database's URL. Others, such as PostgreSQL's `host`, could send the password past the host that it is bound to.
_URL_OPTIONS = (
    "charset", "connect_timeout", "driver", "encrypt", "options", "service_name", "sslmode", "sslrootcert",
    "trusted_connection", "trustservercertificate",
)  # fmt: skip


def source_of(unit_file: UnitFile) -> LiveSource:
    """What the table names, or else the unit file's own folder. Paths start from that folder."""
    folder, given = unit_file.path.absolute().parent, dict(unit_file.keys.source)
    with _in_table(unit_file):
        address = _text("address", given.pop("address", "."))
        options = {key: _option(key, value, folder) for key, value in given.items() if key not in _TIMES}
        source = source_at(address, **options)
        return _with_own_account(_from_folder(source, folder)) if isinstance(source, ServerSource) else folder / source


def timing_of(unit_file: UnitFile, usual: WatchTiming) -> WatchTiming:
    """The table's times, and the usual ones where it gives none."""
    with _in_table(unit_file):
        times: dict[str, Any] = {key: _span(key, text) for key, text in unit_file.keys.source.items() if key in _TIMES}
        return replace(usual, **times)


@contextmanager
def _in_table(unit_file: UnitFile) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{unit_file.path}: source: {error}") from None


def _option(key: str, value: str | bool, folder: Path) -> object:
    if key not in _OPTIONS:
        raise InputError(f"{quoted(key)} is an unknown key. {suggestion(key, ['address', *_OPTIONS, *_TIMES])}")
    option: Field[Any] = _OPTIONS[key]
    if option.type is timedelta:
        return _span(key, value)
    if option.type is bool:
        if not isinstance(value, bool):
            raise InputError(f"{key} must be true or false, without quotes.")
        return value
    text = _text(key, value)
    is_file = "PathLike" in str(option.type) or (key == "query" and text.lower().endswith(".sql"))
    return str(folder / text) if is_file else text


def _text(key: str, value: str | bool) -> str:
    if isinstance(value, bool):
        raise InputError(f"{key} must be text in quotes.")
    return value


def _span(key: str, value: str | bool) -> timedelta:
    try:
        return timedelta(seconds=_SECONDS.validate_python(value))
    except ValidationError:
        raise InputError(f'{key} must be a time above zero with its unit, such as "5min" or "2h".') from None


def _from_folder(source: ServerSource, folder: Path) -> ServerSource:
    """A SQLite file's path starts from the unit's folder, as all others do."""
    address = split_address(source.url)
    if address is None or not address.is_file:
        return source
    return replace(source, url=f"{address.origin}/{quote((folder / unquote(address.path[1:])).as_posix(), safe='/:')}")


def _with_own_account(source: ServerSource) -> ServerSource:
    """Whoever can edit a unit file can name any host. So it gets only the secrets that are named after that host."""
    address = parse_address(source.url, "SCHEME://HOST", "the environment")
    user = unquote(address.user or "") if isinstance(source, SqlSource) else source.user
    source = replace(source, account=account_name(user, address.host))
    variable = source.variable(SOURCE_PASSWORD)
    if address.password is not None:
        raise InputError(f"a password may not stand in a unit file. Put it in {variable}.")
    for key, value in parse_qsl(address.query):
        if key.lower() not in _URL_OPTIONS or re.search("[;{}]", value):  # which would begin another ODBC option
            raise InputError(f"in a unit file, the address may have only these options: {', '.join(_URL_OPTIONS)}.")
    if address.scheme.startswith("postgres") and "PGPASSWORD" in os.environ and not secret(variable):
        raise InputError(f"PGPASSWORD is set, and would go to any host that a unit file names. Set {variable}.")
    return source
