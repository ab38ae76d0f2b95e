from math import factorial

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import fuzzymeasure as fm
from tests import brute_force
from tests.brute_force import mask, subsets
from tests.measures.strategies import generators, measures, set_functions


def weighted_gains(values):
    m = brute_force.count_of(values)
    rows = [
        (factorial(len(s)) * factorial(m - len(s) - 1), values[mask((*s, i))] - values[mask(s)])
        for s in subsets(m)
        for i in range(m)
        if i not in s
    ]
    weights, gains = np.array(rows).T
    return weights / factorial(m), gains


def double_average(values, counts):
    m = brute_force.count_of(values)
    levels = [[s for s in subsets(m) if len(s) == t and counts(s)] for t in range(1, m)]
    return np.mean([np.mean([values[mask(s)] for s in level]) for level in levels])


@given(set_functions(), generators)
def test_interactions_are_weighted_means_of_derivatives(case, rng):
    f, values = case
    m = len(f.criteria)
    shapley = [brute_force.interaction(values, (i,)) for i in range(m)]
    pairs = [
        [0 if i == j else brute_force.interaction(values, (i, j)) for j in range(m)]
        for i in range(m)
    ]
    assert_allclose(f.shapley_values(), shapley, atol=1e-12)
    assert_allclose(f.interaction_matrix(), pairs, atol=1e-12)
    for size in range(m + 1):
        subset = tuple(rng.choice(m, size, replace=False).tolist())
        assert_allclose(f.interaction(subset), brute_force.interaction(values, subset), atol=1e-12)


@given(measures())
def test_shapley_values_are_non_negative_and_sum_to_one(case):
    shapley = case[0].shapley_values()
    assert shapley.min() >= -1e-12
    assert shapley.sum() == pytest.approx(1, abs=1e-12)


@given(set_functions(), generators)
def test_shapley_values_follow_a_renaming(case, rng):
    f, values = case
    m = len(f.criteria)
    names = [f"c{i}" for i in rng.permutation(m)]
    by_name = {tuple(names[i] for i in s): values[mask(s)] for s in subsets(m)}
    renamed = fm.SetFunction.from_values(by_name, criteria=sorted(names)).shapley_values()
    assert list(renamed.index) == sorted(names)
    assert_allclose(renamed[names], f.shapley_values(), atol=1e-12)


@given(set_functions())
def test_banzhaf_values_are_plain_means_of_gains(case):
    f, values = case
    gains = [
        [values[s | 1 << i] - values[s] for s in range(len(values)) if not s >> i & 1]
        for i in f.criteria
    ]
    assert_allclose(f.banzhaf_values(), np.mean(gains, axis=1), atol=1e-12)


@given(set_functions(fewest=2))
def test_orness_veto_and_favor_are_double_averages(case):
    f, values = case
    veto = [1 - double_average(values, lambda s, i=i: i not in s) for i in f.criteria]
    favor = [double_average(values, lambda s, i=i: i in s) for i in f.criteria]
    assert_allclose(f.orness(), double_average(values, lambda s: True), atol=1e-12)
    assert_allclose(f.veto(), veto, atol=1e-12)
    assert_allclose(f.favor(), favor, atol=1e-12)


@given(set_functions(fewest=2))
def test_variance_is_that_of_the_weighted_gains(case):
    f, values = case
    (weights, gains), m = weighted_gains(values), len(f.criteria)
    assert_allclose(f.variance(), (weights @ gains**2 - 1 / m) / (1 - 1 / m), atol=1e-11)


@given(measures(fewest=2))
def test_entropy_is_that_of_the_weighted_gains(case):
    mu, values = case
    weights, gains = weighted_gains(values)
    expected = -weights @ (gains * np.log(gains.clip(1e-300))) / np.log(len(mu.criteria))
    assert_allclose(mu.entropy(), expected, atol=1e-11)


@given(set_functions())
def test_the_conjugate_mirrors_the_values_and_keeps_both_ends(case):
    f, values = case
    expected = values[-1] + values[0] - values[::-1]
    assert_allclose(f.conjugate().to_values(order="binary"), expected, atol=1e-12)


def test_the_minimum_of_100_criteria_has_its_known_indices():
    mu = fm.FuzzyMeasure.from_mobius({tuple(range(100)): 1.0})
    assert_allclose(mu.shapley_values(), 0.01)
    assert_allclose([mu.orness(), mu.variance()], [0, 1], atol=1e-12)
    assert_allclose(mu.veto(), 1)
    assert_allclose(mu.favor(), 0, atol=1e-12)
    assert mu.interaction_matrix().loc[3, 70] == pytest.approx(1 / 99)
    with pytest.raises(fm.SizeLimitError, match="conjugate"):
        mu.conjugate()


def test_the_variance_of_overlapping_large_subsets_equals_that_of_the_table():
    terms = {(*range(17), 17 + i): 0.1 for i in range(3)}
    terms |= {tuple(j for j in range(20) if j != i): 0.7 / 17 for i in range(17)}
    mu = fm.FuzzyMeasure.from_mobius(terms)
    table = fm.SetFunction.from_values(mu.to_values(order="binary"), order="binary")
    assert mu.variance() == pytest.approx(table.variance(), abs=1e-12)


def test_closed_forms_on_100_criteria_agree_with_the_same_measure_as_an_owa():
    weights = np.arange(100, 0, -1) / 5050
    mu = fm.FuzzyMeasure.from_owa(weights)
    assert mu.orness() == pytest.approx(weights @ np.arange(99, -1, -1) / 99)
    assert mu.conjugate().orness() == pytest.approx(1 - mu.orness())
    assert mu.variance() == pytest.approx((weights @ weights - 0.01) / 0.99)
    assert_allclose(mu.banzhaf_values(), 0.01)
    with pytest.raises(fm.SizeLimitError, match="interacts with 99 others"):
        mu.entropy()


def test_entropy_needs_only_each_criterions_partners():
    pairs = fm.FuzzyMeasure.from_mobius({(i, i + 1): 0.02 for i in range(0, 100, 2)})
    assert pairs.entropy() == pytest.approx(np.log(50) / np.log(100))


@pytest.mark.parametrize("index", ["orness", "veto", "favor", "variance", "entropy"])
def test_indices_that_divide_by_zero_for_one_criterion_are_refused(index):
    with pytest.raises(fm.InputError, match=f"{index} is defined only for two"):
        getattr(fm.FuzzyMeasure.from_weights([1]), index)()


def test_an_interaction_matrix_too_large_for_memory_is_refused():
    with pytest.raises(fm.SizeLimitError, match="4,096"):
        fm.SetFunction.from_mobius({0: 1}, criteria=50_000).interaction_matrix()
