"""Names a declared unit that the data contradicts, so that it is not diagnosed as a fault of the engine.

A sensor that is biased, stuck or dead must pass. So a unit is refused only where live readings are far from anything
that this engine can give, and another unit that plants use brings them back.
"""

from dataclasses import replace

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.units import find_measure
from gaspath.io.ingest.unit_checks.evidence import (
    FEWEST_SAMPLES,
    ColumnEvidence,
    gather_evidence,
    is_alive,
    other_units,
)
from gaspath.io.ingest.unit_checks.switches import find_switch
from gaspath.io.tables.series import SeriesSet
from gaspath.io.unit_file.channels import MUST_SAY_GAUGE, Channel
from gaspath.io.unit_file.reader import UnitFile
from gaspath.io.wording import quoted

_MOSTLY = 0.7
_MILD_IN_EITHER = 283.0  # 50 degF; no weather is above 50 degC


def check_units(samples: SeriesSet, unit_file: UnitFile) -> None:
    evidence, verdicts = {}, dict[str, list[str | None]]()
    for item in gather_evidence(samples, unit_file):
        verdicts.setdefault(item.channel.signal, []).append(_problem(item, unit_file))
        if verdicts[item.channel.signal][-1] is None:
            evidence[item.channel.signal] = item
    # Of redundant columns some may read anything, for the vote deals with them.
    problems = [str(found[0]) for found in verdicts.values() if all(found)]
    if not problems:
        subtler = [
            *map(_wrong_datum, evidence.values()),
            _wrong_degrees(evidence, to_micros(unit_file.unit.baseline.end)),
        ]
        problems = list(filter(None, subtler))
    if problems:
        raise InputError("\n".join(f"{unit_file.path}: {problem}" for problem in problems))


def _problem(evidence: ColumnEvidence, unit_file: UnitFile) -> str | None:
    channel = evidence.channel
    place = f"signals.{channel.signal}: {quoted(evidence.column)}"
    declared = unit_file.unit_name(channel.signal) + (" absolute" if _is_bare_absolute(channel) else "")
    if switch := find_switch(evidence):
        moment, before, after = switch
        return (
            f"{place} changes its unit at {to_datetime(moment):%Y-%m-%d %H:%M} UTC, likely from {before} to {after}. "
            "Split the export there and give each part its units in [[files]], or drop one part with [[exclude]]."
        )
    within = evidence.band.covers(evidence.si(channel, evidence.logged))
    if np.mean(within) > _MOSTLY or not is_alive(evidence.logged):
        return None
    # A fault that starts after a sound baseline is the diagnosis's to find.
    early = evidence.logged[evidence.time < to_micros(unit_file.unit.baseline.end)]
    if len(early) >= FEWEST_SAMPLES and evidence.fits(channel, early):
        return None
    better = _better_unit(evidence, evidence.logged)
    if better is None and not evidence.band.is_far(evidence.si(channel, evidence.logged)):
        return None
    source = "this engine's data sheet" if evidence.band.from_sheet else "any engine"
    return (
        f"{place} reads about {np.median(evidence.logged):.4g} under load, which in {declared} does not fit {source}. "
        + (f"Is it in {better}? Mend the unit" if better else "Mend the unit or the column")
        + (", or [engine]." if evidence.band.from_sheet else ".")
    )


def _wrong_datum(evidence: ColumnEvidence) -> str | None:
    """Under load one atmosphere is lost in the data sheet's own error; at rest it stands out."""
    channel = evidence.channel
    if channel.signal not in MUST_SAY_GAUGE or len(evidence.at_rest) < 5 or not is_alive(evidence.logged):
        return None
    resting = evidence.at_rest * channel.scale / evidence.barometer
    # Exact zeros may be what the logger writes for every signal of a stopped engine.
    if np.mean(np.abs(resting - channel.gauge) < 0.06) < 0.8 or np.mean(resting == 0) > 0.5:
        return None
    if evidence.fits(replace(channel, gauge=not channel.gauge), evidence.logged):
        truth = "one atmosphere at rest, so it is absolute" if channel.gauge else "zero at rest, so it is gauge"
        cure = f"Give its unit with gauge = {str(not channel.gauge).lower()}."
        return f"signals.{channel.signal}: {quoted(evidence.column)} reads {truth}. {cure}"
    return None


def _wrong_degrees(evidence: dict[str, ColumnEvidence], until: int) -> str | None:
    """Weather in degC is often plausible in degF too.

    But at one pressure ratio a compressor's exit temperature is in proportion to its inlet's, and in the wrong degrees
    it seems to move 1.8 times too much or too little.
    """
    inlet = evidence.get("compressor_inlet_temperature") or evidence.get("ambient_temperature")
    hot, pressure = evidence.get("compressor_exit_temperature"), evidence.get("compressor_exit_pressure")
    if not (inlet and hot and pressure) or not inlet.channel.offset:
        return None
    time = inlet.time[inlet.time < until]
    for other in (hot, pressure):
        time = np.intersect1d(time, other.time, assume_unique=True)
    cold, warm, high = (e.si(e.channel, e.logged[np.searchsorted(e.time, time)]) for e in (inlet, hot, pressure))
    if len(time) < 100 or np.std(cold) < 0.8 or min(cold.min(), warm.min(), high.min()) <= 0:
        return None
    terms = np.column_stack([np.log(cold), np.log(high), np.ones(len(time))])
    fit = np.linalg.lstsq(terms, np.log(warm))[0]
    if np.std(np.log(warm) - terms @ fit) > 0.005:  # one of the three is failing
        return None
    exponent = np.median(np.log(warm / cold) / np.log(high / inlet.barometer))
    celsius = inlet.channel.scale == 1
    # An inlet cooler also damps the weather, but it does not make compression look better than perfect.
    if (0.35 < fit[0] < 0.65 and exponent < 0.28) if celsius else (fit[0] > 1.25 and cold.max() < _MILD_IN_EITHER):
        return (
            f"signals.{inlet.channel.signal}: in {inlet.channel.unit}, {quoted(inlet.column)} does not fit the "
            f"compressor exit temperature. Is it in {'degF' if celsius else 'degC'}? Mend the unit."
        )
    return None


def _is_bare_absolute(channel: Channel) -> bool:
    measure = find_measure("pressure", channel.unit)
    return channel.signal in MUST_SAY_GAUGE and not channel.gauge and measure is not None and measure.gauge is None


def _better_unit(evidence: ColumnEvidence, logged: FloatArray) -> str | None:
    fitting = [name for name, other in other_units(evidence.channel) if evidence.band.suits(evidence.si(other, logged))]
    return " or ".join(fitting[:2]) or None
