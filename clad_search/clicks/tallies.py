"""Evidence summed by pair: for a model's graph, and source by source for losses and metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from clad_search.clicks.evidence import DEEPEST_RANK, Evidence
from clad_search.clicks.position import expected_clicks, pair_numbers
from clad_search.ranking.graph import CHOSEN, CLICKS, EXPECTED, ClickGraph
from clad_search.util.types import NO_ROWS, Array, Keys


def summed(rows: Array) -> Array:
    """One row for each pair, sorted, with its whole weight, and its visitor if it has but one."""
    numbers = pair_numbers(rows)
    result: Array = rows[np.unique(numbers, return_index=True)[1]]
    result["weight"] = np.bincount(numbers, rows["weight"])
    result["visitor"][numbers[rows["visitor"] != result["visitor"][numbers]]] = 0
    return result


def preferred(triplets: Array) -> Array:
    """The pairs that triplets favour. One click makes many triplets, so they count for less."""
    pairs = summed(triplets)
    pairs["weight"] = np.minimum(pairs["weight"], np.sqrt(pairs["weight"]))
    return pairs


def click_graph(evidence: Evidence, examined: Array) -> ClickGraph:
    views = evidence.views
    chosen = [evidence.judged, preferred(evidence.triplets)]
    sources, targets = (
        np.concatenate([t[end] for t in (*chosen, views)]) for end in ("source", "target")
    )
    tallies, first_view = np.zeros((len(sources), 3), np.float32), len(sources) - len(views)
    tallies[:first_view, CLICKS] = np.concatenate([rows["weight"] for rows in chosen])
    tallies[first_view:, CHOSEN] = views["weight"] * views["clicked"]
    tallies[first_view:, EXPECTED] = expected_clicks(views, examined)
    graph = ClickGraph.of(sources, targets, tallies)
    if len(steps := evidence.traffic):
        return replace(graph, traffic=click_graph(Evidence(judged=steps), examined))
    return graph


RANK_TALLY = np.dtype(
    [("source", "i8"), ("target", "i8"), ("rank", "i8"), ("shown", "f4"), ("clicks", "f4")]
)


def rank_tallies(views: Array) -> Array:
    """Views summed by source, target and rank, and sorted so."""
    numbers = pair_numbers(views) * DEEPEST_RANK + views["rank"]
    _, firsts, tally_of = np.unique(numbers, return_index=True, return_inverse=True)
    result = np.empty(len(firsts), RANK_TALLY)
    for name in ("source", "target", "rank"):
        result[name] = views[name][firsts]
    result["shown"] = np.bincount(tally_of, views["weight"])
    result["clicks"] = np.bincount(tally_of, views["weight"] * views["clicked"])
    return result


@dataclass(frozen=True, eq=False)
class Case:
    """All that is to be predicted of one source."""

    source: int
    chosen: dict[str, Array]
    """Pairs, by what reports call their kind of evidence. No kind is empty."""
    triplets: Array
    rank_tallies: Array


def cases(evidence: Evidence, sources: Array) -> Iterator[Case]:
    chosen = {
        "judged pairs": summed(evidence.judged),
        "clicks": summed(evidence.traffic),
        "links": summed(evidence.links),
        "triplets": preferred(evidence.triplets),
    }
    triplets = evidence.triplets[evidence.triplets["source"].argsort(kind="stable")]
    tables = [*chosen.values(), triplets, rank_tallies(evidence.views)]
    starts, ends = (
        [t["source"].searchsorted(sources, side) for t in tables] for side in ("left", "right")
    )
    for n, source in enumerate(sources.tolist()):
        own = [
            table[start[n] : end[n]] for table, start, end in zip(tables, starts, ends, strict=True)
        ]
        kinds = {kind: rows for kind, rows in zip(chosen, own, strict=False) if len(rows)}
        yield Case(source, kinds, own[-2], own[-1])


def remembered_keys(graph: ClickGraph, case: Case, has_repeats: bool) -> Keys:
    """Where hardly a pair comes twice, the source's known targets: neither right nor wrong."""
    is_pairs = case.chosen and case.chosen.keys() <= {"judged pairs", "clicks"}
    if has_repeats or not is_pairs or len(case.rank_tallies):
        return NO_ROWS
    chosen = np.concatenate([pairs["target"] for pairs in case.chosen.values()])
    return np.setdiff1d(graph.chosen_from(case.source), chosen)
