"""Working out what newly read documents change: which are new, edited, renamed or gone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from clad_search.corpus.segment import Segment, select
from clad_search.indexing.renames import Identities
from clad_search.indexing.sources import Reading
from clad_search.indexing.stored import StoredDocuments
from clad_search.reports import BuildReport
from clad_search.store.source_state import SourceState
from clad_search.util.types import NO_ROWS, Keys, Rows


@dataclass(frozen=True, eq=False)
class ChangeSet:
    """Everything that one commit does to the documents."""

    added: list[Segment]
    """These hold the new and edited documents, each with its key."""
    removed: Rows
    """These sorted rows go. An edited or renamed document is both removed and added."""
    source_state: SourceState
    report: BuildReport

    @property
    def is_empty(self) -> bool:
        return not self.added and not len(self.removed)

    @property
    def keeps_ids(self) -> bool:
        """This tells whether the index has the same ids after the change as before it."""
        return not (self.report.added or self.report.renamed or self.report.removed)

    @property
    def added_keys(self) -> Keys:
        return np.concatenate([NO_ROWS, *(segment.keys for segment in self.added)])


class ChangeSetBuilder:
    """Gives each document its key as it is read, and makes the `ChangeSet` once all are.

    A new document may turn out to be one of the `vanished` rows under another id.
    """

    def __init__(self, stored: StoredDocuments, aliases: Mapping[str, int], vanished: Rows) -> None:
        self._stored, self._identities = stored, Identities(stored, aliases, vanished)
        self._has_renames = bool(aliases) or len(vanished) > 0
        self._unchanged, self._replaced = np.zeros((2, len(stored.live)), bool)
        self._new = self._renamed = 0

    def upsert(self, segment: Segment) -> Segment:
        """Return the documents of `segment` that are new or changed, each with its key."""
        same = self._stored.unchanged_rows(segment.id_hashes, segment.revisions, segment.origins)
        self._unchanged[same[same >= 0]] = True
        segment = select(segment, np.flatnonzero(same < 0))
        rows = self._stored.rows_of(segment.id_hashes)
        keys = segment.keys.copy()
        keys[rows >= 0] = self._stored.keys[rows[rows >= 0]]
        is_edit = rows >= 0
        if self._has_renames:
            places = [(segment, local) for local in range(len(segment))]
            formers = np.array(self._identities.match(places, rows.tolist()), np.int64)
            keys[:] = self._identities.keys(segment.ids.texts(), formers.tolist())
            is_edit &= formers == rows
            self._renamed += int((~is_edit & (formers >= 0)).sum())
        self._replaced[rows[is_edit]] = True
        self._new += int((~is_edit).sum())
        return replace(segment, keys=keys)

    def build(self, reading: Reading) -> ChangeSet:
        removed = np.flatnonzero(reading.stale & ~self._unchanged | self._replaced)
        updated = int(self._replaced.sum())
        report = BuildReport(
            documents=int(self._stored.live.sum()) - len(removed) + sum(map(len, reading.segments)),
            added=self._new - self._renamed,
            updated=updated,
            renamed=self._renamed,
            removed=len(removed) - updated - self._renamed,
            skipped=reading.skipped,
        )
        source_state = replace(reading.source_state, aliases=self._identities.aliases)
        return ChangeSet(reading.segments, removed, source_state, report)
