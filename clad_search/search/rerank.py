"""Putting another engine's candidates in the model's order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from clad_search.corpus.analysis import analyze
from clad_search.corpus.assembly import extend
from clad_search.corpus.lookup import known_row
from clad_search.ranking.query import QueryVector
from clad_search.ranking.ranker import Ranker
from clad_search.records import Document, Hit
from clad_search.search.collapse import Group, to_hit
from clad_search.search.searcher import IndexSearcher


def rerank(
    search: IndexSearcher,
    sources: Sequence[QueryVector],
    candidates: Iterable[str | Document],
    baseline: bool,
    with_hidden: bool,
) -> list[Hit]:
    """Order the candidates. One that a reader may not open is taken for unknown."""
    corpus, ranker = search.corpus, search.untrained if baseline else search.live
    shown = corpus.live if with_hidden else search.readable()
    given: dict[int | str, str | Document] = {}
    for candidate in candidates:
        id = candidate if isinstance(candidate, str) else candidate.id
        row = known_row(corpus, id)
        given.setdefault(row if row is not None and shown[row] else id, candidate)
    rows = {
        c if isinstance(c, str) else c.id: row if isinstance(row, int) else None
        for row, c in given.items()
    }
    unindexed = [c for c in given.values() if isinstance(c, Document) and rows[c.id] is None]
    if unindexed:
        rows |= {document.id: row for row, document in enumerate(unindexed, corpus.rows)}
        corpus = extend(corpus, analyze(unindexed, corpus.analyzer), counted=False)
        ranker = Ranker(corpus, ranker.model)
    scores = ranker.rank([(source, 1 / len(sources)) for source in sources]).scores
    good, bad = search.verdicts.judged(sources)
    places = {row: place for place, row in enumerate(good)}
    kept = [(id, row) for id, row in rows.items() if row is not None and row not in bad]
    kept = [(id, row) for id, row in kept if np.isfinite(scores[row])]
    kept.sort(key=lambda each: (places.get(each[1], len(good)), -scores[each[1]]))
    hits = [
        replace(to_hit(corpus, Group(row, float(scores[row])), pinned=row in places), id=id)
        for id, row in kept
    ]
    last = min(hit.score for hit in hits) - 1 if hits else 0.0
    return hits + [Hit(id, "", last) for id, row in rows.items() if row is None]
