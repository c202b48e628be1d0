"""Which of a unit's signals drive the engine model, and which are compared with it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gaspath.diagnosis.preparation import boundary
from gaspath.diagnosis.preparation.boundary import COOLER, LIQUID, RECIRCULATION, RESISTANCE, SWITCHES, THERMOMETERS
from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.sheet import ISO_HUMIDITY, ISO_PRESSURE, ISO_TEMPERATURE
from gaspath.domain.unit import Unit
from gaspath.engine.inputs import INPUTS, input_table
from gaspath.engine.model import FIRING_EXPONENT, Engine, FiringFormula, size_engine

VANES, FIRING = "guide_vane_position", "turbine_inlet_temperature"
INJECTIONS = ("steam_injection_flow", "water_injection_flow")
_AIR = ("ambient_pressure", "compressor_inlet_pressure", "relative_humidity", "filter_pressure_drop")
_COMBUSTOR = ("fuel_heating_value", "fuel_temperature", LIQUID, *INJECTIONS)
_LEAST_VANE_TRAVEL = 30.0  # degrees or per cent: a baseline spent at base load shows none of it
_LEAST_SCALES = {"relative_humidity": 0.1, "filter_pressure_drop": 50.0}  # of signals that may be near zero
_TAILS_PCT = (2, 98)  # a baseline's readings beyond these may be slips or dropouts
_FORMULA_MISFIT = 0.03  # a row further than this from the usual formula of the firing temperature has a bad reading
_FORMULA_SPANS = np.array([0.003, 0.01])  # its two inputs must vary by more than their noise to show its exponents
_FEWEST_MEASURED = 2  # gas path signals, to tell one cause from another
_VANE_STOPS_PCT = [0.5, 99.5]  # the percentiles of the baseline's positions that are taken for closed and open
_FULL_TRAVEL, _USUAL_VANES = 100.0, 70.0  # of vanes that are not logged, in per cent open


@dataclass(frozen=True)
class Wiring:
    drivers: tuple[str, ...]  # the last one sets the operating point; vanes are here even if not logged
    measured: tuple[str, ...]
    logged: tuple[str, ...]
    assumed: tuple[str, ...]  # drivers that no sensor shows, and that are taken at their typical value
    typical: dict[str, float]  # each signal's baseline mean or given constant, and what is assumed of the rest
    fixed_scales: dict[str, float]  # what 100 % of a signal is, where that is not its typical value
    open_vanes: float = _FULL_TRAVEL  # in the unit of their signal
    vane_travel: float = _FULL_TRAVEL
    bleed_heat: bool = False  # whether an inlet that is warmer than the weather was heated by recirculated air

    @cached_property
    def signals(self) -> tuple[str, ...]:
        return self.drivers + self.measured

    @cached_property
    def inlet_temperature(self) -> str:
        return next(name for name in THERMOMETERS if name in self.drivers)

    @property
    def hidden_vanes(self) -> bool:
        return VANES in self.drivers and VANES not in self.logged

    @property
    def shows_heating(self) -> bool:
        return set(THERMOMETERS) <= set(self.drivers)

    @cached_property
    def switches(self) -> tuple[str, ...]:
        """The assumed drivers that the plant may turn on and off."""
        seen = (RECIRCULATION,) if self.shows_heating else ()
        return tuple(name for name in SWITCHES if name in self.assumed and name not in seen)

    @property
    def has_gas_path(self) -> bool:
        """Whether a change can be traced to a cause. The exhaust pressure hardly moves with the engine's health."""
        return len(set(self.measured) - {"exhaust_pressure"}) >= _FEWEST_MEASURED

    def scales(self) -> FloatArray:
        """What 100 % of each signal is."""
        sizes = {name: max(abs(self.typical[name]), _LEAST_SCALES.get(name, 0.0)) for name in self.signals}
        return np.array([self.fixed_scales.get(name, size) for name, size in sizes.items()])

    def table(self, values: dict[str, FloatArray], rows: int) -> FloatArray:
        """The signals side by side."""
        table, values = np.full((rows, len(self.signals)), np.nan), boundary.with_total_fuel(values)
        for column, name in enumerate(self.signals):
            if name in self.logged or name in self.assumed:
                table[:, column] = values[name] if name in self.logged else self.typical[name]
        return table

    def given(self, drivers: FloatArray) -> boundary.Given:
        """Every signal by name: the drivers' columns, and the typical value of the rest."""
        return {**self.typical, **dict(zip(self.drivers, drivers.T, strict=True))}

    def conditions(self, engine: Engine, drivers: FloatArray) -> FloatArray:
        """The engine's inputs. Where the vanes' position is NaN, they follow a typical schedule."""
        given, shaft = self.given(drivers), _load_shaft(engine)
        pressure, (temperature, water) = given["ambient_pressure"], boundary.inlet_air(engine, given)
        clogging = given["filter_pressure_drop"] - self.typical["filter_pressure_drop"]
        table = input_table(
            inlet_temperature=temperature,
            inlet_pressure=given.get("compressor_inlet_pressure", pressure * (1 - engine.inlet_loss) - clogging),
            ambient_pressure=pressure,
            water_ratio=water,
            guide_vanes=1 - (self.open_vanes - given.get(VANES, self.open_vanes)) / self.vane_travel,
            speed=given[shaft] / (getattr(engine.sheet, shaft) or self.typical[shaft]) if shaft in given else 1.0,
            heating_value=boundary.heating_value(engine, given, self.typical.get("fuel_temperature", 0.0)),
            exhaust_resistance=given[RESISTANCE],
            recirculation=given[RECIRCULATION] + (boundary.inlet_heating(engine, given) if self.bleed_heat else 0.0),
            steam_flow=boundary.injection(engine, given, "steam"),
            water_flow=boundary.injection(engine, given, "water"),
            demand=given[self.drivers[-1]],
        )
        vanes = table[:, INPUTS.index("guide_vanes")]
        if (unknown := np.isnan(vanes)).any():
            vanes[unknown] = 1.0
            vanes[unknown] = engine.scheduled_vanes(table[unknown])
        return table

    def with_open_vanes(self, drivers: FloatArray) -> FloatArray:
        return np.where([name == VANES for name in self.drivers], self.open_vanes, drivers)

    def vane_position(self, inputs: FloatArray) -> FloatArray:
        return self.open_vanes - (1 - inputs[:, INPUTS.index("guide_vanes")]) * self.vane_travel


def demand_signal(unit: Unit, usable: Collection[str]) -> str:
    """The signal that sets the operating point."""
    choices = ["power", "fuel_flow", *(["gas_generator_speed"] if unit.sheet.layout == "two-shaft" else [])]
    for name in choices:
        if name in usable:
            return name
    raise InputError(f"{unit.name}: too few signals: the load is not known. Add one of {', '.join(choices)}.")


def wire(unit: Unit, baseline: Mapping[str, FloatArray]) -> tuple[Engine, Wiring]:
    """Size the engine and connect it, given the baseline's running values of each usable signal."""
    demand = demand_signal(unit, baseline)
    engine = _controlled(size_engine(unit.sheet, unit.fuel, demand), unit, baseline)
    if not any(name in baseline or name in unit.constants for name in THERMOMETERS):
        raise InputError(f"{unit.name}: too few signals: the weather is not known. Add {' or '.join(THERMOMETERS)}.")
    drivers = [name for name in (*THERMOMETERS, *_AIR, _load_shaft(engine), *_COMBUSTOR) if name in baseline]
    if not set(THERMOMETERS) & set(drivers):
        drivers.insert(0, next(name for name in THERMOMETERS if name in unit.constants))
    assumed = [RESISTANCE, RECIRCULATION]
    assumed += [] if set(INJECTIONS) & {*baseline, *unit.constants} else ["steam_ratio", "water_ratio"]
    assumed += [] if "compressor_inlet_temperature" in {*baseline, *unit.constants} else [COOLER]
    drivers += assumed + [VANES] * (unit.sheet.guide_vanes or VANES in baseline) + [demand]
    # A computed flow only repeats the controller's own model. A computed firing temperature shows where it limits.
    not_compared = {demand, *unit.computed} - {FIRING}
    measured = [name for name in engine.outputs if name in baseline and name not in not_compared]

    means = {name: _clipped_mean(values) for name, values in baseline.items()}
    kept = 1 - engine.inlet_loss
    usual = {
        "ambient_pressure": means.get("compressor_inlet_pressure", ISO_PRESSURE * kept) / kept,
        "relative_humidity": ISO_HUMIDITY,
        "filter_pressure_drop": 0.0,
        "fuel_heating_value": engine.heating_value,
    }
    usual |= {name: float(name == RESISTANCE) for name in assumed} | ({VANES: _USUAL_VANES} if VANES in drivers else {})
    opened = travel = _FULL_TRAVEL
    if VANES in baseline:
        closed, opened = np.nanpercentile(baseline[VANES], _VANE_STOPS_PCT).tolist()
        travel = max(opened - closed, _LEAST_VANE_TRAVEL)
    scales = dict.fromkeys([*assumed, LIQUID], 1.0) | dict.fromkeys(INJECTIONS, boundary.rated_fuel_flow(engine))
    logged = tuple(name for name in (*drivers, *measured) if name in baseline)
    typical = usual | unit.constants | {name: means[name] for name in logged}
    return engine, Wiring(
        tuple(drivers), tuple(measured), logged, tuple(assumed), typical, scales | {VANES: travel}, opened, travel
    )


def _controlled(engine: Engine, unit: Unit, baseline: Mapping[str, FloatArray]) -> Engine:
    """With the control curve that such an engine usually has, through the data sheet's base load."""
    rated = engine.conditions(ISO_TEMPERATURE, ISO_PRESSURE, ISO_HUMIDITY, unit.sheet.power)
    if FIRING in baseline and FIRING in unit.computed:
        formula = _firing_formula(engine, baseline)
        engine = replace(engine, firing_formula=formula)
        return engine.rated_at(rated, "exhaust_temperature", -formula.by_ratio / formula.by_exhaust)
    if FIRING in baseline:
        return engine
    if unit.sheet.layout == "two-shaft":
        return engine.rated_at(rated, "interturbine_temperature")
    return engine.rated_at(rated, "exhaust_temperature", -FIRING_EXPONENT)


def _firing_formula(engine: Engine, baseline: Mapping[str, FloatArray]) -> FiringFormula:
    """The usual formula, corrected by a ridge regression as far as its inputs are logged and vary."""
    sheet, exponents = engine.sheet, np.array([1.0, FIRING_EXPONENT])
    centre, level = np.log([sheet.exhaust_temperature, sheet.pressure_ratio]), np.log(engine.design.firing_temperature)
    if {"exhaust_temperature", "compressor_exit_pressure"} <= set(baseline):
        ratio = baseline["compressor_exit_pressure"] / baseline.get("ambient_pressure", ISO_PRESSURE)
        logs = np.log([baseline["exhaust_temperature"], ratio / (1 - engine.inlet_loss), baseline[FIRING]]).T
        misfit = logs[:, 2] - logs[:, :2] @ exponents
        if len(logs := logs[np.abs(misfit - np.nanmedian(misfit)) < _FORMULA_MISFIT]):
            x, y = logs[:, :2] - (centre := logs[:, :2].mean(axis=0)), logs[:, 2] - (level := logs[:, 2].mean())
            exponents += np.linalg.solve(x.T @ x + len(x) * np.diag(_FORMULA_SPANS**2), x.T @ (y - x @ exponents))
    return FiringFormula(float(np.exp(level - centre @ exponents)), *exponents.tolist())


def _clipped_mean(values: FloatArray) -> float:
    return float(np.nanmean(np.clip(values, *np.nanpercentile(values, _TAILS_PCT))))


def _load_shaft(engine: Engine) -> str:
    return "power_turbine_speed" if "gas_generator_speed" in engine.outputs else "shaft_speed"
