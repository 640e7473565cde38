"""The passage of a text that best shows why it was found."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate, pairwise

from clad_search.text.analyzer import Analyzer, split_words

SNIPPET_CHARACTERS = 200
_SEARCHED_CHARACTERS = 50_000
_STEP = 50


def snippet(text: str, title: str, weights: Mapping[str, float], analyzer: Analyzer) -> str:
    """The window with the greatest weight of distinct terms; the earliest among equals."""
    text = " ".join(text[:_SEARCHED_CHARACTERS].split())
    if title and text.startswith(f"{title} "):
        text = text[len(title) + 1 :]
    cuts = sorted({_word_start(text, place) for place in range(0, len(text), _STEP)} | {len(text)})
    words = [split_words(text[start:end]) for start, end in pairwise(cuts)]
    telling = _telling(list(set().union(*words)), weights, analyzer)
    pieces = [[term for word in own if word in telling for term in telling[word]] for own in words]
    width = SNIPPET_CHARACTERS // _STEP - 1

    def worth(first: int) -> float:
        if first and not pieces[first]:
            return 0
        return sum(map(weights.__getitem__, sorted(set().union(*pieces[first : first + width]))))

    is_short = len(text) <= SNIPPET_CHARACTERS
    start = 0 if is_short else cuts[max(range(len(pieces)), key=worth)]
    end = _word_start(text, start + SNIPPET_CHARACTERS)
    return "…" * (start > 0) + text[start:end].strip() + "…" * (end < len(text))


def _telling(
    words: list[bytes], weights: Mapping[str, float], analyzer: Analyzer
) -> dict[bytes, list[str]]:
    """Those of the words that have terms with a weight, with those terms."""
    terms, counts = analyzer.terms_of_each(words)
    wanted, ends = {term.encode(): term for term in weights}, list(accumulate(counts))
    found: dict[bytes, list[str]] = {}
    for place, term in enumerate(terms):
        if term in wanted:
            found.setdefault(words[bisect_right(ends, place)], []).append(wanted[term])
    return found


def _word_start(text: str, place: int) -> int:
    """The start of the word at `place`, or `place` itself in a script without spaces."""
    if place >= len(text):
        return len(text)
    return text.rfind(" ", max(place - _STEP // 2, 0), place) + 1 or place
