"""What a result says of itself: why it is there, and which of its sections matches."""

import csv
import json

import pytest

from clad_search import Document, HitSection, Index
from clad_search.ranking.model import untrained_model
from clad_search.ranking.query import document_query
from clad_search.ranking.ranker import Ranker
from clad_search.search.reasons import reasons
from tests.planted import write_folder

TREES = [
    Document("t/oak.md", "Acorns feed jays, 100 x 7 b.", "Oak", {"tags": ["wood"]}, ["elm.md"]),
    Document("t/elm.md", "Seeds feed finches, 100 x 7 b.", "Elm", {"tags": ["wood", "road"]}),
    Document("t/ash.md", "Keys feed finches and jays.", "Ash", {}, ["oak.md"]),
    Document("tax.md", "File form 100 b in April.", "Tax"),
]


@pytest.fixture
def index(tmp_path):
    return Index.build(TREES, tmp_path / "index", engine="vectors", jobs=1)


def test_an_aspect_with_no_phrase_is_called_by_its_name(index):
    corpus = index._current().catalog.corpus
    ranker, source = Ranker(corpus, untrained_model(corpus)), document_query(corpus, 0)
    parts = {"reading_level": 0.5, "length": 0.25}
    assert reasons(ranker, [source], 1, parts, []) == [("Reading level", 0.5), ("Its length", 0.25)]


def test_weighted_words_are_words_and_lowered_ones_are_the_sources_own(index):
    why = index.like("t/oak.md", explain=True)[0].explanation
    assert "jays" in dict(why.raised)
    assert all(word.isalpha() and len(word) > 2 for word, _ in why.raised)
    assert dict(why.lowered).keys() <= {"oak", "acorns", "feed", "jays", "wood"}


def test_reasons_say_what_is_shared_and_which_way_a_link_runs(index):
    corpus = index._current().catalog.corpus
    ranker = Ranker(corpus, untrained_model(corpus))
    ranker.model.aspects["metadata"] = {"keys": ["tags", "folder"]}
    parts = {"terms": 0.25, "similarity": 0.25, "links": 0.3, "metadata": 0.2, "my_own": -0.1}
    parts |= {"length": 0.001, "prior": 0.002}

    def of(id):
        source = document_query(corpus, corpus.row_of("t/oak.md"))
        return reasons(ranker, [source], corpus.row_of(id), parts, ["feed"])

    assert of("t/elm.md") == [
        ("Words in common: feed", 0.5),
        ("The source links to it", 0.3),
        ("Same folder: t; same tags: wood", 0.2),
        ("My own", -0.1),
        ("Smaller reasons", pytest.approx(0.003)),
    ]
    assert of("t/ash.md")[1:3] == [("It links to the source", 0.3), ("Same folder: t", 0.2)]


BIKE = f"""# Bike care

Ride often.

## Tyres

{"Pump them up before a long day. " * 2000}

## Chain & cogs

Oil each roller, then wipe off what is left.
"""


def test_a_result_names_its_best_section_and_quotes_it(cli, tmp_path):
    files = {"bike.md": BIKE, "oil.txt": "Oil a roller and wipe it."}
    cli("index", write_folder(tmp_path / "docs", files), "--engine", "vectors")
    index, chain = Index.open(tmp_path / "index"), HitSection("Chain & cogs", "chain--cogs")
    for asked in ({"words": "roller"}, {"like": "oil.txt"}, {"words": "oil", "text": "wipe"}):
        assert index.query(**asked, only="bike.md")[0].section == chain
        (hit,) = index.query(**asked, only="bike.md", snippets=True)
        assert hit.snippet == "Oil each roller, then wipe off what is left."
    assert index.search("ride")[0].section is index.like("bike.md")[0].section is None

    as_json = {"title": chain.title, "anchor": chain.anchor}
    assert "Section: Chain & cogs  [#chain--cogs]" in cli("query", "--like", "oil.txt").out
    assert cli("query", "--like", "oil.txt", "--json").json["results"][0]["section"] == as_json
    written = {f: cli("export", "--format", f, "--out", "-").out for f in ("json", "csv")}
    assert json.loads(written["json"])["oil.txt"][0]["section"] == as_json
    rows = csv.DictReader(written["csv"].splitlines())
    assert [(row["section"], row["anchor"]) for row in rows] == [
        ("", ""),
        (chain.title, chain.anchor),
    ]
