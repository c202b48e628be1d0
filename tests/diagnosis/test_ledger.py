from itertools import permutations

import pytest

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.domain.clock import DAY, to_micros
from gaspath.domain.findings import KINDS, Cause, Kind, describe


def findings_of(*spells):
    """Each spell is a kind, a signal, and its first and last day."""
    ledger = Ledger()
    for number, (kind, signal, start, end) in enumerate(spells):
        seen = Assessment(kind, signal, 2.0, describe(kind, signal, 97.0, "degC"))
        ledger.report(f"key-{number}", seen, start * DAY, start * DAY)
        if end is not None:
            ledger.close(f"key-{number}", end * DAY)
    return ledger.drain()


def days(finding):
    return [(to_micros(spell.start) // DAY, spell.end and to_micros(spell.end) // DAY) for spell in finding.episodes]


def test_a_problem_that_comes_back_within_14_days_is_one_finding():
    first, second = findings_of(*((Kind.SENSOR_BIAS, "power", *span) for span in ((1, 30), (44, 45), (60, None))))
    assert (days(first), days(second)) == ([(1, 30), (44, 45)], [(60, None)])
    assert (first.start, first.end, second.end) == (first.episodes[0].start, first.episodes[-1].end, None)


def test_a_sensor_that_fails_in_several_ways_is_described_by_its_longest_spell():
    (finding,) = findings_of((Kind.SENSOR_ERRATIC, "power", 1, 5), (Kind.SENSOR_BIAS, "power", 7, 8))
    assert finding.kind is Kind.SENSOR_ERRATIC


def test_the_order_of_the_callers_does_not_matter():
    spells = [(Kind.SENSOR_BIAS, "power", 1, 5), (Kind.SENSOR_ERRATIC, "power", 9, 10)]
    spells += [(Kind.SENSOR_STUCK, "power", 100, 110), (Kind.SENSOR_DEAD, "power", 102, 104)]
    for order in permutations(spells):
        found = [(finding.kind, days(finding)) for finding in findings_of(*order)]
        assert found == [(Kind.SENSOR_BIAS, [(1, 5), (9, 10)]), (Kind.SENSOR_STUCK, [(100, 110)])]


def test_other_signals_and_each_wash_have_findings_of_their_own():
    assert len(findings_of((Kind.SENSOR_BIAS, "power", 1, 2), (Kind.SENSOR_BIAS, "fuel_flow", 3, 4))) == 2
    assert len(findings_of((Kind.WASH, None, 1, 1), (Kind.WASH, None, 2, 2))) == 2


@pytest.mark.parametrize(("first", "count"), [((1, 2), 1), ((1, 7), 1), ((-5, 3), 2)])
def test_a_leak_that_lasted_and_then_stayed_away_for_a_week_was_repaired(first, count):
    assert len(findings_of((Kind.BLEED_LEAK, None, *first), (Kind.BLEED_LEAK, None, 13, 15))) == count


def test_a_closed_finding_speaks_in_the_past_tense_and_in_the_plants_units():
    (still_open,), (closed,) = (findings_of((Kind.SENSOR_BIAS, "exhaust_temperature", 1, end)) for end in (None, 2))
    assert still_open.message.startswith(
        "The exhaust temperature reads 97 degC too high against the other signals. Check"
    )
    assert closed.message == "The exhaust temperature read 97 degC too high against the other signals."


@pytest.mark.parametrize("kind", Kind)
def test_every_kind_is_described_and_leaves_users_text_alone(kind):
    assert all(text.endswith(".") and "|" not in text for text in describe(kind, "power", 1.0))
    assert "{part}" not in KINDS[kind].seen or "[a|b] {0}" in describe(kind, "[a|b] {0}", 1.0).past


def test_a_sensor_is_not_named_as_its_own_rival():
    rivals = [Cause(Kind.SENSOR_ERRATIC, "power", 0.3), Cause(Kind.SENSOR_BIAS, "fuel_flow", 0.1)]
    said = describe(Kind.SENSOR_BIAS, "power", 2.0, "MW", rivals).present
    assert said.endswith("cannot rule out a fault of the fuel flow sensor.")
