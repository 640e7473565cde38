"""The few array idioms that the rest is written in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any
"""A SciPy sparse array."""
Span: TypeAlias = slice

NO_ROWS: Array = np.empty(0, np.int64)
_ODD_MULTIPLIER = 0x5851F42D4C957F2D
_BULK_LOOKUP = 50_000
_LONG_RUN = 64
_FEWEST_GROUPS = 1024
_SAMPLED_FROM = 200_000
_STRIDE = 64


def stable_hash(data: str | bytes) -> int:
    """A positive 63-bit hash, the same in every process and release. It names terms and ids."""
    raw = data.encode("utf-8", "replace") if isinstance(data, str) else data
    return (int.from_bytes(blake2b(raw, digest_size=8).digest()) >> 1) or 1


def hash_all(texts: Iterable[str | bytes]) -> Array:
    """`stable_hash` of each."""
    fresh, digests = blake2b(digest_size=8).copy, bytearray()
    for text in texts:
        state = fresh()
        state.update(text.encode("utf-8", "replace") if isinstance(text, str) else text)
        digests += state.digest()
    return as_hashes(np.frombuffer(digests, ">u8"))


def as_hashes(bits: Array) -> Array:
    """Unsigned 64-bit values as positive 63-bit ones."""
    hashes: Array = np.maximum(bits >> 1, 1).astype(np.int64)
    return hashes


def extend_hash(prefixes: Array, terms: Array) -> Array:
    """The hashes of term sequences, each made one term longer."""
    hashes: Array = prefixes * _ODD_MULTIPLIER + terms
    return hashes


def locate(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each of `wanted` stands in the sorted integers `ordered`, and whether it is there."""
    if not len(ordered):
        return np.zeros(len(wanted), np.int64), np.zeros(len(wanted), bool)
    if len(wanted) > max(_BULK_LOOKUP, len(ordered)):
        return Locator(ordered)(wanted)
    places = ordered[:-1].searchsorted(wanted)
    return places, ordered[places] == wanted


def among(values: Array, others: Array) -> Array:
    """`np.isin`, which is slow to import and slow on hashes."""
    return locate(np.sort(others), values)[1]


def values_at(ordered: Array, values: Array, wanted: Array, default: float = 0) -> Array:
    """Look `wanted` up in a table whose sorted keys are `ordered`."""
    if not len(ordered):
        return np.full(len(wanted), default, values.dtype)
    places, found = locate(ordered, wanted)
    looked_up: Array = values[places]
    looked_up[~found] = default
    return looked_up


class Locator:
    """`locate` in the same `ordered` again and again. Bulk look-ups share one hash table."""

    def __init__(self, ordered: Array) -> None:
        self._ordered, self._asked = ordered, 0

    def __call__(self, wanted: Array) -> tuple[Array, Array]:
        if len(wanted) <= _BULK_LOOKUP or not len(self._ordered):
            return locate(self._ordered, wanted)
        places = self._table.take(wanted & (len(self._table) - 1))
        # Binary search mispredicts at every step, so it only settles the slots that values share.
        shared = np.flatnonzero(places < 0)
        places[shared] = self._ordered[:-1].searchsorted(wanted[shared])
        return places, self._ordered.take(places) == wanted

    def members(self, wanted: Array) -> Array:
        """The places in `wanted` of those that are there. Quicker than a call if few are."""
        likely = self.likely(wanted)
        members: Array = likely[self(wanted.take(likely))[1]]
        return members

    def likely(self, wanted: Array) -> Array:
        """`members`, and perhaps 1 in 100 of the others."""
        self._asked += len(wanted)
        if self._asked <= _BULK_LOOKUP:  # Too few as yet to pay for the sieve.
            return self(wanted)[1].nonzero()[0]
        marks = self._sieve.take(wanted & (len(self._sieve) - 1))
        marked = (marks != 0).nonzero()[0]
        likely: Array = marked[marks.take(marked) & _mark(wanted.take(marked)) != 0]
        return likely

    @cached_property
    def _sieve(self) -> Array:
        sieve = np.zeros(1 << (8 * len(self._ordered)).bit_length(), np.uint8)
        np.bitwise_or.at(sieve, self._ordered & (len(sieve) - 1), _mark(self._ordered))
        return sieve

    @cached_property
    def _table(self) -> Array:
        numbers = np.arange(len(self._ordered))
        table = np.zeros(1 << (8 * len(numbers)).bit_length(), np.int32)
        slots = self._ordered & (len(table) - 1)
        table[slots] = numbers
        table[slots[table[slots] != numbers]] = -1
        return table


def _mark(hashes: Array) -> Array:
    marks: Array = 1 << (hashes >> 32).astype(np.uint8) % 8
    return marks


def starts_of(lengths: Array | Sequence[int]) -> Array:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def spans(starts: Array, lengths: Array) -> Array:
    """The concatenation of range(start, start + length) over both arrays."""
    ends = np.add.accumulate(lengths)
    positions: Array = (starts - ends + lengths).repeat(lengths)
    return positions + np.arange(len(positions))


def runs(arrays: Sequence[Array], starts: Array, lengths: Array) -> list[Array]:
    """Of each flat array, the given runs end to end."""
    if lengths.sum() <= _LONG_RUN * len(starts):
        places = spans(starts, lengths)
        return [array[places] for array in arrays]
    slices = list(map(slice, starts.tolist(), (starts + lengths).tolist()))
    joined = (bytearray().join(map(array.data.__getitem__, slices)) for array in arrays)
    return [np.frombuffer(data, array.dtype) for data, array in zip(joined, arrays, strict=True)]


def run_starts(*columns: Array) -> Array:
    """Where a new combination of values begins, in columns that are sorted together."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed.nonzero()[0]


def distinct(values: Array) -> Array:
    """`np.unique`, at a fraction of its cost on the short arrays of a query."""
    ordered = values.copy()
    ordered.sort()
    is_first = np.empty(len(ordered), bool)
    is_first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return ordered[is_first]


def numbered(hashes: Array) -> tuple[Array, Array, Array]:
    """`np.unique` with an index and the inverse, for many repeats of well-mixed values."""
    slots = hashes & ((1 << len(hashes).bit_length()) - 1 >> 1)
    table = np.empty(len(hashes) + 1, np.int32)
    table[slots] = np.arange(len(hashes), dtype=np.int32)
    examples = table.take(slots).astype(np.intp)
    # Only the values that lost their slot to another need sorting out.
    lost = (hashes.take(examples) != hashes).nonzero()[0]
    _, firsts, inverse = np.unique(hashes[lost], return_index=True, return_inverse=True)
    examples[lost] = lost[firsts][inverse]
    is_example = np.zeros(len(hashes), bool)
    is_example[examples] = True
    chosen = is_example.nonzero()[0]
    chosen = chosen[hashes[chosen].argsort()]
    table[chosen] = np.arange(len(chosen), dtype=np.int32)
    return hashes[chosen], chosen, table.take(examples).astype(np.intp)


def leading(values: Array, count: int, above: float = -np.inf) -> Array:
    """The sorted places of the `count` largest values `above` one, their ties, and a few more."""
    if len(values) > max(_SAMPLED_FROM, 8 * _STRIDE * count):
        # A sample tells a value that somewhat more than `count` reach, which saves a pass.
        sample, rank = values[::_STRIDE], 2 * count // _STRIDE + 8
        sample = sample[sample > above]
        floor = np.partition(sample, -rank)[-rank] if len(sample) > rank else above
        found: Array = (values >= floor if floor > above else values > above).nonzero()[0]
        if len(found) >= count or floor <= above:
            return found[_leading(values[found], count, above)]
    return _leading(values, count, above)


def _leading(values: Array, count: int, above: float) -> Array:
    groups = max(_FEWEST_GROUPS, 4 * count)
    if count and len(values) > count:
        if len(values) < 2 * groups:
            peaks = values.copy()
        else:
            # What the peaks of `count` groups reach, at least `count` values reach.
            peaks = np.maximum.reduce(values[len(values) % groups :].reshape(-1, groups))
        peaks.partition(-count)
        if (floor := peaks.item(-count)) > above:
            places: Array = (values >= floor).nonzero()[0]
            return places
    return (values > above).nonzero()[0]


def largest(values: Array, count: int, above: float = -np.inf) -> Array:
    """The places of the `count` largest values, in no order, of those that are `above` a value."""
    is_long = len(values) >= max(32 * count, 2 * _FEWEST_GROUPS)
    places = leading(values, count, above) if is_long else (values > above).nonzero()[0]
    if len(places) <= count:
        return places
    return places[(-values[places]).argpartition(count)[:count]]


def unit_rows(matrix: Array) -> Array:
    """Rows scaled to length 1; rows of zeros stay as they are."""
    lengths = np.sqrt(np.add.reduce(matrix * matrix, axis=-1, keepdims=True))
    scaled: Array = matrix / np.maximum(lengths, 1e-12)
    return scaled


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of unequal length, laid end to end."""

    values: Array
    starts: Array

    @classmethod
    def of_bytes(cls, rows: Sequence[bytes]) -> "Ragged":
        return cls(np.frombuffer(b"".join(rows), np.uint8), starts_of(list(map(len, rows))))

    @classmethod
    def of_text(cls, rows: Iterable[str]) -> "Ragged":
        return cls.of_bytes([row.encode("utf-8", "replace") for row in rows])

    @classmethod
    def grouped(cls, owners: Array, values: Array, rows: int) -> "Ragged":
        """Each value in its owner's row, in the order given."""
        order = np.argsort(owners, kind="stable")
        return cls(values[order], starts_of(np.bincount(owners, minlength=rows)))

    @classmethod
    def join(cls, parts: Sequence["Ragged"]) -> "Ragged":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), starts_of(lengths))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.starts.item(row) : self.starts.item(row + 1)]

    def span(self, row: int) -> Span:
        """Where the row is, in the values and in any array aligned with them."""
        return slice(self.starts.item(row), self.starts.item(row + 1))

    def text(self, row: int) -> str:
        start, end = self.starts.item(row), self.starts.item(row + 1)
        return self.values[start:end].tobytes().decode()

    def texts(self) -> list[str]:
        data, starts = self.values.tobytes(), self.starts.tolist()
        return [data[start:end].decode() for start, end in pairwise(starts)]

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    @property
    def owners(self) -> Array:
        """The row of each value."""
        return np.arange(len(self), dtype=np.int32).repeat(self.lengths)

    def slice(self, start: int, stop: int) -> "Ragged":
        starts = self.starts[start : stop + 1]
        return Ragged(self.values[starts[0] : starts[-1]], starts - starts[0])

    def expand(self, table: "Ragged") -> "Ragged":
        """Each value replaced by the row of `table` that it names. Quick if most rows hold one."""
        counts, rows, starts = table.lengths, self.values, self.starts
        if not counts.all():
            kept = (counts > 0).take(rows).nonzero()[0]
            rows, starts = rows.take(kept), kept.searchsorted(starts)
        if not len(rows):
            return Ragged(table.values[:0], starts)
        values = table.values.take(table.starts[:-1], mode="clip").take(rows)
        if len(longer := (counts > 1).take(rows).nonzero()[0]):
            further = counts[rows[longer]] - 1
            rest = table.values[spans(table.starts[rows[longer]] + 1, further)]
            values = np.insert(values, (longer + 1).repeat(further), rest)
            starts = starts + starts_of(further)[longer.searchsorted(starts)]
        return Ragged(values, starts)

    def take(self, rows: Array) -> "Ragged":
        starts = self.starts[rows]
        lengths = self.starts[rows + 1] - starts
        if len(rows) > len(self) / 8 and (rows[1:] > rows[:-1]).all():
            is_taken = np.zeros(len(self), bool)
            is_taken[rows] = True
            return Ragged(self.values[is_taken.repeat(self.lengths)], starts_of(lengths))
        return Ragged(runs([self.values], starts, lengths)[0], starts_of(lengths))
