"""Sends a fleet's events from a thread of its own, so that a slow receiver holds up no poll."""

import logging
from contextlib import suppress
from threading import Event, Thread

from gaspath.live.delivery import Delivery, Dispatcher, Outbox
from gaspath.live.store.session import StoreUnavailableError

_IDLE_SECONDS = 0.5


class Courier:
    """A `Deliverer` that only takes note of an outbox, and says how its last delivery went."""

    def __init__(self, dispatcher: Dispatcher, stop: Event) -> None:
        self._dispatcher, self._stop = dispatcher, stop
        self._waiting: dict[Outbox, None] = {}  # in order, and each once
        self._troubles: dict[Outbox, list[str]] = {}
        Thread(target=self._run, name="courier", daemon=True).start()

    def deliver(self, outbox: Outbox, stop: Event) -> Delivery:
        """No event counts as unsent: for that a watcher would poll sooner, and a whole fleet must not."""
        if outbox.unsent():
            self._waiting[outbox] = None
        return Delivery(0, self._troubles.pop(outbox, []))

    def _run(self) -> None:
        while not self._stop.wait(_IDLE_SECONDS):
            for outbox in list(self._waiting):
                del self._waiting[outbox]
                try:
                    with suppress(StoreUnavailableError):  # which the unit's status tells
                        if troubles := self._dispatcher.deliver(outbox, self._stop).troubles:
                            self._troubles[outbox] = troubles
                except Exception:
                    logging.getLogger("gaspath").exception("An event could not be sent")
