"""From rankings to the list that is shown: mostly the live model's, sometimes an experiment."""

import time
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from clad_search.clicks.interleaving import INTERLEAVED, team_draft
from clad_search.clicks.store.served import Impression
from clad_search.records import UNKNOWN_KEY
from clad_search.server.searcher import CachedSearcher, EncodedHit, EncodedList, ListRequest
from clad_search.server.settings import Settings
from clad_search.store.manifest import UNTRAINED

SWAP, DEEPER = "swap", "deeper"
_DEPTH = 3
"""A deeper candidate comes from up to this many times the length of the list."""


class ResultList(NamedTuple):
    """A list in the order that the reader sees. Its fields are described at `Impression`."""

    source: int | str | None
    results: Sequence[EncodedHit]
    model: int
    experiment: str | None = None
    detail: str | None = None
    control: int | None = None
    extras: dict[str, Any] | None = None
    """These are not logged. They are described at `EncodedList`."""
    source_id: str | None = None

    def impression(self, visitor: int | None, offset: int = 0) -> Impression:
        """Unknown keys hold the `offset` ranks before the list, which another list has logged."""
        source, results, model, experiment, detail, control, _, source_id = self
        before = [UNKNOWN_KEY] * offset
        keys = tuple(before + [result.key for result in results])
        id_hashes = tuple(before + [result.id_hash for result in results])
        ids = tuple(result.ids[0] for result in results)
        details = model, visitor, experiment, detail, control, ids, source_id
        return Impression(time.time(), source, keys, id_hashes, *details)


class Experiments:
    """Chooses which lists are experiments, and changes them."""

    def __init__(self, settings: Settings, random: Random | None = None) -> None:
        self._explore, self._interleave = settings.explore, settings.interleave
        self._random = random or Random()

    def draw(self, request: ListRequest) -> str | None:
        """Choose at random the experiment, if any, for a list that will be logged."""
        if request.search.baseline or request.offset or request.search.texts:
            return None
        number = self._random.random()
        if number < self._explore:
            return SWAP if number < self._explore / 2 else DEEPER
        return INTERLEAVED if number < self._explore + self._interleave else None

    def requests(
        self, searcher: CachedSearcher, request: ListRequest, experiment: str | None
    ) -> list[ListRequest]:
        """Return the request for each list that `result_list` takes."""
        needed = [request]
        if experiment == DEEPER:
            needed.append(request.changed(k=request.search.k * _DEPTH))
        elif experiment == INTERLEAVED and searcher.control != searcher.live:
            needed.append(request.changed(model=searcher.control))
        return needed

    def result_list(
        self,
        searcher: CachedSearcher,
        request: ListRequest,
        experiment: str | None,
        rankings: Sequence[EncodedList],
    ) -> ResultList:
        """Make the list to show from its rankings.

        An experiment that does not fit the list is left out. Pinned results never move.
        """
        source, results, extras, source_id = rankings[0]
        model = UNTRAINED if request.search.baseline else searcher.live
        plain = ResultList(source, results, model, extras=extras, source_id=source_id)
        if experiment == INTERLEAVED and len(rankings) > 1 and results:
            mixed, teams = team_draft(
                results, rankings[1].results, len(results), self._random, lambda r: r.ids
            )
            return plain._replace(
                results=mixed, experiment=INTERLEAVED, detail=teams, control=searcher.control
            )
        if experiment in (SWAP, DEEPER):
            results = list(results)
            movable = [rank for rank, result in enumerate(results) if not result.pinned]
            if experiment == SWAP:
                detail = self._swap(results, movable)
            else:
                detail = self._try_deeper(results, movable, rankings[1].results)
            if detail:
                return plain._replace(results=results, experiment=experiment, detail=detail)
        return plain

    def _swap(self, results: list[EncodedHit], movable: list[int]) -> str | None:
        """Swap the top result with another, and return the two ranks.

        This lets training measure each rank's position bias against the first's.
        """
        if len(movable) < 2:
            return None
        top, other = movable[0], self._random.choice(movable[1:])
        results[top], results[other] = results[other], results[top]
        return f"{top} {other}"

    def _try_deeper(
        self, results: list[EncodedHit], movable: list[int], deep: Sequence[EncodedHit]
    ) -> str | None:
        """Replace a result other than the best with one from `deep`, and return both ranks."""
        shown = {id for result in results for id in result.ids}
        unseen = [rank for rank, result in enumerate(deep) if shown.isdisjoint(result.ids)]
        if len(movable) < 2 or not unseen:
            return None
        rank, origin = self._random.choice(movable[1:]), self._random.choice(unseen)
        results[rank] = deep[origin]
        return f"{rank} {origin}"
