"""Local distance metric learning, after an outline of Yang, Jin, Sukthankar and Liu's method."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from clad_search.learn.estimators.base import MeasureLearner, labelled_rows, principal_directions
from clad_search.learn.estimators.checks import check_counts, check_positive
from clad_search.learn.estimators.triplets import BLOCK_ROWS, check_labels
from clad_search.ranking.paper import Array, Projected, Rows

Links = Callable[[Array], Array]
"""For some sources, the weight of every row as their similar (or dissimilar) partner."""


class LDM(MeasureLearner):
    """d(x, y) = sum_k gamma_k (u_k . (x - y))^2, gamma >= 0, u the top principal directions.

    With f = exp(-d), maximises the sum over sources of log(f summed over similar rows / f summed
    over similar and dissimilar rows). Only near rows matter, so a class may have several modes.

    Args:
        n_neighbors: each round adds to the constraints this many of a source's nearest similar
            rows, and of its nearest dissimilar rows, under the metric so far.
        alpha: a ridge towards the Euclidean start, which keeps gamma finite on separable data.
        max_iter: the most rounds. Fitting ends sooner if a round adds no constraint.
    """

    def __init__(
        self,
        *,
        n_components: int = 50,
        n_neighbors: int = 10,
        alpha: float = 1e-4,
        max_iter: int = 5,
        preprocessor: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.max_iter = max_iter
        self.preprocessor = preprocessor

    def _fit_labels(self, X: Rows, y: Any, weights: Array) -> None:
        # A sample of triplets would miss most near pairs, so use all that the labels imply.
        rows, labels = labelled_rows(X, y, weights)
        classes, weights = check_labels(labels), weights[rows]

        def similar(block: Array) -> Array:
            others = block[:, None] != np.arange(len(rows))
            return np.asarray(((classes[block, None] == classes) & others) * weights)

        def dissimilar(block: Array) -> Array:
            return np.asarray((classes[block, None] != classes) * weights)

        self._alternate(X[rows], weights * (np.bincount(classes)[classes] > 1), similar, dissimilar)

    def _fit(self, X: Rows, triplets: Array, weights: Array) -> None:
        source, closer, farther = triplets.T
        shape = X.shape[0], X.shape[0]
        similar = sparse.csr_array((weights, (source, closer)), shape=shape)
        dissimilar = sparse.csr_array((weights, (source, farther)), shape=shape)
        self._alternate(
            X,
            similar.sum(axis=1),
            lambda block: similar[block].toarray(),
            lambda block: dissimilar[block].toarray(),
        )

    def _alternate(self, X: Rows, importance: Array, similar: Links, dissimilar: Links) -> None:
        check_counts(
            n_components=self.n_components, n_neighbors=self.n_neighbors, max_iter=self.max_iter
        )
        check_positive(alpha=self.alpha)
        basis = principal_directions(X, self.n_components)
        points, sources = X @ basis.T, np.flatnonzero(importance)
        shares = importance[sources] / importance.sum()
        gamma, unit = np.ones(len(basis)), 0.0
        near = far = sparse.csr_array((len(sources), X.shape[0]))
        for iteration in range(1, self.max_iter + 1):
            self.n_iter_, known = iteration, near.nnz + far.nnz
            found = self._nearest(points * np.sqrt(gamma), sources, (similar, dissimilar))
            # Old constraints stay; otherwise a direction dropped in one round returns in the next.
            near, far = near.maximum(found[0]), far.maximum(found[1])
            if near.nnz + far.nnz == known:
                break
            local = [(_squares(points, sources, links), links) for links in (near, far)]
            # exp(-d) needs a unit of length: the start's mean distance to a constrained row.
            unit = unit or np.mean([squares.sum(axis=1).mean() for squares, _ in local]) or 1.0
            gamma = self._improve(gamma, shares, [(sq / unit, links) for sq, links in local])
        self.components_ = basis * np.sqrt(gamma / unit)[:, None]

    def _nearest(self, points: Array, sources: Array, kinds: tuple[Links, Links]) -> list[Rows]:
        count = min(self.n_neighbors, len(points))
        euclidean = Projected(np.eye(points.shape[1]))
        found: list[list[Rows]] = [[], []]
        for block in np.split(sources, range(BLOCK_ROWS, len(sources), BLOCK_ROWS)):
            distances = euclidean.pairwise(points[block], points)
            for parts, links in zip(found, kinds, strict=True):
                weights = links(block)
                order = np.argpartition(np.where(weights > 0, distances, np.inf), count - 1)
                at = np.repeat(np.arange(len(block)), count), order[:, :count].ravel()
                parts.append(sparse.csr_array((weights[at], at), shape=weights.shape))
        return [sparse.vstack(parts, "csr") for parts in found]

    def _improve(self, gamma: Array, shares: Array, local: list[tuple[Array, Rows]]) -> Array:
        def objective(gamma: Array) -> tuple[float, Array]:
            (near, near_slope), (far, far_slope) = (_log_mass(gamma, *side) for side in local)
            loss = np.logaddexp(near, far) - near
            gradient = (shares * -np.expm1(-loss)) @ (far_slope - near_slope)
            ridge = self.alpha * (gamma - 1)
            return shares @ loss + ridge @ (gamma - 1) / 2, gradient + ridge

        options = {"maxiter": 50}
        found = minimize(objective, gamma, (), "L-BFGS-B", True, bounds=Bounds(0), options=options)
        return np.asarray(found.x)

    def _measure(self) -> Projected:
        return Projected(self.components_)


def _squares(points: Array, sources: Array, links: Rows) -> Array:
    return np.asarray((points[sources.repeat(np.diff(links.indptr))] - points[links.indices]) ** 2)


def _log_mass(gamma: Array, squares: Array, links: Rows) -> tuple[Array, Array]:
    """Each source's log of the sum of f over its links, and the gradient of that in gamma."""
    logs = np.log(links.data) - squares @ gamma
    starts, sizes = links.indptr[:-1], np.diff(links.indptr)
    peak = np.maximum.reduceat(logs, starts)
    f = sparse.csr_array((np.exp(logs - peak.repeat(sizes)), np.arange(len(logs)), links.indptr))
    mass = f.sum(axis=1)
    return peak + np.log(mass), -(f @ squares) / mass[:, None]
