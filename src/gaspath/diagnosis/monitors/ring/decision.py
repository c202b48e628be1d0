"""Runs the hourly loop, and opens, reviews, reports and closes the ring's faults where it stops."""

from dataclasses import dataclass, field

import numpy as np

from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.monitors.ring.alarms import take_alarm
from gaspath.diagnosis.monitors.ring.assessment import RingContext, assess, pattern_changed
from gaspath.diagnosis.monitors.ring.detection import MISFIT_ALARM, NEW_PATTERN_HOURS
from gaspath.diagnosis.monitors.ring.faults import (
    FIT_HOURS,
    is_absent_in,
    is_part_of,
    needs_refit,
    refit,
    schedule,
)
from gaspath.diagnosis.monitors.ring.following import has_ended, needs_review
from gaspath.diagnosis.monitors.ring.fuel_state import FuelState
from gaspath.diagnosis.monitors.ring.geometry import Geometry
from gaspath.diagnosis.monitors.ring.loop import run_hours
from gaspath.diagnosis.monitors.ring.pattern import workspace
from gaspath.diagnosis.monitors.ring.records import FAULT, LIKELY_SPOT, STREAK, joined
from gaspath.diagnosis.monitors.ring.swirl import Chart
from gaspath.domain.arrays import BoolArray, IntArray, Records, RecordView
from gaspath.domain.unit import Unit

_SPOT_IF_ONE_FUEL = 0.98  # the probability of a spot where a fault shows on one fuel only, as no thermocouple's does


@dataclass
class FaultManager:
    """The open faults on all fuels, each with a finding in the ledger."""

    geometry: Geometry
    chart: Chart
    columns: tuple[str, ...]  # the thermocouples' names
    level: float  # the ring's usual temperature, K
    fuels: list[FuelState]
    faults: Records = field(default_factory=lambda: np.empty(0, FAULT))
    serial: int = 0  # of the last fault that was opened

    def step(self, unit: Unit, fuel: int, hours: Records, ledger: Ledger) -> tuple[BoolArray, BoolArray]:
        """Fill in hours that are all on one fuel.

        Returns, by hour, the thermocouples that show a fault by themselves, and those of them that are probably at
        fault.
        """
        state, done = self.fuels[fuel], 0
        alone, faulty = np.zeros((2, len(hours), self.geometry.probes), bool)
        work = workspace(state.pattern)
        while done < len(hours):
            followed = self._followed(fuel)
            faults, end = self.faults[followed], min(len(hours), done + state.hours_to_search(self.chart))
            stop = run_hours(hours[:end], done, state.pattern, state.scatter, state.detectors, faults, work)
            self.faults[followed], last = faults, min(stop, end - 1)
            state.remember(hours[done : last + 1])
            singles = faults[faults["probe"] != STREAK]
            alone[done : last + 1, singles["probe"]] = True
            faulty[done : last + 1, singles["probe"][singles["spot_chance"] < LIKELY_SPOT]] = True
            if stop < end:
                self._decide(unit, fuel, ledger)
            if not len(self.faults):
                state.search_again(self.geometry, self.chart)
            done = last + 1
        return alone, faulty

    def change_fuel(self, unit: Unit, left: int, ledger: Ledger) -> None:
        """The hours on the fuel that was left may show that a fault on another does not occur on it."""
        for index in np.flatnonzero(~self._followed(left)):
            self._report(unit, self.faults[index], ledger)

    def close_all(self, end: int, ledger: Ledger, keep_spots: bool = False) -> None:
        """Close every finding of the ring, or all but those of streaks."""
        kept = (self.faults["probe"] == STREAK) & keep_spots
        for key in (*map(_key, self.faults[~kept]), *map(_misfit_key, range(len(self.fuels)))):
            ledger.close(key, end)
        self.faults = self.faults[kept]
        for state in self.fuels:
            state.detectors.misfit[:] = 0

    def _followed(self, fuel: int) -> BoolArray:
        """Which of the open faults are followed on this fuel."""
        return np.asarray((self.faults["fuel"] == fuel) | self.faults["on_all_fuels"])

    def _decide(self, unit: Unit, fuel: int, ledger: Ledger) -> None:
        """Act on whatever stopped the loop."""
        state = self.fuels[fuel]
        for index in np.flatnonzero(self._followed(fuel))[::-1]:
            fault = self.faults[index]
            if has_ended(fault):
                self._end(unit, state, int(index), ledger)
            elif needs_review(fault):
                if needs_refit(fault):
                    self._refit(state, fault, FIT_HOURS)
                schedule(fault)
                self._report(unit, fault, ledger)
        self._report_misfit(unit, fuel, ledger)
        if (new := take_alarm(self.geometry, state, self.faults[self._followed(fuel)])) is not None:
            self._open(unit, fuel, new, ledger)

    def _report_misfit(self, unit: Unit, fuel: int, ledger: Ledger) -> None:
        """Open or close the finding that the whole pattern has changed, or accept the new pattern."""
        state, key = self.fuels[fuel], _misfit_key(fuel)
        test, now = state.detectors.misfit[0], int(state.recent["time"][-1])
        if not test["is_reported"]:
            if test["total"] >= MISFIT_ALARM:
                test["is_reported"] = True
                ledger.report(key, pattern_changed(unit, float(test["scatter"]), False), int(test["start"]), now)
        elif test["total"] == 0:
            test["is_reported"] = False
            ledger.close(key, int(test["last"]))
        elif test["hours"] >= NEW_PATTERN_HOURS:
            ledger.report(key, pattern_changed(unit, float(test["scatter"]), True), int(test["start"]), now)
            ledger.close(key, now)
            self.faults["from_start"] |= self._followed(fuel) & (self.faults["probe"] == STREAK)
            state.forget(self.geometry)

    def _open(self, unit: Unit, fuel: int, new: Records, ledger: Ledger) -> None:
        """Add the new fault, or update the open one of which it is a part."""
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
        """The first of these open faults of which the new one is a part."""
        return next((i for i in indices.tolist() if is_part_of(self.geometry, new, self.faults[i], angle)), None)

    def _on_other_fuel(self, fault: RecordView) -> BoolArray:
        """The faults of the same sign on the other fuel."""
        return np.asarray((self.faults["fuel"] != fault["fuel"]) & (self.faults["size"] * fault["size"] > 0))

    def _refit(self, state: FuelState, fault: RecordView, hours: int) -> None:
        others = self.faults[self._followed(fault["fuel"]) & (self.faults["serial"] != fault["serial"])]
        refit(self.geometry, fault, others, state.since(fault["start"])[-hours:], state.noise)

    def _end(self, unit: Unit, state: FuelState, index: int, ledger: Ledger) -> None:
        """Close a fault. A pattern that was learnt with the fault in it is of no more use."""
        fault = self.faults[index]
        self._report(unit, fault, ledger, ended=True)
        ledger.close(_key(fault), int(fault["normal_since"]))
        if fault["from_start"]:
            state.forget(self.geometry)
        self.faults = np.delete(self.faults, index)

    def _report(self, unit: Unit, fault: RecordView, ledger: Ledger, ended: bool = False) -> None:
        """Bring the fault's finding up to date, from its last faulty hours and from those on the other fuel."""
        state = self.fuels[fault["fuel"]]
        window = state.since(fault["start"])
        window = window[: np.searchsorted(window["time"], fault["normal_since"])] if ended else window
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


def _misfit_key(fuel: int) -> str:
    return f"ring-pattern-{fuel}"


def _key(fault: RecordView) -> str:
    return f"ring-{fault['serial']}"
