"""Finds operating points and their slopes, by Broyden's method, for eight rows at a time.

It can also find the factors with which the engine reproduces some readings. They are then further unknowns of the same
system, so a match costs little more than a prediction.

Each table has a column for each lane (see `domain.simd`). A lane that has converged waits unchanged for the others,
and every row starts from the design point's Jacobian, so no row's result depends on its neighbours.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import compiled, inlined, kernel
from gaspath.domain.simd import (
    LANES,
    Mask,
    Pack,
    aligned_zeros,
    any_lane,
    load,
    load_named,
    pack,
    sqrt,
    store,
    store_all,
    where,
)
from gaspath.engine.cycle import FIRST_FACTOR, FIRST_MISMATCH, FIRST_UNKNOWN, VARIABLES, Machine, Setup, run
from gaspath.engine.guess import first_guess
from gaspath.engine.inputs import Inputs

_TOLERANCE = 1e-10  # of the mismatches' length
_LONGEST_STEP = 0.3  # of the unknowns, which are logarithms; the maps are far from linear beyond it
_LEAST_DAMPING = 1e-3  # a row whose step must be cut to less than this share has no solution
_WORST_GROWTH = 4.0  # of the squared mismatch, in a step that is taken although it does not help
_NUDGE = 1e-7  # for finite differences
_MOST_PASSES = 80  # a usual row takes under ten
_OUTPUTS, _MOST_UNKNOWNS = FIRST_MISMATCH, VARIABLES - FIRST_FACTOR

_TABLE = np.float64, (max(VARIABLES, _OUTPUTS + _MOST_UNKNOWNS), LANES)
_MATRIX = np.float64, (max(_OUTPUTS, _MOST_UNKNOWNS), _MOST_UNKNOWNS * LANES)  # entry (i, j) starts at [i, j * LANES]
# All that the solver works on. As one record it is passed by reference, which halves the time to compile.
_WORK = np.dtype(
    [
        ("variables", *_TABLE),
        ("readings", *_TABLE),  # to be matched, by output
        ("accepted", *_TABLE),  # the cycle's results at the best point so far
        ("trial", *_TABLE),  # and after a step or a nudge
        ("start", *_TABLE),  # the unknowns before a step
        ("step", *_TABLE),
        ("foreseen", *_TABLE),  # the step that would, by the inverse Jacobian, give the trial's mismatches
        ("answer", *_TABLE),  # a pack on its way into the rows
        ("inverse", *_MATRIX),  # of the mismatches' Jacobian
        ("first_inverse", *_MATRIX),  # at the design point
        ("by_unknown", *_MATRIX),  # the outputs' Jacobian
        ("mixing", np.float64, (_MOST_UNKNOWNS, _OUTPUTS)),
        ("unknowns", np.int64, (_MOST_UNKNOWNS,)),  # by their places among the variables; free factors come last
        ("count", np.int64),  # of the unknowns
        ("free", np.int64),  # and of the free factors
    ]
)
Work = Any  # a record of that type


class Problem(NamedTuple):
    design_inputs: FloatArray
    inputs: FloatArray  # (rows, inputs)
    factors: FloatArray  # one row for all, or one for each
    factor_places: IntArray  # of its columns, among the cycle's variables
    varied: IntArray  # the variables by which slopes are wanted
    scales: FloatArray  # each wanted output's reading over the cycle's value


class Match(NamedTuple):
    """Readings to reproduce."""

    free: IntArray  # the factors to find, by their places among the cycle's variables
    mixing: FloatArray  # (free, outputs): turns the outputs' relative misses into one mismatch for each factor
    readings: FloatArray  # (rows, outputs); only those that `mixing` uses are read


class Solution(NamedTuple):
    """NaN for a row that has none."""

    outputs: FloatArray  # of the first machine
    # (rows, outputs, causes): d ln output by each varied variable, then the change of ln output to each other machine
    slopes: FloatArray
    factors: FloatArray  # the free ones


def solve_rows(machines: NDArray[Any], setup: Setup, problem: Problem, match: Match | None = None) -> Solution:
    """`machines` are records of `Machine`. Any after the first must differ from it only slightly."""
    rows, outputs = len(problem.inputs), len(problem.scales)
    unknowns = list(range(FIRST_UNKNOWN, VARIABLES if setup.two_shafts else VARIABLES - 1))
    work = aligned_zeros(1, _WORK.itemsize // 8)[0].view(np.uint8)[: _WORK.itemsize].view(_WORK)
    free, readings = 0, np.empty((0, 0))
    if match is not None:
        free, readings, unknowns = len(match.free), match.readings, [*unknowns, *match.free]
        work["mixing"][0, :free, :outputs] = match.mixing
    work["count"], work["free"], work["unknowns"][0, : len(unknowns)] = len(unknowns), free, unknowns
    causes = len(problem.varied) + len(machines) - 1
    found = Solution(np.empty((rows, outputs)), np.empty((rows, outputs, causes)), np.empty((rows, free)))
    _solve_rows(machines, setup, problem, readings, work, *found)
    return found


@kernel
def _solve_rows(
    machines: Any,
    setup: Setup,
    problem: Problem,
    readings: FloatArray,
    works: Any,
    outputs: FloatArray,
    slopes: FloatArray,
    factors: FloatArray,
) -> None:
    machine, work, every_lane = machines[0], works[0], pack(0.0) < 1.0
    # The Jacobian at the design point, from which every row starts. A match there reads the model's own outputs.
    for place in range(len(problem.design_inputs)):
        store(work.variables, place, 0, problem.design_inputs[place])
    _guess(machine, setup, work)
    run(machine, setup, work.variables, work.readings)
    _evaluate(machine, setup, work, work.accepted)
    _invert_jacobian(machine, setup, work, every_lane)
    _copy(work.inverse, work.first_inverse, work.count)

    for first in range(0, len(outputs), LANES):
        rows = min(LANES, len(outputs) - first)
        _take_rows(problem, readings, first, rows, work)
        _guess(machine, setup, work)
        _copy(work.first_inverse, work.inverse, work.count)
        one_if_solved = where(_solve(machine, setup, work), 1.0, np.nan)
        for output in range(outputs.shape[1]):
            store(work.answer, 0, 0, load(work.accepted, output, 0) * problem.scales[output] * one_if_solved)
            for lane in range(rows):
                outputs[first + lane, output] = work.answer[0, lane]
        for factor in range(work.free):
            place = work.unknowns[work.count - work.free + factor]
            store(work.answer, 0, 0, load(work.variables, place, 0) * one_if_solved)
            for lane in range(rows):
                factors[first + lane, factor] = work.answer[0, lane]

        if slopes.shape[2]:
            _invert_jacobian(machine, setup, work, every_lane)
        for cause in range(slopes.shape[2]):
            if cause < len(problem.varied):
                size = abs(load(work.variables, problem.varied[cause], 0))
                nudge = _NUDGE * where(size > 1.0, size, 1.0)
                _try_nudge(machine, setup, work, problem.varied[cause], nudge)
            else:
                nudge = pack(1.0)
                _evaluate(machines[cause - len(problem.varied) + 1], setup, work, work.trial)
            _foresee(work)
            for output in range(outputs.shape[1]):
                store(work.answer, 0, 0, _relative_change(work, output, nudge) * one_if_solved)
                for lane in range(rows):
                    slopes[first + lane, output, cause] = work.answer[0, lane]


@inlined
def _take_rows(problem: Problem, readings: FloatArray, first: int, rows: int, work: Work) -> None:
    """Spare lanes repeat the last row. Free factors start from zero."""
    for lane in range(LANES):
        row = first + min(lane, rows - 1)
        for place in range(FIRST_FACTOR):
            work.variables[place, lane] = problem.inputs[row, place]
        for factor in range(len(problem.factor_places)):
            value = problem.factors[min(row, len(problem.factors) - 1), factor]
            work.variables[problem.factor_places[factor], lane] = value
        for output in range(readings.shape[1]):
            work.readings[output, lane] = readings[row, output] / problem.scales[output]
    for unknown in range(work.count - work.free, work.count):
        store(work.variables, work.unknowns[unknown], 0, 0.0)


@inlined
def _relative_change(work: Work, output: int, nudge: Pack) -> Pack:
    """For each unit of the trial's nudge, once the unknowns have moved to undo its mismatches, to first order."""
    before: Pack = load(work.accepted, output, 0)
    change: Pack = load(work.trial, output, 0) - before
    for j in range(work.count):
        change -= load(work.by_unknown, output, j * LANES) * load(work.foreseen, j, 0)
    return change / (nudge * before)


@compiled
def _guess(machine: Machine, setup: Setup, work: Work) -> None:
    store_all(work.variables, FIRST_UNKNOWN, first_guess(machine, setup, load_named(Inputs, work.variables, 0)))


@compiled
def _evaluate(machine: Machine, setup: Setup, work: Work, results: FloatArray) -> Mask:
    possible = run(machine, setup, work.variables, results)
    _compare_readings(work, results)
    return possible


@inlined
def _compare_readings(work: Work, results: FloatArray) -> None:
    """Their mismatches follow the cycle's own."""
    for factor in range(work.free):
        total = pack(0.0)
        for output in range(_OUTPUTS):
            if work.mixing[factor, output] != 0.0:
                total += work.mixing[factor, output] * (load(results, output, 0) / load(work.readings, output, 0) - 1.0)
        store(results, FIRST_MISMATCH + work.count - work.free + factor, 0, total)


@compiled
def _try_nudge(machine: Machine, setup: Setup, work: Work, variable: int, nudge: Pack) -> None:
    value = load(work.variables, variable, 0)
    store(work.variables, variable, 0, value + nudge)
    _evaluate(machine, setup, work, work.trial)
    store(work.variables, variable, 0, value)


@compiled
def _solve(machine: Machine, setup: Setup, work: Work) -> Mask:
    """A step that does not help is tried again with a fresh Jacobian, then halved. Says which lanes are solved."""
    possible = _evaluate(machine, setup, work, work.accepted)
    error, damping = _squared(work.accepted, FIRST_MISMATCH, work.count), pack(1.0)
    fresh: Mask = damping < 0.0  # whether the Jacobian is that of the accepted point
    for _ in range(_MOST_PASSES):
        active = (error > _TOLERANCE**2) & (damping >= _LEAST_DAMPING)
        if not any_lane(active):
            break
        _take_step(work, damping)
        trial_possible = _evaluate(machine, setup, work, work.trial)
        trial_error = _squared(work.trial, FIRST_MISMATCH, work.count)
        kept = active & (trial_error < where(fresh, error, _WORST_GROWTH * error))
        _update(work, kept)
        _keep_or_undo_step(work, kept)
        error, possible = where(kept, trial_error, error), (kept & trial_possible) | (~kept & possible)
        damping = where(kept, 1.0, where(fresh, 0.5 * damping, damping))
        stale, fresh = active & ~kept & ~fresh, ~kept
        if any_lane(stale):
            _invert_jacobian(machine, setup, work, stale)
    return (error <= _TOLERANCE**2) & possible


@inlined
def _take_step(work: Work, damping: Pack) -> None:
    """Newton's, shortened if need be."""
    for i in range(work.count):
        newton = pack(0.0)
        for j in range(work.count):
            newton -= load(work.inverse, i, j * LANES) * load(work.accepted, FIRST_MISMATCH + j, 0)
        store(work.step, i, 0, newton)
    squared, share = _squared(work.step, 0, work.count), damping
    if any_lane(squared > _LONGEST_STEP**2):
        share *= where(squared > _LONGEST_STEP**2, _LONGEST_STEP / sqrt(squared), 1.0)
    for i in range(work.count):
        start, step = load(work.variables, work.unknowns[i], 0), share * load(work.step, i, 0)
        store(work.start, i, 0, start)
        store(work.step, i, 0, step)
        store(work.variables, work.unknowns[i], 0, start + step)


@inlined
def _keep_or_undo_step(work: Work, kept: Mask) -> None:
    for i in range(work.count):
        place = work.unknowns[i]
        store(work.variables, place, 0, where(kept, load(work.variables, place, 0), load(work.start, i, 0)))
    for row in range(FIRST_MISMATCH + work.count):
        store(work.accepted, row, 0, where(kept, load(work.trial, row, 0), load(work.accepted, row, 0)))


@compiled
def _invert_jacobian(machine: Machine, setup: Setup, work: Work, chosen: Mask) -> None:
    """At the accepted point, fill in the outputs' Jacobian, and in the chosen lanes the mismatches' inverse one."""
    for i in range(work.count):
        for j in range(work.count):
            store(work.inverse, i, j * LANES, where(chosen, 1.0 * (i == j), load(work.inverse, i, j * LANES)))
    # Exchanging the identity's columns for the Jacobian's, one at a time, is Gauss-Jordan elimination.
    for j in range(work.count):
        _try_nudge(machine, setup, work, work.unknowns[j], pack(_NUDGE))
        for i in range(work.count):
            store(work.step, i, 0, _NUDGE * (i == j))
        _update(work, chosen)
        for output in range(_OUTPUTS):
            change = load(work.trial, output, 0) - load(work.accepted, output, 0)
            store(work.by_unknown, output, j * LANES, change * (1 / _NUDGE))


@compiled
def _update(work: Work, chosen: Mask) -> None:
    """Broyden's rank-one update of the inverse Jacobian, for the step from the accepted point to the trial."""
    _foresee(work)
    agreement = pack(0.0)
    for i in range(work.count):
        agreement += load(work.step, i, 0) * load(work.foreseen, i, 0)
    scale = 1.0 / agreement
    for j in range(work.count):
        weight = pack(0.0)
        for i in range(work.count):
            weight += load(work.step, i, 0) * load(work.inverse, i, j * LANES)
        for i in range(work.count):
            entry, surprise = load(work.inverse, i, j * LANES), load(work.step, i, 0) - load(work.foreseen, i, 0)
            store(work.inverse, i, j * LANES, where(chosen, entry + surprise * weight * scale, entry))


@compiled
def _foresee(work: Work) -> None:
    """Fill in `foreseen`."""
    for i in range(work.count):
        total = pack(0.0)
        for j in range(work.count):
            change = load(work.trial, FIRST_MISMATCH + j, 0) - load(work.accepted, FIRST_MISMATCH + j, 0)
            total += load(work.inverse, i, j * LANES) * change
        store(work.foreseen, i, 0, total)


@inlined
def _squared(table: FloatArray, first: int, count: int) -> Pack:
    """The squared length of some rows."""
    total = pack(0.0)
    for row in range(first, first + count):
        total += load(table, row, 0) * load(table, row, 0)
    return total


@compiled
def _copy(source: FloatArray, target: FloatArray, size: int) -> None:
    for i in range(size):
        for j in range(size):
            store(target, i, j * LANES, load(source, i, j * LANES))
