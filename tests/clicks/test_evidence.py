import random

import numpy as np
import pytest

from clad_search.clicks.evidence import gather_evidence
from clad_search.clicks.position import DEFAULT_EXAMINATION, examination
from clad_search.clicks.splits import hash_fraction, split_events
from clad_search.clicks.tallies import click_graph, summed
from clad_search.clicks.triplets import derive_triplets
from clad_search.ranking.graph import lift
from clad_search.records import UNKNOWN_KEY, Event

A, B, C, D = 1, 2, 3, 4
DAY = 86_400


def evidence(events):
    return gather_evidence(lambda: events, lambda words: -len(words) or None)


def click(source, target, weight=1, **more):
    return Event("click", source, (), (target,), weight, **more)


def shown(order, times, clicks_by_rank):
    return [
        Event(
            "impression",
            A,
            order,
            tuple(key for key, n in zip(order, clicks_by_rank, strict=True) if i < n),
        )
        for i in range(times)
    ]


def weights(rows):
    return {(row["source"], row["target"]): row["weight"] for row in summed(rows)}


def test_equally_good_results_earn_no_preference_from_their_positions():
    seen = evidence(shown((B, C), 900, (270, 90)) + shown((C, B), 100, (30, 10)))
    examined = examination(seen.views)
    assert examined[1] == pytest.approx(1 / 3, abs=0.06)
    assert np.abs(lift(click_graph(seen, examined).tallies)).max() < 0.1
    triplets = derive_triplets(seen, np.array([A, B, C]), np.random.default_rng(0))
    assert triplets["weight"].sum() < 20  # Raw clicks favour B by 160.


def test_a_better_result_is_preferred_though_it_is_shown_lower_and_clicked_less():
    seen = evidence(shown((B, C), 900, (270, 180)) + shown((C, B), 100, (60, 10)))
    (triplet,) = derive_triplets(seen, np.array([A, B, C]), np.random.default_rng(0))
    assert (triplet["target"], triplet["farther"]) == (C, B)
    assert triplet["weight"] > 80


def test_examination_is_measured_where_positions_vary():
    rng, true = random.Random(0), [1, 0.8, 0.2, 0.15]
    events = []
    for _ in range(20_000):
        order = [B, C, D, 5] if rng.random() < 0.7 else rng.sample([B, C, D, 5], 4)
        clicked = [key for key, look in zip(order, true, strict=True) if rng.random() < look / key]
        events.append(Event("impression", A, tuple(order), tuple(clicked)))
    assert examination(evidence(events).views)[:4] == pytest.approx(true, abs=0.04)


def test_without_variation_it_is_the_default_but_never_steeper_than_the_clicks():
    steep = evidence(shown((B, C, D), 100, (60, 10, 2)))
    assert examination(steep.views) == pytest.approx(DEFAULT_EXAMINATION)
    flat = evidence(shown((B, C, D), 100, (20, 20, 20)))
    assert examination(flat.views)[:3] == pytest.approx([1, 1, 1])


def test_an_unknown_document_keeps_its_rank():
    views = evidence([Event("impression", A, (UNKNOWN_KEY, B), (B,))]).views
    assert views[["target", "rank", "clicked"]].tolist() == [(B, 1, True)]


def test_a_visitor_repeats_in_vain_and_cannot_outweigh_the_others():
    people = [click(A, B, visitor=person) for person in range(20)]
    repeats = [click(A, C, visitor=99)] * 1000
    crawl = [click(page, D, visitor=98) for page in range(100, 1100)]
    totals = weights(evidence(people + repeats + crawl).traffic)
    assert totals[A, B] == 20
    assert totals[A, C] <= 1
    assert sum(totals[page, D] for page in range(100, 1100)) == pytest.approx(50, rel=1e-3)


def test_old_clicks_fade_and_undated_ones_do_not():
    events = [click(A, B, 8, time=0), click(A, C, 8, time=20 * DAY), click(A, D, 8)]
    assert weights(evidence(events).faded(10).traffic) == {(A, B): 2, (A, C): 8, (A, D): 8}
    assert set(weights(evidence(events).faded(0).traffic).values()) == {8}


def test_a_clock_set_far_ahead_does_not_age_the_other_clicks():
    events = [click(A, B, time=1.7e9), click(A, C, time=9e9)]
    assert set(weights(evidence(events).faded(10).traffic).values()) == {1}


def test_a_few_new_clicks_leave_an_old_log_whole():
    events = [click(A, B, 1000, time=0), click(A, C, time=900 * DAY)]
    assert weights(evidence(events).faded(180).traffic)[A, B] > 990


def test_a_split_loses_no_click_and_holds_the_same_ones_out_as_the_log_grows():
    def split(count):
        whole = evidence([click(A, target, count) for target in range(2, 200)])
        rest, taken = split_events(whole, 0, 0.2, 0)
        assert weights((rest + taken).traffic) == pytest.approx(weights(whole.traffic))
        assert taken.traffic["weight"].sum() / (198 * count) == pytest.approx(0.2, abs=0.05)
        return weights(rest.traffic), weights(taken.traffic)

    for earlier, later in zip(split(3), split(80), strict=True):
        assert all(later[pair] >= weight for pair, weight in earlier.items())


def test_a_click_and_its_reverse_are_held_out_together():
    events = [click(*ends) for n in range(2, 99) for ends in ((A, n), (n, A))]
    taken = weights(split_events(evidence(events), 0, 0.5, 0)[1].traffic)
    assert 50 < len(taken) < 150
    assert {pair[::-1] for pair in taken} == taken.keys()


def test_a_busy_visitor_is_held_out_whole():
    events = [click(n, 100 + step, visitor=n) for n in range(1, 41) for step in range(5)]
    rest, taken = split_events(evidence(events), 0, 0.5, 0)
    assert 10 <= len(taken.sources()) <= 30
    assert not set(rest.sources()) & set(taken.sources())


def test_hash_fractions_are_even_and_do_not_depend_on_the_other_sources():
    sources = np.arange(1, 10_001) * 7919
    assert (hash_fraction(sources, 0) < 0.15).mean() == pytest.approx(0.15, abs=0.02)
    assert (hash_fraction(sources[:50], 0) == hash_fraction(sources, 0)[:50]).all()
    assert abs(np.corrcoef(hash_fraction(sources, 0), hash_fraction(sources, 1))[0, 1]) < 0.05


def test_a_click_is_shared_among_documents_that_were_not_clicked():
    seen = evidence([click(A, B, 6), click(A, C, 1)])
    triplets = derive_triplets(seen, np.arange(1, 9), np.random.default_rng(0))
    assert weights(triplets) == pytest.approx({(A, B): 6, (A, C): 1})
    assert not {A, B, C} & set(triplets["farther"])


@pytest.mark.parametrize("seed", range(5))
def test_where_every_page_was_clicked_the_less_clicked_is_the_farther(seed):
    seen = evidence([click(A, B, 6), click(A, C, 1)])
    triplets = derive_triplets(seen, np.array([A, B, C]), np.random.default_rng(seed))
    assert weights(triplets) == pytest.approx({(A, B): 6})
    assert set(triplets["farther"]) == {C}
