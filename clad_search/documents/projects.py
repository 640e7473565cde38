"""A site generator's own rules on which files become pages. They count only in its project.

To add a generator, name its configuration files in `_GENERATORS`. If a pattern cannot say which
files it leaves out, write a function like `_jekyll_rules`.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from clad_search.errors import CladError

_HUGO_CONFIGURATIONS = [
    f"{place}{stem}.{suffix}"
    for place in ("", "config/_default/")
    for stem in ("hugo", "config")
    for suffix in ("toml", "yaml", "yml", "json")
]
_CONTENT = re.compile(r".*\.(?:md|markdown|mdown|html?|adoc|asciidoc|org|rst|pandoc)", re.I)
_BUNDLE = re.compile(r"(.*/)index(?:\.[\w-]+)?\.\w+")
_JEKYLL_CONFIGURATIONS = ["_config.yml", "_config.yaml", "_config.toml"]
_EXCLUDED = ["node_modules", "vendor/bundle", "vendor/cache", "vendor/gems", "vendor/ruby"]


class Project(NamedTuple):
    configuration: Path
    prefix: str
    """The source folder's path in the project: "" or ending in "/"."""
    paths: Sequence[str]
    """The source's files, by their paths in the project."""

    def settings(self) -> dict[str, Any]:
        """Read the configuration, with its top keys in lower case."""
        import tomllib

        import yaml

        from clad_search.util.io import decode

        is_toml = self.configuration.suffix == ".toml"
        try:
            text = decode(self.configuration.read_bytes())
            # This loader keeps every value as text, and so passes over a generator's own tags.
            found = tomllib.loads(text) if is_toml else yaml.load(text, yaml.BaseLoader)
        except (OSError, ValueError, yaml.YAMLError) as error:
            cause = str(error).partition("\n")[0]
            raise CladError(
                f"Cannot read {self.configuration} ({cause}), which says what the site publishes. "
                "Mend it, or index the built site."
            ) from error
        return {key.lower(): v for key, v in found.items()} if isinstance(found, dict) else {}


class Rules(NamedTuple):
    """Paths in the project that never become pages, and those that wait for their dates."""

    never: Collection[str]
    dated: Collection[str] = ()


def _folder(name: object) -> str:
    """Return a configured folder as the start of its files' paths."""
    return "".join(f"{part}/" for part in str(name).split("/") if part not in ("", "."))


def _is_true(value: object) -> bool:
    return str(value).lower() == "true"


def _hugo_rules(project: Project) -> Rules | None:
    """Hugo makes pages of its content folders, but not of other files in a page's folder."""
    file = project.configuration
    is_own_name = file.stem == "hugo" or file.parent.name == "_default"
    # Many programs have a `config` file, Zola among them. Only Hugo's has this key.
    if not is_own_name and not re.search(rb"(?im)^\W*baseurl\W", file.read_bytes()):
        return None
    settings = project.settings()
    content = tuple(_content_folders(settings))
    if not any(own.startswith(project.prefix) or project.prefix.startswith(own) for own in content):
        return None
    pages = {path for path in project.paths if _CONTENT.fullmatch(path)}
    bundles = {found[1] for found in map(_BUNDLE.fullmatch, pages) if found} - set(content)
    never = {path for path in project.paths if not path.startswith((*content, "static/"))}
    for path in pages - never - {p for p in pages if p.startswith("static/")}:
        around = [f"{parent}/" for parent in PurePosixPath(path).parents]
        if not bundles.isdisjoint(around[1:] if _BUNDLE.fullmatch(path) else around):
            never.add(path)
    for pattern in settings.get("ignorefiles") or ():
        with suppress(re.error):
            never.update(path for path in project.paths if re.search(pattern, f"/{path}"))
    return Rules(never, () if _is_true(settings.get("buildfuture")) else pages)


def _content_folders(settings: Mapping[str, Any]) -> Iterator[str]:
    yield _folder(settings.get("contentdir", "content"))
    languages, module = settings.get("languages"), settings.get("module")
    for language in languages.values() if isinstance(languages, dict) else ():
        own = language.items() if isinstance(language, dict) else ()
        yield from (_folder(name) for key, name in own if key.lower() == "contentdir")
    for mount in module.get("mounts", ()) if isinstance(module, dict) else ():
        if isinstance(mount, dict) and str(mount.get("target")).startswith("content"):
            yield _folder(mount.get("source"))


def _jekyll_rules(project: Project) -> Rules | None:
    """Jekyll leaves out names with an underscore, but for posts and collections with output."""
    settings = project.settings()
    if project.prefix.startswith(_folder(settings.get("destination", "_site"))):
        return None
    collections = settings.get("collections")
    collections = collections if isinstance(collections, dict) else {}
    output = (
        n for n, own in collections.items() if isinstance(own, dict) and _is_true(own.get("output"))
    )
    dated = {"_posts", *(f"_{name}" for name in output)}
    built = {
        *dated,
        *_listed(settings, "include"),
        *_folder(settings.get("collections_dir", "")).split("/"),
    }
    excluded = [*_EXCLUDED, *map(_folder, _listed(settings, "exclude"))]
    for default in _listed(settings, "defaults"):
        with_values = default if isinstance(default, dict) else {}
        scope, values = (with_values.get(key) or {} for key in ("scope", "values"))
        if str(values.get("published")).lower() == "false" and _folder(scope.get("path", "")):
            excluded.append(_folder(scope["path"]))

    source, never, waiting = _folder(settings.get("source", "")), set(), set()
    for path in project.paths:
        inner = path.removeprefix(source)
        parts = set(inner.split("/"))
        is_excluded = any(fnmatchcase(f"{inner}/", f"{own.rstrip('/')}/*") for own in excluded)
        if is_excluded or any(part.startswith("_") for part in parts - built):
            never.add(path)
        elif parts & dated and not _is_true(settings.get("future")):
            waiting.add(path)
    return Rules(never, waiting)


def _listed(settings: Mapping[str, Any], key: str) -> list[Any]:
    value = settings.get(key)
    return value if isinstance(value, list) else []


def _leaving_out(pattern: str) -> Callable[[Project], Rules]:
    """For a generator that builds all files but those whose paths have this pattern."""
    return lambda project: Rules({path for path in project.paths if re.match(pattern, path)})


def _named(stem: str) -> list[str]:
    return [f"{stem}.{suffix}" for suffix in ("js", "ts", "mjs", "mts", "cjs")]


_GENERATORS: dict[str, tuple[Sequence[str], Callable[[Project], Rules | None]]] = {
    "Hugo": (_HUGO_CONFIGURATIONS, _hugo_rules),
    "Jekyll": (_JEKYLL_CONFIGURATIONS, _jekyll_rules),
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
