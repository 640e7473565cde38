"""Do words that stand together in keywords or a passage stand together in the target?"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from clad_search.corpus.copies import shingles, term_pairs
from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.sorted_arrays import distinct, locate


class Phrase(Aspect):
    """The share of the query's adjacent pairs that the target has. 0 for a whole document."""

    pair_features = ("pairs",)
    untrained: ClassVar[Mapping[str, float]] = {"pairs": TUNING.phrase_weight}

    def relate(self, scorer: Scorer) -> Relation:
        if not scorer.source.keyword_share or len(scorer.source.body) < 2:
            return super().relate(scorer)
        wanted, shares = shingles(scorer.source.body), []
        for reader, row in map(self.corpus.at, scorer.nearest.tolist()):
            pairs = term_pairs(reader.segment.terms[reader.segment.tokens[row]])
            shares.append(len(distinct(pairs[locate(wanted, pairs)[1]])) / len(wanted))
        return Relation.sparse(
            scorer.nearest, np.array(shares)[:, None] * scorer.source.keyword_share
        )
