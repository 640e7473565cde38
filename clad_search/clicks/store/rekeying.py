"""Giving the documents in copies of click files the keys that another index has for them."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from clad_search.clicks.store.database import pack, unpack
from clad_search.clicks.store.served_errors import reporting
from clad_search.clicks.store.verdicts import read_verdicts, write_verdicts
from clad_search.store.click_files import FED_CLICKS, SERVED_LOG, VERDICTS

_CHANGES = {
    "events": "source = one(source), shown = many(shown), clicked = many(clicked)",
    "pieces": "source = one(source), keys = many(keys)",
    "views": "page = one(page)",
    # A list stores no `names` while they equal its keys.
    "lists": "source = one(source), shown = many(shown), names = coalesce(names, shown)",
}
"""These are the tables that hold keys, each with what to set."""


def rekey_click_files(folder: Path, new_keys: Mapping[int, int]) -> None:
    """Change the files in place, so nothing else may be using them."""

    def one(key: int) -> int:
        return new_keys.get(key, key)

    for path in filter(Path.exists, (folder / FED_CLICKS, folder / SERVED_LOG)):
        with reporting(path), closing(sqlite3.connect(path)) as db, db:
            db.create_function("one", 1, one)
            db.create_function("many", 1, lambda keys: pack(list(map(one, unpack(keys)))))
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            for table in tables & _CHANGES.keys():
                db.execute(f"UPDATE {table} SET {_CHANGES[table]}")
    if verdicts := read_verdicts(folder):
        rekeyed = {
            one(source): [each._replace(target=one(each.target)) for each in own]
            for source, own in verdicts.items()
        }
        write_verdicts(folder / VERDICTS, rekeyed)
