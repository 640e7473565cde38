"""Is the target in the source's folder, or under one of its tags, and does that mean much?"""

from collections.abc import Mapping
from math import log1p, sqrt
from typing import Any, ClassVar

import numpy as np

from clad_search.corpus import tags
from clad_search.corpus.corpus import Corpus
from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.graph import Clicks
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.sorted_arrays import distinct, locate
from clad_search.util.topk import largest

KEYS = (tags.FOLDER, "tags", "keywords", "categories", "category", "series")


class Groups(Aspect):
    """A group counts by its rarity, and by the share of the source's nearest documents in it.

    A folder for each subject therefore counts for much, and one for each year for little.
    """

    pair_features = ("shared",)
    untrained: ClassVar[Mapping[str, float]] = {"shared": TUNING.group_weight}

    def __init__(self, corpus: Corpus, clicks: Clicks, options: Mapping[str, Any]) -> None:
        super().__init__(corpus, clicks, options)
        self._ranges = [tags.key_range(key) for key in options["keys"]]

    @classmethod
    def choose_options(cls, corpus: Corpus, labels: str | None) -> dict[str, Any] | None:
        """Labels count as they do untrained. Whatever predicts them uses `Model.blind_to`."""
        return {"keys": list(KEYS)}

    def relate(self, scorer: Scorer) -> Relation:
        document, groups = scorer.source.document, []
        own = document[0].tags[document[1]].tolist() if document else []
        own = [tag for tag in own if any(low <= tag <= high for low, high in self._ranges)]
        for tag in own[: TUNING.most_groups]:
            rows, (count, total) = self.corpus.rows_tagged(tag), self.corpus.tag_counts(tag)
            rarity = max(1 - log1p(count) / log1p(total), 0)
            nearby = np.count_nonzero(locate(rows, scorer.nearest[: TUNING.group_neighbours])[1])
            if weight := sqrt(rarity) * nearby / TUNING.group_neighbours:
                groups.append((rows, weight))
        if not groups:
            return super().relate(scorer)
        best = [
            rows[largest(scorer.similarity[rows], TUNING.group_proposals)] for rows, _ in groups
        ]
        proposed = distinct(np.concatenate([scorer.nearest, *best]))
        shared = np.max([weight * locate(rows, proposed)[1] for rows, weight in groups], axis=0)
        return Relation.distinct(proposed, shared[:, None])
