from dataclasses import replace

import numpy as np
import pytest

from clad_search import Document, Index
from clad_search.learn.tuning import TUNING, Setting
from clad_search.store.snapshot import Snapshot
from clad_search.util.hashing import stable_hash
from tests.planted import topic_of, topical_clicks, two_sided, vocabulary, write_folder, write_table
from tests.tuning import tune

NOTES = {
    "plants/roses.txt": "Pruning roses in the garden keeps the flowers healthy.",
    "plants/tulips.txt": "Tulips are flowers that brighten a spring garden.",
    "cars/engines.txt": "Engines burn petrol and need fresh oil.",
    "cars/tyres.txt": "Worn tyres grip wet roads badly.",
    "cars/brakes.txt": "Brakes stop the wheels on steep roads.",
    "cars/gears.txt": "Gears pass the power of engines to the wheels.",
    "loose.txt": "Flowers, flowers and a garden.",
}


@pytest.fixture
def notes(tmp_path):
    return Index.build(write_folder(tmp_path / "notes", NOTES), tmp_path / "index")


def build(tmp_path, documents):
    return Index.build(documents, tmp_path / "index", engine="vectors")


@pytest.fixture
def topics(tmp_path):
    documents = two_sided(144, 4, 4)
    return build(tmp_path, [replace(d, metadata={"topic": topic_of(d.id)}) for d in documents])


def test_near_neighbours_outvote_a_larger_class(cli, notes):
    found = cli("classify", "--text", "flowers for my garden", "--json").json
    assert (found["label"], found["key"]) == ("plants", "folder")
    assert found["probabilities"]["plants"] > 0.9
    assert sum(found["probabilities"].values()) == pytest.approx(1)
    voters = [neighbour["id"] for neighbour in found["neighbours"]]
    assert set(voters[:2]) == {"plants/roses.txt", "plants/tulips.txt"}
    assert "loose.txt" not in voters


def test_a_vote_is_the_lead_over_the_first_neighbour_left_out(cli, notes):
    text = "engines, wheels, roads and flowers"
    *voters, left_out = notes.like_text(text, k=4, paths=["*/*"])
    leads = np.array([hit.score - left_out.score for hit in voters])
    found = cli("classify", "--text", text, "-k", 3, "--json").json["neighbours"]
    assert [neighbour["id"] for neighbour in found] == [hit.id for hit in voters]
    assert [neighbour["vote"] for neighbour in found] == pytest.approx(leads / leads.sum())


def test_unrelated_documents_do_not_vote(cli, tmp_path):
    texts = {"a/1": "red apples", "a/2": "red pears", "b/3": "steel nails", "b/4": "steel pins"}
    build(tmp_path, [Document(id, text) for id, text in texts.items()])
    assert cli("classify", "--text", "red", "--json").json["probabilities"] == {
        "a": pytest.approx(1)
    }


def test_classifying_a_file(cli, notes, tmp_path):
    (tmp_path / "new.html").write_text("<p>Oil for engines</p>", "utf-16")
    lines = cli("classify", "--file", tmp_path / "new.html", "-k", 1).out.splitlines()
    assert lines[0].split() == ["cars", "100.0%"]
    assert "cars/engines.txt" in lines[-1]


def test_where_labels_come_from(cli, tmp_path):
    documents = [
        Document("a/1", "red apples", metadata={"label": "Fruit", "year": 2020}),
        Document("a/2", "green apples", metadata={"label": "fruit ", "year": 2020}),
        Document("b/3", "steel nails", metadata={"label": "tools", "year": 2021}),
    ]
    index = build(tmp_path, documents)

    def labels(*options):
        return list(
            cli("classify", "--text", "red apples", "--json", *options).json["probabilities"]
        )

    assert labels() == ["Fruit"]
    assert not index.train(labels="year").published
    assert labels() == ["2020"]
    assert labels("--labels", "folder") == ["a"]
    index.remove("a/1")
    assert labels("--labels", "label") == ["fruit"]


def test_equal_neighbours_share_the_vote(cli, tmp_path):
    build(tmp_path, [Document("a/1", "apples"), Document("b/1", "apples")])
    assert cli("classify", "--text", "apples", "--json").json["probabilities"] == {
        "a": 0.5,
        "b": 0.5,
    }


@pytest.mark.parametrize("algorithm", ["ranking", "xing"])
def test_training_improves_classification(cli, topics, algorithm):
    assert topics.train(labels="topic", algorithm=algorithm).published

    def chance_of_truth(*options):
        found = [
            cli("classify", "--text", d.text, "--json", *options)
            .json["probabilities"]
            .get(topic_of(d.id), 0)
            for d in two_sided(16, 4, 4, seed=1)
        ]
        return np.mean(found)

    assert chance_of_truth() > chance_of_truth("--baseline") + 0.05


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["classify"], 2, "either --text"),
        (["classify", "--text", "oil", "--file", "x.txt"], 2, "either --text"),
        (["classify", "--text", ""], 1, "no word that the index knows"),
        (["classify", "--text", "zebras"], 1, "no word that the index knows"),
        (
            ["classify", "--text", "oil", "--labels", "colour"],
            1,
            "'colour', and the index has none",
        ),
        (["classify", "--file", "absent.txt"], 1, "absent.txt"),
        (["terms", "the"], 1, "stop word"),
        (["terms", "zebras"], 1, "No document in the index has 'zebras'"),
        (["terms", "?"], 2, "no letters"),
    ],
)
def test_refusals_are_one_line(cli, notes, arguments, code, message):
    refused = cli(*arguments)
    assert (refused.code, refused.out, refused.err.count("\n")) == (code, "", 1)
    assert message in refused.err


@pytest.mark.parametrize("documents", [[], [Document("1", "apples"), Document("a/2", "apples")]])
def test_an_index_without_labels(cli, tmp_path, documents):
    build(tmp_path, [Document("first", "pears"), *documents])
    refused = cli("classify", "--text", "apples")
    assert refused.code == 1
    assert "--labels" in refused.err


def test_untrained_ties_are_words_not_stems(cli, tmp_path):
    texts = ["studies universities libraries", "engines batteries"] * 2
    index = build(tmp_path, [Document(str(n), text) for n, text in enumerate(texts)])
    tied = cli("terms", "Studying", "--json").json["terms"]
    assert {each["word"] for each in tied} == {"universities", "libraries"}
    assert len(cli("terms", "study", "-k", 1).out.splitlines()) == 1
    index.remove(["0", "2"])
    assert cli("terms", "study").code == 1


def test_figure_1_ties_the_words_with_the_least_a_ij(cli, topics):
    word = vocabulary(0)[0]
    untrained = cli("terms", word, "--json").json
    assert topics.train(labels="topic", algorithm="clad").published
    stored = Snapshot(topics.path).model.reordering
    own = stored.terms.searchsorted(stable_hash(word))
    least = [stored.terms[j] for j in stored.measure.A[own].argsort() if j != own][:40]
    words = [each["word"] for each in cli("terms", word, "--json").json["terms"]]
    assert list(map(stable_hash, words)) == least
    assert len(set(words) & set(vocabulary(0))) > 15  # Chance would give 5.
    assert cli("terms", word, "--json", "--baseline").json == untrained

    topics.add([Document("late", "novelty"), Document("later", "novelty")])
    assert "too rare or too new" in cli("terms", "novelty").err


def test_training_ties_a_word_to_its_topic(cli, topics, tmp_path, monkeypatch):
    # The simple fit has no weights for words.
    tune(monkeypatch, TUNING, settings=(Setting(1),))
    clicks = topical_clicks([topics.get(id) for id in topics], list(topics), each=12)
    assert topics.train(write_table(tmp_path / "log.csv", clicks), judged=True).published

    def of_its_topic(*options):
        lists = [cli("terms", word, "--json", *options).json["terms"] for word in vocabulary(0, 5)]
        return sum(each["word"] in vocabulary(0) for tied in lists for each in tied)

    assert of_its_topic() > 1.15 * of_its_topic("--baseline")


def test_searchable_labels_do_not_vote_for_themselves(tmp_path):
    documents = [
        Document("a", "Rain falls on the hills", metadata={"tags": "weather"}),
        Document("b", "Bread rises in the oven", metadata={"tags": "baking"}),
    ]
    index = Index.build(documents, tmp_path / "index", engine="vectors")
    (tmp_path / "new.md").write_text("---\ntags: [weather, weather, weather]\n---\nThe oven.")
    assert index.classify(file=tmp_path / "new.md", labels="tags").label == "baking"
