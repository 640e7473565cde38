"""The block of YAML, TOML or JSON that may open a Markdown file.

python-frontmatter would refuse the slips that site generators forgive, such as a colon in a title.
"""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

import yaml

_BLOCK = re.compile(
    r"\A\s*(---|\+\+\+|;;;)(?:yaml|toml|json)?[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_ENTRY = re.compile(r"""[ \t]*["']?([\w-]+)["']?[ \t]*[:=]""")
_ENTRY_START = re.compile(r"""^(?=[\w#]|[ \t]*"[\w-]+":|[{}])""", re.MULTILINE)
_MAX_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    """Keeps `title: No`, `1.10` and `12:30` as written, where YAML 1.1 reads other values."""

    def scalar(self, node: yaml.ScalarNode) -> Any:
        text = str(self.construct_scalar(node))
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        for number in (int, float):
            try:
                if str(number(text)) == text:
                    return number(text)
            except ValueError:
                pass
        return text

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        if len(node.value) > _MAX_VALUES:
            raise ValueError("Merge keys expand without end.")


for _kind in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _Loader.scalar)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the metadata, and the text that follows it."""
    block = _BLOCK.match(text)
    if block is None:
        return _split_json(text)
    inside = block[2].strip()
    if block[1] == ";;;" and not inside.startswith("{"):  # Hexo leaves out the braces.
        inside = f"{{{inside}}}"
    metadata = (
        (_split_json(inside)[0] or _parse(block[2], is_toml=block[1] == "+++")) if inside else {}
    )
    if metadata is None:  # Prose between two horizontal rules.
        return {}, text
    return metadata, text[block.end() :]


def _split_json(text: str) -> tuple[dict[str, Any], str]:
    """Split off a JSON object that has its lines to itself, as Hugo's has."""
    source = text.lstrip()
    if source.startswith("{"):
        with suppress(ValueError, RecursionError):
            metadata, end = json.JSONDecoder().raw_decode(source)
            if not source[end:].partition("\n")[0].strip():
                return metadata, source[end:]
    return {}, text


def _parse(block: str, is_toml: bool) -> dict[str, Any] | None:
    try:
        return tomllib.loads(block) or None
    except (ValueError, RecursionError):
        pass
    try:
        value = yaml.load(block, _Loader)
        if isinstance(value, dict) and _is_bounded(value):
            return value
        if not isinstance(value, dict) and not is_toml:
            return None
    except (yaml.YAMLError, ValueError, RecursionError):
        pass
    # Most often a title has an unquoted colon. That must not cost another entry its `draft`.
    entries = [entry for entry in _ENTRY_START.split(block) if not _is_comment(entry)]
    if not entries or not _ENTRY.match(entries[0]):
        return None
    return {key: value for entry in entries for key, value in _lenient(entry).items()}


def _is_comment(entry: str) -> bool:
    return all(line.strip()[:1] in ("", "#", "{") for line in entry.split("\n"))


def _lenient(entry: str) -> dict[str, Any]:
    """Read one entry by itself, and failing that as text."""
    if not (found := _ENTRY.match(entry)):
        return {}
    key, rest = found[1], entry[found.end() :]
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        value = yaml.load(f"value: {rest.rstrip().removesuffix(',')}", _Loader)["value"]
        if _is_bounded(value):
            return {} if value is None else {key: value}
    text = rest.partition("\n")[0].strip()
    if text.startswith("[") and text.endswith("]"):
        return {key: [item.strip(" \"'") for item in text[1:-1].split(",") if item.strip()]}
    return {key: text.strip("\"'")} if text else {}


def _is_bounded(value: Any) -> bool:
    """Aliases let a few lines of YAML refer to themselves, or expand without end."""
    pending = [value]
    seen = 0
    while pending and seen < _MAX_VALUES:
        item = pending.pop()
        if isinstance(item, dict | list | tuple):
            pending += item.values() if isinstance(item, dict) else item
            seen += len(item)
    return not pending
