"""A Kalman filter whose states act on the measurements through a few named causes.

State i adds `state[i] * basis[term[i]]` to cause `cause[i]`, and the measurements are `jacobian @ causes`.
Gathering states into causes first makes a step cost little more than the covariance update itself.

The filter runs on several columns of measurements at once. Column 0 is the data. Any other is the trace that some
change would leave in the data: its innovations say how much of that change the filter would not have absorbed.

A state may act only while a hidden switch is on. At each step the most probable setting of the switches is taken
(the first-order generalised pseudo-Bayesian filter, with a hard decision).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.kernel import inlined, kernel
from gaspath.domain.simd import LANES, aligned_zeros, load, pack, store

NONE = -1
_RANK = 6  # measurements that one pass over the covariance takes in
_TILE = 3 * LANES  # columns that `_combine` sums at once, so that no addition waits for the one before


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
    kept: FloatArray  # one row: the share of each state that outlasts this step's decay
    weight: FloatArray  # of each state, in the order of `_Layout.members`
    slopes: FloatArray  # one row of the Jacobian, or of the whitening
    cross: FloatArray  # (measurements, causes): the innovations' covariance with the causes
    spread: FloatArray  # and with one another


class _Layout(NamedTuple):
    """Lists of states, so that a step visits only those that it must."""

    members: IntArray  # those that act on a cause, in the order of the causes
    starts: IntArray  # where each cause's members begin, and where the last one's end
    rates: IntArray
    decaying: IntArray
    decaying_packs: IntArray  # the first column of each pack that holds one of those
    switches: IntArray  # not states: the switches on which any state depends
    in_order: IntArray  # 0, 1, 2 and so on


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
    rows = aligned_zeros(1 + even + causes + measurements + -measurements % _RANK, width + -width % _TILE)
    kept, joint, by_cause, seen = (
        rows[:1],
        rows[1 : even + 1],
        rows[even + 1 : even + 1 + causes],
        rows[even + 1 + causes :],
    )
    joint[:states, :states], joint[:states, states:width], kept[:] = belief.covariance, belief.mean, 1.0
    small = np.empty(states), np.empty(causes + measurements), np.empty((measurements, causes))
    work = _Work(joint, by_cause, seen, kept, *small, np.empty((measurements, measurements)))
    layout = _layout(
        causes, measurements, *(part.tobytes() for part in (model.cause, model.feeds, model.memory, model.switch))
    )
    _run(model, layout, Steps(*map(np.ascontiguousarray, steps)), work, trace)
    return Belief(joint[:states, states:width].copy(), joint[:states, :states].copy()), trace


@lru_cache(maxsize=16)
def _layout(causes: int, measurements: int, *parts: bytes) -> _Layout:
    """Of a model with these causes, feeds, memories and switches. It seldom changes between runs."""
    cause, feeds, memory, switch = map(np.frombuffer, parts, (np.int64, np.int64, np.float64, np.int64))
    members, decaying = np.argsort(cause, kind="stable")[np.sum(cause == NONE) :], np.flatnonzero(np.isfinite(memory))
    return _Layout(
        members,
        np.searchsorted(cause[members], np.arange(causes + 1)),
        np.flatnonzero(feeds != NONE),
        decaying,
        np.array(sorted({state - state % LANES for state in decaying.tolist()}), np.int64),
        np.array(sorted(set(switch.tolist()) - {NONE}), np.int64),
        np.arange(causes + measurements),
    )


@kernel
def _run(model: Model, layout: _Layout, steps: Steps, work: _Work, trace: Trace) -> None:
    joint, weight, switches = work.joint, trace.weight, layout.switches
    states = len(model.cause)
    for now in range(len(steps.elapsed)):
        _predict(model, layout, joint, work.kept, steps.elapsed[now], steps.worked[now])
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
                _project(layout, steps, now, work, trace)
                posterior, last = odds + _whiten(layout, now, work, trace), setting
                if posterior > most:
                    best, most = setting, posterior
        trace.log_likelihood[now] = most
        _correct(joint, work.seen, states + steps.measured.shape[2])
        for state in range(states):
            trace.mean[now, state] = joint[state, states]
        for state in range(len(model.joint_diffusion)):
            for other in range(len(model.joint_diffusion)):
                trace.covariance[now, state, other] = joint[state, other]


@inlined
def _predict(model: Model, layout: _Layout, joint: FloatArray, kept: FloatArray, elapsed: float, worked: float) -> None:
    """Rates act, then states decay, then they diffuse."""
    states = len(model.cause)
    for rate in layout.rates:
        fed = model.feeds[rate]
        for column in range(0, joint.shape[1], LANES):
            store(joint, fed, column, load(joint, fed, column) + worked * load(joint, rate, column))
    for state in layout.decaying:
        kept[0, state] = np.exp(-(elapsed if model.feeds[state] == NONE else worked) / model.memory[state])
        for column in range(0, joint.shape[1], LANES):
            store(joint, state, column, kept[0, state] * load(joint, state, column))
    for state in range(states):  # the same for the columns, row by row as they lie in memory
        for rate in layout.rates:
            joint[state, model.feeds[rate]] += worked * joint[state, rate]
    for column in layout.decaying_packs:
        for state in range(states):
            store(joint, state, column, load(kept, 0, column) * load(joint, state, column))
    for state in range(states):
        hours = 0.5 * model.memory[state] * (1.0 - kept[0, state] ** 2) if model.memory[state] < np.inf else worked
        joint[state, state] += model.diffusion[state] * hours
    for state in range(len(model.joint_diffusion)):
        for other in range(len(model.joint_diffusion)):
            joint[state, other] += model.joint_diffusion[state, other] * worked


@inlined
def _project(layout: _Layout, steps: Steps, now: int, work: _Work, trace: Trace) -> None:
    """Fill in `seen`, `cross` and the signature for this step's weights, not yet whitened."""
    members, starts, seen, weight = layout.members, layout.starts, work.seen, work.weight
    (_, measurements, causes), states = steps.jacobian.shape, len(weight)
    for place in range(len(members)):
        weight[place] = trace.weight[now, members[place]]
    for cause in range(causes):
        _combine(work.by_cause, cause, work.joint, members, weight, starts[cause], starts[cause + 1])
    for row in range(measurements):
        is_read = not np.isnan(steps.measured[now, row, 0])
        for cause in range(causes):
            work.slopes[cause] = trace.signature[now, row, cause] = steps.jacobian[now, row, cause] if is_read else 0.0
        _combine(seen, row, work.by_cause, layout.in_order, work.slopes, 0, causes * is_read)
        for column in range(steps.measured.shape[2] * is_read):
            seen[row, states + column] -= steps.measured[now, row, column]
        for cause in range(causes):
            total = work.slopes[cause] * steps.noise[now, cause]
            for place in range(starts[cause], starts[cause + 1]):
                total += seen[row, members[place]] * weight[place]
            work.cross[row, cause] = total


@inlined
def _whiten(layout: _Layout, now: int, work: _Work, trace: Trace) -> float:
    """Whiten `seen` and the signature by forward substitution, fill in the innovations, and return their likelihood."""
    seen, spread, slopes, signature = work.seen, work.spread, work.slopes, trace.signature[now]
    _factor(work.cross, signature, spread)
    likelihood = 0.0
    for row in range(len(spread)):
        scale = slopes[row] = 1.0 / spread[row, row]
        for other in range(row):
            slopes[other] = -scale * spread[row, other]
        _combine(seen, row, seen, layout.in_order, slopes, 0, row + 1)
        for cause in range(signature.shape[1]):
            total = 0.0
            for other in range(row + 1):
                total += slopes[other] * signature[other, cause]
            signature[row, cause] = total
        for column in range(trace.innovation.shape[2]):
            trace.innovation[now, row, column] = -seen[row, len(work.weight) + column]
        likelihood -= 0.5 * trace.innovation[now, row, 0] ** 2 - np.log(scale)
    return likelihood


@inlined
def _combine(
    target: FloatArray, row: int, source: FloatArray, rows: IntArray, weights: FloatArray, first: int, end: int
) -> None:
    """Make a row the weighted sum of the source's rows that are listed from `first` to `end`."""
    for column in range(0, target.shape[1], _TILE):
        left = middle = right = pack(0.0)
        for place in range(first, end):
            weight, taken = weights[place], rows[place]
            left += weight * load(source, taken, column)
            middle += weight * load(source, taken, column + LANES)
            right += weight * load(source, taken, column + 2 * LANES)
        store(target, row, column, left)
        store(target, row, column + LANES, middle)
        store(target, row, column + 2 * LANES, right)


@inlined
def _correct(joint: FloatArray, seen: FloatArray, width: int) -> None:
    """Take gain' seen away from the covariance and the mean."""
    for first in range(0, len(seen), _RANK):
        for state in range(0, len(joint), 2):  # two rows share what they load
            gain, next_gain = _column(seen, first, state), _column(seen, first, state + 1)
            for column in range(0, width, LANES):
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
