"""Bytes to text for every reader: `decode` for a whole file, and `read_lines` for a stream."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import webencodings

from clad_search.errors import CladError

LONGEST_LINE = 100_000_000
"""A line of JSON Lines may have so many characters."""
DECOMPRESSION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
"""What reading raises if compressed data is cut short or damaged. For bzip2, also `OSError`."""

_COMPRESSIONS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
# These code pages are seldom met, and would win wrongly on short files.
_RARE = ("mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish")
_SAMPLE_BYTES = 1 << 16


def decode(data: bytes, declared: str | None = None) -> str:
    """Read `data` as UTF-8, or else in its `declared` charset, or else as chardet finds it."""
    # UTF-16 and ISO-2022 can pass for UTF-8. Other valid UTF-8 is spared chardet's slow import.
    if b"\0" not in data and b"\x1b$" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    if declared and (charset := webencodings.lookup(declared)):
        with suppress(UnicodeDecodeError):
            return str(charset.codec_info.decode(data)[0])
    return data.decode(_detect(data), "replace")


def wide_encoding(head: bytes) -> str | None:
    """The codec for a file that starts with `head`, if it is in UTF-16 or UTF-32."""
    encoding = _detect(head) if b"\0" in head else ""
    return encoding if encoding.startswith(("utf-16", "utf-32")) else None


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data), prefer_superset=True, exclude_encodings=_RARE)
    return (found["encoding"] or "utf-8-sig").lower()


def decompressed(stream: io.BufferedReader) -> io.BufferedReader:
    """Undo gzip, bzip2 or xz, going by the first bytes, since downloads are often misnamed."""
    for magic, opener in _COMPRESSIONS.items():
        if re.match(magic, stream.peek(10)):
            return io.BufferedReader(opener(stream), _SAMPLE_BYTES)
    return stream


def check_length(line: str, name: object, number: int) -> None:
    """Refuse a line that reading cut short, one character past the limit."""
    if len(line) > LONGEST_LINE and not line.endswith("\n"):
        raise CladError(
            f"{name}, line {number}: the line is longer than the limit of {LONGEST_LINE:,} "
            "characters. Write one object a line, and split any text that is so long."
        )


def read_lines(
    stream: io.BufferedReader, fallback: str | None = None, limit: int = -1
) -> Iterator[str]:
    """Yield each line of a stream, compressed or not, as soon as it has arrived.

    Every line ending becomes `\\n`, and a line longer than `limit` comes in pieces of that length.
    Lines that are not UTF-8 are read as `fallback`, or else by one guess for the whole stream.
    The stream is left open.
    """
    stream = decompressed(stream)
    head = stream.peek(_SAMPLE_BYTES)
    wide = wide_encoding(head)
    reader = io.TextIOWrapper(stream, wide or "utf-8-sig", "replace" if wide else "surrogateescape")
    try:
        while line := reader.readline(limit):
            try:
                line.isascii() or line.encode()
            except UnicodeEncodeError:
                data = line.encode("utf-8", "surrogateescape")
                fallback = fallback or _detect(head if data.strip() in head else data)
                line = data.decode(fallback, "replace")
            yield line
    finally:
        if not stream.closed:
            reader.detach()
