"""A bundle as it is served. Its catalogue stands for the index, and each list fetches the rest."""

import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from clad_search.bundle.pages import matcher_for
from clad_search.bundle.searcher import OpenBundle
from clad_search.corpus.matching import Matcher
from clad_search.ranking.model import Model
from clad_search.records import Document
from clad_search.search.options import SearchOptions
from clad_search.search.searcher import IndexSearcher
from clad_search.server.documents import Documents
from clad_search.server.links import Links
from clad_search.server.searcher import CachedSearcher, ListRequest, Scope
from clad_search.server.settings import Control
from clad_search.store.manifest import Manifest
from clad_search.store.models import UNTRAINED
from clad_search.util.types import Mask

CACHE_SECONDS = 60
"""Nothing tells a server that the cluster's documents have changed, so its lists expire."""


class BundleSearcher(CachedSearcher):
    def __init__(
        self,
        bundle: OpenBundle,
        manifest: Manifest,
        models: Callable[[int], Model | None],
        mark: Callable[[], object],
        links: Links,
        against: Control,
    ) -> None:
        """`models` gives a model by its version, and `mark` changes with the bundle or the list."""
        self._bundle, self._models, self._commit_mark = bundle, models, mark
        super().__init__(
            bundle.snapshot(manifest, models(manifest.live or UNTRAINED)), links, against
        )
        self.documents, self.owners_documents = (
            _CatalogDocuments(bundle, self._search, links, is_owner=each) for each in (False, True)
        )

    def commit_mark(self) -> object:
        return self._commit_mark()

    def hidden(self, source: str) -> list[str]:
        return []

    def is_quick(self, request: ListRequest) -> bool:
        return False

    def _model(self, version: int) -> Model | None:
        return self._models(version)

    def _cache_key(self, request: ListRequest, model: int) -> Hashable:
        return request, model, time.monotonic() // CACHE_SECONDS

    def _reranking_scope(self, request: ListRequest, candidates: Sequence[str | Document]) -> Scope:
        ids = [self._bundle.current_id(c if isinstance(c, str) else c.id) for c in candidates]
        # A score depends on the source's nearest documents, so those are fetched too.
        words = request.words if request.id is None and request.text is None else None
        return self._scope(request._replace(words=words, k=1), self.live, {}, ids)

    def _scope(
        self, request: ListRequest, model: int, options: SearchOptions, also: Sequence[str] = ()
    ) -> Scope:
        id = self._source_id(request)
        source = next(iter(self._bundle.fetch([] if id is None else [id])), None)
        k = 0 if id is not None and source is None else request.offset + request.k
        search = self._bundle.searcher_for(
            k, options, self._model(model), source, request.text, request.words, also
        )
        documents = Documents(search, self._links, is_owner=request.is_owner)
        return Scope(search, documents, [] if id is None else [documents.row(id, as_source=True)])

    def _source_id(self, request: ListRequest) -> str | None:
        if request.page is not None:
            return self.corpus.id_at(self.documents_for(request.is_owner).row_at(request.page))
        return None if request.id is None else self._bundle.current_id(request.id)

    def _matching(self, words: str, options: SearchOptions) -> Mask:
        return self._bundle.matching(words, options)


class _CatalogDocuments(Documents):
    """It finds an address without holding them all, and fetches a document that is asked for."""

    def __init__(
        self, bundle: OpenBundle, search: IndexSearcher, links: Links, *, is_owner: bool
    ) -> None:
        super().__init__(search, links, is_owner=is_owner)
        self._bundle = bundle

    def whole(self, id: str, *, html: bool) -> dict[str, Any]:
        id = self._bundle.current_id(id)
        search = self._bundle.searcher_of(self._bundle.fetch([id]), None)
        return Documents(search, self._links, is_owner=self._is_owner).whole(id, html=html)

    def _matcher_for(self, page: str) -> Matcher:
        contents = self._bundle.contents
        aliases = contents.source_state.aliases
        return matcher_for(page, contents.catalog, contents.pages, aliases, self._links.base)

    def _advice(self, page: str) -> str:
        return "A page is known by its address once `index` and `bundle` have seen it."
