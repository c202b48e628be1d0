"""A Kalman filter whose states act on the measurements through a few named causes.

State i adds `state[i] * basis[term[i]]` to cause `cause[i]`, and the measurements are `jacobian @ causes`.
Gathering states into causes first makes a step cost little more than the covariance update itself.

The filter runs on several columns of measurements at once. Column 0 is the data. Any other is the trace that some
change would leave in the data: its innovations say how much of that change the filter would not have absorbed.

A state may act only while a hidden switch is on. At each step the most probable setting of the switches is taken
(the first-order generalised pseudo-Bayesian filter, with a hard decision).
"""

from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import inlined, kernel
from gaspath.domain.simd import LANES, aligned_zeros, load, store

NONE = -1
_RANK = 6  # measurements that one pass over the covariance takes in


class Model(NamedTuple):
    """One entry for each state. Times are in hours."""

    cause: IntArray  # NONE for a rate
    term: IntArray
    feeds: IntArray  # the state of which this is the rate, or NONE
    memory: FloatArray  # the time in which the state decays to 1/e; infinite if it does not
    diffusion: FloatArray  # variance gained in an hour
    switch: IntArray  # the switch that must be on for the state to act, or NONE
    joint_diffusion: FloatArray  # a matrix of diffusion, for the first few states


class Belief(NamedTuple):
    mean: FloatArray  # (states, columns)
    covariance: FloatArray


class Steps(NamedTuple):
    """One entry for each step."""

    elapsed: FloatArray  # hours since the step before, over which states decay
    worked: FloatArray  # the part of them over which rates act and lasting states diffuse
    basis: FloatArray  # (steps, terms)
    jacobian: FloatArray  # (steps, measurements, causes)
    noise: FloatArray  # (steps, causes): the variance of each cause's white noise
    measured: FloatArray  # (steps, measurements, columns); NaN in column 0 skips a measurement
    odds: FloatArray  # (steps, switches): the log odds that each is on


class Trace(NamedTuple):
    """What the filter saw at each step. Whitened quantities have unit variance if the model holds."""

    innovation: FloatArray  # (steps, measurements, columns), whitened
    signature: FloatArray  # (steps, measurements, causes): the Jacobian, whitened
    weight: FloatArray  # (steps, states): by which each state was multiplied
    mean: FloatArray  # (steps, states), for column 0, after the update
    covariance: FloatArray  # (steps, first few states, first few states)
    log_likelihood: FloatArray  # (steps), less a constant


class _Work(NamedTuple):
    """The covariance and the mean undergo the same operations on their rows, so they lie side by side."""

    joint: FloatArray  # (states, states + columns): the covariance, then the mean
    by_cause: FloatArray  # those rows gathered into causes
    seen: FloatArray  # and into measurements: the gain, then the innovations with their sign turned
    cross: FloatArray  # (measurements, causes): the innovations' covariance with the causes
    spread: FloatArray  # and with one another


def run(model: Model, belief: Belief, steps: Steps) -> tuple[Belief, Trace]:
    """Filter the steps, leaving the given belief as it was."""
    (count, measurements, causes), (states, columns) = steps.jacobian.shape, belief.mean.shape
    few, width = len(model.joint_diffusion), states + columns
    trace = Trace(
        np.empty(steps.measured.shape),
        np.empty(steps.jacobian.shape),
        np.empty((count, states)),
        np.empty((count, states)),
        np.empty((count, few, few)),
        np.empty(count),
    )
    even = states + states % 2  # `_correct` takes two rows, and _RANK measurements, at a time
    rows = aligned_zeros(even + causes + measurements + -measurements % _RANK, width)
    joint, by_cause, seen = rows[:even], rows[even : even + causes], rows[even + causes :]
    joint[:states, :states], joint[:states, states:width] = belief.covariance, belief.mean
    work = _Work(joint, by_cause, seen, np.empty((measurements, causes)), np.empty((measurements, measurements)))
    switches = np.array(sorted(set(model.switch.tolist()) - {NONE}), np.int64)
    _run(model, Steps(*map(np.ascontiguousarray, steps)), switches, work, trace)
    return Belief(joint[:states, states:width].copy(), joint[:states, :states].copy()), trace


@kernel
def _run(model: Model, steps: Steps, switches: IntArray, work: _Work, trace: Trace) -> None:
    joint, weight = work.joint, trace.weight
    states = len(model.cause)
    for now in range(len(steps.elapsed)):
        _predict(model, joint, steps.elapsed[now], steps.worked[now])
        best, last, most, settings = 0, 0, -np.inf, 1 << len(switches)
        for trial in range(settings + 1):  # the last round repeats the best, unless it is already filled in
            setting, odds = trial if trial < settings else best, 0.0
            for bit in range(len(switches)):
                odds += steps.odds[now, switches[bit]] if setting >> bit & 1 else 0.0
            if odds > -np.inf and not (trial == settings and best == last):
                for state in range(states):
                    weight[now, state] = steps.basis[now, model.term[state]]
                for bit in range(len(switches)):
                    for state in range(states):
                        if model.switch[state] == switches[bit] and not setting >> bit & 1:
                            weight[now, state] = 0.0
                posterior, last = odds + _innovate(model.cause, steps, now, work, trace), setting
                if posterior > most:
                    best, most = setting, posterior
        trace.log_likelihood[now] = most
        _correct(joint, work.seen)
        for state in range(states):
            trace.mean[now, state] = joint[state, states]
        for state in range(len(model.joint_diffusion)):
            for other in range(len(model.joint_diffusion)):
                trace.covariance[now, state, other] = joint[state, other]


@inlined
def _innovate(cause_of: IntArray, steps: Steps, now: int, work: _Work, trace: Trace) -> float:
    """Fill in `seen` and the trace for this step's weights, and return the log likelihood."""
    joint, by_cause, seen, cross, spread = work
    weight, measured, signature, innovation = (
        trace.weight[now],
        steps.measured[now],
        trace.signature[now],
        trace.innovation[now],
    )
    (measurements, causes), states = signature.shape, len(cause_of)
    by_cause.fill(0.0)
    for state in range(states):
        if cause_of[state] != NONE:
            _add(by_cause, cause_of[state], weight[state], joint, state)
    seen.fill(0.0)
    for row in range(measurements):
        is_read = not np.isnan(measured[row, 0])
        for column in range(measured.shape[1] * is_read):
            seen[row, states + column] = -measured[row, column]
        for cause in range(causes):
            slope = signature[row, cause] = steps.jacobian[now, row, cause] if is_read else 0.0
            cross[row, cause] = slope * steps.noise[now, cause]
            _add(seen, row, slope, by_cause, cause)
    for state in range(states):
        if cause_of[state] != NONE:
            for row in range(measurements):
                cross[row, cause_of[state]] += seen[row, state] * weight[state]
    _factor(cross, signature, spread)
    likelihood = 0.0
    for row in range(measurements):  # whiten, by forward substitution
        scale = 1.0 / spread[row, row]
        for other in range(row):
            _add(seen, row, -spread[row, other], seen, other)
        _scale(seen, row, scale)
        for cause in range(causes):
            total = signature[row, cause]
            for other in range(row):
                total -= spread[row, other] * signature[other, cause]
            signature[row, cause] = scale * total
        for column in range(measured.shape[1]):
            innovation[row, column] = -seen[row, states + column]
        likelihood -= 0.5 * innovation[row, 0] ** 2 - np.log(scale)
    return likelihood


@inlined
def _add(target: FloatArray, row: int, weight: float, source: FloatArray, source_row: int) -> None:
    """Add a multiple of one row to another."""
    for column in range(0, target.shape[1] * (weight != 0.0), LANES):
        store(target, row, column, load(target, row, column) + weight * load(source, source_row, column))


@inlined
def _scale(table: FloatArray, row: int, factor: float) -> None:
    for column in range(0, table.shape[1], LANES):
        store(table, row, column, factor * load(table, row, column))


@inlined
def _correct(joint: FloatArray, seen: FloatArray) -> None:
    """Take gain' seen away from the covariance and the mean."""
    for first in range(0, len(seen), _RANK):
        for state in range(0, len(joint), 2):  # two rows share what they load
            gain, next_gain = _column(seen, first, state), _column(seen, first, state + 1)
            for column in range(0, joint.shape[1], LANES):
                total, next_total = load(joint, state, column), load(joint, state + 1, column)
                for row in range(_RANK):
                    part = load(seen, first + row, column)
                    total, next_total = total - gain[row] * part, next_total - next_gain[row] * part
                store(joint, state, column, total)
                store(joint, state + 1, column, next_total)


@inlined
def _column(table: FloatArray, row: int, column: int) -> tuple[float, ...]:
    """_RANK entries from this one down, which can then stay in registers."""
    part = table[row:, column]
    return part[0], part[1], part[2], part[3], part[4], part[5]


@inlined
def _predict(model: Model, joint: FloatArray, elapsed: float, worked: float) -> None:
    states = len(model.cause)
    for state in range(states):
        fed, hours = model.feeds[state], worked
        if fed != NONE:
            _add(joint, fed, worked, joint, state)
            for other in range(states):
                joint[other, fed] += worked * joint[other, state]
        if np.isfinite(model.memory[state]):
            kept = np.exp(-(elapsed if fed == NONE else worked) / model.memory[state])
            hours = 0.5 * model.memory[state] * (1.0 - kept * kept)
            _scale(joint, state, kept)
            for other in range(states):
                joint[other, state] *= kept
        joint[state, state] += model.diffusion[state] * hours
    for state in range(len(model.joint_diffusion)):
        for other in range(len(model.joint_diffusion)):
            joint[state, other] += model.joint_diffusion[state, other] * worked


@inlined
def _factor(cross: FloatArray, jacobian: FloatArray, spread: FloatArray) -> None:
    """Fill in the lower Cholesky factor of the innovations' covariance, which is cross jacobian'."""
    for row in range(len(spread)):
        for other in range(row + 1):
            total = 0.0
            for cause in range(cross.shape[1]):
                total += cross[row, cause] * jacobian[other, cause]
            for earlier in range(other):
                total -= spread[row, earlier] * spread[other, earlier]
            if other < row:
                spread[row, other] = total / spread[other, other]
            else:
                spread[row, row] = np.sqrt(total) if total != 0.0 else 1.0  # 0 for a skipped measurement
