"""Gas path analysis of single snapshots (Zaccaria et al. 2021, section 2.1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.signals import label
from gaspath.engine.model import Engine

RESIDUALS = (
    "compressor_exit_temperature",
    "compressor_exit_pressure",
    "exhaust_temperature",
    "exhaust_pressure",
    "air_flow",
    "fuel_flow",
)
_COMMON = ("compressor_exit_temperature", "compressor_exit_pressure", "exhaust_temperature")
_SCHEMES = {
    "single-shaft": (*_COMMON, "air_flow"),
    "two-shaft": (*_COMMON, "gas_generator_speed", "interturbine_temperature", "interturbine_pressure"),
}
_REFERENCE = (298.15, 101_325.0, 0.6)  # K, Pa and relative humidity: the paper's table 1
_LARGEST_CONDITION_NUMBER = 500.0  # of the Jacobian; beyond this, noise swamps some combination of the factors
_LARGEST_FACTOR = 0.25  # beyond this the readings are wrong, not the engine


@dataclass(frozen=True)
class Matcher:
    """Finds some of an engine's factors from some of its signals."""

    columns: list[int]  # of the signals, among Engine.outputs
    free: list[int]  # the factors to find, among Engine.factors
    pseudo_inverse: FloatArray  # (free, columns): of the weighted Jacobian at reference conditions

    @classmethod
    def of(cls, slopes: FloatArray, columns: list[int], free: list[int], weights: FloatArray | None = None) -> Self:
        """`slopes` is d ln output / d factor for the whole engine, and `weights` is one over each signal's noise."""
        weights = np.ones(len(columns)) if weights is None else weights
        return cls(columns, free, np.linalg.pinv(slopes[np.ix_(columns, free)] * weights[:, None]) * weights)

    def solve(self, engine: Engine, inputs: FloatArray, readings: FloatArray, held: ArrayLike = 0.0) -> FloatArray:
        """As `match`, from a column of readings for each of the signals."""
        factors = np.full((len(inputs), len(engine.factors)), held, np.float64)
        found = engine.invert(inputs, factors, (self.free, self.columns, self.pseudo_inverse), readings)
        factors[:, self.free] = found
        factors[~(np.abs(found) < _LARGEST_FACTOR).all(axis=1)] = np.nan
        return factors


def usual_signals(engine: Engine) -> tuple[str, ...]:
    """The paper's T3, P3, T5 and W2. With two shafts, speed replaces W2 and the inter-turbine signals are added."""
    return tuple("fuel_flow" if name == engine.set_by else name for name in _SCHEMES[engine.sheet.layout])


def match(
    engine: Engine,
    inputs: FloatArray,
    measured: FloatArray,
    *,
    signals: Sequence[str] | Mapping[str, float] | None = None,
    factors: Sequence[str] | None = None,
    held: ArrayLike | None = None,
) -> FloatArray:
    """The factors with which the engine reproduces each row's readings, by a Jacobian and Broyden's method.

    Parameters
    ----------
    measured
        A column for each of the engine's outputs. Only those of `signals` are read.
    signals
        By default `usual_signals`. More signals than factors are fitted by least squares, with the Jacobian of the
        reference conditions; a mapping gives each signal's relative noise.
    factors
        Those to find: by default all but the leak.
    held
        Values for the other factors, with a column for each of the engine's factors. By default 0.

    Returns
    -------
    A column for each of the engine's factors. A row that lacks a reading or cannot be matched is NaN.
    """
    noise = dict(signals) if isinstance(signals, Mapping) else dict.fromkeys(signals or usual_signals(engine), 1.0)
    factors = factors or [name for name in engine.factors if name != "bleed_leak"]
    columns, free = _places(list(noise), engine.outputs), _places(factors, engine.factors)
    slopes = engine.linearise(reference_conditions(engine), varied=())[1][0]
    require_observable(slopes[np.ix_(columns, free)], list(noise), factors)
    matcher = Matcher.of(slopes, columns, free, 1 / np.array(list(noise.values())))
    return matcher.solve(engine, inputs, measured[:, columns], 0.0 if held is None else held)


def require_observable(jacobian: FloatArray, signals: Sequence[str], factors: Sequence[str]) -> None:
    """Refuse signals that cannot tell these factors apart."""
    if len(signals) < len(factors) or not np.linalg.cond(jacobian) < _LARGEST_CONDITION_NUMBER:
        wanted = ", ".join(name.replace("_", " ") for name in factors)
        raise InputError(f"{', '.join(map(label, signals))} cannot determine {wanted}. Add a signal or hold a factor.")


def reference_conditions(engine: Engine) -> FloatArray:
    """One row of inputs: 298.15 K, 101.325 kPa, 60 % humidity, and the demand of a healthy engine at rated power."""
    rated = engine.by_power.predict(engine.conditions(*_REFERENCE, engine.sheet.power))
    return engine.conditions(*_REFERENCE, rated[:, engine.outputs.index(engine.set_by)])


def reference_residuals(engine: Engine, factors: ArrayLike, signals: Sequence[str] = RESIDUALS) -> FloatArray:
    """Each signal's relative change from the healthy engine's, at reference conditions and rated power (eq. 3)."""
    rows = np.vstack([np.zeros(len(engine.factors)), np.asarray(factors)])
    outputs = engine.by_power.predict(engine.conditions(*_REFERENCE, np.full(len(rows), engine.sheet.power)), rows)
    outputs = outputs[:, _places(signals, engine.outputs)]
    return np.asarray(outputs[1:] / outputs[0] - 1)


def _places(names: Sequence[str], known: tuple[str, ...]) -> list[int]:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"This engine has no {', '.join(unknown)}. Choose from {', '.join(known)}.")
    return [known.index(name) for name in names]
