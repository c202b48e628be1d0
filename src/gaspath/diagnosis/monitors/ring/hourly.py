"""The ring's readings by row and by steady hour, and what the baseline's hours show to start from."""

from typing import NamedTuple

import numpy as np

from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.diagnosis.monitors.ring.operating import OperatingPoints, operating_points
from gaspath.diagnosis.monitors.ring.readings import blank_dead
from gaspath.diagnosis.monitors.ring.scatter import LEAST_NOISE
from gaspath.diagnosis.monitors.ring.swirl import Chart, SwirlPrior, search_swirl
from gaspath.diagnosis.preparation.averaging import Averager
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.health import Status
from gaspath.domain.rows import Rows
from gaspath.domain.statistics import SD_PER_MAD, row_medians
from gaspath.domain.unit import Unit

_FEWEST_PROBES = 3  # with a reading, for a row to be used; the median of fewer would follow a faulty one
_DROPOUT_SHARE = 0.05  # of an hour's rows that a thermocouple may miss, beyond those that the others miss too
_FEWEST_HOURS = 8  # of the baseline, from which the swirl is searched
_USUAL_RISE, _USUAL_NOISE = 500.0, 1.0  # K, for a ring that the baseline does not show
_STEADIEST_SHARE = 0.25  # the noise is taken from this share of the hours, in which the load moved least


class RingBaseline(NamedTuple):
    level: float  # the ring's usual temperature, K
    rise: float  # that over the inlet's
    noise: float  # the standard deviation of an hourly reading, K
    swirl: SwirlPrior


def ring_rows(unit: Unit, rows: Rows) -> tuple[OperatingPoints, FloatArray]:
    """Each row's operating point, and its readings without those of dead thermocouples."""
    assert unit.ring is not None
    points, readings = operating_points(unit, rows), rows.readings(unit.ring.signal)
    blank_dead(readings, points.median, points.inlet)
    return points, readings


def hourly_means(
    averager: Averager, rows: Rows, points: OperatingPoints, readings: FloatArray, status: IntArray
) -> tuple[IntArray, OperatingPoints, FloatArray]:
    """The last row of each steady hour, and its means. A thermocouple that drops out within an hour has none."""
    first, probes, missing = len(points), readings.shape[1], np.isnan(readings)
    use = (status == Status.OK) & ~np.isnan(points.load) & (probes - missing.sum(axis=1) >= _FEWEST_PROBES)
    table = np.empty((len(rows), first + 2 * probes))  # the operating point, the deviations, and which are missing
    table[:, :first], table[:, -probes:] = np.column_stack(points), missing
    # Deviations are averaged, so that a thermocouple that misses some rows of a ramp is not off.
    np.subtract(readings, points.median[:, None], out=table[:, first:-probes])
    means, last_row, _ = averager.step(rows.time, use, table if use.all() else table[use])
    hourly, gaps = OperatingPoints(*means.T[:first]), means[:, -probes:]
    dropped_out = gaps > row_medians(gaps)[:, None] + _DROPOUT_SHARE
    return last_row, hourly, np.where(dropped_out, np.nan, means[:, first:-probes] + hourly.median[:, None])


def read_baseline(unit: Unit, geometry: Geometry, chart: Chart, rows: Rows, status: IntArray) -> RingBaseline:
    """From the hours on the fuel that the baseline burnt most."""
    _, points, readings = hourly_means(Averager.like(rows.time), rows, *ring_rows(unit, rows), status)
    mostly_liquid = 2 * points.on_liquid.sum() > len(readings)
    usual = (points.on_liquid == mostly_liquid) & (points.rise > 0)
    if usual.sum() < _FEWEST_HOURS:
        # Two flat hours at full load show nothing, so the search gives its prior.
        level, flat = unit.sheet.exhaust_temperature, np.zeros((2, geometry.probes))
        swirl = search_swirl(geometry, chart, flat, np.ones(2), np.full(2, level - _USUAL_RISE), _USUAL_NOISE)
        return RingBaseline(level, _USUAL_RISE, _USUAL_NOISE, swirl)
    points, readings = points.take(usual), readings[usual]
    rise = float(np.median(points.rise))
    deviations = (readings - points.median[:, None]) * (rise / points.rise)[:, None]
    deviations = np.nan_to_num(np.where(np.isnan(deviations), row_medians(deviations.T), deviations))
    deviations -= deviations.mean(axis=1, keepdims=True)
    noise = _noise(deviations, points.load)
    swirl = search_swirl(geometry, chart, deviations, points.load, points.inlet, noise)
    return RingBaseline(float(np.median(points.median)), rise, noise, swirl)


def _noise(deviations: FloatArray, load: FloatArray) -> float:
    """From the changes between hours of nearly the same load, which have twice the noise's variance."""
    moved = np.abs(np.diff(load))
    changes = np.diff(deviations, axis=0)[moved <= np.quantile(moved, _STEADIEST_SHARE)]
    return max(SD_PER_MAD * float(np.median(np.abs(changes))) / 2**0.5, LEAST_NOISE)
