"""Dividing evidence into what a model may see and what it is asked to predict.

Every split goes by hashes, so what is held out today is held out when the log has grown too.
"""

import numpy as np

from clad_search.clicks.evidence import Evidence
from clad_search.clicks.position import pair_numbers
from clad_search.util.hashing import extend_hash
from clad_search.util.ragged import spans
from clad_search.util.types import Array, Keys

_MIN_AGREEMENT = 0.02
_CLICKS_DRAWN = 50
"""Of a row's clicks, so many are drawn one by one, and the rest are divided in proportion."""


def hash_fraction(keys: Keys, seed: int) -> Array:
    """A number in [0, 1) for each key, which depends on that key and the seed alone."""
    mixed = keys
    for _ in range(3):
        mixed = extend_hash(mixed ^ (mixed >> 29), np.array(seed))
    fractions: Array = (mixed >> 20 & 0xFFFFFF) / 0x1000000
    return fractions


def has_repeats(evidence: Evidence) -> bool:
    """Whether two clicks from one source often agree, as readers' do. A table's pairs hardly do."""
    clicks = np.concatenate([evidence.judged, evidence.traffic])
    by_pair = np.bincount(pair_numbers(clicks), clicks["count"])
    by_source = np.bincount(np.unique(clicks["source"], return_inverse=True)[1], clicks["count"])
    agreeing, every = (totals @ (totals - 1) for totals in (by_pair, by_source))
    return bool(clicks["visitor"].any() or agreeing > _MIN_AGREEMENT * every)


def split_events(
    evidence: Evidence, low: float, high: float, seed: int
) -> tuple[Evidence, Evidence]:
    """The rest, and the events whose hash fraction lies from `low` up to `high`.

    A busy visitor's events stay together, and so do a click and its reverse, since each would
    give the other away.
    """

    def is_taken(units: Keys, visitors: Keys) -> Array:
        fractions = hash_fraction(np.where(visitors, visitors, units), seed)
        taken: Array = (low <= fractions) & (fractions < high)
        return taken

    def divided(rows: Array, units: Keys) -> tuple[Array, Array]:
        units = extend_hash(units, np.nan_to_num(rows["time"]).astype(np.int64))
        drawn = np.minimum(rows["count"], _CLICKS_DRAWN)
        row_ids = np.arange(len(rows)).repeat(drawn)
        each = extend_hash(units[row_ids], spans(drawn * 0, drawn))
        taken = np.bincount(row_ids, is_taken(each, rows["visitor"][row_ids]), len(rows))
        taken = taken + np.round((rows["count"] - drawn) * (high - low))
        return _with_counts(rows, rows["count"] - taken), _with_counts(rows, taken)

    left, held = {}, {}
    for name in ("judged", "traffic", "triplets"):
        rows = evidence.tables[name]
        units = rows["source"] ^ rows["target"]
        units = extend_hash(units, rows["farther"]) if name == "triplets" else units
        left[name], held[name] = divided(rows, units)
    is_held = is_taken(_list_names(views := evidence.views), views["visitor"])
    left["views"], held["views"] = views[~is_held], views[is_held]
    return Evidence(**left, queries=evidence.queries), Evidence(**held, queries=evidence.queries)


def _list_names(views: Array) -> Keys:
    """A hash of each view's source and of its list's number among that source's lists."""
    _, firsts, numbers = np.unique(views["list"], return_index=True, return_inverse=True)
    sources = views["source"][firsts]
    order = sources.argsort(kind="stable")
    ordinals = np.empty(len(order), np.int64)
    ordinals[order] = np.arange(len(order)) - sources[order].searchsorted(sources[order])
    names: Keys = extend_hash(sources, ordinals)[numbers]
    return names


def _with_counts(rows: Array, counts: Array) -> Array:
    kept: Array = rows[counts > 0]
    kept["weight"] *= counts[counts > 0] / kept["count"]
    kept["count"] = counts[counts > 0]
    return kept
