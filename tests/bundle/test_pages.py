"""The table of addresses finds what the matcher of all addresses finds."""

from clad_search import Document, Index
from clad_search.addresses.matching import Matcher
from clad_search.bundle.catalog import catalog_of
from clad_search.bundle.pages import matcher_for, page_table
from clad_search.corpus.lookup import keys_by_id
from clad_search.store.snapshot import Snapshot
from tests.planted import write_folder

SITE = "https://example.org/docs/"
FILES = {
    "index.md": "Home",
    "guide/README.md": "The guide",
    "guide/Oak Trees.md": "Oaks",
    "guide/setup.md": "Setting up",
    "api/setup.md": "---\naliases: [/docs/old/install/]\n---\nThe call",
    "api/_index.md": "The calls",
    "moved.md": "---\nredirect_to: /docs/guide/setup/\n---\nMoved",
    "café.html": "<p>Coffee</p>",
    "report.txt": "---\nslug: yearly\n---\nThe year",
    "was.md": "A page that is to be renamed, with enough words to be recognised as the same one",
}
PATHS = [
    *("", "index.html", "guide", "guide/README.html", "guide/oak-trees/", "guide/Oak%20Trees.md"),
    *("guide/setup/#top", "api/setup.html?utm_source=a", "old/install", "api/", "moved/"),
    *("caf%C3%A9.html", "report/", "was/", "is/", "?p=12", "index.php?p=13&x=1", "?p=14", "setup"),
    "nowhere/",
]


def test_the_same_documents_are_found_among_fewer(tmp_path):
    source = write_folder(tmp_path / "site", FILES)
    index = Index.build(source, tmp_path / "index", engine="vectors", site_url=SITE)
    (source / "was.md").rename(source / "is.md")
    index.update()
    index.add([Document(f"p{n}", "A post", metadata={"url": f"{SITE}?p={n}"}) for n in (12, 13)])
    snapshot = Snapshot(index.path)
    corpus, aliases = snapshot.corpus, snapshot.source_state.aliases
    rows = corpus.live.nonzero()[0]
    catalog = catalog_of(corpus, rows[corpus.keys[rows].argsort()])
    table, whole = page_table(catalog, aliases), Matcher(keys_by_id(corpus, aliases), ["/"])
    pages = [start + path for path in PATHS for start in (SITE, "/docs/", "/")]
    expected = [whole.key(page) for page in pages]
    assert [matcher_for(page, catalog, table, aliases, "/").key(page) for page in pages] == expected
    assert len(set(expected) - {None}) >= len(FILES)
