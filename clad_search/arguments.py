"""From the forms in which callers may give an argument to the one that the package works with."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any, TypeVar, cast

from clad_search.errors import UsageError

T = TypeVar("T")

Id = str | int
"""A document's id. A number stands for its digits, as it does in JSON Lines."""
Ids = Id | Iterable[Id]
Strings = str | Iterable[str]

_LONGEST_QUERY = 100_000
_LIST_OPTIONS = {
    "base_url",
    "exclude",
    "include",
    "text_field",
    "url_pattern",
    "without",
}


def listed(given: object) -> list[Any]:
    """Return one value or several as a list. A string is one value, and None and "" are none."""
    if isinstance(given, str | bytes):
        return [given] if given else []
    if isinstance(given, Iterable):
        return list(given)
    return [] if given is None else [given]


def as_id(given: object) -> str:
    """Return an id as a string. `corpus.lookup` then finds the document, however it is spelt."""
    if isinstance(given, str):
        return given
    if isinstance(given, PurePath):
        return given.as_posix()
    if isinstance(given, bool) or not isinstance(given, Real):
        raise TypeError(f"Expected a string or a number, not {type(given).__name__}.")
    if isinstance(given, Integral):
        return str(given)
    return str(float(given)).removesuffix(".0")


def as_strings(given: Ids | None) -> list[str]:
    """Return one or several ids, globs or names as a list of strings."""
    return [as_id(each) for each in listed(given)]


def check_texts(**texts: object) -> None:
    """Refuse what is neither a string nor None, such as a cell's NaN, and endless `words`."""
    for name, text in texts.items():
        if not isinstance(text, str | None):
            raise TypeError(f"`{name}` must be a string, not {type(text).__name__} ({text!r:.40}).")
        if name == "words" and text and len(text) > _LONGEST_QUERY:
            raise UsageError(
                f"The query has {len(text):,} characters, and the limit is {_LONGEST_QUERY:,}. "
                "To find what is like a long text, give it as --file (in Python, text=)."
            )


def check_k(k: object) -> None:
    if not isinstance(k, Integral):
        raise TypeError(f"`k` must be a whole number, not {type(k).__name__} ({k!r:.40}).")


def options_of(kind: type[T], arguments: Mapping[str, Any]) -> T:
    """Pick the keys of the TypedDict `kind` out of a method's `locals()`, with lists as lists."""
    options = {name: arguments[name] for name in kind.__annotations__ if name in arguments}
    for name in _LIST_OPTIONS.intersection(options):
        if options[name] is not None:
            options[name] = as_strings(options[name])
    return cast(T, options)
