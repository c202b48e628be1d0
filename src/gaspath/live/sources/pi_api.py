"""Logs in to a PI Web API server and asks it questions. Every request is a GET."""

from typing import Any

import requests
from requests.auth import HTTPBasicAuth
from urllib3.util import Retry

from gaspath.domain.errors import InputError, MissingExtraError
from gaspath.live.address import parse_address
from gaspath.live.http_client import HttpClient, bearer, root_cause
from gaspath.live.login import LoginRefusedError
from gaspath.live.secrets import SOURCE_PASSWORD, SOURCE_TOKEN, describe, secret
from gaspath.live.sources.feed import SourceUnavailableError
from gaspath.live.sources.kinds import PiSource

# The server limits each client's rate with 429, and answers 503 while it starts. An idle connection may have been
# closed, which only the next read shows.
_RETRY = Retry(
    connect=0, read=1, other=0, status=3, status_forcelist=(429, 503), backoff_factor=0.5, retry_after_max=60,
    raise_on_status=False,
)  # fmt: skip


class PiReplyError(SourceUnavailableError):
    """The server answered one request with an error."""

    def __init__(self, server: str, status: int, cause: str) -> None:
        super().__init__(server, status, cause)
        self.status, self.cause = status, f"{status} {cause}".rstrip(". ")

    def __str__(self) -> str:
        return f"{self.args[0]} answered {self.cause}."


class PiWebApi:
    def __init__(self, source: PiSource) -> None:
        self._password_variable, self._token_variable = map(source.variable, (SOURCE_PASSWORD, SOURCE_TOKEN))
        address = parse_address(source.url, "https://HOST/piwebapi", self._password_variable)
        if address.user is not None or address.query:
            raise InputError(
                f"Leave the login and options out of the address. Give --user, and set {self._password_variable}."
            )
        if address.scheme not in PiSource.schemes or not address.host:
            raise InputError("Write the PI Web API's address as https://HOST/piwebapi.")
        self.name = str(address).rstrip("/")
        self._root = address.origin + (address.path.rstrip("/") or "/piwebapi")
        self._source, self._client = source, HttpClient(source.ca_file, _RETRY)
        self._log_in(is_encrypted=address.scheme == "https")

    def _log_in(self, *, is_encrypted: bool) -> None:
        source = self._source
        if source.kerberos and source.user:
            raise InputError("Give either --user or --kerberos, which logs in as whoever runs gaspath.")
        if source.kerberos:
            self._client.auth = _kerberos()
            return
        if source.user:
            if not (password := secret(self._password_variable)):
                raise InputError(f"Set {self._password_variable} to the password of the PI user.")
            self._client.auth = HTTPBasicAuth(source.user.encode(), password.encode())  # text would have to be Latin-1
        else:
            self._client.headers.update(bearer(self._token_variable))
        if (source.user or secret(self._token_variable)) and not (is_encrypted or source.allow_unencrypted_password):
            raise InputError(
                "Over http:// the password or token could be read on the network. "
                "Use https://, or else add --allow-unencrypted-password."
            )

    def close(self) -> None:
        """Close the connections. The next request opens another."""
        self._client.close()

    def get(self, path: str, fields: str, /, **parameters: str | int) -> dict[str, Any]:
        """Of the reply, only `fields` are sent, which makes it much smaller."""
        try:
            reply = self._client.get(
                f"{self._root}/{path}",
                params={**parameters, "selectedFields": f"{fields};WebException"},
                timeout=self._source.timeout.total_seconds(),
            )
        except requests.RequestException as error:
            raise self._unreached(root_cause(error)) from None
        if reply.status_code == 401:
            raise self._refusal(reply.headers.get("WWW-Authenticate", ""))
        try:
            body = reply.json()
        except ValueError:
            body = None
        if not isinstance(body, dict):
            cause = "with a page that is not the PI Web API's. Check the address" if reply.ok else reply.reason
            raise PiReplyError(self.name, reply.status_code, describe(cause))
        # A failure that comes after the headers were sent is reported in the body of a 200.
        if failure := body.get("WebException"):
            raise PiReplyError(self.name, failure.get("StatusCode") or 500, errors_in(failure))
        if reply.status_code != 200 or body.get("Errors"):
            raise PiReplyError(self.name, reply.status_code, errors_in(body))
        return body

    def _unreached(self, cause: BaseException) -> Exception:
        if reason := getattr(cause, "verify_message", None):
            return InputError(
                f"{self.name}: the server's certificate is not trusted ({reason.rstrip('.')}). Use the host's name as "
                "the certificate has it, and give your plant's authority with --ca-file."
            )
        if isinstance(cause, TimeoutError):
            return SourceUnavailableError(f"{self.name}: no answer in time. If it is only slow, raise --timeout.")
        return SourceUnavailableError(f"{self.name}: {describe(cause)}")

    def _refusal(self, offered: str) -> Exception:
        ways = [way for way in ("Basic", "Bearer", "Negotiate") if way.lower() in offered.lower()]
        cause = f"{self.name} refused the login" + (f" (it offers {', '.join(ways)})" if ways else "")
        if self._source.kerberos:  # no password was sent, and the ticket may be renewed
            return InputError(f"{cause}. Check your ticket with klist, and give the server's full host name.")
        if self._source.user or secret(self._token_variable):
            return LoginRefusedError(cause, self._password_variable if self._source.user else self._token_variable)
        return InputError(f"{cause}. Give --user or --kerberos, or set {self._token_variable}.")


def errors_in(reply: dict[str, Any]) -> str:
    """The first of a reply's errors, which are texts, or of a value's, which are {"FieldName", "Message": [texts]}."""
    found: Any = reply.get("Errors") or reply.get("Message") or "without a cause"
    found = found[0] if isinstance(found, list) else found
    return errors_in(found) if isinstance(found, dict) else describe(str(found))


def _kerberos() -> Any:
    try:
        from requests_kerberos import DISABLED, HTTPKerberosAuth
    except ImportError:
        raise MissingExtraError("A Kerberos login", "kerberos") from None
    return HTTPKerberosAuth(mutual_authentication=DISABLED)  # the certificate has shown who the server is
