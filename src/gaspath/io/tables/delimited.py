"""CSV and its kin, read a block at a time so that memory does not grow with the columns that are not used."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import BinaryIO, TypeVar

import polars as pl

from gaspath.domain.errors import InputError
from gaspath.io.tables import limits
from gaspath.io.tables.headings import Holds, holds
from gaspath.io.tables.text import HEAD_BYTES, encoding_of

Block = TypeVar("Block")

HEAD_ROWS = 200
OVERFLOW = "\0overflow"  # the name of a cell beyond the last column
_BLOCK_BYTES = 4 * limits.MB  # few enough for one block to reuse the memory of the last: new memory is slow to get
_BATCH_ROWS = 30_000  # each batch has a fixed cost
_BATCH_CELLS = 10_000_000
_CONTROL_CODES = re.compile(rb"[\x01-\x08\x0e-\x19]")
_SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class Delimited:
    opener: Callable[[], BinaryIO]
    encoding: str
    separator: str
    head: list[list[str]]  # the first rows, stripped
    line_ends: list[int]  # how many lines have passed at the end of each of them

    def batches(self, skipped: int, names: Sequence[str], wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The wanted columns as text, after the first `skipped` rows. Reading overlaps with the caller's work."""
        return _read_ahead(self._batches(names, skipped, wanted))

    def _batches(self, names: Sequence[str], skipped: int, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        lines = self.line_ends[skipped - 1] if skipped else 0
        parsed: list[pl.DataFrame] = []
        for block in _read_ahead(_blocks(self.opener, self.encoding, _BLOCK_BYTES)):
            if lines:
                *passed, block = block.split(b"\n", lines)
                lines -= len(passed)
                block = b"" if lines else block
            if block:
                parsed.append(self._parse(block, [*names, OVERFLOW], wanted))
            if sum(map(len, parsed)) >= min(_BATCH_ROWS, _BATCH_CELLS // len(wanted)):
                yield pl.concat(parsed)
                parsed = []
        if parsed:
            yield pl.concat(parsed)

    def _parse(self, block: bytes, names: list[str], wanted: Sequence[str]) -> pl.DataFrame:
        try:
            return (
                pl.scan_csv(
                    block,
                    has_header=False,
                    separator=self.separator,
                    schema={f"column_{number}": pl.String for number in range(len(names))},
                    encoding="utf8-lossy",
                    truncate_ragged_lines=True,
                    missing_columns="insert",
                    extra_columns="ignore",
                    raise_if_empty=False,
                )
                .select(pl.nth(names.index(name)).alias(name) for name in wanted)
                .collect()
            )
        except pl.exceptions.PolarsError:
            # A stray quote, as in 6" valve. Line by line, it can swallow no other row.
            lines = block.decode(errors="replace").splitlines()
            rows = [(_split([line], self.separator)[0][0] + [""] * len(names)) for line in lines]
            places = {name: names.index(name) for name in wanted}
            columns = {name: [row[place] or None for row in rows] for name, place in places.items()}
            return pl.DataFrame(columns, schema=dict.fromkeys(wanted, pl.String))

    def is_cut_short(self) -> bool:
        """Whether the last line has no end and stops sooner than any line before it."""
        with self.opener() as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(max(0, size - HEAD_BYTES) // 2 * 2)
            tail = file.read().replace(b"\0", b"").decode("latin-1")
        *before, last = [row for row in _split(tail.splitlines()[-HEAD_ROWS:], self.separator)[0] if row] or [[]]
        if tail.endswith(("\n", "\r")) or len(before) < 3:
            return False
        earlier = before[len(before) // 2 :]
        if len(last) < min(map(len, earlier)):
            return True
        lengths = [len(row[len(last) - 1]) for row in earlier if len(row) >= len(last)]
        return len(lengths) > 10 and holds(last[-1]) is Holds.NUMBERS and len(last[-1]) < min(lengths) - 1


def open_delimited(opener: Callable[[], BinaryIO], encoding: str | None) -> Delimited:
    with opener() as file:
        head = file.read(HEAD_BYTES)
    end = head.rfind(b"\n") if len(head) == HEAD_BYTES else -1  # so as not to stop within a character
    encoding = encoding_of(head[: end + end % 2] if end > 0 else head, encoding)
    start = next(_blocks(opener, encoding, 2 * limits.LINE_BYTES), b"")
    if len(_CONTROL_CODES.findall(start[: 4 * limits.KB])) > 0.02 * len(start[: 4 * limits.KB]):
        raise InputError("this is not a text, Excel or Parquet file. Export the data as CSV, and unpack any archive.")
    lines = [line.decode(errors="replace") for line in islice(io.BytesIO(start), HEAD_ROWS)]
    sample = lines[:: max(1, len(lines) // 20)]
    separator = max(_SEPARATORS, key=lambda candidate: _merit(sample, candidate))
    return Delimited(opener, encoding, separator, *_split(lines, separator))


def _merit(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator gives the most numbers and times, and else the most rows of one length."""
    rows = [row for row in _split(lines, separator)[0] if len(row) > 1]
    clean = sum(holds(cell) not in (Holds.NOTHING, Holds.TEXT) for row in rows for cell in row[:20])
    return clean, max(Counter(map(len, rows)).values(), default=0)


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line_ends = [], []
    with suppress(csv.Error):  # what was split before the damage is enough to find the header
        for row in reader:
            rows.append([cell.strip() for cell in row])
            line_ends.append(reader.line_num)
    return rows or [[]], line_ends or [1]


def _blocks(opener: Callable[[], BinaryIO], encoding: str, size: int) -> Iterator[bytes]:
    """The file as UTF-8, in blocks of whole rows."""
    with opener() as file:
        start = file.read(HEAD_BYTES)
        file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        if encoding == "utf-8" and b"\n" in start and b"\r\r" not in start:  # nothing to decode or translate
            yield from _whole_rows(partial(_read_lines, file), size)
            return
        text = io.TextIOWrapper(file, encoding, errors="replace")
        try:
            yield from _whole_rows(
                lambda least: (text.read(least) + text.readline(limits.LINE_BYTES + 1)).encode(), size
            )
        except UnicodeError as error:
            raise InputError(f"this is not {encoding} text. Check the encoding.") from error


def _read_lines(file: BinaryIO, least: int) -> bytes:
    """So many bytes and the rest of their last line, found first to save copying them all."""
    start = file.tell()
    file.seek(least, io.SEEK_CUR)
    rest = len(file.readline(limits.LINE_BYTES + 1))
    file.seek(start)
    return file.read(least + rest)


def _whole_rows(read_lines: Callable[[int], bytes], size: int) -> Iterator[bytes]:
    while block := read_lines(size):
        # A line break inside quotes does not end a row.
        for _ in range(20 if b'"' in block and block.count(b'"') % 2 else 0):
            block += (line := read_lines(0))
            if line.count(b'"') % 2:
                break
        _check_lines(block)
        yield block.replace(b"\0", b"")  # the padding of fixed-width exports, and of files open at a power cut


def _check_lines(block: bytes) -> None:
    start = 0
    while len(block) - start > limits.LINE_BYTES:
        start = block.rfind(b"\n", start, start + limits.LINE_BYTES + 1) + 1
        if not start:
            raise InputError(f"a line is longer than the limit of {limits.LINE_BYTES // limits.MB} MB.")


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Fetch the next block while this one is in use."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block
