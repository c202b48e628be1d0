from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pyagrum
import pytest

from gaspath.diagnosis import fold
from gaspath.diagnosis.networks.gas_path import reference_residuals
from gaspath.domain.errors import InputError
from gaspath.domain.findings import WEAR, Kind
from gaspath.domain.health import Health, Status
from gaspath.domain.unit import Maintenance
from gaspath.live.store.trees import pack, unpack
from gaspath.runner.networks import save_networks
from gaspath.simulation.histories.history import simulate
from gaspath.simulation.histories.named import healthy_year, paper_scenario, sensor_scenario
from gaspath.simulation.histories.scenario import (
    SINGLE_SHAFT,
    SINGLE_SHAFT_WITH_VANES,
    TWO_SHAFT,
    ComponentStep,
    Leak,
    Noise,
    Scenario,
    SensorFault,
    Wash,
    Wear,
)
from tests.agrum import posterior

SHORT = Scenario(hours=1400)


def calibrate(history, unit=None):
    return fold.calibrate(unit or history.unit, history.rows[:672], "networks")


def diagnose(history, unit=None):
    return fold.step(calibrate(history, unit), history.rows)[1:]


def assert_events_found(history, findings):
    abrupt = sorted((finding for finding in findings if finding.kind not in WEAR), key=lambda finding: finding.start)
    assert [(f.kind, f.signal) for f in abrupt] == [(event.kind, event.signal) for event in history.events]
    for finding, event in zip(abrupt, history.events, strict=True):
        assert timedelta(0) <= finding.raised - event.start <= timedelta(hours=6)
        assert abs(finding.end - event.end) <= timedelta(hours=3)
        if event.size_pct:
            assert finding.size_pct == pytest.approx(event.size_pct, rel=0.15)


def test_with_quiet_means_the_wear_that_a_leak_hid_is_no_fault():
    scenario = replace(SHORT, fouling=Wear(2.0), leaks=(Leak(900, 180, 2.5),), noise=Noise(0.13))
    history = simulate(scenario)
    assert_events_found(history, diagnose(history)[1])


@pytest.mark.parametrize("sheet", [SINGLE_SHAFT_WITH_VANES, TWO_SHAFT])
def test_scenario_1_tells_leaks_from_wear(sheet):
    history = simulate(replace(paper_scenario(), sheet=sheet))
    health, findings = diagnose(history)
    assert_events_found(history, findings)
    for wear in ("fouling", "erosion"):
        true = history.truth[f"{wear}_pct"]
        off = np.abs(health.columns[f"{wear}_level"] - np.digitize(true, (0.5, 1, 2, 3)))
        assert (off == 0).mean() > 0.8
        assert (off > 1).mean() < 0.002
        assert np.sqrt(np.mean((health.columns[f"{wear}_pct"] - true) ** 2)) < 0.25
    leaking = history.truth["bleed_leak_pct"] > 0
    assert (health.columns["network_leak_N"][leaking] < 0.5).mean() > 0.95


def test_scenario_3_names_each_sensor_and_supplies_its_value_within_the_papers_errors():
    history = simulate(sensor_scenario())
    health, findings = diagnose(history)
    assert_events_found(history, findings)
    assert not [finding for finding in findings if finding.kind in WEAR]
    for signal, largest in (("compressor_exit_temperature", 2.0), ("compressor_exit_pressure", 15e3)):
        assert np.abs(health.columns[f"{signal}_expected"] - history.truth[signal])[672:].max() < largest


@pytest.mark.parametrize(
    ("sheet", "signal"),
    [
        (SINGLE_SHAFT, "air_flow"),
        (SINGLE_SHAFT, "exhaust_temperature"),
        (TWO_SHAFT, "gas_generator_speed"),
        (TWO_SHAFT, "interturbine_pressure"),
    ],
)
def test_the_smaller_match_follows_wear_while_a_sensor_is_out(sheet, signal):
    fault = SensorFault(Kind.SENSOR_BIAS, signal, 800, 400, 5)
    history = simulate(replace(SHORT, sheet=sheet, sensor_faults=(fault,), erosion=Wear(1.5)))
    health, findings = diagnose(history)
    assert_events_found(history, findings)
    assert health.columns["erosion_pct"][1190] - health.columns["erosion_pct"][800] > 0.2
    assert health.columns["fouling_pct"][800:1200].max() < 0.6


def test_any_split_of_the_rows_gives_the_same_result_through_a_saved_state():
    faults = (SensorFault(Kind.SENSOR_BIAS, "compressor_exit_pressure", 900, 60, -4),)
    history = simulate(
        replace(SHORT, fouling=Wear(4), washes=(Wash(1150),), leaks=(Leak(750, 50, 2),), sensor_faults=faults)
    )
    history.rows.values["air_flow"][700::37] = np.nan
    overhaul = Maintenance(history.unit.baseline.start + timedelta(hours=1250), "overhaul")
    state = calibrate(history, replace(history.unit, maintenance=(overhaul,)))
    _, whole, all_findings = fold.step(state, history.rows)
    cuts, parts, findings = [0, 751, 752, 753, 803, 901, 930, 1152, 1250, 1270, 1400], [], {}
    for start, end in pairwise(cuts):
        state, health, changed = fold.step(unpack(pack(state), fold.FoldState), history.rows[start:end])
        parts.append(health)
        findings |= {finding.id: finding for finding in changed}
    for name, values in Health.join(parts).columns.items():
        np.testing.assert_allclose(values, whole.columns[name], rtol=1e-9, atol=1e-12, err_msg=name)
    assert {f.id: (f.end, f.message) for f in all_findings} == {f.id: (f.end, f.message) for f in findings.values()}
    assert [f.size_pct for f in all_findings] == pytest.approx([findings[f.id].size_pct for f in all_findings])


def test_one_missing_sensor_is_bridged_and_two_are_bad_input():
    history = simulate(SHORT)
    history.rows.values["compressor_exit_temperature"][800:900] = np.nan
    history.rows.values["air_flow"][850:900] = np.nan
    health, findings = diagnose(history)
    assert np.all(health.status[800:850] == Status.OK)
    assert np.all(health.status[850:900] == Status.BAD_INPUT)
    assert [(found.kind, found.signal) for found in findings] == [
        (Kind.SENSOR_DEAD, "compressor_exit_temperature"),
        (Kind.SENSOR_DEAD, "air_flow"),
    ]


def test_damage_that_no_network_knows_is_unexplained():
    _, findings = diagnose(simulate(replace(SHORT, steps=(ComponentStep(900, "compressor", -3, -5),))))
    assert findings[0].kind == Kind.UNEXPLAINED


def test_a_declared_overhaul_is_the_new_reference():
    history = simulate(replace(SHORT, steps=(ComponentStep(0, "turbine", -2, 2, hours=900),)))
    overhaul = Maintenance(history.unit.baseline.start + timedelta(hours=900), "overhaul")
    health, findings = diagnose(history, replace(history.unit, maintenance=(overhaul,)))
    assert not findings
    assert np.abs(health.columns["turbine_flow_pct"][1000:]).max() < 0.4


def test_exact_readings_raise_only_what_is_there():
    history = simulate(replace(SHORT, noise=Noise(scale=0), leaks=(Leak(900, 50, 1.5),)))
    assert_events_found(history, diagnose(history)[1])


@pytest.mark.parametrize("signal", ["air_flow", "compressor_exit_temperature", "guide_vane_position"])
def test_a_lacking_sensor_is_named(signal):
    with pytest.raises(InputError, match=f"lacks in its baseline: {signal}"):
        calibrate(simulate(replace(SHORT, sheet=SINGLE_SHAFT_WITH_VANES).without(signal)))


@pytest.mark.parametrize("lacking", [("power",), ("interturbine_temperature", "interturbine_pressure")])
def test_two_shafts_with_fewer_signals(lacking):
    history = simulate(replace(SHORT, sheet=TWO_SHAFT, fouling=Wear(3)).without(*lacking))
    health, findings = diagnose(history)
    assert [finding.kind for finding in findings] == [Kind.FOULING]
    assert health.columns["fouling_pct"][-1] == pytest.approx(history.truth["fouling_pct"][-1], abs=0.4)


def test_saved_networks_hold_the_papers_prior_and_states_and_can_be_used_alone(tmp_path):
    state = calibrate(simulate(SHORT))
    save_networks(state, tmp_path, "net")
    assert [path.stem for path in save_networks(state, tmp_path, "net")] == [
        f"network-{name}" for name in ("fouling", "erosion", "leak", "wash", "sensor", "children")
    ]
    leak, fouling = (pyagrum.loadBN(str(tmp_path / f"network-{name}.net")) for name in ("leak", "fouling"))
    assert leak.cpt("leak").tolist() == pytest.approx([0.99, 0.0025, 0.0025, 0.0025, 0.0025])
    assert list(fouling.variable("fouling").labels()) == ["N", "VL", "L", "M", "H"]
    weights = pl.read_csv(tmp_path / "network-children.csv").filter(network="leak").drop("network", "child")
    engine = state.calibration.engine
    residuals = reference_residuals(
        engine, [[0.025 * (name == "bleed_leak") for name in engine.factors]], weights.columns
    )
    assert residuals[0] @ weights.row(0) == pytest.approx(0.025, rel=0.1)
    assert pyagrum.getPosterior(leak, evs={"apparent_size": "from_25000_to_26000ppm"}, target="leak").tolist()[3] > 0.9
    seen = dict.fromkeys(("compressor_exit_temperature", "air_flow", "exhaust_temperature"), "N")
    sensor = state.method.networks[-1].as_bayes_net()
    assert posterior(sensor, seen | {"compressor_exit_pressure": "VL"}, "sensor")[2] > 0.8


def test_a_wash_during_a_leak_is_found_beside_it():
    history = simulate(replace(SHORT, hours=1600, fouling=Wear(4), leaks=(Leak(1350, 150, 2),), washes=(Wash(1400),)))
    health, findings = diagnose(history)
    abrupt = {finding.kind: finding for finding in findings if finding.kind not in WEAR}
    assert len(findings) == 3
    assert abrupt[Kind.WASH].size_pct == pytest.approx(history.truth["fouling_pct"][1399], rel=0.2)
    assert abrupt[Kind.BLEED_LEAK].end - abrupt[Kind.BLEED_LEAK].start >= timedelta(hours=144)
    assert np.all(health.columns["fouling_level"][1410:1480] == 0)


def test_leaks_near_the_limit_of_detection_are_not_taken_into_the_reference():
    history = simulate(
        replace(SHORT, hours=2800, leaks=tuple(Leak(start, 100, 1.0) for start in range(800, 2800, 400)))
    )
    health, _ = diagnose(history)
    assert np.mean(health.columns["bleed_leak_level"][history.truth["bleed_leak_pct"] > 0] > 0) > 0.9


def test_a_leak_and_a_wash_beyond_the_training_fleets_are_named():
    history = simulate(replace(SHORT, hours=2000, fouling=Wear(5), leaks=(Leak(800, 50, 7),), washes=(Wash(1900),)))
    assert [found.kind for found in diagnose(history)[1] if found.kind not in WEAR] == [Kind.BLEED_LEAK, Kind.WASH]


@pytest.mark.parametrize("seed", [5000, 5002])
def test_wandering_sensors_are_not_wear_on_two_shafts(seed):
    """The match turns these years' wander into 1.5 % or more of flow capacity."""
    health, findings = diagnose(simulate(replace(healthy_year(seed), sheet=TWO_SHAFT, noise=Noise(wander=0.1)), seed))
    assert not findings
    assert max(np.nanmax(health.columns[f"{wear}_pct"]) for wear in WEAR if f"{wear}_pct" in health.columns) < 1


def test_wear_grows_doubtful_while_a_long_leak_hides_it():
    health, _ = diagnose(simulate(replace(SHORT, hours=2800, leaks=(Leak(800, 2000, 3),))))
    assert health.columns["fouling_sd_pct"][1300] > 4 * health.columns["fouling_sd_pct"][790]
    assert health.columns["fouling_level"][1500] == 0
    assert np.isnan(health.columns["fouling_level"][-1])
