"""Answering from a bundle: candidates are fetched whole, and ranked as a corpus of their own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from clad_search.bundle.fetched import Fetched, FetchedCorpus
from clad_search.bundle.format import read_bundle
from clad_search.bundle.shared import SharedRecords
from clad_search.bundle.snapshot import BundleSnapshot
from clad_search.corpus.lookup import row_now
from clad_search.corpus.names import STRENGTH
from clad_search.engines.external import ExternalAdapter, query_of_words
from clad_search.engines.protocol import ExternalSearcher, Fetching, Searcher
from clad_search.engines.registry import load_engine
from clad_search.errors import CladError
from clad_search.ranking.model import Model
from clad_search.ranking.query import QueryVector, document_query, text_query
from clad_search.ranking.ranker import Ranker
from clad_search.records import Document
from clad_search.search.engine_candidates import (
    ASPECT_CANDIDATES,
    ENGINE_CANDIDATES,
    as_words,
    top_terms,
)
from clad_search.search.filters import Filters
from clad_search.search.options import SearchOptions
from clad_search.search.rules import NO_RULES, RulesFiles
from clad_search.search.searcher import IndexSearcher
from clad_search.search.verdicts import VerdictsFile
from clad_search.search.visibility import Visibility
from clad_search.store.manifest import Manifest
from clad_search.text.analyzer import ANALYZER_VERSION
from clad_search.text.query import Query
from clad_search.text.syntax import parse_query
from clad_search.util.sorted_arrays import locate
from clad_search.util.topk import largest
from clad_search.util.types import NO_ROWS, Array, Mask, Rows

MOST_MATCHES = 1000
"""This many keys fit in one answer of the cluster."""
_DEPTHS = 1, 4, 16
"""While drafts, rules and copies leave a list short, so many times the candidates are tried."""

_Wanted = Query | Mapping[str, float]


class FetchedSearcher(IndexSearcher):
    """Ranks all that was fetched. The cluster has said already which of it matches any keywords."""

    def __init__(self, snapshot: BundleSnapshot, matches: Iterable[int] = ()) -> None:
        super().__init__(snapshot)
        self._candidates, self._text_index = "all", _Matches(list(matches))

    def choices(self, row: int | None, options: SearchOptions) -> int:
        """Count the distinct texts that may be results for the source at `row`."""
        mix = [] if row is None else [(document_query(self.corpus, row), 1.0)]
        allowed = self._filters.mask(mix, options, self._rules.read(None))
        return len(np.unique(self.corpus.fingerprints[allowed]))


class _Matches:
    def __init__(self, keys: list[int]) -> None:
        self._keys = keys

    def match(self, query: object, limit: int, allowed: Collection[int] | None) -> list[int]:
        return self._keys[:limit]

    similar = match

    def keys(self) -> list[int]:
        return self._keys

    def close(self) -> None:
        pass


class OpenBundle:
    """A bundle with its connection to the cluster. It is safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.contents = folder, read_bundle(folder)
        settings, self.catalog = self.contents.settings, self.contents.catalog
        self._engine = load_engine(settings.engine, settings.engine_options)
        if settings.analyzer > ANALYZER_VERSION or not isinstance(self._engine, Fetching):
            raise CladError(f"The bundle at {folder} is out of date. Run `index`, then `bundle`.")
        self._cluster = self._engine.open_latest()
        self._is_external = isinstance(self._cluster, ExternalSearcher)
        self._manifest, self._aliases = Manifest(settings), self.contents.source_state.aliases
        self.can_share = self.contents.format > 1 and hasattr(self._engine, "side_indexes")
        self._unfetched = FetchedCorpus(self.contents, [])
        listing = self.snapshot(self._manifest, None)
        self._filters = Filters(self.catalog, Visibility(self.catalog, self.contents.source_state))
        self._rules, self._verdicts = RulesFiles(listing), VerdictsFile(listing)

    def shared_records(self) -> SharedRecords:
        """Return where servers keep their log and their models."""
        if not self.can_share:
            raise CladError(
                f"The bundle at {self.folder} can only rank. To serve or train from it, write it "
                "again with `clad-search bundle`, from an index in OpenSearch."
            )
        return cast(SharedRecords, cast(Any, self._engine).side_indexes())

    def snapshot(self, manifest: Manifest, model: Model | None) -> BundleSnapshot:
        """Return the catalogue as a snapshot."""
        state = self.contents.source_state
        return BundleSnapshot(self.folder, manifest, self.catalog, model, state)

    def current_id(self, id: str) -> str:
        """Follow a rename. An id that the catalogue lacks may be that of a newer document."""
        row = row_now(self.catalog, id, self._aliases)
        return id if row is None else self.catalog.id_at(row)

    def fetch(self, ids: Iterable[str]) -> list[Fetched]:
        return self._keyed(self._cluster.fetch(wanted)) if (wanted := set(ids)) else []

    def searcher_of(
        self, fetched: Iterable[Fetched], model: Model | None, matches: Iterable[int] = ()
    ) -> FetchedSearcher:
        corpus = FetchedCorpus(self.contents, dict(fetched).items())
        state = self.contents.source_state
        return FetchedSearcher(
            BundleSnapshot(self.folder, self._manifest, corpus, model, state), matches
        )

    def searcher_for(
        self,
        k: int,
        options: SearchOptions,
        model: Model | None,
        source: Fetched | None = None,
        text: str | None = None,
        words: str | None = None,
        also: Collection[str] = (),
    ) -> FetchedSearcher:
        """Fetch the candidates for `words`, or else for a document and a text, and `also` these."""
        given = [] if source is None else [source]
        sources = [replace(text_query(self._unfetched, own), key=key) for key, own in given]
        sources += [] if text is None else [text_query(self._unfetched, Document("", text))]
        wanted = self._top_words(sources, model) if words is None else self._query(words)
        if not wanted or not k:
            return self.searcher_of(given + self.fetch(also), model)
        allowed = self._allowed(sources, options)
        rows = np.concatenate([NO_ROWS, *(self._proposed(each, model) for each in sources)])
        proposed = {*map(self.catalog.id_at, rows.tolist()), *also}
        for depth in _DEPTHS:
            best = self._best(wanted, limit := depth * (ENGINE_CANDIDATES + 2 * k), allowed)
            proposed -= {document.id for _, document in given + best}
            given += self.fetch(proposed)
            search = self.searcher_of(given + best, model, (key for key, _ in best))
            if len(best) < limit or search.choices(0 if source else None, options) >= 2 * k:
                break
        return search

    def matching(self, words: str, options: SearchOptions) -> Mask:
        """Mark in the catalogue the best `MOST_MATCHES` rows that may be results for `words`."""
        matching = np.zeros(self.catalog.rows, bool)
        if query := self._query(words):
            allowed = self._filters.mask([], options, self._rules.read(None))
            matching[self._best_rows(query, MOST_MATCHES, allowed, is_short_enough=True)] = True
        return matching

    def _query(self, words: str) -> Query | None:
        query = parse_query(words, self.catalog.analyzer)
        return query and ((self._is_external and query_of_words(words)) or query)

    def _top_words(self, sources: Sequence[QueryVector], model: Model | None) -> dict[str, float]:
        weights = top_terms(Ranker(self._unfetched, model), sources)
        if self._is_external:
            return as_words(weights, sources, self._unfetched, self._context_words)
        spelled = self._context_words(np.fromiter(weights, np.int64))
        words = {term: word for term, (word,) in spelled.items()}
        for segment, _ in filter(None, (source.document for source in sources)):
            words |= zip(segment.terms.tolist(), segment.words.texts(), strict=True)
        return {words[term]: weight for term, weight in weights.items() if term in words}

    def _context_words(self, terms: Array) -> dict[int, list[str]]:
        indices, found = locate(self.contents.model.basis.terms, terms)
        words = map(self.contents.summary.context_words.text, indices[found])
        return {term: [word] for term, word in zip(terms[found].tolist(), words, strict=True)}

    def _allowed(self, sources: Sequence[QueryVector], options: SearchOptions) -> Mask | None:
        """Apply the filters on metadata to the catalogue, since they may rule out nearly all."""
        if not (options.get("where") or options.get("same")):
            return None
        mix = [(source, 1.0) for source in sources]
        return self._filters.mask(mix, options | {"skip_linked": False}, NO_RULES)

    def _proposed(self, source: QueryVector, model: Model | None) -> Rows:
        """Return the catalogue's rows that no term may find: named, linked, chosen or pinned."""
        catalog, names = self.catalog, self.contents.summary.names
        positions = np.arange(len(source.body))
        seen = names.find(source.body, positions * 0, positions)
        named, facts = names.resolve(seen, np.array([-1]), np.array([len(positions)]))[0]
        found = [named[largest(facts[:, STRENGTH].astype(np.float32), ASPECT_CANDIDATES)]]
        if model:
            chosen = model.graph.chosen_from(source.key, ASPECT_CANDIDATES)
            found.append(catalog.rows_of_keys(chosen))
        if (row := catalog.rows_of_keys(np.array([source.key])).item()) >= 0:
            listed, links = [replace(source, row=row)], catalog.links
            tables = (links.outgoing, links.incoming) if links else ()
            found += [table[row][:ASPECT_CANDIDATES] for table in tables]
            good, bad = self._verdicts.judged(listed)
            found.append(np.array([*self._rules.read(None).pinned(listed), *good, *bad], np.int64))
        rows: Rows = np.concatenate(found)
        return rows[rows >= 0]

    def _best(self, wanted: _Wanted, limit: int, allowed: Mask | None) -> list[Fetched]:
        if allowed is None:
            return self._keyed(self._cluster.fetch_best(wanted, limit))
        return self.fetch(map(self.catalog.id_at, self._best_rows(wanted, limit, allowed).tolist()))

    def _best_rows(
        self, wanted: _Wanted, limit: int, allowed: Mask, is_short_enough: bool = False
    ) -> Rows:
        """Ask past the rows that are ruled out, and only then send the cluster all the others."""
        cluster = cast(Any, self._cluster)
        searcher: Searcher = (
            ExternalAdapter(cluster, self.catalog) if self._is_external else cluster
        )

        def ask(count: int, keys: list[int] | None) -> Rows:
            if isinstance(wanted, Mapping):
                found = searcher.similar(wanted, count, keys)
            else:
                found = searcher.match(wanted, count, keys)
            return self.catalog.rows_of_keys(np.array(found, np.int64))

        if np.count_nonzero(allowed) > MOST_MATCHES:
            rows = ask(asked := max(limit, MOST_MATCHES), None)
            kept = rows[(rows >= 0) & allowed[rows]]
            if len(rows) < asked or len(kept) >= (limit // 2 if is_short_enough else limit):
                return kept[:limit]
        return ask(limit, self.catalog.keys[allowed].tolist())

    def _keyed(self, fetched: list[Fetched]) -> list[Fetched]:
        """An application's index knows no keys, and so not that a document was renamed."""
        aliases = self._aliases if self._is_external else {}
        return [(aliases.get(document.id, key), document) for key, document in fetched]
