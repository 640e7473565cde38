"""Bounding the served log by deleting its oldest lists, of which only totals stay.

Age alone decides which go. Training needs the lists that got no click as much as those that did,
to estimate position bias, and it gives the newest the most weight.
"""

import sqlite3
from collections import Counter
from collections.abc import Mapping

from clad_search.clicks.interleaving import INTERLEAVED, InterleavedList, Votes, tally
from clad_search.clicks.store.database import unpack

OVERSHOOT = 0.05
"""A log may pass its limit by this share, since finding the oldest lists reads all of them."""
_VISITOR_SECONDS = 86_400
"""A visitor's hash changes every day, so no later list can join an older vote."""
_LISTS_A_TRANSACTION = 10_000
_FREE_SHARE_WORTH_A_VACUUM = 0.25
# Training cannot use a list with no source, so such lists must not push out those that it can.
_EXPIRED = "id > :done AND id <= :end AND (source IS NULL OR id < :oldest_with_source)"


def delete_old_lists(db: sqlite3.Connection, keep: int) -> None:
    """Delete lists and clicks, but for the newest `keep`, and the newest `keep` with a source.

    Unless `keep` is 0, the last list stays, so SQLite never gives an id out twice.
    """
    newest = "SELECT coalesce((SELECT id FROM lists {} ORDER BY id DESC LIMIT 1 OFFSET ?), 0)"
    (last,) = db.execute(newest.format(""), (keep,)).fetchone()
    (oldest,) = db.execute(newest.format("WHERE source IS NOT NULL"), (keep - 1,)).fetchone()
    done, oldest = 0, oldest if keep else last + 1
    while done < last:
        # Short transactions keep the write-ahead log small, and let other servers write.
        (end,) = db.execute(
            "SELECT coalesce((SELECT id FROM lists WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?), ?)",
            (done, _LISTS_A_TRANSACTION - 1, last),
        ).fetchone()
        span = {"done": done, "end": min(end, last), "oldest_with_source": oldest}
        db.execute("BEGIN IMMEDIATE")
        with db:
            _add_to_totals(db, span)
            db.execute(
                f"DELETE FROM clicks WHERE list IN (SELECT id FROM lists WHERE {_EXPIRED})", span
            )
            db.execute(f"DELETE FROM lists WHERE {_EXPIRED}", span)
        done = end


def _add_to_totals(db: sqlite3.Connection, span: Mapping[str, int]) -> None:
    db.execute(
        "INSERT INTO pruned_hours"
        " SELECT CAST(time / 3600 AS INTEGER) * 3600, count(*), sum(n), sum(n > 0), max(latest)"
        " FROM (SELECT lists.time, count(list) AS n, coalesce(max(clicks.time), 0) AS latest"
        f" FROM lists LEFT JOIN clicks ON list = id WHERE {_EXPIRED} GROUP BY id) GROUP BY 1"
        " ON CONFLICT (start) DO UPDATE SET lists = lists + excluded.lists,"
        " clicks = clicks + excluded.clicks, last_click = max(last_click, excluded.last_click),"
        " clicked_lists = clicked_lists + excluded.clicked_lists",
        span,
    )
    shown, clicked, interleaved = Counter[int](), Counter[int](), []
    for packed, joined, experiment, model, control, teams, visitor, time in db.execute(
        "SELECT shown, (SELECT group_concat(rank) FROM clicks WHERE list = id), experiment,"
        f" model, rival, detail, visitor, time FROM lists WHERE {_EXPIRED} ORDER BY id",
        span,
    ):
        shown.update(keys := unpack(packed))
        if ranks := list(map(int, joined.split(","))) if joined else []:
            clicked.update(key for rank, key in enumerate(keys) if rank in ranks)
        if experiment == INTERLEAVED:
            interleaved.append(
                InterleavedList(model, control or 0, teams or "", ranks, visitor, time)
            )
    db.executemany(
        "INSERT INTO pruned_documents VALUES (?, ?, ?) ON CONFLICT (key)"
        " DO UPDATE SET shown = shown + excluded.shown, clicks = clicks + excluded.clicks",
        ((key, count, clicked[key]) for key, count in shown.items()),
    )
    if interleaved:
        earlier = map(Votes._make, db.execute("SELECT * FROM pruned_votes"))
        votes = tally(interleaved, earlier, interleaved[-1].time - _VISITOR_SECONDS)
        db.execute("DELETE FROM pruned_votes")
        db.executemany("INSERT INTO pruned_votes VALUES (?, ?, ?, ?, ?, ?, ?)", votes)


def shrink_file(db: sqlite3.Connection) -> None:
    """Give free pages back to the disk, if there are more than new lists will soon reuse."""
    (free,) = db.execute("PRAGMA freelist_count").fetchone()
    (pages,) = db.execute("PRAGMA page_count").fetchone()
    if free > pages * _FREE_SHARE_WORTH_A_VACUUM:
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
