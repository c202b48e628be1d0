"""What a monitor is given, and what it must do. The fold holds a list of them."""

from dataclasses import dataclass, field
from typing import Protocol, Self, runtime_checkable

from gaspath.diagnosis.calibration.baseline import Calibration
from gaspath.diagnosis.estimates import Estimates
from gaspath.diagnosis.findings.ledger import Ledger
from gaspath.diagnosis.preparation.phase import Phase
from gaspath.diagnosis.preparation.sampling import Samples
from gaspath.domain.arrays import BoolArray, FloatArray, IntArray
from gaspath.domain.rows import Rows
from gaspath.domain.unit import Maintenance, Unit


@dataclass(frozen=True)
class Batch:
    """Some rows, at least one, with the samples that they completed, which may be none. All lie in one phase."""

    unit: Unit
    calibration: Calibration
    rows: Rows  # with excluded signals and impossible readings blanked
    steady: BoolArray  # by row
    samples: Samples
    estimates: Estimates  # the gas path analysis of those samples
    columns: dict[str, FloatArray] = field(default_factory=dict)  # by sample, from the monitors that ran earlier


@dataclass(frozen=True)
class Columns:
    """For health.csv. A sample's value is carried forward to the next sample, but in the columns that are listed."""

    by_row: dict[str, FloatArray] = field(default_factory=dict)
    by_sample: dict[str, FloatArray] = field(default_factory=dict)
    readings: tuple[str, ...] = ()  # shown only in each sample's last row
    flags: tuple[str, ...] = ()  # 0 in rows that are not diagnosed


class Monitor(Protocol):
    """A dataclass of numbers and arrays, so that it can be saved. Any split of the rows must give the same result."""

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self | None:
        """None if the unit has nothing for it to watch."""

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        """Take every row in order, the baseline's too, and return the same columns each time."""

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """Take in declared work, just before the first row after it."""


@runtime_checkable
class Phased(Protocol):
    """A monitor or validator that also acts at the baseline's edges. It is calibrated into `Phase.BASELINE`."""

    def enter(self, phase: Phase, time: int, ledger: Ledger) -> None:
        """Called ahead of a new phase's first row and first declared work."""


class Validator(Protocol):
    """A monitor of redundant channels. It runs ahead of the gas path analysis, which takes its vote as the signal."""

    @classmethod
    def calibrate(cls, unit: Unit, baseline: Rows, status: IntArray) -> Self | None:
        """None if the unit has nothing for it to watch."""

    def step(self, unit: Unit, rows: Rows, status: IntArray, ledger: Ledger) -> dict[str, FloatArray]:
        """Columns for health.csv, by row, among them `<signal>_voted`."""

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """As a monitor's."""
