"""What must hold for any input. The examples are seeded, so every run tries the same ones."""

import csv
import gzip
import io
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clad_search import CladError, Document, Index
from clad_search.documents.files import read_file
from clad_search.documents.rows import Fields
from clad_search.documents.tables import read_table
from clad_search.errors import UnreadableError
from clad_search.evaluation.trec import read_qrels, read_queries
from tests.clicks.feeder import KEYS, Feeder


def examples(count):
    return settings(max_examples=count, derandomize=True, database=None, deadline=None)


def soup(pieces):
    """Text that is made of a format's own pieces reaches further than random letters do."""
    common = ["\n", "\n\n", " ", "  ", "\t", "tea", "é", "東", "0", "-1", "²", "9" * 20, '"', "\\"]
    piece = st.sampled_from([*pieces.split("¦"), *common])
    return st.lists(piece, min_size=1, max_size=25).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def saved(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def new_feeder(folder):
    return Feeder(Path(tempfile.mkdtemp(dir=folder)))


WAYS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "caption": st.sampled_from(["", "Exported in May, by Ann\n\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "pack": st.sampled_from([bytes, gzip.compress]),
    }
)


def written(rows, caption, encoding, pack, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return pack((caption + text.getvalue()).encode(encoding))


CELLS = st.text(' ,;|\t\n"aé東', max_size=12).map(lambda text: f"{text}.".strip())
PAIRS = st.permutations(list(KEYS)).map(lambda ids: ids[:2])
CLICKS = st.lists(st.tuples(PAIRS, st.integers(1, 999)), min_size=1, max_size=6)


def click_table(clicks):
    return [("source", "target", "count"), *((*pair, count) for pair, count in clicks)]


@examples(100)
@given(st.lists(CELLS, min_size=1, max_size=5), WAYS)
def test_a_table_of_documents_reads_the_same_however_it_is_written(folder, texts, way):
    path = saved(folder / "t.csv", written([("id", "text"), *enumerate(texts)], **way))
    assert list(read_table(path, Fields())) == [Document(str(n), t) for n, t in enumerate(texts)]


@examples(50)
@given(CLICKS, WAYS)
def test_judgements_read_the_same_however_they_are_written(folder, clicks, way):
    rows = [
        ("qid", "docno", "rel"),
        *((n, *row[1:]) for n, row in enumerate(click_table(clicks)[1:])),
    ]
    expected = {str(query): {id: grade} for query, id, grade in rows[1:]}
    assert read_qrels(saved(folder / "qrels", written(rows, **way))) == expected


@examples(30)
@given(CLICKS, WAYS)
def test_a_log_reads_the_same_however_it_is_written_and_counts_once(folder, clicks, way):
    feed, log = new_feeder(folder), written(click_table(clicks), **way)
    expected = [(KEYS[source], KEYS[target], count) for (source, target), count in clicks]
    assert feed(log) == (len(clicks), 0)
    assert feed.clicks() == expected
    assert feed(log) == (0, len(clicks))
    assert feed.clicks() == expected


HTML = (
    "<p>¦</p>¦<h1>¦</h1>¦<h2 id=a>¦<a href='¦'>¦</a>¦<table>¦<tr>¦<td colspan=¦>¦<ol start=¦<li>¦"
    "<pre>¦<nav>¦<main>¦<title>¦<!--¦-->¦&#¦;¦<meta charset=¦<img alt=¦<svg>¦</html>¦<?xml "
)
DOCUMENTS = {
    ".txt": "---\n¦+++\n¦Title: ¦From: ¦-\n¦begin 644 a\n¦end¦\x1b[1m¦\0",
    ".csv": 'a,b\n¦,¦;¦|¦sep=¦""',
    ".md": (
        "---\n¦+++\n¦;;;\n¦title: ¦tags: ¦a = ¦{¦}¦[¦]¦(¦)¦[[¦]]¦# ¦#a¦```¦%%¦|¦&a ¦*a¦<<: ¦"
        "!!set ¦!!binary ¦? ¦- ¦{% ¦ %}¦{{< ¦ >}}¦!!! a¦:::¦[^1]¦: ¦<h1>"
    ),
    ".html": HTML,
    ".rst": "====¦----¦.. ¦::¦note¦code¦_a: ¦:a: ¦`¦`_¦<a>¦|¦* ¦1. ¦+--+¦== ==¦list-table¦:ref:",
    ".adoc": "= ¦== ¦:a: ¦----¦|===¦|¦[¦]¦[[a]]¦<<¦>>¦* ¦. ¦link:¦{a}¦::¦////¦[source]¦cols=",
    ".org": "* ¦** ¦#+TITLE: ¦#+BEGIN_SRC¦#+END_SRC¦:PROPERTIES:¦:END:¦[[¦][¦]]¦|¦- ¦1. ¦:a:",
    ".tex": "\\section¦\\title¦\\begin{¦\\end{¦document}¦itemize}¦verbatim}¦\\item¦{¦}¦[¦]¦$¦%¦&",
    ".srt": "00:00:01,000 --> 00:00:02,000¦WEBVTT¦NOTE¦<i>¦Dialogue:¦,,,",
    ".rtf": "{¦}¦\\u¦\\uc¦\\'¦e9¦\\bin¦\\ansicpg¦\\f¦\\fonttbl¦\\fcharset¦\\par¦\\*¦\\fldinst",
    ".mbox": (
        "\nSubject: ¦\nDate: ¦1 May 2020 10:00 +¦\nContent-Type: ¦text/html¦multipart/mixed¦"
        "message/rfc822¦; charset=¦; boundary=b¦\n--b\n¦\nContent-Transfer-Encoding: base64¦"
        "=?utf-8?b?¦=?é?q?¦?=¦; format*=¦<p>"
    ),
}
OPENINGS = {".rtf": "{\\rtf1 ", ".mbox": "From a 10:00\nTo: b"}


@pytest.mark.parametrize("suffix", DOCUMENTS)
@examples(50)
@given(data=st.data())
def test_no_text_crashes_the_reader_of_a_document(folder, suffix, data):
    text = OPENINGS.get(suffix, "") + data.draw(soup(DOCUMENTS[suffix]))
    try:
        read_file(saved(folder / f"a{suffix}", text), "a")
    except UnreadableError as error:
        if error.__cause__:  # Any exception is reported as damage.
            raise


VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, -1, 1.5, 1e308, 10**30, "", "a", "b", "/a", "click", "ranking"]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("id"), inner),
    max_leaves=4,
)


def json_lines(**usual):
    """Records of a known format, with some values replaced by anything at all."""
    changes = st.dictionaries(st.sampled_from(list(usual)), VALUES, max_size=2)
    return st.lists(changes, min_size=1, max_size=3).map(
        lambda records: "".join(f"{json.dumps(usual | record)}\n" for record in records)
    )


LOGS = {
    "table": soup("a,b¦a¦b¦,¦;¦1.204¦2024-03-01¦13/13/13¦10:00¦/a¦http://[¦nan").map(
        "source,target,count,time,user\n".__add__
    ),
    "anything": soup("source¦target¦page¦a¦b¦,¦;¦|¦sep=¦{¦}¦[¦]¦:¦#Fields: ¦cs-uri-stem"),
    "access": soup(
        '1.2.3.4 - - [¦01/May/2024:10:00:00 +0000¦99/May/0000:99:00:00 +9999¦] "GET /a¦?q=%¦'
        ' HTTP/1.1" 200 5 "¦http://[¦https://x.example/b¦" "Mozilla"\n'
    ).map('1.2.3.4 - - [01/May/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "'.__add__),
    "impressions": json_lines(
        source="a", shown=["b", "c"], clicked=["b"], time=1, weight=1, user=1
    ),
    "metarank": json_lines(
        event="ranking", id="r", timestamp=1, items=[{"id": "b"}], fields=[], ranking="r", item="b"
    ),
    "ubi": json_lines(
        query_id="q",
        user_query="tea",
        query_response_hit_ids=["a"],
        action_name="click",
        event_attributes={"object": {"object_id": "a"}},
        timestamp=1,
    ),
}


@pytest.mark.parametrize("kind", LOGS)
@examples(30)
@given(data=st.data())
def test_any_log_is_refused_or_else_counts_once(folder, kind, data):
    feed, log = new_feeder(folder), data.draw(LOGS[kind])
    try:
        feed(log)
    except CladError:
        assert not list(feed.store.events())
        return
    once = list(feed.store.events())
    feed(log)
    assert list(feed.store.events()) == once


@examples(100)
@given(soup('id¦text¦qid,docno,rel\n¦id,text\n¦1 0 a 1¦,¦;¦sep=¦{"id": ¦, "text": ¦}¦[¦]'))
def test_any_table_is_read_or_refused(folder, text):
    for read in (read_qrels, read_queries, lambda path: list(read_table(path, Fields()))):
        with suppress(CladError):
            read(saved(folder / "t.csv", text))


@pytest.fixture(scope="module")
def index(folder):
    metadata = {"year": 2020, "date": "2024-03-01", "tags": ["sea"], "version": "3.10"}
    documents = [Document("a", "green tea", "Tea", metadata), Document("b", "tea pot")]
    return Index.build(documents, folder / "index", engine="vectors")


@examples(100)
@given(soup("AND¦ OR ¦NOT ¦-¦+¦(¦)¦*¦~¦^¦title:¦tags:¦year:¦:¦>¦“¦pot"))
def test_any_query_is_answered_or_refused(index, words):
    with suppress(CladError):
        index.search(words)


@pytest.mark.filterwarnings("ignore::UserWarning")
@examples(150)
@given(
    st.sampled_from(["year", "date", "tags", "version", "other", ""]),
    st.sampled_from(["=", "!=", "<", ">=", ""]),
    soup("=¦<¦,¦.¦*¦2024¦-13¦-02-30¦T25:00¦+99:00¦Z¦0001-01-01¦1e999¦nan¦May¦/"),
)
def test_any_filter_is_applied_or_refused(index, key, operator, value):
    with suppress(CladError):
        index.search("tea", where=f"{key}{operator}{value}")
