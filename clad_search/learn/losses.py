"""What training minimises. Each loss is a sum over a batch's sources.

A loss turns scores into logits with a few numbers of its own, its calibration. They are learned
and thrown away, so the model need not change merely to fit the scale of some click rate.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit

from clad_search.learn.tuning import TUNING
from clad_search.util.types import Array


class Loss(Protocol):
    @property
    def kind(self) -> str:
        """Losses of one kind share a calibration."""
        ...

    def start(self) -> Array:
        """The first calibration."""
        ...

    def __call__(self, scores: Array, calibration: Array) -> tuple[float, Array, Array]:
        """The loss, and its derivatives by the scores and by the calibration."""
        ...


@dataclass(frozen=True, eq=False)
class Columns:
    """Which columns compete for each source, and for how many documents each one stands."""

    log_weights: Array
    barred: tuple[Array, Array]
    """The source and column of pairs that do not compete, such as a source with itself."""

    def logits(self, scores: Array, scale: float) -> Array:
        logits: Array = scale * scores + self.log_weights.astype(scores.dtype)
        logits[self.barred] = NEVER
        return logits


NEVER = -1e4
"""The logit of a column that does not compete."""


def _scale(calibration: Array) -> float:
    return float(TUNING.logits_per_score * np.exp(calibration[0]))


def _softmax(logits: Array) -> tuple[Array, Array]:
    """The probabilities, and the logarithm of each row's normaliser."""
    top = logits.max(axis=1, keepdims=True)
    shares = np.exp(np.maximum(logits - top, -40))
    totals = shares.sum(axis=1, keepdims=True)
    return shares / totals, (top + np.log(totals))[:, 0]


def _through_scale(gradients: Array, scores: Array, scale: float) -> tuple[Array, Array]:
    gradients *= scale
    return gradients, np.array([np.vdot(gradients, scores)], float)


@dataclass(frozen=True, eq=False)
class SoftmaxLoss:
    """-sum weight * log softmax(chosen): a smooth form of all triplets (source, chosen, other)."""

    kind: str
    columns: Columns
    chosen: tuple[Array, Array]
    weights: Array

    def start(self) -> Array:
        return np.zeros(1)

    def __call__(self, scores: Array, calibration: Array) -> tuple[float, Array, Array]:
        scale = _scale(calibration)
        logits = self.columns.logits(scores, scale)
        gradients, normalisers = _softmax(logits)
        loss = self.weights @ (normalisers[self.chosen[0]] - logits[self.chosen])
        gradients *= np.bincount(self.chosen[0], self.weights, len(scores))[:, None]
        np.subtract.at(gradients, self.chosen, self.weights)
        return float(loss), *_through_scale(gradients, scores, scale)


@dataclass(frozen=True, eq=False)
class LabelLoss:
    """Each of the best targets with the source's label against all those with another.

    Only the best count, as a list has no room for the rest. A label of -1 is unknown.
    """

    columns: Columns
    source_labels: Array
    column_labels: Array
    best: int = TUNING.label_targets
    kind: str = "labels"

    def start(self) -> Array:
        return np.zeros(1)

    def __call__(self, scores: Array, calibration: Array) -> tuple[float, Array, Array]:
        scale = _scale(calibration)
        logits = self.columns.logits(scores, scale)
        known = (self.source_labels[:, None] >= 0) & (self.column_labels >= 0)
        same = self.source_labels[:, None] == self.column_labels
        negatives, normalisers = _softmax(np.where(known & ~same, logits, NEVER))
        positives = np.where(known & same & (logits > NEVER), scale * scores, NEVER)
        best = np.argpartition(-positives, min(self.best, positives.shape[1] - 1), axis=1)[
            :, : self.best
        ]
        positives = np.take_along_axis(positives, best, 1)
        weights = (positives > NEVER) / np.maximum(
            (positives > NEVER).sum(axis=1, keepdims=True), 1
        )
        margins = normalisers[:, None] - positives
        forces = weights * expit(margins)
        gradients = negatives * forces.sum(axis=1, keepdims=True).astype(scores.dtype)
        gradients[np.arange(len(scores))[:, None], best] -= forces
        return float((weights * np.logaddexp(0, margins)).sum()), *_through_scale(
            gradients, scores, scale
        )


@dataclass(frozen=True, eq=False)
class Triplets:
    """-sum weight * log sigmoid(closer - farther)."""

    sources: Array
    closer: Array
    farther: Array
    weights: Array
    kind: str = "order"

    def start(self) -> Array:
        return np.zeros(1)

    def __call__(self, scores: Array, calibration: Array) -> tuple[float, Array, Array]:
        scale = _scale(calibration)
        margins = scale * (scores[self.sources, self.farther] - scores[self.sources, self.closer])
        forces = self.weights * expit(margins)
        gradients = np.zeros_like(scores)
        np.add.at(gradients, (self.sources, self.farther), forces)
        np.subtract.at(gradients, (self.sources, self.closer), forces)
        return float(self.weights @ np.logaddexp(0, margins)), *_through_scale(
            gradients, scores, scale
        )


@dataclass(frozen=True, eq=False)
class Impressions:
    """The likelihood of clicks and skips under P(click) = examination(rank) * sigmoid(score).

    The calibration is a scale, an offset, and the logit of each rank's examination. Those start
    at the estimate but are free, so whatever rank alone can explain never reaches the model.
    """

    pairs: tuple[Array, Array]
    ranks: Array
    shown: Array
    clicks: Array
    examination: Array
    kind: str = "impressions"

    def start(self) -> Array:
        rate = self.clicks.sum() / max(self.shown @ self.examination[self.ranks], 1e-9)
        examined = (1.3 * rate * self.examination).clip(1e-4, 0.95)
        return np.concatenate([[-0.5, -1.0], np.log(examined / (1 - examined))])

    def chances(self, scores: Array, calibration: Array) -> tuple[Array, Array]:
        """Of being examined, and of being clicked if so."""
        logits = _scale(calibration) * scores[self.pairs].astype(float) + calibration[1]
        return expit(calibration[2:])[self.ranks], expit(logits)

    def __call__(self, scores: Array, calibration: Array) -> tuple[float, Array, Array]:
        examined, attractive = self.chances(scores, calibration)
        chances, skips = (examined * attractive).clip(1e-12, 1 - 1e-12), self.shown - self.clicks
        loss = -self.clicks @ np.log(chances) - skips @ np.log1p(-chances)
        by_log_chance = skips * chances / (1 - chances) - self.clicks
        by_logit = by_log_chance * (1 - attractive)
        gradients = np.zeros_like(scores)
        np.add.at(gradients, self.pairs, by_logit)
        gradients, by_scale = _through_scale(gradients, scores, _scale(calibration))
        by_rank = np.bincount(self.ranks, by_log_chance * (1 - examined), len(self.examination))
        return float(loss), gradients, np.concatenate([by_scale, [by_logit.sum()], by_rank])


@dataclass(frozen=True, eq=False)
class BaselineRegulariser:
    """The cross-entropy from the untrained ranking over the whole corpus.

    Impressions say nothing of what was not shown, so this keeps the model from running wild there.
    """

    columns: Columns
    untrained: Array
    weights: Array
    kind: str = "anchor"

    def start(self) -> Array:
        return np.zeros(1)

    def __call__(self, scores: Array, calibration: Array) -> tuple[float, Array, Array]:
        scale = _scale(calibration)
        wanted, _ = _softmax(
            self.columns.logits(self.untrained.astype(scores.dtype), TUNING.regulariser_scale)
        )
        logits = self.columns.logits(scores, scale)
        shares, normalisers = _softmax(logits)
        loss = self.weights @ (normalisers - (wanted * logits).sum(axis=1))
        gradients = (shares - wanted) * self.weights[:, None].astype(scores.dtype)
        return float(loss), *_through_scale(gradients, scores, scale)
