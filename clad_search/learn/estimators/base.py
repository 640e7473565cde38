"""The interface that every learner of a measure shares."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from clad_search.errors import UsageError
from clad_search.learn.estimators.checks import check_rows, check_weights
from clad_search.learn.estimators.triplets import (
    BLOCK_ROWS,
    check_triplets,
    margins,
    triplets_from_labels,
)
from clad_search.ranking.paper import Array, Measure, Rows, dense


class MeasureLearner(BaseEstimator, ABC):  # type: ignore[misc]
    """Learns a dissimilarity from labels, or from triplets (source, closer, farther).

    Triplets are row numbers of `X`. As in metric-learn, the rows may instead be given once, as
    `preprocessor`; the triplets then take the place of `X`, so cross-validation splits them.
    From labels, `n_triplets` triplets are drawn with `random_state`.
    """

    n_triplets: int
    preprocessor: Any
    random_state: Any

    @abstractmethod
    def _fit(self, X: Rows, triplets: Array, weights: Array) -> None:
        """Set the fitted attributes. Every weight is above zero."""

    @abstractmethod
    def _measure(self) -> Measure:
        """The fitted attributes, as something that scores."""

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, triplets: Any = None
    ) -> Self:
        """Learn from labels `y`, with a weight a row, or from `triplets`, with a weight each."""
        X, triplets = self._inputs(X, triplets, reset=True)
        if triplets is None:
            self._fit_labels(X, y, check_weights(sample_weight, X.shape[0], "row"))
        elif y is not None:
            raise UsageError("Both labels and triplets were given. Give one or the other.")
        else:
            weights = check_weights(sample_weight, len(triplets), "triplet")
            self._fit(X, triplets[weights > 0], weights[weights > 0])
        return self

    def pairwise(self, X: Any, Y: Any = None) -> Array:
        """The dissimilarity of each row of `Y` (default `X`) from each source, a row of `X`."""
        check_is_fitted(self)
        X = check_rows(self, X, reset=False)
        Y = X if Y is None else check_rows(self, Y, reset=False)
        measure = self._measure()
        starts = range(0, X.shape[0], BLOCK_ROWS)
        return np.vstack([measure.pairwise(X[i : i + BLOCK_ROWS], Y) for i in starts])

    def decision_function(self, X: Any, triplets: Any = None) -> Array:
        """d(source, farther) - d(source, closer): above zero where a triplet is satisfied."""
        check_is_fitted(self)
        X, triplets = self._inputs(X, triplets, reset=False)
        if triplets is None:
            raise UsageError("There are no triplets to judge. Pass triplets=, as row numbers of X.")
        return margins(self._measure(), X, triplets)

    def predict(self, X: Any, triplets: Any = None) -> Array:
        """+1 for each satisfied triplet and -1 for the others, ties included."""
        return np.where(self.decision_function(X, triplets) > 0, 1, -1)

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, triplets: Any = None
    ) -> float:
        """The weighted share of triplets satisfied: those given, or a fixed draw from labels."""
        check_is_fitted(self)
        X, triplets = self._inputs(X, triplets, reset=False)
        if triplets is None:
            # Not the estimator's own settings: a search must judge all candidates alike.
            row_weights = check_weights(sample_weight, X.shape[0], "row")
            triplets, weights = _draw(X, y, row_weights, 20_000, random_state=0)
        elif y is not None:
            raise UsageError("Both labels and triplets were given. Give one or the other.")
        else:
            weights = check_weights(sample_weight, len(triplets), "triplet")
        return float(np.average(margins(self._measure(), X, triplets) > 0, weights=weights))

    def _fit_labels(self, X: Rows, y: Any, weights: Array) -> None:
        self._fit(X, *_draw(X, y, weights, self.n_triplets, self.random_state))

    def _inputs(self, X: Any, triplets: Any, *, reset: bool) -> tuple[Rows, Array | None]:
        if self.preprocessor is not None and triplets is None:
            X, triplets = self.preprocessor, X
        X = check_rows(self, X, reset=reset)
        return X, None if triplets is None else check_triplets(triplets, X.shape[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def labelled_rows(X: Rows, y: Any, weights: Array) -> tuple[Array, Array]:
    """The numbers and the labels of the rows that have any weight."""
    if y is None:
        raise UsageError("Neither labels nor triplets were given. Pass y or triplets=.")
    y = np.asarray(y)
    check_consistent_length(X, y)
    rows = np.flatnonzero(weights)
    return rows, y[rows]


def _draw(X: Rows, y: Any, weights: Array, count: int, random_state: Any) -> tuple[Array, Array]:
    rows, labels = labelled_rows(X, y, weights)
    triplets = rows[triplets_from_labels(labels, count, random_state)]
    return triplets, weights[triplets].prod(axis=1)


def principal_directions(X: Rows, count: int) -> Array:
    """Up to `count` top eigenvectors of the covariance, as rows; none in which X is constant."""
    X = X.astype(np.float64, copy=False)
    if min(X.shape) > count + 1:
        pca = PCA(count, svd_solver="arpack", random_state=0).fit(X)
        spread, directions = pca.singular_values_, pca.components_
    else:
        X = dense(X)
        _, spread, directions = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return np.asarray(directions[spread >= 1e-10 * spread[0]][:count])
