"""From a request to a clean list of hits."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from clad_search.corpus.labels import without_label_words
from clad_search.corpus.lookup import find_row
from clad_search.engines.registry import PROPOSING
from clad_search.ranking.query import NO_ROW, QueryVector, document_query, keyword_query
from clad_search.ranking.ranker import Ranker, Ranking
from clad_search.records import Hit, HitSection
from clad_search.search.collapse import Group, collapse, to_hit
from clad_search.search.explain import best_sections, explanations, snippet_of
from clad_search.search.filters import Filters
from clad_search.search.list_pages import ListPages
from clad_search.search.near_copies import Clusters
from clad_search.search.options import SearchOptions, check_options
from clad_search.search.rules import RulesFiles
from clad_search.search.verdicts import VerdictsFile, without_copies
from clad_search.search.visibility import Visibility
from clad_search.store.snapshot import Snapshot
from clad_search.text.query import Query
from clad_search.util.types import Mask

if TYPE_CHECKING:
    from clad_search.engines.protocol import Searcher

__all__ = ["IndexSearcher", "SearchOptions", "check_options"]

UNLIKE_WEIGHT = 0.5


class IndexSearcher:
    """Everything that queries against one snapshot share. Safe to share between threads."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.corpus = snapshot, snapshot.corpus
        self.visibility = Visibility(self.corpus, snapshot.source_state)
        self._filters, self._clusters = Filters(self.corpus, self.visibility), Clusters(self.corpus)
        self._rules, self._list_pages = RulesFiles(snapshot), ListPages(self.corpus)
        self.verdicts = VerdictsFile(snapshot)
        self._label_rankers: dict[tuple[str, bool], Ranker] = {}
        self._opening = threading.Lock()
        self._text_index: Searcher | None = None
        self._candidates = "engine" if snapshot.manifest.settings.engine in PROPOSING else "model"

    @cached_property
    def untrained(self) -> Ranker:
        return Ranker(self.corpus)

    @cached_property
    def live(self) -> Ranker:
        return Ranker(self.corpus, self.snapshot.model) if self.snapshot.model else self.untrained

    def ranker(self, options: SearchOptions) -> Ranker:
        return self.untrained if options.get("baseline") else self.live

    def label_ranker(self, key: str, baseline: bool) -> Ranker:
        """Rank as training and evaluation do for labels, which give their own words no weight."""
        if (key, baseline) not in self._label_rankers:
            ranker, corpus = (
                self.ranker({"baseline": baseline}),
                without_label_words(self.corpus, key),
            )
            own = ranker if corpus is self.corpus else Ranker(corpus, ranker.model)
            self._label_rankers[key, baseline] = own
        return self._label_rankers[key, baseline]

    @property
    def text_index(self) -> "Searcher":
        """Opened on first use, which more-like-this does not make by default."""
        from clad_search.engines.opening import open_text_index

        with self._opening:
            self._text_index = self._text_index or open_text_index(self.snapshot)
            return self._text_index

    def close(self) -> None:
        """Close the text index, if it was opened. The snapshot is the caller's to close."""
        with self._opening:
            if self._text_index:
                self._text_index.close()
            self._text_index = None

    def stored(self, id: str) -> QueryVector:
        row = find_row(self.corpus, id, self.snapshot.manifest.settings.source)
        return document_query(self.corpus, row)

    def keywords(self, words: str) -> tuple[QueryVector, Query | None]:
        from clad_search.engines.vectors import scored_terms
        from clad_search.text.syntax import parse_query

        query = parse_query(words, self.corpus.analyzer)
        terms = scored_terms(self.corpus, query) if query else []
        return keyword_query(self.corpus, terms, words), query

    def hits(
        self, sources: Sequence[QueryVector], words: str | None, k: int, options: SearchOptions
    ) -> list[Hit]:
        """Results for the mean of `sources` and `words`. With `words`, each must match them."""
        check_options(k, options)
        query = None
        if words is not None:
            typed, query = self.keywords(words)
            sources = [*sources, typed]
        if not self.corpus.size or not k or (words is not None and query is None):
            return []
        unlike = options.get("unlike") or ()
        unlike = [unlike] if isinstance(unlike, str) else unlike
        mix = [(source, 1 / len(sources)) for source in sources]
        mix += [(self.stored(id), -UNLIKE_WEIGHT / len(unlike)) for id in unlike]
        ranking = self.ranker(options).rank(mix, exhaustive=options.get("candidates") == "all")
        return self._hits(ranking, query, k, options)

    def matching(self, words: str, options: SearchOptions) -> Mask:
        """Mark every row that may be a result for the keywords, however low it would rank."""
        from clad_search.engines.vectors import VectorSearcher

        typed, query = self.keywords(words)
        if query is None:
            return np.zeros(self.corpus.rows, bool)
        rules = self._rules.read(options.get("rules"))
        allowed = self._filters.mask([(typed, 1.0)], options, rules)
        return allowed & VectorSearcher(self.corpus).matching(query)

    def listed(self) -> Mask:
        """Mark the rows that may be results of a plain request."""
        return self._filters.mask([], {}, self._rules.read(None))

    def readable(self) -> Mask:
        """Mark the rows that a reader may open: those published, and not in the rules' `never`."""
        published, rules = self.visibility.published(), self._rules.read(None)
        return published & ~self._filters.never(rules) if rules.never else published

    def warnings(self, options: SearchOptions) -> list[str]:
        """Say where the filters may not do what was meant, as with a key that no document has."""
        return self._filters.warnings(options)

    def hits_of_each(
        self, sources: Sequence[QueryVector], k: int, options: SearchOptions
    ) -> Iterator[list[Hit]]:
        """`hits` for each stored document by itself."""
        if not k or options.get("unlike"):
            return (self.hits([source], None, k, options) for source in sources)
        rankings = self.ranker(options).rank_each(
            sources, exhaustive=options.get("candidates") == "all"
        )
        return (self._hits(ranking, None, k, options, self._clusters) for ranking in rankings)

    def _hits(
        self,
        ranking: Ranking,
        query: Query | None,
        k: int,
        options: SearchOptions,
        clusters: Clusters | None = None,
    ) -> list[Hit]:
        sources = [source for source, share in ranking.mix if share > 0]
        rules = self._rules.read(options.get("rules"))
        allowed = self._filters.mask(ranking.mix, options, rules)
        good, bad = self.verdicts.judged(sources)
        # A good result need not match the keywords, so only a list without them puts it first.
        first = dict.fromkeys([*rules.pinned(sources), *(good if query is None else ())])
        pins = [row for row in first if allowed[row] and row not in bad]
        for row in (*pins, *bad):
            allowed[row] = False
        # Each of these may take one group of copies out of the list.
        spare = 0 if options.get("duplicates") else len(pins) + len(bad)
        groups = self._groups(ranking, allowed, query, k + spare, options, clusters)
        leading = list(map(Group, pins, ranking.scores_at(np.array(pins)).tolist() if pins else ()))
        groups = without_copies(self.corpus, leading, bad, groups) if spare else leading + groups
        del groups[k:]

        hits = [to_hit(self.corpus, group, pinned=group.row in pins) for group in groups]
        rows = [group.row for group in groups]
        sections = best_sections(self.corpus, sources, rows)
        for n, (row, section) in enumerate(zip(rows, sections, strict=True)):
            if section:
                hits[n] = replace(hits[n], section=HitSection(section.title, section.anchor))
            if options.get("snippets"):
                hits[n] = replace(hits[n], snippet=snippet_of(self.corpus, sources, row, section))
        if options.get("explain"):
            whys = explanations(ranking, rows, self._filters.quotable(options))
            hits = [replace(hit, explanation=why) for hit, why in zip(hits, whys, strict=True)]
        return hits

    def _groups(
        self,
        ranking: Ranking,
        allowed: Mask,
        query: Query | None,
        k: int,
        options: SearchOptions,
        clusters: Clusters | None,
    ) -> list[Group]:
        """The best `k` allowed rows, among the model's candidates or the engine's."""
        if query is None and not any(self._is_known(s) for s, share in ranking.mix if share > 0):
            return []
        if (floor := options.get("min_score")) is not None:
            allowed = allowed & (ranking.scores >= floor)
        masks = iter([allowed])
        if query is not None or (options.get("candidates") or self._candidates) == "engine":
            from clad_search.search.engine_candidates import candidate_masks

            masks = candidate_masks(self.text_index, ranking, allowed, query, k)

        def best(mask: Mask, count: int) -> list[Group]:
            if options.get("duplicates"):
                return list(map(Group, *(part.tolist() for part in ranking.top_k(count, mask))))
            return collapse(ranking, mask, count, clusters)

        for mask in masks:
            groups, last = best(mask, k), np.zeros(len(mask), bool)
            # Keywords may well be meant to find a tag page or an index.
            depth = k if query is None else 0
            while depth and self._list_pages.among(group.row for group in groups):
                rows = ranking.top_k(depth := 2 * depth, mask & ~last)[0].tolist()
                last[self._list_pages.among(rows + [group.row for group in groups])] = True
                groups = best(mask & ~last, k)
            if len(groups) == k:
                return groups
        return groups + (best(last, k - len(groups)) if last.any() else [])

    def _is_known(self, source: QueryVector) -> bool:
        """A text with no word of the corpus has no results, rather than arbitrary ones."""
        if source.row != NO_ROW or (self.corpus.embedder and len(source.terms)):
            return True
        return bool(self.corpus.df(source.terms).any())
