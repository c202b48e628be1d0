"""What an episode's card says."""

import re
from dataclasses import replace

import polars as pl
import pytest

import gaspath
from gaspath.alarms.explanation import Expected
from gaspath.report.alarm_pages import explanation_page


@pytest.fixture(scope="module")
def card():
    """The text of a real episode's card, with these parts of its explanation replaced."""
    times = ["2025-01-01T09:00:00", "2025-01-01T09:00:02"]
    (journal,) = gaspath.read_alarms(pl.DataFrame({"time": times, "tag": ["A", "B"], "state": "active"})).values()
    window = pl.DataFrame({"start": times[:1], "end": ["2025-01-01T09:10:00"]})
    network = gaspath.learn_alarms(journal, window.with_columns(cause=pl.lit("surge"))).network
    (told,) = gaspath.explain_alarms(journal, network, window).episodes

    def text(**parts):
        page = explanation_page([replace(told, detail=None, **parts)], network, journal, "")
        return " ".join(re.sub(r"<[^>]*>", " ", page[page.index("<main>") : page.index("<figure>")]).split())

    return text


@pytest.mark.parametrize(
    ("surge", "shortlist", "words"),
    [
        (0.3, (), "Unknown cause (70 %): the nearest known cause is surge (30 %)"),
        (0.02, ("surge",), "Unknown cause (98 %): the alarms' order fits surge, but the episode as a whole does not"),
        (0.02, (), "Unknown cause (98 %): these alarms fit nothing that the network knows"),
    ],
)
def test_nothing_fits_is_not_said_above_a_cause_that_fits(card, surge, shortlist, words):
    text = card(causes={"unknown": 1 - surge, "surge": surge}, shortlist=shortlist).replace("&#39;", "'")
    assert words in text
    assert ("fit nothing" in text) == (surge < 0.1 and "order fits" not in text)


def test_expect_next_leads_with_the_likeliest_soonest_first_and_drops_none(card):
    doubtful = [Expected(f"MAYBE{n}", 0.3, n, 500) for n in range(3)]
    sure = [Expected(f"SURE{n}", 0.96 + 0.003 * n, 10 * n + 10, 1000 - 50 * n) for n in range(10)]
    shown, _, folded = card(expected_next=(*doubtful, *sure[::-1])).partition("5 more, later or less likely")
    assert re.findall(r"SURE\d|MAYBE\d", shown) == [f"SURE{n}" for n in range(8)]
    assert re.findall(r"SURE\d|MAYBE\d", folded) == ["MAYBE0", "MAYBE1", "MAYBE2", "SURE8", "SURE9"]
