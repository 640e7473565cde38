import os
import subprocess
import sys
from pathlib import Path

import pytest
from pathspec import GitIgnoreSpec

from clad_search.documents.folder import scan_folder
from clad_search.documents.globs import Globs
from clad_search.errors import CladError, UsageError


@pytest.fixture
def ids(tmp_path, save):
    """Create the named files, then scan."""

    def ids(*names, **options):
        for name in names:
            save(name)
        return [file.id for file in scan_folder(tmp_path, **options).files]

    return ids


def test_ids_are_sorted_relative_paths(ids):
    names = ["A.PDF", "Minutes 3.5.2024", "README", "b/crème brûlée.md", "b/d/e.txt", "c.html"]
    assert ids(*reversed(names)) == names


def test_hidden_files_and_indexes_are_left_out_silently(ids, tmp_path):
    names = [".a.txt", ".git/b.txt", "~$c.docx", "old/clad-index.json", "old/d.txt", "own/e.txt"]
    leave_out = [tmp_path / "own", tmp_path / "log.csv", tmp_path / "absent"]
    assert ids(*names, "log.csv", "kept.txt", leave_out=leave_out) == ["kept.txt"]
    assert scan_folder(tmp_path).skipped == []


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["*.md"], [], ["a.md", "docs/b.MD", "docs/drafts/c.md"]),
        (["/*.md"], [], ["a.md"]),
        (["./docs"], ["drafts/"], ["docs/b.MD", "docs/d.txt"]),
        (["docs/**/*.txt", "*.py"], [], ["docs/d.txt", "docs/e.py"]),
        ([], ["*.md", "!a.md"], ["a.md", "docs/d.txt"]),
        ([], ["docs/**"], ["a.md"]),
    ],
)
def test_globs(ids, include, exclude, expected):
    names = ["a.md", "docs/b.MD", "docs/drafts/c.md", "docs/d.txt", "docs/e.py"]
    assert ids(*names, include=include, exclude=exclude) == expected


def test_a_glob_matches_a_decomposed_name(ids):
    assert ids("cafe\u0301/a.txt", "b.txt", exclude=["café"]) == ["b.txt"]


def test_a_malformed_glob(ids):
    with pytest.raises(UsageError, match="not a valid glob"):
        ids(exclude=["drafts\\"])


def test_nested_gitignore_files(ids, save):
    save(".gitignore", "\ufeff*.txt\r\n# comment\r\nbad\\\r\nbuild/\r\n/top.md\r\n")
    save("sub/.gitignore", "!keep.txt\n/local.md\n")
    ignored = ["a.txt", "top.md", "sub/b.txt", "sub/build/c.md", "sub/local.md"]
    kept = ["local.md", "sub/deep/local.md", "sub/keep.txt", "sub/top.md"]
    assert ids(*ignored, *kept) == kept


def test_links_are_followed_once_and_loops_end(save, tmp_path):
    root = save("root/real/a.txt").parent.parent
    save("outside/b.txt")
    save("sibling.txt")
    links = {"alias": "real", "real/loop": "..", "up": "..", "out": "../outside", "self": "self"}
    for name, target in {**links, "gone.txt": "nowhere"}.items():
        (root / name).symlink_to(target)
    scan = scan_folder(root, follow_links=True)
    assert [file.id for file in scan.files] == ["out/b.txt", "real/a.txt"]
    assert dict(scan.skipped) == {
        **dict.fromkeys(["alias", "real/loop", "up"], "link to a folder that is already covered"),
        **dict.fromkeys(["gone.txt", "self"], "broken link"),
    }


def test_a_link_brings_in_nothing_that_the_folder_does_not_offer(save, tmp_path):
    for name in ("site/a.txt", "site/.env", "site/secret/b.txt", "outside/c.txt"):
        save(name)
    root = tmp_path / "site"
    (root / ".gitignore").write_text("secret/")
    refused = {"d.txt": ".env", "e.txt": "secret/b.txt", "f.txt": "../outside/c.txt"}
    refused |= {"g": "../outside", "h.txt": "f.txt"}
    for name, target in {**refused, "same.txt": "a.txt"}.items():
        (root / name).symlink_to(target)
    scan = scan_folder(root)
    assert [file.id for file in scan.files] == ["a.txt", "same.txt"]
    assert {id for id, reason in scan.skipped if "--follow-links" in reason} == set(refused)


@pytest.mark.parametrize(
    ("rules", "kept", "left_out"),
    [
        ({".gitignore": "site/docs/private/\n*.tmp.md"}, ["a.md", "keep.md"], 3),
        ({".gitignore": "/private/"}, None, 0),
        ({"site/.gitignore": "docs/*\n!docs/keep.md"}, ["keep.md"], 4),
        ({".gitignore": "*.md", "site/docs/.gitignore": "!keep.md"}, ["keep.md"], 4),
        (
            {".git/info/exclude": "private", "site/docs/.gitignore": "a.md"},
            ["b.tmp.md", "keep.md"],
            2,
        ),
        ({".gitignore": "docs/\n*.md"}, None, 0),
        ({".gitignore": "site\n*.md"}, None, 0),
    ],
)
def test_the_repository_around_the_folder_has_its_say(save, tmp_path, rules, kept, left_out):
    names = ["a.md", "b.tmp.md", "keep.md", "private/c.md", "private/d.md"]
    for name in [".git/info/exclude", *(f"site/docs/{name}" for name in names)]:
        save(name)
    for name, text in rules.items():
        (tmp_path / name).write_text(text)
    scan = scan_folder(tmp_path / "site/docs")
    assert ([file.id for file in scan.files], scan.ignored_from_above) == (kept or names, left_out)


@pytest.mark.parametrize(
    "pattern", ["b", "b/", "/b", "a/b", "a/b/", "a/b/c.md", "c.md", "/c.md", "a b"]
)
def test_a_plain_pattern_matches_as_git_does(pattern):
    paths = ["b", "b/", "c.md", "a/b", "a/b/c.md", "x/a/b/c.md", "ab/c.mdx", "b/x.md", "a b/c"]
    spec = GitIgnoreSpec.from_lines([pattern])
    assert list(map(Globs([pattern]).match, paths)) == list(map(spec.match_file, paths))


def test_other_files_are_listed_with_reasons(save, tmp_path):
    save("photo.JPG")
    os.mkfifo(tmp_path / "pipe.txt")
    assert scan_folder(tmp_path).skipped == [
        ("photo.JPG", "unsupported type .jpg"),
        ("pipe.txt", "not a regular file"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_get_printable_unique_ids(save, tmp_path):
    names = {"caf%%E9.txt": b"caf\xe9.txt", "caf%E9.txt": b"caf%E9.txt", "x%0Ay.txt": b"x\ny.txt"}
    for name in names.values():
        save(os.fsdecode(name), name)
    assert {f.id: Path(f.path).read_bytes() for f in scan_folder(tmp_path).files} == names


def test_a_folder_that_cannot_be_listed_is_told_apart(save, tmp_path, monkeypatch):
    save("open/a.txt")
    save("shut/b.txt")
    scandir = os.scandir

    def guarded(path):  # Permissions would not stop a test run by root.
        if path.endswith("shut"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        scan = scan_folder(tmp_path)
    assert [file.id for file in scan.files] == ["open/a.txt"]
    assert scan.unlisted == [("shut", "permission denied")]


def test_a_missing_root_is_an_error_and_not_an_empty_folder(tmp_path):
    with pytest.raises(CladError, match=r"Cannot list .*absent: no such file"):
        scan_folder(tmp_path / "absent")


def test_the_stamp_sees_an_edit_that_keeps_size_and_date(save, tmp_path):
    path = save("a.txt", "one")
    status = path.stat()
    (before,) = scan_folder(tmp_path).files
    assert scan_folder(tmp_path).files == [before]
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    (after,) = scan_folder(tmp_path).files
    assert after.size == before.size == 3
    assert after.stamp != before.stamp
    assert 0 <= after.stamp < 2**63


def test_scanning_and_reading_plain_text_import_no_parser(save, tmp_path):
    program = f"""
import sys
from pathlib import Path
from clad_search.documents import files
from clad_search.documents import folder
folder.scan_folder(Path({str(tmp_path)!r}))
files.read_file({str(save("a.txt"))!r}, "a")
print({{"lxml", "pypdfium2", "openpyxl", "yaml", "chardet", "cmarkgfm"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_bins_and_thumbnails_are_left_out_and_old_formats_get_a_remedy(save, tmp_path):
    system = ["$Recycle.Bin/a.md", "RECYCLER/a.md", "x/@eaDir/a.md", "#recycle/a.md", "Thumbs.db"]
    for name in [*system, "__MACOSX/a.md", "recycled/paper.md", "a.DOC", "a.png"]:
        save(name)
    scan = scan_folder(tmp_path)
    assert [file.id for file in scan.files] == ["recycled/paper.md"]
    assert dict(scan.skipped) == {
        "a.DOC": ".doc files are not read; save it as .docx",
        "a.png": "unsupported type .png",
    }


def test_better_readers_make_every_file_look_changed(save, tmp_path, monkeypatch):
    save("a.md")
    (before,) = scan_folder(tmp_path).files
    monkeypatch.setattr("clad_search.documents.folder.READER_VERSION", 0)
    assert scan_folder(tmp_path).files[0].stamp != before.stamp
