"""LightGBM's LambdaMART, given every feature of clad-search's aspects and the same clicks.

As in clad-search's own training, a source's features come from a graph without the clicks that it
is to predict: once with none of its history, and once with a part.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from clad_search.clicks.events import stored_events
from clad_search.clicks.evidence import Evidence
from clad_search.clicks.position import DEFAULT_EXAMINATION
from clad_search.clicks.splits import hash_fraction, split_events
from clad_search.clicks.tallies import cases, click_graph
from clad_search.learn.metrics import DEPTH
from clad_search.learn.tuning import TUNING
from clad_search.ranking.model import Model
from clad_search.ranking.query import document_query
from clad_search.ranking.ranker import Ranker
from clad_search.store.snapshot import Snapshot
from clad_search.training.data import read_clicks
from clad_search.training.learners import starting_model
from clad_search.util.sorted_arrays import values_at
from clad_search.util.topk import largest
from clad_search.util.types import Array
from quality_table.columns import Column
from quality_table.ours import fed
from quality_table.peers import Rank

POPULAR = 50
"""The most clicked documents are candidates too, besides those that the aspects propose."""
VALIDATION_SHARE = 0.1
MOST_TREES = 500
PATIENCE = 30
GRADES = 16
SETTINGS = {
    "objective": "lambdarank",
    "label_gain": list(range(GRADES)),  # The grades are logarithms already, as in the scoring.
    "eval_at": [DEPTH],
    "learning_rate": 0.05,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.8,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}


class Candidates:
    """The rows and features for any source, given what is known of the clicks."""

    def __init__(self, snapshot: Snapshot, start: Model, known: Evidence) -> None:
        self._corpus = corpus = snapshot.corpus
        self._ranker = Ranker(corpus, replace(start, graph=click_graph(known, DEFAULT_EXAMINATION)))
        targets = corpus.rows_of_keys(known.judged["target"])
        self._popular = largest(np.bincount(targets, minlength=corpus.rows), POPULAR)

    def of(self, row: int) -> tuple[Array, Array]:
        query = self._ranker.prepare(document_query(self._corpus, row))
        scorer = query.scorer
        near, near_features = self._ranker.features.of_candidates(scorer)
        rows = np.setdiff1d(np.union1d(near, self._popular), [row])
        targets = self._ranker.features.targets[rows]
        features = np.zeros((len(rows), near_features.shape[1]), np.float32)
        features[:, features.shape[1] - targets.shape[1] :] = targets
        features[rows.searchsorted(near)] = near_features
        untrained = query.scores(rows)
        plain = [scorer.similarity[rows], scorer.context_similarity(rows), untrained]
        return rows, np.column_stack([features, *plain])


def lambdamart(column: Column, work: Path) -> Rank:
    import lightgbm

    snapshot = Snapshot(fed(column, work, engine="vectors").path)
    corpus = snapshot.corpus
    evidence = read_clicks(corpus, lambda: stored_events(snapshot.folder))
    start = starting_model(corpus, None, ())
    parts: tuple[list[tuple[Array, Array]], ...] = ([], [])
    for source, features, grades in _examples(snapshot, start, evidence):
        parts[int(hash_fraction(np.array([source]), 1)[0] < VALIDATION_SHARE)].append(
            (features, grades)
        )
    fitted, validation = (
        lightgbm.Dataset(
            np.concatenate([features for features, _ in part]),
            np.concatenate([grades for _, grades in part]),
            group=[len(grades) for _, grades in part],
        )
        for part in parts
    )
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    trees = lightgbm.train(SETTINGS, fitted, MOST_TREES, [validation], callbacks=[stop])
    candidates = Candidates(snapshot, start, evidence)

    def rank(source: str) -> list[str]:
        rows, features = candidates.of(corpus.row_of(source))
        return [corpus.id_at(row) for row in rows[np.argsort(-trees.predict(features))[:DEPTH]]]

    return rank


def _examples(
    snapshot: Snapshot, start: Model, evidence: Evidence
) -> Iterator[tuple[int, Array, Array]]:
    corpus, rng = snapshot.corpus, np.random.default_rng(0)
    for fold in np.array_split(rng.permutation(evidence.sources()), TUNING.example_folds):
        own, others = evidence.of_sources(fold), evidence.of_sources(fold, invert=True)
        history, later = split_events(own, 0, TUNING.predicted_share, int(rng.integers(2**31)))
        again = fold[np.isin(fold, later.sources()) & np.isin(fold, history.sources())]
        rounds = (others, own, fold), (others + history, later, again[: -(-len(again) // 2)])
        for known, predicted, sources in rounds:
            candidates = Candidates(snapshot, start, known)
            for case, row in zip(
                cases(predicted, sources), corpus.rows_of_keys(sources), strict=True
            ):
                rows, features = candidates.of(int(row))
                pairs = case.chosen["judged pairs"]
                counts = values_at(pairs["target"], pairs["weight"], corpus.keys[rows], 0)
                if counts.any():
                    yield case.source, features, np.log2(1 + counts).round().clip(0, GRADES - 1)
