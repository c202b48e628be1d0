"""Corrected base-load output and heat rate for each sample, whether or not the wear behind them can be named."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.performance.control import CurveWatch
from gaspath.diagnosis.monitors.performance.correction import observe, rating, reference_drivers, terms_of
from gaspath.diagnosis.monitors.performance.trend import Observed, Trend, TrendModel, TrendTrace
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.unit import Maintenance

# Each figure's name, its column in the plant's terms, and that column's scale from SI.
_FIGURES = (("corrected_output", "mw", 1e-6), ("corrected_heat_rate", "kj_per_kwh", 3600.0))
_MODELS = (
    TrendModel(0.003),
    TrendModel(0.004, jitter=0.003, rate=1e-5, rate_change=3e-6, analysis_drift=0.005, relearning=0.4),
)
_LEAST_NOISE = 0.002
_FEWEST = 12  # readings, before a figure counts as measured
_FEWEST_LATE = 1000  # the same if the baseline had too few: only the model ties such readings to it
_STEP_SD = {"wash": 0.015, "filter_change": 0.003}  # what declared work may do to output
_UNKNOWN = 0.03  # how the engine may have been before its baseline
_METER = 7e-4  # no number of readings makes a plant's meter steadier than this
_INJECTION = (0.005, 0.002)  # what an unseen retuning of steam or water does to each figure
_SENSITIVITY = 0.03  # of a measured change: the error of correcting it from other weather and loads
_MODEL_SENSITIVITY = 0.2  # of a modelled change: generic maps give no better


@dataclass
class PerformanceWatch:
    """Lists follow _FIGURES."""

    calibrated: list[Trend]  # at the baseline's end
    baseline_readings: list[int]
    trends: list[Trend] = field(default_factory=list)
    readings: list[int] = field(default_factory=list)  # how many each has taken in
    curve: CurveWatch = field(default_factory=CurveWatch)
    phase: Phase = Phase.BASELINE
    injects: bool = False  # whether unlogged steam or water has been seen

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self:
        plant, hours = baseline.calibration.plant, float(baseline.samples.worked.sum())
        at_reference = reference_drivers(plant, baseline.unit.reference)
        trends, counts = [], []
        for model, seen, (reference, spreads) in zip(
            _MODELS,
            _observe(baseline, CurveWatch(), Ledger()),
            terms_of(plant, at_reference, np.full(1, np.inf), np.ones(1)),
            strict=True,
        ):
            seen = seen._replace(modelled=np.nan * seen.modelled)  # it is zero there by definition
            for _ in range(2):
                trend = Trend.start(model, spreads, reference[0], hours)
                trace = trend.follow(seen)
                if len(known := trace.innovation[~np.isnan(trace.innovation)]) >= _FEWEST:
                    model = model._replace(noise=max(1.4826 * float(np.median(np.abs(known))), _LEAST_NOISE))
            used = ~np.isnan(trace.corrected)
            trend.release(seen, used)
            trends.append(trend)
            counts.append(int(used.sum()))
        watch = cls(trends, counts)
        watch._restart()
        return watch

    def enter(self, phase: Phase, time: int, ledger: Ledger) -> None:
        self.phase = phase
        self._restart()

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        columns = {"base_load": batch.samples.base_load}
        if len(batch.samples):
            injecting, healthy = self.injects | np.logical_or.accumulate(_is_injecting(batch)), _healthy(batch)
            self.injects = bool(injecting[-1])
            for index, seen in enumerate(_observe(batch, self.curve, ledger)):
                seen = seen._replace(doubt=np.hypot(seen.doubt, _INJECTION[index] * injecting))
                columns |= self._columns(index, seen, healthy[index], bool(batch.calibration.reach.determined))
        readings = tuple(f"{name}_reading_pct" for name, _, _ in _FIGURES)
        return Columns(by_sample=columns, readings=readings, flags=("base_load",))

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        for trend, model in zip(self.trends, _MODELS, strict=False):
            if work.kind == "overhaul" and self.phase is Phase.AFTER:
                trend.rebase()
            elif work.kind in _STEP_SD:
                trend.may_step(_STEP_SD[work.kind] * model.rate / _MODELS[0].rate)

    def _restart(self) -> None:
        """Each phase starts from what the whole baseline has taught."""
        self.trends, self.readings = deepcopy(self.calibrated), list(self.baseline_readings)
        if self.phase is not Phase.AFTER:
            for trend in self.trends:
                trend.may_step(_UNKNOWN)

    def _columns(self, index: int, seen: Observed, healthy: float, sees_wear: bool) -> dict[str, FloatArray]:
        name, absolute, scale = _FIGURES[index]
        trace = self.trends[index].follow(
            seen._replace(modelled=np.nan * seen.modelled) if self.phase is Phase.BASELINE else seen
        )
        counts = self.readings[index] + np.cumsum(~np.isnan(trace.corrected))
        late = sees_wear and self.baseline_readings[index] < _FEWEST
        self.readings[index], measured = int(counts[-1]), counts >= (_FEWEST_LATE if late else _FEWEST)
        level, sd = _level(trace, seen, measured, sees_wear)
        return {
            f"{name}_pct": 100 * np.expm1(level),
            f"{name}_sd_pct": 100 * sd,
            f"{name}_{absolute}": scale * np.exp(healthy + level + np.where(measured, trace.at_reference, 0.0)),
            f"{name}_measured": np.where(np.isnan(level), np.nan, measured),
            f"{name}_reading_pct": 100 * np.expm1(trace.corrected),
        }


def _level(trace: TrendTrace, seen: Observed, measured: BoolArray, sees_wear: bool) -> tuple[FloatArray, FloatArray]:
    """Without readings, the figure is the analysis's, if that can see any wear."""
    modelled = trace.modelled if sees_wear else np.nan * trace.modelled
    sd = np.where(
        measured,
        np.hypot(trace.sd, _SENSITIVITY * trace.level),
        np.hypot(seen.modelled_sd, _MODEL_SENSITIVITY * modelled),
    )
    sd = np.hypot(np.hypot(sd, seen.doubt), _METER)
    level = np.where(measured, trace.level, modelled) + 0 * sd  # no figure without its band
    return level, sd


def _observe(batch: Batch, curve: CurveWatch, ledger: Ledger) -> tuple[Observed, Observed]:
    output, heat_rate = observe(batch)
    return curve.step(batch, output, ledger), heat_rate


def _is_injecting(batch: Batch) -> BoolArray:
    unlogged = [name in ("steam_ratio", "water_ratio") for name in batch.calibration.wiring.signals]
    return np.asarray((np.abs(batch.estimates.expected[:, unlogged]) > 0).any(axis=1))


def _healthy(batch: Batch) -> list[float]:
    plant = batch.calibration.plant
    return [float(part[0]) for part in rating(plant, batch.unit.reference, np.zeros((1, len(plant.engine.factors))))]
