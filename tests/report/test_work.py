from datetime import UTC, datetime, timedelta

import pytest

from gaspath.advice.upkeep import UpkeepGain
from gaspath.report.work import check_of

TIME = datetime(2025, 3, 1, tzinfo=UTC)
WASH = UpkeepGain("wash", TIME, True, True, output_gained_pct=2.0, heat_rate_gained_pct=1.0)


def outage(output=None, heat_rate=None, hours=(24, 24), kinds=("wash",), days=0):
    output, heat_rate = (x and {"value": x, "low": x - 0.3, "high": x + 0.3} for x in (output, heat_rate))
    changes = {"output_change_pct": output, "heat_rate_change_pct": heat_rate}
    return {"time": TIME + timedelta(days), "kinds": kinds, "hours": hours, **changes}


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (outage(1.5), "agrees"),
        (outage(0.5), "shows less"),
        (outage(heat_rate=-1.2), "agrees"),
        (outage(heat_rate=-2.5), "shows more"),
        (outage(-0.5, hours=(1, 9)), "too few hours"),
        (outage(4.0, kinds=("wash", "filter_change")), "shared with other work"),
    ],
)
def test_a_gain_is_checked_against_its_own_outage(test, words):
    assert check_of(WASH, [outage(9.0, days=-60), test, outage(9.0, days=60)]) == words
