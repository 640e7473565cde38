"""Where a server finds its documents and models, and keeps its log: a folder, or a cluster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from clad_search.bundle.registry import Published, Registry
from clad_search.bundle.searcher import OpenBundle
from clad_search.bundle.ubi_log import UbiWriter, copied_log, interleaving, prune
from clad_search.clicks.events import comparisons
from clad_search.clicks.interleaving import Comparison
from clad_search.clicks.store.served import ServedWriter
from clad_search.clicks.store.served_retention import OVERSHOOT
from clad_search.errors import CladError
from clad_search.ranking.model import Model
from clad_search.server.bundle_searcher import BundleSearcher
from clad_search.server.click_log import LogWriter
from clad_search.server.links import Links
from clad_search.server.searcher import CachedSearcher, change_mark
from clad_search.server.settings import Settings
from clad_search.store.manifest import BUNDLE_CONTENTS, is_bundle
from clad_search.store.snapshot import Snapshot

POLL_SECONDS = 2.0


class Backend(Protocol):
    takes_verdicts: bool
    has_documents: bool
    """Whether the documents could be read when that was last tried."""

    def open_searcher(self) -> CachedSearcher: ...

    def open_log(self) -> LogWriter: ...

    def log_folder(self) -> AbstractContextManager[Path]:
        """Give a folder that has the served log and the verdicts, as an index does."""

    def comparisons(self) -> list[Comparison]: ...

    def close(self) -> None: ...


def open_backend(folder: Path, settings: Settings, warn: Callable[[str], object]) -> Backend:
    if is_bundle(folder):
        return _ClusterBackend(folder, settings, warn)
    return _FolderBackend(folder, settings, warn)


class _FolderBackend:
    takes_verdicts = has_documents = True

    def __init__(self, folder: Path, settings: Settings, warn: Callable[[str], object]) -> None:
        self._folder, self._settings, self._warn = folder, settings, warn
        self._links = Links(settings.link)

    def open_searcher(self) -> CachedSearcher:
        return CachedSearcher(Snapshot(self._folder), self._links, self._settings.against)

    def open_log(self) -> LogWriter:
        writer = ServedWriter(self._folder, self._settings.keep_lists)
        try:
            writer.compact()
        except CladError as error:
            self._warn(f"The served log was not made smaller. {error}")
        return writer

    def log_folder(self) -> AbstractContextManager[Path]:
        return nullcontext(self._folder)

    def comparisons(self) -> list[Comparison]:
        return comparisons(self._folder)

    def close(self) -> None:
        pass


class _ClusterBackend:
    """A thread watches the cluster and its list of models, so that no request waits for that."""

    takes_verdicts, has_documents = False, True

    def __init__(self, folder: Path, settings: Settings, warn: Callable[[str], object]) -> None:
        self._warn = warn
        self._folder, self._settings, self._links = folder, settings, Links(settings.link)
        self._bundle_mark = change_mark(folder / BUNDLE_CONTENTS)
        self._bundle = OpenBundle(folder)
        self._records = self._bundle.shared_records()
        self._registry = Registry(self._records)
        self._published = self._registry.adopt(self._bundle.contents)
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="models", daemon=True).start()

    def open_searcher(self) -> CachedSearcher:
        mark, published = self._mark(), self._published
        if mark[0] != self._bundle_mark:
            bundle = OpenBundle(self._folder)
            self._published = published = self._registry.adopt(bundle.contents)
            self._bundle, self._bundle_mark = bundle, mark[0]
        settings = self._bundle.contents.settings
        models = lru_cache(None)(lambda version: self._model(published, version))
        manifest = published.manifest(settings)
        searcher = BundleSearcher(
            self._bundle, manifest, models, self._mark, self._links, self._settings.against
        )
        searcher.opened_at = self._bundle_mark, published.revision
        return searcher

    def open_log(self) -> LogWriter:
        writer = UbiWriter(self._records)
        if keep := self._settings.keep_lists:
            threading.Thread(target=self._prune, args=(writer, keep), daemon=True).start()
        return writer

    @contextmanager
    def log_folder(self) -> Iterator[Path]:
        with copied_log(self._records, self._folder) as (folder, _):
            yield folder

    def comparisons(self) -> list[Comparison]:
        return interleaving(self._records)

    def close(self) -> None:
        self._closed.set()

    def _model(self, published: Published, version: int) -> Model | None:
        return self._registry.usable(published, version, self._bundle.contents.settings)

    def _mark(self) -> tuple[int | None, object]:
        return change_mark(self._folder / BUNDLE_CONTENTS), self._published.revision

    def _prune(self, writer: UbiWriter, keep: int) -> None:
        """Pruning reads the whole log, so it has a thread for which no list or click waits."""
        due = 0.0
        while not self._closed.wait(POLL_SECONDS):
            if writer.lists_written >= due:
                due = writer.lists_written + keep * OVERSHOOT
                try:
                    prune(self._records, keep)
                except (CladError, OSError) as error:
                    self._warn(f"The served log was not made smaller. {error}")

    def _watch(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            has_documents = False
            with suppress(CladError):
                self._bundle.fetch([self._bundle.catalog.id_at(0)])
                has_documents = True
                self._published = self._registry.read()
            self.has_documents = has_documents
