"""Measures of a ranking, and the comparison of two on the same cases."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from clad_search.reports import Gain
from clad_search.util.types import Array

DEPTH = 10
CONFIDENCE = 0.95
_TIE = 1e-9

T = TypeVar("T", bound=Hashable)


def dcg(gains: Sequence[float]) -> float:
    """sum_i gain_i / log2(i + 1), over the first ten ranks."""
    top = np.asarray(gains[:DEPTH], float)
    return float((top / np.log2(np.arange(len(top)) + 2)).sum())


def ndcg(ranking: Sequence[T], gains: Mapping[T, float]) -> float:
    """The DCG of `ranking` over that of the best possible one."""
    ideal = dcg(sorted(gains.values(), reverse=True))
    return dcg([gains.get(item, 0.0) for item in ranking[:DEPTH]]) / ideal if ideal else 0.0


def triplet_accuracy(closer: Array, farther: Array, weights: Array | None = None) -> float:
    """The share of triplets whose closer target scores higher; a tie is half right."""
    return float(np.average((closer > farther) + (closer == farther) / 2, weights=weights))


def paired_gain(after: Array, before: Array) -> Gain:
    """Student's t over the cases.

    One more case with no difference is added, so that a few that happen to agree prove little.
    """
    differences = np.append(after - before, 0.0)
    freedom, mean = len(after), float(differences.mean())
    error = float(differences.std(ddof=1)) / np.sqrt(len(differences))
    if np.abs(differences).max() < _TIE:
        return Gain(0.0, 0.0, 0.0, 0.0)
    margin = float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * error)
    z = -float(ndtri(max(stdtr(freedom, -abs(mean) / error), 1e-30))) * float(np.sign(mean))
    scale = len(differences) / len(after)
    return Gain(mean * scale, (mean - margin) * scale, (mean + margin) * scale, z)


def reciprocal_rank(ranking: Sequence[T], gains: Mapping[T, float]) -> float:
    """1 / the rank of the first item with a gain, or 0 if the first ten have none."""
    ranks = (rank for rank, item in enumerate(ranking[:DEPTH], 1) if gains.get(item, 0) > 0)
    return 1 / next(ranks, float("inf"))


def shares_beaten(scores: Array, others: Array) -> Array:
    """For each score, its triplet accuracy against every one of `others`."""
    ordered = np.sort(others)
    below, up_to = ordered.searchsorted(scores, "left"), ordered.searchsorted(scores, "right")
    shares: Array = (below + up_to) / (2 * len(others))
    return shares


def mean_interval(values: Array) -> tuple[float, float]:
    """Student's 95% interval for the mean of a measure that lies between 0 and 1.

    The spread is taken with a 0 and a 1 added, so that a few cases that agree prove little.
    """
    if len(values) < 2:
        return 0.0, 1.0
    error = np.append(values, [0, 1]).std(ddof=1) / np.sqrt(len(values))
    mean, margin = values.mean(), stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * error
    return max(float(mean - margin), 0.0), min(float(mean + margin), 1.0)


def unweighted(values: Array, weights: Array) -> Array:
    """Values whose plain mean and standard error are those of the weighted mean (delta method)."""
    mean = np.average(values, weights=weights)
    spread: Array = mean + (values - mean) * weights / weights.mean()
    return spread
