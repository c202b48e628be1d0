"""Each poll stores its rows. In a large fleet, the dearer work comes round less often."""

import zlib
from typing import NamedTuple


class Round(NamedTuple):
    """A job that comes round once in a period, which grows with the fleet so that its share of a core does not."""

    seconds_per_unit: float
    longest_seconds: float

    def has_come(self, folder: str, units: int, last: float, now: float) -> bool:
        """Whether the unit's moment lies between these two times. The moments of a fleet's units are spread evenly."""
        period = min(self.seconds_per_unit * max(units, 1), self.longest_seconds)
        phase = zlib.crc32(folder.encode(errors="replace")) / 2**32
        return (last / period + phase) // 1 != (now / period + phase) // 1


# The methods work on hourly means, so five minutes add little to the delay of a finding. Up to 200 units: each minute.
DIAGNOSIS = Round(0.3, 300.0)
MOST_LOADED = 300  # units, at 2 MB each. In a larger fleet, each state is taken from the store when its round comes
# The inbox's figures take some tenths of a second. A change of the findings or of the unit file does not wait for this.
OVERVIEW = Round(3.6, 3600.0)
