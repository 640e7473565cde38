"""Resolving the links that documents contain to the rows that they point to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clad_search.addresses.matching import Matcher, split_url
from clad_search.addresses.urls import Urls
from clad_search.corpus.corpus import Corpus
from clad_search.corpus.links import Links
from clad_search.corpus.lookup import keys_by_id
from clad_search.indexing.changes import ChangeSet
from clad_search.indexing.stored import StoredDocuments
from clad_search.indexing.urls import same_urls
from clad_search.util.sorted_arrays import among
from clad_search.util.types import NO_ROWS, Rows

_LINKS_KEY = re.compile(rb'"links":')
_NO_PAGE = re.compile(
    r"^(?:[?#]|\{[{%]|(?!https?:)[a-z][a-z0-9+.-]*:)|\.(?:png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm|css"
    r"|js|json|xml|ya?ml|toml|zip|gz|xz|tgz|exe|dmg)(?:$|[?#|\]])",
    re.IGNORECASE,
)
_EXAMPLES = 3
_EXAMPLE_LENGTH = 80


class Before(NamedTuple):
    """What the index had before a change."""

    links: Links | None
    urls: Urls | None
    stored: StoredDocuments


class Linker:
    """Resolves the links of one commit. `aliases` gives the keys of former ids."""

    def __init__(self, corpus: Corpus, aliases: Mapping[str, int]) -> None:
        self._corpus, self._aliases = corpus, aliases
        self._rows = corpus.rows_matching(_LINKS_KEY, "details")
        self._resolved = 0
        self._unresolved: Counter[str] = Counter()
        self._origins: dict[str, str] = {}

    def resolve_all(self) -> Links | None:
        return Links.of(*self._resolve(self._rows), self._corpus.rows)

    def resolve_changed(self, changes: ChangeSet, before: Before) -> Links | None:
        """Return what `resolve_all` would. Only the changed documents' links are reported.

        Where a link leads depends on ids and addresses alone, so after a change that keeps those,
        the other documents are not read.
        """
        corpus, changed = self._corpus, changes.added_keys
        is_changed = among(corpus.keys[self._rows], changed)
        sources, targets = self._resolve(self._rows[is_changed])
        rows = before.stored.rows_of_keys(changed), corpus.rows_of_keys(changed)
        others = NO_ROWS, NO_ROWS
        if not (changes.keeps_ids and same_urls(before.urls, rows[0], corpus.urls, rows[1])):
            others = self._resolve(self._rows[~is_changed], is_reported=False)
        elif before.links:
            now, old = corpus.rows_of_keys(before.stored.keys), before.links.outgoing
            kept = ~among(before.stored.keys, changed)[old.row_ids]
            others = now[old.row_ids[kept]], now[old.values[kept]]
        return Links.of(np.append(sources, others[0]), np.append(targets, others[1]), corpus.rows)

    def notes(self) -> Iterator[str]:
        """Say how many links lead to no document, and what would help."""
        if not self._unresolved:
            return
        hosts = {link: split_url(link).host for link in self._unresolved}
        ours = {"", *self._matcher.hosts}
        lost = Counter({link: n for link, n in self._unresolved.items() if hosts[link] in ours})
        has_site = bool(self._corpus.urls and self._corpus.urls.site)
        if lost:
            examples = ", ".join(
                f"{link[:_EXAMPLE_LENGTH]} in {self._origins[link]}"
                for link, _ in lost.most_common(_EXAMPLES)
            )
            options = "--url-pattern or --sitemap" if has_site else "--site-url or --url-pattern"
            yield (
                f"No document was found for {lost.total():,} of {lost.total() + self._resolved:,} "
                f"internal links, such as {examples}. If those pages are indexed, give their "
                f"addresses with {options}."
            )
        if not has_site:
            yield from self._likely_site({k: host for k, host in hosts.items() if host not in ours})

    def _likely_site(self, hosts: Mapping[str, str]) -> Iterator[str]:
        """Name the host, if any, at which most of the linked paths are those of documents."""
        for host, count in Counter(hosts.values()).most_common(_EXAMPLES):
            paths = (split_url(link).path for link in hosts if hosts[link] == host)
            fitting = sum(bool(path.strip("/") and self._matcher.key(path)) for path in paths)
            if fitting >= _EXAMPLES and 2 * fitting > count:
                yield (
                    f"Links to {fitting:,} addresses at {host} look like links to these documents. "
                    f"To use them, add --site-url https://{host}/."
                )

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(keys_by_id(self._corpus, self._aliases))

    def _resolve(self, rows: Rows, *, is_reported: bool = True) -> tuple[Rows, Rows]:
        """Return the source and target of each link in `rows` that leads to a live document."""
        corpus = self._corpus

        def pairs() -> Iterator[tuple[int, int]]:
            for row in rows.tolist():
                (reader, local), id = corpus.at(row), corpus.ids[row]
                for link in reader.segment.detail(local).get("links", ()):
                    if (key := self._matcher.link(link, id)) is not None:
                        yield row, key
                    elif is_reported and not _NO_PAGE.search(link):
                        self._unresolved[link] += 1
                        self._origins.setdefault(link, id)

        sources, keys = np.fromiter(pairs(), np.dtype((np.int64, 2))).T
        self._resolved += is_reported * len(keys)
        return sources, corpus.rows_of_keys(keys)
