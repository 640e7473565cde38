import sys
from types import SimpleNamespace

import pytest

from clad_search import Index, engines
from clad_search.engines import protocol
from clad_search.engines.registry import engine_names, load_engine
from clad_search.errors import CladError, UsageError
from tests.planted import write_folder


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "minimal_engine.py").write_text("from tests.engines.minimal import MinimalEngine\n")
    metadata = tmp_path / "minimal_engine-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: minimal-engine\nVersion: 1.0\n"
    )
    (metadata / "entry_points.txt").write_text(
        "[clad_search.engines]\n"
        "minimal = minimal_engine:MinimalEngine\nbroken = minimal_engine:Missing\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("minimal_engine", None)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(UsageError, match=r"'woosh'.*tantivy, vectors, whoosh"):
        load_engine("woosh")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "clad_search.engines.tantivy", raising=False)
    monkeypatch.setitem(sys.modules, "tantivy", None)
    with pytest.raises(CladError, match=r"pip install '\.\[tantivy\]'"):
        load_engine("tantivy")


def test_a_plugin_is_listed_and_gets_its_options(plugin):
    assert "minimal" in engine_names()
    assert load_engine("minimal").width == 1
    assert load_engine("minimal", {"width": 3}).width == 3


def test_a_broken_plugin_is_named(plugin):
    with pytest.raises(CladError, match="broken engine cannot be loaded"):
        load_engine("broken")


@pytest.mark.parametrize("name", ["whoosh", "minimal"])
def test_an_unknown_option_is_misuse(plugin, name):
    with pytest.raises(UsageError, match=f"do not suit the {name} engine"):
        load_engine(name, {"colour": "red"})


def test_a_plugin_serves_an_index_through_its_changes(plugin, cli, tmp_path):
    notes = write_folder(tmp_path / "notes", {"a.txt": "green trees", "b.txt": "green tea"})
    assert cli("index", notes, "--engine", "minimal").code == 0
    assert cli("query", '"green tea"', "--json").ids == ["b.txt"]
    write_folder(notes, {"b.txt": "black coffee", "c.txt": "tall trees"})
    assert cli("index").code == 0
    assert cli("query", "tea", "--json").ids == []
    assert cli("query", "--like", "a.txt", "--candidates", "engine", "--json").ids == ["c.txt"]
    assert len(list((tmp_path / "index").rglob("entries.json"))) == 1
    assert Index.open(tmp_path / "index").check() == []


def test_every_protocol_is_public():
    defined = {
        n for n, v in vars(protocol).items() if getattr(v, "__module__", "") == protocol.__name__
    }
    assert defined - set(engines.__all__) == set()
    assert isinstance(SimpleNamespace(settle=print), protocol.Remote)
