"""Word and PowerPoint.

They are read from their XML, because python-docx and python-pptx pass over text
boxes, footnotes, tracked insertions or SmartArt.
"""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from clad_search.documents.content import (
    Content,
    as_text,
    field_links,
    first_meaningful,
    present,
    split_keywords,
)
from clad_search.documents.formats.archive import (
    Archive,
    attribute,
    first_text,
    open_archive,
    resolve,
)
from clad_search.documents.formats.html import page_content
from clad_search.documents.formats.mail import mhtml_content
from clad_search.documents.formats.rtf import rtf_content
from clad_search.documents.formats.word_styles import WordStyles, outline_level
from clad_search.documents.formats.xml_text import XmlText, whole_number

_TITLE_PLACEHOLDERS = ("title", "ctrTitle")
_RUN_STYLES = {"b": "strong", "i": "em", "strike": "del", "dstrike": "del", "vertAlign": ""}
_RAISED = {"superscript": "sup", "subscript": "sub"}
_DEEPEST_ITEM = 8
_FIGURES = ("diagramData", "chart", "chartEx")
_MIME_HEADER = re.compile(rb"^MIME-Version:", re.IGNORECASE | re.MULTILINE)


class _Relation(NamedTuple):
    kind: str
    target: str


class _OfficeText(XmlText):
    text_tags = frozenset({"t", "strCache"})  # A chart keeps the names of its series in a cache.
    # A fallback repeats its alternative; the others are moved text, pronunciation, page numbers
    # and former formatting.
    skipped_tags = frozenset(
        {"Fallback", "moveFrom", "rt", "fld", "tabs", "tabLst", "rPrChange", "pPrChange"}
    )
    paragraph_tags = frozenset({"p", "v"})
    separators: ClassVar = {"br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
    table_tags: ClassVar = {"tbl": "table", "tr": "tr", "tc": "td"}

    def __init__(self) -> None:
        super().__init__()
        self.relations: Mapping[str, _Relation] = {}

    def closing(self, tag: str) -> None:
        if tag in ("r", "pPr", "p"):
            self.styles = []

    def link_to(self, attributes: Mapping[str, str]) -> str:
        relation = self.relations.get(attribute(attributes, "id"))
        return relation.target if relation and relation.kind == "hyperlink" else ""


class _SlideText(_OfficeText):
    def __init__(self) -> None:
        super().__init__()
        self.has_bullets = True
        """This tells whether the part's placeholders have bullets, as a slide's do."""
        self._placeholder: str | None = None

    def opened(self, tag: str, attributes: Mapping[str, str]) -> None:
        is_title = self._placeholder in _TITLE_PLACEHOLDERS
        if tag == "ph":
            self._placeholder = attributes.get("type", "body")
            if self._placeholder in _TITLE_PLACEHOLDERS and self.is_at_top():
                self.mark_title(levels_up=3)
        elif tag == "p":
            self.paragraph.level = 2 * is_title
            self.paragraph.depth = 0 if self._placeholder == "body" and self.has_bullets else None
        elif tag == "pPr" and "lvl" in attributes:
            self.paragraph.depth = whole_number(attributes["lvl"])
        elif tag in ("buChar", "buAutoNum"):
            self.paragraph.depth = self.paragraph.depth or 0
            self.paragraph.number = 0 if tag == "buAutoNum" else None
        elif tag == "buNone":
            self.paragraph.depth = None
        elif tag == "rPr":
            shift = attributes.get("baseline", "0")
            applies = {
                "strong": attributes.get("b") == "1",
                "em": attributes.get("i") == "1",
                "del": attributes.get("strike", "noStrike") != "noStrike",
                "sub" if shift.startswith("-") else "sup": shift not in ("0", "0%"),
            }
            self.styles = [style for style, is_on in applies.items() if is_on]
        elif tag == "hlinkClick" and (target := self.link_to(attributes)):
            self.mark_link(target, levels_up=2)

    def closing(self, tag: str) -> None:
        super().closing(tag)
        if tag in ("sp", "pic", "graphicFrame"):
            self._placeholder = None


class _WordText(_OfficeText):
    def __init__(self, archive: Archive, relations: Mapping[str, _Relation]) -> None:
        super().__init__()
        self.links = _targets(relations.values(), "hyperlink")
        self.field_codes: list[str] = []
        self._archive, self.relations = archive, relations
        parts = (_targets(relations.values(), kind) or [""] for kind in ("styles", "numbering"))
        self._word_styles = WordStyles(*(archive.tree(part[0]) for part in parts))
        self._in_field_code = False
        self._list, self._list_depth = "", 0

    def opened(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._in_field_code = tag == "instrText"
        if tag in _RUN_STYLES:
            value = attribute(attributes, "val")
            style = _RUN_STYLES[tag] or _RAISED.get(value)
            self.styles += [style] if style and value not in ("0", "false", "off") else []
        elif tag in ("pStyle", "outlineLvl", "numId", "ilvl"):
            self._format_paragraph(tag, attribute(attributes, "val"))
        elif tag == "gridSpan":
            self.page.span_cell(whole_number(attribute(attributes, "val"), 1))
        elif tag == "hyperlink" and (target := self.link_to(attributes)):
            self.mark_link(target)
        elif tag in ("fldSimple", "fldChar"):
            self.field_codes += "\n", attribute(attributes, "instr")
        elif tag == "altChunk":
            relation = self.relations.get(attribute(attributes, "id"))
            if relation and relation.target in self._archive:
                imported = _imported_content(self._archive, relation.target)
                self.title = self.title or (imported.title if self.is_at_top() else "")
                self.include(imported)
                self.links += imported.links

    def _format_paragraph(self, tag: str, value: str) -> None:
        if tag == "pStyle":
            self.paragraph.level = self._word_styles.level(value)
            self._list, self._list_depth = self._word_styles.lists.get(value, ("", 0))
            if self.paragraph.level == 1 and self.is_at_top():
                self.mark_title(levels_up=2)
        elif tag == "outlineLvl":
            self.paragraph.level = outline_level(value)
        elif tag == "numId":
            self._list = value
        else:
            self._list_depth = min(whole_number(value), _DEEPEST_ITEM)

    def closing(self, tag: str) -> None:
        self._in_field_code = False
        super().closing(tag)
        if tag == "pPr":
            if self._list not in ("", "0"):
                self.paragraph.depth = self._list_depth
                self.paragraph.number = self._word_styles.next_number(self._list, self._list_depth)
            self._list, self._list_depth = "", 0

    def data(self, text: str) -> None:
        if self._in_field_code:
            self.field_codes.append(text)
        super().data(text)


def read_docx(path: Path) -> Content:
    with open_archive(path) as archive:
        return with_properties(archive, _word_content(archive))


def _word_content(archive: Archive) -> Content:
    main = _main_part(archive)
    relations = _relations(archive, main)
    listener = _WordText(archive, relations)
    for part in [main, *_targets(relations.values(), "footnotes", "endnotes", *_FIGURES)]:
        if part in archive or part == main:
            listener.relations = _relations(archive, part)
            archive.stream(part, listener)
    content = listener.content()
    content.links = listener.links + field_links("".join(listener.field_codes))
    return content


def _imported_content(archive: Archive, part: str) -> Content:
    """Read a file that was put into a Word document whole, for Word to convert on opening."""
    data = archive.read(part)
    if data.startswith(b"PK\x03\x04"):
        return _word_content(archive.nested(data))
    if data.startswith(b"{\\rtf"):
        return rtf_content(data)
    if part.lower().endswith((".mht", ".mhtml")) or _MIME_HEADER.search(data[:500]):
        return mhtml_content(data)
    return Content(as_text(data)) if part.endswith(".txt") else page_content(as_text(data))


def read_pptx(path: Path) -> Content:
    listener = _SlideText()
    links = []
    with open_archive(path) as archive:
        main = _main_part(archive)
        parts = _relations(archive, main)
        for entry in archive.tree(main).iterfind("{*}sldIdLst/{*}sldId"):
            # A slide has two ids. The one in a namespace names its part.
            slide = next(parts[str(v)].target for k, v in entry.items() if str(k).endswith("}id"))
            own = _relations(archive, slide)
            relations = own.values()
            for part in [slide, *_targets(relations, *_FIGURES, "notesSlide")]:
                if part in archive:
                    listener.relations = own if part == slide else {}
                    listener.has_bullets = part == slide
                    archive.stream(part, listener)
            listener.pieces.append("\n")
            links += _targets(relations, "hyperlink")
        content = listener.content()
        content.links = links
        return with_properties(archive, content)


def with_properties(archive: Archive, content: Content) -> Content:
    """Give `content` the metadata of an Office file, and its title if there is no heading."""
    properties = archive.tree("docProps/core.xml")
    content.metadata = present(
        author=first_text(properties, "creator"),
        date=first_text(properties, "created"),
        tags=split_keywords(first_text(properties, "keywords")),
    )
    # The heading comes first: properties are inherited, unseen, from whichever file was copied.
    content.title = first_meaningful(content.title, first_text(properties, "title"))
    return content


def _main_part(archive: Archive) -> str:
    return _targets(_relations(archive, "").values(), "officeDocument")[0]


def _relations(archive: Archive, part: str) -> dict[str, _Relation]:
    found = {}
    listing = archive.tree(resolve(part, f"_rels/{part.rpartition('/')[2]}.rels"))
    for relation in listing.iter("{*}Relationship"):
        target = relation.get("Target", "")
        if relation.get("TargetMode") != "External":
            target = resolve(part, target)
        kind = relation.get("Type", "").rpartition("/")[2]
        found[relation.get("Id", "")] = _Relation(kind, target)
    return found


def _targets(relations: Collection[_Relation], *kinds: str) -> list[str]:
    return [relation.target for relation in relations if relation.kind in kinds]
