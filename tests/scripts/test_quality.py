"""The quality script, on a tiny generated stand-in for the public sets."""

import gzip
import importlib
import json
import sys
from pathlib import Path

import pytest

from tests.planted import topic_of, topical_clicks, two_sided

SCRIPTS = Path(__file__).parents[2] / "scripts"


def write(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode()))


@pytest.fixture
def quality(tmp_path, monkeypatch, capsys):
    documents = two_sided(144)
    records = [
        {"id": d.id, "title": "", "text": d.text, "label": topic_of(d.id), "split": split}
        for d, split in zip(documents, ["train"] * 108 + ["test"] * 36, strict=True)
    ]
    for name in ("tldr", "20ng"):
        write(tmp_path / name / "docs.jsonl.gz", map(json.dumps, records))
    pairs = topical_clicks(documents, [record["id"] for record in records], each=12)
    rows = ("\t".join(map(str, row)) for row in [("source", "target", "count"), *pairs])
    write(tmp_path / "tldr" / "related.tsv.gz", rows)
    monkeypatch.setenv("CLAD_SEARCH_DATA", str(tmp_path))
    monkeypatch.syspath_prepend(SCRIPTS)

    def run(*arguments):
        arguments = ["--work", tmp_path / "work", *arguments]
        monkeypatch.setattr(sys, "argv", ["quality.py", *map(str, arguments)])
        importlib.import_module("quality").main()
        return capsys.readouterr()

    return run


def cell(printed, row, column=2):
    line = next(line for line in printed.splitlines() if line.startswith(f"| {row} |"))
    return line.split("|")[column + 1].strip()


def test_cells_are_kept_and_refresh_a_page(quality, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- quality:pairs -->\nold\n<!-- /quality:pairs -->\nAfter\n")
    only = [
        "--only",
        "tfidf:tldr-untouched",
        "clad-untrained:tldr-untouched",
        "clad-trained:tldr-untouched",
    ]
    first = quality(*only)
    assert float(cell(first.out, "clad-search, trained").strip("*")) > float(
        cell(first.out, "clad-search, untrained")
    )
    assert cell(first.out, "all-MiniLM-L6-v2 cosine") == "not run"
    second = quality(*only, "--fresh", "tfidf", "--write", page)
    assert second.out == first.out
    assert "tfidf:tldr-untouched" in second.err and "clad-trained:tldr-untouched" not in second.err
    text = page.read_text()
    assert text.startswith("Before\n") and text.endswith("-->\nAfter\n") and "\nold" not in text
    assert cell(text, "clad-search, trained") == cell(first.out, "clad-search, trained")


def test_the_table_says_where_a_peer_wins(quality, tmp_path):
    quality("--only", "tfidf:tldr-untouched", "clad-untrained:tldr-untouched")
    path = tmp_path / "work" / "cells" / "clad-untrained" / "tldr-untouched.json"
    stored = json.loads(path.read_text())
    path.write_text(json.dumps({"package": "", "lists": dict.fromkeys(stored["lists"], ())}))
    out, err = quality("--only", "tfidf:tldr-untouched")
    assert "scikit-learn TF-IDF cosine beats clad-search, untrained" in out
    assert "--fresh clad-untrained" in err


def test_only_the_training_labels_reach_the_index(quality, tmp_path):
    from quality_table import columns, ours

    column = columns.newsgroups_split()
    index = ours.fed(column, tmp_path, engine="vectors")
    assert len(column.sources) == 36
    for id, label in column.classes.items():
        assert index.get(id).metadata == ({} if id in column.sources else {"label": label})


def test_labels_and_engine_candidates_are_trained_on(quality):
    baselines = ["clad-untrained:tldr-untouched", "clad-untrained:20ng-test"]
    out = quality("--only", "clad-engine", "clad-trained:20ng-test", *baselines).out
    clicks, labels = out.replace("*", "").split("## Labels")
    engine = cell(clicks, "clad-search, trained, `--candidates engine`")
    assert float(engine) > float(cell(clicks, "clad-search, untrained"))
    trained, untrained = (cell(labels, f"clad-search, {row}") for row in ("trained", "untrained"))
    assert float(trained) > float(untrained)
