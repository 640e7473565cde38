"""What a training's report says beside the figures: what it learned from, and what changed."""

from pathlib import Path

import numpy as np

from clad_search.clicks.evidence import Evidence
from clad_search.clicks.store.database import ClickStore
from clad_search.clicks.store.served import ServedLog
from clad_search.clicks.store.verdicts import read_verdicts
from clad_search.corpus.corpus import Corpus
from clad_search.ranking.model import Model
from clad_search.ranking.query import document_query, is_query
from clad_search.ranking.ranker import Ranker
from clad_search.reports import ListChange, ListChanges, TrainingEvidence
from clad_search.search.visibility import Visibility
from clad_search.store.source_state import SourceState
from clad_search.training.data import UNLABELLED, TrainingData
from clad_search.training.term_scores import rankings, sampled_rows
from clad_search.util.topk import largest
from clad_search.util.types import Array

_NAMED_PAGES, _EXAMPLES, _DEPTH, _BUSIEST = 5, 3, 3, 10


def training_evidence(folder: Path, data: TrainingData, logged: Evidence) -> TrainingEvidence:
    """`logged` is the evidence before any traffic was set aside."""
    corpus, evidence, served = data.corpus, data.evidence, ServedLog(folder).summary()
    set_aside = _clicks_by(corpus, logged.traffic, "target")
    set_aside -= _clicks_by(corpus, evidence.traffic, "target")
    pages = sorted(largest(set_aside, _NAMED_PAGES, above=0), key=lambda row: -set_aside[row])
    judged = int(evidence.judged["count"].sum())
    return TrainingEvidence(
        clicks=judged + int(evidence.traffic["count"].sum()),
        triplets=int(evidence.triplets["count"].sum()),
        lists=len(np.unique(evidence.views["list"])),
        list_clicks=int(evidence.views["clicked"].sum()),
        served_lists=served.lists,
        served_clicks=served.clicks,
        labelled=int((data.labels != UNLABELLED).sum()),
        navigation={corpus.id_at(row): int(set_aside[row]) for row in pages},
        verdicts=sum(map(len, read_verdicts(folder).values())),
        judged=judged,
        set_aside=int(set_aside.sum()),
        hand_made=tuple(ClickStore(folder).tables(hand_made=True)),
    )


def list_changes(
    corpus: Corpus, evidence: Evidence, live: Model | None, model: Model | None
) -> ListChanges:
    sample = sampled_rows(corpus)
    clicks = _clicks_by(corpus, np.concatenate([evidence.judged, evidence.traffic]), "source")
    busiest = sorted(largest(clicks, _BUSIEST, above=0).tolist(), key=lambda row: -clicks[row])
    queries = [document_query(corpus, row) for row in sample + busiest]
    listed = Visibility(corpus, SourceState()).listed()
    before, after = (
        {
            query.row: ranking.top_k(_DEPTH, listed)[0].tolist()
            for query, ranking in zip(queries, rankings(Ranker(corpus, each), queries), strict=True)
        }
        for each in (live, model)
    )
    # One busy page, which its owner will know, and others that nothing has picked to flatter.
    changed = [[row for row in rows if before[row] != after[row]] for rows in (busiest, sample)]
    examples = [
        ListChange(
            corpus.id_at(row),
            corpus.title_at(row),
            *(tuple(map(corpus.title_at, lists[row])) for lists in (before, after)),
        )
        for row in list(dict.fromkeys(changed[0][:1] + changed[1]))[:_EXAMPLES]
    ]
    entered = sum(len(set(after[row]) - set(before[row])) for row in sample)
    counts = np.bincount([shown for row in sample for shown in after[row]], minlength=corpus.rows)
    return ListChanges(
        lists=len(sample),
        replaced=entered / max(int(counts.sum()), 1),
        commonest=corpus.id_at(int(counts.argmax())),
        commonest_share=int(counts.max()) / len(sample),
        examples=tuple(examples),
    )


def _clicks_by(corpus: Corpus, pairs: Array, end: str) -> Array:
    """The clicks of each row as a source, or as a target."""
    pairs = pairs[~is_query(pairs[end])]
    return np.bincount(corpus.rows_of_keys(pairs[end]), pairs["count"], corpus.rows)
