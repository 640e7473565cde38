"""Every event that an index has stored, wherever it came from: logs, its lists, or verdicts."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from pathlib import Path

from clad_search.clicks.interleaving import INTERLEAVED, Comparison, InterleavedList, Votes, compare
from clad_search.clicks.store.database import ClickStore
from clad_search.clicks.store.served import Impression, ServedLog
from clad_search.clicks.store.verdicts import read_verdicts, verdict_problems
from clad_search.records import UNKNOWN_KEY, Event

_RIVALS = 8


def stored_events(folder: Path) -> Iterator[Event]:
    yield from ClickStore(folder).events()
    for shown, ranks in ServedLog(folder).lists():
        if shown.source is not None:
            clicked = tuple(key for rank in ranks if (key := shown.keys[rank]) != UNKNOWN_KEY)
            yield Event(
                "impression", shown.source, shown.keys, clicked, 1.0, shown.time, shown.visitor
            )
    yield from verdict_events(folder)


def verdict_events(folder: Path) -> Iterator[Event]:
    """Set each good result against bad ones of its source, with the weight of one click in all.

    Where both are many, the good ones take the bad ones in turn, so that each is used and the
    triplets grow only as the verdicts do.

    With no bad one, a good result is a click. A bad one waits for a good one, since training
    takes the closer page of any triplet for a favourite. Verdicts have no time, and so never fade.
    """
    for source, verdicts in read_verdicts(folder).items():
        bad = [each.target for each in verdicts if not each.good]
        good = [each.target for each in verdicts if each.good]
        for number, closer in enumerate(good):
            if not bad:
                yield Event("click", source, (), (closer,), judged=True)
            rivals = max(min(_RIVALS, len(bad)), ceil(len(bad) / len(good)))
            for turn in range(number * rivals, (number + 1) * rivals):
                yield Event(
                    "triplet", source, (closer, bad[turn % len(bad)]), (closer,), 1 / rivals
                )


def summary(folder: Path) -> dict[str, int]:
    """Count what was fed, with `served_lists` and `served_clicks` beside them."""
    served = ServedLog(folder).summary()
    fed = ClickStore(folder).summary()._asdict()
    return fed | {"served_lists": served.lists, "served_clicks": served.clicks}


def problems(folder: Path) -> list[str]:
    return ClickStore(folder).problems() + ServedLog(folder).problems() + verdict_problems(folder)


def comparisons(folder: Path) -> list[Comparison]:
    log = ServedLog(folder)
    return compare_lists(log.lists(INTERLEAVED), log.rows("pruned_votes"))


def compare_lists(
    lists: Iterable[tuple[Impression, Sequence[int]]], pruned_votes: Iterable[Sequence[int]]
) -> list[Comparison]:
    """Compare each pair of models by the clicked ranks of their interleaved lists."""
    interleaved = (
        InterleavedList(shown.model, shown.control or 0, shown.detail or "", ranks, shown.visitor)
        for shown, ranks in lists
        if shown.experiment == INTERLEAVED
    )
    return compare(interleaved, map(Votes._make, pruned_votes))
