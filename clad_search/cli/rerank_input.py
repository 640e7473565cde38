"""Reading requests to rerank, whatever the engine that made them calls things."""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from clad_search.errors import CladError
from clad_search.records import Document
from clad_search.util import io as text_io

_SOURCE = ("source", "like", "sourceid")
_WORDS = ("query", "words", "q", "keywords")
_TEXT = ("text", "body", "content", "contents")
_CANDIDATES = ("candidates", "ids", "results", "hits", "documents", "docs")
_ID = ("id", "docid", "documentid", "docno", "path", "url")
_ECHOED = ("id", "qid", "queryid", "requestid")
_SHAPE = 'Write one object a line, like {"source": "a", "candidates": ["b", "c"]}.'


class Request(NamedTuple):
    candidates: list[str | Document]
    words: str | None
    like: list[str]
    text: str | None


def read_lines(stream: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number, as soon as it has arrived."""
    try:
        for number, line in enumerate(
            text_io.read_lines(stream, limit=text_io.LONGEST_LINE + 1), 1
        ):
            text_io.check_length(line, "The requests", number)
            if line := line.strip(" \t\n\ufeff\x1a"):
                yield number, line
    except text_io.DECOMPRESSION_ERRORS:
        raise CladError("The compressed data is cut short or damaged. Compress it again.") from None


def parse_line(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line, strict=False, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        raise CladError(f"This is not valid JSON. {_SHAPE}") from None
    if not isinstance(record, dict):
        raise CladError(f"This is not a JSON object. {_SHAPE}")
    return record


def labels(record: Mapping[str, Any]) -> dict[str, Any]:
    """What the caller named the request, to be given back with the answer."""
    return {name: value for name, value in record.items() if _plain(name) in _ECHOED}


def parse_request(record: Mapping[str, Any], is_known: Callable[[str], bool]) -> Request:
    candidates = _first(record, _CANDIDATES)
    while isinstance(candidates, dict):  # An engine's whole response.
        candidates = _first(candidates, (*_CANDIDATES, "response"))
    if not isinstance(candidates, list):
        raise CladError(f'There is no list of "candidates". {_SHAPE}')
    given = _first(record, _SOURCE)
    like, texts = [], [] if (text := _first(record, _TEXT)) is None else [_text(text)]
    for source in given if isinstance(given, list) else [] if given is None else [given]:
        found = _candidate(source, "")
        if isinstance(found, Document) and not is_known(found.id):
            texts.append(f"{found.title}\n{found.text}")
        else:
            like.append(found if isinstance(found, str) else found.id)
    words = _first(record, _WORDS)
    if words is None and not like and not texts:
        raise CladError(f'There is no "source", "query" or "text" to rank for. {_SHAPE}')
    return Request(
        [_candidate(candidate, f"#{place}") for place, candidate in enumerate(candidates)],
        None if words is None else _text(words),
        like,
        "\n".join(texts) if texts else None,
    )


def _candidate(value: Any, unnamed: str) -> str | Document:
    if not isinstance(value, dict):
        return _id(value)
    nested = _first(value, ("source", "fields", "document"))
    fields = (nested if isinstance(nested, dict) else {}) | value
    id, text, title = (_first(fields, names) for names in (_ID, _TEXT, ("title",)))
    if text is None and title is None:
        return _id(value if id is None else id)
    metadata = _first(fields, ("metadata",))
    return Document(
        unnamed if id is None else _id(id),
        _text(text),
        _text(title),
        metadata if isinstance(metadata, dict) else {},
    )


def _id(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int, float) or value == "":
        raise CladError(
            f'{json.dumps(value)[:60]} is not an id. Give a string, or an "id" or "text" key.'
        )
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(part, list) for part in value):
        return "\n".join(map(_text, value))
    if isinstance(value, dict | list):
        raise CladError(f"{json.dumps(value)[:60]} is not a text. Give a string.")
    # Half of a surrogate pair, left where a string was cut, cannot be encoded.
    return "" if value is None else str(value).encode(errors="replace").decode()


def _first(record: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    values = {_plain(name): value for name, value in record.items() if value is not None}
    return next((values[name] for name in names if name in values), None)


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").strip()
