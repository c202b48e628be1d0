"""Who may ask, by which name and from which page; and who is asking."""

import hmac
import ipaddress
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from flask import Request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, SecurityError, Unauthorized
from werkzeug.sansio.utils import host_is_trusted

from gaspath.domain.errors import InputError

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*|\[[\da-f:.]+\]")


@dataclass(frozen=True)
class Access:
    hosts: Sequence[str]  # the names that a request may give; the first is the one to show
    password: str | None = field(default=None, repr=False)
    user_header: str | None = None

    def admit(self, request: Request) -> str | None:
        """The name of whoever has logged in; None where there are no logins. Raises for a request that is refused."""
        host = request.headers.get("Host", "").lower()
        # Werkzeug's check, which Flask would make with TRUSTED_HOSTS, cuts an IPv6 address at its first colon.
        if not (host_is_trusted(host, self.hosts) or host[: host.find("]") + 1] in self.hosts):
            raise SecurityError
        if _is_from_another_site(request):
            raise Forbidden("This request came from another site's page. Open gaspath's own page, and do it there.")
        login = request.authorization
        if self.password and not (login and login.username and _is_same(login.password or "", self.password)):
            raise Unauthorized(
                "Give your own name, which is recorded with what you do, and the server's password.",
                www_authenticate=WWWAuthenticate("basic", {"realm": "gaspath", "charset": "UTF-8"}),
            )
        if self.user_header:
            if not (name := request.headers.get(self.user_header)):
                raise Forbidden(f"The reverse proxy did not say who you are, in the header {self.user_header}.")
            return name.encode("latin-1").decode(errors="replace")  # WSGI gives a header's bytes as Latin-1
        return login.username if login and self.password else None


def host_names(given: str, bound: str, allowed: Sequence[str]) -> list[str]:
    """A request that gives any other name may come from a site that has pointed its own name at this machine."""
    own = [given, bound]
    if ipaddress.ip_address(bound).is_unspecified:
        own = [socket.gethostname()]
        with suppress(OSError):
            name, _, addresses = socket.gethostbyname_ex(own[0])
            own += [name, *addresses]
    for name in allowed:
        if not _HOST_NAME.fullmatch(name.lower()):
            raise InputError(
                f'"{name}" is not a host\'s name. Write it as gaspath.plant.example, without scheme or port.'
            )
    return [name.lower() for name in (*(f"[{name}]" if ":" in name else name for name in own), *_LOOPBACK, *allowed)]


def _is_from_another_site(request: Request) -> bool:
    """By what every browser says of a request. Only a link may be followed from elsewhere, as from an alert."""
    headers, is_reading = request.headers, request.method in ("GET", "HEAD")
    if site := headers.get("Sec-Fetch-Site"):
        is_link = is_reading and (headers.get("Sec-Fetch-Mode"), headers.get("Sec-Fetch-Dest")) == (
            "navigate",
            "document",
        )
        if site not in ("same-origin", "none"):
            return not is_link
    # Browsers send Sec-Fetch-Site only over TLS and to loopback.
    origin = headers.get("Origin") or (None if is_reading else headers.get("Referer"))
    try:
        return origin is not None and urlsplit(origin).netloc.lower() != headers.get("Host", "").lower()
    except ValueError:
        return True


def _is_same(given: str, password: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), password.encode(errors="replace"))
