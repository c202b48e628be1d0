"""Says when something that is not logged is on, and which tag would show it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gaspath.diagnosis.findings.ledger import Assessment, Ledger
from gaspath.diagnosis.monitors.protocol import Batch, Columns
from gaspath.diagnosis.preparation.boundary import SWITCHES
from gaspath.domain.arrays import FloatArray
from gaspath.domain.findings import KINDS, Kind, word
from gaspath.domain.unit import Maintenance

_EDGES = np.array([np.linspace(0.2, 1.2, 41), np.linspace(243.15, 323.15, 41)])  # load over the rating; K
_FEWEST = 12  # samples with the switch on, before it is reported
_CLEAR = 0.5  # a threshold must remove this share of the errors of guessing the commoner state
_PROBABILITY = 0.9  # that it is this switch; another may act much alike


@dataclass
class ModeMonitor:
    counts: dict[str, FloatArray] = field(default_factory=dict)  # by switch: (load or weather, bin, off or on)
    first: dict[str, int] = field(default_factory=dict)  # when each was first on

    @classmethod
    def calibrate(cls, baseline: Batch) -> Self:
        return cls({name: np.zeros((2, _EDGES.shape[1] + 1, 2)) for name in baseline.calibration.wiring.switches})

    def step(self, batch: Batch, ledger: Ledger) -> Columns:
        wiring, time = batch.calibration.wiring, batch.samples.time
        expected = dict(zip(wiring.signals, batch.estimates.expected.T, strict=True))
        load = expected.get("power", np.nan * time) / batch.unit.sheet.power
        bins = [
            np.digitize(x, edges) for x, edges in zip((load, expected[wiring.inlet_temperature]), _EDGES, strict=True)
        ]
        for name, counts in self.counts.items():
            on = (np.abs(expected[name]) > 0) & ~batch.estimates.provisional
            due = np.flatnonzero(counts[0, :, 1].sum() + np.cumsum(on) >= _FEWEST)
            for coordinate, places in enumerate(bins):
                counts[coordinate] += np.bincount(2 * places + on, minlength=counts[0].size).reshape(-1, 2)
            if on.any():
                self.first.setdefault(name, int(time[on.argmax()]))
            if len(due):
                ledger.report(
                    f"mode-{name}", _assessment(name, counts, wiring.logged), self.first[name], int(time[due[0]])
                )
        return Columns()

    def maintain(self, work: Maintenance, ledger: Ledger) -> None:
        """No work changes how a plant is run."""


def _assessment(name: str, counts: FloatArray, logged: tuple[str, ...]) -> Assessment:
    advice = "[ If the unit has that, add {tag} to the unit file for closer figures.|]" * (
        SWITCHES[name].tag not in logged
    )
    wording = word(
        KINDS[Kind.OPERATING_MODE].seen + " It [acts|acted] like {what}, and [is|was] corrected for. {when}" + advice,
        what=SWITCHES[name].name,
        when=_when(counts),
        tag=SWITCHES[name].tag,
    )
    return Assessment(Kind.OPERATING_MODE, None, None, wording, _PROBABILITY, subject=name)


def _when(counts: FloatArray) -> str:
    """The one threshold of load or weather that best tells its two states apart."""
    off, on = counts[0].sum(axis=0)
    below = counts.cumsum(axis=1)[:, :-1]
    wrong = below[..., 1] + off - below[..., 0]  # if it is taken to be on above each edge
    errors = np.stack([wrong, on + off - wrong])
    share = f"It shows in {100 * on / (on + off):.0f} % of the running hours"
    if errors.min() >= _CLEAR * min(on, off):
        return f"{share}, by no clear rule of load or weather."
    side, coordinate, edge = np.unravel_index(errors.argmin(), errors.shape)
    value = _EDGES[coordinate, edge]
    limit = f"{value - 273.15:.0f} degC" if coordinate else f"{100 * value:.0f} % of the rated power"
    return f"{share}, mostly {'below' if side else 'above'} {limit}."
