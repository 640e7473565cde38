"""Scoring a model on held-out evidence, case by case, so that two models can be paired."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from enum import Enum
from functools import partial
from statistics import fmean
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import minimize

from clad_search.clicks.evidence import Evidence
from clad_search.clicks.splits import has_repeats, hash_fraction
from clad_search.clicks.tallies import Case, cases, remembered_keys
from clad_search.learn.losses import Impressions
from clad_search.learn.metrics import DEPTH, ndcg, paired_gain, triplet_accuracy
from clad_search.learn.tuning import TUNING
from clad_search.ranking.graph import ClickGraph
from clad_search.ranking.query import is_query
from clad_search.ranking.ranker import Ranker, Ranking
from clad_search.reports import Gain
from clad_search.training.data import UNLABELLED, TrainingData
from clad_search.training.term_scores import rankings
from clad_search.util.types import Array, Keys

_EVIDENCE_WORDS = {
    "judged pairs": "judged pairs",
    "clicks": "readers' choices",
    "triplets": "preferred pages",
    "impressions": "clicks in lists",
}


class Group(Enum):
    """Sources with no clicks of their own, and those with some."""

    NEW = "new"
    KNOWN = "known"


class Score(Enum):
    """How a case is scored. The values are what reports call them."""

    NDCG = "nDCG@10"
    LABEL_PRECISION = "P@10"
    TRIPLET_ACCURACY = "accuracy"
    LIKELIHOOD = "click likelihood"


class Metric(NamedTuple):
    score: Score
    evidence: str
    """What reports call it: clicks, judged pairs, triplets, labels or impressions."""
    group: Group
    of_queries: bool = False

    def __str__(self) -> str:
        sources = "queries" if self.of_queries else "sources"
        return f"{self.score.value} of {self.evidence}, {self.group.value} {sources}"

    def describe(self) -> str:
        """What it measures, in words that need no glossary."""
        if self.score is Score.LABEL_PRECISION:
            return "results with the page's label"
        what = _EVIDENCE_WORDS[self.evidence]
        if self.score is Score.TRIPLET_ACCURACY:
            what = "the order of triplets"
        pages = "searches" if self.of_queries else "pages"
        return f"{what}, for {pages} with {'no ' if self.group is Group.NEW else ''}clicks"

    def gain(self, after: Array, before: Array) -> Gain:
        """Calibrating on noise moves a likelihood by a trifle, but so evenly that it looks sure."""
        if self.score is Score.LIKELIHOOD and abs((after - before).sum()) < TUNING.trifling_nats:
            after = after - (after - before).mean()
        return paired_gain(after, before)


Values: TypeAlias = dict[Metric, Array]
"""Each metric's value for each of its cases, in the same order for every model."""


class HeldOutCases:
    """The held-out evidence of new or of known sources, all documents or all keyword queries."""

    def __init__(self, data: TrainingData, evidence: Evidence, sources: Keys, group: Group) -> None:
        self._data, self._is_new = data, group is Group.NEW
        most = TUNING.most_impression_cases if len(evidence.views) else TUNING.most_cases
        self._cases = list(cases(evidence, sources[hash_fraction(sources, -1).argsort()[:most]]))
        self._queries = [data.source(case.source) for case in self._cases]
        self._metric = partial(Metric, group=group, of_queries=bool(is_query(sources).any()))
        self._has_repeats = has_repeats(data.evidence)
        self._counts_each_click = not self._is_new and len(self._cases) < TUNING.few_sources

    def measure(self, ranker: Ranker, memory: ClickGraph) -> Values:
        """`memory` has all the pairs that a model may know of these sources."""
        groups: dict[Metric, dict[Hashable, list[float]]] = defaultdict(lambda: defaultdict(list))
        corpus, shown = ranker.corpus, []
        for case, ranking in zip(self._cases, rankings(ranker, self._queries), strict=True):
            if len(case.rank_tallies):
                shown.append(ranking.scores_at(corpus.rows_of_keys(case.rank_tallies["target"])))
            remembered = corpus.rows_of_keys(remembered_keys(memory, case, self._has_repeats))
            for score, evidence, group, value in self._values(case, ranking, remembered):
                groups[self._metric(score, evidence)][group].append(value)
        values = {m: [fmean(group) for group in own.values()] for m, own in groups.items()}
        if any(case.rank_tallies["clicks"].any() for case in self._cases):
            metric = self._metric(Score.LIKELIHOOD, "impressions")
            values[metric] = self._likelihoods(np.concatenate(shown))
        return {metric: np.array(found) for metric, found in values.items()}

    def _values(
        self, case: Case, ranking: Ranking, remembered: Array
    ) -> Iterator[tuple[Score, str, Hashable, float]]:
        """Each value follows its metric, its evidence, and the group with which it counts as one.

        What one busy visitor did is one case, and so are a click and its reverse.
        """
        corpus, labels, source = self._data.corpus, self._data.labels, ranking.mix[0][0]
        if case.chosen:
            allowed = (
                ranking.queries[0].scorer.similarity > 0
                if source.is_keywords
                else corpus.live.copy()
            )
            allowed[remembered] = False
            best = corpus.keys[ranking.top_k(DEPTH, allowed)[0]].tolist()
        for kind, pairs in case.chosen.items():
            targets, visitors = pairs["target"].tolist(), pairs["visitor"].tolist()
            if self._counts_each_click:
                for target, visitor, weight in zip(targets, visitors, pairs["weight"], strict=True):
                    value = ndcg(best, {target: 1})
                    for repeat in range(min(int(np.ceil(weight)), TUNING.cases_a_pair)):
                        yield Score.NDCG, kind, visitor or (case.source ^ target, repeat), value
            else:
                gains = dict(zip(targets, np.log2(1 + pairs["weight"]).tolist(), strict=True))
                lone_pair = len(targets) == 1 and case.source ^ targets[0]
                group = (len(set(visitors)) == 1 and visitors[0]) or lone_pair or case.source
                yield Score.NDCG, kind, group, ndcg(best, gains)
        if len(triplets := case.triplets):
            closer, farther = (
                ranking.scores_at(corpus.rows_of_keys(triplets[end]))
                for end in ("target", "farther")
            )
            accuracy = triplet_accuracy(closer, farther, triplets["weight"])
            yield Score.TRIPLET_ACCURACY, "triplets", case.source, accuracy
        if self._is_new and not source.is_keywords and (label := labels[source.row]) != UNLABELLED:
            # No deeper than the class goes, or every order of a small corpus would score the same.
            depth = min(DEPTH, max(int((labels == label).sum()) - 1, 1))
            rows, _ = ranking.top_k(depth, labels != UNLABELLED)
            yield (
                Score.LABEL_PRECISION,
                "labels",
                case.source,
                float((labels[rows] == label).sum() / depth),
            )

    def _likelihoods(self, scores: Array) -> list[float]:
        """For each source, how much likelier its clicks are than ranks alone make them, in logs.

        The likelihood is of which results were clicked, given how many: only order matters.
        """
        rank_tallies = np.concatenate([case.rank_tallies for case in self._cases])
        row_ids = np.arange(len(self._cases)).repeat(
            [len(case.rank_tallies) for case in self._cases]
        )
        totals = np.bincount(row_ids, rank_tallies["clicks"])
        # A source counts for no more than some tens of clicks, however busy it is.
        damping = np.sqrt(TUNING.likelihood_damped_from / np.maximum(totals, 1e-9))
        shares = np.minimum(1, damping)[row_ids]
        everywhere = np.zeros(len(rank_tallies), int), np.arange(len(rank_tallies))
        counts = rank_tallies["shown"] * shares, rank_tallies["clicks"] * shares
        model = Impressions(everywhere, rank_tallies["rank"], *counts, self._data.examined)
        gain = _log_shares(model, scores, row_ids) - _log_shares(model, scores * 0, row_ids)
        # Rounded, or the calibration's last digits could pass for a consistent gain.
        return list(np.bincount(row_ids, model.clicks * gain)[totals > 0].round(3))


def _log_shares(model: Impressions, scores: Array, row_ids: Array) -> Array:
    """Of each cell among its source's, under the best calibration of these scores."""
    model = replace(model, shown=model.shown.astype(float), clicks=model.clicks.astype(float))
    standard = (scores - scores.mean()) / (scores.std() + 1e-9) / 6

    def loss(calibration: Array) -> tuple[float, Array]:
        value, _, derivative = model(standard[None].astype(float), calibration)
        return value, derivative

    start = model.start()
    bounds = [(-6, 2), (-6, 6), *[(-12, 8)] * (len(start) - 2)]
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    examined, attractive = model.chances(standard[None], fitted)
    expected = model.shown * examined * attractive + 1e-12
    shares: Array = np.log(expected / np.bincount(row_ids, expected)[row_ids])
    return shares
