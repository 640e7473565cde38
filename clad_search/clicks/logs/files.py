"""A log's lines or sheets, whatever compression and encoding it was saved with."""

import io
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import IO

from clad_search.documents.delimited import SAMPLE_LINES, Row, trimmed
from clad_search.errors import CladError
from clad_search.util.io import DECOMPRESSION_ERRORS, decompressed, read_lines, wide_encoding

_LONGEST_LINE = 1 << 24
_BINARY_KINDS = {
    b"PAR1": "a Parquet file",
    b"SQLite format 3": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xd0\xcf\x11\xe0": "an old Office file, or one with a password",
    b"%PDF": "a PDF",
}


class _Cursor(io.RawIOBase):
    """Reads a shared file at a position of its own, so that one pass can look ahead of another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class LogFile:
    """An open log. It can be read any number of times, even if it is rotated meanwhile."""

    def __init__(self, name: str, file: IO[bytes], *, has_header: bool = False) -> None:
        self.name = name.encode("utf-8", "replace").decode()  # A file's name may be any bytes.
        self.has_header = has_header
        """Whether the first line of a table is known to be its header."""
        self.ends_mid_line = False
        """Whether the last pass to reach the end found no line break there."""
        self._file = file
        self.head = self.binary().read(4096)
        self.is_workbook = self.head.startswith(b"PK\x03\x04")

    def binary(self) -> io.BufferedReader:
        """The log's bytes from the start, decompressed."""
        return decompressed(io.BufferedReader(_Cursor(self._file), 1 << 16))

    def first_lines(self) -> list[str]:
        """The first lines that are not blank, without their padding, up to about a megabyte."""
        lines, size = [], 0
        for line in filter(None, map(str.strip, self.lines(any_length=True))):
            lines.append(line)
            size += len(line)
            if len(lines) == SAMPLE_LINES or size > 1 << 20:
                break
        return lines

    def lines(self, *, any_length: bool = False) -> Iterator[str]:
        """The log's lines from the start. With `any_length`, a very long one comes in pieces."""
        has_zeros = b"\0" in self.head.strip(b"\0") and not wide_encoding(self.head)
        if has_zeros and b"HTTP/" not in self.head:
            kinds = (kind for mark, kind in _BINARY_KINDS.items() if self.head.startswith(mark))
            raise CladError(
                f"{self.name} is {next(kinds, 'not text')}; save it as CSV, .xlsx or JSON Lines, "
                "gzipped or not."
            )
        line = "\n"
        # A guessed encoding could change as a log grows, and its old lines would count again.
        for line in read_lines(self.binary(), "cp1252", _LONGEST_LINE):
            if len(line) == _LONGEST_LINE and not any_length:
                raise CladError(
                    f"{self.name} has a line of over 16 million characters; "
                    "write one record a line."
                )
            # Joined files have byte-order marks inside, and a log truncated in place has NULs.
            yield line.lstrip("\ufeff\0\x1a")
        self.ends_mid_line = not line.endswith("\n")


@contextmanager
def open_log(path: str | PathLike[str]) -> Iterator[LogFile]:
    """Open a file, or standard input for "-". Failures to read it become one-line errors."""
    name = "standard input" if path == "-" else fspath(path)
    try:
        with ExitStack() as stack:
            file: IO[bytes]
            file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            if path == "-" or not file.seekable():
                file = stack.enter_context(spooled(name, partial(shutil.copyfileobj, file)))
            yield LogFile(name, file)
    except FileNotFoundError:
        raise CladError(f"There is no log at {name}; check the path.") from None
    except IsADirectoryError:
        raise CladError(f"{name} is a folder; name the log files in it.") from None
    except DECOMPRESSION_ERRORS:
        raise CladError(
            f"{name} is cut short or damaged and cannot be decompressed; copy it again."
        ) from None
    except OSError as error:
        raise CladError(f"Cannot read {name}: {error.strerror or error}.") from None


@contextmanager
def spooled(name: str, write: Callable[[IO[bytes]], object]) -> Iterator[IO[bytes]]:
    """A temporary file that `write` has filled, since a log is read more than once."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(tempfile.TemporaryFile())
            write(file)
            file.flush()
        except OSError as error:
            cause = error.strerror or error
            raise CladError(f"Cannot copy {name} to a temporary file: {cause}.") from error
        yield file


def sheet_rows(log: LogFile, sheet: int | None) -> Iterator[Row]:
    """A sheet's rows; or for None, one row for each sheet, with its number and name."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(log.binary(), read_only=True, data_only=True)
        if sheet is None:
            yield from ((number, [each.title]) for number, each in enumerate(book.worksheets))
            return
        worksheet = book.worksheets[sheet]
        worksheet.reset_dimensions()  # Some writers state them wrongly.
        for number, values in enumerate(worksheet.iter_rows(), 1):
            if cells := trimmed(cell_text(each.value, each.number_format) for each in values):
                yield number, cells
    except Exception as error:  # A damaged workbook can raise nearly anything.
        raise CladError(
            f"{log.name} is not a readable .xlsx workbook; unzip it, or save it as CSV."
        ) from error


def cell_text(value: object, number_format: str | None = None) -> str:
    """A typed value as the text that a CSV file would hold."""
    if type(value) is int and number_format and not number_format.strip("0"):
        return str(value).zfill(len(number_format))  # 7, shown as 007.
    if isinstance(value, float):
        # A fourth decimal keeps 1.204 from looking like a thousand and more.
        text = repr(float(value)).removesuffix(".0")
        return f"{text}0" if re.fullmatch(r"\d+\.\d{3}", text) else text
    return "" if value is None else str(value)
