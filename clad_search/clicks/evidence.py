"""Events as tables that training can use: capped for each visitor, and faded with age."""

import random
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from math import ceil
from statistics import median
from typing import Any

import numpy as np

from clad_search.ranking.query import is_query
from clad_search.records import UNKNOWN_KEY, Event
from clad_search.util.hashing import stable_hash
from clad_search.util.sorted_arrays import locate
from clad_search.util.types import Array

HALF_LIFE_DAYS = 180.0
DEEPEST_RANK = 30
MOST_IMPRESSIONS = 500_000
"""A larger log is sampled, which bounds the memory of training."""
VISITOR_ALLOWANCE = 50
"""One visitor counts for this many events, or ten times the typical visitor's if that is more."""

BUSY_VISITOR = 4
"""From so many events on, a visitor's predict each other, and are held out together."""

_DAY = 86_400
_NEWER_PER_HALVING = 0.2
"""Events halve in weight at most once for each so many newer ones, as a share of them."""
_MOST_COUNTED = 10**9
_COMMON = [("source", "i8"), ("weight", "f4"), ("time", "f8"), ("visitor", "i8")]
PAIR = np.dtype([*_COMMON, ("target", "i8"), ("count", "i4")])
"""`count` clicks that weigh `weight` together. `visitor` is 0 unless it is a busy one."""
TRIPLET = np.dtype([*PAIR.descr, ("farther", "i8")])
VIEW = np.dtype([*_COMMON, ("target", "i8"), ("list", "i4"), ("rank", "i1"), ("clicked", "?")])
"""One result of one impression. Ranks count from 0."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """A source is a document's key, or a negative key of `queries`. An unknown time is NaN."""

    judged: Array = field(default_factory=lambda: np.empty(0, PAIR))
    """Pairs that someone has vouched for."""
    traffic: Array = field(default_factory=lambda: np.empty(0, PAIR))
    """Readers' steps from one page to another, which mostly follow the site's layout."""
    links: Array = field(default_factory=lambda: np.empty(0, PAIR))
    """Only an evaluation has these. To a model, links are an aspect and not a thing to predict."""
    triplets: Array = field(default_factory=lambda: np.empty(0, TRIPLET))
    views: Array = field(default_factory=lambda: np.empty(0, VIEW))
    queries: Mapping[int, str] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, Array]:
        names = "judged", "traffic", "links", "triplets", "views"
        return {name: getattr(self, name) for name in names}

    def sources(self) -> Array:
        return np.unique(np.concatenate([table["source"] for table in self.tables.values()]))

    def where(self, test: Callable[[Array], Array]) -> "Evidence":
        tables = {name: rows[test(rows)] for name, rows in self.tables.items()}
        return Evidence(**tables, queries=self.queries)

    def of_sources(self, sources: Array, *, invert: bool = False) -> "Evidence":
        return self.where(lambda rows: np.isin(rows["source"], sources, invert=invert))

    def without_documents(self, keys: Array) -> "Evidence":
        """As if these documents had no events."""
        return self.where(lambda rows: ~touches(rows, keys))

    def __add__(self, other: "Evidence") -> "Evidence":
        joined = {
            name: np.concatenate([rows, other.tables[name]]) for name, rows in self.tables.items()
        }
        return Evidence(**joined, queries={**self.queries, **other.queries})

    def __bool__(self) -> bool:
        return any(map(len, self.tables.values()))

    def among(self, keys: Array) -> "Evidence":
        """Only what concerns these documents."""
        ordered = np.sort(keys)

        def is_known(rows: Array) -> Array:
            known: Array = locate(ordered, rows["target"])[1] & (rows["target"] != rows["source"])
            if rows.dtype == TRIPLET:
                known &= locate(ordered, rows["farther"])[1]
            known &= is_query(rows["source"]) | locate(ordered, rows["source"])[1]
            return known

        return self.where(is_known)

    def faded(self, half_life_days: float) -> "Evidence":
        """Weights halve with each half-life, but only as far as newer events take their place.

        A few clicks after a quiet year therefore leave the old log whole. 0 never fades.
        """
        tables = {name: rows.copy() for name, rows in self.tables.items()}
        times = np.concatenate([rows["time"] for rows in tables.values()])
        weights = np.concatenate([rows["weight"] for rows in tables.values()])
        # A clock that is set far ahead must not age the other events.
        is_dated = times <= time.time() + _DAY
        if not half_life_days or not is_dated.any():
            return self
        moments, numbers = np.unique(times[is_dated], return_inverse=True)
        so_far = np.bincount(numbers, weights[is_dated]).cumsum()
        by_age = (moments[-1] - moments) / _DAY / half_life_days
        by_newer = (so_far[-1] - so_far) / np.maximum(so_far, 1e-9) / _NEWER_PER_HALVING
        halvings = np.minimum(by_age, by_newer)
        for rows in tables.values():
            rows["weight"] *= 0.5 ** np.nan_to_num(np.interp(rows["time"], moments, halvings))
        return Evidence(**tables, queries=self.queries).where(lambda rows: rows["weight"] > 1e-4)


def touches(rows: Array, keys: Array) -> Array:
    """Which rows are events of these documents. A list that merely showed one is not."""
    is_target = rows.dtype != VIEW and np.isin(rows["target"], keys)
    return np.asarray(np.isin(rows["source"], keys) | is_target)


def gather_evidence(
    events: Callable[[], Iterable[Event]], query_key: Callable[[str], int | None]
) -> Evidence:
    """`events` is called twice: once to size up the visitors, and once to read."""
    busy, impression_share = _survey(events())
    sampler = random.Random(0)
    queries: dict[int, str] = {}
    sums: dict[str, dict[tuple[Any, ...], tuple[float, int]]] = defaultdict(dict)
    views, seen = _Views(), set[int]()
    for event in events():
        source = query_key(event.source) if isinstance(event.source, str) else event.source
        if source is None or (event.kind == "impression" and sampler.random() > impression_share):
            continue
        if isinstance(event.source, str):
            queries.setdefault(source, event.source)
        weight, visitor = event.weight, 0
        if event.visitor is not None:
            # A visitor's repeats say nothing new.
            act = hash((event.visitor, source, event.shown, event.clicked))
            if act in seen:
                continue
            seen.add(act)
            visitor, share = busy.get(event.visitor, (0, 1))
            weight = min(weight, 1) * share
        if event.kind == "impression":
            views.add(source, weight, visitor, event)
        else:
            day = None if event.time is None else event.time // _DAY * _DAY
            row = source, day, visitor, *(event.shown or event.clicked)
            own = sums["triplets" if event.shown else "judged" if event.judged else "traffic"]
            total, count = own.get(row, (0, 0))
            own[row] = total + weight, min(count + ceil(weight), _MOST_COUNTED)
    tables = {
        name: np.array(
            [
                (source, weight, day, visitor, target, count, *farther)
                for (source, day, visitor, target, *farther), (weight, count) in own.items()
            ],
            TRIPLET if name == "triplets" else PAIR,
        )
        for name, own in sums.items()
    }
    return Evidence(**tables, views=views.table(), queries=queries)


def _survey(events: Iterable[Event]) -> tuple[dict[int, tuple[int, float]], float]:
    """Each busy visitor's name and what their events count for; the share of impressions to read.

    The name comes from the visitor's first events, as each index hashes visitors its own way.
    """
    activity: Counter[int | None] = Counter()
    names: dict[int, int] = {}
    impressions = 0
    for event in events:
        activity[event.visitor] += 1
        impressions += event.kind == "impression"
        if event.visitor is not None and activity[event.visitor] <= BUSY_VISITOR:
            so_far = names.get(event.visitor), event.source, event.clicked
            names[event.visitor] = stable_hash(repr(so_far))
    anonymous = min(activity.pop(None, 0), len(activity) + 1)
    typical = median([*activity.values(), *[1] * anonymous] or [1])
    allowance = max(VISITOR_ALLOWANCE, 10 * typical)
    busy = {
        visitor: (name, min(allowance / activity[visitor], 1))
        for visitor, name in names.items()
        if activity[visitor] >= BUSY_VISITOR
    }
    return busy, MOST_IMPRESSIONS / max(impressions, 1)


class _Views:
    def __init__(self) -> None:
        self._lists: list[tuple[int, float, float | None, int, int]] = []
        self._targets, self._clicked = array("q"), array("b")

    def add(self, source: int, weight: float, visitor: int, event: Event) -> None:
        shown = event.shown[:DEEPEST_RANK]
        self._lists.append((source, weight, event.time, visitor, len(shown)))
        self._targets.extend(shown)
        self._clicked.extend(key in event.clicked for key in shown)

    def table(self) -> Array:
        lists = np.array(self._lists, [*_COMMON, ("length", "i8")])
        numbers = np.arange(len(lists)).repeat(lists["length"])
        views = np.empty(len(numbers), VIEW)
        for name, _ in _COMMON:
            views[name] = lists[name][numbers]
        views["list"], views["target"], views["clicked"] = numbers, self._targets, self._clicked
        views["rank"] = np.arange(len(numbers)) - numbers.searchsorted(numbers)
        return views.compress(views["target"] != UNKNOWN_KEY)
