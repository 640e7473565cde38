"""Rich Text Format.

This is read here because striprtf drops text boxes and footnotes, loses the text between links that
Word did not write, and takes time in the square of their number.
"""

import codecs
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from clad_search.documents.content import Content, as_text, field_links, first_meaningful

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|\\'(?P<hex>[0-9a-fA-F]{2})"
    rb"|\\(?P<symbol>.)|(?P<text>[^\\{}\r\n]+)"
    # A star hides only a group that it opens, and not if a style or a field's result follows it.
    rb"|(?P<brace>\{(?P<star>\s*\\\*(?!\s*\\(?:[cdt]?s|fldrslt)(?![a-zA-Z])))?|\})",
    re.DOTALL,
)
_CHARACTERS = {
    **dict.fromkeys(["par", "line", "row", "nestrow", "\n", "\r"], "\n"),
    **dict.fromkeys(["sect", "page", "column"], "\n\n"),
    **dict.fromkeys(["tab", "cell", "nestcell"], "\t"),
    **dict.fromkeys(["emspace", "enspace", "qmspace", "~"], " "),
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "_": "-",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
}
_SKIPPED = re.compile(
    "colortbl|stylesheet|info|pict|objdata|(?:header|footer)[lrf]?|list(?:text|table)|pntext|sp"
    "|list(?:override|picture)table|revtbl|filetbl|shprslt|nonshppict|xe|tc|annotation|NeXTGraphic"
)
# Where the text of these groups goes. Text boxes are within groups that may otherwise be skipped.
_DESTINATIONS = {
    **dict.fromkeys(["shptxt", "dptxbxtext", "footnote"], "notes"),
    "title": "title",
    "fldinst": "fields",
    "fonttbl": "fonts",
    "upr": "",
    "ud": "body",
}
_DOCUMENT_CODE_PAGES = {"mac": 10000, "pc": 437, "pca": 850}
_FONT_CODE_PAGES = {
    0: 1252,
    77: 10000,
    78: 932,
    79: 949,
    80: 936,
    81: 950,
    84: 10006,
    88: 10029,
    89: 10007,
    128: 932,
    129: 949,
    130: 1361,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
    254: 437,
    255: 850,
}
_CODECS = {
    10000: "mac-roman",
    10006: "mac-greek",
    10007: "mac-cyrillic",
    10029: "mac-latin2",
    65001: "utf-8",
}


@dataclass(slots=True)
class _Group:
    """The state that a closing brace restores."""

    destination: str = "body"
    """The name of the output that text goes to, or "" if it is skipped."""
    font: int | None = None
    fallback_length: int = 1
    """The number of characters that follow each Unicode character, for the sake of old readers."""
    deleted: bool = False


def read_rtf(path: Path) -> Content:
    return rtf_content(path.read_bytes())


def rtf_content(data: bytes) -> Content:
    if not data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf"):
        text = as_text(data)  # Word opens plain text under this extension, too.
        return rtf_content(text.encode()) if text.startswith("{\\rtf") else Content(text)
    reader = _Reader(data[data.index(b"{") :])
    reader.run()
    return Content(
        text=f"{reader.text('body')}\n{reader.text('notes')}",
        title=first_meaningful(reader.text("title")),
        links=field_links(reader.text("fields")),
    )


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        # Some programs write UTF-8 unescaped, whatever code page they declare.
        self._is_utf8 = data.decode("utf-8", "ignore").encode() == data
        self._outputs: dict[str, list[str]] = defaultdict(list)
        self._group = _Group()
        self._stack: list[_Group] = []
        self._code_page = 1252
        self._font_code_pages: dict[int | None, int] = {}
        self._default_font: int | None = None
        self._bytes = bytearray()  # A character of two bytes may span two tokens.
        self._to_skip = 0

    def text(self, destination: str) -> str:
        # Characters beyond the first 65,536 arrive as two halves.
        halves = "".join(self._outputs[destination])
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def run(self) -> None:
        position = 0
        while token := _TOKEN.search(self._data, position):
            position = token.end()
            word, number, hex, symbol, text, brace, star = token.groups()
            if word == b"bin":
                position += max(int(number or 0), 0)
            elif word:
                self._control(word.decode(), int(number) if number else None)
            elif brace:
                self._brace(opens=brace != b"}")
                if star:
                    self._group.destination = ""
            elif hex:
                self._add_bytes(bytes([int(hex, 16)]))
            elif text and self._is_utf8 and not text.isascii():
                skipped, self._to_skip = self._to_skip, 0
                self._add(text.decode("utf-8", "replace")[skipped:])
            elif text or symbol in b"\\{}":
                self._add_bytes(text or symbol)
            else:
                self._control(symbol.decode("latin-1"), None)
        self._add("")

    def _brace(self, opens: bool) -> None:
        self._add("")
        self._to_skip = 0
        if opens:
            self._stack.append(self._group)
            self._group = replace(self._group)
        elif self._stack:
            self._group = self._stack.pop()

    def _control(self, word: str, number: int | None) -> None:
        self._add(_CHARACTERS.get(word, ""))
        self._to_skip = 0
        group = self._group
        if word == "u" and number is not None:
            self._add(chr(number if 0 <= number <= 0x10FFFF else number & 0xFFFF))
            self._to_skip = group.fallback_length
        elif word == "uc":
            group.fallback_length = max(number or 0, 0)
        elif word == "f":
            group.font = number
        elif word == "plain":
            group.font, group.deleted = self._default_font, False
        elif word == "deff":
            group.font = self._default_font = number
        elif word == "deleted":
            group.deleted = number != 0
        elif word == "fcharset" and number in _FONT_CODE_PAGES:
            self._font_code_pages[group.font] = _FONT_CODE_PAGES[number]
        elif word == "cpg" and number:
            self._font_code_pages[group.font] = number
        elif word == "ansicpg" or word in _DOCUMENT_CODE_PAGES:
            self._code_page = _DOCUMENT_CODE_PAGES.get(word, number or 1252)
        elif word in _DESTINATIONS:
            group.destination = _DESTINATIONS[word]
            if group.destination != "body":
                self._add("\n")
        elif _SKIPPED.fullmatch(word):
            group.destination = ""

    def _add_bytes(self, data: bytes) -> None:
        if self._group.destination:
            self._bytes += data[self._to_skip :]
        self._to_skip = max(self._to_skip - len(data), 0)

    def _add(self, text: str) -> None:
        """Add any pending bytes, and then `text`, to the current destination."""
        if self._bytes:
            text = self._bytes.decode(self._codec(), "replace") + text
            self._bytes.clear()
        if text and not self._group.deleted:
            self._outputs[self._group.destination].append(text)

    def _codec(self) -> str:
        number = self._font_code_pages.get(self._group.font, self._code_page)
        if self._code_page == 65001 and number == 1252:
            return "utf-8"
        try:
            return codecs.lookup(_CODECS.get(number, f"cp{number}")).name
        except LookupError:
            return "cp1252"
