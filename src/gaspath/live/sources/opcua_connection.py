"""Opens a session with an OPC UA server, and says why where it cannot."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gaspath.domain.errors import InputError, MissingExtraError
from gaspath.io.wording import quoted
from gaspath.live.address import parse_address
from gaspath.live.login import LoginRefusedError
from gaspath.live.secrets import KEY_PASSWORD, SOURCE_PASSWORD, describe, public, secret
from gaspath.live.sources.feed import SourceUnavailableError
from gaspath.live.sources.kinds import OpcUaSource

try:
    from anyio.from_thread import BlockingPortal, start_blocking_portal
    from asyncua import Client, ua
    from asyncua.crypto import security_policies, uacrypto
    from cryptography import x509
except ImportError:
    raise MissingExtraError("OPC UA", "opcua") from None

__all__ = ["BlockingPortal", "check_options", "connect", "ua"]

POLICIES = {
    "Basic256Sha256": security_policies.SecurityPolicyBasic256Sha256,
    "Aes128Sha256RsaOaep": security_policies.SecurityPolicyAes128Sha256RsaOaep,
    "Aes256Sha256RsaPss": security_policies.SecurityPolicyAes256Sha256RsaPss,
}
_LOGIN_REFUSALS = ("BadUserAccessDenied", "BadIdentityToken")
# A server answers an untrusted client with the first of these, and does not say which check failed.
_CHANNEL_REFUSALS = ("BadSecurityChecksFailed", "BadCertificate", "BadSecurityPolicyRejected", "BadSecurityMode")


@contextmanager
def connect(options: OpcUaSource) -> Iterator[tuple[BlockingPortal, Any]]:
    """A client, and the portal that runs its coroutines.

    Their event loop has a thread of its own, so the caller may be inside another, as in Jupyter.
    """
    logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)  # its own log can quote requests; we report failures
    name = public(options.url)
    with start_blocking_portal() as portal:
        client = portal.call(_client, options)
        try:
            portal.call(client.connect)
        except (OSError, AssertionError, ua.UaError) as error:
            raise _refusal(name, error, options) from None
        try:
            yield portal, client
        except (OSError, ua.UaError) as error:
            raise SourceUnavailableError(_failure(name, error, options)) from None
        finally:
            portal.call(client.disconnect)


def _refusal(name: str, error: Exception, options: OpcUaSource) -> Exception:
    status = type(error).__name__
    if status.startswith(_LOGIN_REFUSALS):
        if options.user:
            return LoginRefusedError(f"{name} refused the login ({status})", options.variable(SOURCE_PASSWORD))
        return InputError(f"{name} wants a login ({status}). Give --user, and set {options.variable(SOURCE_PASSWORD)}.")
    # asyncua fails an assertion where the refusal comes in place of the channel's answer.
    if status.startswith(_CHANNEL_REFUSALS) or isinstance(error, AssertionError):
        cause = f"{name} refused the secure channel" + ("" if isinstance(error, AssertionError) else f" ({status})")
        if not options.certificate:
            return InputError(f"{cause}. Give --certificate, --private-key and --server-certificate.")
        return InputError(
            f"{cause}. Most likely it does not trust {options.certificate} yet: on the server, move that certificate "
            "from the rejected to the trusted ones. Else check --server-certificate, --policy and both clocks."
        )
    if isinstance(error, TimeoutError) and options.certificate:  # it cannot decrypt what is meant for another's key
        cure = f"If it is running, check that {options.server_certificate} is its present certificate."
        return SourceUnavailableError(f"{_failure(name, error, options)}. {cure}")
    return SourceUnavailableError(_failure(name, error, options))


def _failure(name: str, error: Exception, options: OpcUaSource) -> str:
    if isinstance(error, TimeoutError):
        return f"{name} did not answer within {options.timeout.total_seconds():g} s (--timeout)"
    return f"{name}: {describe(error)}"


async def _client(options: OpcUaSource) -> Any:
    seconds = options.timeout.total_seconds()
    client = Client(options.url.strip(), timeout=seconds, watchdog_intervall=seconds)
    client.name = client.description = "gaspath"
    if options.user:
        client.set_user(options.user)
        client.set_password(secret(options.variable(SOURCE_PASSWORD)))
    if options.certificate:
        try:
            await _secure(client, options)
        except (OSError, ValueError, TypeError, IndexError, x509.ExtensionNotFound) as error:
            raise InputError(
                f"The OPC UA certificates cannot be used: {describe(error)}. Each must be a .der or .pem file, "
                "ours must name its application's URI, and the password of a locked key goes in "
                f"{options.variable(KEY_PASSWORD)}."
            ) from None
    return client


async def _secure(client: Any, options: OpcUaSource) -> None:
    # A server refuses a client that calls itself anything but what its certificate says.
    ours = await uacrypto.load_certificate(str(options.certificate))
    names = ours.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    client.application_uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    await client.set_security(
        POLICIES[options.policy],
        str(options.certificate),
        str(options.private_key),
        secret(options.variable(KEY_PASSWORD)),
        str(options.server_certificate),
        ua.MessageSecurityMode.SignAndEncrypt,
    )


def check_options(options: OpcUaSource) -> None:
    variable = options.variable(SOURCE_PASSWORD)
    parts = parse_address(options.url, "opc.tcp://HOST:PORT", variable)
    if parts.user is not None or parts.query:
        raise InputError(f"Leave the user and password out of the address. Give --user, and set {variable}.")
    if not (parts.host and parts.port):
        raise InputError("Write the server's address as opc.tcp://HOST:PORT.")
    files = (options.certificate, options.private_key, options.server_certificate)
    if any(files) and not all(files):
        raise InputError("An encrypted OPC UA channel needs --certificate, --private-key and --server-certificate.")
    if options.policy not in POLICIES:
        raise InputError(f"{quoted(options.policy)} is not a security policy. Choose from {', '.join(POLICIES)}.")
    if options.user and not secret(variable):
        raise InputError(f"Set {variable} to the password of the OPC UA user.")
    if options.user and not (options.certificate or options.allow_unencrypted_password):
        raise InputError(
            "Without certificates the password could be read on the network. "
            "Give --certificate, --private-key and --server-certificate, or else --allow-unencrypted-password."
        )
