"""Context scores, pull . [z_y; t(y)]: for some rows, for all, or as a cheap ceiling for all.

A source's pull is s M. Most of every pull lies in a few directions, so a ceiling takes the product
along those alone, and for the rest the product of the two lengths (Cauchy and Schwarz).
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import count
from math import sqrt

import numpy as np

from clad_search.arrays import Array
from clad_search.corpus.shards import Corpus

MAIN_DIRECTIONS = 32
CALLS_BEFORE_TABLE = 20
"""Making the table takes as long as dozens of scans, which a process with one query is spared."""
_SAMPLE = 2000
_SLACK = 1e-4
"""Of the pull's length. It keeps a ceiling above its score whatever the rounding."""


class ContextScores:
    """Safe to share between threads."""

    def __init__(
        self, corpus: Corpus, contexts: Sequence[Array], targets: Array, weights: Array
    ) -> None:
        """`weights` is the M whose pulls the ceilings are to be closest for."""
        self._corpus, self._contexts, self._targets = corpus, contexts, targets
        self._weights, self._size = weights, len(weights) - 1
        self._calls = count()

    def of_all(self, pull: Array) -> Array:
        scores: Array = self._targets_by_column @ pull[self._size :]
        for start, contexts in zip(self._corpus.offsets, self._contexts, strict=True):
            scores[start : start + len(contexts)] += contexts @ pull[: self._size]
        return scores

    def of_block(self, pulls: Array) -> Array:
        scores: Array = pulls @ self._joined
        return scores

    def at(self, pull: Array, rows: Array) -> Array:
        """For sorted rows. With `@`, a row's rounding would depend on the others asked for."""
        scores: Array = np.vecdot(self._targets.take(rows, axis=0), pull[self._size :])
        for number, span, local in self._corpus.by_shard(rows):
            contexts = self._contexts[number].take(local, axis=0)
            scores[span] += np.vecdot(contexts, pull[: self._size])
        return scores

    def ceilings(self, pull: Array, *, closest: bool = False) -> Array:
        """For every row, no less than its score."""
        square = float(pull @ pull)
        if closest or next(self._calls) < CALLS_BEFORE_TABLE:
            return self.of_all(pull) + _SLACK * sqrt(square)
        turn, table = self._table
        short = pull @ turn
        short[-1] = sqrt(max(square * (1 + _SLACK) - float(short @ short), 0))
        ceilings: Array = short @ table
        return ceilings

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """What shortens a pull, and each row's column: main directions, t, the rest's length."""
        size, rows, targets = self._size, self._corpus.rows, self._targets.shape[1]
        sample = self._corpus.gather(self._contexts, np.arange(0, rows, rows // _SAMPLE + 1))
        pulls = (sample @ self._weights[:-1, :size] + self._weights[-1, :size]).astype(np.float64)
        main = np.linalg.eigh(pulls.T @ pulls)[1][:, -MAIN_DIRECTIONS:].astype(np.float32)
        along = np.hstack([main.T @ contexts.T for contexts in self._contexts])
        squares = np.concatenate([np.einsum("ij,ij->i", z, z) for z in self._contexts])
        rest = np.sqrt(squares + _SLACK - np.einsum("ij,ij->j", along, along))
        turn = np.zeros((size + targets, len(along) + targets + 1), np.float32)
        turn[:size, : len(along)], turn[size:, len(along) : -1] = main, np.eye(targets)
        return turn, np.vstack([along, self._targets.T, rest])

    @cached_property
    def _targets_by_column(self) -> Array:
        """A product is faster over a few long columns than over many short rows."""
        return np.asfortranarray(self._targets)

    @cached_property
    def _joined(self) -> Array:
        """A column [z_y; t(y)] for each row."""
        return np.hstack([np.concatenate(self._contexts), self._targets]).T
