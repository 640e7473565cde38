#!/usr/bin/env python3
"""Freeze small indexes of the current format for tests/test_compatibility.py."""

import json
import shutil
import sys
import tempfile
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from clad_search import Document, Index  # noqa: E402
from clad_search.arrays import stable_hash  # noqa: E402
from clad_search.store.manifest import FORMAT  # noqa: E402
from clad_search.store.served import Click, ServedWriter, Shown  # noqa: E402
from clad_search.store.transaction import transaction  # noqa: E402
from tests import planted  # noqa: E402


def build(engine: str) -> Index:
    """A renamed file, a deleted row, a recent segment, every kind of event, and two models."""
    documents = [replace(d, id=f"{d.id}.md") for d in planted.two_sided(72, topics=3, styles=3)]
    ids = [document.id for document in documents]
    pages = {d.id: f"---\nshelf: {n % 5}\n---\n{d.text}" for n, d in enumerate(documents)}
    folder = planted.write_folder(Path("notes"), pages)
    index = Index.build(folder, "index", engine=engine)
    clicks = planted.write_table(Path("clicks.csv"), planted.topical_clicks(documents, ids))
    reports = [index.train(clicks, algorithm="xing-diagonal")]
    index.rollback(0)  # So that the second model need not beat the first.
    triplets = planted.write_table(
        Path("triplets.csv"), [ids[0:7:3]], ("source", "closer", "farther")
    )
    lists = [
        {"query": "a query", "shown": ids[:3], "clicked": ids[1:2], "visitor": "v", "time": 1e9}
    ]
    reports.append(index.train(triplets, planted.write_jsonl(Path("lists.jsonl"), lists)))
    if not all(report.published for report in reports):
        sys.exit(f"A model was not published: {[report.reason for report in reports]}")
    (folder / ids[0]).rename(folder / "renamed.md")
    index.update()
    return index


def freeze(engine: str, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        index = build(engine)
        index.add(Document("added", index.get("renamed.md").text[:200], "Added later"))
        with closing(ServedWriter(index.path)) as log:
            shown = (stable_hash("added"),)
            (ticket,), _ = log.write([Shown(1e9, "a query", shown, shown, 2)], [])
            log.write([], [Click(1e9, ticket, "added")])
        with transaction(index.path, "freezing", print) as store:
            store.record(settings=replace(store.manifest.settings, source="notes"))
        lists = {id: [hit.id for hit in hits] for id, hits in list(index.export(3))[:12]}
        facts = {"documents": len(index), "clicks": index.info()["clicks"], "lists": lists}
        shutil.make_archive(str(target), "zip", "index")
    target.with_suffix(".json").write_text(json.dumps(facts, indent=1) + "\n")


def main() -> None:
    for engine, ending in (("whoosh", ""), ("tantivy", "-tantivy")):
        target = ROOT / "tests" / "frozen" / f"format-{FORMAT}{ending}"
        if target.with_suffix(".json").exists():
            print(f"{target.name} is frozen already, and must stay as it is.", file=sys.stderr)
        else:
            freeze(engine, target)


if __name__ == "__main__":
    main()
