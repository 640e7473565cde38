"""The global metric of Xing, Ng, Jordan and Russell."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from clad_search.errors import UsageError
from clad_search.learn.estimators.base import MeasureLearner, principal_directions
from clad_search.learn.estimators.checks import check_counts, check_memory
from clad_search.learn.estimators.pairs import PairAspects, Pairs
from clad_search.ranking.paper import Array, Projected, Rows, Weighted

_RIDGE = 1e-6
"""A direction in which no similar pair differs would otherwise earn an infinite weight."""


class Xing(MeasureLearner):
    """d(x, y) = (x - y)' A (x - y), with A positive semi-definite.

    Minimises the sum of d over similar pairs, subject to the sum of sqrt(d) over dissimilar
    pairs being at least 1. A triplet gives one pair of each kind.

    Args:
        diagonal: learn only A's diagonal, `w_`. Otherwise A = `components_.T @ components_`.
        n_components: a full A is learned within this many principal directions.
    """

    def __init__(
        self,
        *,
        diagonal: bool = False,
        n_components: int = 100,
        max_iter: int = 200,
        n_triplets: int = 20_000,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.diagonal = diagonal
        self.n_components = n_components
        self.max_iter = max_iter
        self.n_triplets = n_triplets
        self.preprocessor = preprocessor
        self.random_state = random_state

    def _fit(self, X: Rows, triplets: Array, weights: Array) -> None:
        check_counts(n_components=self.n_components, max_iter=self.max_iter)
        pairs = Pairs(triplets)
        fit = self._fit_diagonal if self.diagonal else self._fit_full
        fit(X.astype(np.float64, copy=False), pairs, *pairs.sides(weights))

    def _fit_diagonal(self, X: Rows, pairs: Pairs, similar: Array, dissimilar: Array) -> None:
        aspects = PairAspects(X, pairs, "squared")

        def squares(pair_weights: Array) -> Array:
            by_source = np.bincount(pairs.sources, pair_weights, X.shape[0])
            return np.asarray(aspects.gradient(pair_weights) + by_source @ aspects.own)

        total = squares(similar + dissimilar)
        scatter = squares(similar).clip(0) + _RIDGE * np.where(total > 0, total, 1)

        def separation(root: Array) -> tuple[float, Array]:
            w = root**2 / scatter
            squared = aspects.distances(w) + (aspects.own @ w)[pairs.sources]
            value, slopes = _sum_of_roots(squared, dissimilar)
            return value, squares(slopes) * root / scatter

        self.w_ = self._solve(separation, (total > 0).astype(float)) ** 2 / scatter

    def _fit_full(self, X: Rows, pairs: Pairs, similar: Array, dissimilar: Array) -> None:
        basis = principal_directions(X, self.n_components)
        check_memory(
            32 * len(pairs) * len(basis),
            f"A full metric on {len(pairs):,} pairs of rows",
            "Use fewer triplets, or lower n_components.",
        )
        points = X @ basis.T
        spread = points.std(axis=0)
        basis, points = (part / np.where(spread > 0, spread, 1) for part in (basis.T, points))
        differences = points[pairs.sources] - points[pairs.targets]
        scatter, axes = np.linalg.eigh((differences.T * similar) @ differences)
        whiten = axes / np.sqrt(scatter.clip(0) + _RIDGE * similar.sum())
        apart, dissimilar = differences[dissimilar > 0] @ whiten, dissimilar[dissimilar > 0]

        def separation(root: Array) -> tuple[float, Array]:
            mapped = apart @ root
            value, slopes = _sum_of_roots(np.einsum("ij,ij->i", mapped, mapped), dissimilar)
            return value, (apart.T * slopes) @ mapped

        self.components_ = (basis @ whiten @ self._solve(separation, np.eye(len(whiten)))).T

    def _solve(self, separation: Callable[[Array], tuple[float, Array]], start: Array) -> Array:
        """A square root of A, in coordinates where the similar pairs' sum is its squared norm.

        The problem is homogeneous, so |root|^2 / 2 - log(separation) has the same minimiser up to
        scale, and a root needs no constraint to keep A positive semi-definite.
        """

        def objective(flat: Array) -> tuple[float, Array]:
            value, gradient = separation(flat.reshape(start.shape))
            value = max(value, 1e-100)
            return flat @ flat / 2 - np.log(value), flat - gradient.ravel() / value

        if not separation(start)[0]:
            raise UsageError("Every dissimilar pair is two equal rows. Check X and the labels.")
        first = start.ravel() / np.linalg.norm(start)
        options = {"maxiter": self.max_iter}
        found = minimize(objective, first, method="L-BFGS-B", jac=True, options=options)
        self.n_iter_ = found.nit
        root = found.x.reshape(start.shape)
        return np.asarray(root / separation(root)[0])

    def _measure(self) -> Weighted | Projected:
        return Weighted(self.w_) if self.diagonal else Projected(self.components_)


def _sum_of_roots(squared: Array, weights: Array) -> tuple[float, Array]:
    distances = np.sqrt(squared.clip(0))
    slopes = np.divide(weights, distances, out=np.zeros_like(distances), where=distances > 0)
    return float(weights @ distances), slopes
