"""Does either page link to the other, and do other pages link to both?"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from clad_search.corpus.corpus import Corpus
from clad_search.ranking.aspects.base import Aspect, Relation
from clad_search.ranking.scorer import Scorer
from clad_search.ranking.tuning import TUNING
from clad_search.util.ragged import Ragged, spans
from clad_search.util.topk import largest
from clad_search.util.types import Array, Rows


class Linked(Aspect):
    """A link counts for 1 / sqrt(out-degree * in-degree), so a menu's links count for little."""

    pair_features = ("to", "from", "cocited")
    untrained: ClassVar[Mapping[str, float]] = {
        "to": TUNING.link_weight,
        "from": TUNING.link_weight,
        "cocited": TUNING.cocitation_weight,
    }

    @classmethod
    def choose_options(cls, corpus: Corpus, labels: str | None) -> dict[str, Any] | None:
        return {} if corpus.links else None

    def relate(self, scorer: Scorer) -> Relation:
        links, row = self.corpus.links, scorer.source.row
        if links is None or not 0 <= row < len(links.outgoing):
            return super().relate(scorer)
        targets, citing = links.outgoing[row], links.incoming[row]
        if not len(targets) and not len(citing):
            return super().relate(scorer)
        out_degrees = _degrees(links.outgoing, citing)
        focused = largest(-out_degrees, TUNING.citing_pages, above=-TUNING.longest_citing_page)
        counts = out_degrees[focused]
        siblings = links.outgoing.values[spans(links.outgoing.starts[citing[focused]], counts)]

        rows = np.concatenate([targets, citing, siblings], dtype=np.int64)
        strengths = [
            len(targets) * _degrees(links.incoming, targets),
            len(citing) * out_degrees,
            len(citing) * _degrees(links.incoming, siblings) * (counts - 1).clip(1).repeat(counts),
        ]
        values = np.zeros((len(rows), 3), np.float32)
        features = np.arange(3).repeat(list(map(len, strengths)))
        values[np.arange(len(rows)), features] = np.concatenate(strengths) ** -0.5
        proposed = rows[largest(values.sum(axis=1), TUNING.link_proposals)]
        return Relation(proposed, Relation.sparse(rows, values).measure)


def _degrees(table: Ragged, rows: Rows) -> Array:
    degrees: Array = table.starts[rows + 1] - table.starts[rows]
    return degrees
