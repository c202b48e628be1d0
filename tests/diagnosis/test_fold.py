"""Screening, calibration and the fold's contract."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from gaspath.diagnosis import fold
from gaspath.domain.errors import InputError
from gaspath.domain.findings import Kind
from gaspath.domain.health import Status
from gaspath.domain.unit import Exclusion, Maintenance, Period
from gaspath.simulation.histories.scenario import SINGLE_SHAFT_WITH_VANES, Filter, Leak, SensorFault, Stop, Wash, Wear

T3, P3, T5 = "compressor_exit_temperature", "compressor_exit_pressure", "exhaust_temperature"
BUSY = {
    "stops": (Stop(1470, 30),),
    "washes": (Wash(1500),),
    "leaks": (Leak(800, 100, 2),),
    "filter": Filter(pct_per_1000h=120, changes_h=(1500,)),
    "sensor_faults": (
        SensorFault(Kind.SENSOR_BIAS, "power", 950, 100, 5),
        SensorFault(Kind.SENSOR_STUCK, T5, 1100, 60),
        SensorFault(Kind.SENSOR_ERRATIC, P3, 1250, 60, 3),
        SensorFault(Kind.SENSOR_DRIFT, T3, 1550, 250, 2),
    ),
}


def period(history, first, end):
    start = history.unit.baseline.start
    return Period(start + timedelta(hours=first), start + timedelta(hours=end))


@pytest.mark.parametrize(
    "changes",
    [{}, {"step_minutes": 10}, {"sheet": SINGLE_SHAFT_WITH_VANES, "without": ("guide_vane_position",)}],
    ids=["hourly", "ten-minute", "hidden-vanes"],
)
def test_any_split_of_the_rows_gives_the_same_answer(worn, track, same_in_pieces, changes):
    history, rng = worn(**BUSY, **changes), np.random.default_rng(0)
    unit = replace(history.unit, maintenance=(Maintenance(period(history, 1500, 1501).start, "wash"),))
    whole = track(history, maintenance=unit.maintenance)
    assert len(whole.abrupt) >= 6

    cuts = rng.integers(len(history.rows), size=120)
    cuts = np.sort([*cuts, *np.minimum(cuts[:60] + 1, len(history.rows)), cuts[0]])
    same_in_pieces(whole, history.rows, cuts)


def test_a_step_leaves_the_state_that_it_was_given_alone(worn):
    history = worn(**BUSY)
    state = fold.step(fold.calibrate(history.unit, history.rows), history.rows[:790])[0]
    first, again = (fold.step(state, history.rows[790:]) for _ in range(2))
    assert first[2] == again[2]
    np.testing.assert_array_equal(first[1].columns["erosion_pct"], again[1].columns["erosion_pct"])
    with pytest.raises(InputError, match="not later"):
        fold.step(state, history.rows[789:])


def test_stops_starts_and_flagged_rows_are_marked_and_carry_the_wear(worn, track):
    history = worn(step_minutes=5, stops=(Stop(1000, 10),))
    hours = np.arange(len(history.rows)) / 12
    flagged = (hours >= 1200) & (hours < 1210)
    values = history.rows.values | {T3: history.rows.values[T3] * np.where(flagged, 0.97, 1.0)}
    run = track(replace(history, rows=replace(history.rows, values=values, flagged=flagged)))
    status, stopped = run.health.status, (hours >= 1000) & (hours < 1010)
    assert run.named == []
    assert (status[stopped] == Status.STOPPED).all()
    assert (status[flagged | ((hours > 1010.2) & (hours < 1010.5))] == Status.TRANSIENT).all()
    assert (status == Status.OK).mean() > 0.98
    assert np.ptp(run.health.columns["fouling_pct"][stopped]) == 0
    assert np.isnan(run.health.columns[f"{T5}_expected"][stopped]).all()


def test_an_inlet_cooler_raises_nothing(worn, track):
    history = worn(fouling=Wear(), erosion=Wear())
    inlet = history.rows.values["ambient_temperature"]
    outside = inlet + 8.0 * (np.arange(len(inlet)) > 1000)
    values = {"compressor_inlet_temperature": inlet, "ambient_temperature": outside}
    assert track(history, values, signals=(*history.unit.signals, "compressor_inlet_temperature")).findings == []


def test_the_filter_is_corrected_for_flow_and_its_change_is_found(worn, track):
    history = worn(sheet=SINGLE_SHAFT_WITH_VANES, filter=Filter(pct_per_1000h=80, changes_h=(1500,)))
    run = track(history)
    corrected, logged = run.health.columns["filter_drop_corrected_pa"], history.rows.values["filter_pressure_drop"]
    assert np.std(corrected[:672]) / np.mean(corrected[:672]) < 0.3 * np.std(logged[:672]) / np.mean(logged[:672])
    (change,) = run.abrupt
    assert (change.kind, run.hour(change.start)) == (Kind.FILTER_CHANGE, 1500)
    assert [f.end for f in run.findings if f.kind is Kind.FILTER_CLOGGING] == [change.start]


def test_the_filter_is_followed_where_the_inlet_pressure_is_logged_too(worn, track):
    signals = (*worn().unit.signals, "filter_pressure_drop", "compressor_inlet_pressure")
    run = track(worn(signals=signals, filter=Filter(pct_per_1000h=80, changes_h=(1500,))))
    assert run.named == [(Kind.FILTER_CHANGE, None)]
    assert run.wear_error() < 0.25


def test_a_signal_on_a_limit_is_not_stuck(worn, track):
    history = worn(sheet=SINGLE_SHAFT_WITH_VANES)
    true, reading = history.truth[T5], history.rows.values[T5]
    # From the baseline's end on, the historian logs the limit itself while the engine is within a few kelvin of it.
    limit = np.percentile(true[672:], 90)
    late = np.arange(len(true)) > 672
    rows = history.rows[~late | (true < limit + 2)]
    held = np.where(late, np.where(true > limit - 2, limit, np.minimum(reading, limit)), reading)[
        ~late | (true < limit + 2)
    ]
    assert np.convolve(held == limit, np.ones(5)).max() == 5
    assert track(replace(history, rows=rows), {T5: held}).named == []


def test_one_gap_does_not_hide_a_stuck_sensor(worn, track):
    history = worn(sensor_faults=(SensorFault(Kind.SENSOR_STUCK, "air_flow", 1200, 100),))
    gappy = history.rows.values["air_flow"].copy()
    gappy[[1202, 1250]] = np.nan
    run = track(history, {"air_flow": gappy})
    assert run.named == [(Kind.SENSOR_STUCK, "air_flow")]
    assert run.hour(run.abrupt[0].raised) <= 1206


@pytest.mark.parametrize(("factor", "offset", "reason"), [(0, 130, "never changes"), (0.5, 0, "50% below")])
def test_a_dead_or_implausible_signal_in_the_baseline_is_named_and_left_out(worn, track, factor, offset, reason):
    history = worn()
    run = track(history, {"air_flow": factor * history.rows.values["air_flow"] + offset})
    (note,) = run.state.calibration.notes
    assert "air flow" in note and reason in note
    assert run.named == [(Kind.SENSOR_DEAD, "air_flow")]
    assert run.wear_error() < 0.4


def test_excluded_periods_drop_one_signal_or_all(worn, track):
    history = worn(sensor_faults=(SensorFault(Kind.SENSOR_BIAS, T5, 300, 100, 5),), leaks=(Leak(1200, 50, 3),))
    run = track(history, exclusions=(Exclusion(period(history, 300, 400), T5), Exclusion(period(history, 1200, 1250))))
    assert run.named == []
    assert (run.health.status[300:400] == Status.OK).all()
    assert (run.health.status[1200:1250] == Status.BAD_INPUT).all()
    assert run.wear_error() < 0.2


def test_rows_before_the_baseline_are_judged_against_it(worn, track):
    history = worn(fouling=Wear(), erosion=Wear(), leaks=(Leak(700, 100, 2),))
    run = track(history, baseline=period(history, 1000, 1672))
    assert [(finding.kind, run.hour(finding.start)) for finding in run.findings] == [(Kind.BLEED_LEAK, 700)]


def test_work_at_the_baselines_very_end_is_not_part_of_it(worn, track):
    history = worn()
    end, shifted = history.unit.baseline.end, history.rows.values[T3].copy()
    shifted[672:] *= 1.008
    assert track(history, {T3: shifted}).named == [(Kind.SENSOR_BIAS, T3)]
    assert track(history, {T3: shifted}, maintenance=(Maintenance(end, "sensor_replaced", T3),)).named == []


def test_what_the_sensors_cannot_determine_is_left_empty(worn, track):
    run = track(worn(without=("air_flow", "fuel_flow", T3)))
    reach = run.state.calibration.observability
    assert np.isnan(run.health.columns["erosion_pct"]).all() and np.isnan(run.health.columns["erosion_level"]).all()
    assert any("cannot determine turbine erosion" in limit for limit in reach.limits)
    assert reach.best_added_sensor in ("air_flow", "fuel_flow", T3)
    assert {finding.kind for finding in run.findings} <= {Kind.FOULING}


def test_an_impossible_power_gives_way_to_the_one_that_the_gas_path_shows(worn, track):
    history = worn()
    power = history.rows.values["power"].copy()
    power[1000] = 700e6
    run = track(history, {"power": power})
    assert run.health.columns["power_expected"][1000] == pytest.approx(history.truth["power"][1000], rel=0.015)
    assert run.named == []


def test_too_little_to_go_on_is_refused_by_name(worn, track):
    with pytest.raises(InputError, match=r"too few signals: the load is not known"):
        track(worn(without=("power", "fuel_flow")))
    history = worn()
    with pytest.raises(InputError, match="too few running rows"):
        track(history, baseline=period(history, 0, 20))
    with pytest.raises(InputError, match="too few running rows"):
        track(history, baseline=period(history, -900, -100))


def test_a_sensors_faults_months_apart_are_separate_findings_in_one_piece_too(worn, track, same_in_pieces):
    faults = SensorFault(Kind.SENSOR_BIAS, P3, 750, 48, 5), SensorFault(Kind.SENSOR_STUCK, P3, 1400, 48)
    whole = track(history := worn(hours=1500, sensor_faults=faults))
    assert whole.named == [(Kind.SENSOR_BIAS, P3), (Kind.SENSOR_STUCK, P3)]
    same_in_pieces(whole, history.rows, [1000])
