"""A query that is sent in parts finds what it would have found whole."""

import random

import pytest

from clad_search.engines import Group
from clad_search.engines.opensearch.cluster import TooManyClausesError
from clad_search.engines.opensearch.wide_queries import best_hits
from clad_search.errors import UsageError
from tests.engines.support import matching_keys, random_entry, random_query, term

CORPUS = [random_entry(random.Random(key), key) for key in range(60)]
WIDE = tuple(term(f"rare{number}") for number in range(200))


def keys_found(query, limit):
    """Searches a cluster that allows `limit` clauses, and has no query language of its own."""

    def search(sent):
        if repr(sent["query"]).count("field=") > limit:
            raise TooManyClausesError("too many")
        keys = matching_keys(CORPUS, sent["query"])
        return [{"_index": "notes", "_id": key, "_score": 1.0} for key in keys]

    return sorted(hit["_id"] for hit in best_hits(query, 99, lambda q: {"query": q}, search))


@pytest.mark.parametrize("seed", range(8))
def test_the_parts_match_what_the_whole_does(seed):
    other = random_query(random.Random(seed), 1)
    wide = Group(should=WIDE)
    for query in (
        Group(should=(other, wide)),
        Group(must=(other, wide)),
        Group(must=(other,), should=WIDE),
        Group(should=(wide,), must_not=(other,)),
    ):
        assert keys_found(query, 40) == matching_keys(CORPUS, query)


@pytest.mark.parametrize("query", [Group(must=WIDE), Group(should=WIDE[:2], must_not=WIDE)])
def test_a_query_that_cannot_be_split_is_refused(query):
    with pytest.raises(UsageError, match="fewer words"):
        keys_found(query, 40)
