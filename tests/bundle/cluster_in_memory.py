"""A stand-in for OpenSearch, which reads an ordinary index and keeps shared records in a dict."""

import json
from collections import defaultdict

import numpy as np

from clad_search.engines.vectors import VectorSearcher
from clad_search.errors import CladError
from clad_search.store.snapshot import Snapshot


class RecordsInMemory:
    name = "memory"

    def __init__(self, stored=()):
        self.stored = defaultdict(dict, stored)
        self.is_down = False

    def create(self, kind, mappings):
        pass

    def put(self, kind, records):
        replaced = self._of(kind).keys() & records.keys()
        self._of(kind).update(json.loads(json.dumps(records)))
        return replaced

    def get(self, kind, ids):
        return {id: self._of(kind)[id] for id in ids if id in self._of(kind)}

    def read(self, kind, id):
        return self._of(kind).get(id), self._of(kind).get(id)

    def replace(self, kind, id, record, revision):
        if is_unchanged := self.read(kind, id)[1] == revision:
            self.put(kind, {id: record})
        return is_unchanged

    def scan(self, kind):
        return iter(sorted(self._of(kind).values(), key=lambda record: record["timestamp"]))

    def delete(self, kind, field, values):
        for id, record in list(self._of(kind).items()):
            if record[field] in values:
                del self._of(kind)[id]

    def close(self):
        pass

    def _of(self, kind):
        if self.is_down:
            raise CladError("Cannot reach the cluster.")
        return self.stored[kind]


class ClusterInMemory:
    """It follows the commits of the index at `folder`, and notes what is fetched."""

    def __init__(self, folder):
        self.folder, self.records, self.fetched = folder, RecordsInMemory(), set()
        self._snapshot = Snapshot(folder)

    def open_latest(self):
        return self

    def side_indexes(self):
        return self.records

    def match(self, query, limit, allowed):
        return VectorSearcher(self._corpus).match(query, limit, allowed)

    def similar(self, terms, limit, allowed):
        return VectorSearcher(self._corpus).similar(terms, limit, allowed)

    def fetch(self, ids):
        return self._documents(row for id in ids if (row := self._corpus.row_of(id)) is not None)

    def fetch_best(self, wanted, limit):
        keys = (self.similar if isinstance(wanted, dict) else self.match)(wanted, limit, None)
        return self._documents(self._corpus.rows_of_keys(np.array(keys, np.int64)).tolist())

    @property
    def _corpus(self):
        if not self._snapshot.is_current:
            self._snapshot = Snapshot(self.folder)
        return self._snapshot.corpus

    def _documents(self, rows):
        places = map(self._corpus.at, rows)
        found = [(reader.segment.keys.item(n), reader.segment.document(n)) for reader, n in places]
        self.fetched.update(document.id for _, document in found)
        return found
