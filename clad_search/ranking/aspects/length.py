"""How long is the target, and is it as long as the source?"""

from functools import cached_property
from math import log
from typing import Any

import numpy as np

from clad_search.corpus.corpus import Corpus
from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.types import NO_ROWS, Array


class Length(Aspect):
    """Held to the lengths usual in training, or a taste for short texts puts an empty one first."""

    pair_features = ("source", "difference")
    target_features = ("target",)

    @classmethod
    def choose_options(cls, corpus: Corpus, labels: str | None) -> dict[str, Any] | None:
        lengths = corpus.lengths[corpus.live]
        lengths = lengths[lengths > 0]
        if not len(lengths):
            return None
        shortest, longest = np.percentile(lengths, TUNING.usual_length_percentiles).round().tolist()
        return {"shortest": shortest, "longest": longest}

    def relate(self, scorer: Scorer) -> Relation:
        def measure(candidates: Array) -> Array:
            features = np.empty((len(candidates), 2), np.float32)
            features[:, 0] = self._scale(scorer.source.length)
            features[:, 1] = np.abs(self._scaled[candidates] - features[:, 0])
            return features

        return Relation(NO_ROWS, measure)

    def targets(self) -> Array:
        return self._scaled[:, None]

    def _scale(self, length: int) -> float:
        usual = min(max(length, self.options["shortest"]), self.options["longest"])
        return log((1 + usual) / self.corpus.statistics.mean_length) / 2

    @cached_property
    def _scaled(self) -> Array:
        """`_scale` of every row. From a table, as each process on a large corpus waits for it."""
        usual = np.arange(self.options["longest"] + 1.0).clip(self.options["shortest"])
        table = (np.log((1 + usual) / self.corpus.statistics.mean_length) / 2).astype(np.float32)
        return self.corpus.column(
            lambda reader: table.take(reader.segment.tokens.lengths, mode="clip"), np.float32
        )
