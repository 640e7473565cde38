"""The measures of the CLAD paper and its baselines, each a few plain arrays.

`measure.pairwise(X, Y)[i, j]` is the dissimilarity of `Y[j]` from the source `X[i]`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clad_search.errors import UsageError

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = Any
"""A two-dimensional NumPy array or a SciPy CSR array, one object a row."""
Aspects: TypeAlias = str | Callable[[Array, Array], Array]
"""The paper's g: one of `ASPECTS`, or a function from two (k, n) arrays to a (k, m) array."""

ASPECTS = ("squared", "cosine", "log_ratio")


class Measure(Protocol):
    def pairwise(self, X: Rows, Y: Rows) -> Array: ...


@dataclass(frozen=True, eq=False)
class Weighted:
    """d(x, y) = sum_l (a_l . x + w_l) g_l(x, y). Without `A`, every source has the same weights.

    Scoring copies nothing if `A`, of shape (m, n), is in column-major order.
    """

    w: Array
    A: Array | None = None
    g: Aspects = "squared"

    def weights(self, X: Rows) -> Array:
        """Each source's weight for each aspect."""
        if self.A is None:
            return np.broadcast_to(self.w, (X.shape[0], len(self.w)))
        return np.asarray(X.astype(self.A.dtype, copy=False) @ self.A.T + self.w)

    def pairwise(self, X: Rows, Y: Rows) -> Array:
        return weighted_sums(self.weights(X), X, Y, self.g)


@dataclass(frozen=True, eq=False)
class Projected:
    """d(x, y) = |L x - L y|^2, with L = `components`: a squared Mahalanobis distance."""

    components: Array

    def pairwise(self, X: Rows, Y: Rows) -> Array:
        X, Y = X @ self.components.T, Y @ self.components.T
        return np.asarray(np.maximum(weighted_sums(np.ones_like(X), X, Y, "squared"), 0))


@dataclass(frozen=True, eq=False)
class Regional:
    """d(x, y) = sum_l w_kl (x_l - y_l)^2, where k is the region whose centre is nearest to x."""

    centers: Array
    w: Array

    def regions(self, X: Rows) -> Array:
        return np.asarray(weighted_sums(self.w, self.centers, X, "squared").argmin(axis=0))

    def pairwise(self, X: Rows, Y: Rows) -> Array:
        return weighted_sums(self.w[self.regions(X)], X, Y, "squared")


@dataclass(frozen=True, eq=False)
class RankingForm:
    """-d(x, y) = sum_l w_l x_l y_l + (M z_x + b) . z_y, for unit x, y and z = `components` x."""

    w: Array
    components: Array
    M: Array
    b: Array

    def pairwise(self, X: Rows, Y: Rows) -> Array:
        X, Y = unit_length(X), unit_length(Y)
        sources, targets = unit_length(X @ self.components.T), unit_length(Y @ self.components.T)
        context = (sources @ self.M.T + self.b) @ targets.T
        return np.asarray(-(dense(X @ sparse.diags_array(self.w) @ Y.T) + context))


def unit_length(X: Rows) -> Rows:
    """Rows of zeros stay as they are."""
    lengths = np.sqrt((X * X).sum(axis=1))
    return sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ X


def weighted_sums(weights: Array, X: Rows, Y: Rows, g: Aspects) -> Array:
    """sum_l weights[i, l] g_l(X[i], Y[j]) for every i and j, without forming g where it splits."""
    X = dense(X)
    if callable(g):
        Y = dense(Y)
        rows = [g(np.broadcast_to(x, Y.shape), Y) @ c for x, c in zip(X, weights, strict=True)]
        return np.array(rows)
    if g == "squared":
        if not sparse.issparse(Y):
            # Far from the origin, expanding the square would cancel every significant digit.
            X, Y = X - Y[0], Y - Y[0]
        scaled = weights * X
        own, cross = (scaled * X).sum(axis=1), (Y * Y) @ weights.T - 2 * (Y @ scaled.T)
    elif g == "cosine":
        own, cross = weights.sum(axis=1) / X.shape[1], -(Y @ (weights * X).T)
    elif g == "log_ratio":
        own, cross = (weights * logarithm(X)).sum(axis=1), -(logarithm(Y) @ weights.T)
    else:
        raise UsageError(f"Unknown g {g!r}. Use one of {', '.join(ASPECTS)}, or a function.")
    return np.asarray((cross + own).T)


def logarithm(X: Rows) -> Array:
    zeros = sparse.issparse(X) and X.nnz < X.shape[0] * X.shape[1]
    if zeros or X.min() <= 0:
        raise UsageError("g='log_ratio' needs values above zero. Smooth the data first.")
    return np.asarray(np.log(dense(X)))


def dense(X: Rows) -> Array:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)
