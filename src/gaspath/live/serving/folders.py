"""The served folder: which sub-folders hold units, and the hidden one that is gaspath's own."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

import filelock

from gaspath.domain.errors import InputError
from gaspath.io.output import make_folder, write_text
from gaspath.io.results.fleet_files import UNIT_FILE, is_unit_folder

OWN_FOLDER = ".gaspath"


def fleet_id(root: Path) -> str:
    """Tells this folder's units from those of other folders in the same store, wherever it is mounted or moved."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder.")
    if (root / UNIT_FILE).exists():
        raise InputError(f"{root}: this folder is itself a unit. Name a folder with one sub-folder for each unit.")
    path = root / OWN_FOLDER / "fleet-id"
    if not path.is_file():
        make_folder(path.parent)
        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.is_file():
                write_text(path, uuid.uuid4().hex)
    return path.read_text(errors="replace").strip()


def unit_versions(root: Path) -> dict[str, object]:
    """By the name of each unit's folder, something that changes with its unit file."""
    versions: dict[str, object] = {}
    with os.scandir(root) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            name = entry.name.encode(errors="replace").decode()  # one that is not text must not break the pages
            try:
                facts = os.stat(f"{entry.path}/{UNIT_FILE}")  # noqa: PTH116, since making a Path takes longer
                versions[name] = facts.st_mtime_ns, facts.st_size
            except OSError:
                with suppress(OSError):
                    if is_unit_folder(Path(entry.path)):  # then it is listed as failed, with the cause
                        versions[name] = None
    return versions
