"""Making lists obey people's verdicts: good results lead, and bad ones leave."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clad_search.clicks.store.verdicts import Verdicts, read_verdicts, verdicts_mark
from clad_search.corpus.corpus import Corpus
from clad_search.ranking.query import NO_ROW, QueryVector
from clad_search.search.collapse import Group
from clad_search.search.near_copies import first_copies


class Judged(NamedTuple):
    """The rows that were judged for a request's sources, the latest first."""

    good: Sequence[int] = ()
    bad: Sequence[int] = ()


class VerdictsFile:
    """Reads the verdicts against one corpus, and again whenever they have changed."""

    def __init__(self, folder: Path, corpus: Corpus) -> None:
        self._folder, self._corpus = folder, corpus
        self._read: tuple[object, Verdicts] = None, {}

    def judged(self, sources: Iterable[QueryVector]) -> Judged:
        """Return the verdicts on these sources' results. Where sources disagree, bad wins."""
        rows = [source.row for source in sources if source.row != NO_ROW]
        if not rows or (mark := verdicts_mark(self._folder)) is None:
            return Judged()
        read = self._read
        if read[0] != mark:
            read = self._read = mark, read_verdicts(self._folder)
        own = [each for row in rows for each in read[1].get(self._corpus.keys.item(row), ())]
        if not own:
            return Judged()
        targets = self._corpus.rows_of_keys(np.array([each.target for each in own])).tolist()
        is_good: dict[int, bool] = {}
        for row, verdict in zip(targets, own, strict=True):
            if row >= 0:
                is_good[row] = verdict.good and is_good.get(row, True)
        return Judged(
            [row for row, good in is_good.items() if good],
            [row for row, good in is_good.items() if not good],
        )


def without_copies(
    corpus: Corpus, leading: Sequence[Group], bad: Sequence[int], others: Sequence[Group]
) -> list[Group]:
    """Join `leading` and `others`, less those others that copy a leading or a bad result.

    A result stands for its copies, so one of them must not take its place. A leading result
    lists them as its own.
    """
    rows = [*(group.row for group in leading), *bad, *(group.row for group in others)]
    start, groups = len(leading) + len(bad), list(leading)
    for group, first in zip(others, first_copies(corpus, np.array(rows))[start:], strict=True):
        if first >= start:
            groups.append(group)
        elif first < len(leading):
            copies = (*groups[first].copies, corpus.id_at(group.row), *group.copies)
            groups[first] = groups[first]._replace(copies=copies)
    return groups
