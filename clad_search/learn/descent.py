"""Fitting the ranking form: Adam with weight decay, averaging, and early stopping."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

import numpy as np

from clad_search.learn.batch import Batch, ForwardPass
from clad_search.learn.residual import Residual
from clad_search.learn.tuning import TUNING, Schedule
from clad_search.ranking.weights import Weights
from clad_search.util.types import Array


class Form(Enum):
    """Which of the weights a fit may move."""

    FULL = auto()
    SIMPLE = auto()
    """One weight for each feature, whatever the source, which a small log can bear."""


def planned_steps(batches: int, form: Form) -> int:
    if form is Form.SIMPLE:
        return TUNING.simple_steps
    return min(max(TUNING.epochs * batches, TUNING.min_steps), TUNING.max_steps)


class Fit(NamedTuple):
    weights: Weights
    steps: int


def fit_weights(
    start: Weights,
    batches: Sequence[Batch],
    validation: Sequence[Batch] = (),
    *,
    seed: int = 0,
    advance: Callable[[int], object] = lambda steps: None,
    steps: int | None = None,
    form: Form = Form.FULL,
) -> Fit:
    """The weights that did best on `validation`, or else the last. `start` has no hidden units."""
    rng = np.random.default_rng(seed)
    residual = Residual(start, rng)
    values = residual.values
    values |= {
        loss.kind: loss.start() for batch in (*validation, *batches) for loss in batch.losses
    }
    adam, average = _Adam(values), deepcopy(values)
    sources = sum(map(len, batches))
    steps = steps or planned_steps(len(batches), form)
    schedules = TUNING.schedules
    if form is Form.SIMPLE:
        schedules = {**dict.fromkeys(schedules, Schedule(0, 0)), **TUNING.simple_schedules}
    best, best_loss = Fit(start, 0), np.inf
    for step, batch in enumerate(islice(_shuffled(batches, rng), steps), 1):
        _, gradient = objective(residual, values, batch)
        for name in gradient:
            schedule = schedules.get(name, TUNING.calibration_schedule)
            derivative = gradient[name] * len(batches) + schedule.decay * values[name]
            adam.step(name, derivative / sources, schedule.step * min(1, 2.2 - 2 * step / steps))
        kept = min(TUNING.averaging, step / (step + 3))
        for name, value in values.items():
            average[name] += (1 - kept) * (value - average[name])
        advance(1)
        if step % TUNING.check_every and step < steps:
            continue
        weights = residual.weights(average)
        loss = sum(
            _losses(ForwardPass(weights, held).scores, average, held)[0] for held in validation
        )
        if loss <= best_loss:
            best, best_loss = Fit(weights, step), loss
        elif step - best.steps >= TUNING.patience * TUNING.check_every:
            break
    return best


def objective(
    residual: Residual, values: dict[str, Array], batch: Batch
) -> tuple[float, dict[str, Array]]:
    """The batch's loss, and its derivative by the residual and by the calibrations it uses."""
    weights = residual.weights(values)
    evaluation = ForwardPass(weights, batch)
    loss, gradients, gradient = _losses(evaluation.scores, values, batch)
    return loss, gradient | residual.gradient(weights, evaluation.gradient(gradients))


def _losses(
    scores: Array, values: dict[str, Array], batch: Batch
) -> tuple[float, Array, dict[str, Array]]:
    total, gradients, gradient = 0.0, np.zeros_like(scores), {}
    for loss in batch.losses:
        value, by_score, gradient[loss.kind] = loss(scores, values[loss.kind])
        total += value
        gradients += by_score
    return total, gradients, gradient


def _shuffled(batches: Sequence[Batch], rng: np.random.Generator) -> Iterator[Batch]:
    while batches:
        yield from (batches[number] for number in rng.permutation(len(batches)))


class _Adam:
    def __init__(self, values: dict[str, Array]) -> None:
        self._values = values
        self._means = {name: np.zeros_like(value) for name, value in values.items()}
        self._squares = {name: np.zeros_like(value) for name, value in values.items()}
        self._steps = dict.fromkeys(values, 0)

    def step(self, name: str, derivative: Array, size: float) -> None:
        self._steps[name] += 1
        mean, square, steps = self._means[name], self._squares[name], self._steps[name]
        mean += (1 - TUNING.momentum) * (derivative - mean)
        square += (1 - TUNING.scale_memory) * (derivative**2 - square)
        spread = np.sqrt(square / (1 - TUNING.scale_memory**steps)) + 1e-8
        self._values[name] -= size * mean / (1 - TUNING.momentum**steps) / spread
