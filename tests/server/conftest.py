import shutil
from contextlib import ExitStack
from random import Random

import pytest
from fastapi.testclient import TestClient

from clad_search import Index
from clad_search.server.app import create_app
from clad_search.server.settings import Settings
from tests.planted import topical_clicks, two_sided, write_folder, write_table
from tests.server.browsing import listen, page, screen, site, tab  # noqa: F401
from tests.server.manual import SITE, manual


@pytest.fixture(scope="session")
def documents():
    return two_sided()


@pytest.fixture(scope="session")
def built(tmp_path_factory, documents):
    return Index.build(documents, tmp_path_factory.mktemp("built") / "index", jobs=1).path


@pytest.fixture(scope="session")
def built_and_trained(tmp_path_factory, built, documents):
    folder = tmp_path_factory.mktemp("trained")
    index = Index.open(shutil.copytree(built, folder / "index"))
    clicks = topical_clicks(documents, [document.id for document in documents])
    assert index.train(write_table(folder / "clicks.csv", clicks), judged=True).published
    return index.path


@pytest.fixture(scope="session")
def built_manual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    source = write_folder(folder / "manual", manual())
    return Index.build(source, folder / "index", engine="vectors", jobs=1, site_url=SITE).path


@pytest.fixture
def guide(built_manual, tmp_path):
    return Index.open(shutil.copytree(built_manual, tmp_path / "index"))


@pytest.fixture
def index(built, tmp_path):
    return Index.open(shutil.copytree(built, tmp_path / "index"))


@pytest.fixture
def trained(built_and_trained, tmp_path):
    return Index.open(shutil.copytree(built_and_trained, tmp_path / "index"))


@pytest.fixture
def serve(monkeypatch):
    """Serves an index in this process, with no experiments unless asked. Gives a client.

    Experiments are seeded, so that what a test learns from them is the same on every run.
    """
    monkeypatch.setattr("clad_search.server.experiments.Random", lambda: Random(0))
    with ExitStack() as stack:

        def start(index, **settings):
            warnings = []
            settings = Settings(**{"explore": 0, "interleave": 0} | settings)
            app = create_app(index.path, settings, warnings.append)
            client = stack.enter_context(TestClient(app, "http://localhost"))
            client.warnings = warnings
            return client

        yield start
