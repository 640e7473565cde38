"""What a release stored must open, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

from clad_search import Document, Index
from clad_search.store.manifest import FORMAT
from tests.planted import topic_of, vocabulary

FROZEN = Path(__file__).parent / "frozen"
NAMES = [f"format-{n}{engine}" for n in range(1, FORMAT + 1) for engine in ("", "-tantivy")]


@pytest.fixture(params=NAMES)
def frozen(request, tmp_path):
    """A new format fails here until scripts/freeze_index.py has been run for it."""
    if request.param.endswith("tantivy"):
        pytest.importorskip("tantivy")
    shutil.unpack_archive(FROZEN / f"{request.param}.zip", tmp_path / "index")
    facts = json.loads((FROZEN / f"{request.param}.json").read_text())
    return Index.open(tmp_path / "index"), facts


def test_it_answers_as_it_did(frozen):
    index, facts = frozen
    assert index.check() == []
    assert len(index) == facts["documents"]
    assert facts["clicks"].items() <= index.info()["clicks"].items()
    assert {id: [hit.id for hit in index.like(id, 3)] for id in facts["lists"]} == facts["lists"]
    assert index.search('"added later"')[0].id == "added"
    assert any("history" in hit.explanation.parts for hit in index.like("renamed.md", explain=True))
    assert len(index.like("added", 99, where={"shelf": 1})) == 15


def test_its_text_index_finds_old_and_new_documents_alike(frozen):
    index, _ = frozen
    index.add(Document("new", "added sooner"))
    assert {hit.id for hit in index.search("added")} == {"added", "new"}
    assert [hit.id for hit in index.search("title:added")] == ["added"]
    assert [hit.id for hit in index.search("soon*")] == ["new"]
    assert index.check() == []


def test_it_can_be_updated_rebuilt_retrained_and_rolled_back(frozen):
    index, facts = frozen
    index.add(Document("new", " ".join(vocabulary(1))))
    index.update(rebuild=True)
    assert facts["clicks"].items() <= index.info()["clicks"].items()
    assert {topic_of(hit.id) for hit in index.like("new", 5)} == {"t1"}
    assert index.train().comparisons
    assert index.rollback(1) == 1
    assert "reordering" in index.like("new", explain=True)[0].explanation.parts
