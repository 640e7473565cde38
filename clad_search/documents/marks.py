"""The metadata by which authors keep a page off their site, or out of its searches.

Keys and values are in lower case, and nested keys are dotted.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Marks: TypeAlias = Mapping[str, Sequence[str]]

# Beside YAML's and databases' spellings, these are what spreadsheets write in other languages.
YES = (
    *("true", "yes", "on", "t", "y", "1", "1.0", "-1", "x", "✓", "checked", "ja", "oui", "sí"),
    *("si", "sim", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина"),
)
NO = (
    *("false", "no", "off", "f", "n", "0", "0.0", "nein", "non", "nee", "não"),
    *("falsch", "faux", "falso", "onwaar", "ложь"),
)

HIDING: dict[str, Marks] = {
    "draft": {
        **dict.fromkeys(["draft", "is_draft", "isdraft"], YES),
        **dict.fromkeys(["published", "publish", "is_published", "ispublished"], NO),
        # `status: draft` is not here, since published proposals say that of themselves too.
        "post_status": ("draft", "auto-draft", "pending", "future", "trash"),
        "post_type": ("revision",),
    },
    "private": {
        **dict.fromkeys(["private", "is_private", "hidden", "is_hidden", "unlisted"], YES),
        **dict.fromkeys(["post_status", "visibility"], ("private", "hidden")),
    },
    "not rendered": {
        "headless": YES,
        "render": NO,
        **dict.fromkeys(["build.render", "_build.render"], ("never", "link", *NO)),
    },
}
"""These are filed by the reason that `index` gives."""
PASSWORD_KEY = "post_password"
"""Any value at all hides the page."""

NO_SEARCH: Marks = {
    **dict.fromkeys(["noindex", "nosearch", "no-search", "no_search", "searchhidden"], YES),
    **dict.fromkeys(["search.exclude", "search_exclude", "exclude_search", "excludesearch"], YES),
    **dict.fromkeys(["search", "searchable", "in_search_index", "pagefind"], NO),
    **dict.fromkeys(["build.list", "_build.list"], ("never", *NO)),
    "robots": (
        "none",
        *(f"noindex{rest}" for rest in ("", ",follow", ", follow", ",nofollow", ", nofollow")),
    ),
}

PUBLISH_KEYS = ("publishdate", "publish_date")
EXPIRY_KEYS = ("expirydate", "unpublishdate")
DATE_KEYS = ("pubdate", "published", "date")
"""These schedule a page only in the project of a generator that holds back future dates."""

KEYS = {*PUBLISH_KEYS, *EXPIRY_KEYS, *DATE_KEYS}.union(NO_SEARCH, *HIDING.values())


def with_flags(fields: Mapping[str, Any]) -> dict[str, Any]:
    """In reStructuredText and AsciiDoc, a field such as `:draft:` says yes by being there."""
    flags = (key for marks in (NO_SEARCH, *HIDING.values()) for key in marks if marks[key] is YES)
    return {**fields, **{key: True for key in flags if fields.get(key) == ""}}
