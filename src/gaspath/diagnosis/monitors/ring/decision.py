"""Decides what each alarm of the hourly loop means, and keeps the ring's open faults."""

import math
import sys
from dataclasses import dataclass, field

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.ring import detection
from gaspath.diagnosis.monitors.ring.assessment import RingContext, assess, pattern_changed
from gaspath.diagnosis.monitors.ring.detection import Detectors
from gaspath.diagnosis.monitors.ring.faults import (
    FIT_HOURS,
    is_absent_in,
    is_due_for_a_fit,
    new_fault,
    place_of,
    refit,
    schedule,
)
from gaspath.diagnosis.monitors.ring.following import has_ended, is_due
from gaspath.diagnosis.monitors.ring.geometry import Geometry, wrapped
from gaspath.diagnosis.monitors.ring.isolation import Shape, isolate
from gaspath.diagnosis.monitors.ring.pattern import Pattern, forget_offsets, prior_pattern, workspace
from gaspath.diagnosis.monitors.ring.records import FAULT, LIKELY_SPOT, STREAK, deviations, hour_type, joined
from gaspath.diagnosis.monitors.ring.swirl import Chart, SwirlPrior, search_swirl
from gaspath.diagnosis.preparation.voting import middle
from gaspath.domain.arrays import BoolArray, IntArray, Records, RecordView
from gaspath.domain.unit import Unit

_KEPT_HOURS = 168  # of each fuel
_SPOT_IF_ONE_FUEL = 0.98  # a thermocouple does not know the fuel
_WIDEST_REACH = 2.5  # in usual widths of a streak; a larger spacing counts as this in _SAME_SPOT
_WIDER_LOADS, _LEAST_LOAD_SD = 2.0, 0.02  # times, and plus, the searched hours' sd of load, for a new search
_SAME_SPOT = 1.6  # in spacings or widths; an alarm this near an open spot shows that the spot's shape is wrong


@dataclass
class FuelState:
    """What is known of the ring on one fuel. Each fuel has its own nozzles, and so its own pattern."""

    swirl: SwirlPrior
    pattern: Pattern
    detectors: Detectors
    recent: Records  # hours
    hours: int = 0

    @classmethod
    def start(cls, geometry: Geometry, swirl: SwirlPrior, noise: float) -> "FuelState":
        no_hours = np.empty(0, hour_type(geometry.probes))
        return cls(swirl, prior_pattern(geometry, swirl, noise), Detectors.start(geometry, noise), no_hours)

    @property
    def noise(self) -> float:
        """The standard deviation of an hourly reading, K."""
        return math.sqrt(self.detectors.noise["variance"][0])


@dataclass
class FaultManager:
    """Runs the hourly loop, and opens, refits, reports and closes faults where it stops."""

    geometry: Geometry
    chart: Chart
    columns: tuple[str, ...]
    level: float  # the ring's usual temperature, K
    fuels: list[FuelState]
    faults: Records = field(default_factory=lambda: np.empty(0, FAULT))
    serial: int = 0

    def step(self, unit: Unit, fuel: int, hours: Records, ledger: Ledger) -> tuple[BoolArray, BoolArray]:
        """Fill in hours that are all on one fuel. Returns, by hour, the thermocouples that show a fault by themselves,
        and those of them that are probably at fault."""
        state, done = self.fuels[fuel], 0
        alone, faulty = np.zeros((2, len(hours), self.geometry.probes), bool)
        space = workspace(state.pattern)
        while done < len(hours):
            followed = self._followed(fuel)
            faults, end = self.faults[followed], min(len(hours), done + self._hours_to_search(state))
            stop = detection.run(hours[:end], done, state.pattern, state.detectors, faults, space)
            self.faults[followed], last = faults, min(stop, end - 1)
            state.recent = joined(state.recent, hours[done : last + 1][-_KEPT_HOURS:])[-_KEPT_HOURS:]
            state.hours += last + 1 - done
            singles = faults[faults["probe"] != STREAK]
            alone[done : last + 1, singles["probe"]] = True
            faulty[done : last + 1, singles["probe"][singles["spot_chance"] < LIKELY_SPOT]] = True
            if stop < end:
                self._decide(unit, fuel, ledger)
            self._search_again(state)
            done = last + 1
        return alone, faulty

    def change_fuel(self, unit: Unit, left: int, ledger: Ledger) -> None:
        """The hours on the fuel that was left may show that a fault on another does not occur on it."""
        for index in np.flatnonzero(~self._followed(left)):
            self._report(unit, self.faults[index], ledger)

    def close_all(self, end: int, ledger: Ledger, keep_spots: bool = False) -> None:
        kept = (self.faults["probe"] == STREAK) & keep_spots
        for key in (*map(_key, self.faults[~kept]), *map(_misfit_key, range(len(self.fuels)))):
            ledger.close(key, end)
        self.faults = self.faults[kept]
        for state in self.fuels:
            state.detectors.misfit[:] = 0

    def forget(self, state: FuelState) -> None:
        """Learn this fuel's pattern anew."""
        noise = state.noise
        misfit, state.detectors = state.detectors.misfit, Detectors.start(self.geometry, noise)
        state.detectors.misfit["is_reported"] = misfit["is_reported"]  # so that its finding is closed
        state.detectors.misfit["last"] = misfit["last"]
        state.pattern = prior_pattern(self.geometry, state.swirl, noise)

    def forget_thermocouples(self, state: FuelState) -> None:
        forget_offsets(state.pattern)
        state.detectors.lasting["pattern_variance"] = np.inf

    def _followed(self, fuel: int) -> BoolArray:
        return np.asarray((self.faults["fuel"] == fuel) | self.faults["on_all_fuels"])

    def _hours_to_search(self, state: FuelState) -> int:
        return sys.maxsize if self.chart.has_slope else _KEPT_HOURS - state.hours % _KEPT_HOURS

    def _search_again(self, state: FuelState) -> None:
        """Without a chart, a baseline at one load could not show the swirl. Wider loads can."""
        recent = state.recent
        if state.hours % _KEPT_HOURS or self.chart.has_slope or len(self.faults) or state.detectors.misfit["total"][0]:
            return
        if np.std(recent["load"]) > _WIDER_LOADS * state.swirl.load_sd + _LEAST_LOAD_SD:
            seen = np.nan_to_num(deviations(recent))
            state.swirl = search_swirl(self.geometry, self.chart, seen, recent["load"], recent["inlet"], state.noise)
            self.forget(state)

    def _decide(self, unit: Unit, fuel: int, ledger: Ledger) -> None:
        state = self.fuels[fuel]
        for index in np.flatnonzero(self._followed(fuel))[::-1]:
            fault = self.faults[index]
            if has_ended(fault):
                self._end(unit, state, int(index), ledger)
            elif is_due(fault):
                if is_due_for_a_fit(fault):
                    self._refit(state, fault, FIT_HOURS)
                schedule(fault)
                self._report(unit, fault, ledger)
        self._judge_misfit(unit, fuel, ledger)
        for test in (self._size_alarm, self._dropout_alarm, self._spread_alarm):
            if (new := test(fuel)) is not None:
                self._open(unit, fuel, new, ledger)
                break

    def _judge_misfit(self, unit: Unit, fuel: int, ledger: Ledger) -> None:
        state, key = self.fuels[fuel], _misfit_key(fuel)
        test, now = state.detectors.misfit[0], int(state.recent["time"][-1])
        if not test["is_reported"]:
            if test["total"] >= detection.MISFIT_ALARM:
                test["is_reported"] = True
                ledger.report(key, pattern_changed(unit, float(test["scatter"]), False), int(test["start"]), now)
        elif test["total"] == 0:
            test["is_reported"] = False
            ledger.close(key, int(test["last"]))
        elif test["hours"] >= detection.NEW_PATTERN_HOURS:
            ledger.report(key, pattern_changed(unit, float(test["scatter"]), True), int(test["start"]), now)
            ledger.close(key, now)
            self.faults["from_start"] |= self._followed(fuel) & (self.faults["probe"] == STREAK)
            self.forget(state)

    def _size_alarm(self, fuel: int) -> Records | None:
        state, spacing = self.fuels[fuel], self.geometry.spacing
        sums = max(state.detectors.streaks, state.detectors.probes, key=lambda each: each["total"].max())
        if sums["total"].max() < detection.SIZE_ALARM:
            return None
        # Near a large spot many sums rise as fast as they may, so the place is where the errors are largest.
        signs, places = np.nonzero(sums["total"] >= sums["total"].max() - 1)
        window = state.recent[-min(int(sums["hours"][signs, places].min()), FIT_HOURS) :]
        centres = places * spacing / 2 if sums is state.detectors.streaks else places * spacing - window["angle"][-1]
        at = np.rint((centres[:, None] + window["angle"]) / spacing).astype(int) % self.geometry.probes
        errors = np.nan_to_num(window["unexplained"][np.arange(len(window)), at])
        best = int(np.argmax(middle(errors) * (2 * signs - 1)))
        shape = isolate(self.geometry, window["unexplained"], window["angle"], float(centres[best]), state.noise)
        state.detectors.streaks["total"] = state.detectors.probes["total"] = 0.0
        return new_fault(shape, window, int(sums["start"][signs[best], places[best]]), np.median(window["threshold"]))

    def _dropout_alarm(self, fuel: int) -> Records | None:
        state = self.fuels[fuel]
        probe = int(np.argmax(state.detectors.dropouts["total"]))
        if (cusum := state.detectors.dropouts[probe])["total"] < detection.DROPOUT_ALARM:
            return None
        window, cusum["total"] = state.recent[-cusum["hours"] :], 0.0
        shape = Shape(probe, 0.0, 0.0, 0.0, np.nan_to_num(window["unexplained"][:, probe]))
        new = new_fault(shape, window, int(cusum["start"]), np.median(window["threshold"]))
        new["erratic"] = True
        return new

    def _spread_alarm(self, fuel: int) -> Records | None:
        """No change explains this spread, so the pattern that was learnt is not a healthy one."""
        state = self.fuels[fuel]
        if (cusum := state.detectors.spread[0])["total"] < detection.SPREAD_ALARM:
            return None
        window = state.recent[-min(cusum["hours"], FIT_HOURS) :]
        errors, faults = deviations(window), self.faults[self._followed(fuel)]
        errors[:, faults["probe"][faults["probe"] != STREAK]] = np.nan
        guess = self.geometry.places[np.argmax(np.nan_to_num(np.abs(middle(errors.T))))] - window["angle"][-1]
        shape = isolate(self.geometry, errors, window["angle"], guess, state.noise)
        new = new_fault(shape, window, int(cusum["start"]), abs(np.median(shape.sizes)) / 2)
        new["from_start"] = True
        self.forget(state)
        return new

    def _open(self, unit: Unit, fuel: int, new: Records, ledger: Ledger) -> None:
        state, indices = self.fuels[fuel], np.flatnonzero(self._followed(fuel))
        if (same := self._same_as(new[0], indices, state.recent["angle"][-1])) is not None:
            fault = self.faults[same]
            if new["from_start"][0] and not fault["from_start"]:  # the old size was against a pattern now forgotten
                new["serial"], new["fuel"], new["start"] = fault["serial"], fault["fuel"], fault["start"]
                self.faults[same] = new[0]
            else:
                # Where a large change has just come, the hours before it would hide it.
                is_larger = abs(new["size"][0]) > abs(fault["size"])
                self._refit(state, fault, new["hours"][0] if is_larger else FIT_HOURS)
        else:
            self.serial += 1
            new["serial"], new["fuel"] = self.serial, fuel
            self.faults = joined(self.faults, new)
            fault = self.faults[-1]
        schedule(fault)
        self._report(unit, fault, ledger)

    def _same_as(self, new: RecordView, indices: IntArray, angle: float) -> int | None:
        """The open fault that this alarm is a part of, if there is one."""
        geometry = self.geometry
        for index in indices.tolist():
            fault = self.faults[index]
            if new["probe"] == fault["probe"] != STREAK:
                return int(index)
            apart = abs(wrapped(place_of(geometry, new, angle) - place_of(geometry, fault, angle)))
            own = new["erratic"] or fault["erratic"] or (new["on_all_fuels"] and abs(new["size"]) > abs(fault["size"]))
            # On a sparse ring the next thermocouple is behind other combustors.
            reach = _SAME_SPOT * max(min(geometry.spacing, _WIDEST_REACH * geometry.usual_width), fault["width"])
            if apart < reach and not own and (fault["probe"] == STREAK or not fault["on_all_fuels"]):
                return int(index)
        return None

    def _on_other_fuel(self, fault: RecordView) -> BoolArray:
        """The faults of the same sign on the other fuel."""
        return np.asarray((self.faults["fuel"] != fault["fuel"]) & (self.faults["size"] * fault["size"] > 0))

    def _refit(self, state: FuelState, fault: RecordView, hours: int) -> None:
        others = self.faults[self._followed(fault["fuel"]) & (self.faults["serial"] != fault["serial"])]
        refit(self.geometry, fault, others, _since(state.recent, fault["start"])[-hours:], state.noise)

    def _end(self, unit: Unit, state: FuelState, index: int, ledger: Ledger) -> None:
        fault = self.faults[index]
        self._report(unit, fault, ledger, ended=True)
        ledger.close(_key(fault), int(fault["calm_since"]))
        if fault["from_start"]:
            self.forget(state)
        self.faults = np.delete(self.faults, index)

    def _report(self, unit: Unit, fault: RecordView, ledger: Ledger, ended: bool = False) -> None:
        state = self.fuels[fault["fuel"]]
        window = _since(state.recent, fault["start"])
        window = window[: np.searchsorted(window["time"], fault["calm_since"])] if ended else window
        window = window[-FIT_HOURS:] if len(window) else state.recent[-1:]
        others = [] if fault["on_all_fuels"] else [other for other in self.fuels if other is not state]
        on_both = self._same_as(fault, np.flatnonzero(self._on_other_fuel(fault)), window["angle"][-1]) is not None
        names_fuel = bool(others) and not on_both
        one_fuel = names_fuel and any(is_absent_in(self.geometry, fault, other.recent) for other in others)
        if one_fuel:
            fault["spot_chance"] = max(fault["spot_chance"], _SPOT_IF_ONE_FUEL)
        correction = float(window["correction"][-1]) if state.swirl.fits_chart else None
        context = RingContext(
            unit, self.geometry, self.columns, self.level, correction, names_fuel, one_fuel, state.noise
        )
        now = max(int(each.recent["time"][-1]) for each in self.fuels if len(each.recent))
        ledger.report(_key(fault), assess(context, fault, window, ended), int(fault["start"]), now)


def _since(hours: Records, time: int) -> Records:
    return hours[np.searchsorted(hours["time"], time) :]


def _misfit_key(fuel: int) -> str:
    return f"ring-pattern-{fuel}"


def _key(fault: RecordView) -> str:
    return f"ring-{fault['serial']}"
