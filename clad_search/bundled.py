"""The Python API of a bundle. Each method imports its own task, as those of `Index` do."""

from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from clad_search.arguments import Strings, check_texts, options_of
from clad_search.bundle.registry import Registry
from clad_search.bundle.searcher import OpenBundle
from clad_search.clicks.interleaving import Comparison as InterleavingComparison
from clad_search.engines.opensearch.errors import AccessError
from clad_search.errors import UnknownDocumentError
from clad_search.progress import SILENT, Progress
from clad_search.ranking.model import Model
from clad_search.ranking.query import document_query, text_query
from clad_search.records import Document, Hit
from clad_search.reports import ModelInfo, TrainReport
from clad_search.search.options import check_options
from clad_search.server.settings import Settings
from clad_search.server.start import start
from clad_search.store.manifest import is_bundle

_SAMPLE = 10_000


class Bundle:
    """Ranks a cluster's documents with no copy of them. It is safe to share between threads.

    Its lists are those of the model that was live at its first query, or that it made live since.
    """

    def __init__(self, path: str | Path, *, progress: Progress = SILENT) -> None:
        """Open the bundle in the folder `path`. Its long-running methods report to `progress`."""
        self._bundle, self._progress = OpenBundle(Path(path).absolute()), progress

    @staticmethod
    def is_at(path: str | Path) -> bool:
        """Tell whether the folder `path` holds a bundle."""
        return is_bundle(Path(path))

    def like(self, id: str, k: int = 10) -> list[Hit]:
        """Return the `k` documents most like the one with this `id`."""
        check_options(k, {})
        for source in self._bundle.fetch([self._bundle.current_id(id)]):
            search = self._bundle.searcher_for(k, {}, self._model, source)
            return search.hits([document_query(search.corpus, 0)], None, k, {})
        raise UnknownDocumentError(f"No document in the cluster has the id {id!r}.")

    def like_text(self, text: str, k: int = 10) -> list[Hit]:
        """Return the `k` documents most like `text`."""
        check_options(k, {})
        search = self._bundle.searcher_for(k, {}, self._model, text=text)
        return search.hits([text_query(search.corpus, Document("", text))], None, k, {})

    def search(self, words: str, k: int = 10) -> list[Hit]:
        """Return the `k` best documents that match `words`."""
        check_texts(words=words)
        check_options(k, {})
        return self._bundle.searcher_for(k, {}, self._model, words=words).hits([], words, k, {})

    def serve(
        self, settings: Settings | None = None, *, host: str = "127.0.0.1", port: int = 8000
    ) -> None:
        """Serve as `Index.serve` does, with the log and the models in the cluster."""
        start(self._bundle.folder, settings, host, port, self._progress.note)

    def train(
        self,
        *,
        sample: int | None = None,
        algorithm: str = "ranking",
        labels: str | None = None,
        half_life: float = 180,
        without: Strings = (),
        seed: int = 0,
    ) -> TrainReport:
        """Fit a model to the cluster's log, and publish it there if it is better.

        It fetches the documents of the lists that got a click, and `sample` others, by default
        10,000. `Index.train` explains the other options.
        """
        from clad_search.bundle.train import train_bundle
        from clad_search.training.options import TrainOptions

        options = options_of(TrainOptions, locals())
        sample = _SAMPLE if sample is None else sample
        report = train_bundle(self._bundle, sample, options, self._progress)
        vars(self).pop("_model", None)
        return report

    def models(self) -> list[ModelInfo]:
        """Return the cluster's models, oldest first."""
        from clad_search.store.models import list_models

        with closing(self._bundle.shared_records()) as records:
            return list_models(Registry(records).read().manifest(self._bundle.contents.settings))

    def rollback(self, version: int | None = None) -> int:
        """Make `version` live on every server, by default the one before, and return it."""
        with closing(self._bundle.shared_records()) as records:
            version = Registry(records).roll_back(version, self._bundle.contents.settings)
        vars(self).pop("_model", None)
        return version

    def interleaving(self) -> list[InterleavingComparison]:
        """Return which model readers prefer, for each pair that the servers have interleaved."""
        from clad_search.bundle.ubi_log import interleaving

        with closing(self._bundle.shared_records()) as records:
            return interleaving(records)

    @cached_property
    def _model(self) -> Model | None:
        contents = self._bundle.contents
        # A program that may read the documents alone has the bundle's own model.
        if self._bundle.can_share:
            with suppress(AccessError), closing(self._bundle.shared_records()) as records:
                state = (registry := Registry(records)).read()
                if not state.lacks(contents):
                    return registry.usable(state, state.live, contents.settings)
        return contents.model if contents.entry or contents.format == 1 else None
