"""The files that `export` writes, as generators and spreadsheets read them."""

import csv
import io
import json

import pytest
import yaml

from clad_search import Document, Index, UsageError

ODD = "Tea 🍵 \x85\u2028\x7f\x1b[2J"
PAGES = {
    "a.md": ("=1+1", {"url": "/a/", "description": " @home\n", "date": "2024-05-01 23:30 -0800"}),
    "b.md": (ODD, {"Summary": "Cut \ud83d short", "date": "3 March 1921"}),
    "_posts/2023-02-01-c.md": ("Café", {}),
    "d.md": ("Unsure", {"date": "01/02/2024"}),
    "e.md": ("Undated", {}),
}


@pytest.fixture
def index(tmp_path):
    pages = [Document(id, f"green tea {id}", *rest) for id, rest in PAGES.items()]
    return Index.build(pages, tmp_path / "index", engine="vectors", jobs=1)


def test_json_is_one_object_keyed_by_id_that_yaml_reads_too(cli, index, tmp_path):
    assert index.export().write(tmp_path / "related.json", "json") == 5
    text = (tmp_path / "related.json").read_text("utf-8")
    assert cli("export", "--format", "json", "--out", "-").out == text
    lists = json.loads(text)
    assert lists == yaml.safe_load(text)
    assert {id: [entry["id"] for entry in entries] for id, entries in lists.items()} == {
        id: [hit.id for hit in hits] for id, hits in index.export()
    }
    shown = {e["title"]: (e["url"], e["description"], e["date"]) for e in lists["e.md"]}
    assert shown == {
        "=1+1": ("/a/", "@home", "2024-05-01"),
        index.get("b.md").title: (None, "Cut ? short", "1921-03-03"),
        "Café": (None, None, "2023-02-01"),
        "Unsure": (None, None, "01/02/2024"),
    }


def test_csv_keeps_text_as_text(cli, index, tmp_path):
    assert cli("export", "--format", "csv", "--out", tmp_path / "related.csv").code == 0
    text = (tmp_path / "related.csv").read_text("utf-8")
    assert text.startswith("\ufeffsource,") and "\x1b" not in text
    rows = list(csv.DictReader(text[1:].split("\n")))
    assert [row["rank"] for row in rows] == list("1234") * 5
    row = next(row for row in rows if row["id"] == "a.md")
    assert (row["title"], row["description"], row["url"]) == ("'=1+1", "'@home", "/a/")


def test_json_lines_stay_the_default_whatever_the_name(cli, index, tmp_path):
    assert "--format json" in cli("export", "--out", tmp_path / "old.json").err
    lines = {
        line["id"]: line
        for line in map(json.loads, (tmp_path / "old.json").read_text("utf-8").splitlines())
    }
    assert lines["a.md"]["url"] == "/a/"
    assert {entry["url"] for entry in lines["e.md"]["related"]} == {"/a/", None}


def test_an_unknown_format_writes_nothing(index, tmp_path):
    with pytest.raises(UsageError, match="jsonl, json, csv"):
        index.export().write(tmp_path / "out", "xml")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format", ["json", "csv"])
def test_standard_output_gets_the_files_bytes_on_any_console(index, tmp_path, monkeypatch, format):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n")
    monkeypatch.setattr("sys.stdout", console)
    index.export().write("-", format)
    index.export().write(tmp_path / "file", format)
    written = (tmp_path / "file").read_bytes().removeprefix("\ufeff".encode())
    assert console.buffer.getvalue() == written
