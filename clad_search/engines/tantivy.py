"""A tantivy index. Queries are built as objects, so tantivy's own parser never sees user text."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import log1p
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias, cast

import tantivy
from tantivy import Occur
from tantivy import Query as Native

from clad_search.engines.files import is_panic, link_or_copy, reporting_damage
from clad_search.engines.protocol import Change, Line, Searcher
from clad_search.errors import CladError
from clad_search.text.query import Group, Prefix, Query

MIN_DOCUMENTS_PER_WORKER = 1000
"""Less work than this does not pay for another thread and its segment."""

_FIELDS = ("title", "text")
"""An index begun in format 1 also has `id` and `both`, which are no longer written or read."""

_SIZES = "sizes.json"
"""We add this file, because tantivy takes some missing files for empty ones."""

_MANAGED = ".managed.json"
_READER_LOCK = ".tantivy-meta.lock"
_MAX_THREADS = 8
_HEAP_BYTES = 1_000_000_000
"""The threads hold this much together at most. Less would mean more segments to merge."""
_SCORED_COMPLETIONS = 32
_TITLE_BM25_SHARE = 0.57
"""An average title then scores 1.57 idf, as do the three uses that the ranker counts it for."""

_Add: TypeAlias = Callable[[Iterable[Line]], None]


class TantivyEngine:
    def write(self, folder: Path, change: Change) -> None:
        jobs = min(change.jobs, sum(map(len, change.added)) // MIN_DOCUMENTS_PER_WORKER)
        with _writing(folder, change.previous, change.removed, jobs) as add:
            for batch in change.added:
                add((int(key), " ".join(title), " ".join(text)) for key, _, title, text in batch)
                change.advance(len(batch))

    def stream_lines(self, folder: Path, jobs: int) -> AbstractContextManager[_Add]:
        return _writing(folder, None, (), jobs)

    def open(self, folder: Path) -> Searcher:
        return TantivySearcher(folder)


class TantivySearcher:
    """A `Searcher` that also `RanksFieldsApart`."""

    ranks_fields_apart = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with reporting_damage(folder), _lockable(folder, _intact_files(folder)) as lockable:
            index = tantivy.Index.open(str(lockable))
            index.config_reader("manual")
            self._schema = index.schema
            self._searcher = index.searcher()

    def match(self, query: Query, limit: int, allowed: Collection[int] | None) -> list[int]:
        with reporting_damage(self._folder):
            return self._best(self._translate(query), limit, allowed)

    def similar(
        self, terms: Mapping[str, float], limit: int, allowed: Collection[int] | None
    ) -> list[int]:
        weighted = [
            Native.boost_query(self._term(_FIELDS, term), weight)
            for term, weight in terms.items()
            if weight > 0
        ]
        with reporting_damage(self._folder):
            return self._best(_any_of(weighted), limit, allowed)

    def keys(self) -> list[int]:
        with reporting_damage(self._folder):
            return self._top(Native.all_query(), self._searcher.num_docs)

    def close(self) -> None:
        # tantivy unmaps the files when the last reference goes.
        vars(self).pop("_searcher", None)

    def _best(self, query: Native, limit: int, allowed: Collection[int] | None) -> list[int]:
        if allowed is None:
            return self._top(query, limit)
        if not len(allowed):
            return []
        # A long allow-list is slow to hand over, and likely to admit enough of the best anyway.
        enough = 2 * limit * max(self._searcher.num_docs // len(allowed), 1)
        if enough < len(allowed):
            found, admitted = self._top(query, enough), frozenset(allowed)
            kept = [key for key in found if key in admitted]
            if len(kept) >= limit or len(found) < enough:
                return kept[:limit]
        keys = Native.term_set_query(self._schema, "key", list(map(int, allowed)))
        clauses = [(Occur.Must, query), (Occur.Must, Native.const_score_query(keys, 0.0))]
        return self._top(Native.boolean_query(clauses), limit)

    def _top(self, query: Native, limit: int) -> list[int]:
        # tantivy sets memory aside for the whole limit, and panics at 0.
        limit = min(limit, self._searcher.num_docs)
        if limit <= 0:
            return []
        hits = self._searcher.search(query, limit, count=False).hits
        keys = self._searcher.fast_field_values("key", [address for _, address in hits])
        return cast(list[int], keys)

    def _translate(self, query: Query) -> Native:
        if isinstance(query, Group):
            clauses = [
                *((Occur.Must, self._translate(part)) for part in query.must),
                *((Occur.Should, self._translate(part)) for part in query.should),
                *((Occur.MustNot, self._translate(part)) for part in query.must_not),
            ]
            if not query.must and not query.should:
                clauses.append((Occur.Must, Native.const_score_query(Native.all_query(), 0.0)))
            return Native.boolean_query(clauses)
        fields = (query.field,) if query.field else _FIELDS
        if isinstance(query, Prefix):
            return self._prefix(fields, query.start)
        if len(query.terms) == 1:
            return self._term(fields, query.terms[0])
        return _any_of([Native.phrase_query(self._schema, name, [*query.terms]) for name in fields])

    def _term(self, fields: Sequence[str], term: str) -> Native:
        """Query one term. Over both fields, a title adds the term's idf and a share of its BM25.

        That BM25 alone would make any word seem rare, and any title long where most have none.
        """
        queries = [Native.term_query(self._schema, f, term, index_option="freq") for f in fields]
        if len(queries) == 1:
            return queries[0]
        (title, text), df = queries, [self._searcher.doc_freq(f, term) for f in fields]
        if not df[0]:
            return text
        idf, title_idf = self._idf(max(df)), self._idf(df[0])
        by_length = Native.boost_query(title, _TITLE_BM25_SHARE * idf / title_idf)
        return _any_of([Native.const_score_query(title, idf), by_length, text])

    def _idf(self, df: int) -> float:
        """Return the idf. Deleted documents count in `df`, which may so exceed `num_docs`."""
        return log1p((max(self._searcher.num_docs - df, 0) + 0.5) / (df + 0.5))

    def _prefix(self, fields: Sequence[str], start: str) -> Native:
        """Match every completion. A pattern has no BM25, so the commonest add theirs."""
        pattern = "".join(f"\\x{{{ord(character):x}}}" for character in start) + ".*"
        every = _any_of([Native.regex_query(self._schema, field, pattern) for field in fields])
        df: Counter[str] = Counter()
        for field in fields:
            found = self._searcher.terms_with_prefix(field, start, limit=_SCORED_COMPLETIONS)
            df.update(dict(found))
        common = [self._term(fields, term) for term, _ in df.most_common(_SCORED_COMPLETIONS)]
        return _any_of([Native.const_score_query(every, 0.0), *common])


def _any_of(queries: Sequence[Native]) -> Native:
    return Native.boolean_query([(Occur.Should, query) for query in queries])


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("key", indexed=True, fast=True)
    # Unlike the default tokeniser, this one leaves terms as they are and drops no long ones.
    for name in _FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="position")
    return builder.build()


@contextmanager
def _writing(
    folder: Path, previous: Path | None, removed: Collection[int], jobs: int
) -> Iterator[_Add]:
    index, threads = _start(folder, previous), min(max(jobs, 1), _MAX_THREADS)
    with _reporting_failure(folder):
        index.config_reader("manual")
        writer = index.writer(_HEAP_BYTES, threads)

    def add(lines: Iterable[Line]) -> None:
        with _reporting_failure(folder):
            for key, title, text in lines:
                document = tantivy.Document()
                document.add_integer("key", key)
                document.add_text("title", title)
                document.add_text("text", text)
                writer.add_document(document)

    try:
        if len(removed):
            with _reporting_failure(folder):
                keys = Native.term_set_query(index.schema, "key", list(map(int, removed)))
                writer.delete_documents_by_query(keys)
        yield add
        with _reporting_failure(folder):
            writer.commit()
    finally:
        # No thread may touch the folder once the block has ended, even by an error.
        with _reporting_failure(folder):
            writer.wait_merging_threads()
    files = (path for path in sorted(folder.iterdir()) if path.suffix != ".lock")
    sizes = {path.name: path.stat().st_size for path in files}
    (folder / _SIZES).write_text(json.dumps(sizes), encoding="utf-8")


def _start(folder: Path, previous: Path | None) -> tantivy.Index:
    if previous is None:
        with _reporting_failure(folder):
            return tantivy.Index(_schema(), str(folder), reuse=False)
    with reporting_damage(previous):
        for name in _intact_files(previous):
            # Only the JSON files are ever written again.
            share = shutil.copyfile if name.endswith(".json") else link_or_copy
            share(previous / name, folder / name)
        return tantivy.Index.open(str(folder))


def _intact_files(folder: Path) -> list[str]:
    sizes: dict[str, int] = json.loads((folder / _SIZES).read_bytes())
    for name, size in sizes.items():
        if Path(name).name != name or (folder / name).stat().st_size != size:
            raise ValueError(f"{name} should be a file of {size} bytes in {folder}")
    # A write deletes the files on this list that it no longer needs, wherever they are.
    managed = json.loads((folder / _MANAGED).read_bytes()) if _MANAGED in sizes else ()
    if any(Path(name).name != name for name in managed):
        raise ValueError(f"{_MANAGED} names a file outside {folder}")
    return list(sizes)


@contextmanager
def _lockable(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield the folder, or a stand-in if it is read-only, since even a reader writes a lock."""
    if os.access(folder / _READER_LOCK, os.W_OK):
        yield folder
        return
    # A thread of tantivy's may make the lock again while the stand-in is being removed.
    with TemporaryDirectory(ignore_cleanup_errors=True) as stand_in:
        for name in names:
            Path(stand_in, name).symlink_to((folder / name).resolve())
        yield Path(stand_in)


@contextmanager
def _reporting_failure(folder: Path) -> Iterator[None]:
    """Report tantivy's failures, all of which are ValueError, even a full disk."""
    try:
        yield
    except BaseException as error:
        if type(error) is not ValueError and not is_panic(error):
            raise
        raise CladError(
            f"tantivy could not write to {folder}: {error}. "
            "Check the free space, or run `clad-search index --rebuild`."
        ) from error
