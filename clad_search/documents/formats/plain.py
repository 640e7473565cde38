"""Plain text, and tables of delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from clad_search.documents.content import Content, join_split_words, load_text
from clad_search.documents.formats.header import pop_title, split_header
from clad_search.documents.formats.html_writer import MAX_SHOWN_CELLS, text_table
from clad_search.errors import UnreadableError

_EXCEL_HINT = re.compile(r"\Asep=(.)\n")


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
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    try:
        delimiter = hint[1] if hint else csv.Sniffer().sniff(text[:2000], "\t;,|").delimiter
        lines = ("\t".join(filter(None, map(str.strip, row))) for row in _rows(text, delimiter))
        content = Content("\n".join(filter(None, lines)))
        if text.count(delimiter) <= MAX_SHOWN_CELLS:
            content.html = text_table(filter(any, _rows(text, delimiter)))
        return content
    except csv.Error:  # With one column or a huge cell, the words are all still there.
        return Content(text)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
