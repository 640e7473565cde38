"""Feeding logs: to an index, under its lock, or to a store that is thrown away."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict

from clad_search.clicks.feed import feed_logs
from clad_search.clicks.logs import Log
from clad_search.clicks.store.database import ClickStore
from clad_search.corpus.lookup import keys_by_id
from clad_search.progress import Progress
from clad_search.reports import FeedReport
from clad_search.store.lock import writer_lock
from clad_search.store.snapshot import Snapshot


class FeedOptions(TypedDict, total=False):
    format: str | None
    base_url: str | Sequence[str] | None
    source_field: str | None
    date_order: str | None
    as_new: bool
    judged: bool | None


def feed_index(
    folder: Path, logs: Sequence[Log], options: FeedOptions, progress: Progress
) -> FeedReport:
    with writer_lock(folder, "feed", progress.note), progress.stage("Reading logs") as advance:
        snapshot = Snapshot(folder)
        keys = keys_by_id(snapshot.corpus, snapshot.source_state.aliases)
        return feed_logs(folder, keys, logs, progress=advance, **options)


@contextmanager
def scratch_store(
    snapshot: Snapshot, logs: Sequence[Log], options: FeedOptions, progress: Progress
) -> Iterator[tuple[ClickStore, FeedReport]]:
    """A store of `logs` alone, read just as `feed` would read them. The index is left as it is."""
    with TemporaryDirectory() as scratch, progress.stage("Reading logs") as advance:
        keys = keys_by_id(snapshot.corpus, snapshot.source_state.aliases)
        report = feed_logs(Path(scratch), keys, logs, progress=advance, **options)
        yield ClickStore(Path(scratch)), report
