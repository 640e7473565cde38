"""Find a table in a log: its sheet or delimiter, its header and its columns."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from clad_search.clicks.logs import jsonlines
from clad_search.clicks.logs import rows as table_rows
from clad_search.clicks.logs.columns import (
    Columns,
    inferred_columns,
    named_columns,
    unknown_header,
)
from clad_search.clicks.logs.fields import yes_or_no
from clad_search.clicks.logs.files import SAMPLE_LINES, LogFile
from clad_search.clicks.logs.flatten import ACTION_COLUMN, matomo_visits, record_rows
from clad_search.clicks.logs.reading import Context
from clad_search.clicks.logs.rows import Row
from clad_search.clicks.logs.tables import Rows, Table
from clad_search.documents.rows import check_width
from clad_search.errors import CladError, EmptyLogError

_DELIMITERS = "\t,;| "
_NEEDED = "a source and a target, a page and its referrer, or a page with a visitor and a time"


def open_json_table(log: LogFile, context: Context, first: jsonlines.Json) -> Table:
    """Read JSON records as the rows of a table. `first` is the first of them."""
    rows = record_rows(log.name, lambda: ((n, record) for n, _, record in jsonlines.records(log)))
    if found := _find_header(list(islice(rows(), SAMPLE_LINES)), context, within=1):
        return Table(log, context, rows, found[1], found[0], "")
    raise CladError(
        f"{log.name} is JSON with the fields {', '.join(map(repr, list(first)[:6]))}, which is no "
        f"known click log; it needs 'source', 'shown' and 'clicked', or {_NEEDED}."
    )


def open_table(log: LogFile, context: Context, format: str | None) -> Table:
    """Try each sheet or delimiter for a header, then for rows that name documents.

    `csv.Sniffer` is no substitute: a title, or rows of unequal length, mislead it.
    """
    ways: list[tuple[Rows, str, str]]
    if log.is_workbook:
        sheets = list(table_rows.sheet_rows(log, None))
        ways = [(partial(table_rows.sheet_rows, log, n), "", name) for n, (name,) in sheets]
    else:
        ways = [(partial(table_rows.text_rows, log, mark), mark, "") for mark in _DELIMITERS]
    samples = [list(islice(rows(), SAMPLE_LINES)) for rows, _, _ in ways]
    if not any(samples):
        raise EmptyLogError(f"{log.name} is empty; there is nothing to feed.")
    for (_, delimiter, _), sample in zip(ways, samples, strict=True):
        if sample and delimiter != " ":  # A long text has many spaces.
            check_width(len(sample[0][1]), f"{log.name}, line", sample[0][0])

    for (wide, _, _), sample in zip(ways, samples, strict=True):
        if sample and sum(bool(ACTION_COLUMN.fullmatch(name)) for name in sample[0][1]) > 1:
            ways = [(record_rows(log.name, partial(matomo_visits, wide)), "", "")]
            samples = [list(islice(ways[0][0](), SAMPLE_LINES))]
            break

    def known(sample: list[Row]) -> int:
        split = (cells for _, cells in sample if len(cells) > 1)
        return sum(context.find(cell) is not None for cells in split for cell in cells)

    def fit(way: int) -> tuple[int, bool, int]:
        # Ids hold spaces far more often than spaces separate them.
        split = sum(len(cells) > 1 for _, cells in samples[way])
        return known(samples[way]), split > 0 and ways[way][1] != " ", split

    headed = [
        (way, found)
        for way, sample in zip(ways, samples, strict=True)
        if (found := _find_header(sample, context, spaced=way[1] == " "))
    ]
    if headed:
        (rows, delimiter, sheet), (header, columns) = headed[0]
        if sheet and len(headed) > 1:
            sheet_names = ", ".join(repr(way[2]) for way, _ in headed)
            raise CladError(
                f"{log.name} has clicks on several sheets ({sheet_names}); save each by itself."
            )
        _check_source_field(log, context, header[1])
        context.notes.extend(_notes_on_unused(header, columns, rows))
        return Table(log, context, rows, columns, header, delimiter)

    _check_source_field(log, context, [])
    best = max(range(len(ways)), key=fit)
    (rows, delimiter, _), sample = ways[best], samples[best]
    data = [cells for _, cells in sample]
    names = data[0] if log.has_header else unknown_header(data, context)
    is_title = (
        delimiter == " "
        and not log.has_header
        and (not known(sample) or len(names or ()) != len(data[-1]))
    )
    if names and not is_title and format not in ("pairs", "triplets"):
        shown = ", ".join(names)[:200]
        raise CladError(
            f"{log.name} has the columns {shown!r}, which do not name {_NEEDED}. Rename or export "
            "them so, or pass --format pairs to take them as source, target and count."
        )
    guessed = inferred_columns(log.name, data, context, format)
    if guessed is None or (delimiter == " " and not known(sample)):
        first = " ".join(next(filter(None, samples))[0][1])
        raise CladError(
            f"{log.name} is in no format that can be read: it starts {first[:60]!r}, "
            "where a table has columns such as source,target."
        )
    order = ", ".join(f"{p + 1} {role}" for role, p in sorted(guessed.items(), key=lambda c: c[1]))
    context.notes.append(f"No known header, so the columns were taken as: {order}.")
    return Table(log, context, rows, guessed, None, delimiter)


def _find_header(
    sample: list[Row], context: Context, *, spaced: bool = False, within: int = 50
) -> tuple[Row, Columns] | None:
    """The widest row that names roles above the data, since a title can name some too."""

    def known(position: int) -> int:
        column = (cells[position] for _, cells in sample if position < len(cells))
        return sum(context.find(cell) is not None for cell in column)

    headers: list[tuple[Row, Columns]] = []
    for row in sample[: 1 if spaced else within]:
        is_data = sum(context.find(cell) is not None for cell in row[1]) > 1
        columns = named_columns(row[1], context.source_field, known)
        # Split at spaces, "Clicks from page to page" would pass for a header.
        if columns and not (is_data and headers) and not (spaced and len(columns) < len(row[1])):
            headers.append((row, columns))
        elif is_data:
            break
    return max(headers, key=lambda header: len(header[1]), default=None)


def _notes_on_unused(header: Row, columns: Columns, rows: Rows) -> Iterator[str]:
    """Name the columns without a role, and warn of any that looks like a judgement."""
    line, names = header
    unused = {p: name for p, name in enumerate(names) if name and p not in columns.values()}
    if not unused:
        return
    yield f"Columns not used: {', '.join(unused.values())}."
    data = [cells for number, cells in islice(rows(), SAMPLE_LINES) if number > line]
    for position, name in unused.items():
        values = {cells[position] for cells in data if position < len(cells)} - {""}
        if len(values) == 2 and set(map(yes_or_no, values)) == {True, False}:
            yield f"If {name!r} judges the rows, rename it 'relevant', or a no counts as a click."


def _check_source_field(log: LogFile, context: Context, header: list[str]) -> None:
    wanted = context.source_field
    if wanted and wanted.casefold() not in [name.casefold() for name in header]:
        raise CladError(f"{log.name} has no column {wanted!r}; check --source-field.")
