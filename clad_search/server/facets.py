"""Counting a search's matches by folder and by tag, for the reader to narrow it with."""

from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from clad_search.corpus import tags
from clad_search.corpus.corpus import Corpus
from clad_search.search.metadata import values_at, with_key
from clad_search.util.types import Mask

TAG_KEYS = ("tags", "tag", "categories", "category", "keywords", "taxonomies.tags")
_MOST_VALUES = 12


class Facets:
    """Reads the same hashed metadata as `where` does, so each count is what its filter finds."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    def common_tags(self, matching: Mask) -> list[dict[str, Any]]:
        """Return the commonest tags among the matching rows."""
        found = []
        for key in TAG_KEYS:
            counted = self._counted(key, matching)
            spelt = ((count, key, self._spelling(key, tag, row)) for tag, row, count in counted)
            found += list(islice((each for each in spelt if each[2]), _MOST_VALUES))
        return [
            {"key": key, "value": value, "count": count}
            for count, key, value in sorted(found, key=lambda each: -each[0])[:_MOST_VALUES]
        ]

    def folders(self, matching: Mask, within: str = "") -> list[dict[str, Any]]:
        """Return the fullest folders one level under `within`, each counted with all below it.

        A folder that holds every match narrows nothing, so its own folders take its place.
        """
        paths = [
            (self._folders[tag].split("/"), count)
            for tag, _, count in self._counted(tags.FOLDER, matching)
            if tag in self._folders
        ]
        total = np.count_nonzero(matching)
        depth = len(within.split("/")) if within else 0
        while True:
            depth += 1
            counts: Counter[str] = Counter()
            for parts, count in paths:
                if len(parts) >= depth:
                    counts["/".join(parts[:depth])] += count
            if list(counts.values()) != [total]:
                fullest = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
                return [{"value": value, "count": n} for value, n in fullest[:_MOST_VALUES]]

    @cached_property
    def _folders(self) -> dict[int, str]:
        counted = self._counted(tags.FOLDER, self._corpus.live)
        spelt = ((tag, self._spelling(tags.FOLDER, tag, row)) for tag, row, _ in counted)
        return {tag: folder for tag, folder in spelt if folder}

    def _counted(self, key: str, matching: Mask) -> list[tuple[int, int, int]]:
        """Return each of the key's tags with a row that has it and a count, the commonest first."""
        rows, values = with_key(self._corpus, key)
        kept = matching[rows]
        found, firsts, counts = np.unique(values[kept], return_index=True, return_counts=True)
        columns = found.tolist(), rows[kept][firsts].tolist(), counts.tolist()
        return sorted(zip(*columns, strict=True), key=lambda each: -each[2])

    def _spelling(self, key: str, tag: int, row: int) -> str | None:
        """Return the value, or None if the tag is that of another key with the same short hash."""
        reader, local = self._corpus.at(row)
        return values_at(reader.segment, local, key).get(tag)
