"""The untrained similarities again, in shapes that let their effect bend and interact."""

import numpy as np

from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.types import Array

_BY_RANK = np.append(np.arange(1, TUNING.nearest + 2) ** -0.5, 0).astype(np.float32)
"""The last is for a row that shares no term."""


class Similarity(Aspect):
    pair_features = ("near", "terms", "root", "relative", "rank", "context")

    def relate(self, scorer: Scorer) -> Relation:
        best_first = scorer.similarity[scorer.nearest]

        def measure(candidates: Array) -> Array:
            terms = scorer.similarity[candidates]
            features = np.empty((len(candidates), 6), np.float32)
            features[:, 0] = 1
            features[:, 1] = terms
            features[:, 2] = np.sqrt(terms)
            features[:, 3] = terms / best_first[0] if len(best_first) else 0
            ranks = (-best_first).searchsorted(-terms)
            ranks[terms <= 0] = -1
            features[:, 4] = _BY_RANK[ranks]
            features[:, 5] = scorer.context_similarity(candidates)
            return features

        return Relation(scorer.nearest, measure)
