"""Empties a unit's outbox: in order, no faster than the receiver allows, and past any event that it will never take."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from threading import Event, Lock
from time import monotonic
from typing import NamedTuple, Protocol

from gaspath.domain.errors import GaspathError

INTERVAL_SECONDS = 1.0  # Slack's limit for a webhook
_DOUBT_SECONDS = 600  # before an event is offered again to an address that seems to be wrong
_LONGEST_WAIT = timedelta(days=1)  # a receiver that asks for more has a wrong clock


class Alert(NamedTuple):
    id: str
    body: str  # JSON


class DeliveryError(GaspathError):
    """The receiver did not take an event. It may do so later, and no sooner than after `wait` if that is given."""

    def __init__(self, text: str, wait: timedelta | None = None) -> None:
        super().__init__(text)
        self.wait = wait


class EventRefusedError(DeliveryError):
    """The receiver will never take this event."""


class AddressRefusedError(DeliveryError):
    """A lasting refusal that is more likely of the address or token, and so of every event, than of this one."""


def refusal_for(status: int) -> type[DeliveryError]:
    """What an HTTP status says of an event that was not taken."""
    if status in (401, 403, 404, 405, 407, 410):
        return AddressRefusedError
    return EventRefusedError if 400 <= status < 500 and status not in (408, 423, 425, 429) else DeliveryError


class Receiver(Protocol):
    def post(self, event: Alert) -> None:
        """Raises a DeliveryError unless the event was taken."""


class Outbox(Protocol):
    def unsent(self) -> list[Alert]: ...
    def mark_sent(self, event: Alert) -> None: ...
    def set_aside(self, event: Alert, cause: str) -> None: ...
    def defer(self, event: Alert, until: datetime) -> None: ...
    def deferred_until(self) -> datetime | None: ...


class Delivery(NamedTuple):
    unsent: int
    troubles: list[str]  # sentences for the log


class Deliverer(Protocol):
    def deliver(self, outbox: Outbox, stop: Event) -> Delivery: ...


@dataclass
class Dispatcher:
    """Units that post to one address share one of these, and so its pace."""

    receiver: Receiver
    _last: float = -math.inf  # when the last post ended
    _doubted: dict[str, tuple[float, str]] = field(default_factory=dict)  # when and why, by the event's id
    _turn: Lock = field(default_factory=Lock)

    def deliver(self, outbox: Outbox, stop: Event) -> Delivery:
        """Events keep their order, so that a finding never closes before it opens.

        Where the address itself is refused, events are kept for a mended one. Only once a later event is taken is it
        plain that the refusal was of the event, which then has a last try.
        """
        waiting = outbox.unsent()
        if waiting and (until := outbox.deferred_until()) and until > datetime.now(UTC):
            return Delivery(len(waiting), [f"The receiver asked for no event before {until:%Y-%m-%d %H:%M:%S} UTC."])
        troubles, passed, is_sound = list[str](), list[Alert](), False
        while waiting:
            event = waiting[0]
            if not is_sound and monotonic() - self._doubted.get(event.id, (-math.inf, ""))[0] < _DOUBT_SECONDS:
                passed.append(waiting.pop(0))
                continue
            try:
                if not self._post(event, stop):
                    break
            except (EventRefusedError, AddressRefusedError) as error:
                if isinstance(error, AddressRefusedError) and not is_sound:
                    self._doubted[event.id] = monotonic(), str(error)
                    continue
                outbox.set_aside(waiting.pop(0), str(error))
                troubles.append(f"{error}. Event {event.id} is set aside.")
            except DeliveryError as error:
                if error.wait:
                    outbox.defer(event, datetime.now(UTC) + min(error.wait, _LONGEST_WAIT))
                troubles.append(f"{str(error).rstrip('.')}. It will be sent again.")
                return Delivery(len(passed) + len(waiting), troubles)
            else:
                outbox.mark_sent(event)
                waiting, passed, is_sound = passed + waiting[1:], [], True
            self._doubted.pop(event.id, None)
        if passed:
            troubles.append(f"{self._doubted[passed[-1].id][1]}. Check the address and token; the events are kept.")
        return Delivery(len(passed) + len(waiting), troubles)

    def _post(self, event: Alert, stop: Event) -> bool:
        """False if the watcher was stopped first."""
        with self._turn:
            if stop.wait(max(0.0, self._last + INTERVAL_SECONDS - monotonic())):
                return False
            try:
                self.receiver.post(event)
            finally:
                self._last = monotonic()
        return True
