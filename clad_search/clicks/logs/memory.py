"""Rows in memory, written to a temporary file so that they are read like any other log."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from tempfile import TemporaryFile
from typing import IO, Any

from clad_search.clicks.logs.columns import named_columns
from clad_search.clicks.logs.files import cell_text
from clad_search.errors import UsageError


def write_rows(rows: Any, file: IO[bytes]) -> None:
    """Write dicts or a DataFrame as CSV, or as JSON Lines if they need their lists."""
    names: dict[str, None] = {}
    nested: set[str] = set()
    with TemporaryFile("w+", encoding="ascii") as spool:
        for row in _dicts(rows):
            record = _plain(row)
            names.update(dict.fromkeys(record))
            nested.update(name for name, value in record.items() if not isinstance(value, str))
            spool.write(f"{json.dumps(record)}\n")
        spool.seek(0)
        header = [name for name in names if name not in nested]
        with open(file.fileno(), "w", -1, "utf-8", "replace", "", closefd=False) as text:
            if "shown" in nested or (nested and not named_columns(header, None, lambda _: 0)):
                text.writelines(spool)
                return
            table = csv.writer(text)
            table.writerow(header)
            for record in map(json.loads, spool):
                table.writerow(record.get(name, "").replace("\n", " ") for name in header)


def _dicts(rows: Any) -> Iterator[Mapping[Any, Any]]:
    if hasattr(rows, "iter_rows"):  # Polars.
        rows = rows.iter_rows(named=True)
    elif hasattr(rows, "itertuples"):  # pandas.
        names = list(rows.columns)
        rows = (dict(zip(names, row, strict=True)) for row in rows.itertuples(False, None))
    for row in rows if isinstance(rows, Iterable) else [rows]:
        if not isinstance(row, Mapping):
            raise UsageError(
                "A log is a path, a DataFrame or an iterable of dicts, such as "
                f"[{{'source': 'a', 'target': 'b'}}], not of {type(row).__name__}."
            )
        yield row


def _plain(value: Any) -> Any:
    """A value as text, or as lists and dicts of text. A missing value is empty."""
    if isinstance(value, Mapping):
        return {str(name): _plain(inner) for name, inner in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(inner) for inner in value]
    is_missing = not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>")
    return "" if is_missing else cell_text(value)
