"""What servers and training need of a cluster, beside its documents."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

Record: TypeAlias = dict[str, Any]


class SharedRecords(Protocol):
    """JSON records by kind and id. `engines.opensearch.side_indexes` explains each method."""

    name: str

    def create(self, kind: str, mappings: Record) -> None: ...

    def put(self, kind: str, records: Mapping[str, Record]) -> set[str]: ...

    def get(self, kind: str, ids: Collection[str]) -> dict[str, Record]: ...

    def read(self, kind: str, id: str) -> tuple[Record | None, Record | None]: ...

    def replace(self, kind: str, id: str, record: Record, revision: Record | None) -> bool: ...

    def scan(self, kind: str) -> Iterator[Record]: ...

    def delete(self, kind: str, field: str, values: Collection[str]) -> None: ...

    def close(self) -> None: ...
