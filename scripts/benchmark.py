#!/usr/bin/env python3
"""Time clad-search and its peers in one run, and print Markdown tables. Keep the machine quiet."""

import argparse
import compileall
import shutil
import sys
import tempfile
from itertools import product, starmap
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.corpora import NAMES, Corpus, prepare
from benchmarks.steps import run, step
from benchmarks.systems import SYSTEMS

OURS = "clad-search, vectors"
COMMAND = (sys.executable, "-m", "clad_search")
SLOW = {"100k": ["Whoosh"], "1m": ["Whoosh", "clad-search, whoosh", "bm25s", "scikit-learn"]}
"""Left out unless named: they would take most of the run."""
TURNS = 3
PROCESS_TURNS = 25
REPEATED_UP_TO_SECONDS = 20

Figures = dict[str, Any]


def folder_of(system: str, corpus: Corpus) -> Path:
    return corpus.folder / "indexes" / system.replace(", ", "-")


def in_turns(name: str, systems: list[str], corpus: Corpus) -> dict[str, Figures]:
    """Each system's median figures. They take turns, as a shared machine's speed drifts."""
    runs: dict[str, list[Figures]] = {system: [] for system in systems}
    for _, system in product(range(TURNS), systems):
        if runs[system] and runs[system][0]["seconds"] > REPEATED_UP_TO_SECONDS:
            continue
        folder = folder_of(system, corpus)
        if name == "build":
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        runs[system].append(step(name, system, corpus, folder))
    return {s: {key: median(run[key] for run in own) for key in own[0]} for s, own in runs.items()}


def measure(systems: list[str], corpus: Corpus) -> dict[str, Figures]:
    found = {system: {"build": own} for system, own in in_turns("build", systems, corpus).items()}
    for system, figures in found.items():
        files = (path for path in folder_of(system, corpus).rglob("*") if path.is_file())
        figures["size"] = sum(path.stat().st_size for path in files)
    if OURS in found:
        clicks, folder = corpus.folder / "clicks.csv", folder_of(OURS, corpus)
        found[OURS]["train"] = run(*COMMAND, "train", clicks, "--json", "--index", folder)
    # More-like-this never opens the text index, so our other engines would answer the same.
    asked = [system for system in systems if system == OURS or "clad-search" not in system]
    for system, figures in in_turns("queries", asked, corpus).items():
        found[system]["queries"] = figures
    if OURS in found and "scikit-learn" in found and corpus.folder.name == "20ng":
        found[OURS]["export"] = measure_export(corpus)
    if OURS in found:
        found[OURS] |= measure_ours(corpus)
    return found


def measure_export(corpus: Corpus) -> list[float]:
    """Our seconds and scikit-learn's."""
    folder, theirs = folder_of(OURS, corpus), folder_of("scikit-learn", corpus)
    ours = (*COMMAND, "export", "--out", folder.parent / "related.jsonl", "--index", folder)
    pairs = [(run(*ours), step("export", "scikit-learn", corpus, theirs)) for _ in range(TURNS)]
    return [median(turn["seconds"] for turn in own) for own in zip(*pairs, strict=True)]


def measure_ours(corpus: Corpus) -> Figures:
    folder, figures = folder_of(OURS, corpus), Figures()
    query = (*COMMAND, "query", "--like", next(iter(corpus.answers())), "--index", folder)
    imports = (sys.executable, "-c", "import typer, numpy, scipy.sparse")
    pairs = [(run(*query)["seconds"], run(*imports)["seconds"]) for _ in range(PROCESS_TURNS)]
    figures["process"] = [median(times) for times in zip(*pairs, strict=True)]
    figures["kept"] = step("kept", OURS, corpus, folder)
    figures["update"] = step("update", OURS, corpus, folder)
    return figures


def row(system: str, figures: Figures) -> str:
    build, asked = figures["build"], figures.get("queries")
    cells = [
        f"{build['seconds']:.1f}",
        f"{figures['size'] / 1e6:,.0f}",
        f"{build['peak'] / 1e6:,.0f}",
    ]
    if asked:
        cells += [f"{asked[p] * 1000:.2f}" for p in ("p50", "p95")]
        cells.append(f"{asked['quality']:.2f}")
    return f"| {system} | {' | '.join(cells + [''] * (6 - len(cells)))} |"


def notes(found: dict[str, Figures]) -> list[str]:
    ours = found[OURS]
    train, kept, (query, imports) = ours["train"], ours["kept"], ours["process"]
    update, build = ours["update"]["seconds"], ours["build"]["seconds"]
    lines = [
        f"Training: {train['seconds']:.0f} s and {train['peak'] / 1e6:,.0f} MB; "
        f"{'published' if train['published'] else 'not published'}.",
        f"A whole `query --like` process: {query:.2f} s, {query / imports:.2f} times the imports.",
        f"Kept of the exact top 10: {kept['trained']:.1%}; untrained {kept['untrained']:.1%}.",
        f"Updating 10 documents: {update:.2f} s, {update / build:.1%} of a build.",
    ]
    if "export" in ours:
        own, peer = ours["export"]
        lines.append(f"`export`: {own:.1f} s, against {peer:.1f} s for scikit-learn's neighbours.")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "clad-benchmark"))
    arguments = parser.parse_args()
    # `pip install` compiles a package; in a checkout, every process might do it again.
    compileall.compile_dir(Path(__file__).parents[1] / "clad_search", quiet=1)
    for name in arguments.corpora:
        systems = arguments.systems or [s for s in SYSTEMS if s not in SLOW.get(name, ())]
        found = measure(systems, prepare(name, arguments.work.absolute()))
        print(f"\n### {name}\n")
        print("| System | Build, s | Size, MB | Peak, MB | p50, ms | p95, ms | nDCG@10 |")
        print("| --- |" + " ---: |" * 6)
        print(*starmap(row, found.items()), sep="\n", flush=True)
        if OURS in found:
            print("", *(f"- {line}" for line in notes(found)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
