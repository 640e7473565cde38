"""Our files against Whoosh's own writer and reader, and what is particular to this engine."""

import math
import os
import pickle
import random
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from types import SimpleNamespace

import pytest

from clad_search.engines.protocol import Entry
from clad_search.engines.whoosh import WhooshEngine, layout, library, searcher, writer
from clad_search.engines.whoosh.engine import _worth_rewriting
from clad_search.errors import DamagedIndexError
from clad_search.text.query import Group, Phrase
from tests.engines.support import (
    EVERYTHING,
    WORDS,
    matching_keys,
    random_entry,
    random_query,
    term,
    write,
)

# Imported late, because the engine is what keeps Whoosh's warnings quiet.
whoosh_index = import_module("whoosh.index")
whoosh_query = import_module("whoosh.query")

ENGINE = WhooshEngine()
CORPUS = [random_entry(random.Random(key), key) for key in range(700)]


def everything_whoosh_reads(index):
    with index.reader() as reader:
        terms = {}
        for (field, word), info in reader:
            matcher = reader.postings(field, word)
            postings = []
            while matcher.is_active():
                indices = matcher.value_as("positions") if field != "id" else None
                postings.append((matcher.id(), matcher.weight(), indices))
                matcher.next()
            totals = info.weight(), info.doc_frequency(), info.max_weight()
            lengths = (info.min_length(), info.max_length()) if field != "id" else None
            terms[field, word] = postings, totals, lengths, info.min_id(), info.max_id()
        lengths = {
            field: [reader.field_length(field)]
            + [reader.doc_field_length(number, field) or 0 for number in reader.all_doc_ids()]
            for field in layout.TEXT_FIELDS
        }
        return terms, lengths, list(reader.all_stored_fields()), list(reader.column_reader("key"))


def test_whoosh_reads_the_same_as_from_its_own_writer(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    ours = whoosh_index.open_dir(write(ENGINE, tmp_path, CORPUS))
    theirs = whoosh_index.create_in(tmp_path, ours.schema)
    with theirs.writer() as stock:
        for key, name, title, text in CORPUS:
            stock.add_document(key=key, id=name, title=" ".join(title), text=" ".join(text))
    assert ours.doc_count() == len(CORPUS)
    assert ours.reader().doc_frequency("text", "cat") > writer._BLOCK_POSTINGS
    assert everything_whoosh_reads(ours) == everything_whoosh_reads(theirs)


def test_whoosh_searches_and_optimises_an_updated_index(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    first = write(ENGINE, tmp_path, CORPUS[:200])
    index = whoosh_index.open_dir(write(ENGINE, tmp_path, CORPUS[200:220], range(30), first))
    expected = matching_keys(CORPUS[30:220], Phrase(("cat", "dog"), "text"))
    for _ in range(2):
        with index.searcher() as stock:
            hits = stock.search(whoosh_query.Phrase("text", ["cat", "dog"]), limit=None)
            assert sorted(hit["key"] for hit in hits) == expected
            assert stock.document(id="notes/210.txt")["key"] == 210
        index.optimize()


def test_the_order_is_bm25_over_title_and_text(tmp_path):
    # Whoosh stores lengths up to 10 exactly.
    entries = [entry._replace(text=entry.text[:10]) for entry in CORPUS[:200]]
    documents = [entry.title + entry.text for entry in entries]
    average = sum(map(len, documents)) / len(documents)

    def bm25(word, words):
        df = sum(word in other for other in documents)
        count = words.count(word)
        rarity = math.log(1 + (len(documents) - df + 0.5) / (df + 0.5))
        return rarity * count / (count + 1.2 * (0.25 + 0.75 * len(words) / average))

    asked = ["dog", "bird", "rare3"]
    scores = [sum(bm25(word, words) for word in asked) for words in documents]
    with closing(ENGINE.open(write(ENGINE, tmp_path, entries))) as opened:
        found = opened.match(Group(should=tuple(map(term, asked))), 40, None)
    assert [scores[key] for key in found] == pytest.approx(sorted(scores, reverse=True)[:40])


def test_an_updated_index_in_many_segments_ranks_like_a_fresh_one(tmp_path, monkeypatch):
    fresh = write(ENGINE, tmp_path, CORPUS[50:400])
    monkeypatch.setattr(writer, "MAX_OCCURRENCES", 1000)
    monkeypatch.setattr(searcher, "_CACHE_BYTES", 5000)
    first = write(ENGINE, tmp_path, reversed(CORPUS[:390]))
    updated = write(ENGINE, tmp_path, CORPUS[390:400], range(50), first)
    assert len(layout.read_contents(updated)) > 3
    rng = random.Random(0)
    with closing(ENGINE.open(fresh)) as one, closing(ENGINE.open(updated)) as other:
        for _ in range(100):
            query, terms = random_query(rng), dict.fromkeys(rng.sample(WORDS, 5), 1.0)
            assert one.match(query, 20, None) == other.match(query, 20, None)
            assert one.similar(terms, 20, None) == other.similar(terms, 20, None)


def test_a_mostly_deleted_segment_is_rewritten(tmp_path):
    folder = write(
        ENGINE, tmp_path, removed=range(60), previous=write(ENGINE, tmp_path, CORPUS[:99])
    )
    assert [record.doc_count_all() for record in layout.read_contents(folder)] == [39]


def segment(size, terms_per_document=100):
    record = library.W3Segment(None, layout.INDEX_NAME, size)
    record._fieldlengths = {"text": size * terms_per_document}
    return record


def test_full_segments_of_long_documents_are_left_alone():
    records = [segment(100, writer.MAX_OCCURRENCES // 100) for _ in range(20)]
    assert _worth_rewriting(records, 80) == []


@pytest.mark.parametrize("updates", [[10] * 2000, range(200, 0, -1)], ids=["even", "shrinking"])
def test_merging_keeps_segments_few_and_its_cost_in_proportion(updates):
    records, rewritten = [segment(writer.MAX_DOCUMENTS) for _ in range(40)], 0
    for size in updates:
        merged = _worth_rewriting(records, size)
        old = sum(record.doc_count() for record in merged)
        records = [record for record in records if record not in merged] + [segment(size + old)]
        rewritten += old
        assert len(records) <= 40 + 12
    assert rewritten <= 12 * sum(updates)


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("place", ["positions", "stored", "block", "summary", "terms", "segments"])
def test_a_pickle_in_the_index_is_not_run(tmp_path, monkeypatch, place):
    """Our own writer plants it, so that every checksum is right."""
    planted, dumps = MakesFolder(tmp_path / "made"), pickle.dumps
    shapes = {
        (list, 2): "positions",
        (dict, 2): "stored",
        (tuple, 3): "block",
        (tuple, 6): "summary",
    }

    def planting(value, protocol):
        return dumps(planted if shapes.get((type(value), len(value))) == place else value, protocol)

    def write_pickle(file, value, protocol=2):
        is_there = place == ("segments" if isinstance(value, list) else "terms")
        file.write(dumps(planted if is_there else value, protocol))

    monkeypatch.setattr(writer, "pickle", SimpleNamespace(dumps=planting))
    monkeypatch.setattr(library.StructFile, "write_pickle", write_pickle)
    first = write(ENGINE, tmp_path, [Entry(1, "a", [], ["oak", "oak"])])
    with pytest.raises(DamagedIndexError) as raised:
        # This merges the first segment, and so reads all of it.
        write(ENGINE, tmp_path, [Entry(2, "b", [], ["elm"])], previous=first)
    assert isinstance(raised.value.__cause__, pickle.UnpicklingError)
    assert not planted.path.exists()


@pytest.mark.parametrize("version", [-110, -111])
def test_the_pickled_schema_is_never_read(tmp_path, monkeypatch, version):
    planted = MakesFolder(tmp_path / "made")
    monkeypatch.setattr(whoosh_index, "_CURRENT_TOC_VERSION", version)
    monkeypatch.setattr(library.fields.Schema, "__reduce_ex__", lambda *_: planted.__reduce__())
    folder = write(ENGINE, tmp_path, [Entry(1, "a", [], ["oak"])])
    monkeypatch.undo()
    assert b"mkdir" in next(folder.glob("*.toc")).read_bytes()
    with closing(ENGINE.open(folder)) as opened:
        assert list(opened.keys()) == [1]
    assert not planted.path.exists()


def test_a_segment_cannot_name_files_elsewhere(tmp_path):
    other = write(ENGINE, tmp_path, [Entry(1, "a", [], ["oak"])])
    (record,) = layout.read_contents(other)
    record.indexname = f"{other.name}/{record.indexname}"
    layout.write_contents(tmp_path, [record])
    with pytest.raises(DamagedIndexError):
        ENGINE.open(tmp_path)


@pytest.mark.parametrize("extension", [layout.POSTINGS, layout.KEYS, *layout.LENGTHS.values()])
def test_one_flipped_bit_is_reported_rather_than_answered_from(tmp_path, extension):
    folder = write(ENGINE, tmp_path, [Entry(0, "a", ["cat"], ["dog"])])
    (path,) = folder.glob(f"*{extension}")
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(DamagedIndexError, match="--rebuild") as raised:
        ENGINE.open(folder).match(term("cat"), 1, None)
    assert "checksum" in str(raised.value.__cause__)


def test_ids_that_encode_alike_stay_two_documents(tmp_path):
    entries = [Entry(0, "\udce9", [], ["cat"]), Entry(1, "\\udce9", [], ["cat"])]
    with closing(ENGINE.open(write(ENGINE, tmp_path, entries))) as opened:
        assert opened.match(term("cat"), EVERYTHING, None) == [0, 1]


def test_a_first_import_is_quiet_and_a_query_is_light(tmp_path):
    script = """
import pathlib, sys, numpy
sys.pycache_prefix = sys.argv[2]  # Whoosh is compiled afresh.
from clad_search.engines.registry import load_engine
assert load_engine("whoosh").open(pathlib.Path(sys.argv[1])).similar({"cat": 1}, 5, None)
assert not {"joblib", "scipy", "sklearn", "tantivy"} & set(sys.modules)
"""
    arguments = [write(ENGINE, tmp_path, CORPUS[:20]), tmp_path / "compiled"]
    warnings = ["-Walways::SyntaxWarning", "-Walways::DeprecationWarning"]
    command = [sys.executable, *warnings, "-c", script, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
