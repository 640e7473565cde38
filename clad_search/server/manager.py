"""Keeping a searcher on the latest commit, and closing those that it replaces."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from clad_search.addresses.link_template import LinkTemplate
from clad_search.errors import DamagedIndexError
from clad_search.search.backend import Backend
from clad_search.server.searcher import CachedSearcher
from clad_search.server.settings import Settings

_RETRY_SECONDS = 2.0


class _Failure(NamedTuple):
    """A commit that would not open."""

    mark: object
    reason: str
    retry_at: float


class SearcherManager:
    """Holds the newest searcher that would open. It is for use from one event loop."""

    def __init__(self, backend: Backend, settings: Settings, warn: Callable[[str], object]) -> None:
        self._open = partial(
            CachedSearcher, links=LinkTemplate(settings.link), against=settings.against
        )
        self._searcher, self._warn = self._open(backend), warn
        self._failure: _Failure | None = None
        self._opening: asyncio.Task[None] | None = None

    async def current(self) -> CachedSearcher:
        """Return the latest commit's searcher, or the last good one while that will not open.

        The next commit closes it, so a caller that goes on to wait must `acquire` it first.
        """
        # An opening that is under way may be that of an earlier commit, so look again after it.
        if self._opening:
            await asyncio.shield(self._opening)
        if self._should_reopen():
            self._opening = self._opening or asyncio.create_task(self._reopen())
            await asyncio.shield(self._opening)
        return self._searcher

    @property
    def why_behind(self) -> str | None:
        """Why `current` last gave an older commit, if it did, in words that anyone may see."""
        return self._failure.reason if self._failure else None

    async def close(self) -> None:
        if self._opening:
            await self._opening
        self._searcher.release()

    def _should_reopen(self) -> bool:
        mark = self._searcher.mark_now()
        if self._failure:
            return mark != self._failure.mark or time.monotonic() > self._failure.retry_at
        return mark != self._searcher.mark

    async def _reopen(self) -> None:
        mark = self._searcher.mark_now()
        try:
            searcher = await asyncio.to_thread(
                lambda: self._open(self._searcher.backend.reopened())
            )
        except Exception as error:  # Whatever it was, the last commit can go on serving.
            if (reason := _public_reason(error)) != self.why_behind:
                self._warn(f"Still serving the index as it was. {str(error) or reason}")
            self._failure = _Failure(mark, reason, time.monotonic() + _RETRY_SECONDS)
        else:
            if self._failure:
                self._warn("Serving the latest commit again.")
            old, self._searcher, self._failure = self._searcher, searcher, None
            old.release()
        finally:
            self._opening = None


def _public_reason(error: Exception) -> str:
    """Describe an error without its message, which may name the server's files."""
    if isinstance(error, OSError) and error.strerror:
        return f"The latest commit cannot be opened: {error.strerror}."
    if isinstance(error, MemoryError):
        return "The latest commit cannot be opened: out of memory."
    if isinstance(error, DamagedIndexError):
        return "A file of the latest commit is missing or damaged. The server's output names it."
    return "The server cannot read the index. Its output says why."
