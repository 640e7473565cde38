"""Reading a sitemap, and finding the document at each of its addresses."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from clad_search.addresses.matching import Matcher, page_name
from clad_search.addresses.urls import is_web_address
from clad_search.errors import CladError
from clad_search.util.io import DECOMPRESSION_ERRORS, decode, decompressed

_MAX_BYTES = 50 << 20
"""This is the sitemap protocol's limit for one file."""


def read_sitemap(path: Path) -> list[str]:
    """Return the addresses of a sitemap in XML or text, or of the local files that it indexes."""
    is_index, urls = _read(path)
    if is_index:
        urls = [url for part in urls for url in _read(_local_file(path, part))[1]]
    if not urls:
        raise CladError(f"{path} lists no addresses. Give the sitemap.xml that the site publishes.")
    return list(dict.fromkeys(urls))


def site_of(urls: Sequence[str]) -> str:
    """Return the site's root: the listed page that all others are under, or else their host."""
    shortest = min(urls, key=len)
    root = shortest.removesuffix("index.html").rstrip("/") + "/"
    if len(urls) > 1 and all(f"{url}/".startswith(root) for url in urls):
        return root
    return urlsplit(shortest)._replace(path="/", query="", fragment="").geturl()


def match_sitemap(
    urls: Sequence[str], matcher: Matcher, slugs: Mapping[int, str]
) -> dict[int, str]:
    """Return addresses by key. `slugs` has the last part of each document's likeliest path.

    An address that leads nowhere goes to the document with its slug, if each is the only one left.
    """
    found: dict[int, str] = {}
    left = []
    for url in urls:
        if (key := matcher.key(url)) is None:
            left.append((page_name(url), url))
        else:
            found.setdefault(key, url)
    unplaced = {key: slug for key, slug in slugs.items() if key not in found}
    uses = Counter(unplaced.values()) + Counter(name for name, _ in left)
    by_name = dict(left)
    return found | {k: by_name[s] for k, s in unplaced.items() if s in by_name and uses[s] == 2}


def _read(path: Path) -> tuple[bool, list[str]]:
    """Return whether the file is an index of sitemaps, and its addresses."""
    from lxml import etree

    try:
        with path.open("rb") as file:
            data = decompressed(file).read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise CladError(f"{path} is over the 50 MB that a sitemap may have. Split it.")
        text = decode(data).strip()
        if not text.startswith("<"):
            return False, list(_addresses(text.splitlines()))
        parser = etree.XMLParser(resolve_entities=False, encoding="utf-8")
        root = etree.fromstring(text.encode(errors="replace"), parser)
    except (etree.XMLSyntaxError, *DECOMPRESSION_ERRORS) as error:
        raise CladError(f"{path} is not a valid sitemap ({error}). Generate it again.") from None
    except OSError as error:
        raise CladError(
            f"Cannot read the sitemap {path}: {error.strerror or error}. Build the site, or "
            "download its sitemap, and name that file."
        ) from None
    listed = [element.text or "" for element in root.iterfind("*/{*}loc")]
    return etree.QName(root).localname == "sitemapindex", list(_addresses(listed))


def _addresses(lines: Sequence[str]) -> Iterator[str]:
    for line in map(str.strip, lines):
        if is_web_address(line) and "[" not in line.partition("//")[2].partition("/")[0]:
            yield line


def _local_file(index: Path, url: str) -> Path:
    """Find a listed sitemap under the index's folder, by the longest ending of its path."""
    parts = [part for part in unquote(urlsplit(url).path).split("/") if part not in ("", "..")]
    endings = [index.parent.joinpath(*parts[start:]) for start in range(len(parts))]
    if found := next((path for path in endings if path != index and path.is_file()), None):
        return found
    raise CladError(f"{index} lists the sitemap {url}. Download that into the same folder.")
