"""A test set from each kind of evidence, made so that no ranking has seen the judgements."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clad_search.clicks.events import stored_events
from clad_search.clicks.evidence import HALF_LIFE_DAYS, PAIR, Evidence
from clad_search.clicks.ingest import FeedOptions, scratch_store
from clad_search.clicks.position import examination
from clad_search.clicks.tallies import click_graph
from clad_search.corpus.corpus import Corpus
from clad_search.corpus.labels import without_label_words
from clad_search.corpus.links import Links
from clad_search.errors import CladError
from clad_search.evaluation.qrels import qrels_queries
from clad_search.evaluation.queries import Dataset, label_queries, logged_queries
from clad_search.progress import Progress
from clad_search.ranking.model import Model
from clad_search.ranking.query import is_query
from clad_search.records import Event
from clad_search.reports import FeedReport
from clad_search.store.snapshot import Snapshot
from clad_search.training.data import (
    UNLABELLED,
    Split,
    TrainingData,
    read_clicks,
    read_labels,
    split_data,
)
from clad_search.training.traffic import without_layout
from clad_search.util.hashing import extend_hash
from clad_search.util.types import Array

_LIKELY_FED = 0.5
"""Rows of two tables can be equal by chance, but seldom most of them."""


def stored_dataset(snapshot: Snapshot) -> Dataset:
    """What training holds out, scored with the model as it was checked."""
    corpus, key = snapshot.corpus, snapshot.manifest.settings.labels
    evidence = without_layout(corpus, stored := _stored(snapshot, ()))
    data = TrainingData(corpus, evidence, np.full(corpus.rows, UNLABELLED))
    split, examined = split_data(data), data.examined
    sections = logged_queries(corpus, split.new, examined, lambda _: "held-out")
    if sections:
        note = (
            "Only sources that training holds out are scored, with all their clicks forgotten. "
            "What a page's own clicks add shows in `train`, or on a later log."
        )
        seen = split.seen.without_documents(split.held_keys)
        return Dataset(sections, seen, _as_checked(snapshot, data, split), notes=[note])
    if key:
        return labels_dataset(snapshot, key)
    if corpus.links:
        sections = logged_queries(corpus, _links(corpus, corpus.links), examined, lambda _: "")
        note = "With no clicks to score by, links stand in, and no ranking may read them."
        return Dataset(sections, evidence, snapshot.model, hides_links=True, notes=[note])
    lack = "too few clicks beyond its layout to hold any out" if stored else "no clicks or links"
    raise CladError(f"The index has {lack}. Give a click log, --labels or --qrels.")


def labels_dataset(snapshot: Snapshot, key: str) -> Dataset:
    corpus, evidence, model = snapshot.corpus, _stored(snapshot, ()), snapshot.model
    data = TrainingData(without_label_words(corpus, key), evidence, read_labels(corpus, key))
    name, sources, notes = "Labels of documents", corpus.keys[corpus.live], []
    # Models of earlier releases do not record their labels, but the index does.
    if model and (model.labels or snapshot.manifest.settings.labels):
        split = split_data(data)
        name, model = "Labels of held-out documents", _as_checked(snapshot, data, split)
        sources = split.held_keys[~is_query(split.held_keys)]
        notes.append("The model learned from labels, so only held-out documents are scored.")
    if not (test_queries := label_queries(data, sources)):
        which = "held-out document" if notes else "document"
        raise CladError(f"No {which} shares its {key!r} with another. Name another key.")
    if model and model.blind_to(key).aspects != model.aspects:
        notes.append(f"The model was not allowed to read {key!r}.")
    return Dataset({name: test_queries}, evidence, model, hidden_key=key, notes=notes)


def qrels_dataset(snapshot: Snapshot, qrels: Path, queries: Path | None) -> Dataset:
    test_queries, notes = qrels_queries(snapshot, qrels, queries)
    name = f"Judgements for {'queries' if queries else 'documents'}"
    dataset = Dataset({name: test_queries}, _stored(snapshot, ()), snapshot.model, notes=notes)
    judged = [rows[rows >= 0] for rows in (query.qrels().rows for query in test_queries)]
    sources = np.repeat([query.key for query in test_queries], [len(rows) for rows in judged])
    ends = sources, snapshot.corpus.keys[np.concatenate(judged)]
    if share := sum(_remembered_share(snapshot, *ends, reversed_only=way) for way in (False, True)):
        dataset.warnings.append(
            f"The model remembers clicks for {share:.1%} of the relevant pairs, one way or the "
            "other. If the judgements were made from those, the trained figures are too high."
        )
    return dataset


def log_dataset(
    snapshot: Snapshot, logs: Sequence[str | Path], options: FeedOptions, progress: Progress
) -> tuple[Dataset, FeedReport]:
    corpus = snapshot.corpus
    with scratch_store(snapshot, logs, options, progress) as (store, read):
        asked, fingerprints = (
            read_clicks(corpus, store.events),
            Counter(map(_fingerprint, store.events())),
        )
    fed = (
        fingerprints & Counter(map(_fingerprint, stored_events(snapshot.folder)))
    ).total() / fingerprints.total()
    known = _stored(snapshot, fingerprints.elements())
    remembered = set(snapshot.model.graph.pairs()[0].tolist() if snapshot.model else ())

    def describe(key: int) -> str:
        return "" if not remembered else "known" if key in remembered else "new"

    beyond_layout = without_layout(corpus, asked)
    sections = logged_queries(corpus, beyond_layout, examination(asked.views), describe)
    if not sections and not len(asked.traffic):
        raise CladError("Nothing in the log was clicked, so it cannot score a ranking.")
    dataset = Dataset(sections, known, snapshot.model)
    traffic, left = (int(each.traffic["count"].sum()) for each in (asked, beyond_layout))
    if left < traffic:
        dataset.notes.append(
            f"{traffic - left:,} of {traffic:,} clicks cannot be told from the site's layout, and "
            "are not scored. If the pairs are people's judgements, give --judged."
        )
    chosen = asked.judged, asked.traffic, asked.triplets, asked.views[asked.views["clicked"]]
    ends = [np.concatenate([table[end] for table in chosen]) for end in ("source", "target")]
    if share := _remembered_share(snapshot, *ends, reversed_only=True):
        dataset.warnings.append(
            f"{share:.1%} of the log's pairs are trained pairs reversed. A pair gives its "
            "reverse away, so the trained figures may be too high, even for new sources."
        )
    if share := _remembered_share(snapshot, *ends):
        overlap = f"The model remembers {share:.1%} of the log's clicked pairs"
        dataset.warnings.append(
            f"{overlap}, and {fed:.0%} of its events equal stored ones, so it seems to have been "
            "fed. If the model was trained on it, the trained figures are too high. Evaluate on a "
            "later log, or on none."
            if fed >= _LIKELY_FED
            else f"{overlap}. That is fair if readers chose them again, but if it was trained on "
            "some of these very clicks, its figures for known sources are too high."
        )
    return dataset, read


def _stored(snapshot: Snapshot, left_out: Iterable[int]) -> Evidence:
    """The index's clicks as training reads them, less the events with these fingerprints."""
    fingerprints = Counter(left_out)

    def events() -> Iterator[Event]:
        left = fingerprints.copy()
        for event in stored_events(snapshot.folder):
            if left and left[fingerprint := _fingerprint(event)] > 0:
                left[fingerprint] -= 1
            else:
                yield event

    return read_clicks(snapshot.corpus, events).faded(HALF_LIFE_DAYS)


def _fingerprint(event: Event) -> int:
    """An event's hash leaves out the visitor, whom each store hashes with its own salt."""
    return hash(event._replace(visitor=None, judged=False))


def _as_checked(snapshot: Snapshot, data: TrainingData, split: Split) -> Model | None:
    if snapshot.model is None:
        return None
    model = snapshot.model.as_checked(click_graph(split.seen, data.examined))
    return replace(model, graph=model.graph.without(split.held_keys))


def _links(corpus: Corpus, links: Links) -> Evidence:
    pairs = np.ones(len(links.outgoing.values), PAIR)
    pairs["source"] = corpus.keys[links.outgoing.row_ids]
    pairs["target"] = corpus.keys[links.outgoing.values]
    return Evidence(links=pairs)


def _remembered_share(
    snapshot: Snapshot, sources: Array, targets: Array, *, reversed_only: bool = False
) -> float:
    """The share of the distinct pairs that the model has, or has only the other way round."""
    if snapshot.model is None or not len(sources):
        return 0.0
    pairs, ends = np.unique(extend_hash(sources, targets)), snapshot.model.graph.pairs()
    is_known = np.isin(pairs, extend_hash(*ends))
    if reversed_only:
        is_known = np.isin(pairs, extend_hash(*ends[::-1])) & ~is_known
    return float(is_known.mean())
