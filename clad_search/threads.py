"""A second core, for work that NumPy or the system does without holding the GIL."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_THREADS = 2

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map`, in order. An error or an interrupt cancels what has not begun."""
    from concurrent.futures import ThreadPoolExecutor  # A query never needs it.

    with ThreadPoolExecutor(_THREADS) as threads:
        return list(threads.map(work, items))
