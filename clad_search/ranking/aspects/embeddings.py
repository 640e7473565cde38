"""Do source and target mean the same, by a sentence-embedding model?"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from clad_search.corpus.corpus import Corpus
from clad_search.corpus.embeddings import embedded
from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.query import NO_ROW, QueryVector
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.topk import largest
from clad_search.util.types import Array


class Embeddings(Aspect):
    """`lead` is the cosine above the last proposal's, so no score jumps at their edge."""

    pair_features = ("lead", "cosine")
    untrained: ClassVar[Mapping[str, float]] = {"lead": TUNING.embedding_weight}

    @classmethod
    def choose_options(cls, corpus: Corpus, labels: str | None) -> dict[str, Any] | None:
        return {"model": corpus.embedder} if corpus.embedder else None

    def relate(self, scorer: Scorer) -> Relation:
        own = self._vector(scorer.source)
        cosines = np.concatenate([stored @ own for stored in self._stored])
        cosines[self.corpus.deleted] = -1
        if scorer.source.row != NO_ROW:
            cosines[scorer.source.row] = -1
        best = largest(cosines, TUNING.embedding_proposals)
        floor = max(cosines[best].min(), 0)

        def measure(candidates: Array) -> Array:
            return np.stack([(cosines[candidates] - floor).clip(0), cosines[candidates]], axis=1)

        return Relation(best, measure)

    @cached_property
    def _stored(self) -> list[Array]:
        return [embedded(s.segment, self.options["model"]).embeddings for s in self.corpus.readers]

    def _vector(self, source: QueryVector) -> Array:
        if source.document is None:
            from clad_search.text.embedding import embedder

            return np.asarray(embedder(self.options["model"])([source.words])[0])
        segment, row = source.document
        return np.asarray(embedded(segment, self.options["model"]).embeddings[row])
