"""What is kept from the learner, to judge it by: a fifth of the sources and of the events."""

from dataclasses import dataclass, replace

import numpy as np

from clad_search.clicks.evidence import Evidence
from clad_search.clicks.splits import hash_fraction, split_events
from clad_search.learn.tuning import TUNING
from clad_search.training.data import UNLABELLED, TrainingData
from clad_search.util.types import Keys


@dataclass(frozen=True, eq=False)
class Split:
    """One fold. It goes by hashes, so no checked model has ever seen what fold 0 holds out."""

    held_keys: Keys
    """The documents and keyword queries that are held out whole, to stand for new ones."""
    seen: Evidence
    """All but the held-out events. A checked model remembers these."""
    training: TrainingData
    """What the weights are fitted to: `seen`, less all that touches `held_keys`."""
    new: Evidence
    """The events to predict from sources that the model knows nothing of."""
    new_sources: Keys
    known: Evidence
    """The held-out events of sources that have others in `seen`."""


def split_data(data: TrainingData, fold: int = 0) -> Split:
    low, high = fold / TUNING.held_out_folds, (fold + 1) / TUNING.held_out_folds
    corpus, sources = data.corpus, data.sources()
    keys = np.union1d(corpus.keys[corpus.live], sources)
    fractions = hash_fraction(keys, 0)
    held_keys = keys[(low <= fractions) & (fractions < high)]
    seen, held = split_events(data.evidence, low, high, 0)
    labels = np.where(np.isin(corpus.keys, held_keys), UNLABELLED, data.labels)
    training = replace(data, evidence=seen.without_documents(held_keys), labels=labels)

    # A busy visitor whom the model has seen would give away even a new source's clicks.
    new = (held + seen.where(lambda rows: rows["visitor"] == 0)).of_sources(held_keys)
    # In a sparse log many sources have one event, and are as good as new when that is held out.
    new += held.of_sources(np.union1d(held_keys, seen.sources()), invert=True)
    is_labelled = data.labels != UNLABELLED
    new_sources = np.union1d(new.sources(), np.intersect1d(corpus.keys[is_labelled], held_keys))
    return Split(held_keys, seen, training, new, new_sources, held.of_sources(seen.sources()))
