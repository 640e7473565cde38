"""What the module of each generator is given, and what it returns."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clad_search.errors import CladError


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


def folder(name: object) -> str:
    """Return a configured folder as the start of its files' paths."""
    return "".join(f"{part}/" for part in str(name).split("/") if part not in ("", "."))


def is_true(value: object) -> bool:
    return str(value).lower() == "true"
