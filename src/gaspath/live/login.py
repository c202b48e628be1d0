"""A refused login is never tried again, since a few wrong passwords lock a domain account."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Event, Lock

from gaspath.domain.errors import InputError

_FIRST_TRY_SECONDS = 5.0  # within which a server that is going to refuse has done so


class LoginRefusedError(InputError):
    """A server refused the password or token."""

    def __init__(self, cause: str, variable: str) -> None:
        super().__init__(cause, variable)

    def __str__(self) -> str:
        cause, variable = self.args
        return (
            f"{cause.rstrip('.')}. The login is not tried again, so that the account is not locked. "
            f"Check the user and {variable}, and start gaspath again."
        )


class Login:
    """Secrets come from the environment, which does not change while a program runs. So a refusal is final."""

    def __init__(self) -> None:
        self._refusal: LoginRefusedError | None = None
        self._first, self._tried = Lock(), Event()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        if not self._first.acquire(blocking=False):  # units that share a login wait to see how its first try goes
            self._tried.wait(_FIRST_TRY_SECONDS)
        if self._refusal:
            raise LoginRefusedError(*self._refusal.args)
        try:
            yield
        except LoginRefusedError as error:
            self._refusal = error
            raise
        finally:
            self._tried.set()


@cache
def shared_login(account: str, address: str) -> Login:
    """One for all units that use this account there, or a fleet would try a wrong password once for each."""
    return Login()
