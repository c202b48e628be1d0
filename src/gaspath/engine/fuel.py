"""Heating values and combustion products, from a fuel's analysis or from its heating value alone."""

from typing import NamedTuple

import numpy as np

from gaspath.domain.errors import InputError
from gaspath.domain.sheet import Fuel
from gaspath.engine.gas import CARBON_DIOXIDE, NITROGEN, OXYGEN, WATER, Gas


class Species(NamedTuple):
    """Atoms in a molecule, and its enthalpy of formation at 25 degC in MJ/kmol."""

    carbon: float
    hydrogen: float
    oxygen: float
    inert_mass: float  # kg/kmol of all other atoms; they pass through the engine as nitrogen would
    formation: float


# Enthalpies are NASA's (McBride, Gordon and Reno 1993), except where a heating value is named.
SPECIES: dict[str, Species] = {
    "CH4": Species(1, 4, 0, 0, -74.600),
    "C2H6": Species(2, 6, 0, 0, -83.851),
    "C3H8": Species(3, 8, 0, 0, -104.679),
    "C4H10": Species(4, 10, 0, 0, -125.789),
    "iC4H10": Species(4, 10, 0, 0, -134.989),
    "C5H12": Species(5, 12, 0, 0, -146.755),
    "iC5H12": Species(5, 12, 0, 0, -153.759),
    "C6H14": Species(6, 14, 0, 0, -167.4),  # the series continued from butane and pentane
    "C2H4": Species(2, 4, 0, 0, 52.500),
    "C3H6": Species(3, 6, 0, 0, 19.710),
    "H2": Species(0, 2, 0, 0, 0.0),
    "CO": Species(1, 0, 1, 0, -110.529),
    "H2S": Species(0, 2, 0, 32.06, 276.331),  # counted from SO2, so that the sulphur's heat is included
    "CO2": Species(1, 0, 2, 0, -393.508),
    "H2O": Species(0, 2, 1, 0, -241.825),
    "O2": Species(0, 0, 2, 0, 0.0),
    "N2": Species(0, 0, 0, 28.014, 0.0),
    "Ar": Species(0, 0, 0, 39.95, 0.0),
    "He": Species(0, 0, 0, 4.003, 0.0),
    "distillate": Species(12, 22, 0, 0, -280.8),  # a liquid of 42.7 MJ/kg
}
_CARBON, _HYDROGEN, _OXYGEN = 12.011, 1.008, 15.999  # kg/kmol
_CONDENSATION = 44.004e6  # J/kmol of water at 25 degC
_LEAST_HEATING_VALUE = 1e6  # J/kg; less than half of a blast furnace's gas


class Combustion(NamedTuple):
    """What burning one kilogram of fuel does to the gas."""

    products: Gas  # what is formed, less the oxygen used
    oxygen: float  # kg used
    carbon_dioxide: float  # kg emitted


def lower_heating_value(fuel: Fuel) -> float:
    """In J/kg. A stated value is preferred to that of the composition."""
    if fuel.lower_heating_value is not None:
        return float(fuel.lower_heating_value)
    return _heating_value(_molecule(fuel))


def higher_heating_value(fuel: Fuel) -> float:
    """In J/kg, with the water that is formed condensed at 25 degC."""
    molecule = _molecule(fuel)
    return lower_heating_value(fuel) + _CONDENSATION * molecule.hydrogen / 2 / _mass(molecule)


def molar_mass(fuel: Fuel) -> float:
    """In kg/mol. Without a composition it is that of the stand-in, and may be several per cent off."""
    return _mass(_molecule(fuel)) / 1000


def combustion(fuel: Fuel) -> Combustion:
    molecule = _molecule(fuel)
    mass = _mass(molecule)
    carbon_dioxide = molecule.carbon * (_CARBON + 2 * _OXYGEN) / mass
    water = molecule.hydrogen * (_HYDROGEN + _OXYGEN / 2) / mass
    inert = molecule.inert_mass / mass
    oxygen = carbon_dioxide + water + inert - 1
    products = np.array([carbon_dioxide, water, inert, -oxygen]) @ np.array([CARBON_DIOXIDE, WATER, NITROGEN, OXYGEN])
    return Combustion(tuple(products.tolist()), oxygen, carbon_dioxide)


def _molecule(fuel: Fuel) -> Species:
    """The fuel's average molecule."""
    composition = fuel.composition or _stand_in(fuel.lower_heating_value)
    if unknown := sorted(set(composition) - set(SPECIES)):
        raise InputError(f"fuel.composition: {', '.join(unknown)} is not known. Use {', '.join(SPECIES)}.")
    shares = np.array(list(composition.values()), dtype=np.float64)
    if not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise InputError("fuel.composition: give each species' share by volume, as a number that is not negative.")
    molecule = Species(*(shares / shares.sum() @ np.array([SPECIES[name] for name in composition])).tolist())
    if _heating_value(molecule) < _LEAST_HEATING_VALUE:
        raise InputError("fuel.composition: this mixture does not burn. Add its combustible species, such as CH4.")
    return molecule


def _stand_in(heating_value: float | None) -> dict[str, float]:
    """Methane, thinned with nitrogen or enriched with hydrogen to this heating value."""
    if heating_value is None or not heating_value > 0:
        raise InputError("fuel: give a lower_heating_value above zero, or a composition.")
    methane = _heating_value(SPECIES["CH4"])
    other = "N2" if heating_value < methane else "H2"
    by_mass = min((heating_value - methane) / (_heating_value(SPECIES[other]) - methane), 1.0)
    return {"CH4": (1 - by_mass) / _mass(SPECIES["CH4"]), other: by_mass / _mass(SPECIES[other])}


def _mass(molecule: Species) -> float:
    return molecule.carbon * _CARBON + molecule.hydrogen * _HYDROGEN + molecule.oxygen * _OXYGEN + molecule.inert_mass


def _heating_value(molecule: Species) -> float:
    products = molecule.carbon * SPECIES["CO2"].formation + molecule.hydrogen / 2 * SPECIES["H2O"].formation
    return 1e6 * (molecule.formation - products) / _mass(molecule)
