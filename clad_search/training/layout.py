"""What a site's layout explains of its traffic.

A theme shows the same links on all the pages of a section: a menu on the whole site, a sidebar and
breadcrumbs in a folder, a box under a tag. So each section gets a distribution over targets, which
is fitted to the log itself. A pager is the exception, as its links differ on every page.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from clad_search.corpus import tags
from clad_search.corpus.corpus import Corpus
from clad_search.learn.tuning import TUNING
from clad_search.ranking.aspects import groups
from clad_search.util.ragged import Ragged, spans
from clad_search.util.sorted_arrays import locate, run_starts
from clad_search.util.types import Array, Mask, Rows


class Kind(IntEnum):
    """All sections of one kind get the same share of their pages' clicks."""

    SITE = 0
    LINKS = 1
    ADJACENT = 2
    TAG = 3
    COMMUNITY = 4
    FOLDER = 5
    TREE = 6
    """A top folder with all that lies below it. Deeper trees count on from here."""


class Section(NamedTuple):
    kind: int
    shown_on: Rows
    listed: Rows
    """The pages that it leads to unless the log says otherwise. They are sorted."""


class Layout:
    """A mixture of sections, fitted to distinct pairs of a source and a target row."""

    def __init__(self, corpus: Corpus, sources: Rows, targets: Rows, clicks: Array) -> None:
        """A source past the corpus's last row is a keyword query, which is in no section."""
        self._sources, self._targets = sources, targets
        self._nodes = max(corpus.rows, int(sources.max()) + 1)
        pages = np.unique(sources[sources < corpus.rows])
        sections = [Section(Kind.SITE, np.unique(sources), np.flatnonzero(corpus.live))]
        sections += _known_sections(corpus, pages)
        self._use(sections)
        expected = self._fit(clicks)

        is_excess = (clicks > 2 * expected) & (sources < corpus.rows)
        excess = (clicks - expected) * (is_excess & (clicks > 1))
        is_pager = _pager_steps(sources, targets, clicks, excess, self._nodes)
        is_excess &= ~is_pager
        affinities = np.log((clicks + 1) / (expected + 1))[is_excess]
        sections += _communities(sources[is_excess], targets[is_excess], affinities)
        # These come last, or a pager in the order of the names would go half unnoticed.
        sections += _adjacent(corpus, pages)
        self._use(sections)
        self.expected = np.where(is_pager, clicks, self._fit(clicks * ~is_pager))
        """The clicks that the layout predicts for each pair."""

    def peer_shares(self, pairs: Array, rows: Rows) -> Array:
        """The chance of each of `rows`, were a pair's target swapped for a page placed like it.

        Those are the pages of the smallest section that holds both ends. `rows` has the shape
        (pairs, n), as has the result.
        """
        pair, section = self._sections_of(self._sources[pairs])
        even = self._even_shares(section, self._targets[pairs][pair])
        smallest = section[np.lexsort((-even, pair))][run_starts(pair)]
        shares = self._even_shares(smallest.repeat(rows.shape[1]), rows.ravel())
        return shares.reshape(rows.shape) * (rows >= 0)

    def _use(self, sections: Sequence[Section]) -> None:
        kinds, shown_on, listed = zip(*sections, strict=True)
        numbers, sizes = np.arange(len(sections)), np.array(list(map(len, listed)))
        self._kinds = np.array(kinds)
        self._by_source = Ragged.grouped(
            np.concatenate(shown_on), numbers.repeat(list(map(len, shown_on))), self._nodes
        )
        self._listed = numbers.repeat(sizes) * self._nodes + np.concatenate(listed)
        # A page does not lead to itself.
        self._choices = np.maximum(sizes - ~np.isin(kinds, [Kind.LINKS, Kind.ADJACENT]), 1)

    def _sections_of(self, sources: Rows) -> tuple[Array, Array]:
        """Each section of each source, after the source's place in `sources`."""
        counts = self._by_source.lengths[sources]
        sections = self._by_source.values[spans(self._by_source.starts[sources], counts)]
        return np.arange(len(sources)).repeat(counts), sections.astype(np.int64)

    def _even_shares(self, sections: Array, targets: Rows) -> Array:
        is_listed = locate(self._listed, sections * self._nodes + targets)[1]
        shares: Array = is_listed / self._choices[sections]
        return shares

    def _fit(self, clicks: Array) -> Array:
        """The expected clicks, by EM.

        A section's distribution leaves the source out, or each click would explain itself.
        """
        totals = np.bincount(self._sources, clicks)[self._sources]
        pair, section = self._sections_of(self._sources)
        kind, even = self._kinds[section], self._even_shares(section, self._targets[pair])
        most = TUNING.layout_clicks_a_page
        damped = (clicks * most / np.maximum(totals, most))[pair]
        links, link = np.unique(section * self._nodes + self._targets[pair], return_inverse=True)
        page = np.unique(section * self._nodes + self._sources[pair], return_inverse=True)[1]
        # A page with three tags divides that kind's share among them.
        slot = pair * (kind.max() + 1) + kind
        part = 1 / np.bincount(slot)[slot]

        mix, taken = np.ones(kind.max() + 1), damped / np.bincount(pair)[pair]
        for _ in range(TUNING.layout_rounds):
            by_link = np.bincount(link, taken)
            # As in Witten-Bell smoothing, a section that has met many targets expects more.
            smoothing = 1 + np.bincount(links // self._nodes, np.minimum(by_link, 1))[section]
            elsewhere = np.bincount(section, taken)[section] - np.bincount(page, taken)[page]
            offered = part / np.bincount(pair, mix[kind] * part)[pair]
            chances = (by_link[link] - taken + smoothing * even) / (elsewhere + smoothing)
            chances *= mix[kind] * offered
            predicted: Array = np.bincount(pair, chances)
            taken = damped * chances / predicted[pair]
            mix = np.bincount(kind, taken) / (np.bincount(kind, damped * offered) + 1e-9) + 1e-4
        return predicted * totals


def _known_sections(corpus: Corpus, pages: Rows) -> Iterator[Section]:
    """The links in the text of each of `pages`, their tags, and all folders."""
    ranges = [tags.key_range(key) for key in groups.KEYS if key != tags.FOLDER]
    tagged: dict[int, list[int]] = defaultdict(list)
    for row in pages.tolist():
        if corpus.links and len(linked := corpus.links.outgoing[row]):
            yield Section(Kind.LINKS, np.array([row]), linked)
        reader, local = corpus.at(row)
        own = reader.segment.tags[local].tolist()
        grouping = [tag for tag in own if any(low <= tag <= high for low, high in ranges)]
        for tag in grouping[: TUNING.most_tags]:
            tagged[tag].append(row)
    for tag, rows in tagged.items():
        yield Section(Kind.TAG, np.array(rows), np.sort(corpus.rows_tagged(tag)))

    folders: dict[tuple[int, str], list[int]] = defaultdict(list)
    for row in np.flatnonzero(corpus.live).tolist():
        path = corpus.ids[row]
        if "/" not in path and corpus.urls:
            path = urlsplit(corpus.url_at(row) or "").path.strip("/")
        parts = path.split("/")[:-1]
        folders[Kind.FOLDER, "/".join(parts)].append(row)
        for depth in range(min(len(parts), TUNING.deepest_tree)):
            folders[Kind.TREE + depth, "/".join(parts[: depth + 1])].append(row)
    for (kind, _), rows in folders.items():
        if 1 < len(rows) < corpus.live_rows:
            yield Section(kind, np.array(rows), np.array(rows))


def _adjacent(corpus: Corpus, pages: Rows) -> Iterator[Section]:
    """The pages before and after each of `pages` by name, as in a generator's default order."""
    order = np.array(sorted(np.flatnonzero(corpus.live).tolist(), key=corpus.ids.__getitem__))
    for place in np.flatnonzero(np.isin(order, pages)).tolist():
        beside = order[[n for n in (place - 1, place + 1) if 0 <= n < len(order)]]
        yield Section(Kind.ADJACENT, order[[place]], np.sort(beside))


def _communities(sources: Rows, targets: Rows, weights: Array) -> Iterator[Section]:
    """Sections that only the log reveals, found by label propagation."""
    pages, ends = np.unique(np.append(sources, targets), return_inverse=True)
    others, weights = np.roll(ends, len(sources)), np.tile(weights, 2)
    labels, rng = np.arange(len(pages)), np.random.default_rng(0)
    for _ in range(TUNING.layout_rounds if len(pages) else 0):
        votes = csr_array((weights, (ends, labels[others])), shape=(len(pages), len(pages)))
        # If all moved at once, two pages would swap their labels for ever.
        labels = np.where(rng.random(len(pages)) < 0.5, votes.argmax(axis=1), labels)
    members = Ragged.grouped(labels, pages, len(pages))
    for label in np.flatnonzero(members.lengths >= TUNING.smallest_community).tolist():
        yield Section(Kind.COMMUNITY, members[label], members[label])


def _pager_steps(sources: Rows, targets: Rows, clicks: Array, excess: Array, nodes: int) -> Mask:
    """The pairs that lie along lines of pages, if the site has a pager.

    Two pages are in line if each is among the other's two strongest ties, counted both ways.
    Related pages form clusters, in which such lines stay short.
    """
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    ties, tie_of = np.unique(low * nodes + high, return_inverse=True)
    ends, strengths = np.array(np.divmod(ties, nodes)), np.bincount(tie_of, excess)
    shares = strengths / (np.bincount(sources, excess, nodes)[ends].sum(axis=0) + 3)
    order = np.lexsort((-np.tile(shares, 2), ends.ravel()))
    pages, ranks = ends.ravel()[order], np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - pages.searchsorted(pages)
    is_in_line = (ranks.reshape(2, -1).max(axis=0) < 2) & (strengths > 0)

    graph = csr_array((strengths[is_in_line], tuple(ends[:, is_in_line])), shape=(nodes, nodes))
    lines = connected_components(graph, directed=False)[1]
    is_long = np.bincount(lines)[lines[ends[0]]] >= TUNING.pager_length
    weights = np.minimum(strengths, 10) * is_in_line
    if weights[is_long].sum() <= TUNING.pager_share * weights.sum():
        return np.zeros(len(sources), bool)

    # A page's favourite is its strongest tie too, but stands out, and leads no further.
    leaving = np.bincount(sources, clicks)[sources]
    usual = np.median((excess / leaving)[(is_in_line & is_long)[tie_of] & (excess > 0)])
    is_strong = excess > 2 * usual * leaving + 5
    is_usual = (excess > 0) & (~is_strong | chained(sources, targets, is_strong))
    steps: Mask = (is_in_line & (np.bincount(tie_of, is_usual) > 0))[tie_of]
    return steps


def chained(sources: Rows, targets: Rows, among: Mask) -> Mask:
    """Mark the steps that are part of a walk over three pages or more, using only those `among`."""
    nodes = int(max(sources.max(), targets.max())) + 1
    arriving, leaving = (np.bincount(ends, among, nodes) for ends in (targets, sources))
    has_return = np.isin(targets * nodes + sources, (sources * nodes + targets)[among])
    found: Mask = among & (np.maximum(arriving[sources], leaving[targets]) > has_return)
    return found
