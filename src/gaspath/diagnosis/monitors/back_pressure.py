"""The exhaust's back pressure at equal flow, which a fouled boiler raises and a bypass stack lowers."""

from dataclasses import dataclass
from typing import Self

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.diagnosis.preparation.boundary import RESISTANCE
from gaspath.domain.findings import Cause, Evidence, Kind, describe
from gaspath.domain.sheet import ISO_PRESSURE
from gaspath.domain.unit import Maintenance

_SIGNAL = "exhaust_pressure"
_NOTABLE, _GONE = 600.0, 350.0  # Pa; the first costs about 0.3 % of output
_FEWEST = 6  # samples in a row
_RIVAL = Cause(Kind.SENSOR_BIAS, _SIGNAL, 0.2)  # the other signals hardly feel so small a change


@dataclass
class BackPressureMonitor:
    since: int = 0
    count: int = 0  # samples beyond the limit
    peak: float = 0.0

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self | None:
        wiring = baseline.calibration.wiring
        return cls() if _SIGNAL in wiring.measured and wiring.has_gas_path else None

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        calibration = batch.calibration
        resistance = batch.estimates.expected[:, calibration.wiring.signals.index(RESISTANCE)]
        rise = (resistance - 1) * calibration.engine.design.exhaust_loss * ISO_PRESSURE
        for now, value in zip(batch.samples.time.tolist(), rise.tolist(), strict=True):
            raised = self.count >= _FEWEST
            if abs(value) < (_GONE if raised else _NOTABLE) or (self.count and value * self.peak < 0):
                if raised:
                    self._report(batch, now, ledger)
                    ledger.close(Kind.BACK_PRESSURE, now)
                self.count, self.peak = 0, 0.0
            elif abs(value) >= _GONE:
                self.since, self.count = self.since if self.count else now, self.count + 1
                self.peak = max(self.peak, value, key=abs)
                if self.count == _FEWEST:
                    self._report(batch, now, ledger)
        if self.count >= _FEWEST and len(rise):
            self._report(batch, int(batch.samples.time[-1]), ledger)
        return Columns(by_sample={"back_pressure_rise_pa": rise})

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """The estimates show what the work did."""

    def _report(self, batch: Batch, now: int, ledger: Ledger) -> None:
        calibration, column = batch.calibration, batch.calibration.wiring.signals.index(_SIGNAL)
        change, unit = batch.unit.in_plant_units(_SIGNAL, self.peak)
        sigmas = self.peak / float(calibration.noise.total[column] * calibration.scales[column])
        seen = Assessment(
            Kind.BACK_PRESSURE,
            None,
            round(100 * self.peak / (calibration.engine.design.exhaust_loss * ISO_PRESSURE), 1),
            describe(Kind.BACK_PRESSURE, None, change, unit, [_RIVAL]),
            1 - _RIVAL.probability,
            (_RIVAL,),
            (Evidence(_SIGNAL, float(f"{change:.3g}"), unit, round(sigmas, 1)),),
        )
        ledger.report(Kind.BACK_PRESSURE, seen, self.since, now)
