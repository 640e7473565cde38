"""What to say of an address at which there is no document."""

from bisect import bisect
from collections.abc import Iterable
from difflib import get_close_matches
from posixpath import commonpath

from clad_search.addresses.matching import split_url

_NEIGHBOURS = 10
_LONGEST_COMPARED = 200


class KnownAddresses:
    """The documents' addresses, sorted so that a server can afford to search them for anyone.

    A slip leaves the start or the end of a path whole, so its neighbours in either order are tried.
    """

    def __init__(self, urls: Iterable[str | None]) -> None:
        """Take each document's address, or None if it has none."""
        given = list(urls)
        self._urls = {split_url(url).path: url for url in given if url}
        self._are_usual = 2 * sum(map(bool, given)) > len(given)
        self._paths = sorted(self._urls)
        self._backwards = sorted(path[::-1] for path in self._paths)
        folders = [f"/{path.rstrip('/').rpartition('/')[0]}" for path in self._paths]
        self._root = commonpath(folders or ["/"])

    def advice(self, url: str) -> str:
        """Name the nearest address, or the settings that give addresses if most have none."""
        path = split_url(url).path[:_LONGEST_COMPARED]
        near = _around(self._paths, path) + [p[::-1] for p in _around(self._backwards, path[::-1])]
        # What all paths begin with would make any two of them look alike.
        endings = {each.removeprefix(self._root): each for each in near}
        if close := get_close_matches(path.removeprefix(self._root), endings, 1):
            return f"Did you mean {self._urls[endings[close[0]]]!r}?"
        if self._are_usual:
            return f"The index has addresses such as {self._urls[near[0]]!r}."
        return "To find one by its URL, give `index` --site-url, --url-pattern or --sitemap."


def _around(ordered: list[str], wanted: str) -> list[str]:
    place = bisect(ordered, wanted)
    return ordered[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
