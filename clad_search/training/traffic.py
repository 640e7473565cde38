"""What traffic says of relatedness, once the site's layout is taken out of it.

No model of layouts is complete, so what is left must answer a question from outside the log: are
such pairs more alike, by the untrained ranking, than other pages placed like their targets? A pair
is then judged by its traffic alone, so it need share no words itself.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, gammainc

from clad_search.clicks.evidence import Evidence
from clad_search.clicks.position import pair_numbers
from clad_search.clicks.splits import hash_fraction
from clad_search.clicks.tallies import summed
from clad_search.corpus.corpus import Corpus
from clad_search.learn.metrics import DEPTH
from clad_search.learn.tuning import TUNING
from clad_search.ranking.query import is_query
from clad_search.ranking.ranker import Ranker
from clad_search.training.data import TrainingData
from clad_search.training.layout import Layout, chained
from clad_search.training.term_scores import rankings
from clad_search.util.hashing import extend_hash
from clad_search.util.sorted_arrays import locate
from clad_search.util.types import NO_ROWS, Array, Mask


def without_layout(corpus: Corpus, evidence: Evidence) -> Evidence:
    """The evidence with only that traffic which speaks of relatedness.

    A pair's rows then weigh together about its chance of being related, and a favourite's more.
    """
    kept, searched = [evidence.traffic[:0]], is_query(evidence.traffic["source"])
    for rows in filter(len, (evidence.traffic[~searched], evidence.traffic[searched])):
        pairs, numbers = summed(rows), pair_numbers(rows)
        weights = _weights(corpus, evidence, pairs)
        rows["weight"] *= (weights / pairs["weight"])[numbers]
        kept.append(rows[weights[numbers] > 0])
    return replace(evidence, traffic=np.concatenate(kept))


def _weights(corpus: Corpus, evidence: Evidence, pairs: Array) -> Array:
    keys, numbers = np.unique(pairs["source"], return_inverse=True)
    sources = np.where(
        is_query(keys), corpus.rows + np.arange(len(keys)), corpus.rows_of_keys(keys)
    )
    sources, targets = sources[numbers], corpus.rows_of_keys(pairs["target"])
    clicks = pairs["weight"].astype(float)
    layout = Layout(corpus, sources, targets, clicks)
    ratios = (clicks + 1) / (layout.expected + 1)
    leaving, arriving = (np.bincount(ends, clicks)[ends] for ends in (sources, targets))
    is_excess = clicks > layout.expected
    if not is_excess.any():
        return np.zeros(len(pairs))

    # The gamma function gives Poisson's tail for faded counts too.
    tails = gammainc(np.maximum(clicks, 1), layout.expected)
    excess_names = np.sort(extend_hash(pairs["source"], pairs["target"])[is_excess])
    is_mutual = locate(excess_names, extend_hash(pairs["target"], pairs["source"]))[1]
    fans = np.bincount(targets, is_excess)[targets]
    sample, likeness, chance = _likeness(corpus, evidence, pairs, layout, is_excess)
    # A pair and its reverse are one witness.
    is_witness = (tails < TUNING.surprising) & ~(is_mutual & (pairs["source"] > pairs["target"]))
    gains = (likeness - chance) * (np.log(ratios) ** 2 * is_witness)[sample]
    # So are all the pairs of one target, which may resemble every page.
    by_target = np.bincount(targets[sample], gains)
    related = np.zeros(len(pairs))
    if by_target.sum() > TUNING.clear_margin * np.sqrt(by_target @ by_target):
        traits = [ratios, 1 - np.log(tails + 1e-30), clicks, clicks / leaving, 1 + fans]
        features = np.column_stack([*np.log(traits), is_mutual])
        related = _related_share(features, sample, likeness, chance)
    weights: Array = np.minimum(related * np.log2(ratios).clip(0, 2), TUNING.most_pair_weight)
    weights[weights < TUNING.least_pair_weight] = 0
    # As with links, a step counts for less if either end has many, so that no hub takes over.
    degrees = [np.bincount(ends, weights)[ends].clip(1) for ends in (sources, targets)]
    weights /= np.sqrt(degrees[0] * degrees[1])

    shares = clicks / np.sqrt((leaving + 20) * (arriving + 20))
    is_favourite = (
        (clicks >= TUNING.favourite_clicks)
        & (ratios >= TUNING.favourite_ratio)
        & (shares >= TUNING.favourite_share)
    )
    is_doubtful = is_favourite & (related < TUNING.sure_share)
    # Doubtful steps that lead on from each other are a short series of Next buttons.
    is_strong = (tails < TUNING.beyond_chance) & (clicks >= TUNING.favourite_share * leaving)
    is_series = chained(sources, targets, is_strong & (related < TUNING.sure_share))
    excess = (clicks - layout.expected) * (tails < TUNING.beyond_chance)
    # Where nothing else is believed, they must be most of the excess, and not just its tip.
    is_most = related.any() or 2 * excess @ (is_doubtful & ~is_series) > excess.sum()
    is_believed = is_most and np.count_nonzero(is_doubtful) <= TUNING.few_favourites
    is_favourite &= ~(is_doubtful & is_series if is_believed else is_doubtful)
    return np.where(is_favourite, TUNING.favourite_weight * (1 + shares), weights)


def _likeness(
    corpus: Corpus, evidence: Evidence, pairs: Array, layout: Layout, among: Mask
) -> tuple[Array, Array, Array]:
    """A sample of the pairs, how near the top each target is ranked, and the same for its peers."""
    keys = np.unique(pairs["source"][among])
    keys = np.sort(keys[hash_fraction(keys, -3).argsort()[: TUNING.likeness_sources]])
    sample = np.flatnonzero(among & locate(keys, pairs["source"])[1])
    sample = sample[:: 1 + len(sample) // TUNING.likeness_pairs]

    best = np.full((len(keys), TUNING.likeness_ranks), -1, np.int32)
    queries = list(map(TrainingData(corpus, evidence, NO_ROWS).source, keys.tolist()))
    for own, ranking in zip(best, rankings(Ranker(corpus), queries), strict=True):
        rows = ranking.top_k(TUNING.likeness_ranks)[0]
        own[: len(rows)] = rows
    best = best[keys.searchsorted(pairs["source"][sample])]
    depth = np.clip(corpus.live_rows / 5, 1, DEPTH)
    nearness = 1 / (1 + (np.arange(TUNING.likeness_ranks) / depth) ** 2)
    is_target = best == corpus.rows_of_keys(pairs["target"][sample])[:, None]
    return sample, is_target @ nearness, layout.peer_shares(sample, best) @ nearness


def _related_share(features: Array, sample: Array, likeness: Array, chance: Array) -> Array:
    """For each pair, the share of pairs with such traffic that are alike beyond chance.

    This is a logistic regression under likeness = chance + (1 - chance) * share.
    """
    features = (features - features[sample].mean(axis=0)) / (features[sample].std(axis=0) + 0.1)
    features = np.column_stack([np.ones(len(features)), features])
    known, chance = features[sample], chance.clip(1e-4, 0.999)

    def loss(weights: Array) -> tuple[float, Array]:
        shares = expit(known @ weights - 2)
        alike = (chance + (1 - chance) * shares).clip(max=1 - 1e-9)
        value = likeness @ np.log(alike) + (1 - likeness) @ np.log1p(-alike)
        by_logit = (likeness - alike) * shares / alike
        return weights @ weights / 2 - value, weights - known.T @ by_logit

    fitted = minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    shares: Array = expit(features @ fitted - 2)
    return shares
