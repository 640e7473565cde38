"""Telling readers apart without keeping who they are, and limiting how fast they click."""

import mmap
import os
import secrets
import time
from collections.abc import Callable
from functools import lru_cache
from hashlib import blake2b
from ipaddress import ip_address

from starlette.requests import Request

from clad_search.util.hashing import stable_hash

_DAY = 86_400
_FORWARDING = ("x-forwarded-for", "forwarded", "x-real-ip")
_BUCKETS = 1 << 18
BUCKETS_BYTES = 8 * _BUCKETS
_SECOND = 10**9


class Visitors:
    """A visitor is a keyed hash. The key lasts a day and is never stored, so none can be undone.

    Each key is a hash of the one before, so copies in several processes agree.
    """

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock, self._day, self._key = clock, int(clock() // _DAY), secrets.token_bytes(32)

    def of(self, request: Request, named: str | None) -> int | None:
        """Return the request's visitor, or None where many readers may share its address."""
        if named:
            return self._hash(f"name {named}")
        address = address_of(request)
        if not _is_public(address):
            return None
        forwarded = [value for name in _FORWARDING for value in request.headers.getlist(name)]
        if forwarded and not any(address in value for value in forwarded):
            return None  # The address is that of a proxy, which the server was not told to trust.
        return self._hash(f"address {address} {request.headers.get('user-agent', '')}")

    def rotate_key(self) -> None:
        while self._day < self._clock() // _DAY:
            self._day, self._key = self._day + 1, blake2b(self._key, digest_size=32).digest()

    def _hash(self, text: str) -> int:
        self.rotate_key()
        digest = blake2b(text.encode(), digest_size=8, key=self._key).digest()
        return int.from_bytes(digest) >> 1


class RateLimit:
    """A token bucket for each address, which holds a minute's worth.

    A bucket is the time at which it will be full again, in a table that has a fixed size. So
    processes can share it, as a file of `BUCKETS_BYTES` whose descriptor is `shared`.
    """

    def __init__(
        self,
        per_minute: int,
        clock: Callable[[], float] = time.monotonic,
        shared: int | None = None,
    ) -> None:
        self._per_minute, self._clock, self._shared = per_minute, clock, shared
        table = mmap.mmap(-1 if shared is None else shared, BUCKETS_BYTES)
        self._full_at = memoryview(table).cast("q")

    def wait(self, address: str) -> float:
        """Take a token and return 0, or return the seconds until the bucket has one."""
        if not self._per_minute:
            return 0
        bucket = stable_hash(address) % _BUCKETS
        if self._shared is not None:
            os.lockf(self._shared, os.F_LOCK, 0)
        try:
            now = int(self._clock() * _SECOND)
            full_at = max(self._full_at[bucket], now) + 60 * _SECOND // self._per_minute
            if (early := full_at - now - 60 * _SECOND) > 0:
                return early / _SECOND
            self._full_at[bucket] = full_at
            return 0
        finally:
            if self._shared is not None:
                os.lockf(self._shared, os.F_ULOCK, 0)


def address_of(request: Request) -> str:
    client = request.scope.get("client")
    return str(client[0]) if client else ""


@lru_cache(4096)
def _is_public(address: str) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_global
