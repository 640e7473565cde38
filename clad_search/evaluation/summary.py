"""From the metrics of many queries to one section of the report."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from clad_search.corpus.corpus import Corpus
from clad_search.evaluation.metrics import QueryMetrics
from clad_search.evaluation.queries import TestQuery
from clad_search.evaluation.report import (
    METRIC_TITLES,
    NDCG,
    TRAINED,
    UNTRAINED,
    Example,
    Figure,
    Listed,
    Result,
    Section,
)
from clad_search.learn.metrics import DEPTH, mean_interval, paired_gain, unweighted
from clad_search.util.types import Array

EXAMPLES_EACH = 2


def summarise(
    corpus: Corpus,
    name: str,
    queries: Sequence[TestQuery],
    measured: Mapping[str, Sequence[QueryMetrics]],
) -> Section:
    """`measured` holds, for each ranking, those of every query."""
    baseline = _values(measured[UNTRAINED])
    results = {}
    for ranking, own in measured.items():
        figures = {
            metric: Figure(
                float(values.mean()),
                *mean_interval(values),
                None if ranking == UNTRAINED else paired_gain(values, baseline[metric]),
            )
            for metric, values in _values(own).items()
        }
        distinct = len(np.unique(np.concatenate([each.best[:DEPTH] for each in own])))
        results[ranking] = Result(figures, distinct, distinct / corpus.size)

    shown = [ranking for ranking in (UNTRAINED, TRAINED) if ranking in measured]
    ndcgs = {r: np.array([each.metrics[NDCG][0] for each in measured[r]]) for r in shown}
    changes = ndcgs[TRAINED] - ndcgs[UNTRAINED] if TRAINED in measured else None
    examples = [
        Example(
            reason,
            _name(corpus, queries[index]),
            {ranking: _listed(corpus, measured[ranking][index]) for ranking in shown},
            {ranking: float(ndcgs[ranking][index]) for ranking in shown},
        )
        for index, reason in _picks(ndcgs[UNTRAINED], changes).items()
    ]
    listed = () if changes is None else tuple(changes.tolist())
    return Section(name, len(queries), results, listed, tuple(examples))


def _values(measured: Sequence[QueryMetrics]) -> dict[str, Array]:
    found = {}
    for metric in METRIC_TITLES:
        values, weights = np.array([each.metrics[metric] for each in measured]).T
        if weights.any():
            found[metric] = unweighted(values[weights > 0], weights[weights > 0])
    return found


def _picks(untrained: Array, changes: Array | None) -> dict[int, str]:
    """The median sources and both extremes, so that the examples flatter nobody."""
    order = (untrained if changes is None else changes).argsort(kind="stable").tolist()
    middle = max((len(order) - EXAMPLES_EACH) // 2, 0)
    picks = dict.fromkeys(order[middle : middle + EXAMPLES_EACH], "typical")
    if changes is not None:
        picks |= {at: "largest gain" for at in order[::-1][:EXAMPLES_EACH] if changes[at] > 0}
        picks |= {at: "largest loss" for at in order[:EXAMPLES_EACH] if changes[at] < 0}
    return picks


def _name(corpus: Corpus, query: TestQuery) -> str:
    source = query.source()
    return source.words if source.is_keywords else corpus.title_at(source.row)


def _listed(corpus: Corpus, measured: QueryMetrics) -> tuple[Listed, ...]:
    rows: Iterator[tuple[int, bool]] = zip(
        measured.judged.tolist(), measured.wanted.tolist(), strict=True
    )
    return tuple(Listed(corpus.id_at(row), corpus.title_at(row), wanted) for row, wanted in rows)
