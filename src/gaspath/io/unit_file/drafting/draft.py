"""Writes the draft: every guess is marked, and what cannot be known is left open."""

import re
from dataclasses import dataclass, field

import numpy as np

from gaspath.domain.clock import HOUR, to_datetime
from gaspath.domain.signals import SIGNALS
from gaspath.io.tables.table import ExportOptions, Table
from gaspath.io.toml import toml_value
from gaspath.io.unit_file.drafting.estimates import SheetEstimate, estimate_sheet, propose_baseline
from gaspath.io.unit_file.drafting.guesses import SPECIFIC_GRAVITY, Guesser
from gaspath.io.unit_file.drafting.mapping import SignalMap
from gaspath.io.unit_file.drafting.ratings import Rating
from gaspath.io.unit_file.drafting.tags import is_computed
from gaspath.io.unit_file.reader import RINGS, SMALLEST_RING
from gaspath.io.unit_file.schema import FORMAT, measure_named
from gaspath.io.wording import listed

_PREFACE = """\
# Drafted by `gaspath init`. Check each line marked GUESS, and settle each marked OPEN.
# Other keys (costs, maintenance, flags, periods to leave out) are in docs/unit-file.md.
"""


@dataclass
class Draft:
    name: str
    signals: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the columns found for each
    open_points: list[str] = field(default_factory=list)  # what the user must settle before diagnosing
    units: dict[str, str] = field(default_factory=dict)  # of each signal, and whether that is a guess
    unused: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def put(self, key: str, value: object, guess: str = "") -> None:
        self.lines.append(f"{key} = {toml_value(value)}" + (f"  # GUESS: {guess}" if guess else ""))

    def leave_open(self, line: str, question: str) -> None:
        self.lines.append(f"{line}  # OPEN: {question}")
        self.open_points.append(f"{line.lstrip('# ').partition(' =')[0]}: {question}")

    def section(self, name: str, remark: str = "") -> None:
        self.lines += ["", *([f"# {remark}"] if remark else []), f"[{name}]"]


def draft_unit(
    name: str,
    table: Table,
    found: SignalMap,
    tags: list[str],
    origin: str,
    options: ExportOptions,
    rating: Rating | None,
) -> Draft:
    """The unit file of one engine, from the table of an export that has these tags and was read with these options."""
    guesser = found.guesser
    draft = Draft(name, {signal: found.tags[signal] for signal in SIGNALS if signal in found.tags}, lines=[_PREFACE])
    draft.put("format", FORMAT)
    draft.put("name", name)
    sheet = estimate_sheet(guesser)
    _engine(draft, found, sheet, rating)
    _fuel(draft, guesser)
    _export(draft, options)
    _clock(draft, table, guesser, origin, options)
    _signals(draft, guesser, sheet)
    _doubts(draft, found)
    ring = _ring(draft, found)
    used = {column for columns in (*found.tags.values(), *found.doubts, ring) for column in columns}
    draft.unused = [tag for tag in tags if tag not in used]
    if draft.unused:
        draft.lines += ["", f"# Not used: {listed(draft.unused, most=60)}"]
    return draft


def _quantity(guesser: Guesser, signal: str, value: float, fallback: str) -> str:
    """In the unit in which the plant logs it."""
    measure = measure_named(SIGNALS[signal].quantity, fallback)
    if signal in guesser.guesses and guesser.guesses[signal].measure.amount == "kg":
        measure = guesser.guesses[signal].measure
    return f"{float(f'{(value - measure.offset) / measure.scale:.4g}'):.10g} {measure.name}"


def _engine(draft: Draft, found: SignalMap, sheet: SheetEstimate, rating: Rating | None) -> None:
    guesser, two = found.guesser, found.two_shafts
    draft.section("engine", "Base load at ISO conditions. The data sheet's figures are better than these estimates.")
    layout = "two-shaft" if two else "single-shaft"
    if two and not any(signal.endswith("speed") for signal in found.tags):
        question = "no speed tells. Some single-shaft engines log a temperature within the turbine too: then remove it"
        draft.leave_open(f"layout = {toml_value(layout)}", question)
    else:
        draft.put("layout", layout, "from which signals are logged")
    published = rating.keys if rating else {}
    if rating:
        draft.lines.append(f"# The rating of the {rating.model} is from {rating.source}.")
    for key, value in published.items():
        draft.put(key, value, "the published rating")
    rated = {
        "power": sheet.power and _quantity(guesser, "power", sheet.power, "MW"),
        "pressure_ratio": sheet.pressure_ratio and round(sheet.pressure_ratio, 1),
        "exhaust_temperature": sheet.exhaust_temperature
        and _quantity(guesser, "exhaust_temperature", sheet.exhaust_temperature, "degC"),
    }
    for (key, estimate), example in zip(rated.items(), ('"50 MW"', "15", '"540 degC"'), strict=True):
        if key in published:
            draft.lines += [f"# The most loaded rows suggest {key} = {toml_value(estimate)}"] if estimate else []
        elif estimate:
            draft.put(key, estimate, "from the most loaded rows")
        else:
            draft.leave_open(f"# {key} = {example}", "take it from the data sheet")
    source = "from power, fuel flow and the heating value" if sheet.efficiency_measured else "typical of such an engine"
    if "heat_rate" not in published:
        draft.put("efficiency", round(sheet.efficiency, 3), source)
    if sheet.exhaust_flow:
        # It is optional, and one that is wrong contradicts the rest of the sheet.
        draft.lines.append(f'# exhaust_flow = "{sheet.exhaust_flow:.4g} kg/s"  # GUESS: from the logged flow')
    for signal, speed in sheet.speeds.items():
        if two or signal == "shaft_speed":
            draft.put(signal, f"{60 * speed:.0f} rpm", "from the most loaded rows")
    vanes = "" if "guide_vane_position" in guesser.guesses else "from how the exhaust temperature follows the load"
    draft.put("guide_vanes", sheet.guide_vanes, vanes)


def _fuel(draft: Draft, guesser: Guesser) -> None:
    draft.section("fuel")
    source = f"a usual {'distillate' if guesser.burns_liquid else 'natural gas'}; see your fuel analysis"
    is_higher = "fuel_heating_value" in draft.signals and _is_higher(draft.signals["fuel_heating_value"][0])
    draft.put(
        "higher_heating_value" if is_higher else "lower_heating_value",
        f"{guesser.heating_value / 1e6:.4g} MJ/kg",
        "the median of the logged one" if "fuel_heating_value" in draft.signals else source,
    )
    amounts = {guess.measure.amount for signal, guess in guesser.guesses.items() if signal.startswith("fuel")}
    if "mol" in amounts:
        draft.put("specific_gravity", SPECIFIC_GRAVITY, "a usual natural gas")
    elif "m3" in amounts:
        draft.leave_open(
            '# density = "840 kg/m3"', "give it for a liquid; for gas, change the flow's unit to Nm3/h or Sm3/h"
        )


def _is_higher(heating_value: str) -> bool:
    return re.search("hhv|gcv|higher|gross", heating_value, re.IGNORECASE) is not None


def _export(draft: Draft, options: ExportOptions) -> None:
    keys = {key: value for key, value in vars(options).items() if value and key not in ("time_format", "zone")}
    if keys:
        draft.section("export")
    for key, value in keys.items():
        draft.put(key, value)


def _clock(draft: Draft, table: Table, guesser: Guesser, origin: str, options: ExportOptions) -> None:
    time = table.time
    if time is None:
        year = re.search(r"(?<!\d)(19[89]\d|20\d\d)(?!\d)", origin)
        start = np.datetime64(year[1] if year else "2000", "us")
        time = start.astype(np.int64) + HOUR * np.arange(len(table.frame))
        draft.section("time", "The rows have no stamps.")
        draft.put("start", to_datetime(time[0]), "the year in the file's name" if year else "any date will do")
        draft.put("step", "1 h", "the time from one row to the next")
    else:
        draft.section("time")
        names = [name for name in table.time_columns if not re.fullmatch(r"column_\d+", name)]
        if names:
            draft.put("column", names[0] if len(names) == 1 else names)
        if options.zone:
            draft.put("zone", options.zone)
        else:
            draft.lines.append('# zone = "Europe/Berlin"  # of stamps without an offset, or "+01:00"; UTC if not given')
        if options.time_format:
            draft.put("format", options.time_format)
        if table.dates_in_doubt:
            draft.leave_open('# format = "%d/%m/%Y %H:%M"', "does the day or the month come first?")
    draft.section("baseline", "The reference for wear: best just after an overhaul or an offline wash.")
    for key, moment in zip(("start", "end"), propose_baseline(time, guesser.loaded), strict=True):
        draft.lines.append(f"{key} = {to_datetime(moment):%Y-%m-%d}  # GUESS: the first weeks of running")


def _signals(draft: Draft, guesser: Guesser, sheet: SheetEstimate) -> None:
    draft.section("signals")
    for signal, columns in draft.signals.items():
        guess = guesser.guesses[signal]
        keys = _column_keys(columns)
        if guess.measure.name:
            keys["unit"] = guess.measure.name
        draft.units[signal] = guess.measure.name + ("" if guess.from_heading else ", guessed")
        if is_computed(columns[0]):
            keys["computed"] = True
        if guess.why_gauge:
            keys["gauge"] = guess.gauge
        if signal == "fuel_heating_value" and _is_higher(columns[0]):
            keys["basis"] = "higher"
        doubts = [] if guess.from_heading else ["the unit, from the readings"]
        doubts += ["that the controller computes it, from its tag"] if "computed" in keys else []
        doubts += [f"{'gauge' if guess.gauge else 'absolute'}, as {guess.why_gauge}"] if guess.why_gauge else []
        line = f"{signal} = {toml_value(keys)}"
        if guess.gauge is None:
            remark = f"  # GUESS: {'; '.join(doubts)}" if doubts else ""
            draft.leave_open(line + remark, "gauge or absolute? Add gauge = true or false")
        elif signal == "fuel_flow" and not guess.from_heading and not _is_usual(sheet):
            question = f"is this its unit, or one by volume? It makes the efficiency {100 * sheet.efficiency:.0f} %"
            draft.leave_open(line, question + ", which is unusual for such an engine")
        elif SIGNALS[signal].quantity == "speed" and guess.measure.name == "%":
            draft.lines.append(f'# {line}  # to use it, give {signal} = "... rpm" in [engine]')
        else:
            draft.put(signal, keys, "; ".join(doubts))
    if "ambient_temperature" not in draft.signals:
        draft.leave_open('# ambient_temperature = { column = "...", unit = "degC" }', "which column is it?")
    if not {"power", "fuel_flow", "gas_generator_speed"} & set(draft.signals):
        draft.leave_open('# power = { column = "...", unit = "MW" }', "which column is it?")
    if "ambient_pressure" not in draft.signals:
        draft.put("ambient_pressure", {"value": 1013, "unit": "mbar"}, "no barometer was found; this is sea level")
    if "relative_humidity" not in draft.signals:
        draft.put("relative_humidity", {"value": 60, "unit": "%"}, "none was found; give the site's mean")


def _is_usual(sheet: SheetEstimate) -> bool:
    """Within a fifth, as old and worn engines are. Nm3/h taken for kg/h is further off."""
    return abs(sheet.efficiency / sheet.typical_efficiency - 1) < 0.2


def _column_keys(columns: tuple[str, ...]) -> dict[str, object]:
    return {"column": columns[0]} if len(columns) == 1 else {"columns": columns}


def _doubts(draft: Draft, found: SignalMap) -> None:
    for columns, signals in found.doubts.items():
        meanings = " or the ".join(SIGNALS[signal].label for signal in signals)
        why = "The readings fit either" if len(signals) > 1 else "The readings hardly fit that"
        line = f"# {signals[0]} = {toml_value(_column_keys(columns) | {'unit': '...'})}"
        draft.leave_open(line, f"is {listed(columns[:1])} the {meanings}? {why}, so it is not used until you say")


def _ring(draft: Draft, found: SignalMap) -> tuple[str, ...]:
    """Say what the ring of thermocouples is taken to be. Gives its columns."""
    signal = next((name for name in RINGS if len(found.tags.get(name, ())) >= SMALLEST_RING), None)
    columns = found.tags[signal] if signal else found.turbine_temperatures
    if len(columns) < SMALLEST_RING:
        return ()
    if signal is None:
        unit = found.guesser.guesses["interturbine_temperature"].measure.name
        draft.put(signal := "turbine_temperature", {"columns": columns, "unit": unit}, "the unit, from the readings")
    draft.section("ring")
    draft.put("signal", signal, "that its columns are numbered in order round the ring")
    draft.lines.append("# combustors = 14  # with swirl (docs/unit-file.md), a spot is traced to its combustor")
    return columns
