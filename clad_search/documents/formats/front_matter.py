"""The block of YAML, TOML or JSON that may open a file. Its fence names the format."""

import json
import re
import tomllib
from typing import Any

import yaml

from clad_search.documents.content import FrontMatterError
from clad_search.documents.marks import KEYS

_BLOCK = re.compile(
    r"\A\s*(?P<fence>---|\+\+\+|;;;)(?P<format>yaml|toml|json)?[ \t]*\n"
    r"(?P<inside>.*?)^(?:(?P=fence)|\.\.\.)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_FORMATS = {"---": "yaml", "+++": "toml", ";;;": "json"}
_ENTRY = re.compile(r"""^[ \t{]*["']?([\w-]+)["']?[ \t]*[:=](?!//)""", re.MULTILINE)
_JSON_OPENING = re.compile(r'\{\s*"[\w-]+"\s*:')
_VALUE_WITH_COLON = re.compile(r"^([\w-]+: +)(\w.*: .*\S)", re.MULTILINE)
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
    format, inside = block["format"] or _FORMATS[block["fence"]], block["inside"]
    try:
        metadata = _parse(inside, format) if inside.strip() else {}
    except (yaml.YAMLError, ValueError, RecursionError):
        metadata = None
    if isinstance(metadata, dict) and _is_bounded(metadata):
        return metadata, text[block.end() :]
    if _ENTRY.match(inside.lstrip()) or KEYS.intersection(_ENTRY.findall(inside.lower())):
        raise FrontMatterError(format)
    return {}, text  # This is prose between two horizontal rules.


def _parse(inside: str, format: str) -> Any:
    if format == "toml":
        return tomllib.loads(inside)
    if format == "json":  # Hexo leaves out the braces.
        return json.loads(inside if inside.lstrip().startswith("{") else f"{{{inside}}}")
    try:
        return yaml.load(inside, _Loader)
    except yaml.YAMLError:  # People often write `title: Tides: a guide`.
        return yaml.load(_VALUE_WITH_COLON.sub(r"\1>-\n  \2", inside), _Loader)


def _split_json(text: str) -> tuple[dict[str, Any], str]:
    """Split off a JSON object that has its lines to itself, as Hugo's has."""
    source = text.lstrip()
    if not _JSON_OPENING.match(source):
        return {}, text
    try:
        metadata, end = json.JSONDecoder().raw_decode(source)
    except (ValueError, RecursionError):
        raise FrontMatterError("json") from None
    return ({}, text) if source[end:].partition("\n")[0].strip() else (metadata, source[end:])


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
