"""Corrected base-load output and heat rate for each sample, whether or not the wear behind them can be named."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.performance.control import CurveMonitor
from gaspath.diagnosis.monitors.performance.correction import reference_terms
from gaspath.diagnosis.monitors.performance.observation import HealthyRating, observe
from gaspath.diagnosis.monitors.performance.trend import Observed, Trend, TrendModel, TrendTrace
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.statistics import SD_PER_MAD
from gaspath.domain.unit import Maintenance


class _CorrectedFigure(NamedTuple):
    name: str  # with which its columns begin
    unit: str  # ends the name of its column in the plant's terms
    scale: float  # from SI to that unit
    model: TrendModel
    step_share: float  # how far maintenance moves it, against output
    injection_sd: float  # what an unseen retuning of steam or water does to it


_FIGURES = (
    _CorrectedFigure("corrected_output", "mw", 1e-6, TrendModel(0.003), step_share=1.0, injection_sd=0.007),
    _CorrectedFigure(
        "corrected_heat_rate",
        "kj_per_kwh",
        3600.0,
        TrendModel(0.004, jitter=0.003, rate=1e-5, rate_change=3e-6, analysis_drift=0.005, relearning=0.4),
        step_share=0.5,
        injection_sd=0.002,
    ),
)
_READINGS = tuple(f"{figure.name}_reading_pct" for figure in _FIGURES)
_FEWEST_READINGS = 12  # before a figure counts as measured
_FEWEST_LATE_READINGS = 1000  # the same if the baseline had too few: only the model ties such readings to it

# Standard deviations, as shares of a figure.
_LEAST_NOISE = 0.002  # of one reading
_STEP_SD = {"wash": 0.015, "filter_change": 0.003}  # what declared work may do to output
_START_SD = 0.03  # of the level at the first row, or at the baseline's start
_METER_SD = 7e-4  # no number of readings makes a plant's meter steadier than this
# And as shares of its change since the baseline.
_MEASURED_ERROR = 0.03  # from correcting it from other weather and loads
_MODELLED_ERROR = 0.2  # generic maps give no better


@dataclass
class _BaselineLevel:
    """The baseline's figure in the reference weather, over the model's, as a logarithm.

    The trend's own estimate moves as it learns the correction curves anew, by up to 1 % on a real unit. The baseline
    does not move, so this is the mean of that estimate over all readings so far.
    """

    total: float = 0.0
    count: int = 0

    def follow(self, trace: TrendTrace) -> FloatArray:
        read = ~np.isnan(trace.corrected)
        totals = np.cumsum(np.append(self.total, np.where(read, trace.at_reference, 0.0)))[1:]
        counts = self.count + np.cumsum(read)
        self.total, self.count = float(totals[-1]), int(counts[-1])
        return np.where(counts > 0, totals / np.maximum(counts, 1), trace.at_reference)


@dataclass
class PerformanceMonitor:
    """Lists hold output, then heat rate."""

    healthy: HealthyRating
    calibrated: list[Trend]  # at the baseline's end
    baseline_readings: list[int]
    trends: list[Trend] = field(default_factory=list)
    readings: list[int] = field(default_factory=list)  # how many each has taken in
    baselines: list[_BaselineLevel] = field(default_factory=list)
    curve: CurveMonitor = field(default_factory=CurveMonitor)
    phase: Phase = Phase.BASELINE
    injects: bool = False  # whether unlogged steam or water has been seen

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self:
        plant, reference = baseline.calibration.plant, baseline.unit.reference
        monitor = cls(healthy := HealthyRating.of(plant, reference), [], [])
        observed = _observe(baseline, healthy, CurveMonitor(), Ledger())
        for figure, seen, (terms, spreads) in zip(_FIGURES, observed, reference_terms(plant, reference), strict=True):
            trend, count = _calibrated_trend(figure.model, spreads, terms[0], seen.without_analysis())
            monitor.calibrated.append(trend)
            monitor.baseline_readings.append(count)
        monitor._restart()
        return monitor

    def enter(self, phase: Phase, time: int, ledger: Ledger) -> None:
        self.phase = phase
        self._restart()

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        columns = {"base_load": batch.samples.base_load}
        if len(batch.samples):
            injecting = self.injects | np.logical_or.accumulate(_is_injecting(batch))
            self.injects = bool(injecting[-1])
            for index, seen in enumerate(_observe(batch, self.healthy, self.curve, ledger)):
                systematic = np.hypot(seen.systematic_sd, _FIGURES[index].injection_sd * injecting)
                seen = seen._replace(systematic_sd=systematic)
                columns |= self._columns(index, seen, bool(batch.calibration.observability.determined))
        return Columns(by_sample=columns, readings=_READINGS, flags=("base_load",))

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        for trend, figure in zip(self.trends, _FIGURES, strict=True):
            if work.kind == "overhaul" and self.phase is Phase.AFTER:
                trend.rebase()
                self.baselines = [_BaselineLevel() for _ in _FIGURES]
            elif work.kind in _STEP_SD:
                trend.may_step(_STEP_SD[work.kind] * figure.step_share)

    def _restart(self) -> None:
        """Each phase starts from what the whole baseline has taught."""
        self.trends, self.readings = deepcopy(self.calibrated), list(self.baseline_readings)
        self.baselines = [_BaselineLevel() for _ in _FIGURES]
        if self.phase is not Phase.AFTER:
            for trend in self.trends:
                trend.may_step(_START_SD)

    def _columns(self, index: int, seen: Observed, sees_wear: bool) -> dict[str, FloatArray]:
        figure = _FIGURES[index]
        trace = self.trends[index].follow(seen.without_analysis() if self.phase is Phase.BASELINE else seen)
        counts = self.readings[index] + np.cumsum(~np.isnan(trace.corrected))
        self.readings[index] = int(counts[-1])
        is_late = sees_wear and self.baseline_readings[index] < _FEWEST_READINGS
        measured = counts >= (_FEWEST_LATE_READINGS if is_late else _FEWEST_READINGS)
        level, sd = _level(trace, seen, measured, sees_wear)
        baseline = self.healthy.level[index] + np.where(measured, self.baselines[index].follow(trace), 0.0)
        return {
            f"{figure.name}_pct": 100 * np.expm1(level),
            f"{figure.name}_sd_pct": 100 * sd,
            f"{figure.name}_{figure.unit}": figure.scale * np.exp(baseline + level),
            f"{figure.name}_measured": np.where(np.isnan(level), np.nan, measured),
            _READINGS[index]: 100 * np.expm1(trace.corrected),
        }


def _calibrated_trend(
    model: TrendModel, spreads: FloatArray, reference: FloatArray, seen: Observed
) -> tuple[Trend, int]:
    """The trend at the baseline's end, and how many readings it used. A first pass finds their noise."""
    hours = float(seen.worked.sum())
    innovations = Trend.start(model, spreads, reference, hours).follow(seen).innovation
    if len(known := innovations[~np.isnan(innovations)]) >= _FEWEST_READINGS:
        model = model._replace(noise=max(SD_PER_MAD * float(np.median(np.abs(known))), _LEAST_NOISE))
    trend = Trend.start(model, spreads, reference, hours)
    used = ~np.isnan(trend.follow(seen).corrected)
    trend.end_baseline(seen, used)
    return trend, int(used.sum())


def _level(trace: TrendTrace, seen: Observed, measured: BoolArray, sees_wear: bool) -> tuple[FloatArray, FloatArray]:
    """The figure and its standard deviation. Without readings it is the analysis's, if that can see any wear."""
    modelled = trace.modelled if sees_wear else np.full(len(measured), np.nan)
    sd = np.where(
        measured,
        np.hypot(trace.sd, _MEASURED_ERROR * trace.level),
        np.hypot(seen.modelled_sd, _MODELLED_ERROR * modelled),
    )
    sd = np.hypot(np.hypot(sd, seen.systematic_sd), _METER_SD)
    return np.where(np.isnan(sd), np.nan, np.where(measured, trace.level, modelled)), sd


def _observe(batch: Batch, healthy: HealthyRating, curve: CurveMonitor, ledger: Ledger) -> tuple[Observed, Observed]:
    output, heat_rate = observe(batch, healthy)
    return curve.step(batch, output, healthy.by_curve, ledger), heat_rate


def _is_injecting(batch: Batch) -> BoolArray:
    unlogged = [name in ("steam_ratio", "water_ratio") for name in batch.calibration.wiring.signals]
    return np.asarray((np.abs(batch.estimates.expected[:, unlogged]) > 0).any(axis=1))
