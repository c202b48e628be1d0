"""Secrets come from the environment, and are kept out of all that is logged, stored or shown."""

import os
import re
from urllib.parse import quote, unquote

from gaspath.live.address import split_address

SOURCE_PASSWORD = "GASPATH_SOURCE_PASSWORD"
SOURCE_TOKEN = "GASPATH_SOURCE_TOKEN"
KEY_PASSWORD = "GASPATH_KEY_PASSWORD"
STORE_PASSWORD = "GASPATH_STORE_PASSWORD"
WEBHOOK_TOKEN = "GASPATH_WEBHOOK_TOKEN"
MAIL_PASSWORD = "GASPATH_MAIL_PASSWORD"
PAGES_PASSWORD = "GASPATH_PASSWORD"
_VARIABLES = (SOURCE_PASSWORD, SOURCE_TOKEN, KEY_PASSWORD, STORE_PASSWORD, WEBHOOK_TOKEN, MAIL_PASSWORD, PAGES_PASSWORD)

_LONGEST_CAUSE = 400  # characters; a server's error can be a whole page
_SHORT_WORD = 3  # letters; blanked only where they stand alone, or little of a message would be left


def secret(variable: str) -> str | None:
    return os.environ.get(variable) or None


def account_name(user: str | None, host: str) -> str:
    """The ending of the variables that hold one user's secrets on one host, such as READER_AT_PI_PLANT_EXAMPLE.

    Dots and hyphens stay distinct, so that a look-alike host has another name.
    """
    name = f"{user}.at.{host}" if user else f"at.{host}"
    return re.sub(r"[^A-Za-z0-9]", lambda mark: {".": "_", "-": "__"}.get(mark[0], "___"), name).upper()


def public(url: str) -> str:
    """What may be shown of an address."""
    return str(split_address(url) or "The address")


def describe(error: BaseException | str, url: str = "") -> str:
    """The first line of another program's error, without any secret of the environment or of this address.

    Drivers quote, escape and cut up what they were given, so the address's secrets are blanked word by word.
    """
    cause = getattr(error, "orig", None) or error  # SQLAlchemy wraps the driver's error, and adds the statement
    text = str(cause).strip() or type(cause).__name__
    address = split_address(url)
    hidden = " ".join(address.hidden) if address else url
    words = set(re.findall(r"[^\W_]+", f"{re.sub('%..', ' ', hidden)} {unquote(hidden)}")) - {"password"}
    values = [value for name, value in os.environ.items() if value and name.startswith(_VARIABLES)]
    words |= {form for value in values for form in (value, quote(value, safe=""))}
    for word in sorted(words, key=len, reverse=True):
        alone = rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
        text = re.sub(alone if len(word) <= _SHORT_WORD else re.escape(word), "***", text, flags=re.IGNORECASE)
    return re.sub(r"\*\*\*(\S*\*\*\*)+", "***", text.partition("\n")[0])[:_LONGEST_CAUSE]
