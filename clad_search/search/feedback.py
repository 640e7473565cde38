"""Giving, listing and forgetting verdicts, by the ids that people type."""

import time
from collections.abc import Sequence

import numpy as np

from clad_search.clicks.store.verdicts import StoredVerdict, editing_verdicts, read_verdicts
from clad_search.errors import UsageError
from clad_search.records import Verdict
from clad_search.search.backend import Backend
from clad_search.search.pipeline import search
from clad_search.search.request import SearchRequest


def give_feedback(
    backend: Backend,
    source: str,
    good: Sequence[str] = (),
    bad: Sequence[str] = (),
    forget: bool = False,
) -> list[Verdict]:
    """Store verdicts on a source's results, all or none, and return all that the source has.

    With `forget`, those on the ids in `good` and `bad` go instead, or with no ids, all of them.
    """
    key = _key(backend, source)
    given: dict[int, bool] = {}
    for is_good, ids in ((True, good), (False, bad)):
        for id in ids:
            if (target := _key(backend, id)) == key:
                raise UsageError(f"{id!r} is the source itself. Name one of its results.")
            if given.setdefault(target, is_good) != is_good and not forget:
                raise UsageError(f"{id!r} cannot be both good and bad. Give it once.")
    if given or forget:
        now = int(time.time())
        new = [] if forget else [StoredVerdict(*verdict, now) for verdict in given.items()]
        with editing_verdicts(backend.folder) as verdicts:
            earlier = verdicts.get(key, []) if given else []
            verdicts[key] = new + [each for each in earlier if each.target not in given]
    return list_verdicts(backend, source)


def list_verdicts(backend: Backend, source: str | None = None) -> list[Verdict]:
    """Return the verdicts of one source or of all, by source and then the latest first.

    One that concerns a removed document is kept, and is listed again if the document returns.
    """
    corpus, verdicts = backend.catalog.corpus, read_verdicts(backend.folder)
    keys = list(verdicts) if source is None else [_key(backend, source)]
    stored = [(key, each) for key in keys for each in verdicts.get(key, ())]
    pairs = np.array([(key, each.target) for key, each in stored], np.int64)
    rows = corpus.rows_of_keys(pairs.ravel()).reshape(-1, 2).tolist()
    listed = []
    for (source_row, row), (_, each) in zip(rows, stored, strict=True):
        if min(source_row, row) >= 0:
            reader, local = corpus.at(row)
            id, title = corpus.id_at(row), reader.segment.titles.text(local)
            created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(each.time))
            listed.append(Verdict(corpus.id_at(source_row), id, title, each.good, created))
    return sorted(listed, key=lambda verdict: verdict.source)


def hidden(backend: Backend, source: str) -> list[str]:
    """Name each of the source's good results that its plain list cannot show."""
    good = tuple(verdict.id for verdict in list_verdicts(backend, source) if verdict.good)
    request = SearchRequest(len(good), like=(source,), only=good, candidates="model")
    shown = search(request, backend).hits if good else []
    return [
        f"{id!r} is good, but stays out of the list: it is a draft or otherwise unlisted, "
        "a copy of the source, or kept out by a rule."
        for id in sorted(set(good) - {hit.id for hit in shown})
    ]


def _key(backend: Backend, id: str) -> int:
    return int(backend.catalog.corpus.keys[backend.catalog.row(id)])
