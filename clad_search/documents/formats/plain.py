"""The formats that are nearly plain: text, delimited tables and subtitles."""

import html
import io
import re
from collections.abc import Iterator
from pathlib import Path

from clad_search.documents.content import Content, join_split_words, load_text
from clad_search.documents.delimited import EXCEL_HINT, SAMPLE_LINES, find_delimiter, lenient_rows
from clad_search.documents.formats.header import pop_title, split_header
from clad_search.documents.formats.html_writer import MAX_SHOWN_CELLS, text_table
from clad_search.errors import UnreadableError

_MOST_LINES_IN_ROW = 1000
_TIMING = re.compile(r"\s*\d+:[\d:.,]+(?: *--?> *|(?<=\d\d\d),)\d+:\d|\d+:\d+:\d+\.\d+,\d+:\d")
_STYLING = re.compile(r"</?[a-zA-Z\d][^<>\n]*>|\{\\[^{}]*\}")
_DIALOGUE = re.compile(r"^Dialogue:(?:[^,\n]*,){9}(.*)", re.MULTILINE)
_BETWEEN_CUES = re.compile(r"WEBVTT|(?:NOTE|STYLE|REGION)\b")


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


def read_subtitles(path: Path) -> Content:
    """Read the words of SubRip, WebVTT, SubViewer or SubStation Alpha, without their timing."""
    source = load_text(path)
    spoken = [re.sub(r"\\[Nnh]", " ", line) for line in _DIALOGUE.findall(source)]
    lines = (html.unescape(_STYLING.sub("", line)).strip() for line in spoken or _cue_lines(source))
    kept = [""]
    for line in filter(None, lines):
        if line != kept[-1]:  # Rolling captions repeat each line in the next cue.
            kept.append(line)
    return Content("\n".join(kept))


def _cue_lines(source: str) -> list[str]:
    kept: list[str] = []
    for block in source.strip().split("\n\n"):
        lines = block.strip().split("\n")
        is_header = bool(_BETWEEN_CUES.match(lines[0]))
        for number, line in enumerate(lines):
            is_cue_id = number + 1 < len(lines) and _TIMING.match(lines[number + 1])
            if _TIMING.match(line):
                is_header = False
            elif not is_header and not (is_cue_id and (not number or line.strip().isdigit())):
                kept.append(line)
    return kept
