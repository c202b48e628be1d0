"""Follows the control curve: a lasting shift is a finding, and a passing one, such as peak firing, is set aside.

A shift is the logarithm of the limited temperature at base load over the baseline's curve. Small ones are followed as
drift. A larger one is held as a candidate until it has lasted, and is a finding if the power has moved with it.

On some units without vanes the highest load is a limit of power that follows the weather. Wear then raises the
temperature, and their readings of output are corrected back to the baseline's curve.
"""

from dataclasses import dataclass, field

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.monitors.performance.trend import Observed
from gaspath.diagnosis.monitors.protocol import Batch
from gaspath.diagnosis.preparation.sampling import fill_forward
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.domain.arrays import FloatArray
from gaspath.domain.clock import DAY
from gaspath.domain.findings import KINDS, Evidence, Kind, amount, word
from gaspath.domain.signals import label

# What is followed of each sample, as logarithms: the shift, the load over the healthy engine's base load, and the
# output that the gas path analysis finds lost.
_SHIFT, _LOAD, _LOSS = range(3)

_LEAST_SHIFT = 0.007  # about 6 K of exhaust temperature; calibrating the curve's sensors can move it by less
_OFF_CURVE = _LEAST_SHIFT / 2  # a smoothed shift this far from the accepted one is a candidate
_OFF_CURVE_SIGMAS = 3.0  # the smoothing makes that distance so many standard deviations
_LASTING_TIME, _LASTING_SAMPLES = 4 * DAY, 12  # for which a candidate must hold
_PEAK_FIRING = 0.015  # a rise of more than about 12 K may be peak firing
_PEAK_FIRING_TIME = 21 * DAY  # for as long as a heat wave
_LONGEST_GAP = 5 * 24.0  # running hours without base load; after more, a shift may be the curve's shape in new weather
_WELL_KNOWN = 60  # samples of the baseline at base load, from which the curve's shape is known
_LEAST_EFFECT = 0.4  # share of a shift's effect that the power must show; else only the sensors have moved
_DRIFT_SAMPLES = 20  # over which a slow drift is followed, as that of a sensor or of the curve's shape
_DRIFT_ERROR = 0.5  # of a drift's effect on output: it is either a sensor's or the engine's
_LEAST_LOSS = 0.016  # of output, before a limit of power can be told from a wandering thermocouple
_PROBABILITY = 0.9  # of a finding; the rest is the curve's sensors and the power meter moving together


@dataclass
class _CandidateShift:
    start: int = 0
    count: int = 0  # of its samples; 0 if there is no candidate
    sums: FloatArray = field(default_factory=lambda: np.zeros(3))  # of their changes from the accepted means
    gap: float = 0.0  # the most running hours between two samples at base load, from just before it


@dataclass
class CurveMonitor:
    accepted: FloatArray = field(default_factory=lambda: np.zeros(3))  # recent means on the curve
    smoothed: float = 0.0  # the shift, averaged as far as its noise needs
    stepped: float = 0.0  # the part of the accepted shift that came in steps
    reported: float = 0.0  # the sum of the steps that were findings
    candidate: _CandidateShift = field(default_factory=_CandidateShift)
    hours: float = 0.0  # of running
    last_judged: float = 0.0  # those hours at the last sample that was judged
    power_limited: int = 0  # samples in a row in which wear has raised the temperature, and not lowered the power

    def step(self, batch: Batch, output: Observed, gain: float, ledger: Ledger) -> Observed:
        """The output without the readings that are off the accepted curve, and with the error that a drift leaves.

        `gain` is the derivative of the logarithm of base-load output by the shift.
        """
        samples, base_load, wiring = batch.samples, batch.calibration.base_load, batch.calibration.wiring
        if base_load.limited is None or base_load.curve_noise is None:
            return output
        weight = min(_OFF_CURVE / (_OFF_CURVE_SIGMAS * base_load.curve_noise), 1.0) ** 2  # of a sample in `smoothed`
        loss = -output.modelled if wiring.has_gas_path else np.zeros(len(samples))
        seen = np.column_stack([samples.curve_shift, np.log(samples.load_share), loss])
        sensors = [name in (base_load.limited, "compressor_exit_pressure") for name in wiring.signals]
        sound = np.isfinite(seen).all(axis=1) & ~batch.estimates.suspect[:, sensors].any(axis=1)
        readings, jumps = output.reading.copy(), np.zeros(len(samples))
        drifts, hours = np.full(len(samples) + 1, np.nan), np.cumsum([self.hours, *samples.worked])[1:].tolist()
        drifts[0], self.hours = self._drift, hours[-1]
        for row in np.flatnonzero(samples.base_load > 0).tolist():
            if self._limits_power:
                readings[row] = readings[row] - gain * seen[row, _SHIFT] if sound[row] else np.nan
            elif sound[row]:
                moved, gap, self.last_judged = seen[row] - self.accepted, hours[row] - self.last_judged, hours[row]
                if (distance := self._smooth(seen[row, _SHIFT], weight)) < _OFF_CURVE:
                    self.accepted = self.accepted + weight**0.5 * moved / _DRIFT_SAMPLES
                    if distance <= _OFF_CURVE / 2:
                        self.candidate.count = 0
                    # Where vanes show base load, the same picture is a wandering thermocouple's.
                    limited = VANES not in wiring.drivers and self._is_power_limited(seen[row, _LOSS], gain)
                    self.power_limited = self.power_limited + 1 if limited else 0
                else:
                    readings[row], now = np.nan, int(samples.time[row])
                    if self._has_lasted(now, moved, gap):
                        jumps[row] = gain * self._accept(batch, now, gain, ledger)
            drifts[row + 1] = self._drift
        error = _DRIFT_ERROR * gain * fill_forward(drifts[:, None])[1:, 0]
        return output._replace(reading=readings, systematic_sd=error, jump=jumps)

    @property
    def _limits_power(self) -> bool:
        return self.power_limited >= _DRIFT_SAMPLES

    @property
    def _drift(self) -> float:
        return 0.0 if self._limits_power else float(self.accepted[_SHIFT]) - self.stepped

    def _smooth(self, shift: float, weight: float) -> float:
        """Take in a sample, and say how far the curve is from the accepted one. Peak firing is kept out of the mean."""
        if abs(shift - self.accepted[_SHIFT]) >= _PEAK_FIRING:
            return _PEAK_FIRING
        self.smoothed += weight * (shift - self.smoothed)
        return float(abs(self.smoothed - self.accepted[_SHIFT]))

    def _is_power_limited(self, loss: float, gain: float) -> bool:
        """Whether the temperature has drifted up by about what makes good the lost output, while the load has held."""
        return bool(loss > _LEAST_LOSS and max(abs(gain * self._drift - loss), abs(self.accepted[_LOAD])) < loss / 2)

    def _has_lasted(self, now: int, moved: FloatArray, gap: float) -> bool:
        """Add a sample that is off the curve to the candidate, or start a new one with it."""
        held = self.candidate
        held.gap = max(held.gap, gap) if held.count else gap
        higher = moved[_SHIFT] - held.sums[_SHIFT] / held.count if held.count else 0.0
        if higher > _PEAK_FIRING:  # on top of the shift
            return False
        if not held.count or higher < -_PEAK_FIRING:
            held.start, held.count, held.sums = now, 0, np.zeros(3)
        held.count, held.sums = held.count + 1, held.sums + moved
        needed = _PEAK_FIRING_TIME if held.sums[_SHIFT] / held.count > _PEAK_FIRING else _LASTING_TIME
        return held.count >= _LASTING_SAMPLES and now - held.start >= needed

    def _accept(self, batch: Batch, now: int, gain: float, ledger: Ledger) -> float:
        """Make the candidate the curve, and report it if it is a retuning. Returns the shift that the power shows."""
        held, self.candidate = self.candidate, _CandidateShift()
        shift, load, loss = (held.sums / held.count).tolist()
        self.accepted, effect = self.accepted + held.sums / held.count, gain * shift
        self.smoothed = float(self.accepted[_SHIFT])
        if abs(load / effect) < _LEAST_EFFECT:  # the power has stayed, as on a limit of its own
            return 0.0
        self.stepped += shift
        # Where base load is rare, or was not in the baseline, the curve's shape is still being learnt.
        is_known = held.gap < _LONGEST_GAP and batch.calibration.base_load.curve_samples >= _WELL_KNOWN
        if abs(self.reported + shift) < abs(self.reported) / 2:  # it has been put back
            self.reported = 0.0
            ledger.close(Kind.CONTROL_CHANGE, held.start)
        elif is_known and abs(shift) >= _LEAST_SHIFT and (load + loss) / effect > _LEAST_EFFECT:
            self.reported += shift
            ledger.report(Kind.CONTROL_CHANGE, _assessment(batch, self.reported, gain), held.start, now)
        return float(shift)


def _assessment(batch: Batch, shift: float, gain: float) -> Assessment:
    """Its size in per cent is the effect on base-load output."""
    calibration, signal = batch.calibration, batch.calibration.base_load.limited
    assert signal and calibration.base_load.curve_noise
    kelvins, effect = shift * calibration.wiring.typical[signal], 100 * shift * gain
    change, unit = batch.unit.in_plant_units(signal, kelvins)
    info = KINDS[Kind.CONTROL_CHANGE]
    wording = word(
        f"{info.seen} That [{{verb}}s|{{verb}}ed] about {{effect}} of output.[ {info.remedy}|]",
        part=label(signal),
        size=amount(abs(change), unit),
        way="high" if shift > 0 else "low",
        verb="add" if shift > 0 else "forfeit",
        effect=amount(abs(effect), "%"),
    )
    evidence = (Evidence(signal, round(change, 2), unit, round(shift / calibration.base_load.curve_noise, 1)),)
    return Assessment(
        Kind.CONTROL_CHANGE, None, round(effect, 2), wording, _PROBABILITY, (), evidence, size_k=round(kelvins, 1)
    )
