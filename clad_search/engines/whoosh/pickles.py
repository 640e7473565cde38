"""Keeping the pickles of an application's Whoosh index from running code.

A manifest may name any folder as the attached index. Whoosh unpickles in a dozen places and lets
us give it no unpickler, so an audit hook sees each name before `pickle` looks it up.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any

from clad_search.store.manifest import is_index

TRUST_VARIABLE = "CLAD_SEARCH_TRUSTED_MODULES"

_BUILT_INS = "bool bytearray bytes complex dict float frozenset int list long object range set "
_PLAIN = {
    **dict.fromkeys(("builtins", "__builtin__"), _BUILT_INS + "slice str tuple unicode xrange"),
    **dict.fromkeys(("copyreg", "copy_reg"), "_reconstructor"),
    **dict.fromkeys(("pathlib", "pathlib._local"), "PosixPath PurePosixPath PureWindowsPath"),
    "_codecs": "encode",
    "array": "array _array_reconstructor",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "dateutil.tz.tz": "tzoffset tzutc",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "pytz": "_UTC _p",
    "re": "_compile",
    "uuid": "UUID",
}
"""These only make values. Old pickles have Python 2's names for them."""
_SCHEMA_PARTS = {
    *("Codec", "Column", "Composable", "FieldType", "Format", "Schema", "Segment"),
    *("DocIdSet", "NumberEncoding"),
}
"""These are Whoosh's base classes of what it stores, and of what an application may extend."""

_is_guarding = ContextVar("is_guarding", default=False)


@contextmanager
def guarding(is_on: bool = True) -> Iterator[None]:
    """Refuse, in this thread alone, any pickle that names more than a schema and plain values."""
    token = _is_guarding.set(is_on)
    try:
        yield
    finally:
        _is_guarding.reset(token)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "pickle.find_class" and _is_guarding.get():
        module, name = arguments
        with guarding(False):  # A module may read pickles of its own as it is imported.
            is_allowed = _is_allowed(module, name)
        if not is_allowed:
            raise pickle.UnpicklingError(
                f"it names {module}.{name}, which could run code and was not loaded. If you trust "
                f"that index, add {module} to ${TRUST_VARIABLE}"
            )


def _is_allowed(module: str, name: str) -> bool:
    trusted = os.environ.get(TRUST_VARIABLE, "").replace(",", " ").split()
    if module in trusted or name in _PLAIN.get(module, "").split():
        return True
    steps = module.split(".")
    if module in _PLAIN or steps[0] in sys.stdlib_module_names:
        return False
    for package in accumulate(steps, "{}.{}".format):
        # Importing runs a module, so it must be no program, and not have come with an index.
        if package not in sys.modules and (spec := find_spec(package)):
            folders = Path(spec.origin or "").parents
            if package.endswith("__main__") or (spec.has_location and any(map(is_index, folders))):
                return False
    found: Any = import_module(module)
    for step in name.split("."):
        found = getattr(found, step)
        if not isinstance(found, type):
            break
    if str(getattr(found, "__module__", "")).startswith("whoosh.lang."):
        return "." not in name  # These are the stemmers.
    return isinstance(found, type) and any(
        base.__module__.startswith("whoosh.") and base.__name__ in _SCHEMA_PARTS
        for base in found.__mro__
    )


sys.addaudithook(_audit)
