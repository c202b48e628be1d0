"""The one rule for replacing a file: it is an earlier output of the same kind, and no input of this run."""

import filecmp
import hashlib
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from gaspath.domain.errors import InputError

_RECEIPTS = ".*.json"  # hidden files in which gaspath keeps track of a folder
_HEAD_BYTES = 2**16  # every signature lies within so many

# How each kind of result begins. What a pattern's group matches is part of the kind. gaspath ends its lines with a
# bare line feed, so a table that a spreadsheet has saved, perhaps with the user's own columns, is none of these.
_SIGNATURES = {
    "page": rb'\A<!doctype html>\n.*?<meta name="generator" content="gaspath (\w+)">',
    "json": rb'\A\{\n  "format": \d+,\n',
    "health": rb"\Atime,status(?:,[^\r\n]*_(?:pct|expected)[^\r\n]*)?\n",
    "fleet": rb"\Arank,unit,folder,status,verdict,[^\r\n]*\n",
    "capacity": rb"\Atime,power_mw,low,high,heat_rate_kj_per_kwh,[^\r\n]*\n",
    "points": rb"\Atime,period,rows,measured_output_mw,[^\r\n]*\n",
    "tags": rb"\Aalarm,description,activations,share_pct,chattering,longest_hours,stale\n",
    "scores": rb"\Amodel,regime,rows,mae,rmse,r2,coverage\n",
    "estimates": rb"\A(?:time,)?actual,linear,[^\r\n]*\n",
    "prediction": rb"\A(?:time,)?estimate,low,high,outside_envelope\n",
    "signals": rb"\Atime_s,main_valve_pct,pilot_valve_pct,[^\r\n]*\n",
    "sensor": rb"\APK\x03\x04.{26}header\.npy",
    "learnt network": rb"(?m)^\[learnt\]\s",
    "network children": rb"\Anetwork,child,compressor_exit_temperature,[^\r\n]*\n",
    "exported network": rb'\A(?=.{0,400}aGrUM)(?:network "|\s*net \{\s*name = |<\?xml.*?<NAME>)(\w+)',
}
_PATTERNS = {kind: re.compile(pattern, re.DOTALL) for kind, pattern in _SIGNATURES.items()}
# The pages of version 0.1.0 do not name their kind, so their words tell. The first that fits counts.
_UNNAMED_PAGES = {
    "alarm_stats": b"<title>Alarm performance",
    "alarm_explanations": b"<title>What started it",
    "sensors": b"<title>Virtual sensors for",
    "dynamics": b"Simulated with Rowen",
    "fleet": b"ranked by the attention they need",
    "unit": b"",
}
_BRAND = b'<p class="brand">gaspath</p>'


def kind_of(path: Path) -> str | None:
    """Which of gaspath's results a file is, by its content. None for anything else, such as simulated data."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for kind, pattern in _PATTERNS.items():
        if match := pattern.search(head):
            # A watcher's report is its waiting page until the baseline is complete.
            return " ".join([kind, *map(bytes.decode, match.groups())]).replace("page waiting", "page unit")
    if _BRAND in head:
        return next(f"page {page}" for page, words in _UNNAMED_PAGES.items() if words in head)
    return None


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_not_input(target: Path, inputs: Iterable[Path]) -> None:
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{target}: this is one of the inputs, and would be overwritten. Name another place to write.")


def check_ours(target: Path, new: Path, checksums: Collection[str] = ()) -> None:
    """Refuse to put `new` in the place of a file that is not an earlier version of it.

    `checksums` are those with which gaspath left the target, if it is a file that users edit or that has no signature.
    """
    if not target.is_file() or not target.stat().st_size or target.match(_RECEIPTS):
        return
    if checksums:
        if checksum(target) in checksums:
            return
        cause = "this was changed since gaspath wrote it"
    elif (kind := kind_of(target)) is None:
        cause = "this is not a result as gaspath wrote it"
    elif kind == kind_of(new):
        return
    else:
        cause = "this is another of gaspath's results"
    if not filecmp.cmp(target, new, shallow=False):
        raise InputError(f"{target}: {cause}, and would be lost. Move it, or name another place to write.")
