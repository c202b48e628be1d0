"""What a unit's sensors can determine, what they cannot, and which added sensor would help most."""

from dataclasses import dataclass, replace

import numpy as np

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.calibration.measurement import MeasurementModel
from gaspath.diagnosis.estimates import WearMode
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.wiring import VANES
from gaspath.domain.arrays import FloatArray
from gaspath.domain.signals import label

_PRIOR_ALONG, _PRIOR_ACROSS = 0.03, 0.008  # how much wear there may be, and how far from the usual proportion
_SLOWER = 0.2  # share of that which a turbine wears within one cycle of fouling
_LASTING_SHARE = 0.5  # of a sensor's usual noise: the error that no averaging removes
# Wear is reported if its error is within the first level's edge; fouling, which swings further, the second's.
_FIRM, _ROUGH = 0.005, 0.01
FEWEST_AT_BASE_LOAD = 12  # samples of the baseline, to learn the engine there
_ALIKE = np.cos(np.radians(12))  # generic maps turn a cause's signature by about this angle
_QUIETEST = 0.4  # of a sensor's usual noise, in judging what would stand out at once
_LEAK, _LEAK_Z = 0.01, 2.0  # leaks are measured if one of this size shows by so many standard deviations
_STANDS_OUT = 3.0  # standard deviations, for a sensor's error
_LEAST_GAIN = 0.1  # share of the wear's error that a sensor must remove, to be worth adding
_MONTH_OF_WEAR = (0.008, 0.004)  # along and across the usual direction
_WEAK = ("exhaust_pressure",)  # depends on the boiler or stack as much as on the engine
_NOT_FITTED = ("turbine_inlet_temperature", "exhaust_flow")  # no plant can add these


@dataclass(frozen=True)
class Observability:
    determined: tuple[str, ...]  # kinds of wear
    sees_flow: bool  # whether the vanes' position is known, at least at base load
    sees_leaks: bool
    leak_twins: tuple[str, ...]  # signals whose error looks like a leak
    limits: tuple[str, ...]
    best_added_sensor: str | None
    # By Wiring.signals: the smallest error of a sensor that would stand out at once, and beside unknown wear.
    least_step: FloatArray
    least_drift: FloatArray


def assess(plant: MeasurementModel, samples: Samples, drivers: FloatArray, noise: FloatArray) -> Observability:
    """Judged at the baseline's middle operating point, from the sensitivities alone."""
    engine, wiring = plant.engine, plant.wiring
    # The Jacobian of a unit that logs every output, so that added sensors can be judged too.
    every = tuple(name for name in engine.outputs if name != engine.set_by)
    middle = np.nanmedian(drivers, axis=0, keepdims=True)
    outputs = engine.predict(wiring.conditions(engine, middle))[0]
    typical = dict(zip(engine.outputs, outputs.tolist(), strict=True)) | wiring.typical
    whole = MeasurementModel(engine, replace(wiring, measured=every, typical=typical))
    sample = replace(samples[:1], drivers=middle, readings=np.hstack([middle, np.full((1, len(every)), np.nan)]))
    jacobian = whole.linearise(sample).jacobian[0]

    # Each of these maps the signals that count to their noise.
    seen = dict(zip(wiring.signals, noise.tolist(), strict=True))
    have = {name: max(seen[name], INSTRUMENTS[name].noise) for name in wiring.logged if name not in _WEAK}
    # A quiet sensor shows a sudden change sooner than a usual one, though it is no more true in the long run.
    sharp = {name: max(seen[name], _QUIETEST * INSTRUMENTS[name].noise) for name in wiring.logged}
    slopes = _whitened(whole, jacobian, have)
    on_stop = wiring.hidden_vanes and bool(samples.base_load.sum() >= FEWEST_AT_BASE_LOAD)
    known = have | ({VANES: seen[VANES]} if on_stop else {})
    errors = _wear_errors(whole, _whitened(whole, jacobian, known))
    rough = _FIRM <= errors[0] < _ROUGH
    determined = [wear for index, wear in enumerate(whole.wear) if errors[index] < (_FIRM if index else _ROUGH)]
    determined = determined if wiring.has_gas_path else []
    leak = slopes @ whole.unit_cause("bleed_leak")
    twins = tuple(name for name in have if name in plant.watched and _alike(leak, slopes @ whole.unit_cause(name)))
    sees_leaks = bool(_LEAK * np.linalg.norm(leak) > _LEAK_Z and not twins and wiring.has_gas_path)

    gains = {
        name: errors.sum()
        - _wear_errors(whole, _whitened(whole, jacobian, known | {name: INSTRUMENTS[name].noise})).sum()
        for name in whole.wiring.signals
        if name not in (*wiring.logged, *wiring.assumed, *_WEAK, *_NOT_FITTED)
    }
    best = max(gains, key=lambda name: gains[name], default=None)
    least_drift = _least_errors(whole, _whitened(whole, jacobian, sharp | have), wiring.signals, _MONTH_OF_WEAR)
    if wiring.hidden_vanes:  # they take up most of what the slow error of an input would show
        least_drift[: len(wiring.drivers)] = 1.0
    return Observability(
        tuple(str(wear.kind) for wear in determined),
        on_stop or not wiring.hidden_vanes,
        sees_leaks,
        twins,
        (*_limits(plant, determined, rough, on_stop, sees_leaks), *_look_alikes(whole, slopes, have)),
        best if best and gains[best] > _LEAST_GAIN * errors.sum() else None,
        _least_errors(whole, _whitened(whole, jacobian, sharp), wiring.signals, (0.0, 0.0)),
        least_drift,
    )


def _least_errors(
    plant: MeasurementModel, slopes: FloatArray, signals: tuple[str, ...], wear: tuple[float, float]
) -> FloatArray:
    """The least error of each signal that stands out beside so much unknown wear, along and across; at most 1."""
    own = slopes[:, [plant.causes.index(name) for name in signals]]
    worn = slopes @ np.vstack(list(plant.wear_axes * np.array(wear)[:, None])).T
    beside_wear = np.linalg.solve(np.linalg.cholesky(np.eye(len(own)) + worn @ worn.T), own)
    least: FloatArray = _STANDS_OUT / np.maximum(np.linalg.norm(beside_wear, axis=0), _STANDS_OUT)
    return least


def _whitened(plant: MeasurementModel, jacobian: FloatArray, noise: dict[str, float]) -> FloatArray:
    """Each cause's effect on the sensors whose noise is given, in units of their lasting error."""
    unlogged = {VANES: INSTRUMENTS[VANES].swing}
    errors = [
        _LASTING_SHARE * noise[name] if name in noise else unlogged.get(name, 0.0) for name in plant.wiring.signals
    ]
    slopes = jacobian[[name in noise for name in plant.wiring.measured]]
    spread = slopes[:, plant.signals] * errors
    whitened: FloatArray = np.linalg.solve(np.linalg.cholesky(spread @ spread.T), slopes)
    return whitened


def _wear_errors(plant: MeasurementModel, slopes: FloatArray) -> FloatArray:
    """The posterior standard deviation of each kind's severity."""
    effects = slopes @ np.vstack(list(plant.wear_axes)).T
    prior = np.tile([_PRIOR_ALONG, _PRIOR_ACROSS], len(plant.wear))
    # Fouling comes and goes within months, in which a turbine wears little.
    priors = (np.where(np.arange(len(prior)) < 2, prior, _SLOWER * prior), prior)
    fouling, others = (np.diag(np.linalg.inv(effects.T @ effects + np.diag(each**-2.0)))[::2] for each in priors)
    errors: FloatArray = np.sqrt(np.concatenate([fouling[:1], others[1:]]))
    return errors


def _limits(
    plant: MeasurementModel, determined: list[WearMode], rough: bool, on_stop: bool, sees_leaks: bool
) -> list[str]:
    """What the report says that these sensors cannot do."""
    engine, wiring = plant.engine, plant.wiring
    limits = [
        f"These sensors cannot determine {_prose(wear.kind)}, so none is reported: that does not mean there is none."
        for wear in plant.wear
        if wear not in determined
    ]
    if rough:
        limits.append(
            "Fouling is rough: these sensors show only one side of it, and the usual proportion gives the other."
        )
    if on_stop:
        limits.append("The guide vanes are not logged, so a loss of air flow shows only in the rows at base load.")
    elif wiring.hidden_vanes:
        limits.append(
            "The guide vanes are not logged, so neither a loss of air flow nor the slow drift of a weather or power "
            "sensor can be told from their moving."
        )
    if engine.set_by != "power":
        limits.append(
            f"Power is not logged, so the {label(engine.set_by)} sets the load and the power shown is the model's. "
            "A loss in the gearbox or the driven machine cannot be told from a lighter load."
        )
    if not sees_leaks:
        limits.append("These sensors cannot be relied on to show a bleed leak of 1 %, so none is measured.")
    return limits


def _look_alikes(plant: MeasurementModel, slopes: FloatArray, have: dict[str, float]) -> list[str]:
    """Pairs of causes that move these sensors in nearly the same proportions."""
    engine = {_prose(wear.kind): slopes @ axes[0] for wear, axes in zip(plant.wear, plant.wear_axes, strict=True)}
    engine["a bleed leak"] = slopes @ plant.unit_cause("bleed_leak")
    sensors = {
        f"an error of the {label(name)} sensor": slopes @ plant.unit_cause(name)
        for name in (*plant.wiring.measured, plant.engine.set_by)
        if name in have
    }
    effects = list((engine | sensors).items())
    return [
        f"{first.capitalize()} and {second} look alike in these sensors; only how they develop tells them apart."
        for index, (first, one) in enumerate(effects[: len(engine)])
        for second, other in effects[index + 1 :]
        if _alike(one, other)
    ]


def _alike(one: FloatArray, other: FloatArray) -> bool:
    return bool(abs(one @ other) > _ALIKE * np.linalg.norm(one) * np.linalg.norm(other))


def _prose(kind: str) -> str:
    return {"fouling": "compressor fouling", "erosion": "turbine erosion"}.get(kind, kind.replace("_", " "))
