"""Where a corpus's documents are published."""

import re
from dataclasses import dataclass
from typing import TypeGuard

from clad_search.util.ragged import Ragged

_WEB_ADDRESS = re.compile(r"https?://|/(?![/\\\t\n\r])", re.IGNORECASE)
_SUFFIX = re.compile(r"(?<=[^/])\.[a-z][a-z0-9]{1,7}$", re.IGNORECASE)
_INDEX_PAGE = re.compile(r"(?:^|(?<=/))(?:_?index|readme)/$", re.IGNORECASE)
_DOWNLOAD = re.compile(
    r"\.(?:pdf|epub|rtf|[ct]sv|(?:doc|dot|ppt|pps|pot|xls|xlt)[xmb]?|o[dt][tpsg])$", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Urls:
    """The first three tables have a text for each row of the corpus, which may be empty."""

    own: Ragged
    """This is the address to link to."""
    others: Ragged
    """These addresses, one a line, also lead to the document."""
    redirects: Ragged
    """This is where the document sends its readers, as written."""
    sitemap: Ragged
    """These are the sitemap's addresses, which are kept because a site's build may delete it."""
    site: str
    """This is the address of the site's root, with its final slash, or else empty."""


def is_web_address(value: object) -> TypeGuard[str]:
    """Tell an http(s) URL, or a path from a site's root, from anything else, such as a script."""
    return isinstance(value, str) and _WEB_ADDRESS.match(value) is not None


def is_download(id: str) -> bool:
    """Tell whether a site would serve this file as it is, and make no page of it."""
    return _DOWNLOAD.search(id) is not None


def path_fields(id: str) -> dict[str, str]:
    """For `notes/moss.md`, return that as `id`, `notes/moss` as `stem`, `notes/moss/` as `page`."""
    id = id.lstrip("/")
    stem = _SUFFIX.sub("", id)
    return {"id": id, "stem": stem, "page": _INDEX_PAGE.sub("", stem.rstrip("/") + "/")}
