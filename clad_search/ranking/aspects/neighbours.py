"""What was chosen from documents like the source, and alongside the source?"""

import numpy as np

from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.sorted_arrays import locate
from clad_search.util.topk import largest
from clad_search.util.types import Array


class Neighbours(Aspect):
    pair_features = ("from_similar", "alongside")

    def relate(self, scorer: Scorer) -> Relation:
        nodes = self.clicks.nodes_of(scorer.nearest)
        known = (nodes >= 0).nonzero()[0][: TUNING.voters]
        closeness = scorer.similarity[scorer.nearest[known]] ** 4
        voters, weights = nodes[known], closeness / max(np.add.reduce(closeness), 1e-30)
        graph = self.clicks.graph
        if len(node := self.clicks.node(scorer.source.key)):
            inward = graph.sources[node.item()][: TUNING.voters]
            voters = np.concatenate([voters, inward])
            weights = np.concatenate([weights, [max(len(inward), 1) ** -0.5] * len(inward)])
        if not len(voters):
            return super().relate(scorer)
        edges, counts = self.clicks.leaving(voters, TUNING.votes_each)
        votes = (weights / np.sqrt(np.maximum(counts, 1))).repeat(counts) * graph.strengths[edges]
        rows = self.clicks.rows.take(graph.targets.values[edges])
        from_similar = sum(counts[: len(known)].tolist())

        def measure(candidates: Array) -> Array:
            indices, found = locate(candidates, rows)
            flat = 2 * indices
            flat[from_similar:] += 1
            sums = np.bincount(flat[found], votes[found], 2 * len(candidates))
            features: Array = np.log1p(30 * sums) / 2
            return features.reshape(-1, 2)

        return Relation(rows[largest(votes, TUNING.vote_proposals)], measure)
