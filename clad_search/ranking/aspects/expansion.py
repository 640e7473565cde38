"""Is the target about what the source's nearest documents are about?"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING


class Expansion(Aspect):
    """Pseudo-relevance feedback in the space of contexts. A long source needs none."""

    pair_features = ("of_short",)
    untrained: ClassVar[Mapping[str, float]] = {"of_short": TUNING.expansion_weight}

    def relate(self, scorer: Scorer) -> Relation:
        source = scorer.source
        if source.is_keywords or not len(scorer.nearest):
            return super().relate(scorer)
        contexts = scorer.contexts_at(scorer.nearest)
        weight = source.shortness * (1 - source.keyword_share) / TUNING.feedback_rows
        # All other rows get 0, so these must not get less.
        cosines = np.maximum(contexts @ np.add.reduce(contexts[: TUNING.feedback_rows]), 0)
        return Relation.distinct(scorer.nearest, weight * cosines[:, None])
