"""TREC's files: judgements and queries to read, and runs to write."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from clad_search.clicks.logs.files import open_log
from clad_search.documents.delimited import SAMPLE_LINES, Row, find_delimiter, lenient_rows
from clad_search.errors import CladError

_QUERY_IDS = ("queryid", "qid", "topic", "topicid", "id", "source", "query")
_DOCUMENT_IDS = ("docid", "docno", "documentid", "corpusid", "document", "doc", "target")
_GRADES = ("relevance", "rel", "score", "grade", "label", "rating")
_TEXTS = ("text", "query", "words", "title")
_FILLER = re.compile(r"[\s,;]*|sep=.\s*|# .*\s*|```\w*\s*")
# A line such as `7 red fox, den` or `a,b 0 c 1` is split at spaces, whatever else it holds.
_SPACED = re.compile(r'[^\s,;"]+ [^\t]*|\S+ +Q?0 +\S+ +\S+')
_HEADER_WITHIN = 10
_MOST_LINES_IN_ROW = 1000


def read_qrels(path: Path) -> dict[str, dict[str, float]]:
    """Each query's grades: from `QUERY 0 DOCUMENT GRADE`, the same without the 0, or a header."""
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    columns, rows = _table(_lines(path), _QUERY_IDS, _DOCUMENT_IDS, _GRADES)
    has_iterations = any(len(cells) == 4 for _, cells in rows)
    for number, cells in rows:
        # Among lines of four fields, `1 0 5` has lost its grade, and does not judge document 0.
        is_trec = len(cells) == 4 or (has_iterations and cells[1:2] in (["0"], ["Q0"]))
        indices = columns or ([0, 2, 3] if is_trec else [0, 1, 2])
        if not columns and not 2 <= len(cells) <= 4:
            raise _unreadable(path, number, "QUERY 0 DOCUMENT GRADE")
        query, document, grade = (cells[i] if i < len(cells) else "" for i in indices)
        for name, cell in (("query", query), ("document", document), ("grade", grade)):
            if not cell:
                raise CladError(
                    f"Line {number} of {path} has a blank {name}. Fill it in, or delete the line."
                )
        try:
            grades[query][document] = _finite(grade)
        except ValueError:
            raise CladError(
                f"Line {number} of {path} has the grade {grade[:40]!r}, which is not a number. "
                "Write grades such as 0, 1 and 2."
            ) from None
    return grades


def read_queries(path: Path) -> dict[str, str]:
    """Each query's words: from `ID WORDS`, a table with a header, or JSON Lines."""
    lines, queries = _lines(path), {}
    if lines[0][1].lstrip().startswith("{"):
        for number, line in lines:
            try:
                record = json.loads(line)
                id, words = _columns(list(record), _QUERY_IDS, _TEXTS)
                values = list(record.values())
                queries[str(values[id])] = str(values[words])
            except (ValueError, TypeError, AttributeError):
                raise _unreadable(path, number, '{"id": ID, "text": WORDS}') from None
        return queries
    columns, rows = _table(lines, _QUERY_IDS, _TEXTS)
    for number, cells in rows:
        id, words = columns or (0, 1)
        if len(cells) <= max(id, words) or not cells[id]:
            raise _unreadable(path, number, "ID WORDS")
        queries[cells[id]] = cells[words] if columns else " ".join(cells[words:])
    return queries


def run_lines(name: str, lists: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Scores count down, since trec_eval sorts by them and would reorder ties."""
    for query, ids in lists.items():
        for rank, id in enumerate(ids, 1):
            yield f"{_token(query)} Q0 {_token(id)} {rank} {len(ids) + 1 - rank} {name}\n"


def _token(id: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0]), id)


def _lines(path: Path) -> list[tuple[int, str]]:
    if not path.exists() or path.is_dir():
        raise CladError(f"There is no file at {path}; check the path.")
    with open_log(path) as file:
        lines = [(n, line) for n, line in enumerate(file.lines(), 1) if not _FILLER.fullmatch(line)]
    if not lines:
        raise CladError(f"{path} is empty. Name a file with a record on each line.")
    return lines


def _table(lines: list[tuple[int, str]], *wanted: Sequence[str]) -> tuple[list[int], list[Row]]:
    """The indices of the `wanted` columns, if a header names them, and the rows of data."""

    def header(delimiter: str) -> tuple[int, list[str]] | None:
        found = (row for line in lines[:_HEADER_WITHIN] for row in _rows([line], delimiter))
        return next((row for row in found if _columns(row[1], *wanted)), None)

    def evidence(delimiter: str) -> tuple[bool, bool]:
        has_header = bool(header(delimiter))
        is_spaced = delimiter == " " and _SPACED.fullmatch(lines[0][1].strip())
        return has_header, bool(is_spaced and not has_header)

    delimiter = find_delimiter([line for _, line in lines[:SAMPLE_LINES]], "\t,;| ", evidence)
    if found := header(delimiter):
        start, names = found
        columns = _columns(names, *wanted)
        # Extra cells belong to the last column, which held the delimiter unquoted.
        last, rows = len(names) - 1, _rows([line for line in lines if line[0] > start], delimiter)
        return columns, [(n, [*row[:last], " ".join(row[last:])]) for n, row in rows]
    rows = []
    for number, line in lines:
        # TREC's own tools take tabs and spaces alike, so one file may have both.
        own = delimiter if delimiter in ",;|" else "\t" if "\t" in line.strip() else " "
        rows += _rows([(number, line.strip())], own)
    return [], rows


def _rows(lines: list[tuple[int, str]], delimiter: str) -> list[Row]:
    if delimiter == " ":
        return [(number, line.split()) for number, line in lines]
    return list(lenient_rows(lines, delimiter, _MOST_LINES_IN_ROW))


def _columns(header: Sequence[str], *wanted: Sequence[str]) -> list[int]:
    """The index of a column for each list of names in `wanted`, or nothing if one has none."""
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in header]
    indices = [next((names.index(n) for n in known if n in names), -1) for known in wanted]
    return indices if -1 not in indices and len(set(indices)) == len(indices) else []


def _finite(grade: str) -> float:
    if not math.isfinite(number := float(grade.replace(",", "."))):
        raise ValueError(grade)
    return number


def _unreadable(path: Path, number: int, form: str) -> CladError:
    return CladError(f"Line {number} of {path} cannot be read. Write each line as {form}.")
