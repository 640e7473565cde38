import math
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

from clad_search import Document, Index
from clad_search.clicks.events import stored_events
from clad_search.clicks.position import DEFAULT_EXAMINATION
from clad_search.clicks.tallies import click_graph
from clad_search.errors import CladError, UsageError
from clad_search.learn.metrics import ndcg
from clad_search.progress import SILENT
from clad_search.store.models import publish
from clad_search.store.transaction import transaction
from clad_search.training.data import read_clicks
from clad_search.training.learners import starting_model
from tests.planted import topic_of, topical_clicks, vocabulary, write_jsonl, write_table


def means(section, metric="ndcg@10"):
    return {name: result.metrics[metric].mean for name, result in section.results.items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_log_is_scored_as_the_index_ranks_and_is_not_stored(
    trained, documents, evaluate, tmp_path
):
    sources = [document.id for document in documents[160:]]
    known = {(t, s) for s, t, _ in topical_clicks(documents, [d.id for d in documents[:160]])}
    clicks = [row for row in topical_clicks(documents, sources, seed=1) if row[:2] not in known]
    before = contents(trained.path)
    report = evaluate(trained, write_table(tmp_path / "later.csv", [*clicks, ("gone", "lost", 1)]))
    assert contents(trained.path) == before
    (section,) = report.sections
    assert (section.name, section.sources) == ("Judged pairs from new documents", 80)
    assert (report.warnings, report.logs.used) == ((), len(clicks))
    gains = {s: {t: math.log2(1 + n) for own, t, n in clicks if own == s} for s in sources}
    for name, baseline in (("untrained", True), ("trained", False)):
        lists = {s: [hit.id for hit in trained.like(s, baseline=baseline)] for s in sources}
        expected = np.mean([ndcg(lists[source], gains[source]) for source in sources])
        assert means(section)[name] == pytest.approx(expected)
        assert section.results[name].distinct == len(set().union(*lists.values()))
    assert section.results["trained"].metrics["ndcg@10"].gain.low > 0
    assert section.results["popularity"].distinct <= 11


def test_a_log_that_was_trained_on_gets_a_warning_and_no_credit_for_popularity(trained, evaluate):
    report = evaluate(trained, trained.path.parent / "clicks.csv")
    (warning,) = report.warnings
    assert "100.0%" in warning and "seems to have been fed" in warning
    assert [section.name for section in report.sections] == ["Judged pairs from known documents"]
    assert "popularity" not in report.sections[0].results


def test_later_clicks_of_known_sources_are_kept_apart(trained, documents, evaluate, tmp_path):
    clicks = topical_clicks(documents, [document.id for document in documents], seed=2)
    report = evaluate(trained, write_table(tmp_path / "later.csv", clicks))
    assert [section.sources for section in report.sections] == [160, 80]
    assert "That is fair if" in report.warnings[-1]


def test_stored_clicks_earn_a_model_nothing_by_being_remembered(documents, evaluate, tmp_path):
    """The clicks are random, so only memory can predict them."""
    index = Index.build(documents, tmp_path / "index", engine="vectors")
    ids, rng = [document.id for document in documents], random.Random(0)
    log = write_table(tmp_path / "log.csv", [(s, t, 9) for s in ids for t in rng.sample(ids, 3)])
    index.feed(log, judged=True)
    with transaction(index.path, "train", SILENT.note) as store:
        clicks = read_clicks(store.corpus(), lambda: stored_events(index.path))
        model = starting_model(store.corpus(), None, ())
        is_history = np.array([name.startswith("history.") for name in model.features])
        weights = replace(model.documents, aspects=model.documents.aspects * (1 + 50 * is_history))
        graph = click_graph(clicks, DEFAULT_EXAMINATION)
        publish(store, replace(model, documents=weights, graph=graph), "ranking", {})
    assert means(evaluate(index, log).sections[0])["trained"] > 0.9
    (section,) = evaluate(index).sections
    assert max(means(section).values()) < 0.1


def test_stored_clicks_are_scored_on_the_sources_that_training_held_out(trained, evaluate):
    (section,) = evaluate(trained).sections
    gate = trained.models()[0].figures["nDCG@10 of judged pairs, new sources"]
    assert section.sources == gate["cases"]
    assert means(section)["untrained"] == pytest.approx(gate["untrained"])
    assert means(section)["trained"] == pytest.approx(gate["candidate"])


def labelled(documents):
    return [replace(d, metadata={"topic": topic_of(d.id)}) for d in documents]


def test_labels_that_were_learned_are_scored_on_held_out_documents(documents, evaluate, tmp_path):
    index = Index.build(labelled(documents), tmp_path / "index", engine="vectors")
    assert evaluate(index, labels="topic").sections[0].sources == 240
    (gate,) = index.train(labels="topic").comparisons
    for report in (evaluate(index, labels="topic"), evaluate(index)):
        (section,) = report.sections
        assert section.sources == gate.cases < 80
        assert means(section)["trained"] > means(section)["untrained"] + 0.2


def test_a_model_may_not_read_the_labels_that_it_is_scored_by(documents, evaluate, tmp_path):
    """Readers keep to groups that only the metadata shows."""
    rng = random.Random(0)
    groups = {document.id: rng.randrange(8) for document in documents}
    grouped = [replace(d, metadata={"group": f"g{groups[d.id]}"}) for d in documents]
    index = Index.build(grouped, tmp_path / "index", engine="vectors")
    mates = {s: [t for t in groups if groups[t] == groups[s] and t != s] for s in groups}
    clicks = [(s, t, 1) for s in list(groups)[:120] for t in rng.sample(mates[s], 3)]
    assert index.train(
        write_table(tmp_path / "log.csv", clicks), judged=True, without=["neighbours"]
    ).published
    served = [groups[hit.id] == groups[s] for s in list(groups)[120:] for hit in index.like(s)]
    assert np.mean(served) > 0.7
    report = evaluate(index, labels="group")
    assert means(report.sections[0])["trained"] < 0.45
    assert "The model was not allowed to read 'group'." in report.notes


def test_clicks_that_only_follow_position_favour_no_ranking(trained, documents, evaluate, tmp_path):
    """Readers look at rank r one time in r, and click at random in the untrained ranking's list."""
    rng, rows = random.Random(0), []
    for document in documents[160:]:
        shown = [hit.id for hit in trained.like(document.id, baseline=True)]
        for _ in range(12):
            clicked = [id for rank, id in enumerate(shown, 1) if rng.random() < 0.4 / rank]
            rows.append({"source": document.id, "shown": shown, "clicked": clicked})
    for part in (rows, rows[::12]):
        (section,) = evaluate(trained, write_jsonl(tmp_path / "shown.jsonl", part)).sections
        figure = section.results["untrained"].metrics["triplet_accuracy"]
        assert figure.low < 0.5 < figure.high < 0.7  # Uncorrected, it is 0.73.


def test_impressions_reward_the_order_that_readers_want(trained, documents, evaluate, tmp_path):
    rng, rows = random.Random(0), []
    for source in [document.id for document in documents[160:]] * 10:
        shown = [hit.id for hit in trained.like(source, baseline=True)]
        liked = [0.8 if topic_of(id) == topic_of(source) else 0.05 for id in shown]
        clicked = [id for at, id in enumerate(shown) if rng.random() < liked[at] / (at + 1)]
        rows.append({"source": source, "shown": shown, "clicked": clicked})
    (section,) = evaluate(trained, write_jsonl(tmp_path / "shown.jsonl", rows)).sections
    figures = {name: r.metrics["triplet_accuracy"] for name, r in section.results.items()}
    assert figures["trained"].low > 0.55 > figures["popularity"].mean


def test_triplets_are_scored_as_given(evaluate, tmp_path):
    texts = {"a": "red fox den", "b": "red fox cub", "c": "blue whale", "d": "blue sea"}
    index = Index.build([Document(*item) for item in texts.items()], tmp_path / "index")
    rows = [("a", "b", "c"), ("a", "b", "d"), ("a", "c", "b"), ("c", "d", "a")]
    log = write_table(tmp_path / "triplets.csv", rows, ("source", "closer", "farther"))
    (section,) = evaluate(index, log).sections
    assert section.name == "Triplets from documents"
    assert means(section, "triplet_accuracy") == {"untrained": pytest.approx((2 / 3 + 1) / 2)}


def test_logged_queries_rank_only_what_they_match(trained, evaluate, tmp_path):
    word = vocabulary(0)[0]
    shown = [hit.id for hit in trained.search(word, baseline=True)]
    log = write_jsonl(
        tmp_path / "log.jsonl", [{"query": word, "shown": shown, "clicked": shown[:1]}]
    )
    report = evaluate(trained, log)
    assert means(report.sections[0], "mrr@10")["untrained"] == 1
    assert {topic_of(id) for lists in report.runs.values() for id in lists[word]} == {"t0"}


def test_removed_documents_are_in_no_list(trained, documents, evaluate, tmp_path):
    index = Index.open(shutil.copytree(trained.path, tmp_path / "index"))
    gone = {document.id for document in documents[:20]}
    index.remove(gone)
    for lists in evaluate(index).runs.values():
        assert not gone & set(lists).union(*lists.values())


def test_a_sample_is_fixed_and_is_noted(trained, evaluate):
    first, second = evaluate(trained, sample=7), evaluate(trained, sample=7)
    assert first == second and first.sections[0].sources == 7
    assert any("sample of 7" in note for note in first.notes)


def test_nothing_to_score_by_is_one_clear_error(evaluate, tmp_path):
    notes = [Document(id, "red fox", metadata={"serial": id}) for id in "abc"]
    index = Index.build(notes, tmp_path / "index", engine="vectors")
    unclicked = write_jsonl(
        tmp_path / "log.jsonl", [{"source": "a", "shown": ["b"], "clicked": []}]
    )
    for logs, options, error, message in [
        ([], {}, CladError, "no clicks or links"),
        ([unclicked], {}, CladError, "Nothing in the log was clicked"),
        ([], {"labels": "serial"}, CladError, "No document shares"),
        ([], {"labels": "colour"}, CladError, "at least two"),
        ([unclicked], {"labels": "serial"}, UsageError, "one thing at a time"),
        ([], {"queries": "words.tsv"}, UsageError, "--qrels"),
        ([], {"base_url": "/docs"}, UsageError, "--base-url"),
    ]:
        with pytest.raises(error, match=message):
            evaluate(index, *logs, **options)
