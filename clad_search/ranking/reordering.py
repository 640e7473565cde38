"""One of the paper's measures as part of a model. It reorders a source's best rows."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from clad_search.corpus.corpus import Corpus
from clad_search.ranking.query import QueryVector
from clad_search.ranking.tuning import TUNING
from clad_search.util.linalg import unit_rows
from clad_search.util.sorted_arrays import values_at
from clad_search.util.topk import largest
from clad_search.util.types import NO_ROWS, Array, Sparse

if TYPE_CHECKING:
    # Imported late everywhere: it loads SciPy, which an update with nothing to do never needs.
    from clad_search.ranking.paper import Projected, Regional, Weighted


@dataclass(frozen=True, eq=False)
class Reordering:
    """By default there is none."""

    form: str = ""
    """diagonal, clad, projected or regional."""
    strength: float = 0.0
    """The spread of the bonuses, as a multiple of the spread of the shortlist's scores."""
    terms: Array = field(default_factory=lambda: NO_ROWS)
    """The sorted hashes of the measure's features."""
    w: Array = field(default_factory=lambda: NO_ROWS)
    matrix: Array = field(default_factory=lambda: NO_ROWS)
    """A, the components or the centres, transposed: a source reads only its own terms' rows."""

    @classmethod
    def of(cls, measure: "Weighted | Projected | Regional", terms: Array) -> "Reordering":
        """A `Weighted` measure must have squared differences as its g."""
        from clad_search.ranking.paper import Projected, Regional

        if isinstance(measure, Projected):
            form, w, matrix = "projected", NO_ROWS, measure.components
        elif isinstance(measure, Regional):
            form, w, matrix = "regional", measure.w, measure.centers
        elif measure.A is None:
            form, w, matrix = "diagonal", measure.w, NO_ROWS
        else:
            form, w, matrix = "clad", measure.w, measure.A
        return cls(form, 1.0, terms, w, np.ascontiguousarray(matrix.T))

    def at(self, strength: float) -> "Reordering":
        return replace(self, strength=strength)

    @property
    def measure(self) -> "Weighted | Projected | Regional":
        from clad_search.ranking.paper import Projected, Regional, Weighted

        if self.form == "projected":
            return Projected(self.matrix.T)
        if self.form == "regional":
            return Regional(self.matrix.T, self.w)
        return Weighted(self.w, self.matrix.T if self.form == "clad" else None)

    def bonuses(self, corpus: Corpus, source: QueryVector, scores: Array) -> Array:
        """What each row gains. None is negative, so the shortlist stays above all other rows."""
        from scipy.sparse import csr_array

        bonuses = np.zeros_like(scores)
        x = unit_rows(values_at(source.terms, source.vector, self.terms))
        rows = largest(scores, TUNING.reordered_rows + 1)
        # Rows that tie for the last place are all left out, whatever their order.
        floor = scores[rows].min() if len(rows) > TUNING.reordered_rows else -np.inf
        rows = np.sort(rows[scores[rows] > floor])
        if source.is_keywords or not x.any() or len(rows) < 2:
            return bonuses
        Y = unit_vectors(corpus, self.terms, rows)
        # A vector of zeros would be fairly near to every source.
        known = np.diff(Y.indptr) > 0
        rows, distances = rows[known], self.measure.pairwise(csr_array(x[None]), Y)[0, known]
        # Any smaller difference is rounding, which scaling would blow up.
        if len(rows) and np.ptp(distances) > 1e-5 * np.abs(distances).max():
            scale = self.strength * scores[rows].std() / distances.std()
            bonuses[rows] = scale * (distances.max() - distances)
        return bonuses


def unit_vectors(corpus: Corpus, terms: Array, rows: Array) -> Sparse:
    """The sorted `rows` as the measure sees them, in training and in queries alike."""
    from clad_search.ranking.paper import unit_length

    return unit_length(corpus.matrix(terms, rows)).tocsr()
