import pytest

from clad_search import Index
from clad_search.evaluation.evaluate import evaluate_index
from clad_search.progress import SILENT
from tests.planted import topical_clicks, two_sided, write_table


@pytest.fixture(scope="session")
def documents():
    return two_sided()


@pytest.fixture(scope="session")
def trained(tmp_path_factory, documents):
    """Trained on clicks.csv beside it, which has simulated clicks from the first 160 documents."""
    folder = tmp_path_factory.mktemp("trained")
    index = Index.build(documents, folder / "index", engine="vectors")
    clicks = topical_clicks(documents, [document.id for document in documents[:160]])
    assert index.train(write_table(folder / "clicks.csv", clicks), judged=True).published
    return index


@pytest.fixture
def evaluate():
    """Tables are taken for judgements. tests/training/test_traffic.py evaluates on traffic."""

    def run(index, *logs, **options):
        return evaluate_index(
            index.path, logs, options | ({"judged": True} if logs else {}), SILENT
        )

    return run
