"""Notices that a unit file, or a virtual sensor that it names, has been edited while a watcher runs."""

from contextlib import suppress

from gaspath.domain.errors import InputError
from gaspath.io.results.fleet_files import models_of
from gaspath.io.unit_file.reader import UnitFile, read_unit

REFUSAL = "The unit file is used as it was before its last change."


class UnitFileReloader:
    def __init__(self, unit_file: UnitFile) -> None:
        self.trouble = ""  # why the file as it now is cannot be used
        self._path, self._models = unit_file.path, models_of(unit_file)
        self._seen: tuple[object, ...] = ()  # nothing, since it may have been edited just after it was read
        self._keys, self._dates = unit_file.keys, self._model_dates()

    def edited(self) -> UnitFile | None:
        """The new unit file, once. A file with a mistake is passed over until it is edited again."""
        seen: tuple[object, ...] = (None,)
        with suppress(OSError):
            seen = (self._path.read_bytes(), self._model_dates())
        if seen == self._seen:
            return None
        self._seen, was_refused, self.trouble = seen, bool(self.trouble), ""
        try:
            unit_file = read_unit(self._path)
            self._models = models_of(unit_file)
            if (unit_file.keys, self._model_dates()) == (self._keys, self._dates) and not was_refused:
                return None
            _ = unit_file.sensors  # which are loaded on first use
        except InputError as error:
            self.refuse(error)
            return None
        self._keys, self._dates = unit_file.keys, self._model_dates()
        return unit_file

    def refuse(self, error: InputError) -> None:
        self.trouble = f"{REFUSAL} {error}"

    def _model_dates(self) -> list[int]:
        return [path.stat().st_mtime_ns if path.is_file() else 0 for path in self._models]
