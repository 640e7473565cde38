"""Page views become the same clicks however they are ordered, split and fed again."""

import random
import tracemalloc
from itertools import pairwise

import pytest

from clad_search.clicks.feed import feed_logs
from clad_search.errors import CladError
from tests.clicks.feeder import KEYS, Feeder
from tests.clicks.logs.test_access import SITE, hit

T = 1_700_000_000


@pytest.fixture
def feed(tmp_path):
    return Feeder(tmp_path)


def table(views):
    return "session,time,page\n" + "".join(f"{s},{T + t},/{page}\n" for s, t, page in views)


def pairs(feed):
    return sorted(click[:2] for click in feed.clicks())


def test_a_pause_a_reload_and_an_unknown_page_make_no_click(feed):
    views = [(0, "a"), (5, "b"), (6, "b"), (9, "gone"), (12, "c"), (1812, "d"), (3613, "a")]
    assert feed(table(("s", *view) for view in views)) == (4, 0)
    assert pairs(feed) == [(1, 2), (3, 4)]
    assert sum(each.count for each in feed.report.logs[0].dropped) == 3
    assert feed(table(("s", *view) for view in views), keys=KEYS | {"gone": 9}) == (1, 5)
    assert pairs(feed) == [(1, 2), (2, 9), (3, 4), (9, 3)]
    feed(table(("s", *view) for view in views))
    assert len(pairs(feed)) == 4


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_any_overlapping_parts_give_the_same_clicks(feed, seed):
    rng = random.Random(seed)
    views = [(s, t, rng.choice("abcdx")) for s in range(5) for t in rng.sample(range(30_000), 40)]
    expected = sorted(
        (KEYS[a], KEYS[b], T + later)
        for (s, earlier, a), (same, later, b) in pairwise(sorted(views))
        if s == same and later - earlier <= 1800 and a != b and "x" not in (a, b)
    )
    rng.shuffle(views)
    for start in range(0, 200, 40):
        feed(table(views[start : start + 60]))
    assert sorted((e.source, *e.clicked, e.time) for e in feed.store.events()) == expected
    stored = feed.store.path.read_bytes()
    assert feed(table(sorted(views)))[0] == 0
    assert feed.store.path.read_bytes() == stored
    feed(table(views), as_new=True)
    assert len(feed.clicks()) == 2 * len(expected)


@pytest.mark.parametrize("order", [1, -1])
def test_views_at_one_time_follow_the_log_and_are_noted(feed, order):
    feed(table([("s", 0, "a"), ("s", 0, "b"), ("s", 5, "c")][::order]))
    assert pairs(feed) == [(1, 2), (2, 3)]
    assert "same time" in feed.report.logs[0].notes[0]


def test_a_log_cut_anywhere_and_then_whole_reads_as_if_fed_once(tmp_path):
    whole = table([("s", 0, "a"), ("s", 1, "d"), ("s", 2, "bc"), ("s", 3, "a")])
    for end in range(whole.index("/d") + 2, len(whole)):
        (tmp_path / str(end)).mkdir()
        feed = Feeder(tmp_path / str(end))
        feed(whole[:end])
        feed(whole)
        assert pairs(feed) == [(1, 4), (4, 5), (5, 1)]


def test_views_need_a_time_of_day_and_a_second_page(feed):
    with pytest.raises(CladError, match="no time of day"):
        feed("user,date,page\nu,2026-03-25,/a\nu,2026-03-25,/b\n")
    with pytest.raises(CladError, match="two views"):
        feed(table([("s", 0, "a"), ("t", 1, "b")]))


def test_exports_with_referrers_may_overlap_in_any_order(feed):
    rows = [f"s,{T + n},/{'abcd'[n + 1]},/{'abcd'[n]}\n" for n in range(3)]
    header = "session,time,url,referrer\n"
    assert feed(header + rows[1] + rows[0]) == (2, 0)
    assert feed(header + rows[2] + rows[1] + rows[0]) == (1, 2)
    assert feed(header + "".join(rows)) == (0, 3)
    assert pairs(feed) == [(1, 2), (2, 3), (3, 4)]


def test_a_log_that_turns_out_to_be_of_a_single_page_site_counts_nothing_twice(feed):
    start = hit("/a", "-") + hit("/b", f"{SITE}/a", minute=1)
    feed(start)
    feed(start + hit("/b", f"{SITE}/b", minute=2) + hit("/c", f"{SITE}/c", minute=3))
    assert pairs(feed) == [(1, 2), (2, 3)]


def test_memory_does_not_grow_with_the_views(feed):
    def peak(count):
        path = feed.logs / "long"
        path.write_text(table((n % 997, count + n, "abc"[n % 3]) for n in range(count)))
        tracemalloc.start()
        try:
            feed_logs(feed.index, KEYS, [path])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # Buffers and the collector's lag account for up to 200 kB, however long the log is.
    assert peak(3000) + 250_000 > peak(15_000)
