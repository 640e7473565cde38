"""Team-draft interleaving: two rankings take turns to fill one list, and clicks score for the
one that picked the result (Radlinski, Kurup and Joachims, 2008)."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from random import Random
from typing import NamedTuple, TypeVar

T = TypeVar("T")

INTERLEAVED = "interleaved"
MODEL, CONTROL, NEITHER = "M", "R", "-"
"""The served log stores this name of the experiment, and these letters."""
_ERROR_RATE = 0.05


class InterleavedList(NamedTuple):
    """One interleaved list. Models go by version, and 0 is the untrained ranking."""

    model: int
    control: int
    teams: str
    clicked_ranks: Sequence[int]
    visitor: int | None = None
    time: float = 0


class Votes(NamedTuple):
    """Some lists of one pair of models, whose voters all gave the model the same margin."""

    model: int
    control: int
    lists: int
    voters: int
    margin: int
    visitor: int | None = None
    """This is the one voter, for as long as more of their lists may come."""
    time: float = 0


class Comparison(NamedTuple):
    """How readers chose between two models. The fields are those of the JSON."""

    model: int
    rival: int
    """The rival is the version of the control."""
    lists: int
    wins: int
    losses: int
    ties: int
    share: float | None
    """The share is wins / (wins + losses)."""
    interval: tuple[float, float]
    winner: int | None
    """There is no winner while the interval holds one half."""


def team_draft(
    model: Sequence[T],
    control: Sequence[T],
    k: int,
    random: Random,
    ids: Callable[[T], Iterable[Hashable]] = lambda result: [result],
) -> tuple[list[T], str]:
    """Return the interleaved list, and a letter for each result's team.

    Results that share one of their `ids` are the same. A start that both rankings agree on scores
    for neither, and nor does what follows once one has run out.
    """
    rankings = {MODEL: model, CONTROL: control}
    drafted: list[T] = []
    taken: set[Hashable] = set()
    teams = ""
    while len(drafted) < k:
        offers = {
            team: offer
            for team, ranking in rankings.items()
            if (offer := next((r for r in ranking if taken.isdisjoint(ids(r))), None)) is not None
        }
        if not offers:
            break
        if len(offers) == 1 or (
            not teams.strip(NEITHER) and set(ids(offers[MODEL])) & set(ids(offers[CONTROL]))
        ):
            team, pick = NEITHER, next(iter(offers.values()))
        else:
            lead = teams.count(MODEL) - teams.count(CONTROL) or random.choice((-1, 1))
            team = CONTROL if lead > 0 else MODEL
            pick = offers[team]
        drafted.append(pick)
        taken.update(ids(pick))
        teams += team
    return drafted, teams


def tally(
    interleaved: Iterable[InterleavedList], earlier: Iterable[Votes], open_since: float = math.inf
) -> list[Votes]:
    """Add lists to the `earlier` votes, leaving a margin of 1, 0 or -1 for each kind of voter.

    A list with clicks is one vote. All the lists of a known visitor are one vote together, so
    that of a visitor who clicked after `open_since` stays apart.
    """

    def votes_of(shown: InterleavedList) -> Votes:
        scored = [shown.teams[rank : rank + 1] for rank in shown.clicked_ranks]
        margin = scored.count(MODEL) - scored.count(CONTROL)
        visitor = shown.visitor if scored else None
        return Votes(shown.model, shown.control, 1, int(bool(scored)), margin, visitor, shown.time)

    lists, voters = Counter[tuple[int, int, int]](), Counter[tuple[int, int, int]]()
    visitors: dict[tuple[int, int, int], Votes] = {}

    def close(votes: Votes) -> None:
        kind = votes.model, votes.control, (votes.margin > 0) - (votes.margin < 0)
        lists[kind] += votes.lists
        voters[kind] += votes.voters

    for votes in chain(earlier, map(votes_of, interleaved)):
        if votes.visitor is None:
            close(votes)
            continue
        if before := visitors.get(voter := (votes.model, votes.control, votes.visitor)):
            count, margin = before.lists + votes.lists, before.margin + votes.margin
            votes = votes._replace(lists=count, margin=margin)
        visitors[voter] = votes
    still_open = []
    for votes in visitors.values():
        if votes.time > open_since:
            still_open.append(votes)
        else:
            close(votes)
    return [Votes(*kind[:2], lists[kind], voters[kind], kind[2]) for kind in lists] + still_open


def compare(
    interleaved: Iterable[InterleavedList], earlier: Iterable[Votes] = ()
) -> list[Comparison]:
    """Compare each pair of models that was interleaved, the newest first."""
    lists, voters = Counter[tuple[int, int]](), Counter[tuple[int, int, int]]()
    for votes in tally(interleaved, earlier):
        lists[votes.model, votes.control] += votes.lists
        voters[votes.model, votes.control, votes.margin] = votes.voters
    comparisons = []
    for (model, control), count in sorted(lists.items(), reverse=True):
        wins, ties, losses = (voters[model, control, margin] for margin in (1, 0, -1))
        low, high = interval(wins, losses)
        share = wins / (wins + losses) if wins + losses else None
        winner = model if low > 0.5 else control if high < 0.5 else None
        comparisons.append(
            Comparison(model, control, count, wins, losses, ties, share, (low, high), winner)
        )
    return comparisons


def interval(wins: int, losses: int) -> tuple[float, float]:
    """Return a 95% interval for the share of wins that holds however often it is looked at.

    People watch a running test and stop when they like it, which makes an ordinary interval name
    false winners. This is Robbins's confidence sequence: every p with
    (n + 1) * Binomial(wins; n, p) > 0.05.
    """
    return _lowest(wins, losses), 1 - _lowest(losses, wins)


def _lowest(wins: int, losses: int) -> float:
    if not wins:
        return 0.0
    scale = math.lgamma(wins + losses + 2) - math.lgamma(wins + 1) - math.lgamma(losses + 1)
    outside, inside = 0.0, wins / (wins + losses)
    for _ in range(40):
        p = (outside + inside) / 2
        if scale + wins * math.log(p) + losses * math.log1p(-p) > math.log(_ERROR_RATE):
            inside = p
        else:
            outside = p
    return outside
