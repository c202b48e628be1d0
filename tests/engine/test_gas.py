import cantera as ct
import numpy as np
import pytest

from gaspath.domain.errors import InputError
from gaspath.domain.sheet import Fuel
from gaspath.engine import gas
from gaspath.engine.components import burnt
from gaspath.engine.fuel import SPECIES, combustion, higher_heating_value, lower_heating_value, molar_mass

AIR = {"N2": 0.78084, "O2": 0.20946, "Ar": 0.00934, "CO2": 0.00036}
NAMES = {"C4H10": "C4H10,n-butane", "iC4H10": "C4H10,isobutane", "C5H12": "C5H12,n-pentane", "C3H6": "C3H6,propylene"}
FUELS = [
    {"CH4": 1.0},
    {"H2": 1.0},
    {"CH4": 0.7, "H2": 0.3},
    {"CH4": 0.8, "C2H6": 0.06, "C3H8": 0.03, "C4H10": 0.01, "iC4H10": 0.01, "C5H12": 0.01, "N2": 0.05, "CO2": 0.03},
    {"CO": 0.4, "H2": 0.3, "H2O": 0.1, "C2H4": 0.05, "C3H6": 0.05, "N2": 0.1},
]


@pytest.fixture(scope="module")
def cantera():
    wanted = {NAMES.get(name, name) for name in SPECIES}
    species = [one for one in ct.Species.list_from_file("nasa_gas.yaml") if one.name in wanted]
    return ct.Solution(thermo="ideal-gas", species=species)


def masses(cantera, composition):
    cantera.X = {NAMES.get(name, name): share for name, share in composition.items()}
    return cantera.Y.copy()


def burn(cantera, mixture):
    """Complete combustion, by counting atoms."""
    cantera.Y = mixture
    c, h, o, n, ar = (cantera.elemental_mole_fraction(element) for element in ("C", "H", "O", "N", "Ar"))
    cantera.X = {"CO2": c, "H2O": h / 2, "N2": n / 2, "Ar": ar, "O2": (o - 2 * c - h / 2) / 2}


@pytest.mark.parametrize("composition", FUELS)
@pytest.mark.parametrize(("water", "heat"), [(0.0, 0.0), (0.05, 0.0), (0.0, 1.4e6), (0.03, 0.7e6)])
def test_properties_agree_with_cantera(cantera, composition, water, heat):
    fuel = Fuel(composition=composition)
    ratio = heat / lower_heating_value(fuel)
    ours = burnt(gas.humid_air(water), combustion(fuel).products, ratio)
    air = (masses(cantera, AIR) + water * masses(cantera, {"H2O": 1})) / (1 + water)
    burn(cantera, air + ratio * masses(cantera, composition))
    cantera.TP = gas.DATUM, 1e5
    enthalpy, entropy = cantera.h, cantera.s
    assert ours[0] == pytest.approx(ct.gas_constant / cantera.mean_molecular_weight, rel=2e-4)
    for temperature in np.linspace(230, 1800, 158):
        cantera.TP = temperature, 1e5
        log_t = gas.log_temperature(temperature)
        _, capacity, our_entropy = gas.properties(ours, log_t)
        assert capacity == pytest.approx(cantera.cp, rel=0.002)
        assert gas.enthalpy(ours, temperature, log_t) == pytest.approx(cantera.h - enthalpy, rel=0.002)
        assert our_entropy - gas.properties(ours, 0.0)[2] == pytest.approx(cantera.s - entropy, rel=0.002)


@pytest.mark.parametrize(("temperature", "ratio"), [(243.0, 40.0), (320.0, 5.0), (1750.0, 1 / 25), (1100.0, 1 / 4)])
def test_isentropic_change_agrees_with_cantera(cantera, temperature, ratio):
    cantera.TPX = temperature, 1e5, AIR
    before, log_t = cantera.h, gas.log_temperature(temperature)
    cantera.SP = cantera.s, 1e5 * ratio
    after = gas.isentropic_enthalpy(gas.DRY_AIR, log_t, np.log(ratio))
    assert after - gas.enthalpy(gas.DRY_AIR, temperature, log_t) == pytest.approx(cantera.h - before, rel=5e-4)
    assert gas.temperature_at(gas.DRY_AIR, after, temperature, log_t)[0] == pytest.approx(cantera.T, rel=5e-4)


@pytest.mark.parametrize("composition", FUELS)
def test_heating_value_agrees_with_cantera(cantera, composition):
    mixture = 0.01 * masses(cantera, composition) + 0.99 * masses(cantera, AIR)
    cantera.TPY = gas.DATUM, 1e5, mixture
    before = cantera.h
    burn(cantera, mixture)
    cantera.TP = gas.DATUM, 1e5
    assert lower_heating_value(Fuel(composition=composition)) == pytest.approx((before - cantera.h) / 0.01, rel=1e-4)


def test_familiar_fuels():
    methane, oil = Fuel(composition={"CH4": 100}), Fuel(composition={"distillate": 1})
    assert higher_heating_value(methane) == pytest.approx(55.5e6, rel=1e-3)
    assert molar_mass(methane) == pytest.approx(0.016043, rel=1e-4)
    assert lower_heating_value(oil) == pytest.approx(42.7e6, rel=1e-3)
    assert higher_heating_value(Fuel(50.025e6)) == pytest.approx(55.5e6, rel=1e-3)
    assert lower_heating_value(Fuel(47e6, {"CH4": 1})) == 47e6


@pytest.mark.parametrize(
    ("fuel", "cause"),
    [
        (Fuel(), "lower_heating_value"),
        (Fuel(composition={"CH5": 1}), "CH5 is not known"),
        (Fuel(composition={"N2": 1}), "does not burn"),
        (Fuel(composition={"CH4": 1, "N2": -0.1}), "not negative"),
    ],
)
def test_bad_fuel_is_refused(fuel, cause):
    with pytest.raises(InputError, match=cause):
        combustion(fuel)


def test_water_ratio_agrees_with_canteras_steam():
    steam = ct.Water()
    for temperature in (275.0, 288.15, 323.15):
        steam.TQ = temperature, 1
        expected = 0.622 * 0.6 * steam.P / (101_325 - 0.6 * steam.P)
        assert gas.water_ratio(temperature, 101_325, 0.6) == pytest.approx(expected, rel=0.003)
