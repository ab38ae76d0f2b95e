"""The study's statistics, on tables small enough to work out on paper."""

import comparisons
import numpy as np
import pandas as pd
import pytest

import fuzzymeasure as fm


def test_a_tie_is_nobodys_win():
    losses = pd.DataFrame({"a": [1, 1, 3], "b": [1, 2, 2], "c": [2, 3, 4]})
    assert comparisons.wins(losses).to_numpy().tolist() == [[0, 1, 3], [1, 0, 3], [0, 0, 0]]
    assert comparisons.mean_ranks(losses).tolist() == [1.5, 1.5, 3]


def test_one_order_on_every_set_separates_the_first_from_the_last():
    test = comparisons.rank_test(pd.DataFrame([[0.1, 0.2, 0.3]] * 6, columns=list("abc")))
    # χ² = N·(k − 1) on 2 degrees of freedom, and the range of 3 normals exceeds 2.902 at 10 %.
    assert test.statistic == pytest.approx(12)
    assert test.p_value == pytest.approx(np.exp(-6))
    assert test.critical_difference == pytest.approx(2.902 * np.sqrt(1 / 6), abs=1e-3)
    assert test.better_than == [("a", "c")]


def test_models_that_always_tie_are_alike():
    test = comparisons.rank_test(pd.DataFrame(np.zeros((4, 3))))
    assert (test.p_value, test.better_than) == (1, [])


def test_equal_means_tie_whatever_the_rounding():
    fits = pd.DataFrame({"data_set": "s", "model": list("aabb"), "error": [0.1, 0.2, 0.3, 0.0]})
    assert not comparisons.wins(comparisons.by_set_and_model(fits, "error")).any(axis=None)


def test_the_mean_measure_leaves_out_fits_without_a_scale():
    def text(first):
        return fm.FuzzyMeasure.from_mobius(
            {"a": first, "b": 0.1, ("a", "b"): 0.9 - first}
        ).to_json()

    fits = pd.DataFrame(
        {"data_set": "s", "scale": [5, 1, 0], "measure": [text(0.2), text(0.4), text(0.9)]}
    )
    assert comparisons.mean_measures(fits)["s"].mobius("a") == pytest.approx(0.3)
