"""Keeping a search within the cluster's limit on clauses, by sending it in parts if need be."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

from clad_search.engines.opensearch import queries
from clad_search.engines.opensearch.cluster import Json, TooManyClausesError
from clad_search.errors import UsageError
from clad_search.text.query import Group, Query

CLAUSE_LIMIT = 1024
"""This is the default `indices.query.bool.max_clause_count`, which counts nested clauses too."""

Wanted: TypeAlias = Query | Mapping[str, float]
"""A search is for a keyword query, or for any of some weighted terms."""


def best_hits(
    wanted: Wanted,
    limit: int,
    translate: Callable[[Wanted], Json],
    search: Callable[[Json], Iterable[Json]],
) -> list[Json]:
    """Return what `search` finds for `wanted`, at most `limit` hits, however wide it is.

    Clauses are counted here first. The cluster may count more, since its analyser can make several
    terms of a word, or it may allow fewer. Either way the search is halved until its parts fit,
    and a hit's scores in the parts are added up.
    """
    query = translate(wanted)
    if count_clauses(query) <= CLAUSE_LIMIT:
        with suppress(TooManyClausesError):
            return list(search(query))
    parts = _narrower(wanted)
    if not parts:
        raise UsageError(
            "The search needs more clauses than OpenSearch allows. Require or exclude fewer words, "
            "shorten the index's --filter, or raise indices.query.bool.max_clause_count."
        )
    hits: dict[tuple[str, str], Json] = {}
    scores: Counter[tuple[str, str]] = Counter()
    for part in parts:
        for hit in best_hits(part, limit, translate, search):
            hits[name := (hit["_index"], hit["_id"])] = hit
            scores[name] += hit["_score"]
    return [hits[name] | {"_score": score} for name, score in scores.most_common(limit)]


def count_clauses(query: Any) -> int:
    """Count the leaves of a query, or of a list of them, as if each word gave one term."""
    if isinstance(query, list):
        return sum(map(count_clauses, query))
    if not isinstance(query, dict):
        return 0
    if isinstance(query.get("bool"), dict):
        return count_clauses(list(query["bool"].values()))
    prefixes = query.get("prefix", {}).values()
    is_scored = any(isinstance(prefix, dict) and "rewrite" in prefix for prefix in prefixes)
    return queries.SCORED_COMPLETIONS if is_scored else 1


def _narrower(wanted: Wanted) -> list[Wanted]:
    """Return narrower searches to make in place of `wanted`, or none if there are none."""
    if isinstance(wanted, Mapping):
        terms = list(wanted.items())
        return [dict(terms[::2]), dict(terms[1::2])] if len(terms) > 1 else []
    return list(_split(wanted))


def _split(query: Query) -> list[Query]:
    """Return smaller queries that together match just what `query` does, or else none."""
    if not isinstance(query, Group):
        return []
    must, should, half = query.must, query.should, len(query.should) // 2
    if must and should:  # These optional clauses only order the matches.
        return [replace(query, should=should[:half])]
    # Every part repeats the rest of the query, so splitting pays only for most of its width.
    if 2 * _width(*should) > _width(query):
        parts = [should[:half], should[half:]] if half else [(p,) for p in _split(should[0])]
        return [replace(query, should=part) for part in parts]
    for at, clause in enumerate(must):
        if 2 * _width(clause) > _width(query):
            return [replace(query, must=(*must[:at], p, *must[at + 1 :])) for p in _split(clause)]
    return []


def _width(*parts: Query) -> int:
    return sum(
        _width(*p.must, *p.should, *p.must_not) if isinstance(p, Group) else 1 for p in parts
    )
