"""What the owner is told when a click file cannot be read or written."""

import errno
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clad_search.errors import CladError, DamagedIndexError

_ADVICE = {
    sqlite3.SQLITE_CANTOPEN: "Check its folder, its permissions and the limit on open files.",
    sqlite3.SQLITE_READONLY: "Check that the file and its folder can be written.",
    sqlite3.SQLITE_FULL: "Check the free space on its disk, and in the temporary folder.",
    sqlite3.SQLITE_BUSY: "Try again when the other process that has it open is done.",
}


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ours, naming a cause only where the error's code proves it."""
    try:
        yield
    except struct.error as error:
        raise damaged(path, "a list is malformed") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(path, str(error)) from error
        said = f"Cannot use {path}. SQLite {sqlite3.sqlite_version} says: {error}."
        raise CladError(f"{said} {_ADVICE.get(code, '')}".rstrip()) from error


def damaged(path: Path, cause: str) -> DamagedIndexError:
    return DamagedIndexError(
        f"{path} is damaged ({cause}); restore it, or move it away to start a new log."
    )


def write_advice(error: OSError | sqlite3.Error) -> str:
    """The next step, for the errors whose cause is certain."""
    if isinstance(error, OSError):
        name = errno.errorcode.get(error.errno or 0, "")
    else:
        name = getattr(error, "sqlite_errorname", "")
    if name in ("ENOSPC", "EDQUOT", "SQLITE_FULL"):
        return " Check the free space on its disk, and in the temporary folder."
    if name == "EFBIG":
        return " Check the limit on file size."
    if name in ("EACCES", "EPERM", "EROFS") or name.startswith("SQLITE_READONLY"):
        return " Check that you may write there."
    if name == "SQLITE_ERROR":
        return f" This is SQLite {sqlite3.sqlite_version}; 3.34 and later are known to work."
    return ""
