"""What is it costing? The measured losses in fuel, CO2 and money, split by cause so that the parts add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gaspath.advice.causes import CAUSES, Remedy
from gaspath.advice.condition import MODEL_ERROR, Condition, Share, by_cause
from gaspath.advice.estimate import Estimate
from gaspath.advice.performance import HEAT_RATE, OUTPUT
from gaspath.advice.pricing import Amounts, Pricing, Terms
from gaspath.advice.record import Record
from gaspath.domain.arrays import FloatArray, IntArray
from gaspath.domain.clock import to_micros

_FEWEST_READINGS = 100  # whose mean is steadier than the trend that it corrects
_UNMETERED_ERROR = 0.5  # of the fuel that goes with a loss of output: erosion takes more than fouling, a derate none


@dataclass(frozen=True)
class Loss:
    """One cause's share, or a sum of shares, of each of the `Amounts`. Positive is worse than the baseline."""

    cause: str
    remedy: Remedy | None
    lost_output_pct: Estimate | None  # None for the rest and the total, where output cannot be told
    lost_capacity_mw: Estimate | None
    heat_rate_pct: Estimate
    extra_fuel_pct: Estimate
    fuel_gj: Estimate
    co2_tonnes: Estimate
    lost_mwh: Estimate
    steam_mwh: Estimate
    cost: Estimate | None  # None without a price


@dataclass(frozen=True)
class Breakdown:
    """Losses over `hours` of running. The parts add up to the total."""

    hours: float
    base_load_share: float
    parts: tuple[Loss, ...]
    recoverable: Loss | None
    permanent: Loss | None
    total: Loss
    unknown: tuple[str, ...]  # causes that the sensors cannot measure
    terms: Terms

    @property
    def rest(self) -> Loss | None:
        """It holds the unknown causes. Without it, the total leaves them out."""
        return next((part for part in self.parts if part.cause == "unexplained"), None)


class _Part(NamedTuple):
    """Arrays in the order of `Amounts`."""

    value: FloatArray
    sd: FloatArray

    @classmethod
    def total(cls, parts: Sequence["_Part"]) -> "_Part":
        """Of parts with independent errors."""
        values, sds = np.reshape(parts, (-1, 2, len(Amounts._fields))).transpose(1, 0, 2)
        return cls(values.sum(axis=0), np.linalg.norm(sds, axis=0))


def cost_now(pricing: Pricing) -> Breakdown | None:
    """A day of running at the recent duty, in the latest condition. None if no loss can be told."""
    return _breakdown(pricing, pricing.record.diagnosed[-1:])


def cost_since_baseline(record: Record) -> Breakdown | None:
    """All diagnosed hours after the baseline."""
    rows = record.between(to_micros(record.unit.baseline.end), int(record.health.time[-1]) + 1)
    return cost_of(record, rows)


def cost_of(record: Record, rows: IntArray) -> Breakdown | None:
    """Over these diagnosed rows."""
    if len(rows) == 0:
        return None
    pricing = Pricing(record, rows, float(record.hours[rows].sum()))
    return _breakdown(pricing, pricing.rows, [lag_of(record, figure, rows) for figure in (OUTPUT, HEAT_RATE)])


def lag_of(record: Record, figure: str, rows: IntArray) -> float:
    """A trend knows only the past, so it trails a growing loss. This is the readings' mean lead on it, in points."""
    lead = (record.health.columns[f"{figure}_reading_pct"] - record.health.columns[f"{figure}_pct"])[rows]
    lead = lead[np.isfinite(lead)]
    return float(lead.mean()) if len(lead) >= _FEWEST_READINGS else 0.0


def _breakdown(pricing: Pricing, rows: IntArray, lags: Sequence[float] = (0.0, 0.0)) -> Breakdown | None:
    """For the condition in one row, or in each of the pricing's."""
    columns, causes = pricing.record.health.columns, by_cause(pricing.record, rows)
    figures, sds = (
        np.stack([columns[f"{name}_{part}"][rows] / 100 for name in (OUTPUT, HEAT_RATE)]) for part in ("pct", "sd_pct")
    )
    figures += np.array(lags)[:, None] / 100
    has_output, has_heat_rate = (bool(np.isfinite(figure).any()) for figure in figures)
    if not (has_output or has_heat_rate):
        # Sensors that see neither output, fuel nor wear can notice a sudden change, but not say what it costs.
        causes = {name: share if name == "filter" else None for name, share in causes.items()}
        if "filter" not in causes:
            return None
    shares = _with_dismissals(pricing.record, rows, {name: share for name, share in causes.items() if share})
    explained = pricing.effects(
        Condition.total([Condition.healthy(pricing.engine, len(rows)), *(s.condition for s in shares.values())])
    )
    parts = _split(pricing, explained, shares)
    total = _Part.total(list(parts.values()))
    if has_output or has_heat_rate:
        plant = pricing.record.calibration.plant
        unnamed = plant.wiring.has_gas_path and any(causes[wear.kind] is None for wear in plant.wear)
        whole = _measured(pricing, explained, figures * [[-1], [1]], sds, unnamed)
        parts["unexplained"], total = _Part(whole.value - total.value, np.hypot(whole.sd, total.sd)), whole
    if not all(np.isfinite(part).all() for part in parts.values()):
        return None

    def loss(cause: str, remedy: Remedy | None, part: _Part) -> Loss:
        amounts = dict(zip(Amounts._fields, map(Estimate.around, *part), strict=True))
        found = Loss(cause, remedy, **amounts)
        if remedy in (None, "unexplained") and has_heat_rate and not has_output:
            found = replace(found, lost_output_pct=None, lost_capacity_mw=None)
        return found if pricing.priced else replace(found, cost=None)

    def subtotal(remedy: Remedy) -> Loss | None:
        members = [part for cause, part in parts.items() if CAUSES[cause].remedy == remedy]
        return loss(remedy, remedy, _Part.total(members)) if members else None

    return Breakdown(
        hours=pricing.hours,
        base_load_share=float(pricing.at_base_load.mean()),
        parts=tuple(loss(cause, info.remedy, parts[cause]) for cause, info in CAUSES.items() if cause in parts),
        recoverable=subtotal("recoverable"),
        permanent=subtotal("permanent"),
        total=loss("total", None, total),
        unknown=tuple(name for name, share in causes.items() if share is None),
        terms=pricing.terms,
    )


def _with_dismissals(record: Record, rows: IntArray, shares: dict[str, Share]) -> dict[str, Share]:
    """A cause that people deny loses its share, but the meters' total stands. A new normal is a real loss."""
    denied = {name: record.during(record.unreal(CAUSES[name].kind), rows) for name in shares}
    taken = [shares[name].within(where).condition for name, where in denied.items() if where.any()]
    if not taken:
        return shares
    kept = {name: shares[name].within(~where) for name, where in denied.items() if not where.all()}
    return kept | {"dismissed": Share(Condition.total(taken))}


def _split(pricing: Pricing, explained: FloatArray, shares: dict[str, Share]) -> dict[str, _Part]:
    """Each cause's effect alone, with what the causes do only together shared in proportion to their size."""
    alone = {name: pricing.effects(share.condition) for name, share in shares.items()}
    together = explained - sum(alone.values())
    size = sum(np.abs(effect) for effect in alone.values()) + 1e-12
    parts = {}
    for name, effect in alone.items():
        value = np.array(pricing.amounts(effect + together * np.abs(effect) / size))
        errors = [
            Condition.healthy(pricing.engine, len(error))._replace(factors=error) for error in shares[name].errors
        ]
        sds = [np.array(pricing.amounts(pricing.effects(error))) for error in errors]
        parts[name] = _Part(value, np.linalg.norm([shares[name].model_error * value, *sds], axis=0))
    return parts


def _measured(pricing: Pricing, explained: FloatArray, losses: FloatArray, sds: FloatArray, unnamed: bool) -> _Part:
    """The whole loss, from the corrected output's and heat rate's, each NaN where it cannot be told.

    A heat rate that the causes do not explain is as much extra fuel. Where it is not known at all, a loss of output is
    taken to bring the fuel that it would if it were fouling. With `unnamed`, the rest is wear that the analysis
    follows but cannot name, which like all wear raises the heat rate at base load by more than the fuel at equal power.
    """
    point = pricing.point_of_fouling
    as_fouling = np.array([[point.heat_rate_pct], [point.extra_fuel_pct]]) / point.lost_output_pct
    output, heat_rate = losses - explained[:2]
    output, output_sd, metered = np.nan_to_num(output), np.nan_to_num(sds[0]) + 0 * explained[0], np.isfinite(heat_rate)
    fuel = np.where(metered, heat_rate, as_fouling * output)
    fuel[1] -= unnamed * metered * (as_fouling[0] - as_fouling[1]) * output
    fuel_sd = np.where(metered, sds[1], as_fouling * np.hypot(output_sd, _UNMETERED_ERROR * output))
    fuel_sd[1] = np.hypot(fuel_sd[1], MODEL_ERROR * (explained[1] - explained[2]))  # from base load to the duty
    whole = explained + np.vstack([output, fuel])
    return _Part(np.array(pricing.amounts(whole)), np.array(pricing.amounts(np.vstack([output_sd, fuel_sd]))))
