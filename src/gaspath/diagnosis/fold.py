"""The one fold behind a file, a fleet and a live feed: calibrate once, then step over the rows in any pieces."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from gaspath.diagnosis.calibration.baseline import Calibration, calibrate_engine
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.protocol import Batch, Phased
from gaspath.diagnosis.monitors.registry import AnyMonitor, AnyValidator
from gaspath.diagnosis.monitors.stuck import StuckMonitor
from gaspath.diagnosis.monitors.validation import calibrate_validators, validate
from gaspath.diagnosis.networks.method import Networks
from gaspath.diagnosis.preparation.base_load import BaseLoad
from gaspath.diagnosis.preparation.exclusions import without_exclusions
from gaspath.diagnosis.preparation.phase import Phase, phase_at
from gaspath.diagnosis.preparation.sampling import Condensed, Sampler, fill_forward
from gaspath.diagnosis.preparation.screening import Screen, within
from gaspath.diagnosis.tracker.method import Tracker
from gaspath.diagnosis.unanalysed import Unanalysed
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import to_datetime, to_micros
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Finding
from gaspath.domain.health import Health, Status
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Maintenance, Unit

Method = Literal["tracker", "networks"]


@dataclass
class Latest:
    """What the last sample said. It holds for the rows that follow, until the next sample, unless it is a reading."""

    status: int
    columns: dict[str, float]
    correction: FloatArray  # expected less modelled, by Wiring.signals


@dataclass
class FoldState:
    """All that is carried from one piece of rows to the next. From `screen` to `monitors`, in the order of a step."""

    unit: Unit
    calibration: Calibration
    screen: Screen
    validators: list[AnyValidator]
    sampler: Sampler
    stuck: StuckMonitor
    base_load: BaseLoad
    method: Tracker | Networks | Unanalysed
    monitors: list[AnyMonitor]
    latest: Latest
    ledger: Ledger
    columns: tuple[str, ...] = ()  # of the health
    phase: Phase = Phase.BASELINE


def calibrate(unit: Unit, baseline_rows: Rows, method: Method = "tracker") -> FoldState:
    """Learn the healthy unit from the rows of its baseline period."""
    methods: dict[str, type[Tracker | Networks]] = {"tracker": Tracker, "networks": Networks}
    if method not in methods:
        raise InputError(f'There is no method "{method}". Use "tracker" or "networks".')
    baseline_rows = baseline_rows[within(unit.baseline, baseline_rows.time)]
    rows, dropped = without_exclusions(unit, baseline_rows)
    status = Screen().step(unit, rows, dropped) if len(rows) else np.empty(0, np.int64)
    validators, rows = calibrate_validators(unit, rows, status)
    calibration, samples = calibrate_engine(unit, rows, status)
    analysis = (methods[method] if calibration.wiring.has_gas_path else Unanalysed).calibrate(
        unit, calibration, samples
    )
    estimates = deepcopy(analysis).step(calibration, samples, Ledger())
    baseline = Batch(unit, calibration, rows, status == Status.OK, samples, estimates)
    state = FoldState(
        unit=unit,
        calibration=calibration,
        screen=Screen(),
        validators=validators,
        sampler=Sampler.start(calibration.wiring, calibration.usual_step, calibration.least_fall),
        stuck=StuckMonitor.calibrate(calibration.wiring, samples),
        base_load=deepcopy(calibration.base_load),
        method=analysis,
        monitors=[monitor for kind in get_args(AnyMonitor) if (monitor := kind.calibrate(baseline))],
        latest=Latest(Status.OK, {}, calibration.offsets),
        ledger=Ledger(),
    )
    # A trial on the first sample's rows names the columns, so that every piece of health has the same ones.
    trial = _copy(state)
    state.columns = tuple(_diagnose(trial, baseline_rows[baseline_rows.time <= samples.time[0]]).columns)
    state.latest.columns = dict.fromkeys(trial.latest.columns, np.nan)
    return state


def step(state: FoldState, rows: Rows) -> tuple[FoldState, Health, list[Finding]]:
    """Diagnose the next rows. Returns the new state, their health, and the findings that they opened or changed."""
    state, unit, last_row = _copy(state), state.unit, state.sampler.averager.last_row
    if not len(rows):
        return state, Health(rows.time, np.empty(0, np.int64), dict.fromkeys(state.columns, np.empty(0))), []
    if last_row is not None and rows.time[0] <= last_row:
        raise InputError(f"{unit.name}: the row of {to_datetime(rows.time[0])} is not later than the last one given.")

    edges = [to_micros(unit.baseline.start), to_micros(unit.baseline.end)]
    # The state knows the baseline's engine, so work since then counts even if its rows are never given.
    since = min(int(rows.time[0]), edges[1] - 1) if last_row is None else last_row
    work = _work_after(unit, since)
    due = np.searchsorted(rows.time, [to_micros(job.time) for job, _ in work]).tolist()
    parts = []
    for first, end in pairwise(sorted({0, *due, *np.searchsorted(rows.time, edges).tolist(), len(rows)})):
        for (job, is_declared), row in zip(work, due, strict=True):
            if row == first:
                _maintain(state, job, is_declared)
        _enter(state, int(rows.time[first]))
        parts.append(_diagnose(state, rows[first:end]))
    return state, parts[0] if len(parts) == 1 else Health.join(parts), state.ledger.drain()


def _work_after(unit: Unit, since: int) -> list[tuple[Maintenance, bool]]:
    """In order of time, each with whether it was declared. To a method, an excluded signal returns as a new sensor."""
    work = [(job, True) for job in unit.maintenance]
    work += [(Maintenance(e.period.start, "sensor_replaced", e.signal), False) for e in unit.exclusions if e.signal]
    return sorted((pair for pair in work if to_micros(pair[0].time) > since), key=lambda pair: pair[0].time)


def _maintain(state: FoldState, work: Maintenance, is_declared: bool) -> None:
    _enter(state, to_micros(work.time))
    state.base_load.maintain(work)
    state.method.maintain(state.calibration, work, state.ledger)
    for monitor in (*state.validators, *state.monitors) if is_declared else ():
        monitor.maintain(work, state.ledger)


def _enter(state: FoldState, time: int) -> None:
    """Tell the method and the monitors if this time lies beyond an edge of the baseline."""
    if (phase := phase_at(state.unit.baseline, time)) is not state.phase:
        state.phase = phase
        state.method.enter(state.calibration, phase, time, state.ledger)
        for monitor in (*state.validators, *state.monitors):
            if isinstance(monitor, Phased):
                monitor.enter(phase, time, state.ledger)


def _copy(state: FoldState) -> FoldState:
    """The unit, the calibration and the ledger's entries never change, so they are shared."""
    shared = (state.unit, state.calibration, *state.ledger.entries.values())
    return deepcopy(state, {id(part): part for part in shared})


def _diagnose(state: FoldState, rows: Rows) -> Health:
    """Advance the state, in place, over rows that lie in one phase and have no work between them."""
    unit, calibration, wiring, ledger = state.unit, state.calibration, state.calibration.wiring, state.ledger
    rows, dropped = without_exclusions(unit, rows)
    status = state.screen.step(unit, rows, dropped)
    rows, votes = validate(state.validators, unit, rows, status, ledger)
    condensed = state.sampler.step(calibration.engine, wiring, rows, status)
    steady, status, samples = status == Status.OK, condensed.status, condensed.samples
    if len(samples):
        samples, frozen = state.stuck.step(unit, wiring, samples, ledger)
        samples = state.base_load.step(calibration.engine, wiring, samples)
        estimates = state.method.step(calibration, samples, ledger)
        estimates.status[frozen] = Status.BAD_INPUT
    else:
        estimates = calibration.no_estimates()
    possible = {
        name: np.where(wrong, np.nan, rows.values[name])
        for name, wrong in zip(wiring.signals, condensed.impossible.T, strict=True)
        if wrong.any()
    }
    batch = Batch(unit, calibration, replace(rows, values=rows.values | possible), steady, samples, estimates)
    found = []
    for monitor in state.monitors:
        found.append(monitor.step(batch, ledger))
        batch.columns.update(found[-1].by_sample)
    status, columns = _spread_over_rows(state, status, condensed, batch)
    is_last = np.zeros(len(rows), bool)
    is_last[condensed.last_row] = True
    columns |= votes
    for part in found:
        columns |= {name: np.where(is_last, columns[name], np.nan) for name in part.readings}
        columns |= {name: np.where(status == Status.OK, columns[name], 0.0) for name in part.flags}
        columns |= part.by_row
    return Health(rows.time, status, columns)


def _spread_over_rows(
    state: FoldState, status: IntArray, condensed: Condensed, batch: Batch
) -> tuple[IntArray, dict[str, FloatArray]]:
    """Each row shows the last sample that was complete by then, with expected values for its own weather and load."""
    latest, expected, by_sample = state.latest, batch.estimates.expected, batch.columns
    verdicts = np.concatenate([[latest.status], batch.estimates.status])
    corrections = fill_forward(np.vstack([latest.correction, expected - condensed.modelled_sample]))
    columns = {
        name: np.concatenate([[latest.columns.get(name, np.nan)], by_sample.get(name, np.empty(0))])
        for name in latest.columns or by_sample
    }
    state.latest = Latest(
        int(verdicts[-1]), {name: float(v[-1]) for name, v in columns.items()}, corrections[-1].copy()
    )

    which = np.searchsorted(condensed.last_row, np.arange(len(status)), side="right")
    by_row = condensed.modelled + corrections[which]
    by_row[condensed.last_row[condensed.single]] = expected[condensed.single]
    status = np.where(status == Status.OK, verdicts[which], status)
    status[(status == Status.OK) & np.isnan(by_row[:, -1])] = Status.NOT_SOLVED
    by_row[status != Status.OK] = np.nan
    signals = state.calibration.wiring.signals
    columns = {name: values[which] for name, values in columns.items()}
    return status, columns | {f"{name}_expected": by_row[:, i].copy() for i, name in enumerate(signals)}
