"""The statistics of the check: whether one model's held-out values beat another's."""

from collections.abc import Iterable

import numpy as np

from clad_search.learn.metrics import DEPTH, paired_gain
from clad_search.learn.tuning import TUNING
from clad_search.reports import Comparison, Gain
from clad_search.training.validation import Metric, Score, Values
from clad_search.util.types import Array

TOO_LITTLE = "there is too little evidence to hold any out and check a model by it"


def gains(after: Values, before: Values) -> dict[Metric, Gain]:
    return {m: m.gain(own, before[m]) for m, own in after.items() if len(own) >= TUNING.min_cases}


def can_judge(values: Values) -> bool:
    """Whether any metric has enough cases to have a say."""
    return any(len(own) >= TUNING.min_cases for own in values.values())


def combined(each: Iterable[Gain]) -> float:
    """Stouffer's z over the metrics on which the two models differ at all."""
    scores = [gain.z for gain in each if gain.low < gain.high]
    return float(sum(scores) / np.sqrt(max(len(scores), 1)))


def merit(values: Values, untrained: Values) -> float:
    """The mean gains added up, each in units of its metric's spread. It orders candidates."""
    return sum(
        gain.mean / (float(untrained[metric].std()) or 1)
        for metric, gain in gains(values, untrained).items()
    )


def is_informative(untrained: Values, documents: int) -> bool:
    """Whether the untrained ranking finds what was clicked far more often than chance would."""
    found = [own for metric, own in untrained.items() if metric.score is Score.NDCG]
    values, chance = np.concatenate([[], *found]), min(DEPTH / documents, 0.5)
    return (
        len(values) >= TUNING.fewest_informative_cases
        and paired_gain(values, values * 0 + chance).z >= TUNING.clear_margin
    )


def is_ahead(values: Values, others: Values, margin: float) -> bool:
    return objection(values, others, margin) is None


def objection(
    values: Values, others: Values, margin: float, name: str = "the untrained ranking"
) -> str | None:
    """The one rule: be ahead by `margin` standard errors in all, and surely behind in nothing."""
    if not (found := gains(values, others)):
        return TOO_LITTLE
    for metric, gain in found.items():
        if gain.z < -TUNING.sure_margin:
            return f"it is worse than {name} for {metric.describe()}"
    if (score := combined(found.values())) > margin:
        return None
    return f"its gain over {name} could be chance" if score > 0 else f"it is no better than {name}"


def comparisons(values: Values, untrained: Values, live: Values) -> tuple[Comparison, ...]:
    """`live` may cover only the first cases of each metric, or none."""
    found = []
    for metric, own in values.items():
        over_live = _reported(metric, own, live[metric]) if metric in live else None
        found.append(
            Comparison(
                name=str(metric),
                cases=len(own),
                untrained=float(untrained[metric].mean()),
                live=over_live and float(own.mean()) - over_live.mean,
                candidate=float(own.mean()),
                over_untrained=_reported(metric, own, untrained[metric]),
                over_live=over_live,
                description=metric.describe(),
            )
        )
    return tuple(found)


def _reported(metric: Metric, after: Array, before: Array) -> Gain:
    """A difference that the check counts as none is still shown, in an interval that covers 0."""
    after = after[: len(before)]
    judged, plain = metric.gain(after, before), paired_gain(after, before)
    return Gain(plain.mean, min(plain.low, judged.low), max(plain.high, judged.high), judged.z)
