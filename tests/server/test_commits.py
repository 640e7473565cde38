"""A server follows commits, lets go of the old ones, and says when it cannot follow."""

import asyncio
import errno
import gc
import os
import threading
import weakref

import psutil
import pytest

from clad_search import CladError, Document, Index
from clad_search.engines import opening
from clad_search.plugin import attach_whoosh
from clad_search.search import backend
from clad_search.search.request import SearchRequest
from clad_search.server import manager, searcher
from clad_search.server.service import Service
from clad_search.server.settings import Settings
from clad_search.store.manifest import MANIFEST
from clad_search.store.models import publish
from clad_search.store.snapshot import Snapshot
from clad_search.store.transaction import transaction
from tests.engines.cluster import application_index, cluster_options, delete_test_indexes
from tests.engines.test_attached_whoosh import application
from tests.planted import vocabulary
from tests.server.support import ids, similar

SOURCE = "t0-s0-0"
WORD = vocabulary(0)[0]


@pytest.fixture
def opened(monkeypatch):
    """Weak references to what each snapshot that the server opens has read, with no collector."""
    references = []

    def watched(backend, **settings):
        corpus = backend.catalog.corpus
        segments = [reader.segment for _, reader in corpus]
        references.append([weakref.ref(each) for each in (corpus, *segments)])
        return searcher.CachedSearcher(backend, **settings)

    monkeypatch.setattr(manager, "CachedSearcher", watched)
    gc.disable()
    yield references
    gc.enable()
    delete_test_indexes()


def still_held(opened):
    return [any(reference() is not None for reference in each) for each in opened]


def use_every_route(client):
    (found, *_) = ids(client.get("/api/search", params={"q": WORD}).json())
    similar(client, SOURCE, explain=True, snippets=True, where="a=b")
    similar(client, SOURCE, baseline=True)
    assert similar(client, SOURCE, explain=True, snippets=True)["experiment"] == "interleaved"
    for answer, status in [
        (client.get("/api/similar", params={"page": f"/{SOURCE}/"}), 200),
        (client.post("/api/similar", json={"text": WORD}), 200),
        (client.post("/api/rerank", json={"query": WORD, "candidates": [found]}), 200),
        (client.get("/api/info"), 200),
        (client.get("/api/search", params={"q": WORD, "facets": True, "folder": "a"}), 200),
        (client.get("/api/document", params={"id": SOURCE, "html": True}), 200),
        (client.get("/api/owner/status", headers={"authorization": "Bearer mine"}), 200),
        (client.get("/api/similar?id=absent"), 404),
        (client.get("/api/similar?page=/absent/"), 404),
        (client.get("/api/document?id=absent"), 404),
    ]:
        assert answer.status_code == status, answer.text


def own_descriptors():
    process = psutil.Process()
    return process.num_handles() if os.name == "nt" else process.num_fds()


def index_on(engine, documents, folder):
    path, texts = folder / "index", {document.id: document.text for document in documents}
    if engine == "from-whoosh":
        application(folder / "theirs", texts)
        return attach_whoosh(folder / "theirs", path, id_field="path", text_fields="body")
    if engine == "from-opensearch":
        rows = {id: {"body": text} for id, text in texts.items()}
        options = application_index(rows, {"body": {"type": "text"}}) | {"text_fields": ["body"]}
        return Index.build(None, path, engine=engine, engine_options=options, jobs=1)
    options = {"engine_options": cluster_options()} if engine == "opensearch" else {}
    return Index.build(documents, path, engine=engine, jobs=1, **options)


@pytest.fixture
def text_indexes(monkeypatch):
    """Whether each text index that the server has opened is still open."""
    are_open, open_text_index = [], opening.open_text_index

    class Watched:
        def __init__(self, snapshot):
            self._searcher, self._number = open_text_index(snapshot), len(are_open)
            are_open.append(True)

        def __getattr__(self, name):
            return getattr(self._searcher, name)

        def close(self):
            self._searcher.close()
            are_open[self._number] = False

    monkeypatch.setattr(opening, "open_text_index", Watched)
    return are_open


@pytest.mark.parametrize(
    "engine", ["whoosh", "tantivy", "vectors", "from-whoosh", "opensearch", "from-opensearch"]
)
def test_old_commits_are_released_without_the_garbage_collector(
    engine, documents, built_and_trained, tmp_path, serve, opened, text_indexes
):
    index = index_on(engine, documents, tmp_path)
    for _ in ("control", "live"):
        with transaction(index.path, "test", print) as store:
            publish(store, Snapshot(built_and_trained).model, "copy", {})
    (index.path / "rules.toml").write_text('never = ["t5-*"]')
    client, added = serve(index, interleave=1, owner_token="mine"), []
    use_every_route(client)
    for number in range(4):
        if engine.startswith("from-"):
            index.rollback(2)
        else:
            index.add(Document("new", documents[number].text))
        # The writer is in this process too, so only what the requests add is counted.
        before = own_descriptors()
        use_every_route(client)
        added.append(own_descriptors() - before)
    assert still_held(opened) == text_indexes == [False] * 4 + [True]
    # The first commit adds a segment, and the others replace it.
    assert sum(added[1:]) <= 0


def test_an_error_that_is_kept_holds_no_commit(index, opened):
    async def scenario():
        service = Service(index.path, Settings(), print)
        with pytest.raises(CladError, match="rules") as raised:
            await service.result_list(
                searcher.ListRequest(SearchRequest(like=(SOURCE,))), may_experiment=False
            )
        await service.close()
        return raised.value

    (index.path / "rules.toml").write_text("never = [")
    error = asyncio.run(scenario())
    assert error.__traceback__
    assert still_held(opened) == [False]


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_commit_stays_open_until_its_last_reader_ends(index, opened, monkeypatch, is_cancelled):
    started, may_end, ranked = threading.Event(), threading.Event(), []
    ranking = searcher.CachedSearcher.ranked

    def slow_ranking(self, request):
        started.set()
        assert may_end.wait(60)
        ranked.append(ranking(self, request))
        return ranked[-1]

    async def scenario():
        service = Service(index.path, Settings(), print)
        request = searcher.ListRequest(SearchRequest(like=(SOURCE,)))
        reader = asyncio.create_task(service.result_list(request, may_experiment=False))
        assert await asyncio.to_thread(started.wait, 60)
        if is_cancelled:
            reader.cancel()
        index.remove(SOURCE)
        assert await service.health() == {"status": "ok"}
        while_reading = still_held(opened)
        may_end.set()
        await service.info()  # This waits its turn in the reader's thread.
        afterwards = still_held(opened)
        await service.close()
        return while_reading, afterwards, still_held(opened)

    monkeypatch.setattr(searcher.CachedSearcher, "ranked", slow_ranking)
    assert asyncio.run(scenario()) == ([True, True], [False, True], [False, False])
    assert len(ranked[0].results) == 10


def test_a_commit_that_will_not_open_leaves_the_last_one_serving(index, serve):
    client, good = serve(index), (index.path / MANIFEST).read_bytes()
    (index.path / MANIFEST).write_text("{")
    health = client.get("/health")
    assert (health.status_code, health.json()["status"]) == (200, "behind")
    assert "damaged" in health.json()["behind"]
    assert MANIFEST not in health.text
    assert all(ids(similar(client, id)) for id in (SOURCE, "t1-s0-1"))
    (warning,) = client.warnings
    assert warning.startswith("Still serving")
    assert MANIFEST in warning
    (index.path / MANIFEST).write_bytes(good)
    assert client.get("/health").json() == {"status": "ok"}


def test_a_server_out_of_descriptors_says_so_and_catches_up(index, serve, monkeypatch):
    def refuse(folder):
        raise OSError(errno.EMFILE, "Too many open files", str(folder))

    client = serve(index)
    index.add(Document("new", WORD))
    monkeypatch.setattr(manager, "_RETRY_SECONDS", -1)
    with monkeypatch.context() as patch:
        patch.setattr(backend, "Snapshot", refuse)
        assert client.get("/health").json() == {
            "status": "behind",
            "behind": "The latest commit cannot be opened: Too many open files.",
        }
        assert "behind the index" in client.get("/api/document?id=new").json()["error"]
    assert client.get("/api/document?id=new").status_code == 200
    assert client.get("/health").json() == {"status": "ok"}
    assert [warning.split()[0] for warning in client.warnings] == ["Still", "Serving"]


@pytest.mark.parametrize("name", ["rules.toml", "verdicts.json"])
def test_health_fails_while_a_file_fails_the_lists(index, serve, name):
    client = serve(index)
    assert client.get("/health").json() == {"status": "ok"}
    (index.path / name).write_text("never = [")
    for _ in range(2):
        health = client.get("/health")
        assert (health.status_code, health.json()) == (503, {"status": "unavailable"})
    (warning,) = client.warnings
    assert name in warning
    assert client.get(f"/api/similar?id={SOURCE}").status_code == 503
    (index.path / name).unlink()
    assert client.get("/health").json() == {"status": "ok"}


def test_health_looks_again_once_a_list_has_failed(index, serve, monkeypatch):
    def refuse(*_, **__):
        raise CladError("The model cannot be loaded.")

    client = serve(index)
    assert client.get("/health").json() == {"status": "ok"}
    monkeypatch.setattr("clad_search.ranking.ranker.Ranker.rank", refuse)
    assert client.get(f"/api/similar?id={SOURCE}").status_code == 503
    assert client.get("/health").status_code == 503
