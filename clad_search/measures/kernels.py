"""The inner loop of term scoring: adding up postings.

SciPy's compiled loops are four times as fast as NumPy's, but importing them takes longer than
dozens of queries. So a process starts with NumPy, and changes over once it has shown that it will
go on. Both add in the same order.
"""

import sys
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from clad_search.arrays import Array, runs
from clad_search.corpus.vectors import Vectors, out_of_range

_CALLS_BEFORE_SCIPY = 40
_calls = count()


def read_postings(vectors: Vectors, columns: Array, lengths: Array) -> tuple[Array, Array]:
    """The rows and frequencies of these terms, end to end. Their extents must have been checked."""
    stored = vectors.postings.values, vectors.posting_frequencies
    if loops := _loops():
        size = np.add.reduce(lengths)
        rows, frequencies = np.empty(size, np.int32), np.empty(size, np.float32)
        wanted = columns.astype(np.int32)
        loops.csr_row_index(len(wanted), wanted, vectors.postings.starts, *stored, rows, frequencies)
    else:
        rows, frequencies = runs(stored, vectors.postings.starts[columns], lengths)
    # The compiled loop would write wherever a damaged row pointed.
    if len(rows) and np.maximum.reduce(rows.view(np.uint32)) >= len(vectors.norms):
        raise out_of_range()
    return rows, frequencies


def add_postings(
    totals: Sequence[Array], weights: Sequence[Array], lengths: Array, rows: Array, values: Array
) -> None:
    """To each of `totals`, add `weight * value` at every row. Each term has one weight for each."""
    if loops := _loops():
        starts = np.zeros(len(lengths) + 1, np.int32)
        np.add.accumulate(lengths, out=starts[1:])
        for total, own in zip(totals, weights, strict=True):
            loops.csc_matvec(len(total), len(own), starts, rows, values, own, total)
    else:
        for total, own in zip(totals, weights, strict=True):
            np.add.at(total, rows, own.repeat(lengths) * values)


def _loops() -> Any:
    is_worth_it = "scipy.sparse" in sys.modules or next(_calls) >= _CALLS_BEFORE_SCIPY
    return _scipy_loops() if is_worth_it else None


@cache
def _scipy_loops() -> Any:
    """SciPy's public classes would double the time. These are private, so they may go: None."""
    try:
        from scipy.sparse import _sparsetools
    except ImportError:
        return None
    return _sparsetools if {"csr_row_index", "csc_matvec"} <= vars(_sparsetools).keys() else None
