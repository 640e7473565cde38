"""Backing an index up, and restoring or deploying one, while it is in use.

Both verify, copy aside and then commit, like any other writer. No file that a reader has mapped is
ever written to, and an interruption leaves the old state or the new.
"""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from clad_search.clicks.store.database import ClickStore, pack, unpack
from clad_search.clicks.store.errors import reporting
from clad_search.clicks.store.served import ServedLog
from clad_search.clicks.store.verdicts import read_verdicts, verdict_problems, write_verdicts
from clad_search.errors import CladError, DamagedIndexError, UsageError
from clad_search.indexing.adoption import Adoption
from clad_search.indexing.check import damaged_files
from clad_search.progress import SILENT, Progress
from clad_search.search.rules import read_rules
from clad_search.store import click_files as files
from clad_search.store.click_files import CLICK_FILES, click_file, lost_click_files
from clad_search.store.lock import writer_lock
from clad_search.store.manifest import (
    MANIFEST,
    PARTS,
    Manifest,
    begin_commit,
    has_lost_manifests,
    is_index,
    read_manifest,
)
from clad_search.store.parts import Checksums, faults, narrow, seal, sync
from clad_search.store.snapshot import Snapshot
from clad_search.store.transaction import Transaction, transaction

_REKEYING = {
    "events": "source = one(source), shown = many(shown), clicked = many(clicked)",
    "pieces": "source = one(source), keys = many(keys)",
    "views": "page = one(page)",
    # A list stores no `names` while they equal its keys.
    "lists": "source = one(source), shown = many(shown), names = coalesce(names, shown)",
}
"""These are the tables that hold keys, each with what to set."""


def back_up(folder: Path, target: Path, progress: Progress = SILENT) -> None:
    """Copy the index, with its models, clicks, served log, verdicts and rules, to `target`.

    The copy is verified, and is itself an index. Other writers wait for it, but a server does not.
    """
    read_manifest(folder)
    if target.is_file() or (target.is_dir() and any(target.iterdir())):
        raise UsageError(f"{target} exists already. Name a new folder for each backup.")
    with writer_lock(folder, "backup", progress.note):
        incoming = _verified(folder, target, "backed up")
        with _copying(folder, incoming, target, progress) as store:
            _stage(folder, store, CLICK_FILES, {})
            store.manifest = replace(incoming, generation=0)
            store.record()


def restore(
    source: Path, folder: Path, progress: Progress = SILENT, *, replace_clicks: bool = False
) -> None:
    """Make the index at `folder` answer as the one at `source` does, in one commit.

    `source` is a backup, or an index that was built elsewhere and that nothing is writing to.
    Models that only `folder` has stay in its list. So do its own clicks, served log, verdicts and
    rules, unless `replace_clicks` is given; those that it lacks are copied.
    """
    if not is_index(source) and not has_lost_manifests(source):
        raise CladError(
            f"{source} is not a backup or an index, so nothing was changed. Name a folder that "
            "`clad-search backup` or `index` made."
        )
    if (rules := source / files.RULES).is_symlink():
        raise CladError(
            f"{rules} is a symbolic link, which could lead outside the backup, so nothing was "
            "restored. Delete it, or put the real file there."
        )
    # SQLite takes an empty file for a sound database.
    if (log := source / files.SERVED_LOG).is_file() and not log.stat().st_size:
        raise DamagedIndexError(f"{log} is empty, so nothing was restored. Use another backup.")
    incoming = _verified(source, folder, "restored")
    with _copying(source, incoming, folder, progress) as store:
        for problem in () if replace_clicks else _click_problems(folder):
            raise DamagedIndexError(
                f"Nothing was restored, since the index would keep a file that it cannot use. "
                f"Move that away, or give --replace-clicks. {problem}"
            )
        adoption = Adoption(store, incoming, progress)
        taken = [name for name in CLICK_FILES if replace_clicks or not (folder / name).exists()]
        _stage(source, store, taken, adoption.new_keys, removes=replace_clicks)
        adoption.commit()
    for note in adoption.notes:
        progress.note(note)


def _verified(source: Path, folder: Path, done: str) -> Manifest:
    """Return the manifest of `source`, if all of that index is sound and can go to `folder`."""
    if folder.resolve().is_relative_to(source.resolve()):
        raise UsageError(f"{source} cannot be copied into itself. Name a folder outside it.")
    for fault in damaged_files(source):
        raise DamagedIndexError(
            f"Nothing was {done}, since {source} is damaged: {fault}. Use a sound copy, or run "
            f"`clad-search index --rebuild --index {source}`."
        )
    for problem in (*lost_click_files(source), *_click_problems(source)):
        raise DamagedIndexError(f"Nothing was {done}. {problem}")
    with Snapshot(source) as snapshot:
        return snapshot.manifest


def _click_problems(folder: Path) -> list[str]:
    problems = ClickStore(folder).problems() + ServedLog(folder).problems()
    if (rules := Path(click_file(folder, files.RULES))).exists():
        try:
            read_rules(rules, lambda id: None)
        except CladError as error:
            problems.append(str(error))
    return problems + verdict_problems(folder)


@contextmanager
def _copying(
    source: Path, incoming: Manifest, folder: Path, progress: Progress
) -> Iterator[Transaction]:
    """Yield a transaction that has the incoming parts. Nothing new is more open than either end."""
    with transaction(folder, "restore", progress.note, create=True, repair=True) as store:
        store.mode = _mode(source / MANIFEST) & _mode(folder / MANIFEST)
        before = set(folder.glob("*.lock")) if is_index(folder) else set()
        before.update(folder.glob(f"{PARTS}/*.expected"))
        for name in () if is_index(folder) else ("", PARTS):
            narrow(folder / name, _mode(source / name))
        with progress.stage("Copying", len(incoming.checksums)) as advance:
            for part, checksums in incoming.checksums.items():
                if store.manifest.checksums.get(part, checksums) != checksums:
                    raise CladError(
                        f"{source} and {folder} have different parts named {part}, so nothing was "
                        "changed. Restore to a new folder."
                    )
                _copy_part(source / PARTS / part, store, checksums)
                advance(1)
        for draft in begin_commit(folder):
            narrow(draft, store.mode)
        yield store
        with suppress(OSError):  # The commit stands, and the next writer finishes it.
            files.finish_restore(folder)
            files.remember_click_files(folder)
            for path in {*folder.glob("*.lock"), *folder.glob(f"{PARTS}/*.expected")} - before:
                narrow(path, store.mode)


def _copy_part(source: Path, store: Transaction, checksums: Checksums) -> None:
    """Copy and verify a part, unless the index has it intact."""
    if (target := store.path(source.name)).exists():
        if not any(faults(target, checksums)):
            return
        shutil.rmtree(target)
    for path in (source, *sorted(source.rglob("*"))):
        copy = target / path.relative_to(source)
        if path.is_dir():
            copy.mkdir()
        else:
            copy.touch()
        narrow(copy, _mode(path) & (store.mode | 0o111 if path.is_dir() else store.mode))
        if not path.is_dir():
            shutil.copyfile(path, copy)
    copied = seal(target)
    if any(copied.get(name) != tuple(expected) for name, expected in checksums.items()):
        raise CladError(f"{source} changed while it was read, so nothing was changed. Try again.")


def _stage(
    source: Path,
    store: Transaction,
    names: Iterable[str],
    new_keys: Mapping[int, int],
    *,
    removes: bool = False,
) -> None:
    """Put the click files that the next commit brings in the stage."""
    stage = store.folder / files.STAGE
    for name in names:
        path, own, copy = Path(click_file(source, name)), store.folder / name, stage / name
        if not (path.exists() or removes):
            continue
        stage.mkdir(exist_ok=True)
        if not path.exists():
            (stage / (name + files.GONE)).touch()
            continue
        copy.touch()
        if own.exists():
            # A server may need the right to write that it has now, even if the backup is read-only.
            closed = sum(whom for whom in (0o070, 0o007) if not _mode(path) & whom)
            copy.chmod(_mode(own) & ~closed | 0o600)
        else:
            narrow(copy, _mode(path) & store.mode)
        if name != files.SERVED_LOG:
            shutil.copyfile(path, copy)
            continue
        # A server may be writing the log, so it is copied through SQLite.
        uri = f"{path.absolute().as_uri()}?mode=ro"
        with (
            reporting(copy),
            closing(sqlite3.connect(uri, files.BUSY_SECONDS, uri=True)) as reader,
            closing(sqlite3.connect(copy)) as writer,
        ):
            reader.backup(writer)
            # With no write-ahead log it is one plain file, which a read-only folder can hold.
            writer.execute("PRAGMA journal_mode = DELETE")
    if stage.exists():
        if new_keys:
            _rekey_click_files(stage, new_keys)
        for path in (*stage.iterdir(), stage):
            sync(path)


def _rekey_click_files(folder: Path, new_keys: Mapping[int, int]) -> None:
    """Give documents their new keys. The files change in place, so nothing else may use them."""

    def one(key: int) -> int:
        return new_keys.get(key, key)

    for path in filter(Path.exists, (folder / files.FED_CLICKS, folder / files.SERVED_LOG)):
        with reporting(path), closing(sqlite3.connect(path)) as db, db:
            db.create_function("one", 1, one)
            db.create_function("many", 1, lambda keys: pack(list(map(one, unpack(keys)))))
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            for table in tables & _REKEYING.keys():
                db.execute(f"UPDATE {table} SET {_REKEYING[table]}")
    if verdicts := read_verdicts(folder):
        rekeyed = {
            one(source): [each._replace(target=one(each.target)) for each in own]
            for source, own in verdicts.items()
        }
        write_verdicts(folder / files.VERDICTS, rekeyed)


def _mode(path: Path) -> int:
    """Return the permissions of a file, or all of them if it is missing."""
    return path.stat().st_mode & 0o777 if path.exists() else 0o777
