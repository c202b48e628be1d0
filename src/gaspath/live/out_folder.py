"""A watcher's output folder. The store is the record; these files follow it, and are mended from it after a crash."""

import os
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, ValidationError

from gaspath.domain.findings import Finding
from gaspath.domain.health import Health
from gaspath.io.output import replacing, replacing_file, write_json, write_text
from gaspath.io.results.diagnosis import FORMAT, append_health, write_findings
from gaspath.io.unit_file.reader import UnitFile
from gaspath.live.sources.lines import fingerprint
from gaspath.live.standing import Standing
from gaspath.live.store.position import Position
from gaspath.runner.leftovers import remove_leftovers

_ROWS_AT_ONCE = 20_000


class Receipt(BaseModel):
    """Whose folder this is, and how much of health.csv is known to be sound."""

    format: int = 1
    unit: str = ""
    history: str = ""
    edition: int = 0
    rows: int = 0
    size: int = 0
    fingerprint: str = ""


class OutFolder:
    """To be used only by the holder of the folder's lock."""

    def __init__(self, path: Path, unit_file: UnitFile) -> None:
        self.path, self._unit_file = path, unit_file
        try:
            self.receipt = Receipt.model_validate_json((path / ".watch.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            self.receipt = Receipt()
        remove_leftovers(path)

    def sign(self, unit_file: UnitFile) -> None:
        """Go on under this unit file. Its name is remembered, so that a change of name can be told from a new unit."""
        self._unit_file = unit_file
        self._save(self.receipt.model_copy(update={"unit": unit_file.unit.name}))

    def extend_health(self, position: Position, fetch: Callable[[range], Health]) -> None:
        """Bring health.csv up to the store's rows. Those that no replay has touched stay, if it is as we left it."""
        path, receipt = self.path / "health.csv", self.receipt
        kept = min(receipt.rows, position.unrevised(receipt.edition)) if receipt.history == position.history else 0
        if kept and receipt.rows - kept <= _ROWS_AT_ONCE and self._is_as_left(path):
            if (kept, receipt.rows, receipt.size) == (position.rows, position.rows, path.stat().st_size):
                return
            with path.open("r+b") as file:
                if kept < receipt.rows:  # the receipt is cut first, so that it is true whenever this is killed
                    size = _start_of_lines(file, receipt.size, receipt.rows - kept)
                    self._save(self._receipt(file, size, kept, position))
                file.seek(file.truncate(self.receipt.size))
                receipt = self._append(file, position, kept, fetch)
        else:
            # The receipt shows that the file is this watcher's, however damaged.
            with replacing_file(path, force=bool(receipt.rows)) as staged, staged.open("w+b") as file:
                receipt = self._append(file, position, 0, fetch)
        self._save(receipt)

    def write_standing(self, standing: Standing) -> None:
        facts = {key: v.isoformat() if isinstance(v, datetime) else v for key, v in asdict(standing).items()}
        write_json(self.path / "watch.json", {"format": FORMAT, "unit": self._unit_file.unit.name, **facts})

    def write_undiagnosed(self, headline: str, page: str, findings: list[Finding], keep_health: bool) -> None:
        """Files that say that the present is not known, so that none of an earlier run can be taken for current."""
        verdict = {"tone": "unknown", "headline": headline, "details": [], "current": False}
        with replacing(self.path) as folder:
            if not keep_health:
                write_text(folder / "health.csv", "time,status\n")
            write_findings(folder / "findings.json", sorted(findings, key=lambda f: (f.start, f.id)), self._unit_file)
            write_json(
                folder / "summary.json", {"format": FORMAT, "unit": self._unit_file.unit.name, "verdict": verdict}
            )
            write_text(folder / "report.html", page)

    def _is_as_left(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return fingerprint(file, self.receipt.size) == self.receipt.fingerprint

    def _append(self, file: BinaryIO, position: Position, first: int, fetch: Callable[[range], Health]) -> Receipt:
        for start in range(first, position.rows, _ROWS_AT_ONCE):
            health = fetch(range(start, min(start + _ROWS_AT_ONCE, position.rows)))
            append_health(file, health, self._unit_file, header=start == 0)
        file.flush()
        os.fsync(file.fileno())  # before the receipt says so
        return self._receipt(file, file.tell(), position.rows, position)

    def _receipt(self, file: BinaryIO, size: int, rows: int, position: Position) -> Receipt:
        facts = {"history": position.history, "edition": position.edition, "rows": rows, "size": size}
        return self.receipt.model_copy(update=facts | {"fingerprint": fingerprint(file, size)})

    def _save(self, receipt: Receipt) -> None:
        if receipt != self.receipt:
            write_text(self.path / ".watch.json", receipt.model_dump_json())
            self.receipt = receipt


def _start_of_lines(file: BinaryIO, end: int, lines: int) -> int:
    """Where the last so many lines before a place begin. They are not the first of the file."""
    length = 1024 * (lines + 1)
    while True:
        start = file.seek(max(0, end - length))
        above, *below = file.read(end - start).rsplit(b"\n", lines + 1)
        if len(below) > lines or not start:
            return start + len(above) + 1
        length *= 4
