"""Recognises base load: the guide vanes on their open stop, and a temperature on the controller's limit.

Each limit is followed as the upper edge of its signal, by `inference.edge`. Where one of the two is not logged, the
upper edge of the power, corrected for the weather, stands in for it. The controller's own flag needs neither.
"""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.weather import correction_terms
from gaspath.diagnosis.preparation.wiring import FIRING, VANES, Wiring
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.unit import Maintenance
from gaspath.engine.inputs import INPUTS
from gaspath.engine.model import FIRING_EXPONENT, Engine
from gaspath.inference.edge import EdgeFilter, EdgeModel, EdgeTrace

_TEMPERATURE, _POWER = "temperature", "power"  # with VANES, the three limits
_LIMITED = (FIRING, "interturbine_temperature", "exhaust_temperature")  # a controller limits the first that it has
_LEAST_SHARE = 0.75  # of the model's base load; no engine in service has lost more
_LEAST_SHARE_HIDDEN = 0.87  # likewise, where hidden vanes hold the exhaust on other parts of its curve at lower loads
# The vanes in shares of their travel, the others as logarithms. Peak firing overshoots the temperature for weeks.
_MODELS = {
    VANES: EdgeModel(
        noise=0.005, wander=1e-4, largest_fall=0.15, jump_run=3, run_per_fall=100.0, overshoot=96.0, gain=2.0
    ),
    _TEMPERATURE: EdgeModel(
        noise=0.001, wander=1e-4, largest_fall=0.06, jump_run=3, run_per_fall=300.0, overshoot=500.0, gain=0.45
    ),
    _POWER: EdgeModel(
        noise=0.002, wander=4e-4, largest_fall=0.15, jump_run=18, run_per_fall=300.0, overshoot=0.0, gain=1.0
    ),
}
_VANED_GAIN = 0.12  # of the firing temperature by power, while vanes hold the exhaust temperature steady
_CURVE_SPREADS = np.array([0.08, 0.3])  # prior standard deviations of the control curve's slope and bend
_SET_POINT = 6e-4  # a load that moves by less than this share from hour to hour is held, not limited

# For learning from the baseline.
_FEWEST = 12  # samples on an edge, to learn anything from them
_NOISE_ROUNDS, _NOISE_RANGE = 4, (0.6, 4.0)  # passes over the baseline, and by what factors they may change the noise
_NOISE_GROWTH = 1.5  # in a pass that finds too few values to tell the noise
_UNSEEN_NOISE = 2.0  # times the usual noise, for an edge that the baseline does not show
_OUTLIER = 3.5  # standard deviations above the edge
_BAND = 2.0  # standard deviations on either side of the edge
_CONTRAST = 2.0  # values in that band, over those in as wide a band just below it
_PEAK_FIRING = 0.01  # it is this much hotter than base load, or more
_PLATEAU_PCT, _PLATEAU_SHARE = 20, 0.3  # base load holds this percentile of the limited temperature, and such a share


class _EdgeSeries(NamedTuple):
    """What an edge filter follows."""

    values: FloatArray  # NaN in the samples that are not at base load by an earlier limit
    terms: FloatArray  # on which the edge depends
    spreads: FloatArray  # the prior standard deviations of their coefficients
    load: FloatArray  # its logarithm. On a limit it moves with the weather, while the values stay level
    hours: FloatArray

    def follow(self, edge: EdgeFilter) -> EdgeTrace:
        return edge.follow(self.values, self.terms, self.load, self.hours)


@dataclass
class BaseLoad:
    edges: dict[str, EdgeFilter]  # by limit, in the order in which a sample must pass them
    limited: str | None  # the temperature that the controller limits
    curve_level: float = np.nan  # the logarithm of that temperature on the baseline's control curve
    curve_samples: int = 0  # of the baseline, at base load
    last_loads: FloatArray = field(default_factory=lambda: np.full(2, np.nan))

    @classmethod
    def calibrate(cls, engine: Engine, wiring: Wiring, baseline: Samples) -> Self:
        found = cls({}, next((name for name in _LIMITED if name in wiring.measured), None))
        if engine.set_by == "gas_generator_speed":  # it hardly moves with the weather, so it cannot show a limit
            return found
        has_flag, share = not np.isnan(baseline.base_load).all(), load_share(engine, wiring, baseline)
        passed = _candidates(wiring, baseline, share)
        for limit in _limits(wiring, found.limited, has_flag):
            series = found._series(limit, engine, wiring, baseline, share, passed)
            found.edges[limit], on_edge = _learn(found._first_guess(limit, wiring, series), series)
            passed &= on_edge | has_flag
        if found.curve_noise is not None:
            found.curve_level = 0.0
            marked = deepcopy(found).step(engine, wiring, baseline)
            found.curve_samples = int(marked.base_load.sum())
            found.curve_level = _lowest_plateau(marked.curve_shift[marked.base_load > 0], found.curve_noise)
        return found

    @property
    def curve_slope(self) -> float:
        """What the baseline adds to the usual slope of the control curve."""
        return float(self.edges[_TEMPERATURE].mean[1:2].sum()) if _TEMPERATURE in self.edges else 0.0

    @property
    def curve_noise(self) -> float | None:
        """The standard deviation of a sample's `curve_shift`; None where no temperature is followed."""
        return self.edges[_TEMPERATURE].model.noise if _TEMPERATURE in self.edges else None

    def step(self, engine: Engine, wiring: Wiring, samples: Samples) -> Samples:
        """Mark the samples at base load, and give them their vanes' position if that is not logged."""
        share, shift = load_share(engine, wiring, samples), np.full(len(samples), np.nan)
        has_flag, passed = ~np.isnan(samples.base_load), _candidates(wiring, samples, share)
        passed &= has_flag | (bool(self.edges) & ~(self._at_set_point(samples) & wiring.hidden_vanes))
        for limit, edge in self.edges.items():
            trace = self._series(limit, engine, wiring, samples, share, passed).follow(edge)
            passed &= trace.on_edge | has_flag
            if limit == _TEMPERATURE:
                if np.isnan(self.curve_level) and passed.any():  # the baseline did not reach base load
                    self.curve_level = float(trace.corrected[passed.argmax()])
                shift = np.where(passed, trace.corrected - self.curve_level, np.nan)
        samples = replace(samples, base_load=passed.astype(float), load_share=share, curve_shift=shift)
        if not wiring.hidden_vanes:
            return samples
        readings, drivers, vanes = samples.readings.copy(), samples.drivers.copy(), wiring.drivers.index(VANES)
        readings[passed, vanes] = drivers[passed, vanes] = wiring.open_vanes
        return replace(samples, readings=readings, drivers=drivers)

    def maintain(self, work: Maintenance) -> None:
        """Part load passes through the power's old limit, and would keep it alive after work that raised it."""
        if work.kind in ("wash", "overhaul") and _POWER in self.edges:
            self.edges[_POWER].forget_level()

    def _at_set_point(self, samples: Samples) -> BoolArray:
        """Whether the load has stood still for three samples."""
        loads = np.concatenate([self.last_loads, np.log(samples.drivers[:, -1])])
        still, self.last_loads = np.abs(np.diff(loads)) < _SET_POINT, loads[-2:]
        return np.asarray(still[1:] & still[:-1])

    def _first_guess(self, limit: str, wiring: Wiring, series: _EdgeSeries) -> EdgeFilter:
        """The vanes' and the power's series are zero on their limits as the model has them."""
        if limit != _TEMPERATURE:
            return EdgeFilter.start(_MODELS[limit], 0.0, series.spreads)
        top = float(np.nanmax(series.values, initial=-np.inf))
        level = top if np.isfinite(top) else float(np.log(wiring.typical[self.limited or ""]))
        model = _MODELS[limit]._replace(gain=_VANED_GAIN) if wiring.hidden_vanes else _MODELS[limit]
        return EdgeFilter.start(model, level, series.spreads)

    def _series(
        self, limit: str, engine: Engine, wiring: Wiring, samples: Samples, share: FloatArray, passed: BoolArray
    ) -> _EdgeSeries:
        read = dict(zip(wiring.signals, samples.readings.T, strict=True))
        terms, spreads = np.empty((len(samples), 0)), np.empty(0)
        if limit == VANES:
            values = (read[VANES] - wiring.open_vanes) / wiring.vane_travel
        elif limit == _POWER:
            values = np.log(share)
            terms, spreads = correction_terms(engine, wiring, samples.drivers, samples.since_start)
        elif self.limited == FIRING:
            values = np.log(read[FIRING])
        else:
            ratio = _log_pressure_ratio(engine, wiring, samples.drivers, read.get("compressor_exit_pressure"))
            usual_slope = -FIRING_EXPONENT if self.limited == "exhaust_temperature" else 0.0
            values = np.log(read[self.limited or ""]) - usual_slope * ratio
            terms, spreads = np.column_stack([ratio, ratio**2]), _CURVE_SPREADS
        load = np.log(samples.drivers[:, -1])
        return _EdgeSeries(np.where(passed, values, np.nan), terms, spreads, load, samples.worked)


def load_share(engine: Engine, wiring: Wiring, samples: Samples) -> FloatArray:
    """The load over the healthy engine's base load; NaN where the load or the weather was not read."""
    most = engine.base_load(wiring.conditions(engine, wiring.with_open_vanes(samples.drivers)))
    demand, inlet = (
        samples.readings[:, wiring.drivers.index(name)] for name in (engine.set_by, wiring.inlet_temperature)
    )
    known = ~np.isnan(inlet) | (wiring.inlet_temperature not in wiring.logged)
    return np.where(known, demand / most[:, engine.outputs.index(engine.set_by)], np.nan)


def _limits(wiring: Wiring, limited: str | None, has_flag: bool) -> list[str]:
    """Those that a unit's signals show. Beside a flag, the temperature is followed only for the control curve."""
    if VANES not in wiring.drivers:  # the temperature rises with the load, and only the power shows a plateau
        order = [_POWER, _TEMPERATURE]
    else:
        order = [_TEMPERATURE, _POWER] if wiring.hidden_vanes else [VANES, _TEMPERATURE if limited else _POWER]
    return [limit for limit in order if (limited is not None if limit == _TEMPERATURE else not has_flag)]


def _candidates(wiring: Wiring, samples: Samples, share: FloatArray) -> BoolArray:
    """The samples that may be at base load. A flag must be on in all of a sample's rows."""
    near = share > (_LEAST_SHARE_HIDDEN if wiring.hidden_vanes else _LEAST_SHARE)
    return np.where(np.isnan(samples.base_load), near, samples.base_load == 1)


def _log_pressure_ratio(engine: Engine, wiring: Wiring, drivers: FloatArray, pressure: FloatArray | None) -> FloatArray:
    """Over the design point's. Without a logged discharge pressure, the model's at base load is taken."""
    inputs = wiring.conditions(engine, wiring.with_open_vanes(drivers))
    if pressure is None:
        pressure = engine.base_load(inputs)[:, engine.outputs.index("compressor_exit_pressure")]
    return np.asarray(np.log(pressure / inputs[:, INPUTS.index("inlet_pressure")] / engine.design.pressure_ratio))


def _learn(guess: EdgeFilter, series: _EdgeSeries) -> tuple[EdgeFilter, BoolArray]:
    """The filter after the baseline, and the samples on its edge.

    The noise is learnt from the values above the edge, since those below it are mixed with part load.
    """
    usual = noise = guess.model.noise
    for _ in range(_NOISE_ROUNDS):
        edge = replace(deepcopy(guess), model=guess.model._replace(noise=noise))
        corrected = series.follow(edge).corrected
        if edge.model.overshoot and (lowest := _lowest_plateau(corrected, noise)) < edge.mean[0] - _PEAK_FIRING:
            edge.mean[0] = guess.mean[0] = lowest  # it had settled on peak firing
        trace = series.follow(deepcopy(edge))
        scores = trace.innovation / noise
        above = trace.innovation[(scores > 0) & (scores < _OUTLIER) & trace.on_edge]
        noise = float(np.sqrt(np.mean(above**2))) if len(above) >= _FEWEST / 2 else _NOISE_GROWTH * noise
        noise = float(np.clip(noise, usual * _NOISE_RANGE[0], usual * _NOISE_RANGE[1]))
    # Values pile up on a limit. At the top of a load that merely varies, they thin out.
    on, below = (np.sum(np.abs(scores + depth) < _BAND) for depth in (0, 2 * _BAND))
    if on < max(_FEWEST, _CONTRAST * below):
        return replace(guess, model=guess.model._replace(noise=_UNSEEN_NOISE * usual)), np.zeros(len(scores), bool)
    return replace(edge, model=edge.model._replace(noise=noise)), trace.on_edge


def _lowest_plateau(values: FloatArray, noise: float) -> float:
    """The level of base load among values of which some are peak firing's; NaN if none stands out."""
    if len(values := values[~np.isnan(values)]) < _FEWEST:
        return np.nan
    near = np.abs(values - np.percentile(values, _PLATEAU_PCT)) <= 2 * _BAND * noise
    return float(np.mean(values[near])) if near.mean() > _PLATEAU_SHARE else np.nan
