"""Changes a unit file's text in place. All that is not changed stays as its owner wrote it, byte for byte."""

import os
import re
import shutil
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import filelock
import tomlkit
from tomlkit.exceptions import TOMLKitError

from gaspath.domain.errors import InputError
from gaspath.io.output import replacing_file
from gaspath.io.source import PathName
from gaspath.io.tables.text import encoding_of
from gaspath.io.toml import toml_key, toml_value
from gaspath.io.unit_file.reader import UnitFile, read_unit

Keys = Mapping[str, object]
_LOCK_WAIT_SECONDS = 30
_TRIES = 5  # against a text editor, which takes no lock
_HEADER = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)
_FOOT = re.compile(r"(?:^[ \t\xa0]*(?:#.*)?\r?\n)*\Z", re.MULTILINE)  # comments that belong to the next table


class _EditedMeanwhileError(Exception):
    pass


def edit_unit(path: PathName, change: Callable[[str, UnitFile], str]) -> None:
    """Replace the file's text by what `change` makes of it, if that is a valid unit file.

    `change` is also given the file as it now is, and is called again if someone saves the file meanwhile.
    """
    path = Path(path)
    if not path.is_file():
        read_unit(path)  # which says what is wrong
    target = path.resolve()  # a link stays a link
    try:
        if not os.access(target, os.W_OK):
            raise InputError(f"{path}: this file is read-only. Allow writing to it, or add the entry by hand.")
        with filelock.FileLock(target.with_name(f".{target.name}.lock"), timeout=_LOCK_WAIT_SECONDS):
            for _ in range(_TRIES):
                try:
                    return _edit(path, target, change)
                except _EditedMeanwhileError:
                    continue
    except filelock.Timeout:
        pass
    except OSError as error:
        raise InputError(f"{path}: cannot change this file ({error.strerror}).") from error
    raise InputError(f"{path}: another program is changing this file. Try again.")


def with_entry(text: str, name: str, keys: Keys) -> str:
    """With one more [[name]] at the end; or in the list, where that is written as name = [...]."""
    top, *tables = _tables(text)
    if name not in tomllib.loads(_readable(top)):
        return with_lines(text, f"[[{name}]]", *(f"{toml_key(key)} = {toml_value(keys[key])}" for key in keys))
    document = tomlkit.parse(_readable(top))
    document[name].append(tomlkit.value(toml_value(dict(keys))))
    return _with_line_ends(tomlkit.dumps(document), text) + "".join(tables)


def with_keys(text: str, name: str, keys: Keys) -> str:
    """With these keys set in the table [name]. None removes a key."""
    tables = _tables(text)
    for index, table in enumerate(tables):
        if name in tomllib.loads(_readable(table)):
            body = _FOOT.sub("", table)
            document = tomlkit.parse(_readable(body) + "\n" * (not body.endswith("\n")))
            for key, value in keys.items():
                if value is None:
                    document[name].pop(key, None)
                else:
                    document[name][key] = tomlkit.value(toml_value(value))
            tables[index] = _with_line_ends(tomlkit.dumps(document), text) + table[len(body) :]
            return "".join(tables)
    return with_keys(with_lines(text, f"[{name}]"), name, keys)


def with_lines(text: str, *lines: str) -> str:
    """With these at the end, after a blank line."""
    return text + _with_line_ends("\n" * (not text.endswith("\n")) + "\n" + "\n".join(lines) + "\n", text)


def _edit(path: Path, target: Path, change: Callable[[str, UnitFile], str]) -> None:
    before = target.read_bytes()
    unit_file, encoding = read_unit(path, needs_baseline=False), encoding_of(before)
    if target.read_bytes() != before:
        raise _EditedMeanwhileError
    text = before.decode(encoding, "surrogateescape")
    mark = "\ufeff" * text.startswith("\ufeff")
    line_end = "\n" if "\n" in text else "\r"  # the reader takes a bare CR too, and TOML does not
    try:
        changed = mark + change(text.removeprefix(mark).replace(line_end, "\n"), unit_file).replace("\n", line_end)
    except (TOMLKitError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: this file's layout cannot be kept ({error}). Make the change by hand.") from error
    if changed == text:
        return
    with replacing_file(target, force=True) as staged:
        with staged.open("wb") as file:
            shutil.copymode(target, staged)
            file.write(_encoded(changed, encoding))
            file.flush()
            os.fsync(file.fileno())
        try:
            read_unit(staged, needs_baseline=False)
        except InputError as error:
            raise InputError(str(error).replace(str(staged), str(path))) from error
        if target.read_bytes() != before:
            raise _EditedMeanwhileError


def _tables(text: str) -> list[str]:
    """The keys at the top, and then each table. Given a whole file, tomlkit would gather the entries of each list."""

    def whole(pieces: list[str]) -> Iterator[str]:
        held = ""
        for piece in pieces:
            held += piece
            try:
                tomllib.loads(_readable(held))
            except tomllib.TOMLDecodeError:
                continue  # that bracket was within a text or a list
            yield held
            held = ""
        yield held

    return list(whole(_HEADER.split(text)))


def _readable(text: str) -> str:
    return text.replace("\xa0", " ")  # as the reader takes it


def _with_line_ends(new: str, old: str) -> str:
    return re.sub(r"\r?\n", "\r\n", new) if "\r\n" in old else new


def _encoded(text: str, encoding: str) -> bytes:
    """A letter that the file's code page lacks can only be in a new value, where TOML has an escape for it."""
    if not encoding.startswith("utf"):
        lacking = {letter for letter in set(text) if not letter.encode(encoding, "ignore") and letter.isprintable()}
        text = text.translate({ord(letter): f"\\U{ord(letter):08x}" for letter in lacking})
    return text.encode(encoding, "surrogateescape")
