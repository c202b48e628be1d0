"""Humid air and combustion gas: ideal mixtures whose heat capacity depends on temperature.

With log_t = ln(T / 298.15 K), enthalpy is T q(log_t) for a polynomial q. So heat capacity (q + q') and entropy (q + the
integral of q) are polynomials too, and an isentropic change needs no logarithm.
"""

import numpy as np
from numpy.typing import ArrayLike

from gaspath.domain.arrays import FloatArray
from gaspath.domain.kernel import inlined
from gaspath.domain.simd import exp, log

# The gas constant, then q's coefficients from the lowest power, all in J/(kg K). Each is linear in the composition.
Gas = tuple[float, float, float, float, float, float, float, float, float]

DATUM = 298.15  # K; enthalpies and heating values are counted from here
HOTTEST = 2300.0  # K; the fits end here
WATER_PER_KELVIN = 1020 / 2.45e6  # kg/kg evaporated to cool air by a kelvin: its heat capacity over the latent heat
_WATER_OVER_AIR = 18.015 / 28.966  # molar masses
_SATURATION_RISE = 0.065  # share by which the water that air can hold grows with a kelvin, roughly

# Least-squares fits, from 205 to 2300 K, to the NASA polynomials (McBride, Gordon and Reno 1993) as Cantera gives them.
DRY_AIR: Gas = (
    287.0448,
    229828.2141,
    -228822.8790,
    114420.5626,
    -38135.8729,
    9543.6877,
    -1870.4216,
    266.3970,
    -20.0511,
)
WATER: Gas = (461.5300, -378263.7783, 380127.3214, -190025.1104, 63403.7050, -15834.1485, 3118.6517, -457.7340, 36.2555)
CARBON_DIOXIDE: Gas = (
    188.9264,
    105209.0851,
    -104365.0981,
    52334.1901,
    -17424.8946,
    4351.4372,
    -865.2354,
    130.2081,
    -10.7606,
)
OXYGEN: Gas = (259.8432, 230488.6251, -229570.3300, 114809.3428, -38242.2132, 9575.9412, -1908.2684, 286.8169, -23.5314)
NITROGEN: Gas = (
    296.7967,
    234718.7787,
    -233678.3805,
    116843.7808,
    -38950.7280,
    9745.7511,
    -1900.2716,
    266.0247,
    -19.4266,
)
OXYGEN_IN_AIR = 0.2314  # by mass


@inlined
def blend(a: Gas, share_a: float, b: Gas, share_b: float) -> Gas:
    """The sum of two gases, weighted by mass."""
    return (
        a[0] * share_a + b[0] * share_b,
        a[1] * share_a + b[1] * share_b,
        a[2] * share_a + b[2] * share_b,
        a[3] * share_a + b[3] * share_b,
        a[4] * share_a + b[4] * share_b,
        a[5] * share_a + b[5] * share_b,
        a[6] * share_a + b[6] * share_b,
        a[7] * share_a + b[7] * share_b,
        a[8] * share_a + b[8] * share_b,
    )


@inlined
def humid_air(water: float) -> Gas:
    """Air that carries `water` kg for each kg of dry air."""
    dry = 1.0 / (1.0 + water)
    return blend(DRY_AIR, dry, WATER, water * dry)


@inlined
def log_temperature(temperature: float) -> float:
    return log(temperature / DATUM)


@inlined
def temperature_of(log_t: float) -> float:
    return DATUM * exp(log_t)


@inlined
def properties(gas: Gas, log_t: float) -> tuple[float, float, float]:
    """The polynomial q, the heat capacity, and the entropy at a fixed pressure."""
    _, q0, q1, q2, q3, q4, q5, q6, q7 = gas
    q = _polynomial(log_t, (q0, q1, q2, q3, q4, q5, q6, q7))
    slope = _polynomial(log_t, (q1, 2 * q2, 3 * q3, 4 * q4, 5 * q5, 6 * q6, 7 * q7, 0.0))
    area = _polynomial(log_t, (q0, q1 / 2, q2 * (1 / 3), q3 / 4, q4 * (1 / 5), q5 * (1 / 6), q6 * (1 / 7), q7 / 8))
    return q, q + slope, q + area * log_t


@inlined
def _polynomial(x: float, c: tuple[float, ...]) -> float:
    """Estrin's scheme for eight coefficients: its products do not wait for one another, as Horner's do."""
    x2 = x * x
    return (c[0] + c[1] * x + (c[2] + c[3] * x) * x2) + (c[4] + c[5] * x + (c[6] + c[7] * x) * x2) * (x2 * x2)


@inlined
def enthalpy(gas: Gas, temperature: float, log_t: float) -> float:
    """In J/kg above the datum. Callers know both the temperature and `log_t`, which saves a logarithm."""
    return temperature * properties(gas, log_t)[0] - DATUM * gas[1]


@inlined
def isentropic_enthalpy(gas: Gas, log_t: float, log_pressure_ratio: float) -> float:
    """The enthalpy after a loss-free change of pressure."""
    _, capacity, entropy = properties(gas, log_t)
    target = entropy + gas[0] * log_pressure_ratio
    log_t += (target - entropy) / capacity
    for _ in range(2):  # a fixed count keeps the result smooth
        _, capacity, entropy = properties(gas, log_t)
        log_t += (target - entropy) / capacity
    return enthalpy(gas, temperature_of(log_t), log_t)


@inlined
def temperature_at(gas: Gas, target: float, temperature: float, log_t: float) -> tuple[float, float]:
    """The temperature, and its `log_t`, at which the enthalpy is `target`, from a start within some 500 K."""
    target += DATUM * gas[1]
    for count in range(3):
        q, capacity, _ = properties(gas, log_t)
        rise = (target - temperature * q) / (capacity * temperature)
        temperature *= 1.0 + rise
        if count == 0:
            log_t = log_temperature(temperature)
        else:  # a few per cent at most, for which the series is quicker than the logarithm
            log_t += rise - rise * rise * (0.5 - rise * (1 / 3 - rise * (0.25 - 0.2 * rise)))
    return temperature, log_t


def water_ratio(temperature: ArrayLike, pressure: ArrayLike, relative_humidity: ArrayLike) -> FloatArray:
    """Water vapour in kg for each kg of dry air. Humidity is over liquid water, as weather stations report it."""
    celsius = np.asarray(temperature, dtype=np.float64) - 273.15
    saturation = 611.21 * np.exp((18.678 - celsius / 234.5) * celsius / (257.14 + celsius))  # Buck's equation
    vapour = np.minimum(np.maximum(relative_humidity, 0.0), 1.0) * saturation
    return np.asarray(_WATER_OVER_AIR * vapour / (np.asarray(pressure, dtype=np.float64) - vapour))


def wet_bulb_depression(temperature: ArrayLike, pressure: ArrayLike, water: ArrayLike) -> FloatArray:
    """The kelvins by which air that carries `water` kg/kg cools as it takes up water to saturation."""
    dry_bulb, carried = (np.asarray(each, dtype=np.float64) for each in (temperature, water))
    depression = np.zeros_like(dry_bulb + carried)
    for _ in range(3):  # Newton's method
        saturated = water_ratio(dry_bulb - depression, pressure, 1.0)
        slope = WATER_PER_KELVIN + _SATURATION_RISE * saturated
        depression += (saturated - carried - WATER_PER_KELVIN * depression) / slope
    return np.maximum(depression, 0.0)
