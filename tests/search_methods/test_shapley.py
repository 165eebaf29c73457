"""The sampled Shapley estimator, on games whose answers can be worked out on paper."""

from collections import Counter

import numpy as np
import pytest

from textattack_cf.search_methods.shapley import sample_coalitions, shapley_values


def places(count, edits=30):
    return [list(range(place * edits, (place + 1) * edits)) for place in range(count)]


@pytest.mark.parametrize("count", [1, 2, 3, 6, 7])
def test_a_coalition_edits_half_of_the_places_and_none_twice(count):
    for coalition in sample_coalitions(places(count), 300, np.random.default_rng(0)):
        assert len({edit // 30 for edit in coalition}) == len(coalition) == max(1, count // 2)


def test_each_edit_appears_about_five_times_in_the_papers_300_coalitions():
    coalitions = sample_coalitions(places(6), 300, np.random.default_rng(0))
    appearances = Counter(edit for coalition in coalitions for edit in coalition)
    assert len(appearances) == 180
    assert set(appearances.values()) <= {4, 5, 6}


def test_value_is_the_mean_with_an_edit_less_the_mean_without():
    gains = {(0, 2): 1.0, (0, 3): 0.6, (1, 2): 0.2, (1, 3): 0.0}
    values = shapley_values(list(gains), 5, lambda asked: [gains[one] for one in asked])
    assert values == pytest.approx([0.7, -0.7, 0.3, -0.3, 0.0])


def test_repeats_are_asked_once_and_still_weigh():
    calls = []

    def gains(asked):
        calls.append(asked)
        return [float(coalition[0]) for coalition in asked]

    values = shapley_values([(0,), (1,), (1,), (2,)], 3, gains)
    assert calls == [[(0,), (1,), (2,)]]
    assert values[0] == pytest.approx(-4 / 3)


def test_coalitions_past_the_budget_are_left_out():
    assert shapley_values([(0,), (1,), (2,)], 3, lambda _: [1.0, 0.0]).tolist() == [1.0, -1.0, 0.0]
