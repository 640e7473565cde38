"""Do source and target share a tag, an author or a folder, and how rare is what they share?"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from clad_search.corpus import tags
from clad_search.corpus.corpus import Corpus
from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.graph import Clicks
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.sorted_arrays import locate
from clad_search.util.topk import largest
from clad_search.util.types import NO_ROWS, Array


class Metadata(Aspect):
    """One feature for each key, so that training finds out which keys matter."""

    def __init__(self, corpus: Corpus, clicks: Clicks, options: Mapping[str, Any]) -> None:
        super().__init__(corpus, clicks, options)
        self.pair_features = options["keys"]
        self._ranges = [tags.key_range(key) for key in self.pair_features]

    @classmethod
    def choose_options(cls, corpus: Corpus, labels: str | None) -> dict[str, Any] | None:
        """The keys whose values most often divide the documents into groups."""
        rows = corpus.live.nonzero()[0]
        rows = rows[corpus.keys[rows].argsort()[: TUNING.metadata_sample]]
        seen: Counter[tuple[str, str]] = Counter()
        for reader, row in map(corpus.at, rows.tolist()):
            document = reader.segment.ids.text(row), reader.segment.detail(row).get("metadata", {})
            seen.update(set(tags.pairs(tags.metadata_of(*document))))
        grouped: Counter[str] = Counter()
        for (key, _), count in seen.items():
            if 1 < count < len(rows) and key.casefold() != (labels or "").casefold():
                grouped[key] += count
        keys = sorted(grouped, key=lambda key: (-grouped[key], key))[: TUNING.most_metadata_keys]
        return {"keys": keys} if keys else None

    def relate(self, scorer: Scorer) -> Relation:
        if scorer.source.document is None:
            return super().relate(scorer)
        segment, row = scorer.source.document
        own = segment.tags[row]
        groups = [
            (column, self.corpus.rows_tagged(tag), self.corpus.tag_counts(tag))
            for column, (lowest, highest) in enumerate(self._ranges)
            for tag in own[(own >= lowest) & (own <= highest)][: TUNING.most_metadata_values]
        ]

        def measure(candidates: Array) -> Array:
            features = np.zeros((len(candidates), len(self._ranges)), np.float32)
            for column, rows, (count, total) in groups:
                rarity = 1 - np.log1p(count) / np.log(total + 2)
                features[:, column] += rarity * locate(rows, candidates)[1]
            return np.sqrt(features)

        best = [
            rows[largest(scorer.similarity[rows], TUNING.metadata_proposals)]
            for _, rows, _ in groups
        ]
        return Relation(np.concatenate([NO_ROWS, *best]), measure)
