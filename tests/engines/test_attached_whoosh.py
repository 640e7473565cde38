"""Every index here is made by Whoosh alone, as an application would make it."""

import os
import shutil
import sys
from datetime import datetime
from importlib import import_module

import pytest
from whoosh import analysis, fields, qparser
from whoosh.filedb.filestore import FileStorage
from whoosh.index import create_in

from clad_search import CladError, Index
from clad_search.plugin import attach_whoosh, rerank_whoosh
from tests.engines.support import contents
from tests.planted import topical_clicks, topical_share, two_sided, write_table

NOTES = {
    "oak": "Oak trees growing in the old forest, with acorns falling",
    "elm": "Elm trees growing beside the forest path",
    "ash": "Ash trees and their falling leaves in a forest",
    "tea": "Brewing green tea at the café generously",
    "pie": "Baking apple pies generously at the café",
}
FIELDS = {"id_field": "path", "text_fields": "body"}


def application(folder, notes=NOTES, body=None, path=None, **more):
    folder.mkdir()
    schema = fields.Schema(
        path=path or fields.ID(stored=True, unique=True),
        body=body or fields.TEXT(stored=True),
        status=fields.ID(stored=True),
        **more,
    )
    index = create_in(str(folder), schema)
    put(index, notes)
    return index


def put(index, notes, status="public", **more):
    writer = index.writer()
    for id, text in notes.items():
        writer.update_document(path=id, body=text, status=status, **more)
    writer.commit(merge=False)


def ids(hits):
    return sorted(hit.id for hit in hits)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "theirs"


@pytest.fixture
def attach(folder, tmp_path):
    return lambda **options: attach_whoosh(folder, tmp_path / "index", **FIELDS | options)


def test_training_improves_results_and_changes_no_byte_of_their_index(cli, folder, tmp_path):
    documents = two_sided()
    application(folder, {document.id: document.text for document in documents}, fields.TEXT())
    (folder / "MAIN_WRITELOCK").unlink()
    before = contents(folder), folder.stat().st_mtime_ns
    built = cli("index", "--from-whoosh", folder, "--id-field", "path", "--text-field", "body")
    assert built.code == 0, built.err
    index, names = Index.open(tmp_path / "index"), [document.id for document in documents]
    unseen = names[200:215]
    untrained = topical_share(index, unseen)
    report = index.train(
        write_table(tmp_path / "c.csv", topical_clicks(documents, names[:200])), judged=True
    )
    assert report.published
    assert topical_share(index, unseen) > untrained + 0.3
    assert "nothing changed" in cli("index").out
    assert index.check() == []
    assert (contents(folder), folder.stat().st_mtime_ns) == before


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (fields.TEXT(stored=True), NOTES["elm"]),
        (fields.TEXT(vector=True), "elm trees growing beside forest path"),
        (fields.TEXT(), "elm trees growing beside forest path"),
        (fields.TEXT(phrase=False), "beside elm forest growing path trees"),
        (fields.TEXT(analysis.StemmingAnalyzer()), "elm tree grow besid forest path"),
    ],
    ids=["stored", "vectors", "postings", "no positions", "stems"],
)
@pytest.mark.parametrize("path", [None, fields.ID(unique=True)], ids=["stored id", "indexed id"])
def test_text_comes_from_whatever_was_kept(folder, attach, body, text, path):
    theirs = application(folder, NOTES | {"elm": "An earlier draft"}, body, path)
    put(theirs, {"elm": NOTES["elm"]})
    index = attach()
    assert len(index) == 5
    assert index.get("elm").text == text
    assert ids(index.like("oak", 2)) == ["ash", "elm"]
    assert ids(index.search("generously")) == ["pie", "tea"]
    assert ids(index.search('"growing beside" OR café -brewing')) == ["elm", "pie"]
    assert ids(index.search("growing* AND the AND acorn*")) == ["oak"]
    assert index.search("draft") == []


def test_later_changes_are_followed(cli, folder, attach):
    theirs = application(folder)
    index = attach()
    assert "elm" in ids(index.like("oak"))
    theirs.delete_by_term("path", "elm")
    put(theirs, {"fir": "Fir trees in the forest", "pie": "Cherry pies"})
    assert not {"elm", "fir"} & set(ids(index.like("oak")))
    report = cli("index", "--json").json
    assert [report[name] for name in ("added", "updated", "removed")] == [1, 1, 1]
    assert "fir" in ids(index.like("oak"))
    assert index.check() == []


@pytest.mark.parametrize(
    "filter", ["status:public", "NOT status:draft", "status:(new OR public) path:*"]
)
def test_the_filter_holds_at_once_and_when_nothing_passes(folder, attach, filter):
    theirs = application(folder)
    put(theirs, {"elm": NOTES["elm"]}, "draft")
    index = attach(filter=filter)
    assert "elm" not in index
    put(theirs, {"ash": NOTES["ash"]}, "draft")
    assert ids(index.search("forest")) == ["oak"]
    assert "ash" not in ids(index.like("oak"))
    put(theirs, NOTES, "draft")
    assert index.search("forest") == index.like("oak") == []


@pytest.mark.parametrize(
    "filter",
    [
        "state:public",
        "NOT state:draft",
        "",
        "C++",
        "NOT status: draft",
        "NOT draft",
        "status:public AND year:soon",
    ],
)
def test_a_filter_that_whoosh_would_misread_is_refused(folder, attach, filter):
    application(folder, year=fields.NUMERIC())
    with pytest.raises(CladError, match="cannot apply all of the filter"):
        attach(filter=filter)


def test_stored_fields_become_metadata(folder, attach):
    theirs = application(
        folder,
        title=fields.TEXT(stored=True),
        tags=fields.KEYWORD(stored=True, commas=True),
        day=fields.DATETIME(stored=True),
        thing=fields.STORED,
    )
    more = {"title": "Firs", "tags": "tall, ever green", "day": datetime(2020, 1, 2)}
    put(theirs, {"fir": "Trees of the forest"}, thing=object(), **more)
    index = attach(title_field="title")
    assert index.get("fir").metadata == {
        "status": "public",
        "tags": ["tall", "ever green"],
        "day": "2020-01-02T00:00:00",
    }
    assert [hit.title for hit in index.like("oak", where={"tags": "ever green"})] == ["Firs"]
    assert ids(index.search("title:firs")) == ["fir"]


def test_an_id_written_twice_in_a_commit_counts_once(folder, attach):
    writer = application(folder).writer()
    for text in ("First forest", "Second forest"):
        writer.update_document(path="fir", body=text)
    writer.add_document(body="A forest with no id")
    writer.commit()
    index = attach()
    assert index.get("fir").text == "Second forest"
    assert ids(index.search("forest")) == ["ash", "elm", "fir", "oak"]


def test_numbers_serve_as_ids(folder, attach):
    application(folder, dict(enumerate(NOTES.values())), path=fields.NUMERIC(unique=True))
    assert ids(attach().like("0", 2)) == ["1", "2"]


def test_opening_during_a_commit_is_tried_again(folder, attach, monkeypatch):
    application(folder)
    failures, open_index = [FileNotFoundError()] * 2, FileStorage.open_index

    def flaky(*arguments):
        if failures:
            raise failures.pop()
        return open_index(*arguments)

    monkeypatch.setattr(FileStorage, "open_index", flaky)
    assert len(attach()) == 5


def test_mistakes_get_one_line_and_leave_nothing(cli, folder, tmp_path):
    application(folder)
    named = ["--id-field", "path", "--text-field", "body"]
    before = contents(folder)
    for arguments, advice in [
        ([folder], "--id-field path"),
        ([folder, *named[:3], "bodi"], "Choose from: body, path, status"),
        ([tmp_path / "nowhere", *named], "no Whoosh index"),
        ([folder, *named, "--name", "OTHER"], "these Whoosh indexes: MAIN"),
        ([folder, *named, "--index", folder / "clad"], "Nothing may be written"),
    ]:
        outcome = cli("index", "--from-whoosh", *arguments)
        assert outcome.code
        assert advice in outcome.err
        assert outcome.err.count("\n") == 1
    assert contents(folder) == before
    assert not (tmp_path / "index").exists()
    next(folder.glob("*.seg")).write_bytes(b"cut")
    assert "Cannot read the Whoosh index" in cli("index", "--from-whoosh", folder, *named).err


@pytest.mark.parametrize("place", ["schema", "stored field"])
def test_a_pickle_that_would_run_code_is_refused(folder, attach, tmp_path, place):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    theirs = application(folder, extra=fields.STORED)
    index = attach()
    writer = theirs.writer()
    if place == "schema":
        writer.schema["extra"].planted = MakesFolder()
    writer.add_document(path="yew", body="trees", extra=place == "schema" or MakesFolder())
    writer.commit(merge=False)
    for use in (lambda: index.search("trees"), index.update):
        with pytest.raises(CladError, match="mkdir, which could run code"):
            use()
    assert not (tmp_path / "made").exists()


def test_the_applications_own_code_is_used_unless_it_came_with_an_index(
    folder, attach, tmp_path, monkeypatch
):
    (code := tmp_path / "code").mkdir()
    (code / "tree_words.py").write_text(
        "from whoosh.analysis import LowercaseFilter\n"
        "class Lower(LowercaseFilter): pass\n"
        "def stem(word): return word.removesuffix('s')\n"
    )
    monkeypatch.syspath_prepend(code)
    own = import_module("tree_words")
    analyzer = analysis.RegexTokenizer() | own.Lower() | analysis.StemFilter(own.stem)
    application(folder, body=fields.TEXT(analyzer, stored=True))
    del sys.modules["tree_words"]
    (code / "clad-index.json").touch()
    with pytest.raises(CladError, match=r"tree_words\.Lower, which"):
        attach()
    assert "tree_words" not in sys.modules
    (code / "clad-index.json").unlink()
    with pytest.raises(CladError, match=r"tree_words\.stem, which .* add tree_words to"):
        attach()
    monkeypatch.setenv("CLAD_SEARCH_TRUSTED_MODULES", "tree_words")
    assert ids(attach().search("acorn")) == ["oak"]


def test_a_restore_attaches_nothing_new(folder, attach, tmp_path):
    application(folder)
    index = attach()
    index.backup(tmp_path / "backup")
    assert Index.restore(tmp_path / "backup", index.path).info()["engine"] == "from-whoosh"
    other = Index.restore(tmp_path / "backup", tmp_path / "other")
    shutil.rmtree(folder)
    other.update()
    assert (ids(other.search("acorns")), other.check()) == (["oak"], [])


def test_whoosh_results_come_back_as_its_own_hits(folder, attach):
    theirs = application(folder)
    index = attach()
    put(theirs, {"new": "Oak trees growing in the old forest"})
    with theirs.searcher() as searcher:
        results = searcher.search(qparser.QueryParser("body", theirs.schema).parse("forest OR tea"))
        assert results[0]["path"] == "tea"
        hits = rerank_whoosh(index, results, id_field="path", text_field="body", like="oak")
        assert [hits[0]["path"], hits[-1]["path"], len(hits)] == ["new", "tea", 4]
        assert "forest</b>" in hits[0].highlights("body")
        assert rerank_whoosh(index, results, id_field="path", like="oak")[-1]["path"] == "new"
