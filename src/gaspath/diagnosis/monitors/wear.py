"""Health columns and findings for gradual wear, whichever method estimated it."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Self

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.excursion import PROBABILITY, Excursion, ExcursionLimits
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import Kind
from gaspath.domain.health import LEVEL_EDGES_PCT
from gaspath.domain.unit import Maintenance

_EDGE = LEVEL_EDGES_PCT[0]
# Standard deviations beyond an edge before the next level is shown. They balance false and missed levels.
_RESERVE = {Kind.FOULING: 0.37, Kind.EROSION: 0.25, Kind.POWER_TURBINE_EROSION: 0.25}
_SURE = NormalDist().inv_cdf(PROBABILITY)  # standard deviations beyond the first edge, for a finding
_GONE = 0.8 * _EDGE  # where it ends
_WIDEST_PCT = 1.5  # a wider standard deviation spans all levels
_WIDEST_SHARE = 0.2  # of the severity, added to that: heavy wear is plain even if its size is rough
# Sensors and vanes that are calibrated during a wash can pass for a part of it: a degree of vane is 0.6 % of flow.
_RECALIBRATION_PCT = {Kind.FOULING: 0.45, Kind.EROSION: 0.2, Kind.POWER_TURBINE_EROSION: 0.2}
_LEAK_EDGES_PCT = (0.0, *LEVEL_EDGES_PCT[1:])


def wear_columns(calibration: Calibration, estimates: Estimates) -> dict[str, FloatArray]:
    """One entry for each sample. What the sensors cannot determine is NaN."""
    columns: dict[str, FloatArray] = {}
    factors = dict(zip(calibration.engine.factors, 100 * estimates.factors.T, strict=True))
    for index, wear in enumerate(calibration.plant.wear):
        severity, sd = 100 * estimates.severity[:, index], 100 * estimates.severity_sd[:, index]
        known = np.where(
            (wear.kind in calibration.observability.determined) & (sd < _WIDEST_PCT + _WIDEST_SHARE * severity),
            1.0,
            np.nan,
        )
        level = np.digitize(severity - _RESERVE[wear.kind] * sd, LEVEL_EDGES_PCT).astype(float)
        level = estimates.extra.get(f"{wear.kind}_level", level)
        columns |= {f"{wear.kind}_pct": severity * known, f"{wear.kind}_sd_pct": sd * known}
        columns[f"{wear.kind}_level"] = level * known
        factors |= {name: factors[name] * known for name in wear.factors}
    extra = {"bleed_leak_level": np.digitize(factors["bleed_leak"], _LEAK_EDGES_PCT, right=True).astype(float)}
    columns = {f"{name}_pct": values for name, values in factors.items()} | extra | estimates.extra | columns
    if not calibration.observability.sees_leaks:
        columns |= {name: values * np.nan for name, values in columns.items() if name.startswith("bleed_leak")}
    return columns


@dataclass
class WearMonitor:
    excursions: dict[str, Excursion] = field(default_factory=dict)
    after_outage: bool = False

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self:
        return cls()

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        calibration, time = batch.calibration, batch.samples.time
        columns = wear_columns(calibration, batch.estimates)
        for name in calibration.observability.determined:
            excursion = self.excursions.setdefault(name, Excursion(Kind(name)))
            sure = _EDGE + _SURE * columns[f"{name}_sd_pct"]
            excursion.follow(time, columns[f"{name}_pct"], ExcursionLimits(_EDGE, sure, _GONE), ledger)
        if self.after_outage and not calibration.plant.is_metered:
            # This moves the level and not the growth since the work, so the findings above do without it.
            for wear in calibration.plant.wear:
                columns[f"{wear.kind}_sd_pct"] = np.hypot(columns[f"{wear.kind}_sd_pct"], _RECALIBRATION_PCT[wear.kind])
        return Columns(by_sample=columns)

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """The estimates show what the work did, except to the sensors. An overhaul makes those the reference."""
        self.after_outage = work.kind == "wash" or (self.after_outage and work.kind != "overhaul")
