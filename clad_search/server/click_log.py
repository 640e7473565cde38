"""Group commit: whatever arrives while one transaction is written goes into the next."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from clad_search.clicks.store.served import Click, ClickStatus, EmptySearch, Impression
from clad_search.errors import CladError
from clad_search.search.backend import LogWriter


class GroupCommitLog:
    """Writes the served log for one event loop. A call returns once its entry is committed."""

    def __init__(self, writer: LogWriter, warn: Callable[[str], object]) -> None:
        self._writer, self._warn = writer, warn
        self._thread = ThreadPoolExecutor(1, "log")
        self._lists: list[tuple[Impression, asyncio.Future[str]]] = []
        self._clicks: list[tuple[Click, asyncio.Future[ClickStatus]]] = []
        self._searches: list[tuple[EmptySearch, asyncio.Future[None]]] = []
        self._writing: asyncio.Task[None] | None = None
        self.is_working = True

    async def add_impression(self, impression: Impression) -> str | None:
        """Log a list and return its impression id, or None if the log cannot be written."""
        try:
            impression_id: str = await self._queue(self._lists, impression)
        except CladError:
            return None
        return impression_id

    async def add_click(self, click: Click) -> ClickStatus:
        status: ClickStatus = await self._queue(self._clicks, click)
        return status

    async def add_empty_search(self, search: EmptySearch) -> None:
        with suppress(CladError):
            await self._queue(self._searches, search)

    async def close(self) -> None:
        if self._writing:
            await self._writing
        self._thread.shutdown()
        self._writer.close()

    def _queue(self, waiting: list[Any], entry: object) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        waiting.append((entry, future))
        self._writing = self._writing or loop.create_task(self._write_all())
        return future

    async def _write_all(self) -> None:
        try:
            while self._lists or self._clicks or self._searches:
                queues: list[list[Any]] = [self._lists, self._clicks, self._searches]
                self._lists, self._clicks, self._searches = [], [], []
                outcomes = await self._write(*([entry for entry, _ in queue] for queue in queues))
                futures = [future for queue in queues for _, future in queue]
                for future, outcome in zip(futures, outcomes, strict=True):
                    _resolve(future, outcome)
        finally:
            self._writing = None

    async def _write(
        self, lists: list[Impression], clicks: list[Click], searches: list[EmptySearch]
    ) -> list[object]:
        loop = asyncio.get_running_loop()
        try:
            written = await loop.run_in_executor(
                self._thread, self._writer.write, lists, clicks, searches
            )
        except Exception as error:
            if self.is_working:
                self._warn(f"Lists and clicks are not being logged: {error}")
            self.is_working = False
            return [error] * (len(lists) + len(clicks) + len(searches))
        if not self.is_working:
            self._warn("Lists and clicks are being logged again.")
        self.is_working = True
        return [*written[0], *written[1], *[None] * len(searches)]


def _resolve(future: asyncio.Future[Any], outcome: object) -> None:
    if future.cancelled():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
