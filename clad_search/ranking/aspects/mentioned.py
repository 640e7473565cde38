"""Does the target name the source, and how many documents name the target?"""

import numpy as np

from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.topk import largest
from clad_search.util.types import Array


class Mentioned(Aspect):
    """A recently added document gets these features at the next refresh of the statistics."""

    pair_features = ("names_source", "strength")
    target_features = ("fame",)

    def relate(self, scorer: Scorer) -> Relation:
        statistics, row = self.corpus.statistics, scorer.source.row
        if not 0 <= row < statistics.rows:
            return super().relate(scorer)
        span = statistics.mentioned_by.span(row)
        rows = statistics.mentioned_by.values[span]
        if not len(rows):
            return super().relate(scorer)
        features = np.empty((len(rows), 2), np.float32)
        features[:, 1] = statistics.mentioned_strengths[span]
        features[:, 0] = features[:, 1] > 0
        best = rows
        if len(rows) > TUNING.mentioned_proposals:
            promise = features[:, 1] * scorer.similarity[rows]
            best = rows[largest(promise, TUNING.mentioned_proposals)]
        return Relation(best, Relation.distinct(rows, features).measure)

    def targets(self) -> Array:
        fame = np.zeros((self.corpus.rows, 1), np.float32)
        counts = self.corpus.mention_counts()
        named = counts.nonzero()[0]
        fame[named, 0] = np.log1p(counts[named]) / 3
        return fame
