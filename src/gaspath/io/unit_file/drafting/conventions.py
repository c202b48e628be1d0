"""Tags that makers use differently, such as T2: chooses the meanings under which the readings make an engine."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.signals import SIGNALS
from gaspath.domain.units import ATMOSPHERE
from gaspath.io.unit_file.drafting.guesses import Guesser

_AMBIENT, _INLET, _DISCHARGE = "ambient_temperature", "compressor_inlet_temperature", "compressor_exit_temperature"
_FIRING, _BETWEEN, _EXHAUST = "turbine_inlet_temperature", "interturbine_temperature", "exhaust_temperature"
_P_INLET, _P_DISCHARGE = "compressor_inlet_pressure", "compressor_exit_pressure"
_P_BETWEEN, _P_EXHAUST = "interturbine_pressure", "exhaust_pressure"

_FROM_THE_INLET = {"T1": _INLET, "P1": _P_INLET, "T2": _DISCHARGE, "P2": _P_DISCHARGE, "T3": _FIRING}
_STATION_NUMBERS = (
    # Aero engines and their derivatives.
    {"T1": _AMBIENT, "P1": "ambient_pressure", "T2": _INLET, "P2": _P_INLET, "T3": _DISCHARGE, "P3": _P_DISCHARGE}
    | {"T4": _FIRING, "T5": _EXHAUST, "P5": _P_EXHAUST, "T7": _EXHAUST, "T8": _EXHAUST, "P8": _P_EXHAUST},
    # The textbook cycle on one shaft, and on two.
    _FROM_THE_INLET | {"T4": _EXHAUST, "P4": _P_EXHAUST},
    _FROM_THE_INLET | {"T4": _BETWEEN, "P4": _P_BETWEEN, "T5": _EXHAUST, "P5": _P_EXHAUST},
    # Solar Turbines.
    _FROM_THE_INLET | {"T5": _BETWEEN, "P5": _P_BETWEEN, "T7": _EXHAUST, "P7": _P_EXHAUST},
)
# Each is chosen by itself. None is something that gaspath does not use.
_ABBREVIATIONS: dict[str, tuple[str | None, ...]] = {
    "TET": (_EXHAUST, _FIRING),  # turbine exit or entry
    "TIT": (_FIRING, _BETWEEN),
    "T": (_AMBIENT, None),
    "P": ("ambient_pressure", None),
    "H": ("relative_humidity", None),
}
AMBIGUOUS_TAGS = frozenset(_ABBREVIATIONS).union(*_STATION_NUMBERS)

# The usual reading under load and its spread over engines and sites: kelvins, atmospheres, or a share.
_USUAL = {
    _AMBIENT: (290, 20),
    _INLET: (290, 20),
    _DISCHARGE: (660, 80),
    _FIRING: (1400, 170),
    _BETWEEN: (980, 120),
    _EXHAUST: (770, 75),
    "ambient_pressure": (0.96, 0.08),
    _P_INLET: (0.98, 0.08),
    _P_DISCHARGE: (16, 9),
    _P_BETWEEN: (4, 2),
    _P_EXHAUST: (1, 0.08),
    "relative_humidity": (0.6, 0.25),
}
_COMPRESSION_EXPONENT, _COMPRESSION_SPREAD = 0.31, 0.06  # T2/T1 = (p2/p1)^0.31 in real compressors, within 6 %
# Misfits are squares of standard scores, and these are on the same scale.
_IMPOSSIBLE = 12.0
_UNEXPLAINED = 5.0  # a tag that the convention does not have
_REDUNDANT = 1.5  # a tag that reads like the better-named column of its signal
_MIXED_SCALES = 4.0  # degC beside degF, as hardly any plant logs them
_NO_EXHAUST = 2.0  # few plants log a temperature within the turbine and none after it
_CLEAR_LEAD = 2.5
_MOST_ROWS = 2000


class Choice(NamedTuple):
    signals: dict[str, str]  # by tag, where the readings tell
    doubts: dict[str, list[str]]  # for the other tags, what each may be, the likeliest first


def choose_meanings(logged: Mapping[str, FloatArray], units: Mapping[str, str | None]) -> Choice:
    """`logged` and the `units` of its headings are keyed by signal, or by tag for those in AMBIGUOUS_TAGS."""
    tags = [name for name in logged if name in AMBIGUOUS_TAGS]
    if not tags:
        return Choice({}, {})
    thinned = {name: _thinned(values) for name, values in logged.items()}
    trials = sorted((_tried(meanings, thinned, units) for meanings in _meanings(tags)), key=lambda trial: trial.misfit)
    best = trials[0]
    choice = Choice({}, {})
    for tag in tags:
        signal = best.signals.get(tag)
        close = (trial.signals.get(tag) for trial in trials if trial.misfit < best.misfit + _CLEAR_LEAD)
        meanings = list(filter(None, dict.fromkeys(close)))
        is_weather = set(meanings) <= {_AMBIENT, _INLET}  # either of which stands in for the other
        if signal and signal not in best.impossible and (len(meanings) == 1 or is_weather):
            choice.signals[tag] = signal
        elif meanings and (signal or not is_weather):
            choice.doubts[tag] = meanings
    return choice


def _thinned(values: FloatArray) -> FloatArray:
    few = values[:: 1 + len(values) // _MOST_ROWS]
    return few if np.isfinite(few).any() else np.full(len(few), np.nanmedian(values))


def _meanings(tags: list[str]) -> Iterator[dict[str, str | None]]:
    short = [tag for tag in tags if tag in _ABBREVIATIONS]
    for stations, chosen in product(_STATION_NUMBERS, product(*map(_ABBREVIATIONS.__getitem__, short))):
        yield {tag: stations.get(tag) for tag in sorted(tags)} | dict(zip(short, chosen, strict=True))


class _Interpretation(NamedTuple):
    misfit: float
    signals: dict[str, str]
    impossible: set[str]


def _tried(
    meanings: dict[str, str | None], logged: dict[str, FloatArray], units: Mapping[str, str | None]
) -> _Interpretation:
    sources = {name: name for name in logged if name not in meanings}
    misfit = 0.0
    for tag, signal in meanings.items():
        if signal is None:
            misfit += _UNEXPLAINED
        elif signal in sources:
            ours, theirs = np.nanmedian(logged[tag]), np.nanmedian(logged[sources[signal]])
            misfit += _REDUNDANT if abs(ours - theirs) < max(0.03 * abs(theirs), 5) else _IMPOSSIBLE
        else:
            sources[signal] = tag
    if not sources:
        return _Interpretation(misfit, {}, set())
    misfit += _NO_EXHAUST * (_BETWEEN in sources and _EXHAUST not in sources)
    guesser = Guesser({s: logged[name] for s, name in sources.items()}, {s: units[name] for s, name in sources.items()})
    misfits = {signal: _misfit(guesser, signal) for signal in sources if signal in _USUAL}
    scales = {
        guess.measure.name
        for signal, guess in guesser.guesses.items()
        if SIGNALS[signal].quantity == "temperature" and not guess.from_heading
    }
    return _Interpretation(
        misfit + sum(misfits.values()) + _MIXED_SCALES * (len(scales) > 1),
        {tag: signal for signal, tag in sources.items() if tag in meanings},
        {signal for signal, size in misfits.items() if size >= _IMPOSSIBLE},
    )


def _misfit(guesser: Guesser, signal: str) -> float:
    usual, spread = _USUAL[signal]
    reading = guesser.usual(guesser.si(signal))
    if signal in (_FIRING, _BETWEEN, _EXHAUST):  # the usual figures are those of base load, which a unit seldom holds
        reading = float(np.nanquantile(guesser.si(signal), 0.95))
    if SIGNALS[signal].quantity == "pressure":
        reading /= ATMOSPHERE
    if signal == _DISCHARGE and _P_DISCHARGE in guesser.guesses:
        inlet = next((guesser.usual(guesser.si(s)) for s in (_INLET, _AMBIENT) if s in guesser.guesses), 290.0)
        usual = inlet * guesser.pressure_ratio**_COMPRESSION_EXPONENT
        spread = _COMPRESSION_SPREAD * usual
    # Some unit makes any number a small gauge pressure, so that fits less well than it seems to.
    by_default = signal in (_P_INLET, _P_EXHAUST) and guesser.guesses[signal].gauge
    return min(((reading - usual) / spread) ** 2 + _REDUNDANT * bool(by_default), _IMPOSSIBLE)
