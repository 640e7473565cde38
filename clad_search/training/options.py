"""What a training can be asked for. Importing this loads no SciPy."""

from collections.abc import Sequence
from typing import TypedDict


class TrainOptions(TypedDict, total=False):
    algorithm: str
    """By default "ranking"; or a learner whose measure reorders the untrained ranking's best."""
    labels: str | None
    """A metadata key, or "folder". The index remembers it; "" forgets it."""
    half_life: float
    """The days after which a click counts half; 0 for never."""
    without: Sequence[str]
    """Aspects to leave out."""
    seed: int


def label_key(options: TrainOptions, remembered: str | None) -> str | None:
    given = options.get("labels")
    return remembered if given is None else given or None
