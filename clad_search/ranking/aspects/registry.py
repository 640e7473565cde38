"""Aspects by the names that models store."""

from importlib import import_module

from clad_search.errors import CladError
from clad_search.ranking.aspects.base import Aspect

ENTRY_POINT_GROUP = "clad_search.aspects"

BUILT_IN = (
    *("similarity", "mention", "mentioned", "length", "metadata", "phrase", "embeddings"),
    *("prior", "history", "neighbours", "links", "titles", "groups", "expansion", "traffic"),
)
"""Each is the class of that name, capitalised, in the module of that name. Models store them."""
OWN_CLICKS = ("history", "traffic")
"""Those that read what the source's own readers chose."""


def aspect_names() -> list[str]:
    from importlib.metadata import entry_points  # Slow to import, and a query rarely needs it.

    return [*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - set(BUILT_IN))]


def aspect_class(name: str) -> type[Aspect]:
    if name in BUILT_IN:
        built_in: type[Aspect] = getattr(import_module(f"{__package__}.{name}"), name.capitalize())
        return built_in
    from importlib.metadata import entry_points

    try:
        found: type[Aspect] = entry_points(group=ENTRY_POINT_GROUP)[name].load()
    except (KeyError, ImportError, AttributeError) as error:
        raise CladError(
            f"The aspect {name!r} cannot be loaded. Install the package that provides it, "
            "or use `clad-search rollback` to leave the model that needs it."
        ) from error
    return found
