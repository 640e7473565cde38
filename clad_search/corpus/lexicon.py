"""The terms of the words met so far, so that each word is stemmed and hashed once."""

import threading
from functools import lru_cache

import numpy as np

from clad_search.arrays import NO_ROWS, Array, Ragged, hash_all, locate, spans, starts_of
from clad_search.text.analyzer import Analyzer
from clad_search.text.words import Words

_MOST_TERMS = 1_500_000


class Lexicon:
    """Safe to share between threads."""

    _words: Array
    """Sorted hashes."""
    _entries: Array
    """For each of those, its row of `_terms`."""
    _terms: Ragged
    _spellings: Ragged
    """One for each value of `_terms`."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer, self._lock = analyzer, threading.Lock()
        self._forget()

    def look_up(self, words: Words) -> tuple[Array, Ragged, Ragged]:
        """The sorted hashes of their terms, the spellings of those, and each word's columns."""
        with self._lock:
            if len(self._terms.values) > _MOST_TERMS:
                self._forget()
            entries = self._entries_of(words)
            starts = self._terms.starts[entries]
            lengths = self._terms.starts[entries + 1] - starts
            places = spans(starts, lengths)
            terms, columns = np.unique(self._terms.values[places], return_inverse=True)
            examples = np.empty(len(terms), np.int64)
            examples[columns] = places
            spellings = self._spellings.take(examples)
        return terms, spellings, Ragged(columns.astype(np.int32), starts_of(lengths))

    def _entries_of(self, words: Words) -> Array:
        """Where each word stands in `_terms`. New words are added."""
        places, is_known = locate(self._words, words.hashes)
        new = np.flatnonzero(~is_known)
        entries = np.empty(len(places), np.int64)
        entries[is_known] = self._entries[places[is_known]]
        entries[new] = len(self._terms) + np.arange(len(new))
        if len(new):
            spelled, counts = self._analyzer.terms_of_each(words.spellings(new))
            terms = Ragged(hash_all(spelled), starts_of(counts))
            at = self._words.searchsorted(words.hashes[new])
            self._terms, self._spellings, self._words, self._entries = (
                self._terms + terms,
                self._spellings + Ragged.of_bytes(spelled),
                np.insert(self._words, at, words.hashes[new]),
                np.insert(self._entries, at, entries[new]),
            )
        return entries

    def _forget(self) -> None:
        self._words = self._entries = NO_ROWS
        self._terms, self._spellings = Ragged(NO_ROWS, starts_of([])), Ragged.of_bytes([])


lexicon_of = lru_cache(2)(Lexicon)
