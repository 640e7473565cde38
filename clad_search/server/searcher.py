"""One commit of an index as it is served: its rankings, ready to send, and a cache of them."""

import json
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clad_search.clicks.store.verdicts import verdicts_mark
from clad_search.corpus.corpus import Corpus
from clad_search.corpus.tags import FOLDER
from clad_search.errors import DamagedIndexError
from clad_search.ranking.model import Model
from clad_search.ranking.query import QueryVector, document_query, text_query
from clad_search.ranking.ranker import Ranker
from clad_search.records import UNKNOWN_KEY, Document, Hit
from clad_search.search.feedback import hidden
from clad_search.search.rerank import rerank
from clad_search.search.rules import RULES_FILE
from clad_search.search.searcher import IndexSearcher, SearchOptions
from clad_search.server.documents import Documents
from clad_search.server.facets import Facets
from clad_search.server.highlights import Highlighter
from clad_search.server.links import Links
from clad_search.server.settings import Control
from clad_search.store.models import UNTRAINED
from clad_search.store.snapshot import Snapshot, commit_mark
from clad_search.text.syntax import parse_query
from clad_search.util.hashing import stable_hash
from clad_search.util.types import Mask

CACHE_BYTES = 64 << 20
_BYTES_BESIDE_JSON = 300
_EXAMPLES = 8


class ListRequest(NamedTuple):
    """The source and options of one list. With a model version, it is the cache's key."""

    k: int
    id: str | None = None
    page: str | None = None
    """The address of a document on the owner's site, in place of its id."""
    words: str | None = None
    text: str | None = None
    where: tuple[str, ...] = ()
    baseline: bool = False
    snippets: bool = False
    explain: bool = False
    same: tuple[str, ...] = ()
    skip_linked: bool = False
    drafts: bool = False
    folder: str | None = None
    offset: int = 0
    """This many of the best results are passed over."""
    highlights: bool = False
    facets: bool = False
    titles_only: bool = False
    """Results hold only what the box needs."""
    is_owner: bool = False
    """Only the owner may name a draft as a source or a candidate."""


class Result(NamedTuple):
    """One hit, already turned into JSON, with what the log and the experiments need."""

    key: int
    id_hash: int
    ids: tuple[str, ...]
    """The document's id comes first, then those of its copies."""
    pinned: bool
    json: str


class Ranking(NamedTuple):
    """One model's results for a request, best first."""

    source: int | str | None
    """The source is a document's key, the words of a query, or None for anything else."""
    results: list[Result]
    extras: dict[str, Any] | None = None
    """These are further fields of the answer: `warnings`, and a search's `total` and `facets`."""
    source_id: str | None = None


class Scope(NamedTuple):
    """What ranks one request, how it shows documents, and the rows of the stored sources."""

    search: IndexSearcher
    documents: Documents
    rows: list[int]


class CachedSearcher:
    """Ranks one snapshot by a given model version. It is safe to share between threads.

    It counts its readers, of whom its maker is the first, and closes when the last releases it.
    """

    def __init__(self, snapshot: Snapshot, links: Links, against: Control) -> None:
        self.snapshot, self._links, self._rules = snapshot, links, snapshot.folder / RULES_FILE
        self.opened_at: object = snapshot.mark
        self._edit_marks = change_mark(self._rules), verdicts_mark(snapshot.folder)
        self._search, self._facets = IndexSearcher(self.snapshot), Facets(self.corpus)
        self._next_change = self._search.visibility.next_change()
        self.documents = Documents(self._search, links, is_owner=False)
        self.owners_documents = Documents(self._search, links, is_owner=True)
        self.live = self.snapshot.manifest.live or UNTRAINED
        self.control = self._previous() if against == Control.previous else UNTRAINED
        self._cache: OrderedDict[Hashable, Ranking] = OrderedDict()
        self._cached_bytes = 0
        self._readers = 1
        self._lock = threading.Lock()

    @property
    def corpus(self) -> Corpus:
        return self.snapshot.corpus

    def documents_for(self, is_owner: bool) -> Documents:
        return self.owners_documents if is_owner else self.documents

    def acquire(self) -> None:
        with self._lock:
            self._readers += 1

    def release(self) -> None:
        """End one reader's use. After the last, the files and memory are given back at once."""
        with self._lock:
            self._readers -= 1
            if self._readers:
                return
        self._search.close()
        self.snapshot.close()
        self._cache.clear()
        # An error's traceback may keep this object alive until the garbage collector runs.
        for name in ("_search", "_control_search", "_facets", "documents", "owners_documents"):
            vars(self).pop(name, None)

    @property
    def mark(self) -> object:
        return self.opened_at, *self._edit_marks, self._next_change

    def mark_now(self) -> object:
        """Return what differs from `mark` after a commit, a rule, a verdict or a page's date."""
        edits = change_mark(self._rules), verdicts_mark(self.snapshot.folder)
        return self.commit_mark(), *edits, time.time() < self._next_change and self._next_change

    def commit_mark(self) -> object:
        return commit_mark(self.snapshot.folder)

    def cached(self, request: ListRequest, model: int) -> Ranking | None:
        key = self._cache_key(request, model)
        with self._lock:
            if (ranking := self._cache.get(key)) is not None:
                self._cache.move_to_end(key)
        return ranking

    def is_quick(self, request: ListRequest) -> bool:
        """Tell whether a list reads no text, metadata or cluster, and finds the model loaded."""
        reads_text = request.words, request.text, request.snippets, request.explain
        is_filtered = request.where, request.same, request.folder, request.offset
        return bool(self._cache) and not any((*reads_text, *is_filtered))

    def ranking(self, request: ListRequest, model: int) -> Ranking:
        if (ranking := self.cached(request, model)) is not None:
            return ranking
        key, options = self._cache_key(request, model), self._options(request, model)
        scope = self._scope(request, model, options)
        sources = _sources(scope, request)
        if request.explain and not request.is_owner:
            # An explanation quotes the source's words.
            options["explain"] = bool(scope.search.readable()[scope.rows].all())
        hits = scope.search.hits(sources, request.words, request.offset + request.k, options)
        highlighter = self._highlighter(request)
        extras = self._matches(request, options, hits)
        if warnings := self._search.warnings(options):
            extras["warnings"] = warnings
        results = [self._result(hit, scope, request, highlighter) for hit in hits[request.offset :]]
        ranking = _ranking(scope, request, results, extras)
        if request.text is None:
            self._add_to_cache(key, ranking)
        return ranking

    def reranking(self, request: ListRequest, candidates: Sequence[str | Document]) -> Ranking:
        scope = self._reranking_scope(request, candidates)
        typed = [] if request.words is None else [scope.search.keywords(request.words)[0]]
        sources = _sources(scope, request) + typed
        hits = rerank(scope.search, sources, candidates, request.baseline, request.is_owner)
        results = [self._result(hit, scope, request) for hit in hits[: request.k]]
        return _ranking(scope, request, results)

    def try_list(self, model: int) -> None:
        """Make a list that needs the rules, the verdicts, the text index and any embedder."""
        source = next((example["id"] for example in self.info["examples"]), None)
        request = ListRequest(1, source, words="health", text="health")
        scope = self._scope(request, model, options := self._options(request, model))
        scope.search.hits(_sources(scope, request), request.words, request.k, options)

    def hidden(self, source: str) -> list[str]:
        """Name each of the source's good results that its list cannot show."""
        return hidden(self._search, source)

    def finds(self, words: str) -> bool:
        return bool(self._matching(words, {}).any())

    @cached_property
    def listed(self) -> Mask:
        """Mark the rows that may be results: no drafts, and nothing that the rules keep out."""
        return self._search.listed()

    @cached_property
    def info(self) -> dict[str, Any]:
        """The index's size and state, with a few documents from all over it to start from."""
        rows = np.flatnonzero(self.listed)
        examples = rows[:: len(rows) // _EXAMPLES or 1][:_EXAMPLES].tolist()
        return {
            "name": self.documents.site_name(),
            "documents": self.corpus.size,
            "model": self.live,
            "version": f"{stable_hash(repr(self.mark)):x}",
            "examples": list(map(self.documents.named, examples)),
        }

    def _previous(self) -> int:
        """Return the version before the live one, or UNTRAINED if `rollback` would refuse it."""
        manifest, settings = self.snapshot.manifest, self.snapshot.manifest.settings
        earlier = (entry.version for entry in manifest.models if entry.version < self.live)
        version = max(earlier, default=UNTRAINED)
        try:
            model = self._model(version)
        except DamagedIndexError:
            return UNTRAINED
        if model is None or model.incompatibility(settings.language, settings.embeddings):
            return UNTRAINED
        return version

    def _model(self, version: int) -> Model | None:
        return self.snapshot.parts.model(version)

    def _cache_key(self, request: ListRequest, model: int) -> Hashable:
        return request, model

    def _scope(self, request: ListRequest, model: int, options: SearchOptions) -> Scope:
        search = self._search if model in (self.live, UNTRAINED) else self._control_search
        documents = self.documents_for(request.is_owner)
        rows = [] if request.id is None else [documents.row(request.id, as_source=True)]
        rows += [] if request.page is None else [documents.row_at(request.page)]
        return Scope(search, documents, rows)

    def _reranking_scope(self, request: ListRequest, candidates: Sequence[str | Document]) -> Scope:
        return self._scope(request, self.live, {})

    def _matching(self, words: str, options: SearchOptions) -> Mask:
        return self._search.matching(words, options)

    @cached_property
    def _control_search(self) -> IndexSearcher:
        search = _SharingSearch(self._search)
        search.live = Ranker(self.corpus, self._model(self.control))
        return search

    def _options(self, request: ListRequest, model: int) -> SearchOptions:
        folders = self._facets.under(request.folder) if request.folder else []
        return SearchOptions(
            baseline=model == UNTRAINED,
            where=[*request.where, *(f"{FOLDER}={folder}" for folder in folders)],
            same=request.same,
            skip_linked=request.skip_linked,
            drafts=request.drafts,
            snippets=request.snippets,
            explain=request.explain,
        )

    def _highlighter(self, request: ListRequest) -> Highlighter | None:
        if request.words is None or not request.highlights:
            return None
        query = parse_query(request.words, self.corpus.analyzer)
        return None if query is None else Highlighter(query, self.corpus.analyzer)

    def _matches(
        self, request: ListRequest, options: SearchOptions, hits: Sequence[Hit]
    ) -> dict[str, Any]:
        if request.words is None:
            return {}
        matching = self._matching(request.words, options)
        # Pins need not match, and an application's own index may read words otherwise than we do.
        total = sum(1 + len(hit.copies) for hit in hits)
        if len(hits) == request.offset + request.k:
            total = max(total, int(matching.sum()))
        if not request.facets:
            return {"total": total}
        folders = self._facets.folders(matching, request.folder or "")
        tags = self._facets.common_tags(matching)
        return {"total": total, "facets": {"folders": folders, "tags": tags}}

    def _result(
        self, hit: Hit, scope: Scope, request: ListRequest, highlighter: Highlighter | None = None
    ) -> Result:
        if (row := scope.documents.known_row(hit.id)) is None:
            key, url = UNKNOWN_KEY, self._links.url(hit.id)
        else:
            key, url = scope.search.corpus.keys.item(row), scope.documents.url(row)
        fields = {"id": hit.id, "title": hit.title, "score": round(hit.score, 6) or 0.0}
        optional = {
            "url": url,
            "copies": hit.copies,
            "pinned": hit.pinned,
            "section": hit.section and asdict(hit.section),
            "snippet": hit.snippet,
            "explanation": hit.explanation and asdict(hit.explanation),
        }
        fields |= {name: value for name, value in optional.items() if value}
        if highlighter:
            texts = {"title": hit.title, "snippet": hit.snippet or ""}
            fields["highlights"] = {name: highlighter.spans(text) for name, text in texts.items()}
        if request.titles_only:
            fields = {name: fields[name] for name in ("id", "title", "url") if name in fields}
        text = json.dumps(fields, separators=(",", ":"))
        return Result(key, stable_hash(hit.id), (hit.id, *hit.copies), hit.pinned, text)

    def _add_to_cache(self, key: Hashable, ranking: Ranking) -> None:
        with self._lock:
            if self._cache.setdefault(key, ranking) is ranking:
                self._cached_bytes += _size(key, ranking)
            while self._cached_bytes > CACHE_BYTES:
                self._cached_bytes -= _size(*self._cache.popitem(last=False))


class _SharingSearch(IndexSearcher):
    """A searcher that borrows another's text index, so that the index is opened once."""

    def __init__(self, other: IndexSearcher) -> None:
        super().__init__(other.snapshot)
        self._other = other

    @property
    def text_index(self) -> Any:
        return self._other.text_index


def _sources(scope: Scope, request: ListRequest) -> list[QueryVector]:
    corpus = scope.search.corpus
    texts = [] if request.text is None else [text_query(corpus, Document("", request.text))]
    return [document_query(corpus, row) for row in scope.rows] + texts


def _ranking(
    scope: Scope, request: ListRequest, results: list[Result], extras: dict[str, Any] | None = None
) -> Ranking:
    """Name the source if training can use it: one stored document, or keywords."""
    corpus, rows = scope.search.corpus, scope.rows
    if request.text is None and request.words is None and len(rows) == 1:
        return Ranking(corpus.keys.item(rows[0]), results, extras, corpus.id_at(rows[0]))
    return Ranking(request.words if request.text is None and not rows else None, results, extras)


def _size(key: Hashable, ranking: Ranking) -> int:
    results = sum(len(result.json) + _BYTES_BESIDE_JSON for result in ranking.results)
    return results + len(repr((key, ranking.extras))) + _BYTES_BESIDE_JSON


def change_mark(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
