"""The engine model as a unit's sensors see it, made linear around each sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.calibration.instruments import INSTRUMENTS
from gaspath.diagnosis.estimates import WearMode, wear_of
from gaspath.diagnosis.preparation.boundary import LIQUID
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.diagnosis.preparation.weather import COOLING_SPAN, PRESSURE_SPAN, WATER_SPAN, WEATHER_SPAN
from gaspath.diagnosis.preparation.wiring import FIRING, INJECTIONS, VANES, Wiring
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.sheet import ISO_HUMIDITY, ISO_PRESSURE, ISO_TEMPERATURE
from gaspath.engine.gas import water_ratio
from gaspath.engine.model import FIRING_EXPONENT, Engine

_FIRING_SPAN = 30.0  # K below the control curve, at the edge of the usual range
_SPEED_SPAN = 0.15  # share of a power turbine's usual speed
_NUDGE = 1e-5  # of a scale, for slopes by finite differences
_CURVATURE_STEP = 0.01  # of a driver's scale; far above the rounding of the slopes that it compares
_SOLVED_SWING = 0.005  # inputs that can move further than this are solved for while they are not known
_SOLVING_ROUNDS = 3  # the filter takes up what is left
_SOLVING_SPREAD = 2.0  # tolerances of a measured signal, and swings of an input: loose, as the engine may have changed
_LONGEST_MOVE = 0.7  # of that spread in a round, lest the engine fail to solve
DECIMALS = 5  # finite differences would magnify a last bit that depends on how the rows were split


class Linear(NamedTuple):
    """residual = jacobian @ causes, in shares of each signal's scale. One entry for each sample."""

    residual: FloatArray  # NaN where the reading is missing or the model was not solved
    jacobian: FloatArray  # (samples, measured, causes)
    healthy: FloatArray  # every signal, in SI units, with all causes at zero
    solved: FloatArray  # every signal where the model was solved: the drivers, then its outputs
    unknown: BoolArray  # drivers that had no usable reading


@dataclass(frozen=True)
class MeasurementModel:
    """A cause is a deviation factor of the engine, or the error of a signal's reading.

    Drivers are the signals that go into the engine model; measured ones are compared with what comes out. The four
    slices say where each group lies among the causes. Variables of this type are called `plant`, as in control theory.
    """

    engine: Engine
    wiring: Wiring

    @cached_property
    def causes(self) -> tuple[str, ...]:
        return self.engine.factors + self.wiring.signals

    @cached_property
    def wear(self) -> tuple[WearMode, ...]:
        return wear_of(self.engine.factors)

    @cached_property
    def factors(self) -> slice:
        return slice(0, len(self.engine.factors))

    @cached_property
    def signals(self) -> slice:
        return slice(len(self.engine.factors), None)

    @cached_property
    def drivers(self) -> slice:
        return slice(len(self.engine.factors), len(self.engine.factors) + len(self.wiring.drivers))

    @cached_property
    def measured(self) -> slice:
        return slice(self.drivers.stop, None)

    @cached_property
    def scales(self) -> FloatArray:
        return self.wiring.scales()

    @cached_property
    def swings(self) -> FloatArray:
        return np.array([INSTRUMENTS[name].swing for name in self.wiring.drivers])

    @cached_property
    def tolerances(self) -> FloatArray:
        """By signal, for a usual instrument."""
        return np.array([INSTRUMENTS[name].tolerance for name in self.wiring.signals])

    @cached_property
    def watched(self) -> tuple[str, ...]:
        """Logged signals whose errors move the model enough to be seen."""
        faint = {"relative_humidity", "filter_pressure_drop", "ambient_temperature", "fuel_temperature", LIQUID}
        faint -= {self.wiring.inlet_temperature}
        return tuple(name for name in self.wiring.logged if name not in faint)

    @cached_property
    def is_watched(self) -> BoolArray:
        return np.array([name in self.watched for name in self.wiring.signals])

    @cached_property
    def is_assumed(self) -> BoolArray:
        """By driver."""
        return np.array([name in self.wiring.assumed for name in self.wiring.drivers])

    @property
    def checks_formula(self) -> bool:
        """Whether a computed firing temperature is logged together with what it is computed from."""
        needed = {FIRING, "exhaust_temperature", "compressor_exit_pressure"}
        return self.engine.firing_formula is not None and needed <= set(self.wiring.measured)

    @property
    def is_metered(self) -> bool:
        """Whether a sensor shows the flow. Without one, the compressor's and the turbine's are hard to tell apart."""
        return bool({"air_flow", "exhaust_flow"} & set(self.wiring.measured))

    @property
    def has_unlogged_gas(self) -> bool:
        """Whether a change of the heating value would pass for one of the fuel flow."""
        return "fuel_flow" in self.wiring.logged and "fuel_heating_value" not in self.wiring.logged

    @cached_property
    def restless(self) -> tuple[str, ...]:
        """Signals that can move by themselves, for weeks: the fuel flow with the gas, a computed temperature with its
        formula's other inputs, and a mean of thermocouples with the pattern of the gas."""
        uneven = tuple(
            name for name in self.wiring.measured if name in (FIRING, "interturbine_temperature", "exhaust_temperature")
        )
        return ("fuel_flow",) * self.has_unlogged_gas + uneven

    @cached_property
    def is_vital(self) -> BoolArray:
        """The signals on which a diagnosis rests."""
        vital = {*self.wiring.measured, self.wiring.inlet_temperature, self.engine.set_by} - {"exhaust_pressure"}
        return np.array([name in vital and name in self.wiring.logged for name in self.wiring.signals])

    @cached_property
    def capacity_slopes(self) -> FloatArray:
        """d ln base load / d factor, in the signal that sets the load."""
        engine, count = self.engine, len(self.engine.factors)
        inputs = engine.conditions(np.full(count + 1, ISO_TEMPERATURE), ISO_PRESSURE, ISO_HUMIDITY, 0.0)
        most = engine.base_load(inputs, _NUDGE * np.eye(count + 1, count, -1))[:, engine.outputs.index(engine.set_by)]
        return np.asarray(np.nan_to_num(np.log(most[1:] / most[0]) / _NUDGE))

    @cached_property
    def _usual_water(self) -> float:
        return float(_water(self.wiring.typical, self.wiring.inlet_temperature))

    @cached_property
    def wear_axes(self) -> FloatArray:
        """(kinds of wear, 2, causes): wear in the usual proportion of flow to efficiency, and at right angles to it."""
        axes = np.zeros((len(self.wear), 2, len(self.causes)))
        for index, wear in enumerate(self.wear):
            efficiency, flow = wear.direction
            axes[index, :, 2 * index : 2 * index + 2] = [[efficiency, flow], [flow, -efficiency]]
        return axes

    @cached_property
    def step_directions(self) -> FloatArray:
        """Rows of causes in which a step is looked for: each signal, each factor, and each kind of wear."""
        return np.vstack([self.unit_causes[self.signals], self.unit_causes[self.factors], self.wear_axes[:, 0]])

    @cached_property
    def ramp_directions(self) -> FloatArray:
        """The same for a drift: along and across each kind of wear, and each watched signal."""
        return np.vstack([*self.wear_axes, self.unit_causes[self.signals][self.is_watched]])

    @cached_property
    def unit_causes(self) -> FloatArray:
        return np.eye(len(self.causes))

    def unit_cause(self, name: str) -> FloatArray:
        cause: FloatArray = self.unit_causes[self.causes.index(name)]
        return cause

    def linearise(self, samples: Samples, point: FloatArray | None = None) -> Linear:
        """The point is a guess at the causes, by default none. The nearer, the smaller the error of linearising."""
        count, point = len(self.wiring.drivers), np.zeros(len(self.causes)) if point is None else point
        readings = samples.readings - point[self.signals] * self.scales
        unknown = np.isnan(readings[:, :count])
        drivers = samples.drivers - point[self.drivers] * self.scales[:count]
        solving = unknown & (self.swings > _SOLVED_SWING)
        if (rows := solving.any(axis=1)).any():
            drivers[rows] = self._solve(drivers[rows], solving[rows], readings[rows, count:], point[self.factors])

        predicted, jacobian = self._slopes(drivers, point[self.factors])
        inner = slice(0, self.drivers.stop)
        healthy = predicted - jacobian[:, :, inner] @ point[inner] * self.scales[count:]
        jacobian[np.isnan(jacobian)] = 0.0
        residual = (samples.readings[:, count:] - healthy) / self.scales[count:]
        as_read = drivers + point[self.drivers] * self.scales[:count]
        return Linear(residual, jacobian, np.hstack([as_read, healthy]), np.hstack([drivers, predicted]), unknown)

    def _slopes(self, drivers: FloatArray, factors: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The measured signals' values, and the Jacobian."""
        (rows, count), seen = drivers.shape, self._measured_outputs
        inputs = self.wiring.conditions(self.engine, (drivers + self._nudges).reshape(-1, count))
        inputs = inputs.reshape(count + 1, rows, inputs.shape[1])
        # A driver that reads high makes the model, not the engine, move: hence the sign.
        moves = inputs[0] - inputs[1:]
        varied = np.flatnonzero((moves != 0).any(axis=0).any(axis=0))
        outputs, by_factor, by_input = self.engine.linearise(inputs[0], factors, varied.tolist())
        predicted, jacobian = outputs[:, seen], np.zeros((rows, len(seen), len(self.causes)))
        jacobian[:, :, self.factors] = by_factor[:, seen]
        jacobian[:, :, self.drivers] = by_input[:, seen] @ (moves[:, :, varied].transpose(1, 2, 0) / _NUDGE)
        jacobian *= (predicted / self.scales[count:])[:, :, None]
        jacobian[:, :, self.measured] = self.unit_causes[self.measured, self.measured]
        return predicted, jacobian

    @cached_property
    def _measured_outputs(self) -> IntArray:
        return np.array([self.engine.outputs.index(name) for name in self.wiring.measured], np.int64)

    @cached_property
    def _nudges(self) -> FloatArray:
        """(1 + drivers, 1, drivers): none, then one of each driver."""
        count = len(self.wiring.drivers)
        return np.vstack([np.zeros(count), np.diag(_NUDGE * self.scales[:count])])[:, None]

    def curvature(self, drivers: FloatArray) -> FloatArray:
        """(drivers, measured, causes): how the Jacobian changes with each driver, amid these operating points."""
        middle = np.nanmedian(drivers, axis=0)
        moves = np.vstack([0 * middle, np.diag(_CURVATURE_STEP * self.scales[: len(middle)])])
        jacobians = self._slopes(middle - moves, np.zeros(len(self.engine.factors)))[1]
        return np.asarray(
            np.nan_to_num(jacobians[:1] - jacobians[1:]) / _CURVATURE_STEP * ~self.is_assumed[:, None, None]
        )

    def inherited(self, signal: str) -> FloatArray | None:
        """The causes of a unit error of this sensor, if a controller computes the firing temperature from it."""
        if (formula := self.engine.firing_formula) is None or FIRING not in self.wiring.measured:
            return None
        share = {"exhaust_temperature": formula.by_exhaust, "compressor_exit_pressure": formula.by_ratio}.get(signal)
        return None if share is None else self.unit_cause(signal) + share * self.unit_cause(FIRING)

    def _solve(self, drivers: FloatArray, solving: BoolArray, measured: FloatArray, factors: FloatArray) -> FloatArray:
        """Drivers that fit the measured signals, by Gauss and Newton's method from typical values."""
        count = drivers.shape[1]
        drivers = np.where(solving, [self.wiring.typical[name] for name in self.wiring.drivers], drivers)
        if VANES in self.wiring.drivers:
            vanes = self.wiring.drivers.index(VANES)
            drivers[solving[:, vanes], vanes] = np.nan
            drivers[:, vanes] = self.wiring.vane_position(self.wiring.conditions(self.engine, drivers))
        weights = np.array([1 / (_SOLVING_SPREAD * INSTRUMENTS[name].tolerance) for name in self.wiring.measured])
        spread, moved = _SOLVING_SPREAD * self.swings, np.zeros(drivers.shape)
        for _ in range(_SOLVING_ROUNDS):
            predicted, jacobian = self._slopes(drivers + moved * spread * self.scales[:count], factors)
            misfit = (measured - predicted) / self.scales[count:] * weights
            slopes = -jacobian[:, :, self.drivers] * weights[:, None] * (spread * solving)[:, None]
            slopes, misfit = np.where(np.isnan(misfit)[:, :, None], 0.0, slopes), np.nan_to_num(misfit)
            normal = np.einsum("smd,sme->sde", slopes, slopes) + np.eye(count)
            pull = np.einsum("smd,sm->sd", slopes, misfit) - moved
            move = np.linalg.solve(normal, pull[:, :, None])[:, :, 0]
            moved += move.clip(-_LONGEST_MOVE, _LONGEST_MOVE).round(DECIMALS)
        solved: FloatArray = drivers + moved * spread * self.scales[:count]
        return solved

    def operating_point(self, solved: FloatArray) -> dict[str, FloatArray]:
        """The coordinates on which the model's error depends, each about one at the edge of its usual range."""
        hidden = self.wiring.hidden_vanes
        given, typical = dict(zip(self.wiring.signals, solved.T, strict=True)), self.wiring.typical
        inlet, demand = self.wiring.inlet_temperature, self.wiring.drivers[-1]
        point = {
            "weather": (given[inlet] - typical[inlet]) / WEATHER_SPAN,
            "load": (given[demand] / typical[demand] - 1) / INSTRUMENTS[demand].swing,
        }
        if "relative_humidity" in given:  # how water in the air moves the maps is not known
            point["water"] = (_water({**typical, **given}, inlet) - self._usual_water) / WATER_SPAN
        spans = {"ambient_pressure": PRESSURE_SPAN, VANES: self.wiring.vane_travel / 2}
        if hidden and {"exhaust_temperature", "compressor_exit_pressure"} <= set(given):
            # How far the engine is from its control curve, which a guess at the vanes only blurs.
            ratio = given["compressor_exit_pressure"] / typical["compressor_exit_pressure"]
            point["firing"] = (
                given["exhaust_temperature"] * ratio**FIRING_EXPONENT - typical["exhaust_temperature"]
            ) / _FIRING_SPAN
            del spans[VANES]
        if hidden:  # on their stop the operating point follows from the weather alone, and wear
            on_stop = given[VANES] == self.wiring.open_vanes
            point |= {name: np.where(on_stop, 0.0, point[name]) for name in ("load", "firing") if name in point}
            point["on_stop"] = on_stop * 1.0
        spans["power_turbine_speed"] = _SPEED_SPAN * typical.get("power_turbine_speed", 1.0)
        point |= {name: (given[name] - typical[name]) / spans[name] for name in spans if name in given}
        for name in (*INJECTIONS, LIQUID):
            if name in given:
                point[name] = (given[name] - typical[name]) / self.wiring.fixed_scales[name]
        if inlet != "ambient_temperature" and "ambient_temperature" in given:
            point["cooling"] = (given["ambient_temperature"] - given[inlet]) / COOLING_SPAN
        return point


def _water(air: Mapping[str, FloatArray | float], inlet: str) -> FloatArray:
    return water_ratio(air.get("ambient_temperature", air[inlet]), ISO_PRESSURE, air["relative_humidity"])
