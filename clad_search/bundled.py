"""The Python API of a bundle. Each method imports its own task, as those of `Index` do."""

from contextlib import closing
from pathlib import Path

from clad_search.arguments import Strings, options_of
from clad_search.errors import UsageError
from clad_search.progress import SILENT, Progress
from clad_search.reports import ModelInfo, TrainReport
from clad_search.search.backend import Backend
from clad_search.searchable import Searchable
from clad_search.store.manifest import is_bundle

_SAMPLE = 10_000


class Bundle(Searchable):
    """Ranks a cluster's documents with no copy of them. It is safe to share between threads.

    Its lists are those of the model that was live at its first query, or that it made live since.
    """

    def __init__(self, path: str | Path, *, progress: Progress = SILENT) -> None:
        """Open the bundle in the folder `path`. Its long-running methods report to `progress`."""
        from clad_search.bundle.cluster import OpenBundle

        self._bundle, self._progress = OpenBundle(Path(path).absolute()), progress
        self._backend: Backend | None = None

    @staticmethod
    def is_at(path: str | Path) -> bool:
        """Tell whether the folder `path` holds a bundle."""
        return is_bundle(Path(path))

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
        from clad_search.bundle.backend import ClusterBackend
        from clad_search.training.options import TrainOptions
        from clad_search.training.train import check_options, train

        check_options(options := options_of(TrainOptions, locals()))
        if (sample := _SAMPLE if sample is None else sample) < 0:
            raise UsageError("The sample is a number of documents, and cannot be negative.")
        report = train(ClusterBackend.shared(self._bundle), options, self._progress, sample)
        self._backend = None
        return report

    def models(self) -> list[ModelInfo]:
        """Return the cluster's models, oldest first."""
        from clad_search.bundle.registry import Registry
        from clad_search.store.models import list_models

        with closing(self._bundle.shared_records()) as records:
            return list_models(Registry(records).read().manifest(self._bundle.contents.settings))

    def rollback(self, version: int | None = None) -> int:
        """Make `version` live on every server, by default the one before, and return it."""
        version = self._current().roll_back(version, self._progress)
        self._backend = None
        return version

    @property
    def _folder(self) -> Path:
        return self._bundle.folder

    def _current(self) -> Backend:
        from clad_search.bundle.backend import ClusterBackend

        backend = self._backend = self._backend or ClusterBackend.for_queries(self._bundle)
        return backend
