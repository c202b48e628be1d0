"""Votes each signal's redundant channels, and names the channel that the others outvote."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.preparation.averaging import Averager
from gaspath.diagnosis.preparation.exclusions import exclusion_spans
from gaspath.diagnosis.preparation.voting import Voter, deviations, learn_voter, vote
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray, Records, RecordView
from gaspath.domain.clock import HOUR, to_micros
from gaspath.domain.findings import Kind, amount, word
from gaspath.domain.health import VOTED, Status
from gaspath.domain.kernel import kernel
from gaspath.domain.rows import Rows
from gaspath.domain.signals import SIGNALS, label
from gaspath.domain.statistics import row_medians
from gaspath.domain.unit import Maintenance, Unit

_TO_OPEN = 6.0  # running hours outvoted, less the forgiveness for the hours of agreement between them
_FORGIVENESS = 0.25  # so a channel that is wrong a quarter of the time is still named
_RELEARNING = 24  # running hours after declared work, from which the offsets are learnt anew

_CONSTANT_SHARE = 0.5  # of a deviation's mean square that its mean must make up, for a bias and not scatter

# One channel's present spell of being outvoted. The fields from `rows` on are sums over its outvoted rows.
_SPELL = np.dtype(
    [
        ("score", float),  # hours, towards _TO_OPEN and back
        ("start", np.int64),
        ("last_outvoted", np.int64),
        ("is_open", bool),  # it has a finding
        ("last_time", np.int64),
        ("last_reading", float),
        ("rows", float),
        ("missing", float),
        ("repeats", float),
        ("paired", float),  # only two channels voted
        ("sum", float),  # of its deviations from the majority
        ("squares", float),
    ],
    align=True,
)


@kernel
def _follow(spell: RecordView, time: IntArray, evidence: FloatArray, tolerance: float, first: int) -> int:
    """Go on from row `first` until a spell opens or closes, and return that row; or the number of rows.

    The evidence is each row's reading, its distance from the majority, and whether only two columns voted.
    """
    for row in range(first, len(time)):
        reading, distance, paired = evidence[row, 0], evidence[row, 1], evidence[row, 2]
        hours = min((time[row] - spell["last_time"]) / HOUR, 1.0)
        repeated = reading == spell["last_reading"]
        spell["last_time"], spell["last_reading"] = time[row], reading
        if abs(distance) <= tolerance:
            # A stuck column agrees now and then by chance.
            if not (repeated and spell["is_open"]):
                spell["score"] = max(spell["score"] - _FORGIVENESS * hours, 0.0)
        else:
            if spell["score"] == 0:
                spell["start"] = time[row]
                spell["rows"] = spell["missing"] = spell["repeats"] = spell["paired"] = 0.0
                spell["sum"] = spell["squares"] = 0.0
            spell["score"], spell["last_outvoted"] = min(spell["score"] + hours, _TO_OPEN), time[row]
            spell["rows"] += 1
            spell["repeats"] += repeated
            spell["paired"] += paired
            if np.isnan(distance):
                spell["missing"] += 1
            else:
                spell["sum"] += distance
                spell["squares"] += distance * distance
        if spell["score"] == (0.0 if spell["is_open"] else _TO_OPEN):
            spell["is_open"] = not spell["is_open"]
            return row
    return len(time)


@dataclass
class _ChannelGroup:
    """The channels of one signal."""

    signal: str
    columns: tuple[str, ...]
    voter: Voter
    level: float  # the signal's usual size
    spells: Records  # by channel
    averager: Averager
    since_work: FloatArray | None = None  # hourly means, while the offsets are being learnt anew

    @classmethod
    def calibrate(cls, signal: str, baseline: Rows, steady: BoolArray) -> Self:
        columns, readings = tuple(baseline.channels[signal]), baseline.readings(signal)[steady]
        level = abs(float(row_medians(row_medians(readings)[None, :])[0])) if len(readings) else np.nan
        spells = np.zeros(len(columns), _SPELL)
        return cls(signal, columns, learn_voter(readings), level or np.nan, spells, Averager.like(baseline.time))

    def step(self, unit: Unit, rows: Rows, steady: BoolArray, ledger: Ledger) -> FloatArray:
        readings, voted = rows.readings(self.signal), np.full(len(rows), np.nan)
        for part, excluded in exclusion_spans(unit, self.signal, rows.time):
            if excluded:
                self.close_all(int(rows.time[part.start]), ledger)
                continue
            judged = slice(part.start + self._relearn(rows.time[part], steady[part], readings[part]), part.stop)
            voted[part.start : judged.start] = row_medians(readings[part.start : judged.start])
            voted[judged] = vote(readings[judged], self.voter)
            use = steady[judged] & ~np.isnan(readings[judged]).all(axis=1)
            self._judge(unit, rows.time[judged][use], readings[judged][use], ledger)
        return voted

    def close_all(self, end: int, ledger: Ledger) -> None:
        for number in range(len(self.columns)):
            ledger.close(self._key(number), end)
        self.spells[:] = 0

    def _relearn(self, time: IntArray, steady: BoolArray, readings: FloatArray) -> int:
        """How many of these rows come before the offsets are known again."""
        if self.since_work is None:
            return 0
        use = steady & ~np.isnan(readings).all(axis=1)
        hours, wanted = self.averager.step(time, use, readings[use]), _RELEARNING - len(self.since_work)
        self.since_work = np.vstack([self.since_work, hours.means[:wanted]])
        if len(self.since_work) < _RELEARNING:
            return len(time)
        self.voter = self.voter._replace(offsets=learn_voter(self.since_work).offsets)
        self.since_work = None
        return int(hours.last_row[wanted - 1]) + 1

    def _judge(self, unit: Unit, time: IntArray, readings: FloatArray, ledger: Ledger) -> None:
        paired = np.count_nonzero(~np.isnan(readings), axis=1) == 2
        distances = deviations(readings - self.voter.offsets)
        for number, column in enumerate(self.columns):
            evidence = np.column_stack([readings[:, number], distances[:, number], paired])
            spell, key, row = self.spells[number], self._key(number), -1
            while (row := _follow(spell, time, evidence, self.voter.tolerances[number], row + 1)) < len(time):
                if spell["is_open"]:
                    ledger.report(key, self._assess(unit, column, spell), int(spell["start"]), int(time[row]))
                else:
                    ledger.close(key, int(spell["last_outvoted"]))

    def _key(self, number: int) -> str:
        return f"column-{self.signal}-{number + 1}"

    def _assess(self, unit: Unit, column: str, spell: RecordView) -> Assessment:
        missing = spell["missing"] > spell["rows"] / 2
        paired = not missing and spell["paired"] > spell["rows"] / 2
        count = max(spell["rows"] - spell["missing"], 1)
        mean, size_pct, size_k, chance = float(spell["sum"] / count), None, None, 1.0
        if missing:
            kind, seen = Kind.SENSOR_STUCK, "[gives|gave] no usable reading"
        elif spell["repeats"] > spell["rows"] / 2:
            kind, seen = Kind.SENSOR_STUCK, "[has |]stopped changing"
        elif mean**2 < _CONSTANT_SHARE * spell["squares"] / count:
            kind, seen, chance = Kind.SENSOR_ERRATIC, "[jumps|jumped] about", 0.5 if paired else 1.0
        else:
            kind, seen = Kind.SENSOR_BIAS, "[reads|read] {size} {way} its usual place among the others"
            size_pct, chance = 100 * mean / self.level, 0.5 if paired else 1.0
            size_k = mean if self.signal in SIGNALS and SIGNALS[self.signal].quantity == "temperature" else None
        if paired:
            cure = "Two columns cannot outvote each other, so the signal [is|was] not used while they "
            cure += "[differ. Check both|differed]."
        else:
            cure = "It [is|was] left out of the vote.[ Check that sensor and its wiring.|]"
        wording = word(
            f'Column "{{column}}" of the {{signal}} {seen}. {cure}',
            column=column,
            signal=label(self.signal),
            size=amount(*unit.in_plant_units(self.signal, abs(mean))),
            way="above" if mean > 0 else "below",
        )
        return Assessment(kind, self.signal, size_pct, wording, chance, column=column, size_k=size_k)


@dataclass
class Redundancy:
    """The validator of every signal that has several columns and is no ring."""

    groups: list[_ChannelGroup]

    @classmethod
    def calibrate(cls, unit: Unit, baseline: Rows, status: IntArray) -> Self | None:
        signals = [signal for signal in baseline.channels if not (unit.ring and unit.ring.signal == signal)]
        groups = [_ChannelGroup.calibrate(signal, baseline, status == Status.OK) for signal in signals]
        return cls(groups) if groups else None

    def step(self, unit: Unit, rows: Rows, status: IntArray, ledger: Ledger) -> dict[str, FloatArray]:
        return {group.signal + VOTED: group.step(unit, rows, status == Status.OK, ledger) for group in self.groups}

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """New sensors have offsets of their own."""
        for group in self.groups:
            if work.renews(group.signal):
                group.close_all(to_micros(work.time), ledger)
                group.since_work = np.empty((0, len(group.columns)))
                group.averager = Averager(group.averager.usual_step)
