"""One commit's documents, as the server finds and shows them."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from clad_search.corpus.addresses import KnownAddresses
from clad_search.corpus.lookup import keys_by_id, known_row, row_now
from clad_search.corpus.matching import Matcher, split_url
from clad_search.errors import UnknownDocumentError
from clad_search.search.searcher import IndexSearcher
from clad_search.server.links import Links
from clad_search.server.rendering import plain_html, sanitized


class Documents:
    """Unless `is_owner`, a hidden page is answered for exactly as one that does not exist."""

    def __init__(self, search: IndexSearcher, links: Links, *, is_owner: bool) -> None:
        self._search, self._links, self._is_owner = search, links, is_owner
        self._snapshot, self._corpus = search.snapshot, search.corpus

    def known_row(self, id: str) -> int | None:
        return self._shown(known_row(self._corpus, id))

    def row(self, id: str, *, as_source: bool = False) -> int:
        """A page in the rules' `never` cannot be opened, but is still a source for its own box."""
        # No "did you mean": that reads every id, and anyone can ask for an unknown one.
        row = self._shown(row_now(self._corpus, id, self._snapshot.source_state.aliases), as_source)
        if row is None:
            raise UnknownDocumentError(f"No document has the id {id!r}. A search shows ids.")
        return row

    def row_at(self, page: str) -> int:
        """Return the row of the document that is published at this address."""
        matcher = self._matcher_for(page)
        key = matcher.key(page) or matcher.key(split_url(page).path or "/")
        if (row := self._row_of_key(key, as_source=True)) is None:
            raise UnknownDocumentError(f"No document is at {page!r}. {self._advice(page)}")
        return row

    def url(self, row: int) -> str | None:
        reader, local = self._corpus.at(row)
        own = reader.segment.detail(local).get("metadata", {}).get("url")
        return self._links.url(self._corpus.id_at(row), own, self._corpus.url_at(row))

    def named(self, row: int) -> dict[str, str]:
        reader, local = self._corpus.at(row)
        return {"id": reader.segment.ids.text(local), "title": reader.segment.titles.text(local)}

    def whole(self, id: str, *, html: bool) -> dict[str, Any]:
        reader, local = self._corpus.at(row := self.row(id))
        found, url = reader.segment.document(local), self.url(row)
        fields = {name: getattr(found, name) for name in ("id", "title", "text", "metadata")}
        if html:
            markup = reader.segment.html(local) or plain_html(found.text)
            fields["html"] = sanitized(markup, partial(self._linked_id, found.id), url)
        return fields | ({"url": url} if url else {})

    def site_name(self) -> str:
        """Return the host on which the documents are published, or else their source's name."""
        settings = self._snapshot.manifest.settings
        host = split_url(self._links.url("") or settings.site_url).host
        return host or Path(settings.source or "").name.partition(".")[0] or "Documents"

    def _matcher_for(self, page: str) -> Matcher:
        return self._matcher

    def _advice(self, page: str) -> str:
        return self._addresses.advice(page)

    @cached_property
    def _matcher(self) -> Matcher:
        aliases = self._snapshot.source_state.aliases
        return Matcher(keys_by_id(self._corpus, aliases), [self._links.base])

    @cached_property
    def _addresses(self) -> KnownAddresses:
        corpus = self._corpus
        rows = np.flatnonzero(corpus.live if self._is_owner else self._search.listed()).tolist()
        return KnownAddresses(
            self._links.url(corpus.ids[row], None, corpus.url_at(row)) for row in rows
        )

    def _linked_id(self, origin: str, link: str) -> str | None:
        row = self._row_of_key(self._matcher.link(link, origin))
        return None if row is None else self._corpus.id_at(row)

    def _row_of_key(self, key: int | None, as_source: bool = False) -> int | None:
        if key is None:
            return None
        return self._shown(int(self._corpus.rows_of_keys(np.array([key]))[0]), as_source)

    def _shown(self, row: int | None, as_source: bool = False) -> int | None:
        if row is None or self._is_owner:
            return row
        shown = self._search.visibility.published() if as_source else self._search.readable()
        return row if shown[row] else None
