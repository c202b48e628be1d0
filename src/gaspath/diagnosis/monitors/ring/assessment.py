"""Puts a fault of the ring into words: what it is, how large, where, and what to inspect."""

from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment
from gaspath.diagnosis.monitors.ring.faults import place_of
from gaspath.diagnosis.monitors.ring.following import SIZE_HOURS
from gaspath.diagnosis.monitors.ring.geometry import TURN, Geometry
from gaspath.diagnosis.monitors.ring.readings import UNCHANGED
from gaspath.diagnosis.monitors.ring.records import STREAK, explains_spread, is_spot
from gaspath.domain.arrays import Records, RecordView
from gaspath.domain.findings import KINDS, Cause, Evidence, Kind, amount, word
from gaspath.domain.signals import label
from gaspath.domain.statistics import row_medians
from gaspath.domain.unit import Unit

FUELS = ("gas", "liquid fuel")
_WORTH_NAMING = 0.1  # the least probability of the other cause, spot or sensor, at which it is named
_SURE_PLACE = 0.3  # in combustor pitches; a streak further from its combustor may be the neighbour's
_STUCK_HOURS = 4  # the fewest from which a faulty thermocouple is called stuck
_DEAD_SHARE = 0.9  # of its hours without a reading, from which it is said to give none
_SPREAD_HOURS = 6  # whose median spread is quoted


class RingContext(NamedTuple):
    unit: Unit
    geometry: Geometry
    columns: tuple[str, ...]
    level: float  # the ring's usual temperature, K
    swirl_correction: float | None  # to add to the filter's angles; None if the data contradicts the chart
    names_fuel: bool  # the unit has two, and the fault has been found on one
    one_fuel: bool  # and is absent on the other
    noise: float  # of an hourly reading, K

    @property
    def signal(self) -> str:
        assert self.unit.ring is not None
        return self.unit.ring.signal

    def in_words(self, size: float) -> str:
        """A difference of temperature, in the plant's unit."""
        return amount(*self.unit.in_plant_units(self.signal, abs(size)))


def assess(context: RingContext, fault: RecordView, window: Records, ended: bool) -> Assessment:
    """`window` holds the fault's last hours. One that has ended is given at its peak, or at its mean if steady."""
    # The peak of a steady fault is only the noise's.
    steady = fault["mean_hours"] and abs(fault["peak_k"] - fault["mean_k"]) < fault["threshold"]
    final_size = fault["mean_k" if steady and not fault["gradual"] else "peak_k"]
    size, probe = float(final_size if ended else fault["size_k"]), int(fault["probe"])
    if probe == STREAK:
        probe = context.geometry.nearest_probe(fault["centre"] + window["angle"].mean())
    describe = _spot if is_spot(fault) else _sensor
    return describe(context, fault, window, size, probe)._replace(
        column=context.columns[probe], evidence=_evidence(context, window, probe)
    )


def pattern_changed(unit: Unit, size: float, is_relearnt: bool) -> Assessment:
    """The finding that the whole pattern does not fit, by `size` in K."""
    assert unit.ring is not None
    wording = word(
        "The pattern of the {signal} [differs|differed] all round the ring, by {size} (rms), so small spots "
        "[cannot|could not] be seen.[ Check the load signal and the fuel system. If the combustors or thermocouples "
        "were tuned or changed, declare that in the unit file.|]" + " The new pattern was then learnt." * is_relearnt,
        signal=label(unit.ring.signal),
        size=amount(*unit.in_plant_units(unit.ring.signal, size)),
    )
    return Assessment(Kind.UNEXPLAINED, unit.ring.signal, None, wording, size_k=size, subject="pattern")


def _spot(context: RingContext, fault: RecordView, window: Records, size: float, probe: int) -> Assessment:
    kind, chance = _spot_kind(size), float(fault["spot_chance"])
    centre = place_of(context.geometry, fault, window["angle"].mean())
    combustor, origin = _origin(context, centre)
    text = KINDS[kind].seen.removesuffix(".") + ", on {fuel}" * context.names_fuel + " only" * context.one_fuel + "."
    text += " It [has been growing|grew gradually]." * bool(fault["gradual"]) + origin
    spread, limit = row_medians(
        np.array([window["spread"][-_SPREAD_HOURS:], window["limit"][-_SPREAD_HOURS:]])
    ).tolist()
    if spread > limit and explains_spread(fault, size, spread):
        text += " The spread [is|was] {spread}, beyond its limit of {limit}."
    text += f"[ {KINDS[kind].remedy}{' Start with the nozzles and check valves of that fuel.' * context.one_fuel}|]"
    rivals = _rivals(context, Kind.SENSOR_BIAS, chance)
    text += " The ring [cannot|could not] rule out a fault of that thermocouple.[ Check it too.|]" * bool(rivals)
    wording = word(
        text,
        part=f'"{context.columns[probe]}"',
        size=context.in_words(size),
        fuel=FUELS[fault["fuel"]],
        spread=context.in_words(spread),
        limit=context.in_words(limit),
    )
    place = str(combustor or context.geometry.nearest_probe(centre))
    return Assessment(
        kind, context.signal, None, wording, chance, rivals, size_k=size, combustor=combustor, subject=place
    )


def _origin(context: RingContext, centre: float) -> tuple[int | None, str]:
    """The combustor upstream of a streak, which only a chart can tell, and a sentence about it."""
    count, ring = context.geometry.combustors, context.unit.ring
    if not (count and ring and ring.swirl):
        return None, ""
    if context.swirl_correction is None:
        return None, " The pattern does not turn as the swirl chart says[: check the order of the columns|]."
    pitches = (centre - context.swirl_correction) * count / TURN
    combustor, off = round(pitches) % count + 1, pitches - round(pitches)
    neighbour = f", or else {(round(pitches) + int(np.sign(off))) % count + 1}" * (abs(off) > _SURE_PLACE)
    return combustor, f" It [comes|came] from combustor {combustor}{neighbour}."


def _sensor(context: RingContext, fault: RecordView, window: Records, size: float, probe: int) -> Assessment:
    readings, size_k = window["readings"][:, probe], None
    if np.mean(np.isnan(readings)) > _DEAD_SHARE:
        kind, seen = Kind.SENSOR_STUCK, "[gives|gave] no usable reading"
    elif len(readings) >= _STUCK_HOURS and np.ptp(readings[-SIZE_HOURS:]) < UNCHANGED:
        kind, seen = Kind.SENSOR_STUCK, "[has |]stopped changing"
    elif fault["erratic"]:
        kind, seen = Kind.SENSOR_ERRATIC, "[drops out or jumps|dropped out or jumped] about"
    elif fault["gradual"]:
        kind, seen, size_k = Kind.SENSOR_DRIFT, "[has |]drifted to {size} too {way}", size
    else:
        kind, seen, size_k = Kind.SENSOR_BIAS, "[reads|read] {size} too {way}", size
    text = 'Thermocouple "{column}" of the {signal} ' + seen
    text += ". It [is|was] left out of the mean and the spreads.[ Check it and its wiring.|]"
    chance, spot = 1.0 if size_k is None else 1 - float(fault["spot_chance"]), _spot_kind(size)
    rivals = _rivals(context, spot, chance)
    text += " The ring [cannot|could not] rule out a {spot}.[ If it is sound, inspect the combustors.|]" * bool(rivals)
    wording = word(
        text,
        column=context.columns[probe],
        signal=label(context.signal),
        size=context.in_words(size),
        way="high" if size > 0 else "low",
        spot=KINDS[spot].name,
    )
    size_pct = None if size_k is None else 100 * size_k / context.level
    return Assessment(kind, context.signal, size_pct, wording, chance, rivals, size_k=size_k)


def _spot_kind(size: float) -> Kind:
    return Kind.HOT_SPOT if size > 0 else Kind.COLD_SPOT


def _rivals(context: RingContext, other: Kind, chance: float) -> tuple[Cause, ...]:
    """The other cause, if the finding's own probability `chance` leaves enough for it."""
    return (Cause(other, context.signal, 1 - chance),) if 1 - chance >= _WORTH_NAMING else ()


def _evidence(context: RingContext, window: Records, probe: int) -> tuple[Evidence, ...]:
    """The change of that thermocouple and of its neighbours."""
    probes = (probe + np.arange(-1, 2)) % context.geometry.probes
    changes = row_medians((window["residual"][-SIZE_HOURS:, probes] * window["relative_rise"][-SIZE_HOURS:, None]).T)
    return tuple(
        Evidence(
            context.columns[probes[i]], *context.unit.in_plant_units(context.signal, change), change / context.noise
        )
        for i in np.argsort(-np.abs(changes))
        if not np.isnan(change := float(changes[i]))
    )
