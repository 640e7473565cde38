"""Recognising a document as a stored one under another id, and giving each its key."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from clad_search.corpus import copies
from clad_search.corpus.segment import Segment
from clad_search.indexing.stored import StoredDocuments
from clad_search.util.hashing import stable_hash
from clad_search.util.ragged import spans
from clad_search.util.sorted_arrays import among
from clad_search.util.types import Array, Rows

_MOST_COMPARED = 2000
"""Beyond this many vanished texts, a rename is recognised only if the text is unchanged."""
_MOST_FILE_NAMES_COMPARED = 300
_EDIT_OVERLAP = 0.5
"""A document that keeps its id and this much of its text is an edit, whatever copies it."""

Place: TypeAlias = tuple[Segment, int]
"""This is a document, as a segment and a row in it."""


class Identities:
    """Matches documents with the stored rows, each of which is matched once at most.

    Only the `vanished` rows can be matched by their text. `aliases` has the key of every id whose
    key is not simply its hash, and of the ids that share a key, the latest comes last.
    """

    def __init__(self, stored: StoredDocuments, aliases: Mapping[str, int], vanished: Rows) -> None:
        self._stored, self.aliases = stored, dict(aliases)
        self._latest_ids = {key: id for id, key in aliases.items()}
        self._given: set[int] = set()
        self._unmatched = set(vanished.tolist())
        self._by_text: dict[int, list[int]] = {}
        for row in vanished.tolist():
            self._by_text.setdefault(int(stored.fingerprints[row]), []).append(row)

    def match(self, documents: Sequence[Place], namesakes: Sequence[int]) -> list[int]:
        """Return the stored row that each document continues, or -1 if it is new.

        That is its namesake, the row with its id, unless either has the text of another.
        """
        rows, doubtful = list(namesakes), []
        for at, ((segment, local), row) in enumerate(zip(documents, namesakes, strict=True)):
            if row in self._unmatched and self._is_edit(segment, local, row):
                self._take(row)
            elif row < 0 or row in self._unmatched:
                doubtful.append(at)
        # An exact match goes first, so that a draft of the same text does not take its key.
        prints = {at: documents[at][0].fingerprints.item(documents[at][1]) for at in doubtful}
        for at in sorted(doubtful, key=lambda at: prints[at] not in self._by_text):
            former = self._claim(*documents[at])
            rows[at] = -1 if former is None else former
        for at in doubtful:
            if rows[at] < 0 and namesakes[at] in self._unmatched:
                self._take(namesakes[at])
                rows[at] = namesakes[at]
        return rows

    def keys(self, ids: Sequence[str], rows: Sequence[int]) -> list[int]:
        """Return the keys of documents that continue `rows`, and remember any former ids."""
        keys = [int(self._stored.keys[row]) if row >= 0 else 0 for row in rows]
        self._given.update(keys)
        for id, row, key in zip(ids, rows, keys, strict=True):
            if row >= 0 and (former := self._stored.id_at(row)) != id:
                self.remember(former, key)
        for at, id in enumerate(ids):
            if rows[at] < 0:
                key = self.aliases.get(id, stable_hash(id))
                # The document that once had this id may have gone on under another, with the key.
                while (
                    key in self._given
                    or key in self._keys_of_renamed
                    or self._latest_ids.get(key, id) != id
                ):
                    key = stable_hash(f"{id}\0{key}")
                self._given.add(key)
                keys[at] = key
            if keys[at] != stable_hash(id) or id in self.aliases:
                self.remember(id, keys[at])
        return keys

    def remember(self, id: str, key: int) -> None:
        if self.aliases.get(id) != key or self._latest_ids.get(key) != id:
            self.aliases.pop(id, None)
            self.aliases[id], self._latest_ids[key] = key, id

    def _is_edit(self, segment: Segment, local: int, row: int) -> bool:
        old, new = copies.shingles(self._stored.body_at(row)), copies.shingles(segment.body(local))
        return len(old) < copies.MIN_SHINGLES or copies.overlap(old, new) >= _EDIT_OVERLAP

    def _take(self, row: int) -> None:
        self._unmatched.remove(row)
        rows = self._by_text[fingerprint := int(self._stored.fingerprints[row])]
        rows.remove(row)
        if not rows:
            del self._by_text[fingerprint]

    def _claim(self, segment: Segment, local: int) -> int | None:
        """Return the vanished row that has this document's text, or nearly, and forget it."""
        fingerprint = int(segment.fingerprints[local])
        if fingerprint not in self._by_text and 0 < len(self._by_text) <= _MOST_COMPARED:
            alike = self._near_copies.of(copies.shingles(segment.body(local)))
            fingerprint = next((old for old in alike if old in self._by_text), fingerprint)
        rows = self._by_text.get(fingerprint)
        if not rows:
            return None
        name, compared = _file_name(segment.ids.text(local)), rows[:_MOST_FILE_NAMES_COMPARED]
        row = next((r for r in compared if _file_name(self._stored.id_at(r)) == name), rows[0])
        self._take(row)
        return row

    @cached_property
    def _keys_of_renamed(self) -> set[int]:
        keys = self._stored.keys
        is_aliased = among(keys, np.fromiter(self.aliases.values(), np.int64))
        return set(keys[self._stored.live & is_aliased].tolist())

    @cached_property
    def _near_copies(self) -> "_NearCopies":
        body = self._stored.body_at
        return _NearCopies({old: copies.shingles(body(r[0])) for old, r in self._by_text.items()})


class _NearCopies:
    """An inverted index of shingles, so that a new text is compared with all texts at once."""

    def __init__(self, shingles_by_fingerprint: dict[int, Array]) -> None:
        texts = list(shingles_by_fingerprint.values())
        self._fingerprints = np.array(list(shingles_by_fingerprint))
        self._sizes = np.array(list(map(len, texts)))
        shingles = np.concatenate(texts)
        order = shingles.argsort()
        self._shingles = shingles[order]
        self._texts = np.arange(len(texts), dtype=np.int32).repeat(self._sizes)[order]

    def of(self, shingles: Array) -> list[int]:
        """Return the fingerprints of the texts that overlap enough, the closest first."""
        starts = self._shingles.searchsorted(shingles)
        indices = spans(starts, self._shingles.searchsorted(shingles, "right") - starts)
        shared = np.bincount(self._texts[indices], minlength=len(self._sizes))
        overlaps = shared / np.maximum(self._sizes + len(shingles) - shared, 1)
        close = np.flatnonzero(overlaps >= copies.MIN_OVERLAP)
        close = close[np.argsort(-overlaps[close], kind="stable")]
        fingerprints: list[int] = self._fingerprints[close].tolist()
        return fingerprints


def _file_name(id: str) -> str:
    return id.rpartition("/")[2]
