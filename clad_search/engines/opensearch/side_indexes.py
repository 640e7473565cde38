"""The indexes that servers share beside the documents' own: their log, and their models."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from clad_search.engines.opensearch.cluster import Cluster, ConflictError, Json, NoSuchIndexError

_SECONDS = 30


class SideIndexes:
    """Each `kind` of record is in the index `KIND-NAME`. One that is missing reads as empty.

    The kind comes first, since an application's `NAME` may be a pattern such as `articles*`.
    """

    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self.name = cluster, re.sub(r"[^a-z0-9._-]", "_", name)

    def create(self, kind: str, mappings: Json) -> None:
        """Make the index, unless it exists. It has a replica if there is a node for one."""
        body = {"settings": {"auto_expand_replicas": "0-1"}, "mappings": mappings}
        try:
            self._cluster.request("GET", f"/{self._index(kind)}/_alias")
        except NoSuchIndexError:
            with suppress(ConflictError):
                self._cluster.request("PUT", f"/{self._index(kind)}", body)

    def put(self, kind: str, records: Mapping[str, Json]) -> set[str]:
        """Store records durably, and return the ids of those that replaced another."""
        items = ((id, id, record) for id, record in records.items())
        return self._cluster.bulk(self._index(kind), items, _SECONDS)

    def get(self, kind: str, ids: Collection[str]) -> dict[str, Json]:
        """Return the records that exist, however lately they were stored."""
        return {each["_id"]: each["_source"] for each in self._get(kind, ids)}

    def read(self, kind: str, id: str) -> tuple[Json | None, Json | None]:
        """Return a record with its revision, for `replace`."""
        for found in self._get(kind, [id]):
            revision = {"if_seq_no": found["_seq_no"], "if_primary_term": found["_primary_term"]}
            return found["_source"], revision
        return None, None

    def replace(self, kind: str, id: str, record: Json, revision: Json | None) -> bool:
        """Store a record if it has not changed since `read`, and tell whether that was so."""
        params = {name: str(value) for name, value in (revision or {"op_type": "create"}).items()}
        try:
            self._cluster.request(
                "PUT", f"/{self._index(kind)}/_doc/{id}", record, _SECONDS, **params
            )
        except ConflictError:
            return False
        return True

    def scan(self, kind: str) -> Iterator[Json]:
        """Yield every record that has been stored so far, in the order of its `timestamp`."""
        with suppress(NoSuchIndexError):
            self._cluster.request("POST", f"/{self._index(kind)}/_refresh")
            order = {"sort": {"timestamp": {"unmapped_type": "date"}}}
            for hit in self._cluster.search(self._index(kind), order, None):
                yield hit["_source"]

    def delete(self, kind: str, field: str, values: Collection[str]) -> None:
        """Delete the records that `scan` has seen whose `field` has one of these values."""
        path, body = f"/{self._index(kind)}/_delete_by_query", {"terms": {field: list(values)}}
        with suppress(NoSuchIndexError):
            self._cluster.request("POST", path, {"query": body}, _SECONDS, conflicts="proceed")

    def close(self) -> None:
        self._cluster.close()

    def _get(self, kind: str, ids: Collection[str]) -> list[Json]:
        if not ids:
            return []
        path, body = f"/{self._index(kind)}/_mget", {"ids": list(ids)}
        # A replica that is still catching up may lack a record that was acknowledged.
        found = self._cluster.request("POST", path, body, _SECONDS, preference="_primary")["docs"]
        for error in (each["error"] for each in found if "error" in each):
            if error.get("type") != "index_not_found_exception":
                raise self._cluster.failure(error)
        return [each for each in found if each.get("found")]

    def _index(self, kind: str) -> str:
        return f"{kind}-{self.name}"
