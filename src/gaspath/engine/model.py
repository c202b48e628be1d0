"""The engine as diagnosis sees it: named inputs, factors and outputs, whatever the layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.errors import InputError
from gaspath.domain.sheet import ISO_TEMPERATURE, DataSheet, Fuel
from gaspath.engine.cycle import (
    BY_EXHAUST,
    BY_FIRING,
    BY_FUEL,
    BY_INTERTURBINE,
    BY_POWER,
    BY_SPEED,
    FIRST_FACTOR,
    Machine,
    Outputs,
    Setup,
)
from gaspath.engine.design import INLET_LOSS, Design, Sizes, size_parts
from gaspath.engine.fuel import Combustion, combustion, lower_heating_value
from gaspath.engine.gas import water_ratio
from gaspath.engine.inputs import DEMAND, INPUTS, VANES, Factors, Inputs, input_table
from gaspath.engine.maps import MapShape, generic_maps
from gaspath.engine.sizing import design_from
from gaspath.engine.solver import Match, Problem, Solution, solve_rows

_ONE_SHAFT_OUTPUTS = Outputs._fields[: Outputs._fields.index("gas_generator_speed")]
_FACTORS = tuple(name for name in Factors._fields if not name.startswith("power_turbine"))
_SET_BY = {"power": BY_POWER, "fuel_flow": BY_FUEL, "gas_generator_speed": BY_SPEED}
_LIMITED = {
    "turbine_inlet_temperature": BY_FIRING,
    "interturbine_temperature": BY_INTERTURBINE,
    "exhaust_temperature": BY_EXHAUST,
}
_RECORD = np.dtype(
    [(part, [(name, np.float64) for name in kind._fields]) for part, kind in Machine.__annotations__.items()]
)
FIRING_EXPONENT = 0.205  # firing over exhaust temperature, by pressure ratio: a cooled turbine's polytropic law
_SPEED_LIMIT = 1.07  # corrected, over design
_SPEED_AT_UNIT_FLOW = 1300.0  # rev/s at 1 kg/s; compressors of all sizes have much the same tip speed
_FLOW_BY_LOAD = {"power": 0.7, "fuel_flow": 0.85}  # exponent of the air flow that holds the exhaust temperature steady
_NO_LOAD = 1e-3  # share of base load; keeps a logarithm finite
_NO_SLOPES = np.empty(0, np.int64)


class ControlCurve(NamedTuple):
    """At base load the controller holds `output` at temperature * (pressure ratio / design's) ** slope."""

    output: str
    temperature: float  # K, the cycle's own value and not its sensor's
    slope: float = 0.0


class FiringFormula(NamedTuple):
    """A controller's firing temperature: scale * exhaust temperature ** by_exhaust * pressure ratio ** by_ratio."""

    scale: float
    by_exhaust: float = 1.0
    by_ratio: float = FIRING_EXPONENT


@dataclass(frozen=True)
class Engine:
    """A steady-state model of one gas turbine. Make one with `size_engine`.

    Efficiency factors are added to the healthy map's isentropic efficiency, flow factors are relative changes of
    flow capacity, and the leak is a share of the inlet air. All are fractions, and 0 when the engine is healthy.
    """

    INPUTS: ClassVar[tuple[str, ...]] = INPUTS

    sheet: DataSheet
    fuel: Fuel
    set_by: str
    design: Design
    maps: MapShape
    control: ControlCurve
    scales: tuple[float, ...]  # each output's reading over the cycle's value; for a speed, its design value
    inlet_loss: float = INLET_LOSS  # share of ambient pressure lost ahead of the compressor
    firing_formula: FiringFormula | None = None  # if given, it replaces the true firing temperature in the outputs

    @property
    def outputs(self) -> tuple[str, ...]:
        return Outputs._fields if self._two_shafts else _ONE_SHAFT_OUTPUTS

    @property
    def factors(self) -> tuple[str, ...]:
        return Factors._fields if self._two_shafts else _FACTORS

    @cached_property
    def heating_value(self) -> float:
        return lower_heating_value(self.fuel)

    @property
    def co2_per_joule(self) -> float:
        """Kilograms emitted for each joule of fuel, on the lower heating value."""
        return self._combustion.carbon_dioxide / self.heating_value

    @cached_property
    def by_power(self) -> "Engine":
        """The same engine with power as its demand."""
        return replace(self, set_by="power")

    def with_maps(self, maps: MapShape) -> "Engine":
        """The same design point with other behaviour away from it."""
        return replace(self, maps=maps)

    def conditions(
        self,
        temperature: ArrayLike,
        pressure: ArrayLike,
        relative_humidity: ArrayLike,
        demand: ArrayLike,
        guide_vanes: ArrayLike = 1.0,
        *,
        speed: ArrayLike = 1.0,
        heating_value: ArrayLike | None = None,
    ) -> FloatArray:
        """Rows of inputs from the weather, with the usual inlet loss. Scalars and arrays may be mixed."""
        return input_table(
            inlet_temperature=temperature,
            inlet_pressure=np.multiply(pressure, 1 - self.inlet_loss),
            ambient_pressure=pressure,
            water_ratio=water_ratio(temperature, pressure, relative_humidity),
            guide_vanes=guide_vanes,
            speed=speed,
            heating_value=self.heating_value if heating_value is None else heating_value,
            demand=demand,
        )

    def predict(self, inputs: FloatArray, factors: ArrayLike | None = None) -> FloatArray:
        """Outputs for each row of inputs, NaN where the engine has no operating point."""
        return self._solve(inputs, factors).outputs

    def linearise(
        self, inputs: FloatArray, factors: ArrayLike | None = None, varied: Sequence[int] = range(len(INPUTS))
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Outputs, then d ln output / d factor and d ln output / d input, each as (rows, outputs, causes).

        `varied` lists the inputs whose slopes are wanted.
        """
        columns = np.array([*varied, *self._factor_places], np.int64)
        outputs, slopes, _ = self._solve(inputs, factors, varied=columns)
        return outputs, slopes[:, :, len(varied) :], slopes[:, :, : len(varied)]

    def compare(self, inputs: FloatArray, others: Sequence[Machine]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Healthy outputs, d ln output / d vanes, and the change of ln output to each of some very similar machines."""
        machines = _records([self.machine, *others])
        outputs, slopes, _ = self._solve(inputs, None, varied=np.array([VANES], np.int64), machines=machines)
        return outputs, slopes[:, :, 0], slopes[:, :, 1:]

    def invert(
        self,
        inputs: FloatArray,
        held: FloatArray,
        scheme: tuple[list[int], list[int], FloatArray],
        readings: FloatArray,
    ) -> FloatArray:
        """The free factors that explain some readings, while the others are `held`.

        `scheme` has the places of the free factors and of the signals, and the signals' weights in each equation.
        """
        free, signals, mixing = scheme
        match = Match(
            self._factor_places[free],
            np.zeros((len(free), len(self.outputs))),
            np.ones((len(inputs), len(self.outputs))),
        )
        match.mixing[:, signals], match.readings[:, signals] = mixing, readings
        return self._solve(inputs, held, match=match).factors

    def base_load(self, inputs: FloatArray, factors: ArrayLike | None = None) -> FloatArray:
        """Outputs with the guide vanes open and the engine on its control curve, whatever the demand.

        In great cold a gas generator reaches its limit of corrected speed first.
        """
        inputs = np.array(inputs, np.float64)
        inputs[:, VANES], inputs[:, DEMAND] = 1.0, self.control.temperature
        hottest = self._solve(
            inputs, factors, self._setup(_LIMITED[self.control.output], slope=self.control.slope)
        ).outputs
        if not self._two_shafts:
            return hottest
        inputs[:, DEMAND] = _SPEED_LIMIT * np.sqrt(inputs[:, INPUTS.index("inlet_temperature")] / ISO_TEMPERATURE)
        fastest = self._solve(inputs, factors, self._setup(BY_SPEED)).outputs
        return np.where(self.curve_temperature(fastest, inputs)[:, None] < self.control.temperature, fastest, hottest)

    def curve_temperature(self, outputs: FloatArray, inputs: FloatArray) -> FloatArray:
        """The `ControlCurve.temperature` that would make each of these operating points base load."""
        cycle = dict(zip(self.outputs, (outputs / self._scales).T, strict=True))
        ratio = cycle["compressor_exit_pressure"] / inputs[:, INPUTS.index("inlet_pressure")]
        return np.asarray(cycle[self.control.output] * (self.design.pressure_ratio / ratio) ** self.control.slope)

    def rated_at(self, inputs: FloatArray, output: str, slope: float = 0.0) -> "Engine":
        """With a control curve for this output that makes the one row of inputs, whose demand is power, base load."""
        trial = replace(self, control=ControlCurve(output, np.nan, slope))
        temperature = float(trial.curve_temperature(self.by_power.predict(inputs), inputs)[0])
        return replace(self, control=ControlCurve(output, temperature, slope)) if np.isfinite(temperature) else self

    def scheduled_vanes(self, inputs: FloatArray) -> FloatArray:
        """A typical control schedule: the vanes close as load falls, which keeps the exhaust hot, until their stop.

        A gas generator's stators follow its speed and are part of its map, so there the opening stays 1.
        """
        if self._two_shafts or not self.sheet.guide_vanes:
            return np.ones(len(inputs))
        load = inputs[:, DEMAND] / self.base_load(inputs)[:, self.outputs.index(self.set_by)]
        log_flow = _FLOW_BY_LOAD[self.set_by] * np.log(np.maximum(load, _NO_LOAD))
        return np.asarray(np.clip(1 + log_flow / self.maps.vane_flow, 0.0, 1.0))

    def sizes_of(self, design: Design) -> Sizes:
        """What another design point would make of this engine's layout and fuel."""
        return size_parts(design, self._combustion.products, self.heating_value, self._two_shafts)

    @cached_property
    def machine(self) -> Machine:
        """What the cycle needs of this engine."""
        return Machine(self.design, self.sizes_of(self.design), self.maps)

    def _solve(
        self,
        inputs: FloatArray,
        factors: ArrayLike | None,
        setup: Setup | None = None,
        varied: IntArray = _NO_SLOPES,
        machines: NDArray[Any] | None = None,
        match: Match | None = None,
    ) -> Solution:
        """As `solve_rows`, by default for this machine and its usual demand."""
        setup, inputs = setup or self._usual_setup, _table(inputs)
        given = np.zeros((1, len(self.factors))) if factors is None else _table(np.atleast_2d(np.asarray(factors)))
        # The kernel checks no bounds.
        if inputs.shape[1] != len(INPUTS) or given.shape[1] != len(self.factors) or len(given) not in (1, len(inputs)):
            raise ValueError(
                f"Inputs of shape {inputs.shape} and factors of shape {given.shape} do not fit this engine."
            )
        problem = Problem(self._design_inputs(setup), inputs, given, self._factor_places, varied, self._scales)
        return solve_rows(self._record if machines is None else machines, setup, problem, match)

    def _design_inputs(self, setup: Setup) -> FloatArray:
        sizes = self.machine.sizes
        demand = {
            BY_POWER: sizes.power,
            BY_FUEL: sizes.heat_input / self.heating_value,
            BY_SPEED: 1.0,
            BY_FIRING: self.design.firing_temperature,
            BY_INTERTURBINE: sizes.interturbine_temperature,
            BY_EXHAUST: sizes.exhaust_temperature,
        }[setup.set_by]
        return np.array(Inputs(heating_value=self.heating_value, demand=demand * setup.demand_scale))

    def _setup(self, set_by: int, scale: float = 1.0, slope: float = 0.0) -> Setup:
        factor, by_exhaust, by_ratio = map(float, self.firing_formula or (0.0, 0.0, 0.0))
        products, oxygen, _ = self._combustion
        return Setup(
            self._two_shafts, set_by, float(scale), float(slope), products, oxygen, (factor, by_exhaust, by_ratio)
        )

    @cached_property
    def _usual_setup(self) -> Setup:
        return self._setup(_SET_BY[self.set_by], scale=self.scales[self.outputs.index(self.set_by)])

    @property
    def _two_shafts(self) -> bool:
        return self.sheet.layout == "two-shaft"

    @cached_property
    def _combustion(self) -> Combustion:
        return combustion(self.fuel)

    @cached_property
    def _record(self) -> NDArray[Any]:
        return _records([self.machine])

    @cached_property
    def _scales(self) -> FloatArray:
        return np.array(self.scales, np.float64)

    @cached_property
    def _factor_places(self) -> IntArray:
        """Among the cycle's variables."""
        return np.array([FIRST_FACTOR + Factors._fields.index(name) for name in self.factors], np.int64)


def size_engine(sheet: DataSheet, fuel: Fuel, set_by: str = "power") -> Engine:
    """An engine with generic maps that meets a data sheet.

    Parameters
    ----------
    set_by
        The signal that sets the operating point: "power", "fuel_flow" or, for two shafts, "gas_generator_speed".
    """
    two_shafts = sheet.layout == "two-shaft"
    if set_by not in _SET_BY or (set_by == "gas_generator_speed" and not two_shafts):
        raise InputError(
            f'"{set_by}" cannot set the operating point of a {sheet.layout} engine. Use power or fuel_flow.'
        )
    if set_by == "gas_generator_speed" and not sheet.gas_generator_speed:
        raise InputError("engine.gas_generator_speed: give the speed at base load, since it sets the operating point.")
    design = design_from(sheet, combustion(fuel).products, lower_heating_value(fuel))
    scales = [1.0] * len(_ONE_SHAFT_OUTPUTS)
    if two_shafts:
        usual_speed = _SPEED_AT_UNIT_FLOW / design.air_flow**0.5
        scales += [float(sheet.gas_generator_speed or usual_speed), 1.0, 1.0]
    control = ControlCurve("turbine_inlet_temperature", design.firing_temperature)
    return Engine(sheet, fuel, set_by, design, generic_maps(sheet.layout), control, tuple(scales))


def _records(machines: Sequence[Machine]) -> NDArray[Any]:
    return np.array([design + sizes + maps for design, sizes, maps in machines], np.float64).view(_RECORD)[:, 0]


def _table(values: ArrayLike) -> FloatArray:
    """Of the one kind that the solver is compiled for."""
    table = np.ascontiguousarray(values, np.float64)
    return table if table.flags.writeable else table.copy()
