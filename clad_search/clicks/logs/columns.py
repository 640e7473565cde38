"""Which column of a table holds what: by its name, or failing that by its cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from clad_search.clicks.logs.numbers import looks_numeric
from clad_search.clicks.logs.reading import Context
from clad_search.errors import CladError

Columns = dict[str, int]
"""The position of the column that plays each role."""

# Within a role, the earlier name wins.
_NAMES = {
    "source": "source,src,from,referrer,referer,referring,ref,prev,previous,origin,anchor,seed",
    "query": "query,user query,search query,search term,search terms,keywords,keyword,search,q",
    "target": "target,destination,dest,dst,tgt,to,next,curr,current,clicked,click,related,result",
    "closer": "closer,positive,pos,nearer,preferred,winner",
    "farther": "farther,further,negative,neg,loser",
    "count": "count,counts,clicks,click count,n,freq,frequency,hits,views,pageviews,event count,"
    "transitions,visits,sessions,cnt,total,times",
    "weight": "weight,weights",
    "time": "time,timestamp,datetime,date time,ts,event time,event timestamp,click time,"
    "clicked at,created at,when",
    "date": "date,day,event date,click date",
    "visitor": "visitor,user,client,user pseudo,session,cookie,ip,ip address",
}
_ROLES = {
    name: (role, rank)
    for role, names in _NAMES.items()
    for rank, name in enumerate(names.split(","))
}
_DOCUMENT_ROLES = ("source", "target", "closer", "farther")
_DOCUMENT_WORDS = {"page", "url", "uri", "path", "doc", "document", "item", "article", "title"}
_DOCUMENT_WORDS |= {"content", "link", "location", "node", "file", "product"}
_FILLERS = _DOCUMENT_WORDS | {"id", "name", "of", "num", "number", "no", "utc"}
_DATE = re.compile(r"\d[/.-]\w+[/.-]\d|\d:\d\d|^1\d{9}(?:\d{3})?(?:\.\d+)?$")
_PATH = re.compile(r"^\.*[/\\]|[/\\]$")
"""`/search/` is a page, though `search` would be a column."""


def named_columns(
    cells: Sequence[str], source_field: str | None, known: Callable[[int], int]
) -> Columns | None:
    """The roles that a header names, or None if the row is not one.

    Between `source_title` and `source_id`, the column with more `known` documents wins.
    """
    found: list[tuple[int, int, str]] = []
    pages = []
    for position, cell in enumerate(cells):
        if _PATH.search(cell.strip()):
            continue
        words = _words(cell)
        core = [word for word in words if word not in _FILLERS]
        if source_field and words == _words(source_field):
            found.append((-1, position, "source"))
        elif named := _ROLES.get(" ".join(core)) or _ROLES.get(
            " ".join(core).removeprefix("total ")
        ):
            found.append((named[1], position, named[0]))
        elif not core and _DOCUMENT_WORDS.intersection(words):
            pages.append(position)
    columns: Columns = {}
    for _, position, role in sorted(found):
        rival = columns.setdefault(role, position)
        is_chosen = source_field and role == "source"
        if role in _DOCUMENT_ROLES and rival != position and not is_chosen:
            columns[role] = max(rival, position, key=known)
    flags = [p for _, p, _ in found if _words(cells[p]) in (["clicked"], ["click"])]
    has_origin = "source" in columns or "query" in columns
    if pages and has_origin and columns.get("target") in (None, *flags):
        columns["target"] = max([*pages, *flags], key=known)
    elif pages and not has_origin:
        columns["source"], has_origin = max(pages, key=known), True
    if flags and flags[0] != columns.get("target"):
        columns["was_clicked"] = flags[0]
    if has_origin and ("target" in columns or {"closer", "farther"} <= columns.keys()):
        return columns
    return None


def _words(cell: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)", " ", cell)
    words = re.findall(r"[^\W_]+", spaced.lower())
    return re.sub(r"\B(?:id|url|page)$", r" \g<0>", " ".join(words)).split()


def inferred_columns(
    log_name: str, rows: Sequence[list[str]], context: Context, format: str | None
) -> Columns | None:
    """Roles by position: source, target, then a farther document, a count or a time."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return None

    def mostly(position: int, test: Callable[[str], object]) -> bool:
        cells = [row[position] for row in rows if len(row) > position and row[position]]
        # The first may be a header in words that we do not know.
        passed = [bool(test(cell)) for cell in cells]
        passed = passed[1:] if len(passed) > 1 and not passed[0] else passed
        return 2 * sum(passed) > len(passed)

    filled = [p for p in range(max(widths)) if any(len(row) > p and row[p] for row in rows)]
    columns: Columns = {}
    for position in filled:
        if mostly(position, _DATE.search) and not mostly(position, context.find):
            columns.setdefault("time", position)
    rest = [position for position in filled if position not in columns.values()]
    if len(rest) < 2:
        return None
    leads_with_number = mostly(rest[0], looks_numeric) and not mostly(rest[0], context.find)
    if len(rest) > 2 and leads_with_number and not mostly(rest[1], looks_numeric):
        leading = rest.pop(0)  # Row numbers, or the counts of `uniq -c`.
        cells = [row[leading] for row in rows if len(row) > 2 and looks_numeric(row[leading])]
        if all(cells != [str(n + first) for n in range(len(cells))] for first in (0, 1)):
            rest.insert(2, leading)
    source, target, *more = rest
    is_triplet = format == "triplets"
    if format is None and more and mostly(more[0], context.find):
        if mostly(more[0], looks_numeric):
            raise CladError(
                f"{log_name} has no header, and its third column could be counts or ids; "
                "pass --format pairs or --format triplets."
            )
        is_triplet = True
    if is_triplet and more:
        columns |= {"source": source, "closer": target, "farther": more.pop(0)}
    else:
        columns |= {"source": source, "target": target}
    amounts = [position for position in more if mostly(position, looks_numeric)]
    if len(amounts) > 1:
        raise CladError(
            f"{log_name} has several columns of numbers and no header that names the count; "
            "give it one, such as source,target,count."
        )
    if amounts:
        columns["weight" if is_triplet else "count"] = amounts[0]
    return columns
