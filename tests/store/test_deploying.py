"""A document keeps its key when an index that was built apart is restored over its own."""

import random
import shutil
from contextlib import closing

import pytest

from clad_search import Index
from clad_search.clicks.events import stored_events
from clad_search.clicks.store.served import Click, ClickStatus, Impression, ServedWriter
from clad_search.store.snapshot import Snapshot
from clad_search.util.hashing import stable_hash
from tests.indexes import ENGINES, ids, note, notes
from tests.planted import write_folder

OLD, NEW, OTHER = "t0/0.txt", "moved.txt", "t1/1.txt"


def keys(index):
    corpus = Snapshot(index.path).corpus
    return {id: int(corpus.keys[corpus.row_of(id)]) for id in index}


@pytest.fixture
def docs(tmp_path):
    return write_folder(tmp_path / "docs", notes(18))


@pytest.fixture
def index(docs, tmp_path):
    return Index.build(docs, tmp_path / "index")


def rewrite(docs, id, topic):
    write_folder(docs, {id: note(topic, random.Random(topic))})


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("is_seen_before", [False, True])
@pytest.mark.parametrize("is_name_reused", [False, True])
def test_a_renamed_page(docs, index, tmp_path, engine, is_seen_before, is_name_reused):
    before = keys(index)
    index.feedback(OLD, good=[OTHER])
    (index.path / "rules.toml").write_text(f'[pin]\n"t2/2.txt" = ["{OLD}"]')
    (docs / OLD).rename(docs / NEW)
    if is_seen_before:
        index.update()
    if is_name_reused:
        rewrite(docs, OLD, 9)
    rewrite(docs, OTHER, 8)
    built = Index.build(docs, tmp_path / "built", engine=engine)
    Index.restore(built.path, index.path)
    after = keys(index)
    assert (after[NEW], after[OTHER]) == (before[OLD], before[OTHER])
    assert after.get(OLD) not in before.values()
    assert [(verdict.source, verdict.id) for verdict in index.feedback()] == [(NEW, OTHER)]
    assert is_name_reused or index.like("t2/2.txt")[0].id == NEW
    words = " ".join((docs / NEW).read_text().split()[:8])
    assert (ids(index.search(f'"{words}"')), index.check()) == ([NEW], [])

    Index.restore(built.path, index.path)
    index.update(rebuild=True)
    assert keys(index) == after


def test_pages_that_swap_names(docs, index, tmp_path):
    before = keys(index)
    write_folder(docs, {OLD: (docs / OTHER).read_text(), OTHER: (docs / OLD).read_text()})
    Index.restore(Index.build(docs, tmp_path / "built").path, index.path)
    assert keys(index) == before | {OLD: before[OTHER], OTHER: before[OLD]}
    assert index.check() == []


def test_a_rename_that_only_the_other_index_saw(docs, index, tmp_path):
    before, built = keys(index), Index.build(docs, tmp_path / "built")
    (docs / OLD).rename(docs / NEW)
    built.update()
    rewrite(docs, NEW, 8)
    rewrite(docs, OLD, 9)
    built.update()
    Index.restore(built.path, index.path)
    assert keys(index)[NEW] == before[OLD] != keys(index)[OLD]


def test_an_own_backup_has_its_keys_whatever_has_happened_since(docs, index, tmp_path):
    before = keys(index)
    index.backup(tmp_path / "backup")
    (docs / OLD).rename(docs / NEW)
    index.update()
    rewrite(docs, NEW, 8)
    rewrite(docs, OLD, 9)
    index.update()
    Index.restore(tmp_path / "backup", index.path)
    assert keys(index) == before


def test_the_models_and_clicks_of_a_build_go_with_its_pages(originals, tmp_path):
    built = Index.open(shutil.copytree(originals / "trained", tmp_path / "built"))
    source, good = "t1-s0-1", "t0-renamed"
    built.feedback(source, good=[good])
    shown = Impression(1e9, keys(built)[source], (keys(built)[good],), (stable_hash(good),), 1)
    with closing(ServedWriter(built.path)) as log:
        (impression,), _ = log.write([shown], [])
    texts = {f"old/{id}": built.get(id).text for id in built}
    index = Index.build(write_folder(tmp_path / "docs", texts), tmp_path / "index")
    before = keys(index)

    def named_events(of):
        names = {key: id for id, key in keys(of).items()}
        return [
            (names[event.source], [names[key] for key in (*event.shown, *event.clicked)])
            for event in stored_events(of.path)
        ]

    for _ in range(2):
        Index.restore(built.path, index.path)
        assert {f"old/{id}": key for id, key in keys(index).items()} == before
        assert named_events(index) == named_events(built)
        assert [model.live for model in index.models()] == [True]
    scores = [{hit.id: hit.score for hit in each.like(source, 20)} for each in (index, built)]
    assert scores[0] == pytest.approx(scores[1])
    with closing(ServedWriter(index.path)) as log:
        assert log.write([], [Click(1e9, impression, good)])[1] == [ClickStatus.stored]
    assert index.check() == []
