"""Finding the document at an address, without holding every address in memory.

Every spelling of an address keeps its last part. So a table on disk gives the few documents that
share it, and the usual matcher decides among those.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from clad_search.addresses.matching import DocumentKeys, Matcher, page_name, split_url
from clad_search.corpus.corpus import Corpus
from clad_search.corpus.vectors import Lookup
from clad_search.util.hashing import stable_hash

_MOST_REDIRECTS = 5


def page_table(catalog: Corpus, aliases: Mapping[str, int]) -> Lookup:
    """File each row under the last parts of its id, its former ids and its addresses."""

    def entries() -> Iterator[tuple[int, int]]:
        for row in range(catalog.rows):
            names = {name for each in _addresses(catalog, row) for name in _filed_under(each)}
            yield from ((stable_hash(name), row) for name in names)
        rows = catalog.rows_of_keys(np.fromiter(aliases.values(), np.int64)).tolist()
        for id, row in zip(aliases, rows, strict=True):
            yield from ((stable_hash(name), row) for name in _filed_under(id) if row >= 0)

    return Lookup.of(*np.fromiter(entries(), np.dtype((np.int64, 2))).T)


def matcher_for(
    page: str, catalog: Corpus, table: Lookup, aliases: Mapping[str, int], base_url: str
) -> Matcher:
    """Return a matcher that knows all the documents that `page` could name, or lead to."""
    rows: set[int] = set()
    references, urls = [page], catalog.urls
    for _ in range(_MOST_REDIRECTS + 1):
        # A site's front page has no name, whatever path the site is served under.
        names = {"", *(n for each in references for n in (page_name(each), *_filed_under(each)))}
        found = {row for name in names for row in table[stable_hash(name)].tolist()} - rows
        references = [to for row in found if urls and (to := urls.redirects.text(row))]
        rows |= found
    by_key = {catalog.keys.item(row): row for row in rows}
    keys = DocumentKeys({id: key for id, key in aliases.items() if key in by_key})
    keys.update({catalog.id_at(row): key for key, row in by_key.items()})
    if urls:
        keys.site = urls.site
        keys.urls, keys.other_urls, keys.redirects = (
            {key: text for key, row in by_key.items() if (text := column.text(row))}
            for column in (urls.own, urls.others, urls.redirects)
        )
    return Matcher(keys, [base_url])


def _addresses(catalog: Corpus, row: int) -> Iterator[str]:
    yield catalog.id_at(row)
    if catalog.urls:
        lines = f"{catalog.urls.own.text(row)}\n{catalog.urls.others.text(row)}"
        yield from filter(None, lines.split("\n"))


def _filed_under(address: str) -> list[str]:
    path, _, query = split_url(address).path.partition("#")[0].partition("?")
    if query:  # A script may serve every page of a site, each under a query of its own.
        return query.casefold().split("&")
    name = page_name(address)
    return [name, page_name(path.rpartition("/")[0])] if name == "readme" else [name]
