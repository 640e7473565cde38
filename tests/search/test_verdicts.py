"""A person's verdicts: lists obey at once, the store keeps them, and training reads them."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from clad_search import CladError, Document, Index, UnknownDocumentError, UsageError
from clad_search.clicks.events import stored_events
from clad_search.clicks.interleaving import NEITHER, team_draft
from clad_search.clicks.store.verdicts import StoredVerdict, editing_verdicts
from clad_search.clicks.tallies import preferred
from clad_search.store.snapshot import Snapshot
from clad_search.training.data import read_clicks
from tests.indexes import fed_index, ids, note, notes
from tests.planted import topic_of, topical_share, two_sided, write_folder

SOURCE, FAR, FARTHER = "t0/0.txt", "t1/1.txt", "t2/2.txt"


@pytest.fixture
def index(tmp_path):
    write_folder(tmp_path / "docs", notes(48))
    return Index.build(tmp_path / "docs", tmp_path / "index", engine="vectors")


def standing(verdicts):
    return [(verdict.id, verdict.good) for verdict in verdicts]


def test_the_next_list_obeys_even_in_an_index_that_was_open_already(index):
    other = Index.open(index.path)
    before = dict(other.export(5))
    best, *rest = ids(other.like(SOURCE, 5))
    index.feedback(SOURCE, good=FAR, bad=best)
    for options in ({}, {"baseline": True}, {"candidates": "all"}, {"candidates": "engine"}):
        assert ids(other.like(SOURCE, 5, **options)) == [FAR, *rest]
    assert [hit.pinned for hit in other.like(SOURCE, 2)] == [True, False]
    assert ids(other.like(SOURCE, 1)) == [FAR]
    assert best not in ids(other.like(SOURCE, 100))
    after = dict(other.export(5))
    assert ids(after.pop(SOURCE)) == [FAR, *rest]
    assert after == {id: hits for id, hits in before.items() if id != SOURCE}
    reranked = other.rerank([best, "unknown", rest[1], FAR, rest[0]], like=SOURCE)
    assert ids(reranked) == [FAR, rest[0], rest[1], "unknown"]
    assert reranked[-1].score < reranked[0].score


def test_the_latest_verdict_wins_and_can_be_forgotten(index):
    plain = index.like(SOURCE)
    index.feedback(SOURCE, good=[FAR, *ids(plain[:3])])
    index.feedback(SOURCE, bad=FARTHER)
    assert standing(index.feedback(SOURCE, good=FARTHER))[:2] == [(FARTHER, True), (FAR, True)]
    assert ids(index.like(SOURCE, 5)) == [FARTHER, FAR, *ids(plain[:3])]
    index.feedback(SOURCE, bad=FAR)
    assert FAR not in ids(index.like(SOURCE, 100))
    index.feedback(FAR, good=SOURCE)
    assert len(index.feedback(SOURCE, bad=[FAR, FARTHER], forget=True)) == 3
    assert index.feedback(SOURCE, forget=True) == []
    assert index.like(SOURCE) == plain
    assert [(verdict.source, verdict.id) for verdict in index.feedback()] == [(FAR, SOURCE)]


def test_verdicts_beside_rules_filters_keywords_and_other_sources(index):
    (index.path / "rules.toml").write_text(
        f'[pin]\n"{SOURCE}" = ["t3/3.txt", "t4/4.txt"]\n[block]\n"{SOURCE}" = ["{FARTHER}"]'
    )
    with pytest.warns(UserWarning, match=f"'{FARTHER}' is good, but stays out") as warned:
        index.feedback(SOURCE, good=[FAR, FARTHER], bad="t4/4.txt")
    assert len(warned) == 1
    listed = ids(index.like(SOURCE, 100))
    assert listed[:2] == ["t3/3.txt", FAR]
    assert not {FARTHER, "t4/4.txt"} & set(listed)
    assert FAR not in ids(index.like(SOURCE, exclude="t1/"))
    word = min(set(index.get(SOURCE).text.split()) - set(index.get(FAR).text.split()))
    assert FAR not in ids(index.query(word, like=SOURCE, k=100))
    index.feedback("t0/6.txt", bad=FAR)
    for sources in ([SOURCE, "t0/6.txt"], ["t0/6.txt", SOURCE]):
        assert FAR not in ids(index.like(sources, 100))


def test_a_copy_does_not_take_the_place_of_a_judged_result(index):
    text = note(0, random.Random(1), 200)
    index.add([Document("a", text), Document("b", text), Document("c", f"{text} extra")])
    index.feedback(SOURCE, bad="a")
    assert not {"a", "b", "c"} & set(ids(index.like(SOURCE, 100)))
    assert len(index.like(SOURCE, 5)) == 5
    assert {"a", "b", "c"} & set(ids(index.like(SOURCE, 100, duplicates=True))) == {"b", "c"}
    index.feedback(SOURCE, good="a")
    first, *rest = index.like(SOURCE, 100)
    assert (first.id, sorted(first.copies)) == ("a", ["b", "c"])
    assert not {"b", "c"} & set(ids(rest))


def test_verdicts_follow_renames_and_outlive_rebuilds_and_removals(index, tmp_path):
    docs = tmp_path / "docs"
    index.feedback(SOURCE, good=[FARTHER, FAR])
    (docs / SOURCE).rename(docs / "source.txt")
    (docs / FAR).rename(docs / "far.txt")
    (docs / FARTHER).rename(tmp_path / "away.txt")
    index.update()
    index.update(rebuild=True)
    assert standing(index.feedback("source.txt")) == [("far.txt", True)]
    assert ids(index.like("source.txt", 1)) == ["far.txt"]
    (tmp_path / "away.txt").rename(docs / FARTHER)
    index.update()
    assert ids(index.like("source.txt", 2)) == [FARTHER, "far.txt"]


def test_backup_restore_and_check_cover_verdicts(index, tmp_path):
    path = index.path / "verdicts.json"
    kept = index.feedback(SOURCE, good=FAR)
    index.backup(tmp_path / "backup")
    later = index.feedback(SOURCE, bad=FAR)
    assert Index.restore(tmp_path / "backup", index.path).feedback() == later
    assert Index.restore(tmp_path / "backup", index.path, replace_clicks=True).feedback() == kept
    assert index.check() == []
    for damaged in (path.read_text().replace("true", "false"), "", "[]", "\0"):
        path.write_text(damaged)
        assert "verdicts.json is damaged" in index.check()[0]
        with pytest.raises(CladError, match="is damaged"):
            index.feedback(SOURCE, good=FARTHER)
        assert path.read_text() == damaged
    path.write_text('{"format": 2}')
    assert "upgrade" in index.check()[0]
    path.unlink()
    assert "verdicts.json is missing" in index.check()[0]
    assert Index.restore(tmp_path / "backup", index.path).feedback() == kept


def test_a_refused_or_failed_call_stores_nothing(index, monkeypatch):
    kept = index.feedback(SOURCE, good=FAR)
    with pytest.raises(UnknownDocumentError):
        index.feedback(SOURCE, bad=[FAR, "nowhere"])
    for source, good, bad in ((SOURCE, FARTHER, FARTHER), (SOURCE, SOURCE, FAR), (None, (), FAR)):
        with pytest.raises(UsageError):
            index.feedback(source, good=good, bad=bad)
    with pytest.raises(UsageError):
        index.feedback(forget=True)
    monkeypatch.setenv("CLAD_SEARCH_FAILPOINT", "feedback-before-commit:full")
    with pytest.raises(CladError, match="nothing was changed"):
        index.feedback(SOURCE, bad=FAR)
    assert index.feedback() == kept


def test_writers_at_the_same_time_lose_nothing(index):
    others = [id for id in index if id != SOURCE][:16]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda id: index.feedback(SOURCE, bad=id), others))
    assert sorted(ids(index.feedback(SOURCE))) == others


def test_training_sees_triplets_and_no_favourite_that_nobody_chose(index):
    index.feedback(SOURCE, good=FAR, bad=["t0/6.txt", "t0/12.txt"])
    index.feedback("t3/3.txt", good=FARTHER)
    index.feedback("t4/4.txt", bad="t4/10.txt")
    triplets = list(index.triplets())
    assert {t[1:4] for t in triplets if t.source == SOURCE} == {
        (FAR, "t0/6.txt", 0.5),
        (FAR, "t0/12.txt", 0.5),
    }
    assert {t[:2] for t in triplets} == {(SOURCE, FAR), ("t3/3.txt", FARTHER)}
    evidence = read_clicks(Snapshot(index.path).corpus, lambda: stored_events(index.path))
    assert [*preferred(evidence.triplets)["weight"], *evidence.judged["weight"]] == [1, 1]


def test_after_training_on_verdicts_alone_other_lists_gain(tmp_path):
    index = Index.build(two_sided(), tmp_path / "index", engine="vectors")
    everything = [document.id for document in two_sided()]
    judged, others = everything[:120], everything[120:]
    for source in judged:
        shown = ids(index.like(source))
        good = [id for id in shown if topic_of(id) == topic_of(source)]
        index.feedback(source, good=good, bad=[id for id in shown if id not in good])
    before = topical_share(index, others)
    assert index.train().published
    assert topical_share(index, others) > before + 0.1


def test_good_results_score_for_neither_side_of_an_interleaved_list(tmp_path):
    index = fed_index(tmp_path, engine="vectors")
    assert index.train().published
    source = next(iter(index))
    trained, untrained = (ids(index.like(source, 30, baseline=b)) for b in (False, True))
    good = [next(id for id in untrained if id not in trained), trained[0]]
    index.feedback(source, good=good, bad=trained[1])
    lists = [ids(index.like(source, baseline=baseline)) for baseline in (False, True)]
    mixed, teams = team_draft(*lists, 10, random.Random(0))
    assert (mixed[:2], teams[:2]) == (good, NEITHER * 2)
    assert trained[1] not in mixed


def test_the_command(index, cli, tmp_path):
    assert "No verdicts." in cli("feedback").err
    given = cli(
        "feedback",
        tmp_path / "docs" / SOURCE,
        "--good",
        FAR,
        "--good",
        FARTHER,
        "--bad",
        "t0/6.txt",
    )
    assert given.out.splitlines()[3].split()[:3] == [SOURCE, "bad", "t0/6.txt"]
    assert f"{FAR}]  (pinned)" in cli("query", "--like", SOURCE).out.splitlines()[0]
    cli("feedback", SOURCE, "--forget", "--good", FAR)
    listed = cli("feedback", "--json").json["verdicts"]
    assert [(each["id"], each["good"]) for each in listed] == [(FARTHER, True), ("t0/6.txt", False)]
    assert "Put --good, --bad or --forget before" in cli("feedback", SOURCE, FAR).err
    left = cli("feedback", SOURCE, "--forget", "t0/6.txt", "--json").json["verdicts"]
    assert [each["id"] for each in left] == [FARTHER]


@pytest.mark.parametrize(("good", "expected"), [(300, 2400), (2, 598), (597, 1791)])
def test_many_verdicts_make_few_triplets_and_each_is_used(tmp_path, good, expected):
    with editing_verdicts(tmp_path) as verdicts:
        verdicts[1000] = [StoredVerdict(key, key < good, 0) for key in range(600)]
    events = list(stored_events(tmp_path))
    assert len(events) == len({event.shown for event in events}) == expected
    assert {key for event in events for key in event.shown} == set(range(600))
    assert sum(event.weight for event in events) == pytest.approx(good)
