"""The discrete logic round Rowen's model: start and stop, the transfer to premixed burning, and the trips."""

from typing import NamedTuple

from gaspath.domain.kernel import kernel
from gaspath.engine.rowen.blocks import (
    RUNNING,
    SELF_SUSTAINING_SPEED,
    STARTING,
    STOPPED,
    RowenInputs,
    RowenMachine,
    RowenState,
    Switches,
    blowout_margin,
)

PROTECTIONS = ("flame_loss", "overspeed", "underspeed", "overtemperature", "reverse_power")
_FLAME_LOSS, _OVERSPEED, _UNDERSPEED, _OVERTEMPERATURE, _REVERSE_POWER = range(len(PROTECTIONS))
NO_TRIP = -1


class ProtectionState(NamedTuple):
    lean_for: float  # seconds in a row below the blowout limit
    motoring_for: float  # and with reverse power
    trip: int  # an index of PROTECTIONS, or NO_TRIP


@kernel
def next_switches(machine: RowenMachine, switches: Switches, speed: float, power: float, run: bool) -> Switches:
    """`run` is whether the machine is asked to run and has not tripped."""
    if not run:
        return Switches(STOPPED, False)
    if switches.mode != RUNNING:
        return Switches(RUNNING if speed >= SELF_SUSTAINING_SPEED else STARTING, False)
    return Switches(RUNNING, power >= (machine.premix_below if switches.premixed else machine.premix_above))


@kernel
def protect(
    machine: RowenMachine, state: RowenState, inputs: RowenInputs, power: float, before: ProtectionState, step: float
) -> ProtectionState:
    """The protection after a step of so many seconds, which ended in this state."""
    lean_for = before.lean_for + step if blowout_margin(machine, state, inputs) < 0 else 0.0
    motoring_for = before.motoring_for + step if power < machine.reverse_power else 0.0
    trip = NO_TRIP
    if lean_for > machine.blowout_time:
        trip = _FLAME_LOSS
    elif state.speed > machine.overspeed:
        trip = _OVERSPEED
    elif state.speed < machine.underspeed:
        trip = _UNDERSPEED
    elif state.thermocouple > machine.exhaust_limit + machine.overtemperature_gap:
        trip = _OVERTEMPERATURE
    elif motoring_for > machine.reverse_power_time:
        trip = _REVERSE_POWER
    return ProtectionState(lean_for, motoring_for, trip)
