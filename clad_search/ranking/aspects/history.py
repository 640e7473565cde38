"""What did readers of this very source choose, and did the target's readers choose the source?"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.graph import CLICKS, lift
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING


class History(Aspect):
    """`favourite` is near 0 until a target has tens of clicks, and most of the source's."""

    pair_features = ("clicks", "share", "lift", "back", "favourite")
    untrained: ClassVar[Mapping[str, float]] = {
        "clicks": TUNING.history_weight,
        "share": TUNING.history_weight,
        "lift": TUNING.history_weight,
        "favourite": TUNING.history_favourite_weight,
    }

    def relate(self, scorer: Scorer) -> Relation:
        graph, node = self.clicks.graph, self.clicks.node(scorer.source.key)
        if not len(node):
            return super().relate(scorer)
        out, _ = self.clicks.leaving(node, TUNING.most_judged_targets)
        back, _ = self.clicks.arriving(node, TUNING.most_judged_targets // 4)
        counts = graph.tallies[out, CLICKS]
        features = np.zeros((len(out) + len(back), 5), np.float32)
        features[: len(out), 0] = np.log1p(counts)
        features[: len(out), 1] = np.sqrt(counts / (counts.sum() + 3))
        features[: len(out), 2] = lift(graph.tallies[out])
        features[len(out) :, 3] = np.log1p(graph.source_strengths[back])
        features[: len(out), 4] = (counts / (counts.sum() + TUNING.sure_clicks)) ** 2
        nodes = np.concatenate([graph.targets.values[out], graph.sources.values[back]])
        return Relation.sparse(self.clicks.rows[nodes], features)
