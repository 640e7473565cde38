"""Which paths a scan takes: the user's globs and the folder's `.gitignore` files."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from clad_search.errors import UsageError
from clad_search.util.io import decode

_PLAIN = re.compile(r"/?(?:[^\s*?\[\\/#.](?:[^*?\[\\/]*[^\s*?\[\\/])?(?:/|\Z))+")
"""A pattern like this has no sign that means anything but itself."""


class Globs:
    """Patterns in the style of `.gitignore`. `*.pdf` also matches `.PDF`."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [_composed(pattern) for pattern in patterns]
        self._spec, self._names, self._paths = GitIgnoreSpec([]), set[str](), set[str]()
        has_exceptions = any(pattern.startswith("!") for pattern in self._patterns)
        for pattern in self._patterns:
            # A list of a thousand ids must not cost a thousand matches for each path.
            if not has_exceptions and _PLAIN.fullmatch(pattern):
                (self._paths if "/" in pattern.rstrip("/") else self._names).add(
                    pattern.lstrip("/")
                )
                continue
            try:
                # A leading "./" is how a shell says what a leading "/" says here.
                line = pattern[1:] if pattern.startswith("./") else pattern
                self._spec += GitIgnoreSpec.from_lines([line])
            except (ValueError, re.error):
                raise UsageError(
                    f"{pattern!r} is not a valid glob. Write it like '*.md' or 'drafts/'."
                ) from None

    def match(self, path: str, suffix: str = "") -> bool:
        """`path` is relative and ends in "/" for a folder; `suffix` is its lower-case extension."""
        path = _composed(path)
        verdict = self._verdict(path)
        if verdict is None and not path.endswith(suffix):
            verdict = self._verdict(path[: -len(suffix)] + suffix)
        return bool(verdict)

    def _verdict(self, path: str) -> bool | None:
        start = ""
        for part in re.findall("[^/]+/?", path) if self._names or self._paths else ():
            start += part
            if self._names & {part, part.rstrip("/")} or self._paths & {start, start.rstrip("/")}:
                return True
        return self._spec.check_file(path).include

    def name_suffix(self, suffix: str) -> bool:
        """Whether a pattern asks for this extension by name."""
        return any(pattern.lower().endswith(suffix) for pattern in self._patterns)


class IgnoreFile(NamedTuple):
    """A `.gitignore`, whose patterns are relative to its own folder."""

    folder: str
    """That folder's path below the source: "" or ending in "/"."""
    spec: GitIgnoreSpec
    source: str = ""
    """For a folder above the source, this is the source's path below that."""


def read_ignore_file(path: Path, folder: str, source: str = "") -> tuple[IgnoreFile, ...]:
    """Return the file at `path` alone, or nothing if it cannot be read."""
    patterns: list[Any] = []
    with suppress(OSError):
        for line in _composed(decode(path.read_bytes())).splitlines() if path.is_file() else ():
            with suppress(ValueError, re.error):  # Git passes over a malformed line too.
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    return (IgnoreFile(folder, GitIgnoreSpec(patterns), source),) if patterns else ()


def outer_ignore_files(source: Path) -> tuple[IgnoreFile, ...]:
    """Return the rules of the repository around `source`, the outermost first.

    There are none for a folder that is itself ignored, as a built site usually is: it was named.
    """
    root = next((path for path in (source, *source.parents) if (path / ".git").exists()), None)
    if root is None:
        return ()
    parts = [f"{part}/" for part in source.relative_to(root).parts]
    found = read_ignore_file(root / ".git/info/exclude", "", "".join(parts))
    for depth in range(len(parts)):
        folder = root.joinpath(*parts[:depth])
        found += read_ignore_file(folder / ".gitignore", "", "".join(parts[depth:]))
        below = len("".join(parts[depth + 1 :]))
        up_to_here = [own._replace(source=own.source[: len(own.source) - below]) for own in found]
        if is_ignored("", up_to_here):
            return ()
    return found


def is_ignored(path: str, ignore_files: Sequence[IgnoreFile]) -> bool:
    """The innermost `.gitignore` with a matching line decides."""
    for folder, spec, source in reversed(ignore_files):
        verdict = spec.check_file(_composed(source + path[len(folder) :])).include
        if verdict is not None:
            return verdict
    return False


def _composed(text: str) -> str:
    # macOS stores accents decomposed, and keyboards type them composed.
    return unicodedata.normalize("NFC", text)
