"""Simulated readers of a site, most of whose steps follow its layout."""

import random
from collections import defaultdict
from itertools import accumulate

USUAL = {"next": 25, "sidebar": 20, "breadcrumbs": 10, "menu": 10, "most read": 10, "newest": 10}
"""The shares of an ordinary theme's links. They leave 15 for related pages."""


class Site:
    """`moves` names each way to leave a page. A move gives the next page, or None."""

    def __init__(self, pages, related, seed=0):
        self.rng = rng = random.Random(seed)
        self.pages = pages = sorted(pages)
        self._visits = list(accumulate(rng.paretovariate(1.5) for _ in pages))
        by_date, folders = rng.sample(pages, len(pages)), defaultdict(list)
        for page in by_date:
            folders[folder_of(page)].append(page)
        in_contents = [page for name in sorted(folders) for page in folders[name]]
        # These sections show in no id and no tag.
        parts = [by_date[start : start + 20] for start in range(0, len(pages), 20)]
        part_of = {page: part for part in parts for page in part}
        menu = rng.sample(pages, 6)

        def top_heavy(links):
            return links[int(len(links) * rng.random() ** 2)]

        def breadcrumb(page):
            above = [name for name in folders if f"{folder_of(page)}/".startswith(f"{name}/")]
            return folders[rng.choice(above)][0]

        self.moves = {
            "next": self._pager(in_contents, [1, 1, 1, 1, -1]),
            "next by name": self._pager(pages, [1, 1, 1, 1, -1]),
            "older and newer": self._pager(by_date, [1, -1]),
            "nearby posts": self._pager(by_date, [-3, -2, -1, 1, 2, 3]),
            "sidebar": lambda page: top_heavy(folders[folder_of(page)]),
            "unmarked sidebar": lambda page: top_heavy(part_of[page]),
            "breadcrumbs": breadcrumb,
            "menu": lambda page: top_heavy(menu),
            "newest": lambda page: top_heavy(by_date[:10]),
            "most read": lambda page: self._visited(),
            "related": lambda page: rng.choice(related.get(page) or [None]),
        }

    def steps(self, mix, per_page=25):
        """(source, target) pairs, with each move's share as in `mix`."""
        sources = (self._visited() for _ in range(per_page * len(self.pages)))
        steps = ((page, self._move(page, mix)) for page in sources)
        return [(source, target) for source, target in steps if target not in (None, source)]

    def access_log(self, mix, url_of, per_page=25):
        """The lines of a web server, whose visitors each take up to five steps."""
        for visitor in range(per_page * len(self.pages) // 3):
            page, referrer = self._visited(), "-"
            address = f"10.{visitor >> 16}.{visitor >> 8 & 255}.{visitor & 255}"
            for minute in range(self.rng.randint(2, 6)):
                when = f"{1 + visitor % 28:02}/Mar/2025:{visitor % 24:02}:{minute:02}:00 +0000"
                yield (
                    f'{address} - - [{when}] "GET {url_of(page)} HTTP/1.1" 200 900 "{referrer}" '
                    '"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"\n'
                )
                referrer, page = f"https://example.org{url_of(page)}", self._move(page, mix)
                if page is None:
                    break

    def _visited(self):
        return self.rng.choices(self.pages, cum_weights=self._visits)[0]

    def _move(self, page, mix):
        (name,) = self.rng.choices(list(mix), list(mix.values()))
        return self.moves[name](page)

    def _pager(self, order, offsets):
        places = {page: place for place, page in enumerate(order)}

        def turn(page):
            place = places[page] + self.rng.choice(offsets)
            return order[place] if 0 <= place < len(order) else None

        return turn


def folder_of(page):
    return page.rpartition("/")[0]
