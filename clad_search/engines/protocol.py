"""What a text index must do. It only proposes candidates; scores always come from the model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from clad_search.records import Document
from clad_search.text.query import Query


class Entry(NamedTuple):
    """A document as an engine sees it: already analysed, with terms in reading order."""

    key: int
    id: str
    title: list[str]
    text: list[str]


class Batch(Protocol):
    """Entries that are read from the store on demand, and are cheap to send to a worker."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Entry]: ...


@runtime_checkable
class DocumentBatch(Protocol):
    """A batch that also has its entries as they were given, for an engine that stores them."""

    def documents(self) -> Iterator[Document]: ...


class Change(NamedTuple):
    """What an engine must apply. A replaced document is in both `removed` and `added`."""

    added: Sequence[Batch]
    removed: Collection[int]
    previous: Path | None
    """This folder has the state to start from, and must not be modified. None starts empty."""
    jobs: int
    advance: Callable[[int], object]
    """Call this with the number of entries just written, for the progress bar."""


class Searcher(Protocol):
    """One immutable state of a text index. It must be safe to share between threads.

    `allowed` restricts the keys before the limit applies; an empty one allows nothing.
    """

    def match(self, query: Query, limit: int, allowed: Collection[int] | None) -> list[int]:
        """Return the keys of the best documents that satisfy `query`."""
        ...

    def similar(
        self, terms: Mapping[str, float], limit: int, allowed: Collection[int] | None
    ) -> list[int]:
        """Return the keys of the best documents that hold any of the weighted terms."""
        ...

    def keys(self) -> Iterable[int]:
        """Return the key of every entry, for `check`."""
        ...

    def close(self) -> None: ...


@runtime_checkable
class RanksFieldsApart(Protocol):
    """A searcher that scores title and text separately, so its order is not quite the ranker's.

    Its cut at `limit` may drop some of the ranker's best, which are therefore asked about again.
    """

    ranks_fields_apart: bool


@runtime_checkable
class ExternalSearcher(Protocol):
    """A searcher over an application's own index, which knows neither our keys nor our terms.

    It goes by ids, and is given words as people write them, to put through its own analyser.
    """

    def match(self, query: Query, limit: int, allowed: Collection[str] | None) -> list[str]: ...

    def similar(
        self, words: Mapping[str, float], limit: int, allowed: Collection[str] | None
    ) -> list[str]: ...

    def ids(self) -> Iterable[str]: ...

    def close(self) -> None: ...


class Engine(Protocol):
    """A kind of text index. It is made with the options that the index stores for it."""

    def write(self, folder: Path, change: Change) -> None:
        """Fill the empty `folder` with the new state. No file in it may change afterwards."""
        ...

    def open(self, folder: Path) -> Searcher | ExternalSearcher: ...


Line: TypeAlias = tuple[int, str, str]
"""A line is a key, the title's terms and the text's terms. Terms have spaces between them."""


@runtime_checkable
class Streaming(Protocol):
    """An engine with threads of its own, which can index while the documents are being read."""

    def stream_lines(
        self, folder: Path, jobs: int
    ) -> AbstractContextManager[Callable[[Iterable[Line]], None]]:
        """Fill the empty `folder`. The block gets a function that adds, and its end commits."""
        ...


@runtime_checkable
class Attachable(Protocol):
    """An engine that can stand for an application's own index, which is then also the source."""

    def documents(self) -> Iterable[Document] | None:
        """Return all that the application's index holds, or None if this engine is not attached.

        `write` must leave the application's index alone.
        """
        ...


@runtime_checkable
class Remote(Protocol):
    """An engine whose states live elsewhere, so that deleting a folder does not free them."""

    def settle(self, parent: Path, committed: Path | None) -> None:
        """Drop every state written under `parent` but the `committed` one.

        It is called with the writer's lock held: before a fresh write, and after a commit.
        """
        ...


class Fetcher(Protocol):
    """Gives whole documents, each with its key."""

    def fetch(self, ids: Collection[str]) -> list[tuple[int, Document]]: ...

    def fetch_best(
        self, wanted: Query | Mapping[str, float], limit: int
    ) -> list[tuple[int, Document]]:
        """Return the documents that `match` or `similar` would find."""
        ...


@runtime_checkable
class Fetching(Protocol):
    """An engine that holds the documents, so that a bundle can do without them."""

    def open_latest(self) -> Fetcher:
        """Open the latest state. This needs no folder, and sees later commits."""
        ...
