"""How the click files of other releases differ from ours.

Each file is still of format 1. Later releases have only added tables, which earlier ones pass
over. A file gets the tables that it lacks when it is opened, so all other code can count on them.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from clad_search.errors import CladError

if TYPE_CHECKING:  # A query reads verdicts, and has no use for SQLite.
    import sqlite3

ADDED_TO_FED_CLICKS = {
    "judged": "(log INTEGER PRIMARY KEY)",
    # `page` is a key, the words of a search, or 0 for a page that is not in the index.
    "views": """(
        visit INTEGER, time REAL, identity INTEGER, log INTEGER, position INTEGER, page NOT NULL,
        visitor INTEGER, is_arrival INTEGER NOT NULL, ordinal INTEGER NOT NULL,
        may_be_truncated INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (visit, time, identity)
    ) WITHOUT ROWID""",
}
# All of these hold totals. `time` is that of the last search or list. `pruned_votes` holds `Votes`.
ADDED_TO_SERVED_LOG = {
    "empty_searches": "(words TEXT PRIMARY KEY, count INTEGER NOT NULL, time REAL NOT NULL)",
    "pruned_hours": "(start INTEGER PRIMARY KEY, lists, clicks, clicked_lists, last_click)",
    "pruned_documents": "(key INTEGER PRIMARY KEY, shown, clicks)",
    "pruned_votes": "(model, control, lists, voters, margin, visitor, time)",
}


def add_missing_tables(
    db: "sqlite3.Connection", tables: Mapping[str, str], *, temporary: bool = False
) -> None:
    """A reader must not write to the file, so it asks for `temporary` tables."""
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    schema = "temp" if temporary else "main"
    for name, definition in tables.items():
        if name not in present:
            db.execute(f"CREATE TABLE IF NOT EXISTS {schema}.{name} {definition}")


def refuse_newer_format(path: Path, version: int, supported: int) -> None:
    if version > supported:
        raise CladError(
            f"{path} has format version {version}, and this release reads up to {supported}; "
            "upgrade clad-search."
        )
