"""The instruments of the logged signals, and stand-ins for those of the drivers that no sensor shows."""

from gaspath.domain.signals import LOGGED_INSTRUMENTS, Instrument

INSTRUMENTS: dict[str, Instrument] = LOGGED_INSTRUMENTS | {
    "liquid_share": Instrument(0.002, 0.1, 0.002),
    "exhaust_resistance": Instrument(0.002, 0.08),
    "recirculation": Instrument(1e-5, 0.01),
    "steam_ratio": Instrument(1e-4, 0.25),
    "water_ratio": Instrument(1e-4, 0.2),
    "cooler_effectiveness": Instrument(1e-4, 0.4),
}
