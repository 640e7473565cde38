"""Hugo makes pages of its content folders, but not of the other files in a page's own folder."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from clad_search.documents.projects.project import Project, Rules, folder, is_true

CONFIGURATIONS = [
    f"{place}{stem}.{suffix}"
    for place in ("", "config/_default/")
    for stem in ("hugo", "config")
    for suffix in ("toml", "yaml", "yml", "json")
]
_CONTENT = re.compile(r".*\.(?:md|markdown|mdown|html?|adoc|asciidoc|org|rst|pandoc)", re.I)
_BUNDLE = re.compile(r"(.*/)index(?:\.[\w-]+)?\.\w+")


def rules(project: Project) -> Rules | None:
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
    return Rules(never, () if is_true(settings.get("buildfuture")) else pages)


def _content_folders(settings: Mapping[str, Any]) -> Iterator[str]:
    yield folder(settings.get("contentdir", "content"))
    languages, module = settings.get("languages"), settings.get("module")
    for language in languages.values() if isinstance(languages, dict) else ():
        own = language.items() if isinstance(language, dict) else ()
        yield from (folder(name) for key, name in own if key.lower() == "contentdir")
    for mount in module.get("mounts", ()) if isinstance(module, dict) else ():
        if isinstance(mount, dict) and str(mount.get("target")).startswith("content"):
            yield folder(mount.get("source"))
