"""Tell a referrer on our own site from an arrival, when the log may not say which site is ours."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from clad_search.addresses.matching import split_url
from clad_search.clicks.logs.reading import OTHER_SITE, Context, Drop

ENOUGH_VOTES = 2000
_NAME_YOURS = "pass --base-url with your site's address"


def is_origin(url: str) -> bool:
    """Whether a URL names only a host, as the referrer does that one site sends to another."""
    return not split_url(url).path.strip("/")


class Hosts:
    """The hosts of one log. `referrers` yields those that only our own site is likely to send."""

    def __init__(self, context: Context, referrers: Callable[[], Iterable[str]]) -> None:
        self._context, self._referrers = context, referrers

    @cached_property
    def scores(self) -> dict[str, tuple[int, int]]:
        """For each host, how many documents its referrers name, and how often they name one."""
        votes: Counter[str] = Counter()
        pages: dict[str, set[int]] = defaultdict(set)
        for referrer in self._referrers():
            host, path = split_url(referrer)
            if (key := self._context.find(f"/{path.lstrip('/')}")) is not None:
                votes[host] += 1
                pages[host].add(key)
                if votes.total() == ENOUGH_VOTES:
                    break
        return {host: (len(pages[host]), votes[host]) for host in votes}

    @cached_property
    def ours(self) -> frozenset[str]:
        """The hosts of the base URLs and ids, or else the one with the best score, if one has."""
        if known := self._context.matcher.hosts:
            return known
        top = max(self.scores.values(), default=None)
        best = [host for host, score in self.scores.items() if score == top]
        if len(best) == 1 and best[0]:
            self._context.notes.append(
                f"Took {best[0]} for your site; if it is not, pass --base-url."
            )
        return frozenset(best if len(best) == 1 else ())

    def check(self, referrer: str, host: str) -> None:
        """Raise `Drop` unless `referrer` names a page of ours. `host` served the page, if known."""
        sender = split_url(referrer).host
        if not sender or sender == host or referrer in self._context.keys:
            return
        known = self._context.matcher.hosts
        if not known and not host and not self.ours:
            raise Drop("may come from another site (--base-url names yours)", referrer, _NAME_YOURS)
        if sender not in (known if host else self.ours):
            raise Drop(OTHER_SITE, referrer)
        # A host whose referrers have paths is one that this log serves.
        if is_origin(referrer) and (
            host or (len(known) > 1 and known & {*self.scores} != {sender})
        ):
            raise Drop("has a referrer that may be any page of another of your hosts", referrer)
