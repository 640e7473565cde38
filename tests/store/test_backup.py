"""An index can be backed up, restored and deployed while it is read and its clicks are logged."""

import os
import shutil
import threading
from contextlib import closing, contextmanager

import httpx
import pytest

from clad_search import CladError, Document, Index
from clad_search.clicks.store.served import Click, Impression, ServedLog, ServedWriter
from clad_search.indexing.backup import back_up, restore
from clad_search.store import parts
from clad_search.store.manifest import MANIFEST
from clad_search.store.snapshot import Snapshot
from clad_search.util.hashing import stable_hash
from tests.children import Child
from tests.indexes import ENGINES, files_of, ids
from tests.server.support import click, running, similar

SOURCE = "t1-s0-1"
KEYS = (stable_hash("t1-s0-0"),)


def log_a_click(log):
    (impression,), _ = log.write([Impression(1e9, stable_hash(SOURCE), KEYS, KEYS, 1)], [])
    log.write([], [Click(1e9, impression, "t1-s0-0")])


@contextmanager
def served(index):
    """Query and log without a pause, as a server does. Any failure is raised at the end."""
    stop, failures = threading.Event(), []

    def serve():
        try:
            while not stop.is_set():
                assert len(index.like(SOURCE, 5)) == 5
                log_a_click(log)
        except BaseException as failure:
            failures.append(failure)

    with closing(ServedWriter(index.path)) as log:
        log_a_click(log)
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
    assert not failures


def test_a_backup_of_a_served_index_is_whole(trained, tmp_path):
    (trained.path / "rules.toml").write_text("# none yet\n")
    with served(trained):
        logged = ServedLog(trained.path).summary().clicks
        back_up(trained.path, tmp_path / "backup")
    assert not list((tmp_path / "backup").glob("*.sqlite?*"))
    copy = Index.open(tmp_path / "backup")
    assert copy.check() == []
    assert (copy.like(SOURCE), copy.models()) == (trained.like(SOURCE), trained.models())
    assert ServedLog(copy.path).summary().clicks >= logged > 0
    for name in ("clicks.sqlite", "rules.toml"):
        assert (copy.path / name).read_bytes() == (trained.path / name).read_bytes()


@pytest.mark.parametrize("replace_clicks", [False, True])
def test_a_restore_under_a_server(trained, tmp_path, monkeypatch, replace_clicks):
    monkeypatch.setattr(parts, "_MAP_FROM_BYTES", 1)
    expected, backup = trained.like(SOURCE), tmp_path / "backup"
    with closing(ServedWriter(trained.path)) as log:
        log_a_click(log)
        back_up(trained.path, backup)
        trained.remove(ids(expected))
        trained.rollback(0)
        log_a_click(log)
        reader, untouched = Snapshot(trained.path), files_of(backup)
        restore(backup, trained.path, replace_clicks=replace_clicks)
        log_a_click(log)
    assert ServedLog(trained.path).summary().clicks == (2 if replace_clicks else 3)
    assert (trained.like(SOURCE), trained.check()) == (expected, [])
    assert [(model.version, model.live) for model in trained.models()] == [(1, True)]
    assert reader.corpus.size == len(trained) - 10 and SOURCE in reader.corpus.ids
    assert files_of(backup) == untouched


@pytest.mark.parametrize("engine", ENGINES)
def test_a_deployment_keeps_the_models_and_clicks_of_the_server(trained, tmp_path, engine):
    documents = [Document(f"t1-s0-{n}", f"new words {'x' * n}") for n in range(9)]
    built = Index.build(documents, tmp_path / "built", engine=engine)
    clicks = (trained.path / "clicks.sqlite").read_bytes()
    with served(trained):
        restore(built.path, trained.path)
    assert (len(trained), len(trained.search("words", duplicates=True))) == (9, 9)
    assert (trained.path / "clicks.sqlite").read_bytes() == clicks
    assert trained.rollback(1) == 1
    trained.add(Document("later", "words"))
    assert trained.check() == []


def test_a_deployed_model_whose_version_is_taken_gets_the_next(trained, originals, tmp_path):
    other = Index.open(shutil.copytree(originals / "index", tmp_path / "other"))
    assert other.train().published
    restore(other.path, trained.path)
    assert [(model.version, model.live) for model in trained.models()] == [(1, False), (2, True)]
    assert trained.like(SOURCE) == other.like(SOURCE)


def test_a_restore_mends_damage_and_brings_lost_clicks_back(trained, tmp_path):
    back_up(trained.path, tmp_path / "backup")
    for pattern in ("parts/model-*/values.json", "clicks.sqlite", MANIFEST):
        next(trained.path.glob(pattern)).unlink()
    restore(tmp_path / "backup", trained.path)
    assert trained.check() == []
    assert [model.live for model in trained.models()] == [True]


def test_a_damaged_index_is_neither_backed_up_nor_restored(trained, tmp_path):
    good = Index.build([Document("a", "one")], tmp_path / "good")
    before, path = files_of(good.path), next(trained.path.glob("parts/segment-*/keys.npy"))
    path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(CladError, match="is damaged"):
        back_up(trained.path, tmp_path / "backup")
    with pytest.raises(CladError, match="is damaged"):
        restore(trained.path, good.path)
    assert not (tmp_path / "backup").exists()
    assert files_of(good.path) == before


@pytest.fixture
def busy(trained):
    """An index that has each of the files that are written apart from commits."""
    with closing(ServedWriter(trained.path)) as log:
        log_a_click(log)
    trained.feedback(SOURCE, good=["t2-s0-2"])
    (trained.path / "rules.toml").write_text('never = ["t1-s0-7"]')
    return trained


@pytest.mark.parametrize("name", ["clicks.sqlite", "served.sqlite", "verdicts.json", "rules.toml"])
def test_a_damaged_click_file_stops_a_backup_and_a_restore(busy, tmp_path, name):
    busy.backup(sound := tmp_path / "sound")
    damaged = shutil.copytree(sound, tmp_path / "damaged")
    content = (damaged / name).read_bytes()
    (damaged / name).write_bytes(content[: len(content) // 2])
    before = files_of(busy.path), files_of(damaged)
    for refused in (
        lambda: back_up(damaged, tmp_path / "backup"),
        lambda: restore(damaged, busy.path),
        lambda: restore(damaged, busy.path, replace_clicks=True),
        lambda: restore(sound, damaged),
    ):
        with pytest.raises(CladError, match=f"Nothing was .*{name}"):
            refused()
    assert (files_of(busy.path), files_of(damaged)) == before
    assert not (tmp_path / "backup").exists()
    restore(sound, damaged, replace_clicks=True)
    assert Index.open(damaged).check() == []
    assert Index.open(damaged).info()["clicks"] == busy.info()["clicks"]


@pytest.mark.parametrize("is_emptied", [False, True])
def test_a_backup_that_has_lost_its_log_does_not_erase_ours(busy, tmp_path, is_emptied):
    busy.backup(tmp_path / "backup")
    (log := tmp_path / "backup/served.sqlite").unlink()
    if is_emptied:
        log.touch()
    with pytest.raises(CladError, match=r"served\.sqlite is (missing|empty)"):
        restore(log.parent, busy.path, replace_clicks=True)


def test_replacing_clicks_removes_what_the_backup_lacks(busy, tmp_path):
    built = Index.build([Document("a", "one")], tmp_path / "built")
    assert (busy.path / "last-training.json").exists()
    with closing(ServedWriter(busy.path)) as log:
        restore(built.path, busy.path, replace_clicks=True)
        names = {path.name for path in busy.path.iterdir() if path.suffix != ".lock"}
        assert (names, busy.check()) == ({MANIFEST, "parts"}, [])
        log_a_click(log)
    assert ServedLog(busy.path).summary() == (1, 1)


def test_what_is_written_after_a_killed_restore_is_kept(busy, tmp_path):
    busy.backup(tmp_path / "backup")
    arguments = "restore", tmp_path / "backup", "--replace-clicks", "--index", busy.path
    with closing(ServedWriter(busy.path)) as log:
        log_a_click(log)
        assert Child(*arguments, failpoint="after-commit").finish()[0] != 0
        assert ServedLog(busy.path).summary().clicks == 1
        log_a_click(log)
    busy.rollback(0)
    assert ServedLog(busy.path).summary().clicks == 2
    assert Child(*arguments, failpoint="after-commit").finish()[0] != 0
    busy.feedback(SOURCE, bad=["t2-s1-8"])
    busy.rollback(0)
    assert len(busy.feedback()) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs permissions")
def test_nothing_becomes_more_open(busy, tmp_path):
    def everything(folder):
        return [folder, *folder.rglob("*")]

    built = Index.build([Document("t1-s0-1", "one"), Document("b", "two")], tmp_path / "built")
    built.feedback("t1-s0-1", good=["b"])
    for path in everything(busy.path):
        path.chmod(path.stat().st_mode & 0o700)
    busy.backup(tmp_path / "backup")
    restore(tmp_path / "backup", tmp_path / "new")
    restore(built.path, busy.path, replace_clicks=True)
    restore(tmp_path / "backup", busy.path)
    for folder in (tmp_path / "backup", tmp_path / "new", busy.path):
        assert [path for path in everything(folder) if path.stat().st_mode & 0o077] == []


def test_a_backup_overwrites_nothing_and_stays_outside_the_index(trained, tmp_path):
    with pytest.raises(CladError, match="exists already"):
        back_up(trained.path, tmp_path)
    with pytest.raises(CladError, match="into itself"):
        back_up(trained.path, trained.path / "backup")


def test_the_commands_work_beside_a_real_server(cli, trained, tmp_path):
    with running(trained.path) as server, httpx.Client(base_url=server.url, trust_env=False) as web:
        answer = similar(web, SOURCE)
        first = answer["results"][0]["id"]
        assert click(web, answer, first).status_code == 200
        assert cli("backup", tmp_path / "backup").code == 0
        trained.remove(first)
        assert web.get("/api/similar", params={"id": first}).status_code == 404
        for options in ([], ["--replace-clicks"]):
            assert cli("restore", tmp_path / "backup", *options).code == 0
            answer = similar(web, first)
            assert click(web, answer, answer["results"][0]["id"]).status_code == 200
            assert ServedLog(trained.path).summary().clicks == 2
    assert trained.check() == []


@pytest.mark.parametrize("name", ["notes", "notes/a.txt", "absent"])
def test_what_is_no_backup_is_refused_as_such(cli, tmp_path, name):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("tea")
    refusal = cli("restore", tmp_path / name).err
    assert f"{tmp_path / name} is not a backup" in refusal and "--index" not in refusal
    assert not (tmp_path / "index").exists()
