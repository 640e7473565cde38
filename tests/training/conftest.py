import shutil

import pytest

from clad_search import Index
from tests.planted import LOGGED, topical_clicks, two_sided, write_table


@pytest.fixture(scope="session")
def documents():
    return two_sided()


@pytest.fixture(scope="session")
def ids(documents):
    return [document.id for document in documents]


@pytest.fixture(scope="session")
def pristine(documents, tmp_path_factory):
    return Index.build(documents, tmp_path_factory.mktemp("pristine"), engine="vectors")


@pytest.fixture(scope="session")
def trained(pristine, documents, ids, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    index = Index.open(shutil.copytree(pristine.path, folder / "index"))
    assert index.train(
        write_table(folder / "log.csv", topical_clicks(documents, ids[:LOGGED])), judged=True
    ).published
    return index


@pytest.fixture
def index(pristine, tmp_path):
    """Untrained, and where the `cli` fixture looks."""
    return Index.open(shutil.copytree(pristine.path, tmp_path / "index"))
