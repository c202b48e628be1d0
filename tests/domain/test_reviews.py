from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from gaspath.domain.findings import Finding, FindingSpell, Kind, Remark
from gaspath.domain.reviews import Review, reviewed, without_finding


def day(number):
    return None if number is None else datetime(2025, 3, 1, tzinfo=UTC) + timedelta(number)


def found(kind=Kind.BLEED_LEAK, spells=((0, None),), size=2.0, signal=None, id="a", **more):
    spells = tuple(FindingSpell(day(start), day(end)) for start, end in spells)
    return Finding(id, kind, signal, spells[0].start, spells[0].start, spells[-1].end, size, 1, (), "", spells, **more)


def said(finding, action="dismiss", reason="not_real", until=10, **more):
    """A review of the finding as it was on that day."""
    remark = Remark(action, day(until), reason=reason if action == "dismiss" else None)
    keys = {name: getattr(finding, name) for name in ("signal", "column", "combustor", "id", "size_pct", "size_k")}
    return Review(remark, finding.kind, finding.start, finding.end or day(until), **keys | more)


def states(findings, *reviews, now=30):
    return [finding.state for finding in reviewed(findings, reviews, day(now))]


@pytest.mark.parametrize("start", [-20, -1, 3, 11])
def test_an_entry_finds_its_finding_after_a_replay(start):
    assert states([found(spells=[(start, None)], id="b")], said(found())) == ["dismissed"]


def test_both_parts_of_a_finding_that_a_replay_has_split_keep_the_entry():
    parts = [found(spells=[(0, 2)]), found(spells=[(20, None)], id="b")]
    assert states(parts, said(found(), until=25)) == ["dismissed", "dismissed"]


def test_an_entry_typed_months_later_without_an_end_takes_no_later_finding():
    first, second = found(spells=[(0, 0.5)]), found(spells=[(14.5, None)], id="b")
    entry = replace(said(first, until=200), end=None, id=None)
    assert states([first, second], entry) == ["dismissed", "new"]
    assert states([second], entry) == ["new"]
    assert without_finding([entry], [second]) == [[entry]]


def test_another_signal_column_or_kind_is_another_finding():
    bias = found(Kind.SENSOR_BIAS, signal="exhaust_temperature", column="T3")
    others = [replace(bias, id="b", column="T4"), replace(bias, id="c", column=None), found(id="d")]
    drift = replace(bias, id="e", kind=Kind.SENSOR_DRIFT)
    assert states([*others, replace(bias, id="f", signal="power"), drift], said(bias)) == ["new"] * 4 + ["dismissed"]


def test_the_id_tells_apart_two_modes_that_run_together():
    cooler, steam = (found(Kind.OPERATING_MODE, size=None, id=name) for name in "ab")
    assert states([cooler, steam], said(steam)) == ["new", "dismissed"]


@pytest.mark.parametrize(
    ("kind", "key", "then", "holds", "back"),
    [
        (Kind.BLEED_LEAK, "size_pct", 2.0, 2.9, 3.1),
        (Kind.SENSOR_BIAS, "size_pct", 2.0, -2.9, -3.1),
        (Kind.FOULING, "size_pct", 4.0, 4.9, 5.1),
        (Kind.COLD_SPOT, "size_k", -16.0, -19.0, -20.0),
    ],
)
def test_a_dismissed_finding_comes_back_only_if_it_grows(kind, key, then, holds, back):
    before, same, grown = (replace(found(kind, size=None), **{key: size}) for size in (then, holds, back))
    assert states([same], said(before)) == ["dismissed"]
    assert states([grown], said(before)) == ["returned"]
    assert states([grown], said(before), said(grown, until=12)) == ["dismissed"]
    assert states([grown], said(before, "acknowledge")) == ["new"]


@pytest.mark.parametrize(
    ("actions", "state"),
    [
        ("comment", "new"),
        ("acknowledge comment", "acknowledged"),
        ("confirm acknowledge", "confirmed"),
        ("confirm dismiss comment", "dismissed"),
        ("confirm dismiss reopen", "confirmed"),
        ("dismiss acknowledge", "acknowledged"),
        ("reopen", "new"),
    ],
)
def test_the_last_decision_holds(actions, state):
    reviews = [said(found(), action) for action in actions.split()]
    (once,) = reviewed([found()], reviews, None)
    assert (once.state, len(once.remarks), bool(once.dismissal)) == (state, len(reviews), state == "dismissed")
    assert reviewed([once], reviews, None) == [once]
    assert reviewed([once], [], None) == [found()]


def test_a_new_sensor_that_is_dead_too_or_fails_later_comes_back():
    dead = found(Kind.SENSOR_DEAD, size=None, signal="power")
    entry = said(dead, reason="sensor_replaced", replaced=day(10))
    assert states([dead], entry, now=9) == ["dismissed"]  # no row has been diagnosed since
    assert states([dead], entry, now=12) == ["returned"]
    assert states([found(Kind.SENSOR_DEAD, [(0, 25)], None, "power")], entry) == ["dismissed"]  # after a long stop
    assert states([found(Kind.SENSOR_BIAS, [(0, 10), (15, None)], 1.0, "power")], entry) == ["returned"]


def test_a_dismissal_hides_neither_a_sensor_that_dies_nor_the_next_cycle_of_fouling():
    bias = found(Kind.SENSOR_BIAS, signal="power")
    assert states([replace(bias, kind=Kind.SENSOR_DEAD, size_pct=None)], said(bias)) == ["returned"]
    assert states([found(Kind.FOULING, [(0, 20), (28, None)], 0.9)], said(found(Kind.FOULING))) == ["returned"]
