"""Says why a first run is slow."""

import logging
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from numba.core import event


@cache
def _say_once() -> None:
    logging.getLogger("gaspath").info("Compiling for this computer. Only the first run takes this extra minute.")


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        _say_once()

    def on_end(self, _: Any) -> None:
        pass


def compile_notice() -> AbstractContextManager[object]:
    """Within this block, log one line if Numba has to compile anything."""
    return event.install_listener("numba:compile", _CompileListener())  # type: ignore[no-any-return]
