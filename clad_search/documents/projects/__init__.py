"""A site generator's own rules on which files become pages. They count only in its project.

To add a generator, name its configuration files in `_GENERATORS`. If a pattern cannot say which
files it leaves out, write a module like `jekyll.py`.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from clad_search.documents.projects import hugo, jekyll
from clad_search.documents.projects.project import Project, Rules


def _leaving_out(pattern: str) -> Callable[[Project], Rules]:
    """For a generator that builds all files but those whose paths have this pattern."""
    return lambda project: Rules({path for path in project.paths if re.match(pattern, path)})


def _named(stem: str) -> list[str]:
    return [f"{stem}.{suffix}" for suffix in ("js", "ts", "mjs", "mts", "cjs")]


_GENERATORS: dict[str, tuple[Sequence[str], Callable[[Project], Rules | None]]] = {
    "Hugo": (hugo.CONFIGURATIONS, hugo.rules),
    "Jekyll": (jekyll.CONFIGURATIONS, jekyll.rules),
    "Docusaurus": (
        _named("docusaurus.config"),
        _leaving_out(r"(?:docs|blog|versioned_docs|i18n|src/pages)/(?:.*/)?_"),
    ),
    "Astro": (_named("astro.config"), _leaving_out(r"src/(?:pages|content)/(?:.*/)?_")),
    "Eleventy": (
        [".eleventy.js", *_named("eleventy.config")],
        _leaving_out(r"(?:.*/)?_(?:includes|layouts|data)/"),
    ),
    "Quarto": (["_quarto.yml"], _leaving_out(r"(?!_site/|_book/)(?:.*/)?_")),
    "Logseq": (["logseq/config.edn"], _leaving_out(r"logseq/(?:bak|version-files)/")),
}


class Unbuilt(NamedTuple):
    """What a generator makes of a source's files, by their ids."""

    generator: str = ""
    never: Sequence[str] = ()
    dated: Sequence[str] = ()
    """These become pages only once their dates have passed."""


def unbuilt_files(source: Path, ids: Sequence[str]) -> Unbuilt:
    """Apply the rules of the nearest project that is in or above `source`, in its repository."""
    source = source.resolve()
    for root in (source, *source.parents):
        prefix = "".join(f"{part}/" for part in source.relative_to(root).parts)
        for name, (configurations, rules_of) in _GENERATORS.items():
            for file in filter(Path.is_file, (root / each for each in configurations)):
                if rules := rules_of(Project(file, prefix, [prefix + id for id in ids])):
                    never, dated = ([path[len(prefix) :] for path in own] for own in rules)
                    return Unbuilt(name, never, dated)
        if (root / ".git").exists():
            break
    return Unbuilt()
