"""Reads a text file from any line on, in blocks of whole lines that each have the file's heading."""

import codecs
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from gaspath.domain.errors import InputError
from gaspath.io.source import Excerpt
from gaspath.io.tables import limits
from gaspath.io.tables.delimited import HEAD_ROWS, open_delimited
from gaspath.io.tables.sheets import naming, open_sheets
from gaspath.io.tables.text import HEAD_BYTES
from gaspath.live.sources.feed import FileMark

BLOCK_BYTES = 16 * limits.MB
_FINGERPRINT_BYTES = 4 * limits.KB
_PADDING = b"\0\xef\xbb\xbf\xfe\xff\r\n\t "


def open_file(path: Path) -> BinaryIO:
    """A log may be compressed as it is rotated."""
    return cast(BinaryIO, gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb"))


def fingerprint(file: BinaryIO, length: int) -> str:
    """Of both ends of a file's first `length` bytes: enough to tell one that has grown from one that is new."""
    total = hashlib.sha256()
    for start in (0, max(0, length - _FINGERPRINT_BYTES)):
        file.seek(start)
        total.update(file.read(min(length, _FINGERPRINT_BYTES)))
    return total.hexdigest()[:16]


def checksum(file: BinaryIO, length: int) -> int:
    """Of all of a file's first `length` bytes."""
    total, _ = 0, file.seek(0)
    while length > 0 and (block := file.read(min(length, limits.MB))):
        total, length = zlib.crc32(block, total), length - len(block)
    return total


class _Heading(NamedTuple):
    data: bytes  # all that stands above the first row of data
    names: frozenset[bytes]  # of the columns, where they are words


@dataclass
class TextFile:
    path: Path
    file: BinaryIO
    encoding: str | None  # as the unit file declares it

    def __post_init__(self) -> None:
        self.file.seek(0)
        head = self.file.read(HEAD_BYTES)
        self._codec = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(head[:2], "ascii")
        self._head = _first_lines(head, HEAD_ROWS, self._codec) if self._whole_lines(head) else head

    def blocks(self, mark: FileMark) -> Iterator[tuple[Excerpt | None, FileMark]]:
        """The whole lines after a mark, each block with the mark that follows it. None stands for blank lines."""
        while self.file.seek(mark.read) >= 0 and (lines := self._whole_lines(self.file.read(BLOCK_BYTES))):
            excerpt, end = self._excerpt(mark, lines), mark.read + len(lines)
            heading = self._heading() if excerpt else _Heading(b"", frozenset())
            mark = replace(
                mark,
                read=end,
                fingerprint=fingerprint(self.file, end),
                checksum=None if mark.checksum is None else zlib.crc32(lines, mark.checksum),
                header=self._last_header(lines, mark.read, heading) or mark.header,
                filled=mark.filled or (excerpt is not None and end > len(heading.data)),
            )
            yield excerpt, mark

    def tail(self, mark: FileMark) -> Excerpt | None:
        """A last line without its end, unless it is plainly cut short."""
        self.file.seek(mark.read)
        line = self.file.read(limits.LINE_BYTES + 1).rstrip(b"\0" if self._codec == "ascii" else b"")
        if len(line.strip(_PADDING)) > limits.LINE_BYTES // 2:
            raise InputError(f"{self.path}: this is not a table in lines of text. Export the data as CSV.")
        if not line.strip(_PADDING) or self._whole_lines(line):  # then the file has grown meanwhile
            return None
        with naming(str(self.path)):
            is_cut_short = open_delimited(lambda: open_file(self.path), self.encoding).is_cut_short()
        return None if is_cut_short else self._excerpt(mark, line)

    def _excerpt(self, mark: FileMark, lines: bytes) -> Excerpt | None:
        if not lines.strip(_PADDING):
            return None
        heading = self._heading() if mark.read else _Heading(b"", frozenset())
        above, header = heading.data[: mark.read], b""
        first_line = lines[: lines.find("\n".encode(self._codec), 2) + len("\n".encode(self._codec))]
        if mark.read > len(heading.data) and self._last_header(first_line, mark.read, heading):
            header, lines = first_line, lines[len(first_line) :]
        elif mark.header:
            self.file.seek(mark.header[0])
            header = self.file.read(mark.header[1] - mark.header[0])
        if header.strip(_PADDING) not in above:
            above = (b"" if self._codec == "ascii" else self._head[:2]) + header
        name = self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path
        return Excerpt(str(name), above + lines)

    def _heading(self) -> _Heading:
        return _heading(str(self.path), self._head, self._codec, self.encoding)

    def _last_header(self, lines: bytes, offset: int, heading: _Heading) -> tuple[int, int] | None:
        """A logger that is restarted may repeat its header, with other columns or in another order."""
        newline, first = "\n".encode(self._codec), max(0, len(heading.data) - offset)
        for name in sorted(heading.names, key=lambda name: (-len(name), name))[:2]:
            if (place := lines.rfind(name, first)) >= 0:
                before = lines.rfind(newline, 0, place)
                start, end = before + len(newline) if before >= 0 else 0, lines.find(newline, place) + len(newline)
                if end > start and 2 * sum(name in lines[start:end] for name in heading.names) > len(heading.names):
                    return offset + start, offset + end
        return None

    def _whole_lines(self, data: bytes) -> bytes:
        last = max(data.rfind(end.encode(self._codec)) for end in "\r\n")
        return data[: last + len("\n".encode(self._codec))] if last >= 0 else b""


def _first_lines(data: bytes, count: int, codec: str) -> bytes:
    ends = re.finditer(b"|".join(end.encode(codec) for end in ("\r\n", "\n", "\r")), data)
    return data[: max((end.end() for end in islice(ends, count)), default=0 if codec == "ascii" else 2)]


@lru_cache(maxsize=8192)  # one for each unit that a process follows
def _heading(name: str, head: bytes, codec: str, encoding: str | None) -> _Heading:
    """Finding it costs more than the rest of an update."""
    with naming(name):
        heading = open_sheets(Excerpt(name, head), encoding)[0].heading
        lines = open_delimited(lambda: io.BytesIO(head), encoding).line_ends[heading.rows - 1] if heading.rows else 0
    names = frozenset(cell.encode(codec) for cell in heading.header if cell.isascii() and re.search("[A-Za-z]", cell))
    return _Heading(_first_lines(head, lines, codec), names)
