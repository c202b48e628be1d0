"""The kinds of live source: what each is told, and which address belongs to which.

The commands make their options from the fields here, so this module imports nothing heavy.
"""

# ruff: noqa: RUF009 (`_option` makes a field, and no default value)

import os
from dataclasses import MISSING, dataclass, field, fields
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, get_args

from gaspath.domain.errors import InputError
from gaspath.live.address import holds_login
from gaspath.live.login import Login, shared_login
from gaspath.live.secrets import SOURCE_PASSWORD, public

if TYPE_CHECKING:
    from gaspath.io.unit_file.reader import UnitFile
    from gaspath.live.sources.feed import Feed

_USER = f"The password goes in {SOURCE_PASSWORD}."
_UNENCRYPTED = "Send the password without a secure channel."
_TIMEOUT = "How long to wait for the server's next answer."


def _option(text: str, default: Any = MISSING) -> Any:
    """A field that is also an option of the commands, with this help."""
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class _Server:
    """With `account="A"`, the secrets are in GASPATH_SOURCE_PASSWORD_A and the like, and not in the plain variables."""

    url: str = field(repr=False)
    account: str = field(default="", kw_only=True, repr=False)

    def variable(self, plain: str) -> str:
        """The environment variable that holds one of this source's secrets."""
        return f"{plain}_{self.account}" if self.account else plain

    def login(self) -> Login:
        return shared_login(self.account, self.url) if self.account else Login()


@dataclass(frozen=True)
class SqlSource(_Server):
    """A SELECT whose result is laid out like an export, wide or long. The password is in GASPATH_SOURCE_PASSWORD."""

    title: ClassVar = "SQL"
    schemes: ClassVar[tuple[str, ...]] = ()  # any that no other kind has

    query: str = _option("A SELECT, or a .sql file that holds one. It may say where its time bound goes: {since}.")
    timeout: timedelta = _option(_TIMEOUT, timedelta(minutes=1))

    def open(self, unit_file: "UnitFile", wait: int) -> "Feed":
        from gaspath.live.sources.sql import Query

        return Query(self, unit_file, wait)


@dataclass(frozen=True)
class OpcUaSource(_Server):
    """An OPC UA server. The user's password is in GASPATH_SOURCE_PASSWORD, the key's in GASPATH_KEY_PASSWORD."""

    title: ClassVar = "OPC UA"
    schemes: ClassVar = ("opc.tcp",)

    node_prefix: str = _option('Goes before each column to make a node id, as "ns=2;s=GT1.".', "")
    user: str | None = _option(_USER, None)
    certificate: str | PathLike[str] | None = _option("This client's certificate.", None)
    private_key: str | PathLike[str] | None = _option("Its key; a password goes in GASPATH_KEY_PASSWORD.", None)
    server_certificate: str | PathLike[str] | None = _option("The only server certificate to trust.", None)
    policy: str = _option("The security policy, with certificates.", "Basic256Sha256")
    allow_unencrypted_password: bool = _option(_UNENCRYPTED, False)
    timeout: timedelta = _option(_TIMEOUT, timedelta(minutes=1))

    def open(self, unit_file: "UnitFile", wait: int) -> "Feed":
        from gaspath.live.sources.opcua import OpcUaServer
        from gaspath.live.sources.tags import TagFeed

        return TagFeed.of(OpcUaServer(self, unit_file.columns), unit_file, self.login())


@dataclass(frozen=True)
class PiSource(_Server):
    """A PI Web API server, as "https://HOST/piwebapi".

    The user's password is in GASPATH_SOURCE_PASSWORD; or a bearer token is in GASPATH_SOURCE_TOKEN.
    """

    title: ClassVar = "PI"
    schemes: ClassVar = ("https", "http")

    data_server: str | None = _option("The Data Archive's name, if the Web API serves several.", None)
    tag_prefix: str = _option('Goes before each column to make a tag, as "GT1.".', "")
    user: str | None = _option(_USER, None)
    kerberos: bool = _option("Log in with your Windows session or Kerberos ticket.", False)
    ca_file: str | PathLike[str] | None = _option("The certificate of the only authority to trust.", None)
    allow_unencrypted_password: bool = _option(_UNENCRYPTED, False)
    timeout: timedelta = _option(_TIMEOUT, timedelta(minutes=1))

    def open(self, unit_file: "UnitFile", wait: int) -> "Feed":
        from gaspath.live.sources.pi import PiServer
        from gaspath.live.sources.tags import TagFeed

        return TagFeed.of(PiServer(self, unit_file.columns, unit_file.state_columns), unit_file, self.login())


ServerSource: TypeAlias = SqlSource | OpcUaSource | PiSource
LiveSource: TypeAlias = str | PathLike[str] | ServerSource
KINDS: tuple[type[ServerSource], ...] = get_args(ServerSource)


def source_at(address: str, **options: Any) -> LiveSource:
    """The source that an address names. `options` are fields of its kind, as a command's options give them."""
    scheme, is_url, _ = address.strip().lower().partition("://")
    kind = next((kind for kind in KINDS if scheme in kind.schemes), SqlSource) if is_url or "query" in options else None
    for name in options.keys() - {option.name for option in (fields(kind) if kind else ())}:
        owners = [other for other in KINDS if name in {option.name for option in fields(other)}]
        forms = " or ".join(f"{other.schemes[0]}://HOST" if other.schemes else "a database URL" for other in owners)
        raise InputError(f"--{name.replace('_', '-')} does not apply to this source. It is for {forms or 'none'}.")
    if kind is None:
        if holds_login(address) and not os.path.exists(address):  # noqa: PTH110, which raises for a long name
            raise InputError("The source is neither a file nor a URL. It is not shown, as it may hold a password.")
        return address
    if kind is SqlSource:
        if "query" not in options:
            raise InputError(f"{public(address)}: a database needs a query. Give --query, or in a unit file, query.")
        if options["query"].lower().endswith(".sql"):
            from gaspath.io.tables.text import read_text

            options["query"] = read_text(Path(options["query"]))
    return kind(address, **options)
