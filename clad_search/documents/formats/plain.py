"""Plain text, and tables of delimited text."""

import io
from collections.abc import Iterator
from pathlib import Path

from clad_search.documents.content import Content, join_split_words, load_text
from clad_search.documents.delimited import EXCEL_HINT, SAMPLE_LINES, find_delimiter, lenient_rows
from clad_search.documents.formats.header import pop_title, split_header
from clad_search.documents.formats.html_writer import MAX_SHOWN_CELLS, text_table
from clad_search.errors import UnreadableError

_MOST_LINES_IN_ROW = 1000


def read_text(path: Path) -> Content:
    text = load_text(path)
    if text.startswith(("%PDF-", "%!PS", "{\\rtf")):
        raise UnreadableError("not plain text; give the file its proper extension")
    # Plain text has no markup, so its header stays searchable.
    metadata = split_header(text)[0]
    if text.startswith(("---", "+++")):
        from clad_search.documents.formats.front_matter import split_front_matter

        metadata = split_front_matter(text)[0]
    return Content(join_split_words(text), pop_title(metadata), metadata)


def read_table(path: Path) -> Content:
    text = load_text(path)
    lines = list(io.StringIO(text))
    delimiter = find_delimiter(lines[:SAMPLE_LINES])
    if EXCEL_HINT.match(text):
        del lines[0]

    def rows() -> Iterator[list[str]]:
        return (row for _, row in lenient_rows(enumerate(lines), delimiter, _MOST_LINES_IN_ROW))

    content = Content("\n".join("\t".join(filter(None, row)) for row in rows()))
    if 0 < text.count(delimiter) <= MAX_SHOWN_CELLS:
        content.html = text_table(rows())
    return content
