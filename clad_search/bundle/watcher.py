"""A server's threads that watch a cluster and prune its log, so that no request waits for that."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from clad_search.bundle.cluster import OpenBundle
from clad_search.bundle.registry import Published, Registry
from clad_search.bundle.ubi_log import UbiWriter, prune
from clad_search.clicks.store.served_retention import OVERSHOOT
from clad_search.errors import CladError

POLL_SECONDS = 2.0


class Watcher:
    def __init__(self, bundle: OpenBundle, published: Published | None) -> None:
        self.bundle, self.published = bundle, published
        self.is_reachable = True

    @contextmanager
    def serving(self, keep_lists: int | None, warn: Callable[[str], object]) -> Iterator[UbiWriter]:
        records, stopped = self.bundle.shared_records(), threading.Event()
        writer = UbiWriter(records)

        def watch() -> None:
            while not stopped.wait(POLL_SECONDS):
                is_reachable = False
                with suppress(CladError):
                    self.bundle.fetch([self.bundle.catalog.id_at(0)])
                    is_reachable = True
                    self.published = Registry(records).read()
                self.is_reachable = is_reachable

        def keep_small() -> None:
            due = 0.0
            while keep_lists and not stopped.wait(POLL_SECONDS):
                if writer.lists_written >= due:
                    due = writer.lists_written + keep_lists * OVERSHOOT
                    try:
                        prune(records, keep_lists)
                    except (CladError, OSError) as error:
                        warn(f"The served log was not made smaller. {error}")

        # Pruning reads the whole log, so it has a thread of its own.
        for work in (watch, keep_small):
            threading.Thread(target=work, name=work.__name__, daemon=True).start()
        try:
            yield writer
        finally:
            stopped.set()
