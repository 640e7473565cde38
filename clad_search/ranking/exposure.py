"""A floor under results that a model has no way to judge fairly."""

import numpy as np

from clad_search.ranking.tuning import TUNING
from clad_search.util.types import Array, Scores

_STEP = 1e-5


def lifts(scores: Scores, untrained: Scores, protected: Array, slack: int) -> Scores:
    """What to add to `scores`, so that the n-th best protected row stands at most `slack` places
    below where the n-th best stood untrained. All arrays are of one length.
    """
    amounts = np.zeros(len(scores), scores.dtype)
    ranks = protected[(-untrained).argsort(kind="stable")[: TUNING.exposure_depth]].nonzero()[0]
    order = (-scores).argsort(kind="stable")
    is_protected = protected[order]
    others = order[~is_protected]
    ahead = ranks - np.arange(-slack, len(ranks) - slack)
    ahead = ahead[: ahead.searchsorted(len(others))]
    best = order[is_protected][: len(ahead)]
    gaps = scores[others[ahead]] - scores[best]
    if np.count_nonzero(is_behind := gaps > 0):
        amounts[best] = (gaps + _STEP * np.arange(len(ahead), 0, -1)) * is_behind
    return amounts
