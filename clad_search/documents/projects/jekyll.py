"""Jekyll leaves out names with an underscore, but for its posts and the collections it outputs."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from clad_search.documents.projects.project import Project, Rules, folder, is_true

CONFIGURATIONS = ["_config.yml", "_config.yaml", "_config.toml"]
_EXCLUDED = ["node_modules", "vendor/bundle", "vendor/cache", "vendor/gems", "vendor/ruby"]


def rules(project: Project) -> Rules | None:
    settings = project.settings()
    if project.prefix.startswith(folder(settings.get("destination", "_site"))):
        return None
    collections = settings.get("collections")
    collections = collections if isinstance(collections, dict) else {}
    output = (
        n for n, own in collections.items() if isinstance(own, dict) and is_true(own.get("output"))
    )
    dated = {"_posts", *(f"_{name}" for name in output)}
    built = {
        *dated,
        *_listed(settings, "include"),
        *folder(settings.get("collections_dir", "")).split("/"),
    }
    excluded = [*_EXCLUDED, *map(folder, _listed(settings, "exclude"))]
    for default in _listed(settings, "defaults"):
        with_values = default if isinstance(default, dict) else {}
        scope, values = (with_values.get(key) or {} for key in ("scope", "values"))
        if str(values.get("published")).lower() == "false" and folder(scope.get("path", "")):
            excluded.append(folder(scope["path"]))

    source, never, waiting = folder(settings.get("source", "")), set(), set()
    for path in project.paths:
        inner = path.removeprefix(source)
        parts = set(inner.split("/"))
        is_excluded = any(fnmatchcase(f"{inner}/", f"{own.rstrip('/')}/*") for own in excluded)
        if is_excluded or any(part.startswith("_") for part in parts - built):
            never.add(path)
        elif parts & dated and not is_true(settings.get("future")):
            waiting.add(path)
    return Rules(never, waiting)


def _listed(settings: Mapping[str, Any], key: str) -> list[Any]:
    value = settings.get(key)
    return value if isinstance(value, list) else []
