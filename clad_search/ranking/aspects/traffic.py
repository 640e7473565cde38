"""Do this source's readers go on to the target more than the site's layout explains?"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.graph import CLICKS
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING


class Traffic(Aspect):
    """A pair that is surely related gains about the usual lead of a good result over a poor one.

    The weight is set and not fitted: traffic predicts itself so well that it would drown the text.
    """

    pair_features = ("related",)
    untrained: ClassVar[Mapping[str, float]] = {"related": TUNING.traffic_weight}

    def relate(self, scorer: Scorer) -> Relation:
        steps = self.clicks.traffic
        if steps is None or not len(node := steps.node(scorer.source.key)):
            return super().relate(scorer)
        edges, _ = steps.leaving(node, TUNING.most_traffic_targets)
        weights = steps.graph.tallies[edges, CLICKS, None]
        rows = steps.rows[steps.graph.targets.values[edges]]
        # A weight below 1 is a chance, and even a small one is far above a random pair's. But
        # what is left of the layout is mostly on other subjects, so those get half the benefit.
        nearness = 0.5 + scorer.context_similarity(rows.clip(0)).clip(0, 0.5)[:, None]
        gains = np.where(weights > 1, weights, np.cbrt(weights) * nearness)
        return Relation.distinct(rows, self.options["lead"] * gains)
