import json
from datetime import UTC, datetime, timedelta

import pytest

from gaspath.domain.findings import Finding, FindingSpell, Kind
from gaspath.live.events import NEVER, Announced, news

MOMENT = datetime(2025, 3, 1, tzinfo=UTC)


def finding(kind, size, end=None):
    return Finding("f1", kind, None, MOMENT, MOMENT, end, size, 1.0, (), "Look.")


def told(changes, unit="GT1", stale=None):
    """Each change is a finding, or all the findings of a diagnosis."""
    announced, bodies = {}, []
    for change in changes:
        changed, events = news(unit, change if isinstance(change, list) else [change], announced, stale)
        announced |= {
            known.finding.id: Announced.from_data(json.loads(json.dumps(known.to_data()))) for known in changed
        }
        bodies += [json.loads(event.body) for event in events]
    assert len({body["id"] for body in bodies}) == len(bodies)
    return bodies


def spell(identity, start, end=None, kind=Kind.BLEED_LEAK, signal=None, earlier=()):
    """Times are in days."""
    spells = tuple(
        FindingSpell(MOMENT + timedelta(a), b and MOMENT + timedelta(b)) for a, b in (*earlier, (start, end))
    )
    return Finding(identity, kind, signal, spells[0].start, spells[0].start, spells[-1].end, 2.0, 1.0, (), "", spells)


def story(*changes, stale=None):
    return [f"{body['finding']['id']} {body['event']}" for body in told(changes, stale=stale)]


def test_a_replay_that_moves_a_finding_keeps_its_id_and_says_nothing():
    assert story(spell("a", 1), spell("b", 0.5), spell("b", 0.5, 4), spell("c", 1, 5)) == ["a opened", "a closed"]
    drift, bias = (spell(kind, 1, kind=kind, signal="power") for kind in (Kind.SENSOR_DRIFT, Kind.SENSOR_BIAS))
    assert story(drift, bias) == ["sensor_drift opened"]


def test_another_kind_signal_or_time_is_another_finding():
    bias = spell("a", 1, 2, Kind.SENSOR_BIAS, "power")
    for other in (
        spell("b", 1, 2),
        spell("b", 1, 2, Kind.SENSOR_BIAS, "fuel_flow"),
        spell("b", 9, 10, bias.kind, "power"),
    ):
        assert story(bias, other)[2:] == ["b opened", "b closed", "a withdrawn"]


def test_each_replayed_finding_takes_the_id_of_the_nearest():
    before, after = [spell("a", 1, 5), spell("b", 6)], [spell("x", 1, 5.5), spell("y", 5.9, 8)]
    assert story(before, after)[3:] == ["b closed"]


def test_a_problem_that_returns_reopens_its_finding():
    again = [(1, 2)]
    changes = spell("a", 1, 2), spell("a", 5, earlier=again), spell("a", 5, 6, earlier=again)
    assert story(*changes) == story(changes[0], changes[2]) == ["a opened", "a closed", "a reopened", "a closed"]
    assert story(spell("a", 1), [], [], spell("b", 1)) == ["a opened", "a withdrawn", "a reopened"]


def test_what_was_over_before_anyone_listened_is_no_news_unless_it_returns():
    old = spell("a", 1, 2)
    assert story(old, spell("b", 1, 3), [], old, stale=NEVER) == []
    assert story(old, spell("a", 5, earlier=[(1, 2)]), stale=NEVER) == ["a opened"]


@pytest.mark.parametrize(
    ("kind", "sizes", "worse"),
    [
        (Kind.FOULING, [0.6, 0.99, 1.01, 0.98, 1.02, 1.9, 2.1, 3.1, 4.0, 4.7], [1.01, 2.1, 3.1, 4.7]),
        (Kind.BLEED_LEAK, [0.98, 1.02, 1.4, 1.6, 1.0, 1.7], [1.6]),
        (Kind.SENSOR_DRIFT, [-1.0, -1.2, -2.0], [-2.0]),
        (Kind.SENSOR_STUCK, [None, None], []),
    ],
)
def test_only_a_real_worsening_is_news(kind, sizes, worse):
    bodies = told([*(finding(kind, size) for size in sizes), finding(kind, sizes[-1], MOMENT)])
    assert [body["event"] for body in bodies] == ["opened", *["worsened"] * len(worse), "closed"]
    assert [body["finding"]["size_pct"] for body in bodies[1:-1]] == worse


def test_ids_depend_on_the_unit_and_not_on_how_rows_arrived():
    closed = finding(Kind.BLEED_LEAK, 2.0, MOMENT)
    apart, together, other = told([finding(Kind.BLEED_LEAK, 1.0), closed]), told([closed]), told([closed], "GT2")
    assert [body["id"] for body in apart] == [body["id"] for body in together] != [body["id"] for body in other]
