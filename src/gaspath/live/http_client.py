"""An HTTP client that verifies certificates, and sends nothing to a host that the user did not name."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.util import Retry

from gaspath.domain.errors import InputError
from gaspath.io.source import PathName
from gaspath.live.secrets import secret


class HttpClient(requests.Session):
    """Trusts the operating system's authorities or, if one is given, only those in a .pem or .der file."""

    def __init__(self, ca_file: PathName | None = None, retry: Retry | None = None) -> None:
        super().__init__()
        self.headers["User-Agent"] = "gaspath"
        self.auth = lambda request: request  # else requests would send a login that it finds in ~/.netrc
        adapter = _Verifying(ca_file, retry)
        self.mount("https://", adapter)
        self.mount("http://", adapter)

    def get_redirect_target(self, resp: requests.Response) -> None:
        """A redirect is never followed: it would drop a body, and could carry a secret to another host."""


class _Verifying(HTTPAdapter):
    def __init__(self, ca_file: PathName | None, retry: Retry | None) -> None:
        self._authorities, self._is_own = _authorities(ca_file), ca_file is not None
        super().__init__(max_retries=retry or 0)

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, self._is_own or verify, cert)
        return host, {**pool, "ssl_context": self._authorities}

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        if not self._is_own and verify is not True:  # adds those of REQUESTS_CA_BUNDLE, anew for each connection
            super().cert_verify(conn, url, verify, cert)


def _authorities(ca_file: PathName | None) -> ssl.SSLContext:
    try:
        return _context(None if ca_file is None else Path(ca_file).read_bytes(), ssl.get_default_verify_paths())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{ca_file}: no certificate can be read from this ({getattr(error, 'strerror', error)}). "
            "Give the authority's certificate as a .pem, .cer or .der file."
        ) from None


@cache
def _context(certificates: bytes | None, system: ssl.DefaultVerifyPaths) -> ssl.SSLContext:
    """One for all units that trust the same authorities, since the system's take a megabyte."""
    if certificates == b"":
        raise ValueError("it is empty")
    is_pem = certificates is not None and b"-----BEGIN" in certificates
    context = ssl.create_default_context(
        cadata=certificates.decode("ascii", "ignore") if certificates and is_pem else certificates
    )
    if certificates is None:
        context.load_verify_locations(DEFAULT_CA_BUNDLE_PATH)  # the public authorities, which macOS's Python lacks
    # A plant's file may hold an intermediate authority or the server's own certificate, and these often lack the
    # extensions that Python 3.13 began to insist on. Signatures, dates and the host's name are checked all the same.
    context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
    return context


def bearer(variable: str) -> dict[str, str]:
    """The header for the token in an environment variable; none if that is not set."""
    token = (secret(variable) or "").strip()
    if not is_printable_ascii(token):
        raise InputError(f"{variable} must hold the token alone, without spaces.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def is_printable_ascii(text: str) -> bool:
    return all("!" <= character <= "~" for character in text)


def root_cause(error: BaseException) -> BaseException:
    """The system's own error. Those that requests wraps it in quote the whole address."""
    while (cause := error.__cause__ or error.__context__) is not None:
        error = cause
    return error


@contextmanager
def unlogged() -> Iterator[None]:
    """urllib3 logs each request's path and query, which are a chat's secret."""
    loggers, mute = [logging.getLogger(f"urllib3.{name}") for name in ("connection", "connectionpool")], _Mute()
    for logger in loggers:
        logger.addFilter(mute)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(mute)


class _Mute(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        return False
