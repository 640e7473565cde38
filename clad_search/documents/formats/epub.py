"""EPUB: the chapters in reading order."""

from pathlib import Path
from urllib.parse import unquote

from clad_search.documents.content import Content, as_text, first_meaningful, joined, present
from clad_search.documents.formats.archive import first_text, open_archive, resolve, texts
from clad_search.documents.formats.html_structure import formatted_content
from clad_search.documents.formats.html_text import parse
from clad_search.documents.structure import Anchors
from clad_search.errors import UnreadableError


def read_epub(path: Path) -> Content:
    with open_archive(path) as archive:
        container = archive.tree("META-INF/container.xml")
        package_name = next(container.iter("{*}rootfile")).get("full-path", "")
        package = archive.tree(package_name)
        parts = {
            item.get("id"): resolve(package_name, unquote(item.get("href", "")))
            for item in package.iter("{*}item")
            if "nav" not in item.get("properties", "").split()
            and "html" in item.get("media-type", "html")
        }
        spine = (parts.get(entry.get("idref"), "") for entry in package.iter("{*}itemref"))
        names = [name for name in dict.fromkeys(spine) if name in archive]
        # Books that are free to read list their obfuscated fonts here too.
        ciphers = archive.tree("META-INF/encryption.xml").iter("{*}CipherReference")
        if {unquote(cipher.get("URI", "")) for cipher in ciphers}.intersection(names):
            raise UnreadableError("encrypted (DRM)")
        anchors = Anchors()
        chapters = (parse(as_text(archive.read(name))) for name in names)
        book = joined(formatted_content(chapter, anchors, _within_book) for chapter in chapters)
    book.title = first_meaningful(*texts(package, "title"))
    book.metadata = present(
        author=", ".join(texts(package, "creator")),
        date=first_text(package, "date"),
        tags=texts(package, "subject"),
    )
    return book


def _within_book(href: str) -> str:
    """The chapters become one page, so a link to another keeps only its fragment."""
    return href if "://" in href else "#" + href.partition("#")[2]
