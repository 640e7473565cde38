"""Every document's related list."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from clad_search.corpus import tags
from clad_search.corpus.corpus import Corpus
from clad_search.corpus.lookup import find_row
from clad_search.errors import CladError
from clad_search.records import Hit
from clad_search.search import values
from clad_search.search.backend import FolderBackend
from clad_search.search.pipeline import search_each
from clad_search.search.request import SearchRequest
from clad_search.util.parallel import parallel_map, worker_count
from clad_search.util.threads import ONE_BLAS_THREAD

_BATCH_ROWS = 500
_DESCRIPTIONS = ("description", "summary", "excerpt")
_DATES = ("date", "date.created", "publishdate", "pubdate", "created")


def related_lists(
    request: SearchRequest, backend: FolderBackend, jobs: int | None
) -> Iterator[tuple[str, list[Hit]]]:
    """Each id with its list, in the order of the ids. Bad options are refused at once."""
    if jobs is not None:
        worker_count(jobs)
    # One list is made now, so that a bad rules file or an unknown id is met now too.
    corpus = backend.catalog.corpus
    for row in np.flatnonzero(corpus.live)[:1].tolist():
        _lists(request, backend, [corpus.id_at(row)])
    return _all_lists(request, backend, jobs)


def details(corpus: Corpus, id: str) -> dict[str, str | None]:
    """Return what a site shows beside a document's title: its URL, description and date."""
    row = find_row(corpus, id)
    reader, local = corpus.at(row)
    pairs = tags.pairs(reader.segment.detail(local).get("metadata", {}))
    metadata = {key.lower(): text.encode(errors="replace").decode() for key, text in pairs}
    url = corpus.url_at(row)
    description = next((metadata[key].strip() for key in _DESCRIPTIONS if key in metadata), None)
    dates = [metadata[key] for key in _DATES if key in metadata]
    dates += [found[0] for path in (id, url or "") if (found := values.DATED_PATH.search(path))]
    return {"url": url, "description": description, "date": _day(dates[0]) if dates else None}


def _day(text: str) -> str:
    """Return YYYY-MM-DD, which every generator can format, unless `text` names no one day."""
    ends = [
        values.moment(text, way, latest=latest)
        for way in values.day_first([text])
        for latest in (False, True)
    ]
    days = {when.date().isoformat() if when else text for when in ends}
    return days.pop() if len(days) == 1 else text


def _all_lists(
    request: SearchRequest, backend: FolderBackend, jobs: int | None
) -> Iterator[tuple[str, list[Hit]]]:
    corpus = backend.catalog.corpus
    ids = sorted(corpus.ids[row] for row in np.flatnonzero(corpus.live).tolist())
    batches = [ids[start : start + _BATCH_ROWS] for start in range(0, len(ids), _BATCH_ROWS)]
    if len(batches) > 2 and worker_count(jobs) > 1:
        work = partial(_lists_elsewhere, request, backend.folder, _commit(backend))
        found = parallel_map(work, batches, jobs)
    else:
        found = (None for _ in batches)
    for batch, lists in zip(batches, found, strict=True):
        yield from zip(batch, lists or _lists(request, backend, batch), strict=True)


def _lists(request: SearchRequest, backend: FolderBackend, ids: Sequence[str]) -> list[list[Hit]]:
    requests = [request._replace(like=(id,)) for id in ids]
    # The number of threads changes a product's rounding, and every worker must give the same lists.
    with ONE_BLAS_THREAD:
        return [results.hits for results in search_each(requests, backend)]


def _lists_elsewhere(
    request: SearchRequest, folder: Path, commit: Hashable, ids: Sequence[str]
) -> list[list[Hit]] | None:
    """None from a worker that cannot open this very commit, whose share the caller then does."""
    backend = _backend_at(folder, commit)
    return _lists(request, backend, ids) if backend else None


@lru_cache(1)
def _backend_at(folder: Path, commit: Hashable) -> FolderBackend | None:
    try:
        backend = FolderBackend(folder)
    except CladError:
        return None
    return backend if _commit(backend) == commit else None


def _commit(backend: FolderBackend) -> Hashable:
    return backend.manifest.generation, backend.manifest.statistics
