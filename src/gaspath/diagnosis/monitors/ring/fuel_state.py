"""What is known of the ring on one fuel. Each fuel has its own nozzles, and so its own pattern."""

import math
import sys
from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.diagnosis.monitors.ring.detection import Detectors
from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.diagnosis.monitors.ring.pattern import Pattern, forget_offsets, prior_pattern
from gaspath.diagnosis.monitors.ring.records import deviations, hour_type, joined
from gaspath.diagnosis.monitors.ring.scatter import RingScatter
from gaspath.diagnosis.monitors.ring.swirl import Chart, SwirlPrior, search_swirl
from gaspath.domain.arrays import Records

_KEPT_HOURS = 168  # a week of running, from which faults are fitted and the swirl is searched again
# The swirl is searched again when the load's standard deviation is so many times that of the last search, plus so
# much of the rating.
_WIDER_LOADS, _LEAST_LOAD_SD = 2.0, 0.02


@dataclass
class FuelState:
    swirl: SwirlPrior
    pattern: Pattern
    scatter: RingScatter
    detectors: Detectors
    recent: Records  # the last hours
    hours: int = 0  # in all

    @classmethod
    def start(cls, geometry: Geometry, swirl: SwirlPrior, noise: float) -> Self:
        pattern, no_hours = prior_pattern(geometry, swirl, noise), np.empty(0, hour_type(geometry.probes))
        return cls(swirl, pattern, RingScatter.start(noise), Detectors.start(geometry), no_hours)

    @property
    def noise(self) -> float:
        """The standard deviation of an hourly reading, K."""
        return math.sqrt(self.scatter.noise["variance"][0])

    def remember(self, hours: Records) -> None:
        self.recent = joined(self.recent, hours[-_KEPT_HOURS:])[-_KEPT_HOURS:]
        self.hours += len(hours)

    def since(self, time: int) -> Records:
        return self.recent[np.searchsorted(self.recent["time"], time) :]

    def forget(self, geometry: Geometry) -> None:
        """Learn the pattern anew."""
        noise, misfit = self.noise, self.detectors.misfit
        self.pattern = prior_pattern(geometry, self.swirl, noise)
        self.scatter, self.detectors = RingScatter.start(noise), Detectors.start(geometry)
        for name in ("is_reported", "last"):  # so that the misfit's finding is closed
            self.detectors.misfit[name] = misfit[name]

    def forget_thermocouples(self) -> None:
        """Learn only their offsets anew."""
        forget_offsets(self.pattern)
        self.scatter.bands["reference_variance"] = np.inf

    def hours_to_search(self, chart: Chart) -> int:
        """Until `search_again` is next due."""
        return sys.maxsize if chart.has_slope else _KEPT_HOURS - self.hours % _KEPT_HOURS

    def search_again(self, geometry: Geometry, chart: Chart) -> None:
        """Without a chart, a baseline at one load could not show the swirl. A week of wider loads can."""
        if self.hours % _KEPT_HOURS or chart.has_slope or self.detectors.misfit["total"][0]:
            return
        load, inlet = self.recent["load"], self.recent["inlet"]
        if np.std(load) > _WIDER_LOADS * self.swirl.load_sd + _LEAST_LOAD_SD:
            self.swirl = search_swirl(geometry, chart, np.nan_to_num(deviations(self.recent)), load, inlet, self.noise)
            self.forget(geometry)
