from datetime import UTC, date, datetime

from gaspath.report.local_time import Clock


def test_the_months_of_rows_without_stamps_are_named_by_their_hours():
    counted = Clock(origin=datetime(2011, 1, 10, tzinfo=UTC))
    assert [counted.month(date(2011, month, 1)) for month in (1, 2)] == ["From hour 0", "From hour 528"]
    assert Clock().month(date(2011, 2, 1)) == "Feb 2011"
