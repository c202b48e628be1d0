"""Fitting a generic engine to one unit's baseline.

The fit is the most probable engine, given the readings, the data sheet and how much engines and sensors differ.
What a baseline cannot determine therefore stays generic.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.sheet import ISO_HUMIDITY, ISO_PRESSURE, ISO_TEMPERATURE
from gaspath.domain.statistics import SD_PER_MAD
from gaspath.engine.condense import VANE_SPREAD, Points, condense
from gaspath.engine.cycle import Machine
from gaspath.engine.design import Design
from gaspath.engine.inputs import VANES
from gaspath.engine.maps import POSITIVE, SPREAD, MapShape
from gaspath.engine.model import Engine

# Standard deviations, before the baseline is seen, of the logarithm of each value.
_DESIGN_SPREAD = Design(
    air_flow=0.08,
    pressure_ratio=0.04,
    firing_temperature=0.05,
    compressor_efficiency=0.025,
    turbine_efficiency=0.025,
    power_turbine_efficiency=0.025,
    cooling=0.7,
    exhaust_loss=0.6,
    drive_efficiency=0.01,
    heat_retained=0.003,
)
_SENSOR_SPREAD = {  # of each reading over the true value
    "power": 0.005,
    "fuel_flow": 0.01,
    "air_flow": 0.015,
    "compressor_exit_temperature": 0.004,
    "compressor_exit_pressure": 0.01,
    "turbine_inlet_temperature": 0.03,  # a controller's estimate, by one of several definitions
    "exhaust_temperature": 0.005,
    "exhaust_pressure": 0.003,
    "exhaust_flow": 0.02,
    "gas_generator_speed": 0.02,  # the sheet's speed may be a limit, not that of base load
    "interturbine_temperature": 0.01,
    "interturbine_pressure": 0.01,
}
_SETTING_FLOW = (  # the map's coefficients that set the compressor's flow
    "vane_flow",
    "vane_flow_curve",
    "flow_by_speed",
    "flow_speed_curve",
    "choked_share",
    "knee",
    "knee_width",
)
_SHEET_SPREAD = np.array([0.03, 0.02, 0.015])  # power, efficiency, exhaust temperature
# No compressor or turbine has a better isentropic efficiency. What the model lacks, such as unlogged water, can pull
# one towards 1, where the cycle has no solution at other loads.
_BEST_EFFICIENCY, _BEST_EFFICIENCY_SPREAD = 0.95, 0.002
_LOGARITHMIC = np.array([True] * len(Design._fields) + [name in POSITIVE for name in MapShape._fields])
# The parameters are the design's, the maps' and the sensors'. These are where the first two groups end.
_DESIGN, _CYCLE = len(Design._fields), len(_LOGARITHMIC)
_NUDGE = 1e-5  # standard deviations
_STOP_SPREAD = 0.02  # how far an unknown opening of the vanes may lie beyond their open stop
_FARTHEST = 3.0  # standard deviations; a map is not bent further to follow what a sensor gets wrong
_MOST_STEPS = 25
_LONGEST_STEP = 2.0  # standard deviations of any parameter
_HALVINGS = 6  # how often a step is tried at half its length
_LEAST_GAIN = 0.3  # of chi-square; a step that gains less is the last
_SUSPECT = 4.0  # standard deviations at which a point's weight is halved


class _Candidate(NamedTuple):
    """An engine, linearised. Misses and their slopes are in standard deviations."""

    scores: FloatArray  # each parameter's distance from its starting value, in its prior's standard deviations
    vanes: FloatArray
    engine: Engine
    misses: FloatArray  # (points, outputs)
    slopes: FloatArray  # (points, outputs, parameters)
    vane_slopes: FloatArray
    sheet_misses: FloatArray
    sheet_slopes: FloatArray


def tune(engine: Engine, inputs: FloatArray, measured: FloatArray, sigma: FloatArray) -> Engine:
    """The engine whose design point, map shapes and sensor offsets best explain a healthy baseline.

    Parameters
    ----------
    inputs
        One row for each steady sample. NaN for the guide vanes means that their opening is not logged.
    measured
        A column for each of the engine's outputs, NaN where not logged. With nothing to fit, the engine is returned.
    sigma
        The relative noise of one sample of each output.
    """
    points = condense(engine, inputs, measured, np.asarray(sigma, dtype=np.float64))
    if not points.weights.any():
        return engine
    start = _match_speed(engine, points)
    fit = _Tuner(start, points, _spreads(start, points), np.nan_to_num(start.scheduled_vanes(points.inputs), nan=1.0))
    tuned = fit.best().engine
    # The readings do not say whether the unit was at its limit, so base load stays at the sheet's power.
    rated = tuned.conditions(ISO_TEMPERATURE, ISO_PRESSURE, ISO_HUMIDITY, engine.sheet.power)
    return tuned.rated_at(rated, engine.control.output, engine.control.slope)


def _match_speed(engine: Engine, points: Points) -> Engine:
    """Take the gas generator's design speed from the readings, where it is only an output: sheets often lack it."""
    if "gas_generator_speed" not in engine.outputs:
        return engine
    column = engine.outputs.index("gas_generator_speed")
    seen = points.weights[:, column] > 0
    if not seen.any():
        return engine
    scales = list(engine.scales)
    scales[column] *= float(
        np.median(np.exp(points.targets[seen, column]) / engine.predict(points.inputs[seen])[:, column])
    )
    return replace(engine, scales=tuple(scales))


def _spreads(engine: Engine, points: Points) -> FloatArray:
    """Of the design, the maps and the sensors, in that order; 0 holds a parameter still."""
    maps = SPREAD
    if points.free_vanes.all():
        # An unknown opening can explain any air flow, so what else sets the flow cannot be learnt.
        maps = maps._replace(**dict.fromkeys(_SETTING_FLOW, 0.0))
    sensors = np.array([_SENSOR_SPREAD[name] for name in engine.outputs]) * points.weights.any(axis=0)
    return np.concatenate([_DESIGN_SPREAD, maps, sensors])


@dataclass(frozen=True)
class _Tuner:
    start: Engine
    points: Points
    spreads: FloatArray
    schedule: FloatArray  # the vanes' typical opening at each point

    def best(self) -> _Candidate:
        """Gauss-Newton steps, halved until they help, with points that stand out given less and less weight."""
        trial = self._try(np.zeros(len(self.spreads)), self.points.inputs[:, VANES])
        for _ in range(_MOST_STEPS):
            typical = max(1.0, SD_PER_MAD * float(np.median(np.abs(trial.misses[self.points.weights > 0]))))
            robust_weights = 1 / (typical * np.hypot(1.0, trial.misses / (_SUSPECT * typical)))
            cost = self._cost(trial, robust_weights)
            step, vane_step = self._step(trial, robust_weights)
            share = _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
            for _ in range(_HALVINGS):
                candidate = self._try(trial.scores + share * step, trial.vanes + share * vane_step)
                if (gain := cost - self._cost(candidate, robust_weights)) > 0:
                    trial = candidate
                    break
                share /= 2
            if not gain > _LEAST_GAIN:
                break
        return trial

    def _try(self, scores: FloatArray, vanes: FloatArray) -> _Candidate:
        # The first row is the candidate; each other row nudges one parameter.
        moved = scores[:_CYCLE] + _NUDGE * np.eye(_CYCLE + 1, _CYCLE, k=-1)
        moved[:, _DESIGN:] = _FARTHEST * np.tanh(moved[:, _DESIGN:] / _FARTHEST)
        moved *= self.spreads[:_CYCLE]
        first = np.array(self.start.design + self.start.maps)
        values, *nudged = np.where(_LOGARITHMIC, first * np.exp(moved), first + moved).tolist()
        engine = replace(
            self.start,
            design=Design(*values[:_DESIGN]),
            maps=MapShape(*values[_DESIGN:]),
            scales=tuple((np.array(self.start.scales) * np.exp(scores * self.spreads)[_CYCLE:]).tolist()),
        )
        designs = [Design(*row[:_DESIGN]) for row in nudged[:_DESIGN]]
        others = [Machine(design, engine.sizes_of(design), engine.maps) for design in designs]
        others += [engine.machine._replace(maps=MapShape(*row[_DESIGN:])) for row in nudged[_DESIGN:]]

        inputs, weights = self.points.inputs.copy(), self.points.weights
        inputs[:, VANES] = vanes
        outputs, by_vanes, changes = engine.compare(inputs, others)
        by_sensor = np.broadcast_to(np.diag(self.spreads[_CYCLE:]), (*outputs.shape, outputs.shape[1]))
        sheet = np.array([self._sheet_misses(machine) for machine in (engine.machine, *others[:_DESIGN])])
        return _Candidate(
            scores,
            vanes,
            engine,
            misses=np.where(weights > 0, weights * (np.log(outputs) - self.points.targets), 0.0),
            slopes=weights[:, :, None] * np.nan_to_num(np.concatenate([changes / _NUDGE, by_sensor], axis=2)),
            vane_slopes=weights * np.nan_to_num(by_vanes) * self.points.free_vanes[:, None],
            sheet_misses=sheet[0],
            sheet_slopes=np.pad((sheet[1:] - sheet[0]).T / _NUDGE, ((0, 0), (0, len(scores) - _DESIGN))),
        )

    def _sheet_misses(self, machine: Machine) -> FloatArray:
        """How far the design point is from the data sheet, and its components beyond the best that are built."""
        sheet, sizes, design = self.start.sheet, machine.sizes, machine.design
        found = np.array([sizes.power, sizes.power / sizes.heat_input, sizes.exhaust_temperature])
        off_sheet = (found / (sheet.power, sheet.efficiency, sheet.exhaust_temperature) - 1) / _SHEET_SPREAD
        components = np.array(
            [design.compressor_efficiency, design.turbine_efficiency, design.power_turbine_efficiency]
        )
        return np.append(off_sheet, np.maximum(components - _BEST_EFFICIENCY, 0) / _BEST_EFFICIENCY_SPREAD)

    def _vane_misses(self, trial: _Candidate) -> FloatArray:
        """How far each unknown opening is from the schedule, and beyond the open stop."""
        misses = [(trial.vanes - self.schedule) / VANE_SPREAD, np.maximum(trial.vanes - 1, 0) / _STOP_SPREAD]
        return np.asarray(self.points.free_vanes * np.array(misses))

    def _cost(self, trial: _Candidate, robust_weights: FloatArray) -> float:
        """NaN if a point is not solved, which no comparison takes for a gain."""
        parts = (robust_weights * trial.misses, trial.scores, trial.sheet_misses, self._vane_misses(trial))
        return sum(float(np.vdot(part, part)) for part in parts)

    def _step(self, trial: _Candidate, robust_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Solve the normal equations, with each point's own unknown opening eliminated first."""
        misses, slopes, by_vanes = (
            robust_weights * trial.misses,
            robust_weights[:, :, None] * trial.slopes,
            robust_weights * trial.vane_slopes,
        )
        flat = slopes.reshape(-1, len(trial.scores))
        normal = flat.T @ flat + trial.sheet_slopes.T @ trial.sheet_slopes + np.eye(len(trial.scores))
        gradient = flat.T @ misses.ravel() + trial.sheet_slopes.T @ trial.sheet_misses + trial.scores
        off_schedule, past_stop = self._vane_misses(trial)
        vane_normal = (by_vanes**2).sum(axis=1) + VANE_SPREAD**-2 + (past_stop > 0) * _STOP_SPREAD**-2
        vane_gradient = (by_vanes * misses).sum(axis=1) + off_schedule / VANE_SPREAD + past_stop / _STOP_SPREAD
        coupling = np.einsum("po,pok->pk", by_vanes, slopes)
        eliminated = coupling.T / vane_normal
        step = -np.linalg.solve(normal - eliminated @ coupling, gradient - eliminated @ vane_gradient)
        return step, -(vane_gradient + coupling @ step) / vane_normal
