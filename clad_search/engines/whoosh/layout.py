"""The files of a Whoosh 2.7.4 index, as far as the writer and the reader must agree on them.

A table of contents lists the segments and their deleted documents. A segment is a file of
terms, a file of postings, and a file for each column. Whoosh's compound files are not used,
because it copies each one into memory to open it.
"""

import pickle
import struct
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import Any

from clad_search.engines.whoosh import library
from clad_search.util.mapping import map_file

INDEX_NAME = "MAIN"
TEXT_FIELDS = ("title", "text")

TERMS = ".trm"
POSTINGS = ".pst"
KEYS = ".key.col"
STORED = "._stored.col"
LENGTHS = {field: f"._{field}_len.col" for field in TEXT_FIELDS}

FIELD_NUMBERS = {"id": 0, "text": 1, "title": 2}
FIELD_TAGS = {field: number.to_bytes(2, "big") for field, number in FIELD_NUMBERS.items()}
"""A field's terms start with its tag in the file of terms."""

TERM_INFO = struct.Struct("!BfIBBfIIqiI")
"""Inlined?, occurrences, documents, least and greatest length, greatest count, first and last
document, and the offset, size and CRC of the postings. The CRC is ours; Whoosh stops before it."""

BLOCK_SIZE = struct.Struct("!i")
"""This starts a block of postings, and is negative for a term's last block."""

POSITION_COUNT = struct.Struct("!I")
"""This starts a posting's value. The pickled gaps between its positions follow."""

_CONTENTS_HEADER_BYTES = 14
"""These hold the sizes of numbers, a mark of byte order, and Whoosh's format and release."""

_TRUSTED_CLASSES = {
    ("whoosh.codec.whoosh3", "W3Codec"),
    ("whoosh.codec.whoosh3", "W3Segment"),
    ("__builtin__", "set"),
}


class _Unpickler(pickle.Unpickler):
    """Whoosh's format is made of pickles. This reads them without calling what they name."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _TRUSTED_CLASSES:
            raise pickle.UnpicklingError(f"{module}.{name} has no place in an index")
        return super().find_class(module, name)


def read_pickle(stream: Any) -> Any:
    return _Unpickler(stream).load()


def unpickle(content: bytes) -> Any:
    return _Unpickler(BytesIO(content)).load()


class MappedFile(library.StructFile):  # type: ignore[misc]
    """A file that outlives its deletion. `get` moves no cursor, so threads can share it."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            super().__init__(map_file(file))

    def get(self, position: int, length: int) -> bytes:
        content: bytes = self.file[position : position + length]
        return content

    def read_pickle(self) -> Any:
        return read_pickle(self.file)


def read_contents(folder: Path) -> list[Any]:
    """Return Whoosh's record of each segment."""
    # Whoosh's own reader would unpickle the schema of any file that claims an older version.
    with closing(MappedFile(folder / f"_{INDEX_NAME}_0.toc")) as file:
        file.seek(_CONTENTS_HEADER_BYTES)
        file.skip_string()  # This is the schema, and the generation and a spare number follow.
        file.read(8)
        records = list(file.read_pickle())
    for record in records:
        for name in map(record.make_filename, record.file_sizes):
            if Path(name).name != name:
                raise ValueError(f"{name} is outside {folder}")
    return records


def write_contents(folder: Path, segments: list[Any]) -> None:
    library.TOC(_schema(), segments, 0).write(library.FileStorage(str(folder)), INDEX_NAME)


def _schema() -> Any:
    fields, at_spaces = library.fields, library.analysis.SpaceSeparatedTokenizer()
    key = fields.COLUMN(library.columns.NumericColumn("q"))
    key.stored = True
    return fields.Schema(
        key=key,
        id=fields.ID(stored=True),
        title=fields.TEXT(analyzer=at_spaces),
        text=fields.TEXT(analyzer=at_spaces),
    )
