"""Verifying an index: every byte against its checksum, and the text index against the store."""

from collections import Counter
from pathlib import Path

from clad_search.clicks import events
from clad_search.engines.opening import open_text_index
from clad_search.errors import DamagedIndexError
from clad_search.store.click_files import lost_click_files
from clad_search.store.manifest import (
    PARTS,
    manifest_copy_faults,
    read_latest_manifest,
    refuse_links,
)
from clad_search.store.parts import faults
from clad_search.store.snapshot import Snapshot, commit_mark


def check_index(folder: Path) -> list[str]:
    """List what is wrong with the index. This takes no lock and changes nothing."""
    while True:
        mark = commit_mark(folder)
        try:
            problems = damaged_files(folder) or _disagreements(Snapshot(folder))
            problems += manifest_copy_faults(folder)
        except (DamagedIndexError, FileNotFoundError) as error:
            problems = [str(error)]
        if not problems or commit_mark(folder) == mark:
            return problems + lost_click_files(folder) + events.problems(folder)


def damaged_files(folder: Path) -> list[str]:
    refuse_links(folder)
    checksums = read_latest_manifest(folder).checksums
    return [fault for part in checksums for fault in faults(folder / PARTS / part, checksums[part])]


def _disagreements(snapshot: Snapshot) -> list[str]:
    corpus, engine = snapshot.corpus, snapshot.manifest.settings.engine
    stored = Counter(corpus.keys[corpus.live].tolist())
    searcher = open_text_index(snapshot)
    try:
        indexed = Counter(searcher.keys())
    finally:
        searcher.close()
    counts = {
        "documents share a key with another": stored.total() - len(stored),
        f"documents are missing from the {engine} index": (stored - indexed).total(),
        f"entries of the {engine} index have no document": (indexed - stored).total(),
    }
    return [f"{count:,} {fault}" for fault, count in counts.items() if count]
