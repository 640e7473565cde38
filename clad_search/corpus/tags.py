"""Metadata as hashed (key, value) pairs, for filters and for finding what documents share."""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from clad_search.util.hashing import stable_hash

FOLDER = "folder"
"""Every document with a `/` in its id has this key, unless its metadata gives it a value."""

_KEY_BITS = 43
"""A tag's top 20 bits come from its key, so that the tags of one key sort together.

Two keys may share those bits. Only a whole tag, or the stored metadata, tells them apart.
"""


def metadata_of(id: str, metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    folder = id.rpartition("/")[0]
    return {FOLDER: folder, **metadata} if folder else metadata


def pairs(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield (key, value) pairs. A list gives one for each item, and a nested table dotted keys."""
    for key, value in metadata.items():
        match value:
            case None:
                pass
            case str():
                if value:
                    yield f"{prefix}{key}", value
            case bool() | int() | float():
                yield f"{prefix}{key}", json.dumps(value)
            case Mapping():
                yield from pairs(value, f"{prefix}{key}.")
            case list() | tuple():
                for item in value:
                    yield from pairs({key: item}, prefix)
            case _:
                yield from pairs({key: as_json(value)}, prefix)


def as_json(value: Any) -> Any:
    """Convert a value that JSON lacks, such as a date, a set or a NumPy number."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    for method in ("tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


def key_range(key: str) -> tuple[int, int]:
    """Return the lowest and highest tag that `key` can have."""
    lowest = stable_hash(_casefolded(key)) >> _KEY_BITS << _KEY_BITS
    return lowest, lowest + (1 << _KEY_BITS) - 1


def is_same_key(one: str, other: str) -> bool:
    return one == other or _casefolded(one) == _casefolded(other)


def tag(key: str, value: str) -> int:
    return key_range(key)[0] | stable_hash(_casefolded(f"{key}\0{value.strip()}")) >> (
        63 - _KEY_BITS
    )


def _casefolded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
