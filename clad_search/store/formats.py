"""How an index on disk differs from its classes in memory.

Parts of older formats are converted here as they are read, so that all other code knows one
format. Nothing is written back. A field that was merely added needs only a default.
"""

from typing import Any

import numpy as np

from clad_search.corpus.segment import CHUNK_TOKENS, Segment
from clad_search.corpus.tokens import indexed
from clad_search.corpus.vectors import Vectors
from clad_search.util.narrow import coded
from clad_search.util.ragged import Ragged

_STORED_NAMES = {
    "Basis.stored": "directions",
    "Manifest.segments": "shards",
    "Manifest.source_state": "ledger",
    "Names.matches": "bearers",
    "Segment.ordinals": "columns",
    "Segment.stored_tokens": "tokens",
    "SegmentEntry.df": "holders",
    "Statistics.boilerplate": "templates",
    "Summary.boilerplate": "templates",
    "Summary.df": "holders",
    "Vectors.codes": "frequencies",
    "Vectors.posting_codes": "posting_frequencies",
}
"""A field that was renamed keeps its first name on disk. `Summary` is a part of a bundle."""


def stored_name(kind: type, field: str) -> str:
    return _STORED_NAMES.get(f"{kind.__name__}.{field}", field)


def format_marks(kind: type) -> dict[str, Any]:
    """Return the values to write with a part, by which `upgraded` knows it to be current."""
    return {"has_indices": True} if kind is Segment else {}


def upgraded(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    """Return a part's arrays and values, by their stored names, as the current format has them.

    The part itself must tell its format, since an update keeps old parts under a new manifest.
    """
    if kind is Segment and not stored.get("has_indices"):
        # Up to format 3, a token was its term's ordinal in the segment.
        tokens = Ragged(stored["tokens.values"], stored["tokens.starts"])
        cuts = tokens.starts.searchsorted(range(CHUNK_TOKENS, len(tokens.values), CHUNK_TOKENS))
        chunks = map(tokens.slice, [0, *cuts], [*cuts, len(tokens)])
        indices = [indexed(chunk, len(stored["terms"]))[1].values for chunk in chunks]
        return stored | {"tokens.values": np.concatenate(indices)}
    if kind is Vectors and stored.get("levels") is None:
        # Up to format 3, frequencies were stored as they are, and not as codes into a table.
        levels, codes = coded([stored["frequencies"], stored["posting_frequencies"]])
        by_row, by_term = np.split(codes, 2)
        return stored | {"levels": levels, "frequencies": by_row, "posting_frequencies": by_term}
    return stored
