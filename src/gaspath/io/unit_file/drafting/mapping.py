"""Settles which columns of an export are which of one engine's signals."""

from dataclasses import dataclass

import numpy as np

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.domain.statistics import row_medians
from gaspath.io.tables.layouts import Column
from gaspath.io.tables.table import Table
from gaspath.io.unit_file.drafting.conventions import AMBIGUOUS_TAGS, choose_meanings
from gaspath.io.unit_file.drafting.guesses import Guesser
from gaspath.io.wording import listed

_TWO_SHAFT_SIGNS = ("gas_generator_speed", "power_turbine_speed", "interturbine_temperature", "interturbine_pressure")
# A generator holds its shaft within a few tenths of a per cent, whatever the load. A free gas generator follows it.
_GRID_SPEED_SPREAD, _LOAD_SPREAD = 0.004, 0.1


@dataclass(frozen=True)
class SignalMap:
    tags: dict[str, tuple[str, ...]]  # by signal
    guesser: Guesser
    doubts: dict[tuple[str, ...], list[str]]  # the signals that columns may be, where the readings do not tell
    two_shafts: bool
    turbine_temperatures: tuple[str, ...] = ()  # within the turbine of one shaft, where the model has no station


def map_signals(table: Table, found: dict[str, list[Column]]) -> SignalMap:
    """`found` are the columns of each signal, or of each tag that has several meanings."""
    tags = {key: tuple(column.labels[0] for column in columns) for key, columns in found.items()}
    units = {names: table.columns[names[0]].unit or found[key][0].unit for key, names in tags.items()}
    logged = {names: row_medians(table.frame.select(names).to_numpy()) for names in tags.values()}

    tags = {key: names for key, names in tags.items() if np.isfinite(logged[names]).any()}

    def guess(burns_liquid: bool = False) -> Guesser:
        readings = {key: logged[names] for key, names in tags.items()}
        return Guesser(readings, {key: units[names] for key, names in tags.items()}, burns_liquid)

    if "base_load" in tags and not _is_flag(logged[tags["base_load"]]):  # but a rating in MW
        del tags["base_load"]
    choice = choose_meanings({k: logged[names] for k, names in tags.items()}, {k: units[n] for k, n in tags.items()})
    doubts = {tags[tag]: signals for tag, signals in choice.doubts.items()}
    tags = {choice.signals.get(key, key): names for key, names in tags.items()}
    tags = {signal: names for signal, names in tags.items() if signal not in AMBIGUOUS_TAGS}
    if not tags:
        raise InputError(
            f"the readings do not tell what {listed(name for names in logged for name in names)} are. "
            'Rename the columns in plain English ("power", "exhaust temperature").'
        )
    _stand_in(tags, "compressor_inlet_temperature", "ambient_temperature")
    burns_liquid = _stand_in(tags, "liquid_fuel_flow", "fuel_flow")
    two_shafts, within = any(signal in tags for signal in _TWO_SHAFT_SIGNS), tuple[str, ...]()
    if two_shafts and "power_turbine_speed" not in tags and _is_held_by_grid(guess()):
        _stand_in(tags, "gas_generator_speed", "shaft_speed")
        two_shafts, within = False, tags.get("interturbine_temperature", ())
    elif two_shafts and ("power_turbine_speed" in tags or not _is_constant(guess(), "shaft_speed")):
        _stand_in(tags, "shaft_speed", "gas_generator_speed")  # as General Electric's TNH is
    guesser = guess(burns_liquid)
    tags = {signal: names for signal, names in tags.items() if two_shafts or signal not in _TWO_SHAFT_SIGNS}
    return SignalMap(tags, guesser, doubts, two_shafts, within)


def _stand_in(tags: dict[str, tuple[str, ...]], signal: str, missing: str) -> bool:
    if stands_in := signal in tags and missing not in tags:
        tags[missing] = tags.pop(signal)
    return stands_in


def _is_flag(values: FloatArray) -> bool:
    return bool(np.nanmax(np.abs(values)) <= 1)


def _spread(guesser: Guesser, signal: str) -> float:
    """Under load, as a share of the usual reading. NaN if the signal is not logged."""
    values = guesser.logged[signal][guesser.loaded] if signal in guesser.logged else np.zeros(0)
    if not np.isfinite(values).any() or not guesser.usual(guesser.logged[signal]):
        return np.nan
    return float(np.ptp(np.nanquantile(values, [0.05, 0.95])) / abs(guesser.usual(guesser.logged[signal])))


def _is_constant(guesser: Guesser, signal: str) -> bool:
    return _spread(guesser, signal) < _GRID_SPEED_SPREAD


def _is_held_by_grid(guesser: Guesser) -> bool:
    """Solar's single-shaft generator sets log NGP and T5 too."""
    return _is_constant(guesser, "gas_generator_speed") and _spread(guesser, "power") > _LOAD_SPREAD
