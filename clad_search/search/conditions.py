"""Conditions on metadata, in the forms that callers give them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from clad_search.arguments import listed
from clad_search.corpus import tags
from clad_search.errors import UsageError
from clad_search.search.request import Condition, Where

ORDERINGS = ("<=", ">=", "<", ">")
_OPERATORS = (*ORDERINGS, "!=", "=")
_WRITTEN = re.compile(rf"([^=<>]*?)({'|'.join(_OPERATORS)})(.*)", re.DOTALL)


def conditions(where: Where) -> tuple[Condition, ...]:
    """Return the conditions that must all hold."""
    if where is None:
        return ()
    if isinstance(where, Mapping):
        return tuple(_of_table(where, ""))
    alternatives: dict[str, tuple[str, ...]] = {}
    others = []
    for text in listed(where):
        found = _WRITTEN.fullmatch(text)
        if not found or not (key := found[1].strip()):
            raise UsageError(
                "A filter is KEY=VALUE, or has !=, <, <=, > or >=, such as tags=botany or "
                f"'year>=2020', not {text!r}. In a shell, put < and > in quotes."
            )
        if found[2] == "=":
            # `a==b` is how programmers write it, though a value may also begin with the sign.
            values = dict.fromkeys([found[3], found[3].removeprefix("=")])
            alternatives[key] = (*alternatives.get(key, ()), *values)
        else:
            others.append(Condition(key, found[2], (found[3].strip(),)))
    return (*(Condition(key, "=", values) for key, values in alternatives.items()), *others)


def _of_table(table: Mapping[str, Any], outer: str) -> Iterator[Condition]:
    for name, wanted in table.items():
        if outer and name in _OPERATORS:
            key, operator = outer, name
        else:
            key, operator = f"{outer}.{name}" if outer else str(name), "="
        if isinstance(wanted, Mapping):
            yield from _of_table(wanted, key)
            continue
        pairs = list(tags.pairs({key: wanted}))
        if operator in ORDERINGS and len(pairs) != 1:
            raise UsageError(f"{key} {operator} takes one number or date, not {wanted!r}.")
        # The tables in a list have keys of their own, which the list's values then stand under.
        keys = dict.fromkeys(inner for inner, _ in pairs) or [key]
        for inner in keys:
            yield Condition(inner, operator, tuple(text for own, text in pairs if own == inner))
