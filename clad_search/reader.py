"""The half of the Python API that searches. `Index` adds the half that builds and learns.

A new search option is a key of `SearchOptions` and a keyword of the five methods that return
lists. `options_of` passes it on, and a test holds the signatures to the keys.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, Self, TypeVar

from clad_search.arguments import (
    Id,
    Ids,
    Strings,
    as_id,
    as_strings,
    check_k,
    check_texts,
    listed,
    options_of,
)
from clad_search.corpus.lookup import find_row, known_row
from clad_search.documents.marks import HIDING
from clad_search.errors import CladError, DamagedIndexError, UnreadableError, UsageError
from clad_search.progress import SILENT, Progress
from clad_search.ranking.query import text_query
from clad_search.records import Document, Hit
from clad_search.reports import Classification, TiedWord
from clad_search.search.options import SearchOptions, Where, check_options
from clad_search.search.related_lists import RelatedLists
from clad_search.search.searcher import IndexSearcher
from clad_search.search.visibility import asks_for
from clad_search.store.snapshot import Snapshot

T = TypeVar("T")
Candidates = Literal["model", "engine", "all"]


class IndexReader:
    """The methods of `Index` that find documents, each in the latest commit."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self._searcher: IndexSearcher | None = IndexSearcher(Snapshot(Path(path)))
        self._is_closed = False
        self._progress: Progress = SILENT

    def query(
        self,
        words: str | None = None,
        *,
        like: Ids = (),
        text: str | None = None,
        file: str | Path | None = None,
        k: int = 10,
        baseline: bool = False,
        unlike: Ids = (),
        where: Where = None,
        same: str | Sequence[str] = (),
        drafts: bool = False,
        skip_linked: bool = False,
        paths: Strings | None = None,
        exclude: Strings | None = None,
        only: Ids | None = None,
        min_score: float | None = None,
        duplicates: bool = False,
        rules: str | Path | None = None,
        candidates: Candidates | None = None,
        snippets: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """Return the best documents for any mix of sources, whose scores are averaged.

        Args:
            words: Keywords, which every result must match.
            like: The ids of indexed documents to start from.
            text: A text to start from.
            file: A file to start from, indexed or not.
            k: The most results to return.
            baseline: Rank as if untrained.
            unlike: The ids of documents to steer away from.
            where: Conditions on the results' metadata, as strings such as "year>=2020", or as in
                `{"tags": ["oak", "elm"], "year": {">=": 2020}}`, where a list means any of them.
            same: Metadata keys, such as a language, whose value a result must share with a source.
            drafts: Let drafts and unpublished pages be results.
            skip_linked: Leave out the documents that a source links to.
            paths: Globs, one of which a result's id must match.
            exclude: Globs that a result's id must not match.
            only: The ids that may be results. An empty list gives no results.
            min_score: The lowest score that a result may have.
            duplicates: Keep copies and near-copies as results of their own.
            rules: A file of pins and blocks, in place of the index's own `rules.toml`.
            candidates: Whether the "model" or the "engine" proposes more-like-this candidates,
                or "all" documents are scored. The index's engine sets the default.
            snippets: Fill in each hit's `snippet`.
            explain: Fill in each hit's `explanation`.
        """
        options, ids = options_of(SearchOptions, locals()), as_strings(like)
        check_options(k, options)
        check_texts(words=words, text=text)
        documents = [] if text is None else [Document("", text)]
        documents += [] if file is None else [_read_source(Path(file))]
        if words is None and not ids and not documents:
            raise UsageError("Give keywords, an id, a file or a text to search from.")
        if (same or skip_linked) and not ids and file is None:
            flag = "--same" if same else "--skip-linked"
            raise UsageError(f"{flag} needs a document to start from. Give an id or a file.")
        self._review(current := self._current(), options)

        def run(search: IndexSearcher) -> list[Hit]:
            sources = [search.stored(id) for id in ids]
            sources += [text_query(search.corpus, document) for document in documents]
            return search.hits(sources, words, k, options)

        return self._reading(current, run)

    def like(
        self,
        ids: Ids,
        k: int = 10,
        *,
        baseline: bool = False,
        unlike: Ids = (),
        where: Where = None,
        same: str | Sequence[str] = (),
        drafts: bool = False,
        skip_linked: bool = False,
        paths: Strings | None = None,
        exclude: Strings | None = None,
        only: Ids | None = None,
        min_score: float | None = None,
        duplicates: bool = False,
        rules: str | Path | None = None,
        candidates: Candidates | None = None,
        snippets: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """Return the `k` documents most like those with `ids`. `query` explains the options."""
        return self.query(like=ids, k=k, **options_of(SearchOptions, locals()))

    def like_text(
        self,
        text: str,
        k: int = 10,
        *,
        baseline: bool = False,
        unlike: Ids = (),
        where: Where = None,
        same: str | Sequence[str] = (),
        drafts: bool = False,
        skip_linked: bool = False,
        paths: Strings | None = None,
        exclude: Strings | None = None,
        only: Ids | None = None,
        min_score: float | None = None,
        duplicates: bool = False,
        rules: str | Path | None = None,
        candidates: Candidates | None = None,
        snippets: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """Return the `k` documents most like `text`. `query` explains the options."""
        return self.query(text=text, k=k, **options_of(SearchOptions, locals()))

    def search(
        self,
        words: str,
        k: int = 10,
        *,
        baseline: bool = False,
        unlike: Ids = (),
        where: Where = None,
        same: str | Sequence[str] = (),
        drafts: bool = False,
        skip_linked: bool = False,
        paths: Strings | None = None,
        exclude: Strings | None = None,
        only: Ids | None = None,
        min_score: float | None = None,
        duplicates: bool = False,
        rules: str | Path | None = None,
        candidates: Candidates | None = None,
        snippets: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """Return the `k` best documents that match `words`. `query` explains the options."""
        return self.query(words, k=k, **options_of(SearchOptions, locals()))

    def export(
        self,
        k: int = 10,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        baseline: bool = False,
        unlike: Ids = (),
        where: Where = None,
        same: str | Sequence[str] = (),
        drafts: bool = False,
        skip_linked: bool = False,
        paths: Strings | None = None,
        exclude: Strings | None = None,
        only: Ids | None = None,
        min_score: float | None = None,
        duplicates: bool = False,
        rules: str | Path | None = None,
        candidates: Candidates | None = None,
        snippets: bool = False,
        explain: bool = False,
    ) -> RelatedLists:
        """Yield each id with its `k` related documents, in order of id and all from one commit.

        To get a file instead, call the result's `write`.

        The work is spread over `jobs` processes, by default one a core, or over the Dask cluster
        at the address `scheduler`. `query` explains the other options.
        """
        from clad_search.search.export import details, related_lists
        from clad_search.util.dask_cluster import stream_from_cluster

        options, search = options_of(SearchOptions, locals()), self._current()
        check_options(k, options)
        self._review(search, options)
        start = partial(related_lists, search, k, options, jobs)
        lists = start() if scheduler is None else stream_from_cluster(scheduler, start)
        corpus = search.corpus
        return RelatedLists(lists, corpus.size, partial(details, corpus), self._progress)

    def rerank(
        self,
        candidates: Id | Document | Iterable[Id | Document],
        *,
        words: str | None = None,
        like: Ids = (),
        text: str | None = None,
        baseline: bool = False,
        drafts: bool = False,
    ) -> list[Hit]:
        """Return another engine's `candidates`, best first for `words`, `like` and `text`.

        Each candidate is an id, or a document with its text. Only the source itself, repeats
        and those with a bad verdict are dropped. Those with a good verdict go first, and an
        unknown id with no text goes last, as does a hidden page without `drafts`. `query`
        explains the options.
        """
        from clad_search.search.rerank import rerank

        check_texts(words=words, text=text)
        ids = as_strings(like)
        if words is None and not ids and text is None:
            raise UsageError("Give keywords, an id or a text to rank the candidates for.")
        given = [each if isinstance(each, Document) else as_id(each) for each in listed(candidates)]
        search = self._current()
        sources = [search.stored(id) for id in ids]
        sources += [] if text is None else [text_query(search.corpus, Document("", text))]
        sources += [] if words is None else [search.keywords(words)[0]]
        return rerank(search, sources, given, baseline, drafts)

    def classify(
        self,
        text: str | None = None,
        k: int = 10,
        *,
        file: str | Path | None = None,
        labels: str | None = None,
        baseline: bool = False,
    ) -> Classification:
        """Label a `text` or a `file` by the vote of its `k` nearest labelled documents.

        `labels` is a metadata key or "folder": by default the one given to `train`, or else
        "label", or else "folder". `baseline` ranks as if untrained.
        """
        from clad_search.search.classify import classify

        check_texts(text=text)
        check_k(k)
        if (text is None) == (file is None):
            raise UsageError("Give either a text or a file to classify.")
        document = Document("", text or "") if file is None else _read_source(Path(file))
        search = self._current()
        return classify(search, text_query(search.corpus, document), k, labels, baseline)

    def terms(self, word: str, k: int = 40, *, baseline: bool = False) -> list[TiedWord]:
        """Return the `k` words most tied to `word`: by the model, or if `baseline` without it."""
        from clad_search.search.terms import tied_words

        check_texts(word=word)
        check_k(k)
        return tied_words(self._current(), word, k, baseline)

    def get(self, id: Id) -> Document:
        """Return the document with this `id`, or raise `UnknownDocumentError`."""
        corpus = self._current().corpus
        reader, row = corpus.at(find_row(corpus, as_id(id)))
        return reader.segment.document(row)

    def close(self) -> None:
        """Release the index's files and connections. Any later use raises `UsageError`."""
        searcher, self._searcher, self._is_closed = self._searcher, None, True
        if searcher is not None:
            searcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __contains__(self, id: Id) -> bool:
        return known_row(self._current().corpus, as_id(id)) is not None

    def __iter__(self) -> Iterator[str]:
        """Yield the ids of one commit, in order."""
        corpus = self._current().corpus
        return iter(sorted(id for id, live in zip(corpus.ids, corpus.live, strict=True) if live))

    def __len__(self) -> int:
        return self._current().corpus.size

    @property
    def _folder(self) -> Path:
        if self._is_closed:
            raise UsageError(f"The index at {self.path} was closed. Open it again.")
        return self.path

    def _review(self, search: IndexSearcher, options: SearchOptions) -> None:
        """Warn of filters that may be mistaken, and let one that asks for drafts have them."""
        if any(asks_for(marks, options["where"]) for marks in HIDING.values()):
            options["drafts"] = True
        self._warn(search.warnings(options), stacklevel=4)

    def _warn(self, messages: Iterable[str], stacklevel: int = 3) -> None:
        for message in messages:
            if self._progress is SILENT:
                warnings.warn(message, stacklevel=stacklevel)
            else:
                self._progress.note(f"Warning: {message}")

    def _release(self) -> None:
        """Let go of the commit that was last read, until the next call needs one."""
        self._searcher = None

    def _current(self) -> IndexSearcher:
        searcher = self._searcher
        if searcher is None or not searcher.snapshot.is_current:
            # The old one is not closed, since other threads may be reading it. The last frees it.
            searcher = self._searcher = IndexSearcher(Snapshot(self._folder))
        return searcher

    def _reading(self, search: IndexSearcher, run: Callable[[IndexSearcher], T]) -> T:
        while True:
            try:
                return run(search)
            except DamagedIndexError:
                # The text index opens late, and a commit may have replaced it meanwhile.
                if search.snapshot.is_current:
                    raise
            search = self._current()


def _read_source(path: Path) -> Document:
    from clad_search.documents.files import read_file

    try:
        documents = read_file(path, path.name)
    except UnreadableError as error:
        raise CladError(f"Cannot read {path}: {error}.") from error
    if len(documents) == 1:
        return documents[0]
    return Document("", "\n".join(f"{part.title}\n{part.text}" for part in documents))
