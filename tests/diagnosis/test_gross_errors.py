"""Zeros, full-scale values, wrong units, spikes and freezes leave no lasting trace in the wear."""

import numpy as np
import pytest

from benchmarks.gross_errors import TOLERANCE, Trouble, case, clean_run, spoiled
from gaspath.diagnosis.preparation.plausibility import still_wrong
from gaspath.domain.findings import Kind
from gaspath.histories import ComponentStep, SensorFault, Wash

T1, T3, P3 = "ambient_temperature", "compressor_exit_temperature", "compressor_exit_pressure"
T5, VANES = "exhaust_temperature", "guide_vane_position"
# Without true vanes, and with a second signal in doubt, the filter learns a wrong compressor.
MISLEADING = [Trouble("freeze", VANES, 817, 230), Trouble("spikes", P3, 817, 230)]


@pytest.mark.parametrize("seed", [*range(12), 2028])  # the last sticks at a wrong value that is not impossible
def test_a_week_after_any_gross_error_the_wear_is_the_clean_runs(seed):
    outcome = case(seed)
    assert outcome.error <= TOLERANCE, outcome.troubles
    assert outcome.left_open == []


def held(history, signal, value, first=900, end=930):
    series = history.rows.values[signal].copy()
    series[first:end] = value
    return {signal: series}


@pytest.mark.parametrize(
    "wrong", [{T3: 273.15}, {VANES: 0.0}, {VANES: 125.0}, {"power": 170e6, T3: 273.15}, {T5: 1000.0}], ids=str
)
def test_only_the_signals_with_impossible_readings_are_named(plant, track, wrong):
    history, values = plant(hours=1100), {}
    for signal, value in wrong.items():
        values |= held(history, signal, value)
    run = track(history, values)
    assert run.named == sorted((Kind.SENSOR_DEAD, signal) for signal in wrong)
    assert all(len(found.episodes) == 1 and run.hour(found.end) == 930 for found in run.abrupt)
    assert run.wear_error() < 0.5


def test_a_barometer_that_reads_above_the_exhaust_pressure_is_blamed_alone(plant, track):
    history = plant(hours=1100)
    wrong = history.rows.values["ambient_pressure"] * np.where(np.arange(1100) < 900, 1.0, 1.04)
    assert (wrong > history.rows.values["exhaust_pressure"])[900:].all()
    assert track(history, {"ambient_pressure": wrong}).named == [(Kind.SENSOR_BIAS, "ambient_pressure")]


def test_an_exhaust_pressure_that_shows_no_loss_is_dead(plant, track):
    history = plant(hours=1100)
    ambient, exhaust = (history.rows.values[f"{place}_pressure"] for place in ("ambient", "exhaust"))
    run = track(history, {"exhaust_pressure": np.where(np.arange(1100) < 900, exhaust, ambient)})
    assert run.named == [(Kind.SENSOR_DEAD, "exhaust_pressure")]


def test_a_reading_stays_impossible_for_as_long_as_it_is_repeated():
    readings = np.array([[1.0, 5, 5, 5, 5, 2, 5, np.nan, np.nan]]).T
    assert np.flatnonzero(still_wrong(readings, np.arange(9)[:, None] == 1)).tolist() == [1, 2, 3, 4]


def test_a_tracker_that_was_misled_goes_back_and_says_what_it_left_out(track, same_in_pieces):
    history = clean_run(2)[0]
    rows = spoiled(history.rows, MISLEADING, np.random.default_rng(3))  # spikes that do mislead it; most do not
    run, clean = track(history, rows.values), track(history)
    apart = np.abs(run.health.columns["fouling_pct"] - clean.health.columns["fouling_pct"])
    assert apart[1050] > 0.3
    assert apart[1047 + 168 :].max() < 0.1
    [left_out] = [found for found in run.abrupt if found.kind is Kind.DATA_LEFT_OUT]
    assert 650 < run.hour(left_out.start) <= 817
    assert 1047 <= run.hour(left_out.end) < 1130
    assert all(found.end for found in run.abrupt)
    same_in_pieces(run, rows, [700, 818, 819, 820, 900, *range(1040, 1180, 7)])


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"washes": (Wash(1500),)}, Kind.WASH),
        ({"steps": (ComponentStep(1500, "turbine", -2, 1),)}, Kind.COMPONENT_STEP),
        ({"sensor_faults": (SensorFault(Kind.SENSOR_BIAS, T1, 1500, size_pct=2),)}, Kind.SENSOR_BIAS),
    ],
    ids=["wash", "damage", "bias"],
)
def test_what_really_happened_while_an_input_was_missing_is_kept(worn, track, changes, kind):
    history = worn(hours=1900, **changes)
    run = track(history, held(history, "power", np.nan, 1450, 1550))
    assert sorted(found.kind for found in run.abrupt) == sorted([kind, Kind.SENSOR_DEAD])
    assert all(found.end is None for found in run.abrupt if found.kind not in (Kind.WASH, Kind.SENSOR_DEAD))
    assert abs(run.error("fouling")[0][-1]) < 0.4
