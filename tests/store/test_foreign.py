"""An index from someone else leads no read or write outside its folder."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from clad_search import CladError, Document, Index, check_index
from clad_search.store.manifest import PARTS, read_manifest, write_manifest
from clad_search.store.transaction import transaction
from tests.indexes import files_of, notes
from tests.planted import write_folder


@pytest.fixture
def theirs(tmp_path):
    return Index.build(write_folder(tmp_path / "docs", notes(6)), tmp_path / "theirs").path


@pytest.fixture
def outside(tmp_path):
    return write_folder(tmp_path / "outside", {"kept": "precious"})


def confirm_refused(theirs, outside, cause):
    before = files_of(outside)
    for use in (
        lambda: Index.open(theirs),
        lambda: Index.build(None, theirs),
        lambda: Index.build(None, theirs, rebuild=True),
        lambda: Index.restore(theirs, theirs.parent / "ours"),
    ):
        with pytest.raises(CladError, match=cause):
            use()
    assert files_of(outside) == before
    assert not (theirs.parent / "ours").exists()


@pytest.mark.parametrize("is_absolute", [False, True])
@pytest.mark.parametrize("kind", ["part", "file"])
def test_a_name_that_leaves_the_index(theirs, outside, kind, is_absolute):
    manifest = read_manifest(theirs)
    if kind == "part":
        part = str(outside) if is_absolute else "../../outside"
        manifest = replace(manifest, engine=part, checksums=manifest.checksums | {part: {}})
    else:
        name = str(outside / "kept") if is_absolute else "../../../outside/kept"
        manifest.checksums[manifest.engine][name] = 8, 0
    write_manifest(theirs, manifest)
    confirm_refused(theirs, outside, "outside the index|Both copies")


@pytest.mark.parametrize(
    "pattern",
    ["writer.txt", "served.sqlite", "verdicts.json.new", "parts", "parts/seg*", "parts/seg*/keys*"],
)
def test_a_symbolic_link(theirs, outside, pattern):
    if link := next(theirs.glob(pattern), None):
        link.symlink_to(link.rename(outside / link.name))
    else:
        (theirs / pattern).symlink_to(outside / "kept")
    confirm_refused(theirs, outside, "symbolic link")


def test_linked_rules_serve_their_own_index_and_are_not_restored(theirs, outside, tmp_path):
    (outside / "rules.toml").write_text('never = ["t1/*"]')
    (theirs / "rules.toml").symlink_to(outside / "rules.toml")
    Index.open(theirs).backup(tmp_path / "backup")
    assert (tmp_path / "backup/rules.toml").read_text() == 'never = ["t1/*"]'
    with pytest.raises(CladError, match="symbolic link"):
        Index.restore(theirs, tmp_path / "ours")


def test_tantivy_deletes_nothing_elsewhere(tmp_path, outside):
    index = Index.build([Document("a", "one")], tmp_path / "theirs", engine="tantivy")
    with transaction(index.path, "test", print) as store:
        part = store.path(store.manifest.engine)
        (part / ".managed.json").write_text(managed := json.dumps([str(outside / "kept")]))
        sizes = json.loads((part / "sizes.json").read_text()) | {".managed.json": len(managed)}
        (part / "sizes.json").write_text(json.dumps(sizes))
        store.seal(part.name)
        store.record()
    with pytest.raises(CladError, match="damaged"):
        index.add(Document("b", "two"))
    assert (outside / "kept").exists()


def test_a_part_cannot_replace_ours_of_the_same_name(theirs, tmp_path):
    ours = shutil.copytree(theirs, tmp_path / "ours")
    with transaction(theirs, "test", print) as store:
        (theirs / PARTS / store.manifest.engine / "more").touch()
        store.seal(store.manifest.engine)
        store.record()
    with pytest.raises(CladError, match="different parts"):
        Index.restore(theirs, ours)
    assert check_index(ours) == []


def test_a_restore_adopts_no_path(cli, tmp_path, monkeypatch):
    (model := tmp_path / "model").mkdir()
    monkeypatch.setattr(
        "clad_search.text.embedding.embedder",
        lambda name: lambda texts: np.ones((len(list(texts)), 1), np.float32),
    )
    (sitemap := tmp_path / "sitemap.xml").write_text(
        "<urlset><url><loc>https://example.org/t0/0.txt</loc></url></urlset>"
    )
    docs = write_folder(tmp_path / "docs", notes(6))
    theirs = Index.build(docs, tmp_path / "theirs", sitemap=sitemap, embeddings=model)

    def paths(index):
        return [index.info()[name] for name in ("source", "sitemap", "embeddings")]

    said = cli("restore", theirs.path).err
    assert all(step in said for step in ("index SOURCE", "--sitemap", "--embeddings"))
    ours = Index.open(tmp_path / "index")
    write_folder(docs, {"private.txt": "secret"})
    ours.update()
    assert (paths(ours), len(ours), ours.check()) == ([None] * 3, 6, [])

    own = write_folder(tmp_path / "own", notes(3))
    Index.build(own, ours.path)
    assert paths(Index.restore(theirs.path, ours.path)) == [str(own), None, None]
    theirs.backup(tmp_path / "backup")
    Index.restore(tmp_path / "backup", theirs.path)
    assert paths(theirs) == [str(docs), str(sitemap), str(model)]
