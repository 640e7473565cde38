"""Delimited text as rows, for tables of documents, CSV files, click logs and judgements."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from clad_search.errors import CladError

Row = tuple[int, list[str]]
"""The number of a row's first line, and its cells."""

SAMPLE_LINES = 200
"""How many lines are read to tell a table's delimiter and columns."""
EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;]*(?:\n|\Z)', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\n\t,;| ])"(?:[^"]++|"")*+(?:"|\Z)')
_LONGEST_CELL = 100_000_000


def find_delimiter(
    lines: Sequence[str],
    candidates: str = "\t,;|",
    evidence: Callable[[str], tuple[int, ...]] = lambda _: (),
) -> str:
    """Choose the delimiter of a table that starts with `lines`.

    Excel's `sep=` line settles it. Next comes the caller's `evidence` for each candidate, such as
    a header that it knows. After that, the winner is the one that splits most lines, and most
    evenly. `csv.Sniffer` is misled by a caption, by long texts and by rows of unequal length.
    """
    if lines and (hint := EXCEL_HINT.fullmatch(lines[0])):
        return hint[1]
    bare = _QUOTED_CELL.sub("", "".join(lines))

    def merit(delimiter: str) -> tuple[int, ...]:
        counts = Counter(line.count(delimiter) for line in bare.split("\n") if delimiter in line)
        return (
            *evidence(delimiter),
            0 if delimiter == " " else counts.total(),  # Most spaces are within cells.
            delimiter == "\t",  # Few tabs are.
            max(counts.values(), default=0),
            bare.count(delimiter) - bare.count(f"{delimiter} "),  # In prose, a space follows.
        )

    return max(candidates, key=merit)


def strict_rows(lines: Callable[[], Iterable[str]], delimiter: str, place: str) -> Iterator[Row]:
    """Split valid CSV with cells of any length. In an error, `place` precedes the line's number."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def rows(quoting: Any) -> Iterator[Row]:
        reader = csv.reader(
            lines(), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
        )
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                # A cell that runs over several lines may be the rest of the file.
                advice = ", or close its quotes" * (reader.line_num > number)
                raise CladError(
                    f"{place} {number}: a cell is longer than the limit of "
                    f"{csv.field_size_limit():,} characters. Shorten it{advice}."
                ) from None
            raise CladError(
                f"{place} {number}: a quoted cell does not end properly ({error}). Close it, "
                "and double any quotes inside it."
            ) from None

    if delimiter == "\t":
        try:
            deque(rows(csv.QUOTE_MINIMAL), 0)
        except CladError:  # Databases write tab-separated text in which quotes mean nothing.
            return rows(csv.QUOTE_NONE)
    return rows(csv.QUOTE_MINIMAL)


def lenient_rows(
    lines: Iterable[tuple[int, str]], delimiter: str, most_lines: int = 8
) -> Iterator[Row]:
    """Split numbered lines into rows, each of which may span `most_lines`.

    In a line that is not valid CSV, quotes are ordinary characters. Logs are often written without
    quoting, and a query that starts with a quote must not swallow the rows after it.
    """
    rest, ahead = iter(lines), deque[tuple[int, str]]()
    while True:
        ahead.extend(islice(rest, most_lines - len(ahead)))
        if not ahead:
            return
        number, first = ahead[0]
        cells, length = first.split(None if delimiter == " " else delimiter), 1
        if '"' in first:
            unpadded = (_unpadded(line, delimiter) for _, line in ahead)
            reader = csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                cells, length = next(reader), reader.line_num
        if cells := trimmed(cells):
            yield number, cells
        for _ in range(length):
            ahead.popleft()


def _unpadded(line: str, delimiter: str) -> str:
    if '" ' not in line or delimiter == " ":
        return line
    return re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)


def trimmed(cells: Iterable[str]) -> list[str]:
    """The cells without their padding, or any empty ones at the end."""
    kept = [cell.strip() for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept
