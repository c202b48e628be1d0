"""Gross errors: readings that no engine could show at that operating point, and means that include a stop."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gaspath.diagnosis.preparation.wiring import VANES, Wiring
from gaspath.domain.arrays import BoolArray, FloatArray
from gaspath.domain.kernel import kernel
from gaspath.domain.signals import LOGGED_INSTRUMENTS
from gaspath.domain.statistics import SD_PER_MAD
from gaspath.engine.inputs import DEMAND
from gaspath.engine.model import Engine

# How far a reading may lie from the model's value, as a share of it. Wear and faults stay well within this.
_FURTHEST, _FURTHEST_EXHAUST_PRESSURE = 0.2, 0.06
_INLET = "compressor_inlet_pressure"
_DUCTS = {_INLET: -1.0, "exhaust_pressure": 1.0}  # the sign of each one's gauge pressure
_LEAST_DUCT_LOSS = 800.0  # Pa; a smaller one is lost in the two sensors' errors
_LEAST_LOSS_SHARE = 0.1  # of the usual loss; closed vanes, a new filter and a bypass stack leave more
_MOST_LOAD = 1.5  # of the rating
_FALLING = (
    "compressor_exit_temperature",
    "compressor_exit_pressure",
    "interturbine_temperature",
    "exhaust_temperature",
)
_LEAST_FALL = 0.003  # share of the readings; a hundredth of an hour's standing gives about this
_LEAST_PART = 0.25  # of the mean fall, in each signal
_FALL_SIGMAS = 4.0  # standard deviations of the baseline's own falls


def model_rows(engine: Engine, wiring: Wiring, drivers: FloatArray) -> FloatArray:
    """The drivers, and what the healthy engine would show for them."""
    outputs = engine.predict(wiring.conditions(engine, drivers))
    return np.hstack([drivers, outputs.take([engine.outputs.index(name) for name in wiring.measured], axis=1)])


def out_of_range(engine: Engine, wiring: Wiring, readings: FloatArray) -> BoolArray:
    """Readings that cannot be right for a loaded engine, whatever the other signals show."""
    typical = np.array([wiring.typical[name] for name in wiring.signals])
    furthest = [LOGGED_INSTRUMENTS[name].furthest if name in LOGGED_INSTRUMENTS else np.inf for name in wiring.signals]
    ranges = furthest * wiring.scales()
    wrong: BoolArray = np.abs(readings - typical) > ranges
    demand = readings[:, len(wiring.drivers) - 1]
    wrong[:, len(wiring.drivers) - 1] = (demand <= 0) | (demand > _MOST_LOAD * _rated_demand(engine))
    wrong[:, len(wiring.drivers) :] = readings[:, len(wiring.drivers) :] <= 0  # also where the model has no solution
    # A running engine always loses some pressure in its ducts, so a transmitter that shows none has failed.
    # Any other error could be the barometer's, which the gas path decides.
    for duct, sign in _DUCTS.items():
        if (loss := sign * _usual_gauge(wiring, duct)) > _LEAST_DUCT_LOSS:
            ambient, column = (wiring.signals.index(name) for name in ("ambient_pressure", duct))
            wrong[:, column] |= np.abs(readings[:, column] - readings[:, ambient]) < _LEAST_LOSS_SHARE * loss
    return wrong


def with_inlet_pressure(wiring: Wiring, readings: FloatArray) -> FloatArray:
    """Where the inlet pressure has no reading, the barometer less the usual loss is nearer than its last value."""
    if not (loss := -_usual_gauge(wiring, _INLET)):
        return readings
    ambient, inlet = (wiring.signals.index(name) for name in ("ambient_pressure", _INLET))
    # Vanes make the flow fall with the load, by about its square root.
    load = readings[:, len(wiring.drivers) - 1] / wiring.typical[wiring.drivers[-1]] if VANES in wiring.drivers else 1.0
    readings = readings.copy()
    np.copyto(readings[:, inlet], readings[:, ambient] - loss * load, where=np.isnan(readings[:, inlet]))
    return readings


def _usual_gauge(wiring: Wiring, duct: str) -> float:
    """0 unless both pressures are logged."""
    logged = {"ambient_pressure", duct} <= set(wiring.logged)
    return wiring.typical[duct] - wiring.typical["ambient_pressure"] if logged else 0.0


def inconsistent(engine: Engine, wiring: Wiring, readings: FloatArray, modelled: FloatArray) -> BoolArray:
    """Readings that are far from the model's. `modelled` is mended where the load or the vanes are the ones at fault.

    A wrong input puts several sound readings far out, so the explanation with the fewest bad readings is taken.
    """
    count = len(wiring.drivers)
    wrong = np.zeros(readings.shape, bool)
    wrong[:, count:] = _far(wiring, readings, modelled)
    no_demand = np.isnan(readings[:, count - 1])
    rows = np.flatnonzero(wrong.any(axis=1) | np.isnan(modelled[:, -1]) | no_demand)
    read, drivers = readings[rows], modelled[rows, :count]
    least = np.where(no_demand[rows], np.inf, _cost(wiring, read, modelled[rows], wrong[rows]))
    for replaced, other in _with_wrong_inputs(engine, wiring, read, drivers) if len(rows) else ():
        bad = np.hstack([np.isin(wiring.drivers, replaced) & ~np.isnan(read[:, :count]), _far(wiring, read, other)])
        cost = _cost(wiring, read, other, bad)
        better = (cost < least) & (wiring.drivers[-1] in replaced or ~np.isnan(read[:, count - 1]))
        least[better], chosen = cost[better], rows[better]
        modelled[chosen], wrong[chosen], no_demand[chosen] = other[better], bad[better], False
    wrong[no_demand] = False  # the model was run at a load that is out of date
    return wrong


def still_wrong(readings: FloatArray, wrong: BoolArray) -> BoolArray:
    """A signal that jumped to an impossible value is wrong while it stays there, though the engine may pass it."""
    _hold(readings, held := wrong.copy())
    return held


@kernel
def _hold(readings: FloatArray, wrong: BoolArray) -> None:
    for row in range(1, len(readings)):
        for column in range(readings.shape[1]):
            if readings[row, column] == readings[row - 1, column]:
                wrong[row, column] = wrong[row - 1, column]


def falls(wiring: Wiring, residuals: FloatArray) -> FloatArray:
    """By how much the gas temperatures and pressure all fell against the model, from each row to the next.

    A mean over running and standing lies that way, and so does nothing else for a single row.
    """
    steps = -np.diff(residuals[:, [name in _FALLING for name in wiring.signals]], axis=0)
    seen = (~np.isnan(steps)).sum(axis=1)
    mean = np.nansum(steps, axis=1) / np.maximum(seen, 1)
    return np.where((seen > 1) & ~(steps <= _LEAST_PART * np.abs(mean[:, None])).any(axis=1), mean, 0.0)


def least_fall(wiring: Wiring, residuals: FloatArray) -> float:
    """The fall that stands out from the noise of these rows, all of which ran throughout."""
    steps = np.diff(residuals[:, [name in _FALLING for name in wiring.signals]], axis=0)
    known = steps[~np.isnan(steps).any(axis=1)]
    sd = SD_PER_MAD * float(np.median(np.abs(known.mean(axis=1)))) if known.size else 0.0
    return max(_LEAST_FALL, _FALL_SIGMAS * sd)


def _rated_demand(engine: Engine) -> float:
    sizes = engine.machine.sizes
    rated = {"power": sizes.power, "fuel_flow": sizes.heat_input / engine.heating_value}
    return rated.get(engine.set_by, 1.0) * engine.scales[engine.outputs.index(engine.set_by)]


def _far(wiring: Wiring, readings: FloatArray, modelled: FloatArray) -> BoolArray:
    limits = [_FURTHEST_EXHAUST_PRESSURE if name == "exhaust_pressure" else _FURTHEST for name in wiring.measured]
    return np.asarray(_misses(wiring, readings, modelled) > limits)


def _misses(wiring: Wiring, readings: FloatArray, modelled: FloatArray) -> FloatArray:
    return np.asarray(np.abs(readings[:, len(wiring.drivers) :] / modelled[:, len(wiring.drivers) :] - 1))


def _cost(wiring: Wiring, readings: FloatArray, modelled: FloatArray, wrong: BoolArray) -> FloatArray:
    """The number of bad readings. Ties go by the misfit, without the fuel's: some explanations are made to fit it."""
    others = [name != "fuel_flow" for name in wiring.measured]
    misses = np.minimum(_misses(wiring, readings, modelled)[:, others], _FURTHEST)
    runs = ~np.isnan(modelled[:, -1]) & (modelled[:, len(wiring.drivers) - 1] > 0)
    return np.where(runs, wrong.sum(axis=1) + np.nansum(misses, axis=1) / len(others), np.inf)


def _with_wrong_inputs(
    engine: Engine, wiring: Wiring, readings: FloatArray, drivers: FloatArray
) -> Iterator[tuple[tuple[str, ...], FloatArray]]:
    """The inputs that may be wrong, and the model without them: power from the fuel, and vanes from their schedule."""
    has_fuel = "fuel_flow" in wiring.measured
    if has_fuel:
        yield ("power",), _by_fuel(engine, wiring, readings, drivers)
    if VANES in wiring.logged:
        scheduled = np.where(np.isin(wiring.drivers, VANES), np.nan, drivers)
        yield (VANES,), _with_vanes(engine, wiring, model_rows(engine, wiring, scheduled))
        if has_fuel:
            yield (VANES, "power"), _with_vanes(engine, wiring, _by_fuel(engine, wiring, readings, scheduled))


def _with_vanes(engine: Engine, wiring: Wiring, modelled: FloatArray) -> FloatArray:
    inputs = wiring.conditions(engine, modelled[:, : len(wiring.drivers)])
    modelled[:, wiring.drivers.index(VANES)] = wiring.vane_position(inputs)
    return modelled


def _by_fuel(engine: Engine, wiring: Wiring, readings: FloatArray, drivers: FloatArray) -> FloatArray:
    """As `model_rows`, at the power that the fuel flow implies."""
    drivers = drivers.copy()
    drivers[:, -1] = wiring.typical["power"]
    for _ in range(2):  # hidden vanes follow the power
        inputs = wiring.conditions(engine, drivers)
        inputs[:, DEMAND] = readings[:, wiring.signals.index("fuel_flow")]
        drivers[:, -1] = replace(engine, set_by="fuel_flow").predict(inputs)[:, engine.outputs.index("power")]
    return model_rows(engine, wiring, drivers)
