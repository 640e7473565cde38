"""What the owner is told of how the lists are doing."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from clad_search.clicks.events import comparisons
from clad_search.clicks.store.served_usage import ServedUsage
from clad_search.search.request import SearchRequest
from clad_search.server.searcher import CachedSearcher
from clad_search.store.models import list_models
from clad_search.training.advice import click_totals, training_advice
from clad_search.util.sorted_arrays import among

_MOST_SHOWN = 10
_NEVER_SHOWN = 100
_EMPTY_SEARCHES = 20
_SEARCHES_TRIED_AGAIN = 200


def status(searcher: CachedSearcher, folder: Path) -> dict[str, Any]:
    """`folder` holds the log."""
    backend, corpus = searcher.backend, searcher.backend.catalog.corpus
    usage, totals = ServedUsage(folder), click_totals(folder)
    shown, clicked = usage.times_shown(), usage.times_clicked()
    keys = np.array([key for key, _ in shown.most_common()], np.int64)
    rows = zip(keys.tolist(), corpus.rows_of_keys(keys).tolist(), strict=True)
    most_shown = (
        searcher.documents.named(row) | {"shown": shown[key], "clicks": clicked[key]}
        for key, row in rows
        if row >= 0
    )
    never_shown = np.flatnonzero(searcher.listed & ~among(corpus.keys, keys))
    empty_searches = (
        {"words": words, "count": count}
        for words, count in usage.empty_searches()[:_SEARCHES_TRIED_AGAIN]
        if not backend.matching(SearchRequest(words=words)).any()
    )
    return {
        "documents": corpus.size,
        "clicks": totals,
        "advice": training_advice(backend, totals, folder),
        "hours": [hour._asdict() for hour in usage.hours()],
        "comparisons": [each._asdict() for each in comparisons(folder)],
        "models": [model._asdict() for model in list_models(backend.manifest)],
        "most_shown": list(islice(most_shown, _MOST_SHOWN)),
        "never_shown": list(map(searcher.documents.named, never_shown[:_NEVER_SHOWN].tolist())),
        "never_shown_count": len(never_shown),
        "empty_searches": list(islice(empty_searches, _EMPTY_SEARCHES)),
    }
