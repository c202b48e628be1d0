"""The public functions for alarm journals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gaspath.alarms.episodes import FLOOD, find_episodes
from gaspath.alarms.explanation import EpisodeExplanation, describe
from gaspath.alarms.export import as_bayes_net
from gaspath.alarms.journal import Episode, Journal
from gaspath.alarms.network import UNKNOWN, Structure, TemporalNetwork
from gaspath.alarms.statistics import AlarmStats, statistics
from gaspath.domain.errors import InputError
from gaspath.io.alarms import files
from gaspath.io.alarms.journal.reader import JournalOptions, read_journals
from gaspath.io.alarms.journal.states import matching
from gaspath.io.alarms.network.reader import read_network, read_structure
from gaspath.io.alarms.network.writer import network_text
from gaspath.io.output import replacing, write_csv, write_json, write_text
from gaspath.io.source import PathName, Piece, Source, files_of
from gaspath.io.tables import limits
from gaspath.io.tables.table import ExportOptions
from gaspath.io.wording import listed, quoted, suggestion
from gaspath.report.alarm_pages import DETAILED, explanation_page, stats_page

# What reasons with a network is imported where it is used: Numba takes longer to load than most journals.
if TYPE_CHECKING:
    from gaspath.alarms.calibration import HeldOutScore
    from gaspath.alarms.question import NetworkAnswer

_AS_IT_IS = JournalOptions()
_FEW_EPISODES = 5


@dataclass(frozen=True)
class LearntAlarms:
    network: TemporalNetwork
    episodes: dict[str, int]  # by cause
    trials: tuple["HeldOutScore", ...]  # on episodes left out of training
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ExplainedAlarms:
    episodes: tuple[EpisodeExplanation, ...]
    notes: tuple[str, ...]


def read_alarms(journal: Source | Journal, options: JournalOptions = _AS_IT_IS) -> dict[str, Journal]:
    """A journal for each unit, which the other functions take in place of a file. A lone unit's name is empty."""
    if isinstance(journal, Journal):
        return {options.unit or "": journal}
    if options.limits is not None:
        return {"": files.read_crossings(journal, options.limits, options)}
    return read_journals(journal, options)


def alarm_stats(
    journal: Source | Journal, out: PathName | None = None, *, options: JournalOptions = _AS_IT_IS
) -> AlarmStats:
    """The ISA-18.2 figures of a journal. With `out`, writes stats.json, tags.csv and report.html there."""
    unit, log = _one_unit(journal, options)
    stats = statistics(log)
    if out is not None:
        with replacing(out, files_of(journal)) as folder:
            write_json(folder / "stats.json", files.stats_json(stats))
            write_csv(folder / "tags.csv", files.tags_table(stats))
            write_text(folder / "report.html", stats_page(stats, unit, log.zone))
    return stats


def learn_alarms(
    journal: Source | Journal,
    episodes: Piece,
    out: PathName | None = None,
    *,
    structure: PathName | Structure | None = None,
    options: JournalOptions = _AS_IT_IS,
) -> LearntAlarms:
    """Learn a network from episodes with columns start, end and cause. With `out`, saves it as TOML.

    `structure` is a network file whose nodes, intervals, edges and advice are kept. So is the advice in
    an earlier network at `out`.
    """
    from gaspath.alarms.calibration import learn_calibrated

    journals = read_alarms(journal, options)
    cut, labels, notes = _labelled(journals, files.read_episodes(episodes, options, with_causes=True), options)
    given = _given(structure, out, labels, notes)
    network, trials = learn_calibrated(cut, labels, given)
    counts = {cause: labels.count(cause) for cause in network.causes}
    if few := [cause for cause, count in counts.items() if count < _FEW_EPISODES]:
        notes.append(f"Fewer than {_FEW_EPISODES} episodes of {listed(few)}: expect to see them called unknown.")
    if out is not None and network.learnt:
        text = network_text(network, network.learnt)
        if len(text.encode()) > limits.SETTINGS_FILE_BYTES:
            raise InputError("The network is too large to save. Merge some causes, or drop alarms with --leave-out.")
        write_text(out, text, files_of(journal, episodes, options.limits))
    return LearntAlarms(network, counts, tuple(trials), tuple(notes))


def explain_alarms(
    journal: Source | Journal,
    network: PathName | TemporalNetwork | None = None,
    episodes: Piece | None = None,
    out: PathName | None = None,
    *,
    trips: Sequence[str] = (),
    flood: int = FLOOD,
    signals: Source | None = None,
    options: JournalOptions = _AS_IT_IS,
) -> ExplainedAlarms:
    """Explain each of the `episodes` (columns start and end), or else each flood and trip that is found.

    `trips` are patterns for the alarms that mark a trip; more than `flood` alarms in ten minutes are a flood.
    With `out`, writes explanations.json and report.html there, and episodes.csv if the episodes were found.
    `signals` is an export of process signals, which the report then draws around each episode.
    """
    model = None if network is None else _network(network)
    unit, log = _one_unit(journal, options)
    if episodes is None:
        found = find_episodes(log, _trip_names(log, trips), _checked(flood))
        windows, kinds = [one.window for one in found], [one.kind for one in found]
    else:
        rows = files.read_episodes(episodes, options, with_causes=False)
        windows, kinds = [row.window for row in rows if not unit or row.unit in ("", unit)], []
    told, notes = [describe(log, window) for window in windows], list(log.notes)
    if empty := sum(not one.first_out for one in told):
        notes.append(f"{empty} of the episodes hold no alarm. Check their times and the time zone.")
    if model is not None:
        from gaspath.alarms.explainer import Explainer

        explainer = Explainer(model)
        if not any(name.casefold() in explainer.reasoner.layout.by_tag for name in log.names):
            notes.append("None of the journal's alarms is in the network. Check that their tags are spelt alike.")
        latest = set(sorted(range(len(told)), key=windows.__getitem__)[-DETAILED:])
        told = [explainer.explain(one, detailed=index in latest) for index, one in enumerate(told)]
    process = None
    if signals is not None:
        reading = ExportOptions(time_format=options.time_format, zone=options.zone)
        process, remarks = files.read_signals(signals, None, reading)
        notes += remarks
        if not any(start <= process.time[-1] and process.time[0] <= end for start, end in windows):
            notes.append("The signals cover none of the episodes. Check their period and the time zone.")
    if out is not None:
        with replacing(out, files_of(journal, episodes, signals)) as folder:
            if episodes is None:
                write_csv(folder / "episodes.csv", files.episodes_table(told, kinds, unit))
                notes += _spare_labels(folder / "episodes.csv", Path(out))
            write_json(folder / "explanations.json", files.explanations_json(told))
            write_text(
                folder / "report.html", explanation_page(told, model, replace(log, notes=tuple(notes)), unit, process)
            )
    return ExplainedAlarms(tuple(told), tuple(notes))


def ask_network(
    network: PathName | TemporalNetwork, evidence: Mapping[str, float | str], now: float | None = None
) -> "NetworkAnswer":
    """Causes and coming events, given events' times in seconds on any clock, or nodes' states by name.

    With `now`, on the same clock, the logged events that are not named have not happened yet.
    """
    from gaspath.alarms.question import answer

    return answer(_network(network), evidence, now)


def export_network(network: PathName | TemporalNetwork, out: PathName) -> None:
    """Save a network's nodes and tables as BIF, NET or XMLBIF, by the suffix of `out`. Needs the extra "bif"."""
    from gaspath.inference.network_files import to_text

    write_text(out, to_text(as_bayes_net(_network(network)), Path(out).suffix), files_of(network))


def unit_folders(units: Sequence[str], out: Path) -> list[Path]:
    """A folder for each unit's results: `out` itself for a lone one. No unit's name can lead outside it."""
    names = [re.sub(r"[^\w-]+", "_", unit)[:60].strip("_") for unit in units]
    if len({name.casefold() for name in names} - {""}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return [out] if len(units) == 1 else [out / f"unit-{name}" for name in names]


def _network(network: PathName | TemporalNetwork) -> TemporalNetwork:
    return network if isinstance(network, TemporalNetwork) else read_network(network)


def _one_unit(journal: Source | Journal, options: JournalOptions) -> tuple[str, Journal]:
    journals = read_alarms(journal, options)
    if len(journals) > 1:
        raise InputError(f"The journal holds the units {listed(journals)}. Choose one with JournalOptions(unit=...).")
    return next(iter(journals.items()))


def _checked(flood: int) -> int:
    if flood < 1:
        raise InputError("A flood is more than some number of alarms in ten minutes: give 1 or more.")
    return flood


def _trip_names(journal: Journal, patterns: Sequence[str]) -> list[str]:
    names = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        # A bare tag stands for all of its conditions.
        if not (found := matching(pattern, journal.names) or matching(f"{pattern} *", journal.names)):
            raise InputError(
                f"No alarm in the journal fits the trip {quoted(pattern)}. {suggestion(pattern, journal.names)}"
            )
        names += found
    return names


def _spare_labels(staged: Path, out: Path) -> list[str]:
    """An earlier episodes.csv may have been labelled since, so a different list goes beside it."""
    name, number = staged.name, 1
    while (out / name).is_file() and (out / name).read_bytes() != staged.read_bytes():
        number += 1
        name = f"episodes-{number}.csv"
    staged.rename(staged.with_name(name))
    return [f"episodes.csv may hold labels and was kept. The new list is {name}."] if number > 1 else []


def _labelled(
    journals: dict[str, Journal], rows: list[files.Listed], options: JournalOptions
) -> tuple[list[Episode], list[str], list[str]]:
    """The episodes that have a cause and an alarm, their causes, and notes on the others."""
    rows = [row for row in rows if options.unit is None or row.unit in ("", options.unit)]
    labelled = [row for row in rows if row.cause and row.cause.casefold() not in (UNKNOWN, "?", "*")]
    episodes, labels, spelling = [], [], dict[str, str]()
    for row in labelled:
        if len(journals) > 1 and row.unit not in journals:
            raise InputError(f"The journal holds the units {listed(journals)}. Give each episode one in a column unit.")
        episode = journals.get(row.unit, next(iter(journals.values()))).episode(row.window)
        if len(episode.on):
            episodes.append(episode)
            labels.append(spelling.setdefault(row.cause.casefold(), row.cause))
    if not episodes:
        cure = "Check their times and the time zone." if labelled else "Fill in the cause column."
        raise InputError(f"No episode has both a cause and an alarm. {cure}")
    notes = list(dict.fromkeys(note for journal in journals.values() for note in journal.notes))
    skipped = {"have no cause": len(rows) - len(labelled), "hold no alarm": len(labelled) - len(episodes)}
    return (
        episodes,
        labels,
        notes + [f"{count} episodes {why} and were left out." for why, count in skipped.items() if count],
    )


def _given(
    structure: PathName | Structure | None, out: PathName | None, labels: list[str], notes: list[str]
) -> Structure:
    """The engineer's structure, with cause nodes given up for the labels, on which every table depends."""
    earlier = _earlier_advice(Path(out)) if out is not None else Structure()
    given = (
        earlier if structure is None else structure if isinstance(structure, Structure) else read_structure(structure)
    )
    advice = {cause: text for known in (earlier, given) for cause, text in known.advice.items() if text}
    causes = {name for name, node in given.nodes.items() if node.is_cause and not node.tags}
    if hidden := [name for name, node in given.nodes.items() if not node.tags and name not in causes]:
        raise InputError(f"The node {quoted(hidden[0])} is not logged, so its table cannot be learnt. Remove it.")
    if causes:
        notes.append(
            f"The cause nodes {listed(sorted(causes))} gave way to the labels, which are parents of every node."
        )
    if stray := [cause for cause in advice if cause not in (*labels, UNKNOWN)]:
        raise InputError(
            f"There is advice for {quoted(stray[0])}, but no episode of it. Label one, or remove the advice."
        )
    return Structure(
        given.name,
        {name: replace(node, is_cause=False) for name, node in given.nodes.items() if name not in causes},
        tuple(edge for edge in given.edges if not {edge.parent, edge.child} & causes),
        advice,
    )


def _earlier_advice(out: Path) -> Structure:
    """Learning again must not wipe out what an engineer wrote."""
    if not out.is_file() or not out.stat().st_size:
        return Structure()
    try:
        earlier = read_network(out)
    except InputError:
        earlier = None
    if earlier is None or earlier.learnt is None:
        raise InputError(f"{out}: this is not a learnt network, and would be lost. Name another file with --out.")
    return Structure(earlier.name, advice=earlier.advice)
