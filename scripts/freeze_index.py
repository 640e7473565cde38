#!/usr/bin/env python3
"""Freeze a sample of each current format for tests/test_compatibility.py.

The bundle needs a cluster. Set CLAD_SEARCH_OPENSEARCH_URL as for the tests.
"""

# ruff: noqa: E402
import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from clad_search import Document, Index
from clad_search.bundle.cluster import OpenBundle
from clad_search.bundle.format import FORMAT as BUNDLE_FORMAT
from clad_search.bundle.format import write_bundle
from clad_search.bundle.registry import Registry
from clad_search.bundle.ubi_log import UbiWriter
from clad_search.clicks.store.served import FORMAT_VERSION as SERVED_FORMAT
from clad_search.clicks.store.served import Click, Impression, ServedWriter
from clad_search.progress import SILENT
from clad_search.store.manifest import FORMAT
from clad_search.store.transaction import transaction
from clad_search.util.hashing import stable_hash
from tests import planted
from tests.bundle.cluster_in_memory import RecordsInMemory


def build(engine: str) -> Index:
    """A renamed file, a deleted row, a recent segment, every kind of event, and two models."""
    documents = [replace(d, id=f"{d.id}.md") for d in planted.two_sided(72, topics=3, styles=3)]
    ids = [document.id for document in documents]
    pages = {d.id: f"---\nshelf: {n % 5}\n---\n{d.text}" for n, d in enumerate(documents)}
    described = pages[ids[1]].replace("---\n", "---\ndescription: Described\n", 1)
    pages[ids[1]] = f"{described}\n\n## Further on\n\n- An *outlying* [link]({ids[4]})\n"
    folder = planted.write_folder(Path("notes"), pages)
    index = Index.build(folder, "index", engine=engine, site_url="https://example.org/")
    clicks = planted.write_table(Path("clicks.csv"), planted.topical_clicks(documents, ids))
    reports = [index.train(clicks, judged=True, algorithm="xing-diagonal")]
    index.rollback(0)  # So that the second model need not beat the first.
    triplets = planted.write_table(
        Path("triplets.csv"), [ids[0:7:3]], ("source", "closer", "farther")
    )
    lists = [
        {"query": "a query", "shown": ids[:3], "clicked": ids[1:2], "visitor": "v", "time": 1e9}
    ]
    reports.append(
        index.train(triplets, planted.write_jsonl(Path("lists.jsonl"), lists), judged=True)
    )
    if not all(report.published for report in reports):
        sys.exit(f"A model was not published: {[report.reason for report in reports]}")
    (folder / ids[0]).rename(folder / "renamed.md")
    index.update()
    index.feedback(ids[2], good=ids[3], bad=ids[5])
    return index


def freeze_index(engine: str) -> dict[str, object]:
    index = build(engine)
    index.add(Document("added", index.get("renamed.md").text[:200], "Added later"))
    with closing(ServedWriter(index.path)) as log:
        shown = (stable_hash("added"),)
        (impression,), _ = log.write([Impression(1e9, "a query", shown, shown, 2)], [])
        log.write([], [Click(1e9, impression, "added")])
    with transaction(index.path, "freezing", print) as store:
        store.record(settings=replace(store.manifest.settings, source="notes"))
    lists = {id: [hit.id for hit in hits] for id, hits in list(index.export(3))[:12]}
    return {"documents": len(index), "clicks": index.info()["clicks"], "lists": lists}


def freeze_as_if_large(engine: str) -> dict[str, object]:
    """Only a large index has its basis rounded to bytes."""
    with patch("clad_search.corpus.basis._EXACT_UP_TO", 0):
        return freeze_index(engine)


def freeze_bundle() -> dict[str, object]:
    """The facts hold the documents too, so that a test can stand in for the cluster."""
    documents = planted.two_sided(72, topics=3, styles=3)
    ids = [document.id for document in documents]
    options = {"url": os.environ["CLAD_SEARCH_OPENSEARCH_URL"], "name": "frozen"}
    index = Index.build(documents, "full", engine="opensearch", engine_options=options)
    clicks = planted.write_table(Path("clicks.csv"), planted.topical_clicks(documents, ids))
    if not index.train(clicks, judged=True).published:
        sys.exit("The model was not published.")
    write_bundle(index.path, Path("index"), SILENT)
    lists = {id: [hit.id for hit in index.like(id, 3, candidates="model")] for id in ids[:12]}
    records = freeze_records(OpenBundle(Path("index").absolute()), ids[0], lists[ids[0]])
    return {"documents": {d.id: d.text for d in documents}, "lists": lists, "records": records}


def freeze_records(bundle: OpenBundle, source: str, shown: list[str]) -> dict[str, object]:
    """What servers leave in a cluster: the bundle's model, and a list with a click at rank 2."""
    records, keys = RecordsInMemory(), tuple(map(stable_hash, shown))
    Registry(records).adopt(bundle.contents)
    log = UbiWriter(records)
    served = Impression(1e9, stable_hash(source), keys, keys, 1, ids=tuple(shown), source_id=source)
    (impression,), _ = log.write([served], [])
    log.write([], [Click(1e9 + 9, impression, shown[1])])
    return records.stored


def freeze_served_log() -> dict[str, object]:
    """A list of each kind of source and of each experiment, most with a click."""
    Path("index").mkdir()
    keys = tuple(map(stable_hash, "abcd"))
    lists = [
        Impression(1e9, stable_hash("e"), keys, keys, 0),
        Impression(1e9 + 1, "7", keys, keys[::-1], 1, 11, "swap", "0 1"),
        Impression(1e9 + 2, None, keys, keys, 1, 12, "deeper", "3 14"),
        Impression(1e9 + 3, 7, keys, keys, 2, 13, "interleaved", "-MRM", 1),
    ]
    with closing(ServedWriter(Path("index"))) as log:
        impressions, _ = log.write(lists, [])
        log.write([], [Click(1e9 + 9, impression, "b") for impression in impressions[1:]])
    return {"lists": lists, "clicked": [[], [2], [1], [1]], "impressions": impressions}


SAMPLES = {
    f"format-{FORMAT}": partial(freeze_index, "whoosh"),
    f"format-{FORMAT}-tantivy": partial(freeze_as_if_large, "tantivy"),
    f"bundle-{BUNDLE_FORMAT}": freeze_bundle,
    f"served-{SERVED_FORMAT}": freeze_served_log,
}
"""Each makes the folder `index`, and returns what the tests expect of it."""


def main() -> None:
    for name, freeze in SAMPLES.items():
        target = ROOT / "tests" / "frozen" / name
        if target.with_suffix(".json").exists():
            print(f"{name} is frozen already, and must stay as it is.", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            facts = freeze()
            shutil.make_archive(str(target), "zip", "index")
        target.with_suffix(".json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    main()
