from types import SimpleNamespace

import pytest

from clad_search import Index
from clad_search.plugin import Bundle
from tests.bundle.cluster_in_memory import ClusterInMemory
from tests.engines.cluster import cluster_options, delete_test_indexes
from tests.server.conftest import serve  # noqa: F401


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr("clad_search.bundle.watcher.POLL_SECONDS", 0.02)
    yield
    delete_test_indexes()


@pytest.fixture
def in_memory(tmp_path, monkeypatch):
    """Builds an index, and a bundle of it whose cluster is a stand-in."""

    def build(source, **options):
        index = Index.build(source, tmp_path / "index", engine="tantivy", jobs=1, **options)
        cluster = ClusterInMemory(index.path)
        for module in ("format", "cluster"):
            monkeypatch.setattr(f"clad_search.bundle.{module}.load_engine", lambda *_: cluster)
        return bundled(index, cluster=cluster)

    return build


@pytest.fixture
def in_opensearch(tmp_path):
    def build(source, **options):
        options |= {"engine": "opensearch", "engine_options": cluster_options(), "jobs": 1}
        return bundled(Index.build(source, tmp_path / "index", **options), **options)

    return build


@pytest.fixture(params=["in_memory", "in_opensearch"])
def deploy(request):
    return request.getfixturevalue(request.param)


def bundled(index, **more):
    path = index.path.with_name("bundle")
    index.bundle(path)
    return SimpleNamespace(index=index, path=path, open=lambda: Bundle(path), **more)
