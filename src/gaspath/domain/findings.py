"""A finding is one problem, from its onset to its end. `KINDS` holds all that is particular to each kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import Literal, NamedTuple

from gaspath.domain.signals import label


class Kind(StrEnum):
    FOULING = "fouling"
    EROSION = "erosion"
    POWER_TURBINE_EROSION = "power_turbine_erosion"
    FILTER_CLOGGING = "filter_clogging"
    WASH = "wash"
    FILTER_CHANGE = "filter_change"
    BLEED_LEAK = "bleed_leak"
    COMPONENT_STEP = "component_step"
    SENSOR_BIAS = "sensor_bias"
    SENSOR_DRIFT = "sensor_drift"
    SENSOR_STUCK = "sensor_stuck"
    SENSOR_ERRATIC = "sensor_erratic"
    SENSOR_DEAD = "sensor_dead"
    UNEXPLAINED = "unexplained"
    CONTROL_CHANGE = "control_change"
    BACK_PRESSURE = "back_pressure"
    FUEL_QUALITY = "fuel_quality"
    OPERATING_MODE = "operating_mode"
    DATA_FROZEN = "data_frozen"
    DATA_LEFT_OUT = "data_left_out"
    COLD_SPOT = "cold_spot"
    HOT_SPOT = "hot_spot"


FindingKind = Kind  # its public name
Action = Literal["acknowledge", "comment", "confirm", "dismiss", "reopen"]
Reason = Literal["sensor_replaced", "new_normal", "not_real"]
ReviewState = Literal["new", "acknowledged", "confirmed", "dismissed", "returned"]  # returned: after a dismissal


class Group(Enum):
    WEAR = auto()  # gradual
    UPKEEP = auto()  # work that was done: an instant, and no problem
    ENGINE = auto()  # an abrupt change of the engine
    SENSOR = auto()
    PLANT = auto()  # what surrounds the engine, or controls it
    DATA = auto()


class OwnPlot(NamedTuple):
    """A column of the health that is drawn once there has been a finding of the kind."""

    column: str
    unit: str  # for the axis


class KindInfo(NamedTuple):
    name: str  # in prose
    short: str  # on a plot
    group: Group
    tone: Literal["good", "note", "warn", "bad"]  # while it is open; a note does not change the verdict
    # What was seen. [is|was] gives both tenses. {size} has its unit, {part} is the signal or component, and {way} is
    # "high" or "low".
    seen: str
    remedy: str
    plots: tuple[str, ...] = ()  # that bear on it, besides those of its signals: by key, or by a signal's name
    # How the verdict gives its size: `size_pct`, the same with its sign, or the change of its first evidence in the
    # plant's unit. Wear, sensor faults and spots have ways of their own.
    sized_as: Literal["pct", "signed_pct", "signal"] = "pct"
    own_plot: OwnPlot | None = None


# The keys of plots. That of a kind of wear, or of an `own_plot`, is "plot:" and the kind. No signal has such a name.
OUTPUT_PLOT, HEAT_RATE_PLOT, FILTER_PLOT = "plot:output", "plot:heat_rate", "plot:filter"

KINDS: dict[Kind, KindInfo] = {
    Kind.FOULING: KindInfo(
        "compressor fouling", "fouling", Group.WEAR, "warn",
        "The compressor [has|had] lost flow and efficiency (severity {size}).",
        "Plan a wash, and check the inlet filters.",
        plots=("plot:fouling", OUTPUT_PLOT),
    ),
    Kind.EROSION: KindInfo(
        "turbine erosion", "erosion", Group.WEAR, "warn",
        "The turbine [has|had] lost efficiency and its flow capacity [has|had] changed (severity {size}).",
        "Washing will not restore it: inspect the nozzles, blades and seals at the next borescope.",
        plots=("plot:erosion", OUTPUT_PLOT),
    ),
    Kind.POWER_TURBINE_EROSION: KindInfo(
        "power turbine erosion", "erosion", Group.WEAR, "warn",
        "The power turbine [has|had] lost efficiency and its flow capacity [has|had] changed (severity {size}).",
        "Inspect its nozzles, blades and seals at the next borescope.",
        plots=("plot:power_turbine_erosion", OUTPUT_PLOT),
    ),
    Kind.FILTER_CLOGGING: KindInfo(
        "inlet filter clogging", "clogging", Group.WEAR, "warn",
        "At the same air flow, the inlet filter's pressure drop [is|was] {size} above that of the last clean filter.",
        "Inspect the filter house and plan a change.",
        plots=(FILTER_PLOT, "filter_pressure_drop"),
    ),
    Kind.WASH: KindInfo(
        "compressor wash", "wash", Group.UPKEEP, "good",
        "The compressor recovered {size} of fouling at once, as after a wash.",
        "Check the maintenance log.",
        plots=("plot:fouling", OUTPUT_PLOT),
    ),
    Kind.FILTER_CHANGE: KindInfo(
        "filter change", "new filter", Group.UPKEEP, "good",
        "At the same air flow, the inlet filter's pressure drop fell by {size} at once, as after a change of filters.",
        "If none was made, check the bypass doors and the filter's seals.",
        plots=(FILTER_PLOT, "filter_pressure_drop"),
    ),
    Kind.BLEED_LEAK: KindInfo(
        "bleed leak", "leak", Group.ENGINE, "bad",
        "About {size} of the air flow [is suddenly not reaching|did not reach] the turbine.",
        "Check the bleed and blow-off valves, and the temperature of their lines.",
        own_plot=OwnPlot("bleed_leak_pct", "% of air flow"),
    ),
    Kind.COMPONENT_STEP: KindInfo(
        "sudden component damage", "damage", Group.ENGINE, "bad",
        "The {part} changed suddenly by {size}.",
        "Check vibration and the exhaust temperature spread, and inspect it by borescope.",
    ),
    Kind.SENSOR_BIAS: KindInfo(
        "sensor bias", "bias", Group.SENSOR, "warn",
        "The {part} [reads|read] {size} too {way} against the other signals.",
        "Check the sensor, its wiring and its scaling.",
    ),
    Kind.SENSOR_DRIFT: KindInfo(
        "sensor drift", "drift", Group.SENSOR, "warn",
        "The {part} [is|was] drifting against the other signals and [reads|read] {size} too {way}.",
        "Calibrate the sensor.",
    ),
    Kind.SENSOR_STUCK: KindInfo(
        "stuck sensor", "stuck", Group.SENSOR, "warn",
        "The {part} [has |]stopped following the engine.",
        "Check the sensor, its transmitter and its historian tag.",
    ),
    Kind.SENSOR_ERRATIC: KindInfo(
        "erratic sensor", "erratic", Group.SENSOR, "warn",
        "The {part} [scatters|scattered] far more than in the baseline.",
        "Check the sensor's connections and sensing line.",
    ),
    Kind.SENSOR_DEAD: KindInfo(
        "dead sensor", "dead", Group.SENSOR, "warn",
        "The {part} [has|had] no usable reading while the engine [runs|ran]: it [is|was] missing or impossible.",
        "Check the sensor, its transmitter, its historian tag and its unit.",
    ),
    Kind.UNEXPLAINED: KindInfo(
        "unexplained change", "unexplained", Group.ENGINE, "warn",
        "Several signals changed at once, by up to {size}, in a way that fits no known fault.",
        "Check for control changes, work on the instruments, and new fuel.",
    ),
    Kind.CONTROL_CHANGE: KindInfo(
        "control change", "control", Group.PLANT, "warn",
        "At base load the controller [holds|held] the {part} {size} {way}er than before.",
        "Check whether the control constants were retuned. If they were not, check the sensors that the curve uses.",
        plots=(OUTPUT_PLOT,), sized_as="signal",
    ),
    Kind.BACK_PRESSURE: KindInfo(
        "changed back pressure", "back pressure", Group.PLANT, "warn",
        "At the same flow, the exhaust's back pressure [is|was] {size} {way}er than in the baseline.",
        "Check the boiler's tubes, the catalyst, the silencer and the dampers.",
        sized_as="signal",
    ),
    Kind.FUEL_QUALITY: KindInfo(
        "changed fuel quality", "fuel", Group.PLANT, "warn",
        "The fuel [gives|gave] the engine {size} {more} heat for each kilogram metered than in the baseline.",
        "Check the gas analysis and the fuel heater. If they are as usual, check the fuel meter.",
        plots=(HEAT_RATE_PLOT,), sized_as="signed_pct",
    ),
    Kind.OPERATING_MODE: KindInfo(
        "unlogged operating mode", "mode", Group.PLANT, "note",
        "Something that is not logged [switches|switched] on and off.",
        "Add its tag to the unit file.",
        plots=("power", "fuel_flow", "exhaust_temperature"),
    ),
    Kind.DATA_FROZEN: KindInfo(
        "frozen data", "frozen", Group.DATA, "warn",
        "All signals [stand|stood] still together, so the rows [are|were] left out.",
        "Check the historian and its link to the control system.",
        plots=("power", "exhaust_temperature"),
    ),
    Kind.DATA_LEFT_OUT: KindInfo(
        "rows left out", "left out", Group.DATA, "note",
        "Bad readings [have|had] misled the analysis, so it went back to what it knew before these rows. Do not rely on"
        " the wear and the findings that it gave for them.",
        "Check the sensors that were faulty then.",
        plots=("plot:fouling", "plot:erosion"),
    ),
    Kind.COLD_SPOT: KindInfo(
        "cold spot", "cold spot", Group.ENGINE, "warn",
        "The gas near {part} [is|was] {size} colder than usual.",
        "Inspect the fuel nozzles, liner and crossfire tubes upstream of it.",
    ),
    Kind.HOT_SPOT: KindInfo(
        "hot spot", "hot spot", Group.ENGINE, "warn",
        "The gas near {part} [is|was] {size} hotter than usual.",
        "Inspect the fuel nozzles, liner and transition piece upstream of it.",
    ),
}  # fmt: skip

WEAR, UPKEEP, SENSOR_FAULTS = (
    frozenset(kind for kind in Kind if KINDS[kind].group is group) for group in (Group.WEAR, Group.UPKEEP, Group.SENSOR)
)
SPOTS = frozenset({Kind.COLD_SPOT, Kind.HOT_SPOT})
_LEAST_RIVAL = 0.01  # a cause that is less probable is as good as ruled out
LARGE_SPOT = 35 / 1.8  # K; the change of 35 degF that GE has operators investigate


@dataclass(frozen=True)
class Cause:
    kind: Kind
    signal: str | None
    probability: float


@dataclass(frozen=True)
class FindingSpell:
    start: datetime
    end: datetime | None  # None while it lasts


@dataclass(frozen=True)
class Evidence:
    """How far one signal moved."""

    signal: str
    change: float
    unit: str  # the one in which the plant logs it
    sigmas: float  # the change over the signal's hourly noise


@dataclass(frozen=True)
class Remark:
    """What someone said about a finding."""

    action: Action
    time: datetime
    by: str = ""
    note: str = ""
    reason: Reason | None = None  # for a dismissal


@dataclass(frozen=True)
class Finding:
    id: str
    kind: Kind
    signal: str | None
    start: datetime  # estimated onset
    raised: datetime  # when it was first known
    end: datetime | None  # None while open
    size_pct: float | None  # for a wash or a filter change, what it recovered
    probability: float
    alternatives: tuple[Cause, ...]
    message: str  # what was seen, and what to check next
    episodes: tuple[FindingSpell, ...] = ()
    evidence: tuple[Evidence, ...] = ()  # largest first
    column: str | None = None  # of a signal that has several: the one concerned, or nearest the spot
    size_k: float | None = None
    combustor: int | None = None
    state: ReviewState = "new"
    remarks: tuple[Remark, ...] = ()  # oldest first
    dismissal: Remark | None = None  # the one in force

    @property
    def spells(self) -> tuple[FindingSpell, ...]:
        """The episodes, also of a finding that was stored without them."""
        return self.episodes or (FindingSpell(self.start, self.end),)


class Wording(NamedTuple):
    """A finding's message while it is open, and once it has ended."""

    present: str
    past: str


_TENSES = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")


def word(template: str, **fields: object) -> Wording:
    """Choose each [present|past] pair, then fill in the fields, whose own text is left alone."""
    return Wording(*(_TENSES.sub(tense, template).format(**fields).strip() for tense in (r"\1", r"\2")))


def describe(
    kind: Kind, subject: str | None, size: float | None, unit: str = "%", alternatives: Sequence[Cause] = ()
) -> Wording:
    """The usual message. `subject` is a signal or a component, and `size` is in `unit`."""
    info, size = KINDS[kind], size or 0.0
    others = [cause for cause in alternatives if cause.signal is None or cause.signal != subject]
    rivals = " or ".join(_rival(cause) for cause in others if cause.probability >= _LEAST_RIVAL)
    remedy = f" {info.remedy}" if info.group is Group.UPKEEP else f"[ {info.remedy}|]"
    return word(
        info.seen + remedy + " These sensors [cannot|could not] rule out {rivals}." * bool(rivals),
        part=label(subject or "engine").replace("_", " "),
        size=amount(abs(size), unit),
        way="high" if size > 0 else "low",
        more="more" if size > 0 else "less",
        rivals=rivals,
    )


def amount(size: float, unit: str) -> str:
    """With two or three digits, which is all that an estimate has."""
    digits = f"{size:.1f}" if unit == "%" else f"{size:,.0f}" if abs(size) >= 10 else f"{size:.2g}"
    return f"{digits} {unit}".strip()


def title(kind: Kind, signal: str | None) -> str:
    """A problem's name in prose."""
    named = signal and KINDS[kind].group not in (Group.WEAR, Group.UPKEEP, Group.PLANT)
    return f"{KINDS[kind].name} ({label(signal or '')})" if named else KINDS[kind].name


def _rival(cause: Cause) -> str:
    if cause.signal:
        return f"a fault of the {label(cause.signal)} sensor"
    return "some other cause" if cause.kind is Kind.UNEXPLAINED else KINDS[cause.kind].name
