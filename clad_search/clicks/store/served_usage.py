"""How much the served lists were used: in all, by the hour, and by document."""

from collections import Counter
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clad_search.clicks.store.served import ServedLog

_LISTS_A_READ = 50_000
_CLICKED_KEYS = "SELECT substr(shown, rank * 8 + 1, 8) FROM clicks JOIN lists ON id = list"


class Hour(NamedTuple):
    """The lists that were shown in one hour, and the clicks on them, whenever those came."""

    start: int
    """This is in seconds since 1970."""
    lists: int
    clicks: int
    clicked_lists: int


class ServedUsage:
    """Counts all that was logged, pruned or not. An index that was never served has counts of 0."""

    def __init__(self, index_folder: Path) -> None:
        self._log = ServedLog(index_folder)

    def clicked_lists(self) -> int:
        pruned = sum(clicked for *_, clicked, _ in self._log.rows("pruned_hours"))
        return pruned + self._number("SELECT count(DISTINCT list) FROM clicks")

    def extent(self) -> tuple[float, ...]:
        """Return numbers of which one changes whenever a list or a click comes or goes."""
        with self._log.reading() as db:
            counts = "SELECT count(*), max(id), max(time), (SELECT count(*) FROM clicks) FROM lists"
            found = tuple(db.execute(counts).fetchone()) if db else (0,)
            return found if found[0] else ()

    def clicks_since(self, time: float) -> int:
        """Pruned clicks count by the hour, so a few from just before `time` may be among them."""
        hours = self._log.rows("pruned_hours")
        pruned = sum(clicks for _, _, clicks, _, last_click in hours if last_click > time)
        return pruned + self._number("SELECT count(*) FROM clicks WHERE time > ?", time)

    def hours(self) -> list[Hour]:
        """Return the hours in which a list was shown, oldest first."""
        with self._log.reading() as db:
            counts = (
                "SELECT CAST(time / 3600 AS INTEGER) * 3600 AS hour, count(*), sum(n), sum(n > 0)"
                " FROM (SELECT time, (SELECT count(*) FROM clicks WHERE list = id) AS n FROM lists)"
                " GROUP BY hour ORDER BY hour"
            )
            hours = {row[0]: Hour(*row) for row in db.execute(counts)} if db else {}
        for start, *pruned, _ in self._log.rows("pruned_hours"):
            kept = hours.get(start, Hour(start, 0, 0, 0))[1:]
            hours[start] = Hour(start, *map(add, pruned, kept))
        return sorted(hours.values())

    def times_shown(self) -> Counter[int]:
        """Count the lists that held each document, by its key."""
        pruned = Counter({key: shown for key, shown, _ in self._log.rows("pruned_documents")})
        return pruned + self._count_keys("SELECT shown FROM lists")

    def times_clicked(self) -> Counter[int]:
        pruned = Counter({key: clicks for key, _, clicks in self._log.rows("pruned_documents")})
        return pruned + self._count_keys(_CLICKED_KEYS)

    def empty_searches(self) -> list[tuple[str, int]]:
        """Return the keywords that found nothing and how often, the commonest and newest first."""
        rows = sorted(self._log.rows("empty_searches"), key=lambda row: row[1:], reverse=True)
        return [(words, count) for words, count, _ in rows]

    def _number(self, query: str, *values: object) -> int:
        with self._log.reading() as db:
            return int(db.execute(query, values).fetchone()[0]) if db else 0

    def _count_keys(self, query: str) -> Counter[int]:
        counts: Counter[int] = Counter()
        with self._log.reading() as db:
            if db is None:
                return counts
            packed = db.execute(query)
            while rows := packed.fetchmany(_LISTS_A_READ):
                keys = np.frombuffer(b"".join([row[0] for row in rows]), "<i8")
                distinct, times = np.unique(keys, return_counts=True)
                counts.update(dict(zip(distinct.tolist(), times.tolist(), strict=True)))
        return counts
