"""What each stage of a watcher depends on, so that a changed unit file or program repeats only what it must."""

import hashlib
import json
from collections.abc import Callable, Mapping

from gaspath.domain.clock import to_micros
from gaspath.io.results.fleet_files import digest, models_of
from gaspath.io.unit_file.reader import UnitFile
from gaspath.live.events import Announced
from gaspath.runner.program import program_digest

_ALIGNING = {"grid", "max_age"}  # the keys of [time] that act on samples that have been read


def reading_digest(unit_file: UnitFile) -> str:
    """Of all that decides which samples a source gives, or whether it is refused."""
    keys = unit_file.keys
    units = {signal: (channel.columns, channel.unit, channel.gauge) for signal, channel in unit_file.channels.items()}
    settings = keys.model_dump(include={"export", "files"}, exclude_defaults=True, warnings=False)
    clock = keys.time.model_dump(exclude=_ALIGNING, exclude_defaults=True, warnings=False)
    start = unit_file.unit.baseline.start  # from which a server's history is asked for
    return _digest(sorted(unit_file.columns), units, unit_file.state_columns, settings, clock, start)


def stamping_digest(unit_file: UnitFile, is_server: bool) -> str:
    """Of all that chooses a file's rows or gives them their times, but for the unit's zone."""
    time, export = unit_file.keys.time, unit_file.keys.export
    files = [(entry.name, entry.zone, entry.format, entry.start) for entry in unit_file.keys.files if not is_server]
    counting = time.step and (time.start, time.step, time.zone)
    return _digest(time.column, time.format, counting, export.where, export.sheet, [f for f in files if any(f[1:])])


def state_digests(unit_file: UnitFile, method: str) -> Callable[[int], str]:
    """For each time, a digest of all but the samples on which the state then depends. Later entries are left out."""
    unit, dated = unit_file.unit, {"maintenance": True, "exclude": True, "fuel": {"heating_values"}}
    # A review that bears on the state is also among the unit's maintenance.
    unused = dict.fromkeys(("name", "costs", "files", "source", "review"), True) | {
        "baseline": {"by", "logged", "note"}
    }
    keys = unit_file.keys.model_dump(exclude=dated | unused, exclude_defaults=True, warnings=False)  # type: ignore[arg-type]
    lasting = _digest(program_digest(), method, keys, list(unit.signals), digest(models_of(unit_file)))
    periods = [(to_micros(e.period.start), to_micros(e.period.end), e.signal or "") for e in unit.exclusions]
    jobs = [(to_micros(job.time), job.kind, job.signal or "") for job in unit.maintenance]

    def digest_at(time: int) -> str:
        last = max(time, to_micros(unit.baseline.end))
        return _digest(
            lasting,
            sorted((start, min(end, last + 1), signal) for start, end, signal in periods if start <= last),
            [job for job in jobs if job[0] <= last],
            [entry for entry in unit_file.heating_values.items() if entry[0] <= last],
        )

    return digest_at


def settings_digest(unit_file: UnitFile, method: str) -> str:
    """Of all but the samples on which a unit's results depend."""
    keys = unit_file.keys.model_dump(exclude_defaults=True, warnings=False)
    return _digest(program_digest(), method, keys, digest(models_of(unit_file)))


def news_digest(announced: Mapping[str, Announced]) -> str:
    """It changes when a finding is first found, and with each event, but not as a finding's size drifts."""
    return _digest({identity: known.events for identity, known in announced.items() if not known.withdrawn})


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]
