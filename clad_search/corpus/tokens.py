"""Documents' terms in reading order.

A token is stored as an index into its own document's sorted ordinals. That takes one or two bytes
where an ordinal takes four, survives any renumbering of the terms, and implies their counts.
"""

from typing import Any

import numpy as np

from clad_search.util.narrow import narrowed
from clad_search.util.ragged import Ragged
from clad_search.util.sorted_arrays import run_starts
from clad_search.util.types import Array, Rows


class Tokens:
    """Reads stored tokens as term ordinals, with a row for each document."""

    def __init__(self, stored: Ragged, ordinals: Ragged) -> None:
        self._stored, self._ordinals, self.starts = stored, ordinals, stored.starts

    def __getitem__(self, row: int) -> Array:
        return self._ordinals[row].take(self._stored[row])

    @property
    def lengths(self) -> Array:
        return self._stored.lengths

    @property
    def total(self) -> int:
        return len(self._stored.values)

    def at(self, indices: Array, rows: Rows) -> Array:
        """Return the tokens at n flat indices, each of which comes with its row: (n,)."""
        stored: Array = self._stored.values[indices]
        return self._ordinals.values.take(self._ordinals.starts[rows] + stored)

    def slice(self, start: int, stop: int) -> Ragged:
        stored = self._stored.slice(start, stop)
        ordinals = self._ordinals.slice(start, stop)
        return Ragged(ordinals.values.take(flat_indices(stored, ordinals)), stored.starts)


def indexed(tokens: Ragged, width: int) -> tuple[Ragged, Ragged]:
    """Return each document's sorted ordinals, all below `width`, and its tokens' indices there."""
    bits = width.bit_length()
    kind: type[np.integer[Any]] = np.int32 if len(tokens) << bits < 2**31 else np.int64
    lengths = tokens.lengths
    packed = (np.arange(len(tokens), dtype=kind) << bits).repeat(lengths) | tokens.values
    order = packed.argsort()
    firsts = run_starts(packed.take(order))
    values = tokens.values.take(order.take(firsts)).astype(np.int32, copy=False)
    ordinals = Ragged(values, firsts.searchsorted(tokens.starts))
    own = np.arange(len(firsts)) - ordinals.starts[:-1].repeat(ordinals.lengths)
    own = narrowed(own, int(own.max(initial=0)))
    indices = np.empty(len(packed), own.dtype)
    indices[order] = own.repeat(np.diff(firsts, append=len(packed)))
    return ordinals, Ragged(indices, tokens.starts)


def flat_indices(indices: Ragged, ordinals: Ragged) -> Array:
    """Turn indices into the rows of `ordinals` into indices into all its values: (tokens,)."""
    flat: Array = ordinals.starts[:-1].repeat(indices.lengths)
    flat += indices.values
    return flat
